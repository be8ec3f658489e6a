"""The model's own ratio for any comparison: through splines, or within an interaction's strata."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.errors import SeparationWarning, warn
from glmlogit.families.exponential import Exponential
from glmlogit.inference.averages import populations
from glmlogit.inference.coefficients import ratio_name, wald_p_value
from glmlogit.inference.effects import Results, lever_effects, levers_of
from glmlogit.inference.model import Model


def on_link_scale(model: Model) -> Model:
    """Return the model that predicts η itself: under separation, the limiting model's."""
    limit = model.estimate.limit
    limit = limit and replace(limit, direction=0 * limit.direction)
    return replace(
        model,
        likelihood=replace(model.single("A contrast"), family=Exponential("poisson", "identity")),
        estimate=replace(model.estimate, limit=limit, boundary=None),
    )


def _without_offsets(model: Model) -> Model:
    """A ratio of rates compares equal exposures, even if a term uses the exposure's column too."""
    spec = model.recipe.spec
    formula, roles = replace(spec.formula, offsets=()), replace(spec.roles, offset=())
    spec = replace(spec, formula=formula, roles=roles)
    return replace(model, recipe=replace(model.recipe, spec=spec))


def contrast(model: Model, variable: Any, by: Any, at: Any, level: float) -> pd.DataFrame:
    linear, limit = _without_offsets(on_link_scale(model)), model.estimate.limit
    levers, results = levers_of(model, variable), Results(model, "term")
    for population in populations(model, by, at):
        for x in levers:
            for label, lines in lever_effects(linear, population, x, "difference"):
                finite = not limit or limit.leaves_finite(lines[:, 1:])
                results.add(population, label, lines * (1 if finite else np.nan))
    table = results.table(level)
    if not limit:
        results.warn_of_gaps()
    elif table["estimate"].isna().any():
        warn(SeparationWarning("The contrasts that separation makes infinite are NaN."))
    p_value = wald_p_value(model, table["estimate"] / table.pop("std_error"))
    if name := ratio_name(model):
        table = np.exp(table).rename(columns={"estimate": name})
    return table.assign(p_value=p_value)
