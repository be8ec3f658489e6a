"""The model's own ratio for any comparison: through splines, or within an interaction's strata."""

import itertools
import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.compute.progress import tracked
from glmlogit.data.columns import as_label
from glmlogit.effects.averages import Population, column_names, populations
from glmlogit.effects.delta import Results, warn_of_gaps
from glmlogit.effects.focal import FocalVariable, degree
from glmlogit.effects.marginal import check_not_exposure, effects_of, focal_variables
from glmlogit.effects.predictor import LinkScale
from glmlogit.errors import DataWarning, GlmError, SeparationWarning, listing, warn
from glmlogit.formula.names import columns_of
from glmlogit.formula.syntax import quote
from glmlogit.inference import combinations, profile
from glmlogit.inference.coefficients import ratio_name
from glmlogit.inference.estimates import Errors
from glmlogit.model import Model


class Contrasts(Results):
    """Differences in η. Like coefficients, they may be infinite, and some are profiled."""

    @cached_property
    def rows(self) -> Array:
        """Each contrast as a combination of θ. Any absorbed effects follow θ, and cancel."""
        return np.array(self.lines)[:, 1:][:, : self.model.likelihood.size]

    @cached_property
    def estimates(self) -> Array:
        values = np.array(self.lines)[:, 0]
        is_unbounded = combinations.is_unbounded(self.model, self.rows) & ~np.isnan(values)
        if is_unbounded.any():
            values[is_unbounded] = combinations.infinite_limits(self.model, self.rows[is_unbounded])
        return values

    def errors(self) -> Errors:
        errors = super().errors()
        return Errors(np.where(np.isfinite(self.estimates), errors.std_error, np.nan), errors.df)

    @cached_property
    def targets(self) -> dict[int, profile.Target]:
        """The contrasts that are profiled, by their positions."""
        is_wanted = combinations.needs_profile(self.model, self.rows) & self.rows.any(axis=1)
        is_wanted &= ~np.isnan(np.array(self.lines)[:, 0])
        std_error = self.errors().std_error
        return {
            i: profile.Target("a contrast", self.rows[i].tobytes(), self.estimates[i], std_error[i])
            for i in np.flatnonzero(is_wanted).tolist()
        }

    def p_values(self) -> Array:
        p = self.errors().p_value(self.estimates)
        for i, target in self.targets.items():
            p[i] = profile.test(self.model, target)
        return p

    def at_critical_values(self, critical: Array, p_values: Array) -> pd.DataFrame:
        """Return the estimates, the limits at which each t has its critical value, and p."""
        errors = self.errors()
        half = critical * errors.std_error
        limits = np.c_[self.estimates - half, self.estimates + half]
        levels = 1 - errors.tails(critical)
        progress = bool(self.targets) and self.model.options.progress
        for i in tracked(list(self.targets), "Profiling", progress):
            limits[i] = profile.limits(self.model, self.targets[i], levels[i])
        columns = ["estimate", "conf_low", "conf_high", "p_value"]
        return pd.DataFrame(np.c_[self.estimates, limits, p_values], self.index, columns)

    def unadjusted(self, level: float) -> pd.DataFrame:
        return self.at_critical_values(self.errors().critical_value(level), self.p_values())


def contrast(model: Model, variable: Any, by: Any, at: Any, level: float) -> pd.DataFrame:
    """Return average differences in η, as ratios exp(difference) where those have a name."""
    model.check_contrasts("A contrast")
    focals = _comparable(model, variable, by, at)
    results = Contrasts(model)
    for population in populations(model, by, at):
        for x in focals:
            for label, lines in differences_in_eta(population, x):
                results.add([*population.settings, ("term", label)], lines)
    results.check_not_empty()
    return as_ratios(model, results.unadjusted(level))


def differences_in_eta(population: Population, x: FocalVariable) -> list[tuple[str, Array]]:
    """Return η's average slope, or each level's difference from the first, with their labels."""
    predictor = LinkScale(population.model).without_offsets()
    return effects_of(predictor, population, x, "difference")


def as_ratios(model: Model, table: pd.DataFrame) -> pd.DataFrame:
    """Return the table of differences in η as the user sees it, and warn of any that are NaN."""
    if not model.estimate.limit:
        warn_of_gaps(model, table)
    elif table["estimate"].isna().any():
        warn(
            SeparationWarning(
                "A contrast is NaN if it is aliased, or if separation leaves its sign open."
            )
        )
    shown = table[["estimate", "conf_low", "conf_high"]]
    if name := ratio_name(model):
        shown = np.exp(shown).rename(columns={"estimate": name})
    return shown.assign(p_value=table["p_value"])


def _comparable(model: Model, variable: Any, by: Any, at: Any) -> list[FocalVariable]:
    """Return the columns to change. A ratio that the model did not estimate is refused.

    If the user named no column, those that have no such ratio are left out instead.
    """
    groups = column_names("by", by)
    focals = focal_variables(model, variable, "contrast")
    check_not_exposure(model, focals)
    if variable is None:
        modified = [x for x in focals if all(interacts(model, x.name, g) for g in groups)]
        focals = modified or focals
    check_interactions(model, focals, groups)
    curves = [x for x in focals if _needs_values(model, x, at)]
    if not curves:
        return focals
    name = curves[0].name
    advice = f"Name the values to compare, as in contrast({{{name!r}: {_examples(curves[0])}}})."
    if variable is not None or len(curves) == len(focals):
        reason = "enters as a curve" if curves[0].smooth else "has neither a slope nor a few levels"
        raise GlmError(f"{name!r} {reason}, so it has no single ratio. {advice}")
    left_out = [x.name for x in curves]
    warn(DataWarning(f"Left out {listing(left_out)}: a curve has no single ratio. {advice}"))
    return [x for x in focals if x.name not in left_out]


def check_interactions(model: Model, focals: list[FocalVariable], groups: list[str]) -> None:
    for x, group in itertools.product(focals, groups):
        if x.name == group:
            raise GlmError(f"by= needs another column than {group!r}, whose values are compared.")
        if not interacts(model, x.name, group):
            formula = f". ~ . + {quote(x.name)} * {quote(group)}"
            raise GlmError(
                f"{x.name!r} does not interact with {group!r} in this model, so it has not "
                "estimated a ratio for each of those groups. Fit one that does: "
                f"fit.update({formula!r})."
            )


def interacts(model: Model, name: str, other: str) -> bool:
    """Return whether some term is made from both of two different columns."""
    variables = model.recipe.spec.formula.variables
    terms = (columns_of(*(variables[v] for v in term)) for term in model.recipe.coding.terms)
    return name != other and any(name in columns and other in columns for columns in terms)


def _needs_values(model: Model, x: FocalVariable, at: Any) -> bool:
    """Return whether the ratio for one unit changes along the column, and no point is given."""
    if not x.has_slope:
        return not x.settings
    is_set = isinstance(at, Mapping) and x.name in at
    return degree(model, x.name) > 1 and not is_set


def _examples(x: FocalVariable) -> str:
    """Return two values inside the column's range, to show in a call."""
    if not x.smooth:
        return "[a, b]"
    thirds = np.linspace(*x.range, 4)[1:3]
    decimals = 1 - math.floor(math.log10(np.ptp(thirds) or 1))
    return str([as_label(round(value, decimals)) for value in thirds])
