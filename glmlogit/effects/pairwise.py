"""Every pair of a factor's levels, with limits and p-values that allow for their number."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.effects import contrasts
from glmlogit.effects.averages import column_names, populations
from glmlogit.effects.focal import FocalVariable
from glmlogit.effects.marginal import Results, check_not_exposure, effects_of, focal_variables
from glmlogit.effects.predictor import LinkScale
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
    predictor = LinkScale(model).without_offsets()
    tables = []
    every = Results(model)
    for population in populations(model, by, at):
        results = Results(model)
        for i, (earlier, _) in enumerate(settings[:-1]):
            rest = replace(x, settings=dict(settings[i:]), smooth=False)
            effects = effects_of(predictor, population, rest, "difference")
            for (later, _), (_, lines) in zip(settings[i + 1 :], effects, strict=False):
                key = [*population.settings, ("term", f"{later} vs {earlier}")]
                results.add(key, contrasts.if_finite(model, lines))
        if results.lines:
            tables.append(_adjusted_table(results, len(settings), adjust, level))
            every.lines += results.lines
    return contrasts.as_ratios(every, pd.concat(tables))


def _factor(model: Model, variable: Any, by: Any) -> FocalVariable:
    if not isinstance(variable, str | Mapping) or (
        isinstance(variable, Mapping) and len(variable) != 1
    ):
        raise GlmError("pairwise compares the levels of one column, as in pairwise('group').")
    (x,) = focal_variables(model, variable)
    check_not_exposure(model, [x])
    contrasts.check_interactions(model, [x], [] if by is None else column_names("by", by))
    if x.has_slope or not 2 <= len(x.settings or ()) <= MAX_LEVELS:
        raise GlmError(
            f"pairwise needs a factor of 2 to {MAX_LEVELS} levels. Name the values of {x.name!r} "
            f"to compare, as in pairwise({{{x.name!r}: [a, b, c]}})."
        )
    return x


def _adjusted_table(results: Results, levels: int, adjust: str, level: float) -> pd.DataFrame:
    table = results.table(level)
    estimate: Array = table["estimate"].to_numpy()
    errors = results.errors()
    critical, p_value = adjusted(estimate, errors, levels, adjust, level)
    half = np.asarray(critical * errors.std_error)
    return table.assign(conf_low=estimate - half, conf_high=estimate + half, p_value=p_value)
