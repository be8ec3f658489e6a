"""Leverages and the errors of predictions, in which the effects' own uncertainty counts.

X̃ is orthogonal to Z, so a row's η has the variance φ·(x̃ᵀI⁻¹x̃ + zᵀ(ZᵀWZ)⁻z).
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.csgraph import connected_components

from glmlogit.compute.elimination import CHUNK, MAX_DENSE
from glmlogit.compute.linalg import LOST_PIVOT, Array
from glmlogit.design.blocks import Block
from glmlogit.design.matrix import DesignMatrix
from glmlogit.errors import GlmError
from glmlogit.inference import statistics, wald
from glmlogit.inference.absorbed.model import AbsorbedModel, within
from glmlogit.inference.covariance import kind_of
from glmlogit.inference.estimates import Errors
from glmlogit.model import Model, remembered


class EffectVariances:
    """Gives zᵀ(ZᵀWZ)⁻z = 1/d + rᵀS⁻r, with the largest factor eliminated.

    Here d is the total weight of the row's level of that factor, r its indicators of the other
    factors less their means in that level, and S the Schur complement.
    """

    def __init__(self, levels: Array, sizes: tuple[int, ...], w: Array) -> None:
        self.sizes = sizes
        self.inverse_totals = 1 / np.bincount(levels[0], w, sizes[0])
        if len(sizes) == 1:
            return
        others = self._others(levels)
        members = sparse.csr_array((w, (levels[0], np.arange(len(w)))), (sizes[0], len(w)))
        border = members @ others
        self.means = sparse.diags_array(self.inverse_totals).tocsr() @ border
        corner = others.T @ (sparse.diags_array(w).tocsr() @ others)
        sets = _connected_sets(border, corner)
        schur = sparse.csr_array(corner - border.T @ self.means)
        totals = corner.diagonal()
        roots = [_inverse_root(schur[own][:, own].toarray(), totals[own]) for own in sets]
        self.root: Any = roots[0]
        if len(sets) > 1:
            by_set = sparse.block_diag([sparse.coo_array(root) for root in roots])
            self.root = sparse.csr_array(by_set)[np.argsort(np.concatenate(sets))]
        self.width = max(map(len, sets))

    def _others(self, levels: Array) -> sparse.csr_array:
        rows = np.tile(np.arange(levels.shape[1]), len(levels) - 1)
        entries = np.ones(len(rows)), (rows, levels[1:].ravel() - self.sizes[0])
        return sparse.csr_array(entries, (levels.shape[1], sum(self.sizes[1:])))

    def __call__(self, levels: Array) -> Array:
        variances = self.inverse_totals[levels[0]]
        if len(self.sizes) == 1:
            return variances
        step = max(CHUNK // self.width, 1)
        order = np.argsort(levels[0])  # so that few levels' means are multiplied at a time
        for rows in np.split(order, np.arange(step, len(order), step)):
            own, places = np.unique(levels[0, rows], return_inverse=True)
            r = self._others(levels[:, rows]) @ self.root - (self.means[own] @ self.root)[places]
            variances[rows] += (r * r).sum(axis=1)
        return variances


def _connected_sets(border: sparse.csr_array, corner: sparse.csr_array) -> list[Array]:
    """Return the other factors' levels in sets that S doesn't link: one, if it can be dense."""
    size = border.shape[1]
    if size <= MAX_DENSE:
        return [np.arange(size)]
    graph = sparse.block_array([[corner, border.T], [border, None]])
    labels = connected_components(graph, directed=False)[1][:size]
    counts = np.unique(labels, return_counts=True)[1]
    if counts @ counts > MAX_DENSE**2:
        raise GlmError(
            f"Leverages and the limits of predictions allow {MAX_DENSE:,} connected levels beside "
            f"those of the largest absorbed factor, and this model has {size:,}."
        )
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(counts)[:-1])


def _inverse_root(schur: Array, totals: Array) -> Array:
    """Return R, where RRᵀ is a generalised inverse of S."""
    scale = 1 / np.sqrt(np.where(totals > 0, totals, 1))
    upper, pivots, rank, _ = lapack.dpstrf(schur * scale * scale[:, None], tol=LOST_PIVOT)
    root = np.zeros((len(schur), rank))
    if rank:
        root[pivots[:rank] - 1] = np.triu(lapack.dtrtri(upper[:rank, :rank])[0])
    return root * scale[:, None]


@remembered
def _effect_variances(model: Model) -> EffectVariances:
    assert isinstance(model, AbsorbedModel)
    rows = model.open_rows
    w = model.likelihood.working_weights(rows, model.estimate.theta)
    return EffectVariances(within(rows.X).levels, model.recipe.sizes, w)


@statistics.leverages.register
def _leverages(model: AbsorbedModel, inverse: Array | None = None) -> Callable[[Block], Array]:
    likelihood = model.likelihood
    theta = model.estimate.theta
    form = model.basis.raw_form(statistics.inverse_information(model))
    of_effects = _effect_variances(model)

    def of_block(block: Block) -> Array:
        variances = block.X.quadratic(form) + of_effects(within(block.X).levels)
        return likelihood.working_weights(block, theta) * variances

    return of_block


@wald.row_errors.register
def _row_errors(model: AbsorbedModel) -> Callable[[DesignMatrix], Errors]:
    if not kind_of(model).trusts_likelihood:
        raise GlmError(
            "A prediction rests on its own levels' fixed effects, which have no robust errors. "
            "For limits, use marginal_means(), or fit with vcov='model' and no cluster=."
        )
    of_slopes = wald.row_errors.dispatch(object)(model)
    of_effects = _effect_variances(model)
    phi = statistics.dispersion(model)

    def of_rows(X: DesignMatrix) -> Errors:
        errors = of_slopes(X)
        variances = errors.std_error**2 + phi * of_effects(within(X).levels)
        return Errors(np.sqrt(variances), errors.df)

    return of_rows
