"""Every pair of a factor's levels, with limits and p-values that allow for their number."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from glmlogit.effects import contrasts
from glmlogit.effects.averages import column_names, populations
from glmlogit.effects.delta import Results
from glmlogit.effects.focal import FocalVariable
from glmlogit.effects.marginal import check_not_exposure, focal_variables
from glmlogit.errors import GlmError, check_choice, check_probability
from glmlogit.inference.multiplicity import ADJUSTMENTS, adjusted
from glmlogit.model import Model

MAX_LEVELS = 100  # which make 4,950 pairs


def pairwise(
    model: Model, variable: Any, adjust: str, by: Any, at: Any, level: float
) -> pd.DataFrame:
    """Return each later level against each earlier one. Each group of `by` is adjusted apart."""
    check_choice("adjust", adjust, ADJUSTMENTS)
    check_probability("level", level)
    model.check_contrasts("A contrast")
    x = _factor(model, variable, by)
    settings = list((x.settings or {}).items())
    tables = []
    for population in populations(model, by, at):
        results = Results(model)
        for i, (earlier, _) in enumerate(settings[:-1]):
            rest = replace(x, settings=dict(settings[i:]), smooth=False)
            effects = contrasts.differences_in_eta(population, rest)
            for (later, _), (_, lines) in zip(settings[i + 1 :], effects, strict=False):
                results.add([*population.settings, ("term", f"{later} vs {earlier}")], lines)
        if results.lines:
            tables.append(_adjusted_table(results, len(settings), adjust, level))
    return contrasts.as_ratios(model, pd.concat(tables))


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


def _adjusted_table(results: Results, levels: int, adjust: str, level: float) -> pd.DataFrame:
    estimate = results.estimates
    errors = results.errors()
    critical, p_value = adjusted(estimate, errors, levels, adjust, level)
    half = critical * errors.std_error
    table = results.table(level)
    return table.assign(conf_low=estimate - half, conf_high=estimate + half, p_value=p_value)
