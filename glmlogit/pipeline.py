"""The steps of every fit: call → frame → design → estimate → checks."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from glmlogit.call import Call, read_call
from glmlogit.compute.sums import Source
from glmlogit.compute.threads import numerical
from glmlogit.data.columns import Columns
from glmlogit.design.prepare import FitData, encode
from glmlogit.errors import warn
from glmlogit.estimators import estimator_for
from glmlogit.frame.outcome_scan import OutcomeReader, reader_for
from glmlogit.frame.scan import scan_frame
from glmlogit.imputation.imputing import fit_imputed
from glmlogit.inference import checks, weights
from glmlogit.model import Model
from glmlogit.options import Options


@numerical
def fit_model(formula: str, data: Any, options: Options, borrowed: Mapping[str, Any] = {}) -> Model:
    """Fit a model as the user called for it, and issue its warnings."""
    call = read_call(formula, data, options, borrowed)
    model = fit_call(call)
    for note in model.notes:
        warn(note)
    return model


def fit_call(call: Call) -> Model:
    """Fit a model to all of the call's data, which is first imputed if the call says so."""
    if impute := call.options.imputation:
        return fit_imputed(call, impute, fit_rows)
    return fit_rows(call, call.tables())


def fit_rows(call: Call, tables: Source[Columns], inference: bool = True) -> Model:
    """Fit a model to some rows of the call's data, and leave its warnings in `notes`.

    A fit that will only predict can skip the checks of its `inference`.
    """
    return fit_data(call, prepare(call, tables), inference)


def prepare(call: Call, tables: Source[Columns], reader: OutcomeReader | None = None) -> FitData:
    """Choose the rows, learn the outcome and the terms on them, and encode the design."""
    options = call.options
    reader = reader or reader_for(options.model_family(), options.event, options.order)
    frame = scan_frame(call.spec, reader, tables, strict=options.missing == "raise")
    return encode(call.spec, frame, reader, call.dataset, penalised=bool(options.penalty))


def fit_data(call: Call, data: FitData, inference: bool = True) -> Model:
    """Estimate the model, with the errors that its weights call for, and check the result."""
    estimate = partial(estimator_for(call).estimate, call.formula)
    model = weights.with_default_errors(estimate, data, call.options)
    notes = [*call.notes, *data.notes, *model.notes, *checks.warnings_of(model, inference)]
    return replace(model, notes=notes)
