"""Marginal means and effects, with standard errors by the delta method."""

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmlogit.compute.linalg import Array
from glmlogit.compute.progress import tracked
from glmlogit.effects import prediction
from glmlogit.effects.averages import (
    MAX_GROUPS,
    Population,
    Summand,
    at_values,
    changes,
    checked_values,
    column_names,
    populations,
    predicted,
    without_offsets,
)
from glmlogit.effects.focal import FocalVariable, lever
from glmlogit.effects.slopes import slope
from glmlogit.errors import (
    DataWarning,
    GlmError,
    SeparationWarning,
    check_choice,
    listing,
    warn,
)
from glmlogit.formula.names import columns_of
from glmlogit.inference import wald
from glmlogit.model import Model

SCALES = "difference", "ratio", "odds_ratio"
Key = list[tuple[str, Any]]  # a line's labels, each with the name of its level of the index


class Results:
    """Collects estimates with their gradients, and gives the table with delta-method errors."""

    def __init__(self, model: Model, log: bool = False) -> None:
        self.model, self.log = model, log
        self.keys: list[Key] = []
        self.lines: list[Array] = []
        self.rows_about: dict[tuple[str, ...] | None, list[int]] = defaultdict(list)

    def add(self, key: Key, lines: Array, about: tuple[str, ...] | None = None) -> None:
        """Add a line for each outcome. An average of predictions names the columns it is about."""
        for outcome, line in zip(self.model.recipe.outcome.classes, lines, strict=False):
            self.rows_about[about].append(len(self.lines))
            self.keys.append([("outcome", outcome), *key] if len(lines) > 1 else key)
            self.lines.append(line)

    def errors(self) -> wald.Errors:
        gradients = np.array(self.lines)[:, 1:]
        std_error, df = np.empty((2, len(gradients)))
        for about, rows in self.rows_about.items():
            errors = wald.errors(self.model, gradients[rows], about)
            std_error[rows], df[rows] = errors.std_error, errors.df
        return wald.Errors(std_error, df)

    def table(self, level: float, tests: bool = False) -> pd.DataFrame:
        """Return the estimates with their limits, and perhaps the tests of no effect."""
        if not self.lines:
            raise GlmError("The model has no variable whose effect could be averaged.")
        estimate, errors = np.array(self.lines)[:, 0], self.errors()
        se, half = errors.std_error, errors.half_width(level)
        values = np.c_[estimate, se, estimate - half, estimate + half]
        if self.log:
            values = np.c_[np.exp(estimate), np.exp(estimate) * se, np.exp(values[:, 2:])]
        names = [name for name, _ in self.keys[0]]
        labels = [tuple(label for _, label in key) for key in self.keys]
        index = pd.MultiIndex.from_tuples(labels, names=names)
        index = index if len(names) > 1 else index.get_level_values(0)
        table = pd.DataFrame(values, index, prediction.INTERVAL_COLUMNS)
        if tests:
            return table.assign(statistic=estimate / se, p_value=errors.p_value(estimate))
        return table

    def warn_of_gaps(self) -> None:
        if self.model.estimate.limit:
            warn(
                SeparationWarning(
                    "The fit is separated. An effect takes its perfect predictions as certain, so "
                    "its standard error may be too small, and a slope through an infinite estimate "
                    "is NaN. A fit with method='firth' has neither fault."
                )
            )
        elif any(np.isnan(line[0]) for line in self.lines):
            warn(
                DataWarning(
                    "Some effects are NaN because the data don't identify them: they need an "
                    "aliased coefficient, as for a combination of levels with no rows. Where "
                    "only some groups lack them, by= gives the effects in the others."
                )
            )


def marginal_effects(
    model: Model, variable: Any, scale: str, by: Any, at: Any, level: float, rate: bool = False
) -> pd.DataFrame:
    check_choice("scale", scale, SCALES)
    if scale == "odds_ratio" and (model.family.is_poisson or rate):
        raise GlmError("A count or a rate has no odds. Use scale='ratio'.")
    levers, results = levers_of(model, variable), Results(model, log=scale != "difference")
    predictor = _of_rates(model, levers, rate)
    for population in populations(model, by, at, rate):
        for x in tracked(levers, "Averaging", model.options.progress):
            for label, lines in lever_effects(predictor, population, x, scale):
                results.add([*population.settings, ("term", label)], lines, (x.name,))
    results.warn_of_gaps()
    return results.table(level, tests=True)


def has_exposure(model: Model) -> bool:
    """Return whether the offset is the log of something that the mean is proportional to."""
    return model.family.link_name == "log" and bool(model.recipe.spec.offsets)


def _is_weighted_rate(model: Model) -> bool:
    """Return whether the outcome is a rate already, with its exposure as the weights."""
    return model.recipe.outcome.rate and not model.recipe.spec.offsets


def _of_rates(model: Model, levers: list[FocalVariable], rate: bool) -> Model:
    """Return the model whose predictions are averaged: with `rate`, those for a unit's exposure."""
    check_choice("rate", rate, (False, True))
    if not rate or _is_weighted_rate(model):
        return model
    if not has_exposure(model):
        raise GlmError(
            "rate=True needs a model with the log link and an exposure, as in "
            "'claims ~ zone + offset(log(years))'."
        )
    check_not_exposure(model, levers)
    return without_offsets(model)


def check_not_exposure(model: Model, levers: list[FocalVariable]) -> None:
    in_terms = columns_of(*model.recipe.spec.formula.variables)
    for x in levers:
        if x.name not in in_terms:
            raise GlmError(
                f"{x.name!r} is only in the offset, which is held fixed here. To estimate its "
                "effect, make it a term of the formula too."
            )


def levers_of(model: Model, variable: Any, method: str = "marginal_effects") -> list[FocalVariable]:
    """Return the columns that the user named, or else all that can be moved without values."""
    if isinstance(variable, Mapping):
        return [_chosen(model, name, values) for name, values in variable.items()]
    if variable is not None:
        return [lever(model, name) for name in column_names("variable", variable)]
    levers = [lever(model, name) for name in columns_of(*model.recipe.spec.formula.variables)]
    if left_out := [x.name for x in levers if not (x.smooth or x.settings)]:
        warn(
            DataWarning(
                f"Left out {listing(left_out)}, with neither a slope nor a few levels. Name the "
                f"values to compare, as in {method}({{{left_out[0]!r}: [a, b]}})."
            )
        )
    return [x for x in levers if x.name not in left_out]


def _chosen(model: Model, name: str, values: Any) -> FocalVariable:
    chosen = checked_values(model, name, values)
    return FocalVariable(name, {value: value for value in chosen}, smooth=False)


def on_scale(scale: str, mean: Array) -> tuple[Array, Array, Array]:
    """Return an average on the scale that is differenced, with its first two derivatives."""
    if scale == "difference":
        return mean, np.ones_like(mean), np.zeros_like(mean)
    if scale == "ratio":
        return np.log(mean), 1 / mean, -1 / mean**2
    variance = mean * (1 - mean)
    return np.log(mean / (1 - mean)), 1 / variance, (2 * mean - 1) / variance**2


def lever_effects(
    model: Model, population: Population, x: FocalVariable, scale: str
) -> list[tuple[str, Array]]:
    if x.has_slope:
        return [(x.name, lines) for lines in _slope(model, population, x, scale)]
    settings = _settings(x, "marginal_effects")
    if len(settings) < 2:
        raise GlmError(f"An effect of {x.name!r} needs two or more values to compare.")
    labels = [x.name if x.smooth else f"{x.term or x.name}[T.{level}]" for level in settings]
    effects = _differences(model, population, x.name, list(settings.values()), scale)
    return list(zip(labels[1:], effects, strict=False))


def _differences(
    model: Model, population: Population, name: str, values: list[Any], scale: str
) -> list[Array]:
    """Return each later value's average less the first's, unless the population is empty."""
    if scale == "difference" and model.family.link_name == "identity":
        averages = population.average([partial(changes, model, name, values)])
        return list(averages[0]) if len(averages) else []
    means = population.average([partial(at_values, model, {name: value}) for value in values])
    if not len(means):
        return []
    value, derivative, _ = on_scale(scale, means[..., :1])
    means = np.concatenate([value, derivative * means[..., 1:]], axis=-1)
    return list(means[1:] - means[0])


def _slope(model: Model, population: Population, x: FocalVariable, scale: str) -> list[Array]:
    """Return the slope of the average on this scale, unless the population is empty."""
    summands: list[Summand] = [partial(slope, model, x)]
    if scale != "difference":
        summands.append(partial(predicted, model))
    if not len(averages := population.average(summands)):
        return []
    lines, mean = averages[0], averages[-1]
    _, first, second = on_scale(scale, mean[:, :1])
    return [first * lines + np.c_[np.zeros(len(lines)), second * lines[:, :1] * mean[:, 1:]]]


def _settings(x: FocalVariable, method: str) -> dict[Any, Any]:
    if not x.settings:
        no_slope = "" if x.smooth else ", and the prediction has no slope in it"
        raise GlmError(
            f"{x.name!r} has too many values to take as levels{no_slope}. Name some, as in "
            f"{method}({{{x.name!r}: [a, b]}})."
        )
    return x.settings


def marginal_means(
    model: Model, variable: Any, by: Any, at: Any, level: float, rate: bool = False
) -> pd.DataFrame:
    """Return the average prediction at every combination of the columns' levels or values."""
    levers = [] if variable is None else levers_of(model, variable)
    names = [x.name for x in levers]
    if not names or len(set(names)) < len(names):
        raise GlmError("marginal_means needs one or more columns, each named once.")
    if isinstance(at, Mapping):
        if isinstance(variable, Mapping) and (twice := at.keys() & names):
            raise GlmError(f"The values of {listing(twice)} are given twice. Take them out of at=.")
        levers = [_chosen(model, x.name, at[x.name]) if x.name in at else x for x in levers]
        at = {name: values for name, values in at.items() if name not in names}
    predictor, results = _of_rates(model, levers, rate), Results(model)
    keys, values = _grid(levers)
    for population in populations(model, by, at, rate):
        means = population.average([partial(at_values, predictor, cell) for cell in values])
        about = *names, *population.group, *population.at
        for key, lines in zip(keys, means, strict=False):
            results.add([*population.settings, *key], lines, about)
    results.warn_of_gaps()
    unbounded = model.family.is_poisson or rate
    return _within_range(results.table(level), "ratio" if unbounded else "odds_ratio")


def _grid(levers: list[FocalVariable]) -> tuple[list[Key], list[dict[str, Any]]]:
    """Return each combination of the columns' settings: its labels, and the columns' values."""
    settings = [_settings(x, "marginal_means") for x in levers]
    if len(levers) > 1 and (size := math.prod(map(len, settings))) > MAX_GROUPS:
        raise GlmError(
            f"These columns have {size:,} combinations, and the limit is {MAX_GROUPS:,}. Name "
            f"fewer values, as in marginal_means({{{levers[0].name!r}: [a, b], ...}})."
        )
    headings, names = [x.term or x.name for x in levers], [x.name for x in levers]
    labels = itertools.product(*settings)
    values = itertools.product(*(setting.values() for setting in settings))
    return (
        [list(zip(headings, cell, strict=True)) for cell in labels],
        [dict(zip(names, cell, strict=True)) for cell in values],
    )


def _within_range(table: pd.DataFrame, scale: str) -> pd.DataFrame:
    """Where a mean's limits would be impossible values, make them on the log or logit scale."""
    mean, _, low, high = table.to_numpy().T
    centre, derivative, _ = on_scale(scale, mean)
    limits = centre + derivative * (np.stack([low, high]) - mean)
    limits = np.exp(limits) if scale == "ratio" else special.expit(limits)
    low, high = np.where((low < 0) | ((high > 1) & (scale != "ratio")), limits, [low, high])
    return table.assign(conf_low=low, conf_high=high)
