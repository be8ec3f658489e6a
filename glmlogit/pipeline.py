"""From a call to a fitted model, and the warnings that go with it."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from glmlogit import likelihoods
from glmlogit.compute.sums import Source
from glmlogit.compute.threads import numerical
from glmlogit.data.columns import Columns
from glmlogit.data.sources import open_data
from glmlogit.data.sources.base import Dataset
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.prepare import Prepared, prepare
from glmlogit.design.recipe import Recipe
from glmlogit.errors import (
    FormulaError,
    GlmError,
    caller,
    warn,
)
from glmlogit.families import family_named
from glmlogit.fitting import tuning
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.estimate import fit
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.penalties import penalty_for
from glmlogit.formula.names import inherited
from glmlogit.frame.outcome_scan import reader_for
from glmlogit.frame.specification import Roles, Specification, specify
from glmlogit.inference import checks, weights
from glmlogit.likelihoods.base import Likelihood
from glmlogit.model import FitData, Model
from glmlogit.options import Options


@numerical
def fit_model(formula: str, data: Any, options: Options, borrowed: Mapping[str, Any] = {}) -> Model:
    """Fit a model as the user called for it, and issue its warnings."""
    dataset, options, spec, notes = read_call(formula, data, options, borrowed)
    model = fit_tables(
        " ".join(formula.split("\n")).strip(), spec, options, dataset, dataset.tables(spec.columns)
    )
    model.notes[:0] = notes
    for note in model.notes:
        warn(note)
    return model


def fit_quietly(formula: str, data: Any, options: Options) -> Model:
    """Fit a model that serves another result. Its warnings are left in `notes`."""
    dataset = open_data(data)
    spec, _ = specify(formula, dataset.names, roles(options), {})
    return fit_tables(formula, spec, options, dataset, dataset.tables(spec.columns))


def read_call(
    formula: str, data: Any, options: Options, borrowed: Mapping[str, Any]
) -> tuple[Dataset, Options, Specification, list[Warning]]:
    if not isinstance(formula, str):
        raise FormulaError(
            f"The formula comes first, and is text such as 'y ~ x', not {type(formula).__name__}."
        )
    dataset, options = _with_values(open_data(data).showing(options.progress), options)
    options.check()
    frame = caller()[0]
    current = ChainMap(frame.f_locals, frame.f_globals)
    namespace = current.new_child(inherited(formula, borrowed, current))
    spec, notes = specify(
        formula, dataset.names, roles(options), namespace, in_index=dataset.in_index
    )
    return dataset.snapshot(spec.columns), options, spec, notes


def roles(options: Options) -> Roles:
    return Roles(options.trials, options.weights, options.offset or (), options.cluster or ())


def _with_values(dataset: Dataset, options: Options) -> tuple[Dataset, Options]:
    """Make a column of each argument that holds values, and a tuple of each list of names."""
    names: dict[str, Any] = {}
    for role in "trials", "weights", "offset", "cluster":
        value, several = getattr(options, role), role in ("offset", "cluster")
        if value is None:
            continue
        listed = several and isinstance(value, list | tuple) and len(value) < 10
        if listed and all(isinstance(name, str) for name in value):
            names[role] = tuple(dict.fromkeys(value) if role == "cluster" else value)
            continue
        if not isinstance(value, str):
            dataset, value = dataset.with_column(f"({role})", value), f"({role})"
        names[role] = (value,) if several else value
    if options.order is not None:
        if isinstance(options.order, str | set) or not np.iterable(options.order):
            raise GlmError("order= must list the outcome's values, from lowest to highest.")
        names["order"] = tuple(options.order)
    return dataset, replace(options, **names) if names else options


def fit_tables(
    formula: str,
    spec: Specification,
    options: Options,
    dataset: Dataset,
    tables: Source[Columns],
    errors: bool = True,
) -> Model:
    """Fit a model to these rows. Its warnings are left in `notes`; `errors` are standard errors."""
    reader = reader_for(family_named(options.family), options.event, options.order)
    prepared = prepare(spec, reader, tables, bool(options.penalty), options.missing == "raise")
    return fit_prepared(formula, prepared, options, dataset, errors)


def fit_prepared(
    formula: str, prepared: Prepared, options: Options, dataset: Dataset, errors: bool = True
) -> Model:
    """Fit a model with the errors that its weights call for, and note what it warns of."""
    options = options.as_given()

    def fitted(sampling_weights: bool | None) -> Model:
        rows = weights.rescaled(prepared) if sampling_weights else prepared
        return _estimated(formula, rows, options.settled(sampling_weights), dataset)

    if not weights.may_be_sampling_weights(options, prepared.recipe.outcome):
        model = fitted(None)
    elif prepared.census.fractional_weights or options.sampling_weights:
        model = fitted(True)
    else:
        model = fitted(False)
        if options.sampling_weights is None and weights.contradict_counts(model):
            model = fitted(True)
    model.notes.extend(checks.warnings_of(model, inference=errors))
    return model


def _estimated(formula: str, prepared: Prepared, options: Options, dataset: Dataset) -> Model:
    likelihood = likelihood_for(options, prepared.recipe, prepared.design, prepared.census.rows)
    penalty = penalty_for(options.method, options.penalty, options.standardize)
    loss = Loss(likelihood, prepared.rows.compact, penalty.for_columns(prepared.rows.compact))
    rows = prepared.census.rows
    plan = FitControl(rows, options.solver, options.progress)
    table, notes = None, prepared.notes
    if options.penalty == "cv":
        search = tuning.choose_penalty(prepared, loss, plan)
        table, notes = search.table, notes + search.notes
        loss = search.loss
        plan = search.control
    if prepared.rows.compact is not prepared.rows.blocks:
        plan = replace(plan, rows=prepared.rows.compact.total(len))
    loss, estimate = fit(loss, plan)
    design = loss.likelihood.design
    kept = prepared.rows if design is prepared.design else prepared.rows.under(design, loss.blocks)
    training = FitData(dataset, kept, loss, prepared.design)
    return Model(
        formula,
        options,
        prepared.recipe,
        loss.likelihood,
        estimate,
        prepared.census,
        training,
        loss.penalty,
        list(notes),
        table,
    )


def likelihood_for(
    options: Options, recipe: Recipe, design: WorkingBasis, rows: int = 1
) -> Likelihood:
    family = family_named(options.family, options.link)
    return likelihoods.likelihood_for(family, recipe, design, rows, options.reference)
