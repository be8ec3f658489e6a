"""Wald inference on combinations of θ: standard errors, degrees of freedom, limits, p-values."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
from scipy import special

from glmlogit.compute.linalg import Array, Cholesky, generic_weights
from glmlogit.design.matrix import DesignMatrix
from glmlogit.errors import check_probability
from glmlogit.formula.names import columns_of
from glmlogit.inference.covariance import covariance, standard_errors, support
from glmlogit.inference.effective_sample import MAX_PRODUCTS, EffectiveSample, moved_by
from glmlogit.model import Model


@dataclass(frozen=True)
class Errors:
    """Standard errors, each with the degrees of freedom of its t: infinite for a normal."""

    std_error: Array
    df: Array

    def critical_value(self, level: float) -> Array:
        check_probability("level", level)
        tail = (1 + level) / 2
        distinct, positions = np.unique(self.df, return_inverse=True)  # t's quantile is slow
        values = np.where(np.isinf(distinct), special.ndtri(tail), special.stdtrit(distinct, tail))
        return values[positions]

    def half_width(self, level: float) -> Array:
        return self.critical_value(level) * self.std_error

    def p_value(self, estimate: Array) -> Array:
        """Return the two-sided p-value of each estimate against 0."""
        t = -abs(estimate / self.std_error)
        return 2 * np.where(np.isinf(self.df), special.ndtr(t), special.stdtr(self.df, t))


def wald_df(model: Model) -> float:
    """Return the degrees of freedom of t and F, for estimates that don't rest on few clusters."""
    return support(model).df


def coefficient_errors(model: Model) -> Errors:
    found, se = support(model), standard_errors(model)
    clusters = np.full(len(se), np.inf) if found.effective is None else found.effective
    return Errors(se, found.df_on(clusters))


def errors(model: Model, gradients: Array, columns: Collection[str] | None = None) -> Errors:
    """Return the errors of the estimates that have these gradients by θ, one in each row.

    An estimate that needs a coefficient with no robust error gets NaN. An average over the rows
    touches every coefficient, so it names the data `columns` that it is about, and only their
    coefficients count.
    """
    found = support(model)
    variance = np.einsum("ij,ij->i", gradients @ covariance(model), gradients)
    variance[lacks_error(model, gradients, columns)] = np.nan
    if found.model_covariance is None:
        return Errors(np.sqrt(variance), np.full(len(gradients), float(found.df)))
    own = np.einsum("ij,ij->i", gradients @ found.model_covariance, gradients)
    return Errors(np.sqrt(variance), _df(found, (_loadings(model) @ gradients.T) ** 2 / own))


def lacks_error(model: Model, gradients: Array, columns: Collection[str] | None = None) -> Array:
    """Mark the estimates that one row or cluster identifies, through these columns if named."""
    lone = support(model).lone
    if lone.size and columns is not None:
        own = model.combinations[_coefficients_of(model, columns)]
        lone = lone[:, moved_by(model, own, lone).any(axis=0)]
    return np.asarray(moved_by(model, gradients, lone).any(axis=1))


def _coefficients_of(model: Model, columns: Collection[str]) -> Array:
    """Mark the coefficients of every term that reads one of these columns."""
    nodes, terms = model.recipe.spec.formula.variables, model.recipe.coding.terms
    reads = [not set(columns_of(node)).isdisjoint(columns) for node in nodes]
    own = [number for number, term in enumerate(terms) if any(reads[v] for v in term)]
    return np.isin(model.term_of_coefficient, own)


def _loadings(model: Model) -> Array:
    """Return each coefficient's model covariance with θ, over its own standard deviation."""
    rows = model.combinations @ support(model).model_covariance
    deviation = np.sqrt(np.einsum("ij,ij->i", rows, model.combinations))
    usable = np.isfinite(model.coefficients) & (deviation > 0)
    return np.where(usable[:, None], rows / deviation[:, None], 0)


def _df(found: EffectiveSample, explained: Array) -> Array:
    """Return the df of estimates, from their squared correlations r² with the coefficients.

    An estimate rests on the effective clusters of the coefficient that it follows most closely,
    over r². That is exact for a coefficient, and for a sum of equal, independent ones.
    """
    assert found.effective is not None
    return found.df_on(found.effective[explained.argmax(axis=0)] / explained.max(axis=0))


def joint_df(model: Model, rows: Array, given: Array) -> float:
    """Return F's second df, for a test of the constraints in `rows` beyond those in `given`.

    It is the least among the coefficients that the test follows most closely, one for each of its
    own degrees of freedom.
    """
    found = support(model)
    if found.effective is None:
        return found.df
    loadings = _loadings(model)

    def explained(constraints: Array) -> Array:
        extent = model.likelihood.extent
        basis = np.linalg.qr((constraints / extent).T)[0].T * extent
        cross = basis @ loadings.T
        solved = Cholesky(basis @ found.model_covariance @ basis.T).solve(cross)
        return np.einsum("ij,ij->j", cross, solved)

    r2 = explained(rows) - (explained(given) if len(given) else 0)
    closest = np.argsort(-r2)[: len(rows) - len(given)]
    return float(found.df_on(found.effective[closest] / abs(r2[closest])).min())


def row_errors(model: Model) -> Callable[[DesignMatrix], Errors]:
    """Return the function that gives the errors of η in a block of rows, without the model."""
    found, design = support(model), model.design
    form = design.raw_form(covariance(model))
    probe = found.lone @ generic_weights(found.lone.shape[1])
    few = None
    if found.model_covariance is not None:
        few = design.raw_form(found.model_covariance), _loadings(model)

    def of_rows(X: DesignMatrix) -> Errors:
        se = np.sqrt(X.quadratic(form))
        if found.lone.size:
            se[abs(X.dot(probe)) > 1e-7 * (1 + X.magnitude(design.raw(probe)))] = np.nan
        if few is None:
            return Errors(se, np.array([found.df], float))
        pieces = np.array_split(np.arange(len(X)), 1 + len(X) * design.size // MAX_PRODUCTS)
        df = [_df(found, X[i].dot(few[1]) ** 2 / X[i].quadratic(few[0])) for i in pieces]
        return Errors(se, np.concatenate(df))

    return of_rows
