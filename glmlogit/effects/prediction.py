"""Predictions for the fitted rows or for new ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns, Label
from glmlogit.data.sources import open_data
from glmlogit.data.sources.base import Dataset, Wrap
from glmlogit.data.sources.frames import from_series
from glmlogit.design.matrix import DesignMatrix
from glmlogit.effects.predictor import Predictor, predictor_of
from glmlogit.errors import (
    DataError,
    DataWarning,
    GlmError,
    check_choice,
    check_probability,
    counted,
    described,
    listing,
    suggestion,
    warn,
    with_article,
)
from glmlogit.formula.names import IN_INDEX
from glmlogit.inference import statistics
from glmlogit.inference.estimates import Errors
from glmlogit.inference.wald import row_errors
from glmlogit.model import Model, fitted_index

ByRow = Callable[[DesignMatrix, Array | None], Array]
INTERVAL_COLUMNS = ["estimate", "std_error", "conf_low", "conf_high"]


@dataclass(frozen=True)
class Gaps:
    """What becomes of new rows that have no prediction. `unseen` is `predict`'s argument."""

    unseen: str = "raise"
    warns: bool = True

    def __post_init__(self) -> None:
        check_choice("unseen", self.unseen, ("raise", "nan"))

    def warning(self, rows: int) -> Warning | None:
        """Return what to say of so many rows that are NaN although no input is missing."""
        if not (rows and self.warns):
            return None
        reason = (
            ". The fitted data don't identify it: it needs an aliased coefficient, as for a "
            "combination of levels with no rows."
            if self.unseen == "raise"
            else " with a level or combination that was not fitted, an infinite value, or one "
            "outside a term's range."
        )
        return DataWarning(f"The prediction is NaN for {counted(rows, 'row')}{reason}")


STRICT = Gaps()


def unidentified(model: Model, X: DesignMatrix) -> Array:
    """Mark the rows that need an aliased coefficient, unless separation decides them anyway."""
    unknown = X.unidentified()
    if model.estimate.limit and unknown.any():
        infinite = np.atleast_2d(np.isinf(model.linear_predictor(X, None)))
        unknown &= infinite.sum(axis=0) < len(model.recipe.outcome.classes) - 1
    return unknown


def new_data(data: Any, columns: Sequence[str]) -> Dataset:
    dataset = open_data(from_series(data, columns) if isinstance(data, pd.Series) else data)
    absent = [name for name in columns if name not in dataset.names]
    for role in "offset", "exposure":
        if f"({role})" in absent:
            raise DataError(
                f"The {role} was given as values, so it is not known for new rows. Put it in a "
                f"column, and fit with {role}='that column'."
            )
    if absent:
        unused = [name for name in dataset.names if name not in columns]
        hint = IN_INDEX if absent[0] in dataset.in_index else suggestion(absent[0], unused)
        raise DataError(f"The data has no column {listing(absent)}, which the model needs.{hint}")
    return dataset


def on_table(
    model: Model, function: ByRow, table: Columns, unseen: str = "raise"
) -> tuple[Array, int]:
    """Return the function of each row, NaN where it has none, and how many complete rows don't."""
    missing = model.recipe.incomplete(table)
    rows = np.arange(len(table)) if missing is None else np.flatnonzero(~missing)
    scored = table if missing is None else table.take(rows)
    complete = len(rows)
    if unseen == "nan":
        usable = model.recipe.scorable(scored)
        rows = rows[usable]
        scored = scored.take(usable)
    X, offset = model.recipe.predictors(model.basis, scored)
    values = function(X, offset)
    unknown = unidentified(model, X)
    values[..., unknown] = np.nan
    if len(rows) < len(table):
        found = values
        values = np.full((*found.shape[:-1], len(table)), np.nan)
        values[..., rows] = found
    return values, complete - len(rows) + int(np.count_nonzero(unknown))


def for_rows(model: Model, data: Any, function: ByRow, wrap: Wrap, gaps: Gaps = STRICT) -> Any:
    if data is None:
        values = model.by_row(lambda b: function(b.X, b.offset), "A prediction for each row")
        return wrap(values, fitted_index(model))
    columns = model.recipe.predictor_columns
    compute = partial(on_table, model.without_rows, function, unseen=gaps.unseen)
    return new_data(data, columns).by_row(columns, compute, wrap, gaps.warning)


def as_labels(classes: Sequence[Label], name: str, codes: Array, index: pd.Index) -> pd.Series:
    """Return the classes with these numbers. A missing one is NaN."""
    missing = np.isnan(codes)
    mixed = len({int if type(label) is float else type(label) for label in classes}) > 1
    choices = pd.Series(classes, dtype=object if mixed else None, name=name)
    labels = choices.take(np.where(missing, 0, codes).astype(int)).set_axis(index)
    return labels.mask(missing) if missing.any() else labels


def frame(columns: Sequence[Any], values: Array, index: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(values.T, index, list(columns), copy=False)


def predict(model: Model, data: Any, kind: str, threshold: float = 0.5, gaps: Gaps = STRICT) -> Any:
    check_choice("type", kind, ("response", "link", "class"))
    name = model.outcome_name
    classes = model.recipe.outcome.classes
    if kind == "class":
        classify = classifier(model, threshold)
        return for_rows(model, data, classify, partial(as_labels, classes, name), gaps)
    if data is None and model.members:  # a row's predictors differ between the imputations
        each = [predict(member, None, kind) for member in model.members]
        return sum((found.to_numpy() for found in each[1:]), each[0]) / len(each)
    predictor = predictor_of(model.without_rows)
    cutpoints = model.likelihood.cutpoints
    wrap: Wrap
    if model.likelihood.has_one_predictor:
        wrap = partial(pd.Series, name=name, copy=False)
    elif kind == "link" and cutpoints:
        wrap = partial(frame, list(model.names[-cutpoints:]))
    else:
        wrap = partial(frame, classes)
    return for_rows(model, data, predictor.eta if kind == "link" else predictor.mean, wrap, gaps)


def classifier(model: Model, threshold: float) -> ByRow:
    """Return the function that gives the number of each row's predicted class."""
    check_probability("threshold", threshold, closed=True)
    if not model.recipe.outcome.several_classes:
        model.binomial("A predicted class")
    predictor = predictor_of(model.without_rows)

    def class_numbers(X: DesignMatrix, offset: Array | None) -> Array:
        p = predictor.mean(X, offset)
        return 1.0 * (p > threshold if p.ndim == 1 else p.argmax(axis=0))

    return class_numbers


def predict_interval(
    model: Model,
    data: Any,
    level: float,
    kind: str,
    gaps: Gaps = STRICT,
    errors_of: Callable[[DesignMatrix], Errors] | None = None,
) -> Any:
    """Return means with their limits. By default the errors of η are those of Xθ."""
    check_choice("type", kind, ("response", "link"))
    model.single("predict_interval")
    if model.penalty.shrinks:
        label = with_article(model.penalty.label, "A")
        warn(DataWarning(f"{label} fit has no standard errors, so its limits are NaN."))
    check_probability("level", level)
    errors_of = errors_of or row_errors(model)
    predictor = predictor_of(model.without_rows)

    def interval(X: DesignMatrix, offset: Array | None) -> Array:
        eta = predictor.eta(X, offset)
        errors = errors_of(X)
        errors = replace(errors, std_error=np.where(np.isinf(eta), np.nan, errors.std_error))
        of_eta = errors.with_limits(eta, level).T
        return of_eta if kind == "link" else _of_mean(predictor, *of_eta)

    return for_rows(model, data, interval, partial(frame, INTERVAL_COLUMNS), gaps)


def _of_mean(predictor: Predictor, eta: Array, se: Array, low: Array, high: Array) -> Array:
    """Return the mean, its error |μ′|·se, and the means at η's limits."""
    family = predictor.model.family
    mean = predictor.mean_at(eta)
    limits = np.sort(predictor.mean_at(family.link.on_branch(np.stack([low, high]), eta)), axis=0)
    lowest, highest = family.mean_range  # which a link such as the identity can leave
    limits = limits.clip(np.minimum(lowest, mean), np.maximum(highest, mean))
    return np.vstack([mean, se * abs(predictor.derivative(eta, 0)), limits])


def observation_interval(
    model: Model, data: Any, level: float, weight: Any, gaps: Gaps = STRICT
) -> Any:
    """Return limits for a new outcome, whose variance is that of its mean plus σ²/weight."""
    family = model.single("An interval for a new observation").family
    if not family.has_constant_variance:
        raise GlmError(
            "An interval for a new observation needs normal errors, and this model is "
            f"{family.label}. Leave out interval= for the limits of the mean."
        )
    model.check_unpenalised("An interval for a new observation")
    check_probability("level", level)
    noise = statistics.error_variance(model) / _new_weight(model, weight)
    predictor = predictor_of(model.without_rows)
    errors_of = row_errors(model)

    def interval(X: DesignMatrix, offset: Array | None) -> Array:
        eta = predictor.eta(X, offset)
        errors = errors_of(X)
        se = np.sqrt((errors.std_error * predictor.derivative(eta, 0)) ** 2 + noise)
        return Errors(se, errors.df).with_limits(predictor.mean_at(eta), level).T

    return for_rows(model, data, interval, partial(frame, INTERVAL_COLUMNS), gaps)


def _new_weight(model: Model, weight: Any) -> float:
    if weight is None:
        if model.options.weights is not None and not model.recipe.outcome.sampled:
            raise GlmError(
                "In a weighted fit a row's variance is σ²/weight, so give the new rows' weight, "
                "as in weight=1."
            )
        return 1.0
    if not (isinstance(weight, Real) and 0 < float(weight) < np.inf):
        raise GlmError(f"weight={described(weight)} must be one number above 0.")
    return float(weight)
