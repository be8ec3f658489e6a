"""Marginal means and effects, with standard errors by the delta method."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmlogit.errors import (
    DataWarning,
    GlmError,
    SeparationWarning,
    check_choice,
    listing,
    warn,
)
from glmlogit.formula.names import columns_of
from glmlogit.inference import prediction
from glmlogit.inference.averages import (
    STEP,
    Population,
    Summand,
    at_values,
    column_names,
    populations,
    predicted,
    slope,
)
from glmlogit.inference.coefficients import critical_value
from glmlogit.inference.covariance import covariance
from glmlogit.inference.levers import Lever, lever
from glmlogit.inference.model import Model
from glmlogit.linalg import Array
from glmlogit.progress import tracked

SCALES = "difference", "ratio", "odds_ratio"


class Results:
    """Collects estimates with their gradients, and gives the table with delta-method errors."""

    def __init__(self, model: Model, name: str, log: bool = False) -> None:
        self.model, self.name, self.log = model, name, log
        self.keys: list[list[tuple[str, Any]]] = []  # each line's index levels, by name
        self.lines: list[Array] = []

    def add(self, population: Population, label: Any, lines: Array) -> None:
        classes = self.model.recipe.outcome.classes
        for outcome, line in zip(classes, lines, strict=False):
            key = [("outcome", outcome)] if len(lines) > 1 else []
            self.keys.append([*key, *population.settings, (self.name, label)])
            self.lines.append(line)

    def table(self, level: float) -> pd.DataFrame:
        if not self.lines:
            raise GlmError("The model has no variable whose effect could be averaged.")
        lines, z = np.array(self.lines), critical_value(self.model, level)
        estimate, gradient = lines[:, 0], lines[:, 1:]
        se = np.sqrt(np.einsum("ij,ij->i", gradient @ covariance(self.model), gradient))
        values = np.c_[estimate, se, estimate - z * se, estimate + z * se]
        if self.log:
            values = np.c_[np.exp(estimate), np.exp(estimate) * se, np.exp(values[:, 2:])]
        names = [name for name, _ in self.keys[0]]
        labels = [tuple(label for _, label in key) for key in self.keys]
        index = pd.MultiIndex.from_tuples(labels, names=names)
        index = index if len(names) > 1 else index.get_level_values(0)
        return pd.DataFrame(values, index, prediction.INTERVAL_COLUMNS)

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
                    "aliased coefficient, as for a combination of levels with no rows."
                )
            )


def marginal_effects(
    model: Model, variable: Any, scale: str, by: Any, at: Any, level: float
) -> pd.DataFrame:
    check_choice("scale", scale, SCALES)
    if scale == "odds_ratio" and model.family.is_poisson:
        raise GlmError("A Poisson model has no odds. Use scale='ratio'.")
    levers, results = levers_of(model, variable), Results(model, "term", log=scale != "difference")
    for population in populations(model, by, at):
        for x in tracked(levers, "Averaging", model.options.progress):
            for label, lines in lever_effects(model, population, x, scale):
                results.add(population, label, lines)
    results.warn_of_gaps()
    return results.table(level)


def levers_of(model: Model, variable: Any) -> list[Lever]:
    if isinstance(variable, Mapping):
        return [_chosen(model, name, values) for name, values in variable.items()]
    if variable is not None:
        return [lever(model, name) for name in column_names("variable", variable)]
    levers = [lever(model, name) for name in columns_of(*model.recipe.spec.formula.variables)]
    if left_out := [x.name for x in levers if not (x.smooth or x.settings)]:
        warn(
            DataWarning(
                f"Left out {listing(left_out)}, with neither a slope nor a few levels. Name the "
                f"values to compare, as in marginal_effects({{{left_out[0]!r}: [a, b]}})."
            )
        )
    return [x for x in levers if x.name not in left_out]


def _chosen(model: Model, name: str, values: Any) -> Lever:
    chosen = [population.at[name] for population in populations(model, None, {name: values})]
    return Lever(name, {value: value for value in chosen}, smooth=False)


def on_scale(scale: str, mean: Array) -> tuple[Array, Array, Array]:
    """Return an average on the scale that is differenced, with its first two derivatives."""
    if scale == "difference":
        return mean, np.ones_like(mean), np.zeros_like(mean)
    if scale == "ratio":
        return np.log(mean), 1 / mean, -1 / mean**2
    variance = mean * (1 - mean)
    return np.log(mean / (1 - mean)), 1 / variance, (2 * mean - 1) / variance**2


def lever_effects(
    model: Model, population: Population, x: Lever, scale: str
) -> list[tuple[str, Array]]:
    indicator = x.smooth and x.settings is not None and x.settings.keys() == {0, 1}
    if x.smooth and not indicator:
        return [(x.name, lines) for lines in _slope(model, population, x, scale)]
    levels, means = _means(model, population, x)
    if not len(means):
        return []
    value, derivative, _ = on_scale(scale, means[..., :1])
    means = np.concatenate([value, derivative * means[..., 1:]], axis=-1)
    labels = [x.name if indicator else f"{x.term or x.name}[T.{level}]" for level in levels]
    return [(label, mean - means[0]) for label, mean in zip(labels[1:], means[1:], strict=True)]


def _slope(model: Model, population: Population, x: Lever, scale: str) -> list[Array]:
    """Return the slope of the average on this scale, unless the population is empty."""
    summands: list[Summand] = [partial(slope, model, x)]
    summands += [partial(slope, model, x, size=STEP / 8)] * x.may_jump
    summands += [partial(predicted, model)] * (scale != "difference")
    if not len(averages := population.average(summands)):
        return []
    lines, mean = averages[0], averages[-1]
    if x.may_jump and not np.allclose(averages[1][:, 0], lines[:, 0], 1e-2, 0, equal_nan=True):
        raise GlmError(
            f"A term jumps at some values of {x.name!r}, so it has no average slope. Compare two "
            f"values instead, as in marginal_effects({{{x.name!r}: [a, b]}})."
        )
    _, first, second = on_scale(scale, mean[:, :1])
    return [first * lines + np.c_[np.zeros(len(lines)), second * lines[:, :1] * mean[:, 1:]]]


def _means(model: Model, population: Population, x: Lever) -> tuple[list[Any], Array]:
    if not x.settings:
        raise GlmError(
            f"{x.name!r} has too many values to take as levels"
            + ("" if x.smooth else ", and the prediction has no slope in it")
            + f". Name some: at={{{x.name!r}: [a, b]}} for marginal_means, or "
            + f"marginal_effects({{{x.name!r}: [a, b]}})."
        )
    summands = [partial(at_values, model, {x.name: value}) for value in x.settings.values()]
    return list(x.settings), population.average(summands)


def marginal_means(model: Model, variable: str, by: Any, at: Any, level: float) -> pd.DataFrame:
    x = lever(model, variable)
    if isinstance(at, Mapping) and variable in at:
        x = _chosen(model, variable, at[variable])
        at = {name: values for name, values in at.items() if name != variable}
    results = Results(model, x.term or variable)
    for population in populations(model, by, at):
        for label, lines in zip(*_means(model, population, x), strict=False):
            results.add(population, label, lines)
    results.warn_of_gaps()
    return _within_range(results.table(level), "ratio" if model.family.is_poisson else "odds_ratio")


def _within_range(table: pd.DataFrame, scale: str) -> pd.DataFrame:
    """Where a mean's limits would be impossible values, make them on the log or logit scale."""
    mean, _, low, high = table.to_numpy().T
    centre, derivative, _ = on_scale(scale, mean)
    limits = centre + derivative * (np.stack([low, high]) - mean)
    limits = np.exp(limits) if scale == "ratio" else special.expit(limits)
    low, high = np.where((low < 0) | ((high > 1) & (scale != "ratio")), limits, [low, high])
    return table.assign(conf_low=low, conf_high=high)
