"""The effective number of clusters that each coefficient rests on."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.design.blocks import Block
from glmlogit.inference import statistics
from glmlogit.inference.clusters import ClusteredBlock, ClusterSums, stacked_grams
from glmlogit.inference.degrees_of_freedom import FEW_EFFECTIVE, MAX_PRODUCTS
from glmlogit.model import Model

MAX_SUMS = 20_000_000  # clusters × coefficients in one pass over the rows


def effective_clusters(
    model: Model, parts: Source[ClusteredBlock], clusters: list[pd.Index], wanted: Array
) -> Array:
    """Return 1/Σ share² for each wanted coefficient, in the dimension where it is least.

    With information I = ΣI_g and a = I⁻¹c, cluster g's share in the variance of cᵀθ is
    aᵀI_g a / aᵀIa. The number is infinite if it is not under `FEW_EFFECTIVE`.
    """
    effective = np.full(len(wanted), np.inf)
    counts = list(map(len, clusters))
    if _no_cluster_is_large(model, parts, min(counts)):
        return effective
    directions = model.likelihood.coefficients(statistics.inverse_information(model))
    positions = np.flatnonzero(wanted)
    step = max(MAX_SUMS // sum(counts), 1)
    of_clusters = partial(_variances_by_row, model.without_rows, parts)
    if grams_are_quicker(model, max(counts)):
        of_clusters = partial(_variances_by_gram, model.without_rows, parts, clusters)
    for start in range(0, len(positions), step):
        chosen = positions[start : start + step]
        effective[chosen] = least_number(of_clusters(directions[chosen]))
    return if_few(effective)


def least_number(by_dimension: Iterable[Array]) -> Array:
    """Return the least (Σv)²/Σv², given each dimension's v = aᵀI_g a, with a row for each g."""
    return np.fmin.reduce([v.sum(axis=0) ** 2 / (v**2).sum(axis=0) for v in by_dimension])


def if_few(effective: Array) -> Array:
    """Return the numbers that are under `FEW_EFFECTIVE`, and infinity for the others."""
    return np.where(effective < FEW_EFFECTIVE - 1e-9, effective, np.inf)


def _no_cluster_is_large(model: Model, parts: Source[ClusteredBlock], count: int) -> bool:
    """A shortcut: Σ share² is at most the largest share, and no share exceeds its leverage."""
    likelihood = model.likelihood
    theta = model.estimate.theta
    if not likelihood.has_one_predictor or count <= FEW_EFFECTIVE * likelihood.size:
        return False
    form = model.basis.raw_form(statistics.inverse_information(model))

    def leverages(part: ClusteredBlock) -> tuple[ClusterSums, ...]:
        hat = likelihood.working_weights(part.block, theta) * part.block.X.quadratic(form)
        return part.sums(hat[None])

    return all(sums.merged()[1].max() < 1 / FEW_EFFECTIVE for sums in parts.total(leverages))


def grams_are_quicker(model: Model, count: int) -> bool:
    """With a large factor, a few clusters' sparse I_g are far less work than every row's xᵀa."""
    basis = model.basis
    entries = len(basis.dense_columns) + len(basis.layout.pieces)  # in each row
    is_sparse = entries**2 < 4 * basis.size and basis.size > 4 * entries
    is_few = count * basis.size < model.row_counts.rows
    return model.likelihood.has_one_predictor and is_sparse and is_few


def _variances_by_gram(
    model: Model, parts: Source[ClusteredBlock], clusters: list[pd.Index], directions: Array
) -> Iterator[Array]:
    """Yield, for each dimension, aᵀI_g a with a row for each cluster and a column for each a."""
    weights = partial(model.likelihood.working_weights, theta=model.estimate.theta)
    for dimension, keys in enumerate(clusters):
        cluster, column, stacked = stacked_grams(parts, dimension, keys, weights)
        yield np.column_stack([np.bincount(cluster, a[column] * (stacked @ a)) for a in directions])


def _variances_by_row(
    model: Model, parts: Source[ClusteredBlock], directions: Array
) -> Iterator[Array]:
    """Yield the same as `_variances_by_gram`, for any model."""
    slopes = np.array([np.atleast_2d(model.likelihood.slopes(a)) for a in directions])

    def of_part(part: ClusteredBlock) -> tuple[ClusterSums, ...]:
        X = part.block.X
        root = _information_root(model, part.block)
        step = max(MAX_PRODUCTS // max(len(X) * slopes.shape[1], 1), 1)

        def by_row(some: Array) -> Array:
            change = X.dot(some.reshape(-1, some.shape[2])).reshape(*some.shape[:2], len(X))
            scaled = np.einsum("kmi,jmi->jki", root, change)
            return np.einsum("jki,jki->ji", scaled, scaled)

        starts = range(0, len(slopes), step)
        return part.sums(row for j in starts for row in by_row(slopes[j : j + step]))

    return (sums.merged()[1] for sums in parts.total(of_part))


def _information_root(model: Model, block: Block) -> Array:
    """Return R, with rows on the last axis, where RᵀR is a row's expected information about η."""
    if model.likelihood.has_one_predictor:
        return np.sqrt(model.likelihood.working_weights(block, model.estimate.theta))[None, None]
    family = model.family
    eta = model.linear_predictor(block.X, block.offset)
    p = family.mean(eta)
    scale = np.sqrt(block.response.weighted(1 / p))
    root = np.array([scale[k] * family.mean_gradient(eta, k) for k in range(len(p))])
    return np.where(np.isfinite(root), root, 0)  # a class that can't occur says nothing
