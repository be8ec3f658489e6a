"""Marginal means and effects, with standard errors by the delta method."""

import datetime
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Mapping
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
)
from glmlogit.effects.focal import FocalVariable, focal_variable
from glmlogit.effects.predictor import Predictor, predictor_of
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
from glmlogit.inference import rubin, wald
from glmlogit.model import Model

SCALES = "difference", "ratio", "odds_ratio"
LIMITS = ["conf_low", "conf_high"]
Key = list[tuple[str, Any]]  # a line's labels, each with the name of its level of the index


class Results:
    """Collects estimates with their gradients, and gives the table with delta-method errors."""

    def __init__(self, model: Model, log: bool = False) -> None:
        self.model = model
        self.log = log  # whether the estimates are logarithms of what the table shows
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
        estimate = np.array(self.lines)[:, 0]
        errors = self.errors()
        se = errors.std_error
        half = errors.half_width(level)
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


class PooledResults(Results):
    """The mean of each completed data set's estimates, with errors by Rubin's rules."""

    def __init__(self, model: Model, parts: list[Results]) -> None:
        super().__init__(model, parts[0].log)
        if any(part.keys != parts[0].keys for part in parts):
            raise GlmError("Some groups have no rows in some imputations. Use fewer groups.")
        self.parts = parts
        self.keys = parts[0].keys
        self.estimates = np.array([[line[0] for line in part.lines] for part in parts])
        self.lines = list(self.estimates.mean(axis=0)[:, None])

    def errors(self) -> wald.Errors:
        errors = [part.errors() for part in self.parts]
        return rubin.pooled_errors(self.estimates, errors, wald.wald_df(self.model))


def _pooled(model: Model, results_of: Callable[[Model], Results]) -> Results:
    if not model.members:
        return results_of(model)
    return PooledResults(model, [results_of(member) for member in model.members])


def marginal_effects(
    model: Model, variable: Any, scale: str, by: Any, at: Any, level: float, rate: bool = False
) -> pd.DataFrame:
    check_choice("scale", scale, SCALES)
    if scale == "odds_ratio" and _mean_range(model, rate) != (0, 1):
        what = "rate" if rate else model.family.mean_name
        raise GlmError(f"The {what} has no odds: only a probability does. Use scale='ratio'.")
    focals = focal_variables(model, variable)

    def results_of(fit: Model) -> Results:
        results = Results(fit, log=scale != "difference")
        predictor = _predictor(fit, focals, rate)
        for population in populations(fit, by, at, rate):
            for x in tracked(focals, "Averaging", fit.options.progress):
                for label, lines in effects_of(predictor, population, x, scale):
                    results.add([*population.settings, ("term", label)], lines, (x.name,))
        return results

    results = _pooled(model, results_of)
    results.warn_of_gaps()
    table = results.table(level, tests=True)
    if scale == "difference" and _mean_range(model, rate) == (0, 1):
        slopes = [x.name for x in focals if x.has_slope]
        differences = ~table.index.isin(slopes, level="term")
        table.loc[differences, LIMITS] = table.loc[differences, LIMITS].clip(-1, 1)
    return table


def _mean_range(model: Model, rate: bool) -> tuple[float, float]:
    """Return the range of what is averaged. A rate has no upper end."""
    lowest, highest = model.family.mean_range
    return lowest, np.inf if rate else highest


def _has_exposure(model: Model) -> bool:
    """Return whether the offset is the log of something that the mean is proportional to."""
    return model.family.link.is_log and bool(model.recipe.spec.offsets)


def _is_weighted_rate(model: Model) -> bool:
    """Return whether the outcome is a rate already, with its exposure as the weights."""
    return model.recipe.outcome.rate and not model.recipe.spec.offsets


def _predictor(model: Model, focals: list[FocalVariable], rate: bool) -> Predictor:
    """Return the predictor to average: with `rate`, that for one unit of exposure."""
    check_choice("rate", rate, (False, True))
    if not rate or _is_weighted_rate(model):
        return predictor_of(model)
    if not _has_exposure(model):
        raise GlmError(
            "rate=True needs a model with the log link and an exposure, as in "
            "'claims ~ zone + offset(log(years))'."
        )
    check_not_exposure(model, focals)
    return predictor_of(model).without_offsets()


def check_not_exposure(model: Model, focals: list[FocalVariable]) -> None:
    in_terms = columns_of(*model.recipe.spec.formula.variables)
    for x in focals:
        if x.name not in in_terms:
            raise GlmError(
                f"{x.name!r} is only in the offset, which is held fixed here. To estimate its "
                "effect, make it a term of the formula too."
            )


def focal_variables(
    model: Model, variable: Any, method: str = "marginal_effects"
) -> list[FocalVariable]:
    """Return the columns that the user named, or else all that can be moved without values."""
    if isinstance(variable, Mapping):
        return [_chosen(model, name, values) for name, values in variable.items()]
    if variable is not None:
        return [focal_variable(model, name) for name in column_names("variable", variable)]
    focals = [
        focal_variable(model, name) for name in columns_of(*model.recipe.spec.formula.variables)
    ]
    if left_out := [x.name for x in focals if not (x.smooth or x.settings)]:
        warn(
            DataWarning(
                f"Left out {listing(left_out)}, with neither a slope nor a few levels. Name the "
                f"values to compare, as in {method}({{{left_out[0]!r}: [a, b]}})."
            )
        )
    return [x for x in focals if x.name not in left_out]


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


def effects_of(
    predictor: Predictor, population: Population, x: FocalVariable, scale: str
) -> list[tuple[str, Array]]:
    """Return the column's slope, or each level's difference from the first, with their labels."""
    if x.has_slope:
        return [(x.name, lines) for lines in _slope(predictor, population, x, scale)]
    settings = _settings(x, "marginal_effects")
    if len(settings) < 2:
        raise GlmError(f"An effect of {x.name!r} needs two or more values to compare.")
    labels = [_label(x, level) for level in settings]
    effects = _differences(predictor, population, x.name, list(settings.values()), scale)
    return list(zip(labels[1:], effects, strict=False))


def _label(x: FocalVariable, level: Any) -> str:
    """Return the name of a level's effect, in the form of a coefficient's name."""
    if x.smooth:
        return x.name
    if isinstance(level, datetime.datetime | np.datetime64):
        moment = pd.Timestamp(level)
        level = moment.date() if moment == moment.normalize() else moment
    return f"{x.term or x.name}[T.{level}]"


def _check_positive(model: Model, scale: str, means: Array) -> None:
    if scale == "ratio" and model.family.mean_range[0] < 0 and (means <= 0).any():
        raise GlmError(
            f"A ratio needs means above 0, and one is {np.nanmin(means):.4g}. "
            "Use scale='difference'."
        )


def _differences(
    predictor: Predictor, population: Population, name: str, values: list[Any], scale: str
) -> list[Array]:
    """Return each later value's average less the first's, unless the population is empty."""
    if scale == "difference" and predictor.is_linear:
        averages = population.average([partial(changes, predictor, name, values)])
        return list(averages[0]) if len(averages) else []
    means = population.average([partial(at_values, predictor, {name: value}) for value in values])
    if not len(means):
        return []
    _check_positive(predictor.model, scale, means[..., 0])
    value, derivative, _ = on_scale(scale, means[..., :1])
    means = np.concatenate([value, derivative * means[..., 1:]], axis=-1)
    return list(means[1:] - means[0])


def _slope(
    predictor: Predictor, population: Population, x: FocalVariable, scale: str
) -> list[Array]:
    """Return the slope of the average on this scale, unless the population is empty."""
    summands: list[Summand] = [partial(slope, predictor, x)]
    if scale != "difference":
        summands.append(partial(predicted, predictor))
    averages = population.average(summands)
    if not len(averages):
        return []
    lines, mean = averages[0], averages[-1]
    _check_positive(predictor.model, scale, mean[:, 0])
    _, first, second = on_scale(scale, mean[:, :1])
    # On the scale f the slope is f′(μ)s, and its gradient is f′(μ)∇s + f″(μ)s∇μ.
    scaled = first * lines
    scaled[:, 1:] += second * lines[:, :1] * mean[:, 1:]
    return [scaled]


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
    focals = [] if variable is None else focal_variables(model, variable)
    names = [x.name for x in focals]
    if not names or len(set(names)) < len(names):
        raise GlmError("marginal_means needs one or more columns, each named once.")
    if isinstance(at, Mapping):
        if isinstance(variable, Mapping) and (twice := at.keys() & names):
            raise GlmError(f"The values of {listing(twice)} are given twice. Take them out of at=.")
        focals = [_chosen(model, x.name, at[x.name]) if x.name in at else x for x in focals]
        at = {name: values for name, values in at.items() if name not in names}

    def results_of(fit: Model) -> Results:
        predictor = _predictor(fit, focals, rate)
        results = Results(fit)
        keys, values = _grid(focals)
        for population in populations(fit, by, at, rate):
            means = population.average([partial(at_values, predictor, cell) for cell in values])
            about = *names, *population.group, *population.at
            for key, lines in zip(keys, means, strict=False):
                results.add([*population.settings, *key], lines, about)
        return results

    results = _pooled(model, results_of)
    results.warn_of_gaps()
    return _within_range(results.table(level), *_mean_range(model, rate))


def _grid(focals: list[FocalVariable]) -> tuple[list[Key], list[dict[str, Any]]]:
    """Return each combination of the columns' settings: its labels, and the columns' values."""
    settings = [_settings(x, "marginal_means") for x in focals]
    if len(focals) > 1 and (size := math.prod(map(len, settings))) > MAX_GROUPS:
        raise GlmError(
            f"These columns have {size:,} combinations, and the limit is {MAX_GROUPS:,}. Name "
            f"fewer values, as in marginal_means({{{focals[0].name!r}: [a, b], ...}})."
        )
    headings = [x.term or x.name for x in focals]
    names = [x.name for x in focals]
    labels = itertools.product(*settings)
    values = itertools.product(*(setting.values() for setting in settings))
    return (
        [list(zip(headings, cell, strict=True)) for cell in labels],
        [dict(zip(names, cell, strict=True)) for cell in values],
    )


def _within_range(table: pd.DataFrame, lowest: float, highest: float) -> pd.DataFrame:
    """Make the limits of a bounded mean on the log or logit scale, where all are possible."""
    if np.isinf(lowest):
        return table
    scale = "ratio" if np.isinf(highest) else "odds_ratio"
    mean, _, low, high = table.to_numpy().T
    centre, derivative, _ = on_scale(scale, mean)
    limits = centre + derivative * (np.stack([low, high]) - mean)
    limits = np.exp(limits) if scale == "ratio" else special.expit(limits)
    is_inside = (lowest < mean) & (mean < highest)
    low, high = np.where(is_inside, limits, np.clip([low, high], lowest, highest))
    return table.assign(conf_low=low, conf_high=high)
