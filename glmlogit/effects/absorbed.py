"""A model's absorbed effects by level, and its columns as the user wrote them."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.design.matrix import DesignMatrix
from glmlogit.design.recipe import Recipe
from glmlogit.effects import columns, prediction
from glmlogit.errors import GlmError
from glmlogit.frame.groups import name_of
from glmlogit.inference.absorbed.model import AbsorbedModel, within
from glmlogit.inference.absorbed.statistics import effects
from glmlogit.model import Model


def fixed_effects(model: Model) -> dict[str, pd.Series]:
    """Return each factor's effects, in the formula's order."""
    if not isinstance(model, AbsorbedModel):
        raise GlmError(
            "This model absorbs no fixed effects. Name them as in 'y ~ x | firm + year'."
        )
    recipe = model.recipe
    by_factor = np.split(effects(model), np.cumsum(recipe.sizes)[:-1])
    found = {
        factor.columns: pd.Series(values, factor.labels.copy(), name="estimate", copy=True)
        for factor, values in zip(recipe.factors, by_factor, strict=True)
    }
    return {name_of(columns): found[columns] for columns in recipe.spec.formula.absorbed}


@columns.model_matrix.register
def _model_matrix(model: AbsorbedModel, data: Any) -> pd.DataFrame:
    """The terms' columns, without the indicators of the absorbed levels."""
    own = model.recipe
    recipe: Any = Recipe(own.spec, own.outcome, own.coding)
    return columns.model_matrix.dispatch(object)(replace(model, recipe=recipe), data)


@columns.terms.register
def _terms(model: AbsorbedModel, data: Any, gaps: prediction.Gaps) -> pd.DataFrame:
    """A row's terms, its offset and its levels' effects add up to its linear predictor."""
    if model.estimate.limit:
        raise GlmError("A separated fit has infinite estimates, so its terms have no values.")
    recipe = model.recipe
    raw = columns.raw_by_term(model, model.coefficients)
    by_level = raw @ recipe.fitted_effects.gamma
    by_row = partial(_term_values, raw, by_level)
    labelled = partial(columns.table_of_terms, recipe.coding.term_names, 0.0)
    return prediction.for_rows(model, data, by_row, labelled, gaps)


def _term_values(raw: Array, by_level: Array, X: DesignMatrix, offset: Array | None) -> Array:
    """A term's Xβ is X̃β + ZΓβ."""
    levels = within(X).levels
    return raw @ X.dense[: raw.shape[1]] + sum(by_level.take(own, 1) for own in levels)
