"""The model matrix, and each term's part of the linear predictor."""

from dataclasses import replace
from functools import partial, singledispatch
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.matrix import DesignMatrix
from glmlogit.effects import prediction
from glmlogit.errors import GlmError
from glmlogit.inference.checks.separation import remedy
from glmlogit.model import Model, fitted_index


@singledispatch
def model_matrix(model: Model, data: Any) -> pd.DataFrame:
    """Return the user's columns: not centred, and with the aliased ones."""
    layout = model.basis.layout
    extent = model.basis.raw_extent[: layout.size]
    basis = WorkingBasis(layout, np.zeros(len(model.basis.centre)), extent, layout.contrasts)
    recipe = replace(model.recipe, spec=model.recipe.spec.without_offsets())
    names = recipe.coding.names
    wrap = partial(prediction.frame, names)
    if data is not None:
        likelihood = replace(model.likelihood, basis=basis)
        estimate = replace(model.estimate, limit=None)
        plain = replace(model.without_rows, recipe=recipe, likelihood=likelihood, estimate=estimate)
        return prediction.for_rows(plain, data, _dense, wrap)
    tables = model.data.rows.tables
    tables.check_room(8 * (len(names) + 1) * model.row_counts.rows, "The model matrix")
    values = tables.concatenated(lambda table: _dense(*recipe.predictors(basis, table)))
    return wrap(values[:, model.data_rows], fitted_index(model))


def _dense(X: DesignMatrix, offset: Array | None) -> Array:
    return X.sparse().toarray().T


@singledispatch
def terms(model: Model, data: Any, gaps: prediction.Gaps) -> pd.DataFrame:
    """Return Xβ of each term's columns. With an intercept, each averages 0 over the fitted rows.

    A row's terms, its offset and `attrs["constant"]` add up to its linear predictor.
    """
    model.single("type='terms'")
    if model.estimate.limit:
        raise GlmError(
            "A separated fit has infinite estimates, so its terms have no values. For finite "
            f"ones, {remedy(model)}."
        )
    if model.completed[0].training is None:
        raise GlmError(
            "Terms are centred on the fitted rows, which a saved fit doesn't hold. Multiply "
            "fit.model_matrix(data) by fit.coef, or fit again with fit.update(data=...)."
        )
    basis = model.basis
    raw = raw_by_term(model, model.likelihood.coefficients(model.estimate.theta))
    raw = np.pad(raw, [(0, 0), (0, len(basis.raw_extent) - raw.shape[1])])
    means = np.zeros(len(raw))
    constant = 0.0
    if basis.layout.intercept:
        theta = model.estimate.theta[: basis.size]  # without a mixed model's variances
        sums = model.population.rows.blocks.total(
            lambda block: np.r_[block.X.raw_dot(raw).sum(axis=1), block.X.dot(theta).sum()]
        )
        rows = len(model.completed) * model.row_counts.rows
        means = sums[:-1] / rows
        constant = float(sums[-1] / rows)

    def centred(X: DesignMatrix, offset: Array | None) -> Array:
        return X.raw_dot(raw) - means[:, None]

    labelled = partial(table_of_terms, model.recipe.coding.term_names, constant)
    return prediction.for_rows(model, data, centred, labelled, gaps)


def raw_by_term(model: Model, beta: Array) -> Array:
    """Return each term's coefficients on the raw columns, with a row for each term."""
    coding = model.recipe.coding
    contrasts = model.basis.layout.contrasts
    by_term = np.nan_to_num(beta) * (coding.term_of_column == np.arange(len(coding.terms))[:, None])
    return by_term if contrasts is None else (contrasts @ by_term.T).T


def table_of_terms(
    names: list[str], constant: float, values: Array, index: pd.Index
) -> pd.DataFrame:
    table = prediction.frame(names, values, index)
    table.attrs["constant"] = constant
    return table
