"""The user's call, checked, and with its names resolved against the data."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns
from glmlogit.data.sources import open_data
from glmlogit.data.sources.base import Dataset
from glmlogit.errors import FormulaError, GlmError, caller
from glmlogit.formula.names import columns_of
from glmlogit.formula.update import inherited
from glmlogit.frame.resolve import specify
from glmlogit.frame.specification import Specification
from glmlogit.frame.subset import misspelt_levels, restrict
from glmlogit.options import Options

MAX_NAMES = 10  # a longer list holds one value for each row


@dataclass(frozen=True)
class Call:
    """`notes` are the warnings about the formula."""

    formula: str
    spec: Specification
    options: Options
    dataset: Dataset
    notes: tuple[Warning, ...] = ()

    def tables(self) -> Source[Columns]:
        """Return the columns that the model reads, in parts."""
        return self.dataset.tables(self.spec.columns)


def read_call(formula: str, data: Any, options: Options, borrowed: Mapping[str, Any] = {}) -> Call:
    """Return the call. `borrowed` holds what an earlier fit's formula took from its caller."""
    if not isinstance(formula, str):
        raise FormulaError(
            f"The formula comes first, and is text such as 'y ~ x', not {type(formula).__name__}."
        )
    dataset, options = _as_columns(open_data(data).whole.showing(options.progress), options)
    options.check()
    options = options.with_survey_weights()
    frame = caller()[0]
    visible = ChainMap(frame.f_locals, frame.f_globals)
    namespace = visible.new_child(inherited(formula, borrowed, visible))
    spec, notes = specify(
        formula, dataset.names, options.roles, namespace, in_index=dataset.in_index
    )
    if options.subset is not None:
        subset, condition = restrict(dataset, options.subset, visible)
        notes += misspelt_levels(subset)
        dataset = subset
        options = replace(options, subset=condition)
    if spec.formula.random and options.function != "mixed":
        raise FormulaError(
            f"{spec.formula.random[0].text} is a random effect. Fit it with gl.mixed, use the "
            "group as a factor or as cluster=, or write I(...) for a logical 'or'."
        )
    if options.survey:
        spec.check_rows_are_units("A survey's errors")
    _check_no_sum_of_counts(spec, options)
    one_line = formula.replace("\n", " ").strip()
    return Call(one_line, spec, options, dataset.snapshot(spec.columns), tuple(notes))


def _check_no_sum_of_counts(spec: Specification, options: Options) -> None:
    """Refuse statsmodels' `successes + failures ~ x`, which here as in R would be their sum."""
    outcome = spec.formula.outcome
    is_sum = outcome.calls("+") and len(outcome.args) == 2 and all(map(columns_of, outcome.args))
    if is_sum and options.model_family().support.kind == "events" and options.trials is None:
        first, second = (x.text for x in outcome.args)
        raise FormulaError(
            f"For successes and failures, write cbind({first}, {second}) ~ ..., and for their "
            f"sum I({outcome.text}) ~ ..."
        )


def _as_columns(dataset: Dataset, options: Options) -> tuple[Dataset, Options]:
    """Make a column of each argument that holds values, and a tuple of each list of names."""
    changes: dict[str, Any] = {}
    for role in "trials", "weights", "offset", "cluster", "subset", "exposure", "strata":
        value = getattr(options, role)
        if value is None:
            continue
        several = role in ("offset", "cluster", "strata")
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if role in ("offset", "exposure") and is_number and str(value) not in dataset.names:
            changes[role] = _constant(role, value)
            continue
        if several and _lists_names(value):
            changes[role] = tuple(dict.fromkeys(value) if role == "cluster" else value)
            continue
        if not isinstance(value, str):
            dataset = dataset.with_column(f"({role})", value)
            value = f"({role})"
        changes[role] = (value,) if several else value
    if options.order is not None:
        if isinstance(options.order, str | set) or not np.iterable(options.order):
            raise GlmError("order= must list the outcome's values, from lowest to highest.")
        changes["order"] = tuple(options.order)
    return dataset, replace(options, **changes)


def _constant(role: str, value: Any) -> Any:
    """Return an offset or an exposure that is the same in every row, new ones included."""
    if not np.isfinite(value) or (role == "exposure" and value <= 0):
        kind = "positive" if role == "exposure" else "finite"
        raise GlmError(f"{role}={value} must be a {kind} number.")
    return (float(value),) if role == "offset" else float(value)


def _lists_names(value: Any) -> bool:
    is_short = isinstance(value, list | tuple) and len(value) < MAX_NAMES
    return is_short and (all(isinstance(name, str) for name in value) or _is_constant(value))


def _is_constant(value: Any) -> bool:
    """Return whether this is an earlier fit's offset of one number."""
    return isinstance(value, tuple) and len(value) == 1 and isinstance(value[0], float)
