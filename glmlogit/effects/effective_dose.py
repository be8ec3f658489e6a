"""Inverse prediction: the value of a column at which the probability reaches a level."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.effects.averages import (
    Population,
    at_values,
    column_names,
    groups_of,
    populations,
    predicted,
)
from glmlogit.effects.delta import Results, transformed
from glmlogit.effects.focal import FocalVariable, focal_variable
from glmlogit.effects.predictor import LinkScale, predictor_of
from glmlogit.effects.slopes import slope
from glmlogit.errors import (
    DataError,
    DataWarning,
    GlmError,
    check_choice,
    check_probability,
    having,
    warn,
)
from glmlogit.formula.syntax import quote
from glmlogit.inference import wald
from glmlogit.model import Model

MAX_PROBLEMS = 6  # in one warning


class _NoSolution(GlmError):
    """One group has no such value, though others may."""


def solve(
    model: Model, variable: str, p: Any, by: Any, at: Any, level: float, compare: str | None
) -> pd.DataFrame:
    """Return the x at which the average prediction is p. Its error is se(p̂)/|∂p̂/∂x|."""
    model.binomial("solve()")
    check_choice("compare", compare, (None, "difference", "ratio"))
    several = pd.api.types.is_list_like(p)
    probabilities = list(p) if several else [p]
    for probability in probabilities or [p]:  # an empty list is refused too
        check_probability("p", probability)
    x = focal_variable(model, variable)
    if not x.smooth:
        raise GlmError(f"solve() needs a number with a slope, and {variable!r} is not one.")
    groups = populations(model, None, _with_groups(model, variable, by, at))
    cases = list(itertools.product(groups, probabilities))
    lines, limits = _solutions(cases, x, level)
    if compare:
        cases = cases[len(probabilities) :]
        lines = _compared(lines, len(probabilities), compare)
    results = Results(model, log=compare == "ratio")
    for (population, probability), line in zip(cases, lines, strict=True):
        label = ("p", probability) if several else ("term", variable)
        results.add([*population.settings, label], line[None], _about(population, x))
    table = results.table(level)
    if not compare:
        return table.assign(conf_low=limits[:, 0], conf_high=limits[:, 1])
    first, *others = np.isinf(limits).all(axis=1).reshape(-1, len(probabilities))
    table.loc[(others | first).ravel(), ["conf_low", "conf_high"]] = -np.inf, np.inf
    return table


def _with_groups(model: Model, variable: str, by: Any, at: Any) -> Any:
    """Return `at` with every level of `by`. All groups then share the other columns' values."""
    if not isinstance(at, Mapping | None):
        return at  # `populations` says what is wrong with it
    names = column_names("by", by)
    if variable in (*names, *(at or ())):
        raise GlmError(f"solve() finds {variable!r}, so by= and at= can't set it.")
    levels = groups_of(model, names)[1]
    for name in names:
        if name not in model.recipe.predictor_columns:
            formula = f". ~ . + {quote(name)}"
            raise GlmError(
                f"{name!r} is not in the model, so it has not estimated a value for each of those "
                f"groups. Fit one that does: fit.update({formula!r})."
            )
    return {**levels, **(at or {})}


def _about(population: Population, x: FocalVariable) -> tuple[str, ...]:
    return x.name, *population.at


def _compared(lines: Array, count: int, scale: str) -> Array:
    """Return the later groups' solutions, `count` in each, less those of the first."""
    if len(lines) == count:
        raise GlmError("compare= needs two or more groups, from by= or from a list in at=.")
    if scale == "ratio" and (lines[:, 0] <= 0).any():
        raise GlmError("A ratio needs values above 0. For a log dose, use compare='difference'.")
    lines = transformed(scale, lines)
    return lines[count:] - np.resize(lines[:count], lines[count:].shape)


def _solutions(
    cases: list[tuple[Population, float]], x: FocalVariable, level: float
) -> tuple[Array, Array]:
    """Return each solution with its gradient, and its limits: NaN where there is none."""
    lines = np.full((len(cases), 1 + cases[0][0].model.likelihood.size), np.nan)
    limits = np.full((len(cases), 2), np.nan)
    problems = []
    for i, (population, p) in enumerate(cases):
        where = "".join(f"With {having(*setting)}: " for setting in population.settings)
        try:
            line, limits[i] = _solution(population, x, p, level)
            # With absorbed effects, a gradient by them follows that by θ.
            lines = np.pad(lines, [(0, 0), (0, len(line) - lines.shape[1])])
            lines[i] = line
        except _NoSolution as error:
            problems.append(f"{where}{error}")
        if np.isinf(limits[i]).all():
            problems.append(f"{where}The slope of {x.name!r} may be 0, so the limits are ±inf.")
        elif lines[i, 0] < x.range[0] or lines[i, 0] > x.range[1]:
            span = f"{x.range[0]:.4g} to {x.range[1]:.4g}"
            problems.append(f"{where}{lines[i, 0]:.4g} is outside the data's {x.name!r} ({span}).")
    if np.isnan(lines[:, 0]).all() and problems:
        raise GlmError(problems[0])
    if problems:
        warn(DataWarning(" ".join(list(dict.fromkeys(problems))[:MAX_PROBLEMS])))
    return lines, limits


def _solution(
    population: Population, x: FocalVariable, p: float, level: float
) -> tuple[Array, list[float]]:
    """Return the root with its gradient, −(∂p/∂θ)/(∂p/∂x), and its limits."""
    model = population.model
    predictor = predictor_of(model)
    if {x.name, *population.at} >= set(model.recipe.predictor_columns):
        population = population.one_row()  # all give the same prediction
    may_lack_slope = model.estimate.limit or len(model.basis.aliased)
    if may_lack_slope and np.isnan(population.average([partial(slope, predictor, x)])).any():
        raise _NoSolution(
            f"Separation makes the slope of {x.name!r} infinite. Use method='firth'."
            if model.estimate.limit
            else f"The data don't identify a slope of {x.name!r}: it needs an aliased coefficient."
        )
    root = _crossing(population, x, p)
    there = replace(population, at={**population.at, x.name: root})
    slopes = [partial(slope, scaled, x) for scaled in (predictor, LinkScale(model))]
    mean, steepness, rate = there.average([partial(predicted, predictor), *slopes])[:, 0]
    if abs(mean[0] - p) > 1e-4 * p * (1 - p):
        raise _NoSolution(f"The probability jumps past {p} where {x.name!r} is {root:.4g}.")
    line = np.r_[root, -mean[1:] / steepness[0]]
    # By Fieller's theorem, no bounded interval holds if the slope's own interval includes 0.
    if abs(rate[0]) < wald.errors(model, rate[None, 1:], [x.name]).half_width(level).item():
        return line, [-np.inf, np.inf]
    return line, _limits(population, x, mean, root, np.sign(steepness[0]), level)


def _limits(
    population: Population, x: FocalVariable, mean: Array, root: float, rises: float, level: float
) -> list[float]:
    """Map the prediction's interval, made on the link scale, back to the column.

    If η is straight in the column, these are the estimate ± z standard errors. If it is straight
    in the log of the column, they are those limits for the log, and so stay above zero.
    """
    model = population.model
    family = model.binomial("solve()")
    eta = family.link.link(mean[:1])
    errors = wald.errors(model, mean[None, 1:], _about(population, x))
    half = errors.half_width(level) / family.mean_gradient(eta)
    if np.isnan(half).any():
        return [np.nan, np.nan]
    limits = []
    for side in -1, 1:
        target = family.mean(eta + side * rises * half).item()
        excess = partial(_excess, population, x, target)
        brackets = _beyond(replace(x, range=(root, root)), excess, [side])
        limits.append(next((_root(excess, b) for b in brackets), side * np.inf))
    return limits


def _excess(population: Population, x: FocalVariable, p: float, *values: float) -> Array:
    """Return the average prediction less p, at each of these values of the column."""
    predictor = predictor_of(population.model)
    summands = [partial(at_values, predictor, {x.name: float(v)}) for v in values]
    return population.average(summands)[:, 0, 0] - p


def _root(excess: Callable[..., Array], bracket: Any) -> float:
    from scipy.optimize import brentq  # which is slow to import

    return float(brentq(lambda value: excess(value)[0], *bracket, xtol=1e-13 * np.ptp(bracket)))


def _crossing(population: Population, x: FocalVariable, p: float) -> float:
    """Return the one value of the column at which the average prediction is p."""
    excess = partial(_excess, population, x, p)
    grid = np.linspace(*x.range, 17)
    brackets = [grid[i : i + 2] for i in np.flatnonzero(np.diff(excess(*grid) > 0))]
    if len(brackets) > 1:
        near = " and ".join(f"{bracket.mean():.4g}" for bracket in brackets[:3])
        raise _NoSolution(
            f"The probability is {p} at more than one value of {x.name!r}: near {near}."
        )
    for bracket in brackets or _beyond(x, excess, [1, -1]):
        return _root(excess, bracket)
    raise _NoSolution(f"The probability does not reach {p} at any value of {x.name!r}.")


def _beyond(
    x: FocalVariable, excess: Callable[..., Array], sides: list[int]
) -> Iterator[tuple[float, float]]:
    """Yield intervals on these sides of the column's range in which `excess` changes sign.

    They double in width. For a term such as log(x), the lower end is also halved towards 0.
    """
    low, high = x.range
    sign_inside = 1 if excess(low)[0] > 0 else -1
    for power in range(-2, 40):
        reach = x.spread * 2.0**power
        for end, value in (high, high + reach), (low, low - reach), (low, low / 2.0 ** (power + 3)):
            try:
                if np.sign(value - end) in sides and excess(value)[0] * sign_inside < 0:
                    yield end, value
            except DataError:  # a term such as log(x) has no value there
                continue
