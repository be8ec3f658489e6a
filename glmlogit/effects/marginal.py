"""Marginal means and effects: predictions, and their changes, averaged over the fitted rows."""

import datetime
import itertools
import math
from collections.abc import Mapping
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmlogit.compute.linalg import Array
from glmlogit.compute.progress import tracked
from glmlogit.effects.averages import (
    MAX_GROUPS,
    Population,
    Summand,
    changes,
    checked_values,
    column_names,
    populations,
    predicted,
)
from glmlogit.effects.delta import Key, Results, on_scale, pooled, transformed, warn_of_gaps
from glmlogit.effects.focal import FocalVariable, focal_variable
from glmlogit.effects.predictor import Predictor, predictor_of
from glmlogit.effects.slopes import plain_columns, plain_slopes, slope
from glmlogit.errors import (
    DataWarning,
    GlmError,
    check_choice,
    described,
    listing,
    warn,
)
from glmlogit.formula.names import columns_of
from glmlogit.model import Model

SCALES = "difference", "ratio", "odds_ratio"
LIMITS = ["conf_low", "conf_high"]


def marginal_effects(
    model: Model, variable: Any, scale: str, by: Any, at: Any, level: float, rate: float = False
) -> pd.DataFrame:
    check_choice("scale", scale, SCALES)
    check_rate(rate)
    if scale == "odds_ratio" and _mean_range(model, rate) != (0, 1):
        what = "rate" if rate else model.family.mean_name
        raise GlmError(f"The {what} has no odds: only a probability does. Use scale='ratio'.")
    focals = focal_variables(model, variable)

    def results_of(fit: Model) -> Results:
        results = Results(fit, log=scale != "difference")
        predictor = _predictor(fit, focals, rate)
        for population in populations(fit, by, at, bool(rate)):
            plain = _plain_effects(predictor, population, focals, scale)
            for x in tracked(focals, "Averaging", fit.options.progress):
                effects = plain.get(x.name) or effects_of(predictor, population, x, scale)
                for label, lines in effects:
                    results.add([*population.settings, ("term", label)], lines, (x.name,))
        return results

    table = pooled(model, results_of).table(level, tests=True)
    warn_of_gaps(model, table)
    if scale == "difference" and _mean_range(model, rate) == (0, 1):
        slopes = [x.name for x in focals if x.has_slope]
        differences = ~table.index.isin(slopes, level="term")
        table.loc[differences, LIMITS] = table.loc[differences, LIMITS].clip(-1, 1)
    return _per(rate, table) if scale == "difference" else table


def check_rate(rate: Any) -> None:
    if not (isinstance(rate, Real | np.bool_) and (rate is False or 0 < float(rate) < np.inf)):
        raise GlmError(f"rate={described(rate)} must be True, or an exposure such as 1000.")


def _per(rate: float, table: pd.DataFrame) -> pd.DataFrame:
    """Return rates for so many units of exposure."""
    table[["estimate", "std_error", *LIMITS]] *= rate or 1
    return table


def _mean_range(model: Model, rate: float) -> tuple[float, float]:
    """Return the range of what is averaged. A rate has no upper end."""
    lowest, highest = model.family.mean_range
    return lowest, np.inf if rate else highest


def _predictor(model: Model, focals: list[FocalVariable], rate: float) -> Predictor:
    """Return the predictor to average: with `rate`, that for one unit of exposure."""
    has_exposure_as_weights = model.recipe.outcome.rate and not model.recipe.spec.offsets
    if not rate or has_exposure_as_weights:
        return predictor_of(model)
    if not model.has_exposure:
        raise GlmError(
            f"rate={rate} needs a model with the log link and an exposure, as in "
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
    """Return the columns that the user named, or else all that have a slope or levels."""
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


def effects_of(
    predictor: Predictor, population: Population, x: FocalVariable, scale: str
) -> list[tuple[str, Array]]:
    """Return the column's slope, or each level's difference from the first, with their labels."""
    if x.has_slope:
        slopes = _slopes(predictor, population, partial(slope, predictor, x), scale)
        return [(x.name, lines) for lines in slopes]
    settings = _settings(x, "marginal_effects")
    if len(settings) < 2:
        raise GlmError(f"An effect of {x.name!r} needs two or more values to compare.")
    labels = [effect_name(x, level) for level in settings]
    effects = _differences(predictor, population, x.name, list(settings.values()), scale)
    return list(zip(labels[1:], effects, strict=False))


def effect_name(x: FocalVariable, level: Any) -> str:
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
    if scale == "difference" and predictor.is_linear and not predictor.can_be_certain:
        averages = population.average([partial(changes, predictor, name, values)])
        return list(averages[0]) if len(averages) else []
    means = population.means(predictor, [{name: value} for value in values])
    if not len(means):
        return []
    _check_positive(predictor.model, scale, means[..., 0])
    means = transformed(scale, means)
    return list(means[1:] - means[0])


def _slopes(predictor: Predictor, population: Population, summand: Summand, scale: str) -> Array:
    """Return the summand's slopes of the average on this scale; none for an empty population."""
    slopes = population.average([summand])
    if not len(slopes):
        return slopes
    if predictor.can_be_certain:  # a slope of perfect predictions only has no error
        slopes[~slopes[..., 1:].any(axis=-1), 1:] = np.nan
    if scale == "difference":
        return slopes
    (mean,) = population.average([partial(predicted, predictor)])
    _check_positive(predictor.model, scale, mean[:, 0])
    _, first, second = on_scale(scale, mean[:, :1])
    # On the scale f the slope is f′(μ)s, and its gradient is f′(μ)∇s + f″(μ)s∇μ.
    scaled = first * slopes
    scaled[..., 1:] += second * slopes[..., :1] * mean[:, 1:]
    return scaled


def _plain_effects(
    predictor: Predictor, population: Population, focals: list[FocalVariable], scale: str
) -> dict[str, list[tuple[str, Array]]]:
    """Return `effects_of` those columns whose slopes can be found in one pass, by name."""
    if not (plain := plain_columns(predictor.model, focals)):
        return {}
    found = _slopes(predictor, population, partial(plain_slopes, predictor, plain), scale)
    return {x.name: [(x.name, slopes[i]) for slopes in found] for i, x in enumerate(plain)}


def _settings(x: FocalVariable, method: str) -> dict[Any, Any]:
    if not x.settings:
        no_slope = "" if x.smooth else ", and the prediction has no slope in it"
        raise GlmError(
            f"{x.name!r} has too many values to take as levels{no_slope}. Name some, as in "
            f"{method}({{{x.name!r}: [a, b]}})."
        )
    return x.settings


def marginal_means(
    model: Model, variable: Any, by: Any, at: Any, level: float, rate: float = False
) -> pd.DataFrame:
    """Return the average prediction at every combination of the columns' levels or values."""
    check_rate(rate)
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
        for population in populations(fit, by, at, bool(rate)):
            means = population.means(predictor, values)
            about = *names, *population.group, *population.at
            for key, lines in zip(keys, means, strict=False):
                results.add([*population.settings, *key], lines, about)
        return results

    table = pooled(model, results_of).table(level)
    warn_of_gaps(model, table)
    return _per(rate, _within_range(table, *_mean_range(model, rate)))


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
