"""Pairs of a factor's levels, with limits and p-values that allow for their number."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from glmlogit.data.columns import as_label, tidy
from glmlogit.effects import contrasts
from glmlogit.effects.averages import column_names, populations
from glmlogit.effects.focal import FocalVariable
from glmlogit.effects.marginal import check_not_exposure, focal_variables
from glmlogit.errors import GlmError, check_choice, check_probability, described, listing
from glmlogit.inference.estimates import estimates_of
from glmlogit.inference.multiplicity import ADJUSTMENTS, adjusted
from glmlogit.model import Model

MAX_LEVELS = 100  # which make 4,950 pairs


def pairwise(
    model: Model, variable: Any, adjust: str | None, by: Any, at: Any, level: float, control: Any
) -> pd.DataFrame:
    """Return each later level against each earlier one, or against the control.

    Each group of `by` is adjusted apart.
    """
    adjust = adjustment(adjust, control)
    check_probability("level", level)
    model.check_contrasts("A contrast")
    x = _factor(model, variable, by)
    settings = list(_control_first(x, control).items())
    bases = settings[:-1] if control is None and adjust != "dunnett" else settings[:1]
    tables = []
    for population in populations(model, by, at):
        results = contrasts.Contrasts(model)
        for i, (earlier, _) in enumerate(bases):
            rest = replace(x, settings=dict(settings[i:]), smooth=False)
            effects = contrasts.differences_in_eta(population, rest)
            for (later, _), (_, lines) in zip(settings[i + 1 :], effects, strict=False):
                results.add([*population.settings, ("term", pair_name(later, earlier))], lines)
        if results.lines:
            tables.append(_adjusted_table(results, len(settings), adjust, level))
    return contrasts.as_ratios(model, pd.concat(tables))


def pair_name(later: Any, earlier: Any) -> str:
    return f"{later} vs {earlier}"


def adjustment(adjust: str | None, control: Any) -> str:
    """Return the method that was asked for, or else the one that suits the comparisons."""
    if adjust is None:
        return "tukey" if control is None else "dunnett"
    check_choice("adjust", adjust, ADJUSTMENTS)
    if adjust == "tukey" and control is not None:
        raise GlmError("Tukey's method is for all pairs. With control=, use adjust='dunnett'.")
    return adjust


def _control_first(x: FocalVariable, control: Any) -> dict[Any, Any]:
    settings = x.settings or {}
    if control is None:
        return settings
    for level, value in settings.items():
        if as_label(level) == tidy(as_label(control)):
            return {level: value} | settings
    raise GlmError(
        f"control={described(control)} is not a level of {x.name!r}, which has {listing(settings)}."
    )


def _factor(model: Model, variable: Any, by: Any) -> FocalVariable:
    if not (isinstance(variable, str) or (isinstance(variable, Mapping) and len(variable) == 1)):
        raise GlmError("pairwise compares the levels of one column, as in pairwise('group').")
    (x,) = focal_variables(model, variable)
    check_not_exposure(model, [x])
    contrasts.check_interactions(model, [x], column_names("by", by))
    if x.has_slope or not 2 <= len(x.settings or ()) <= MAX_LEVELS:
        raise GlmError(
            f"pairwise needs a factor of 2 to {MAX_LEVELS} levels. Name the values of {x.name!r} "
            f"to compare, as in pairwise({{{x.name!r}: [a, b, c]}})."
        )
    return x


def _adjusted_table(
    results: contrasts.Contrasts, levels: int, adjust: str, level: float
) -> pd.DataFrame:
    estimates = estimates_of(results.model)
    errors = results.errors()
    critical, p = adjusted(
        estimates, results.rows, errors, results.p_values(), levels, adjust, level
    )
    return results.at_critical_values(critical, p)
