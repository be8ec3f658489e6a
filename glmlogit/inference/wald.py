"""Wald errors of what a model predicts, which need its terms or its design as well."""

from collections.abc import Callable, Collection
from functools import singledispatch

import numpy as np

from glmlogit.compute.linalg import Array, generic_weights
from glmlogit.design.matrix import DesignMatrix
from glmlogit.formula.names import columns_of
from glmlogit.inference.covariance.within_clusters import unseen_variance
from glmlogit.inference.estimates import Errors, estimates_of
from glmlogit.model import Model


@singledispatch
def errors(model: Model, gradients: Array, columns: Collection[str] | None = None) -> Errors:
    """Return the errors of the estimates that have these gradients by θ, one in each row.

    An estimate that needs a coefficient with no robust error gets NaN. An average over the rows
    touches every coefficient, so it names the data `columns` that it is about, and only their
    coefficients count. What the others leave out of its variance is added.
    """
    if columns is None:
        return estimates_of(model).errors(gradients)
    about = _coefficients_of(model, columns)
    return estimates_of(model).errors(gradients, about, unseen_variance(model, gradients))


def _coefficients_of(model: Model, columns: Collection[str]) -> Array:
    """Mark the coefficients of every term that reads one of these columns."""
    nodes = model.recipe.spec.formula.variables
    reads = [not set(columns_of(node)).isdisjoint(columns) for node in nodes]
    terms = enumerate(model.recipe.coding.terms)
    own = [number for number, term in terms if any(reads[v] for v in term)]
    return np.isin(model.term_of_coefficient, own)


@singledispatch
def row_errors(model: Model) -> Callable[[DesignMatrix], Errors]:
    """Return the function that gives the errors of η in a block of rows, without the model."""
    estimates = estimates_of(model)
    basis = model.basis
    form = basis.raw_form(estimates.covariance)
    lone = estimates.lone
    probe = lone @ generic_weights(lone.shape[1])  # moves every row that any direction moves
    row_df = estimates.df.of_rows(basis)

    def of_rows(X: DesignMatrix) -> Errors:
        se = np.sqrt(X.quadratic(form))
        if lone.size:
            se[abs(X.dot(probe)) > 1e-7 * (1 + X.magnitude(basis.raw(probe)))] = np.nan
        return Errors(se, row_df(X))

    return of_rows
