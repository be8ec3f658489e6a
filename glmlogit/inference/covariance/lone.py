"""Directions of θ that one row or one cluster identifies alone.

Without that unit the design would have Xd = 0. Its own residuals are fitted exactly along d, so a
sandwich finds no variance there. Such a d solves X₁ᵀX₁d = XᵀXd, where X₁ holds the unit's rows: it
is an eigenvector of the unit's block of the hat matrix, with eigenvalue 1. Only a unit whose
leverages add up to 1 can have one, and all leverages add up to the number of columns.
"""

from collections.abc import Iterator
from functools import singledispatch
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.linalg import qr

from glmlogit.compute.linalg import Array, Cholesky, independent_columns
from glmlogit.compute.sums import Source
from glmlogit.design.blocks import Block
from glmlogit.inference.clusters import ClusteredBlock, stacked_grams
from glmlogit.model import Model

NEARLY_ONE = 1 - 1e-8
ROUNDING = 1e-7  # relative to a direction's largest entry


@singledispatch
def of_rows(model: Model) -> Array:
    """Return the directions that one row identifies, one in each column."""
    inverse = _inverse(model, _gram(model.remaining_blocks))
    form = model.basis.raw_form(inverse)

    def lone_rows(block: Block) -> list[Array]:
        rows = np.flatnonzero(block.X.quadratic(form) > NEARLY_ONE)
        return list(block.X[rows].sparse().toarray())

    rows = model.remaining_blocks.total(lone_rows)
    return on_theta(model, [inverse @ x[:, None] for x in rows])


@singledispatch
def of_clusters(model: Model, parts: Source[ClusteredBlock]) -> Array:
    """Return the directions that one cluster identifies, in any dimension, one in each column."""
    whole = _gram(parts.view(lambda part: part.block))
    inverse = _inverse(model, whole)
    form = model.basis.raw_form(inverse)
    leverages = parts.total(lambda part: part.sums(part.block.X.quadratic(form)[None]))
    found = []
    for dimension, sums in enumerate(leverages):
        keys, leverage = sums.merged()
        candidates = pd.Index(keys[leverage[:, 0] > NEARLY_ONE])
        for columns, gram in _grams(parts, dimension, candidates):
            if 2 * len(columns) > len(whole) and _is_dispensable(whole, columns, gram):
                continue
            root = np.linalg.cholesky(gram + 1e-13 * np.diag(gram.diagonal()))
            spectrum, axes = np.linalg.eigh(root.T @ inverse[np.ix_(columns, columns)] @ root)
            found.append(inverse[:, columns] @ root @ axes[:, spectrum > NEARLY_ONE])
    return on_theta(model, found)


def _is_dispensable(whole: Array, columns: Array, gram: Array) -> bool:
    """Return whether XᵀX keeps its rank without a wide cluster: far quicker than eigenvalues."""
    rest = (1 - 1e-6) * whole
    rest[np.ix_(columns, columns)] -= gram
    return bool(Cholesky(rest).weakest > 0)


def _gram(blocks: Source[Block]) -> Array:
    return blocks.total(lambda block: block.X.gram(np.ones(len(block)))).matrix()


def _inverse(model: Model, gram: Array) -> Array:
    """Return the inverse of XᵀX, with zeros for the columns that separation left unidentified."""
    if not model.estimate.limit:
        return Cholesky(gram).inverse()
    keep = independent_columns(gram, 1e-10 * gram.diagonal())
    inverse = np.zeros_like(gram)
    inverse[np.ix_(keep, keep)] = Cholesky(gram[np.ix_(keep, keep)]).inverse()
    return inverse


def _grams(
    parts: Source[ClusteredBlock], dimension: int, clusters: pd.Index
) -> Iterator[tuple[Array, Array]]:
    """Yield, for each of these clusters, the columns that are not 0 in it, and their XᵀX."""
    if not len(clusters):
        return
    cluster, columns, stacked = stacked_grams(parts, dimension, clusters)
    for start, stop in pairwise(np.searchsorted(cluster, np.arange(len(clusters) + 1))):
        yield columns[start:stop], stacked[start:stop].toarray()[:, columns[start:stop]]


def on_theta(model: Model, by_unit: list[Array]) -> Array:
    """Return each unit's directions for every set of slopes, scaled to move η by about 1."""
    extent = model.basis.extent[:, None]
    bases = [_echelon(basis * extent) for basis in by_unit if basis.size]
    if not bases:
        return np.zeros((model.likelihood.size, 0))
    scaled = np.hstack(bases)
    scaled /= abs(scaled).max(axis=0)
    scaled[abs(scaled) < ROUNDING] = 0
    return model.likelihood.expand_constraints(scaled.T).T / model.likelihood.extent[:, None]


def _echelon(basis: Array) -> Array:
    """Return the basis in reduced echelon form, so that no direction mixes two variables."""
    if basis.shape[1] == 1:
        return basis
    preference = np.r_[1e-3, np.ones(len(basis) - 1)]  # all variables share the intercept
    pivots = qr(basis.T * preference, mode="r", pivoting=True)[1][: basis.shape[1]]
    return np.linalg.solve(basis[pivots].T, basis.T).T
