"""The covariance of the estimates: the model's own, or a sandwich of its inverse information."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from glmlogit.compute.linalg import Array, Cholesky
from glmlogit.compute.sums import Memory, Source
from glmlogit.data.columns import Columns
from glmlogit.design.blocks import Block
from glmlogit.errors import DataError
from glmlogit.fitting.penalties import Scorer
from glmlogit.inference import lone, statistics
from glmlogit.inference.clusters import (
    ClusteredBlock,
    ClusterSums,
    keys_of,
    multiway,
    partitions,
)
from glmlogit.inference.effective_sample import EffectiveSample, effective_clusters, moved_by
from glmlogit.likelihoods.glm import GlmLikelihood
from glmlogit.model import Model, remembered


@dataclass(frozen=True)
class Covariance:
    """The covariance of θ, what it rests on, and each dimension's number of clusters."""

    matrix: Array
    support: EffectiveSample
    clusters: dict[str, int]


@remembered
def estimated(model: Model) -> Covariance:
    """Return the kind of covariance that the call asked for. A ridge fit has none: it gets NaN."""
    bread = model.estimate.inverse
    if bread is None:
        nothing = np.broadcast_to(np.nan, (model.likelihood.size,) * 2)
        return Covariance(nothing, EffectiveSample.even(model, model_df(model)), {})
    if model.options.cluster:
        return _clustered(model, bread)
    if model.options.robust:
        return _by_row(model, bread)
    matrix = bread * statistics.dispersion(model) if model.family.estimates_dispersion else bread
    return Covariance(matrix, EffectiveSample.even(model, model_df(model)), {})


def model_df(model: Model) -> float:
    """Return the degrees of freedom of the model's own errors."""
    return statistics.limiting_size(model)[1] if model.family.estimates_dispersion else np.inf


def covariance(model: Model) -> Array:
    return estimated(model).matrix


def support(model: Model) -> EffectiveSample:
    return estimated(model).support


def cluster_counts(model: Model) -> dict[str, int]:
    return estimated(model).clusters if model.options.cluster else {}


def without_error(model: Model) -> Array:
    """Mark the finite coefficients that one row or cluster identifies."""
    return _moved(model, support(model).lone)


def _moved(model: Model, directions: Array) -> Array:
    if not directions.size:
        return np.zeros(len(model.coefficients), bool)
    moved = moved_by(model, model.combinations, directions).any(axis=1)
    return moved & np.isfinite(model.coefficients)


def vcov(model: Model) -> Array:
    """Return the covariance of β, with NaN for a coefficient that is not finite or has no error."""
    to_beta = model.likelihood.coefficients
    unknown = ~np.isfinite(model.coefficients) | without_error(model)
    matrix = to_beta(to_beta(covariance(model)).T)
    matrix[unknown] = matrix[:, unknown] = np.nan
    return matrix


@remembered
def standard_errors(model: Model) -> Array:
    if model.penalty:
        return np.full(len(model.coefficients), np.nan)
    return np.sqrt(vcov(model).diagonal())


def _by_row(model: Model, bread: Array) -> Covariance:
    rows, df = statistics.limiting_size(model)
    matrix = bread @ _meat(model) @ bread
    found = EffectiveSample.even(model, df)
    if _may_be_singular(model, matrix, bread):
        found = EffectiveSample(df, lone.of_rows(model))
    correction = np.divide(rows, df) if model.options.vcov == "HC1" else 1
    return Covariance(matrix * correction, found, {})


def _clustered(model: Model, bread: Array) -> Covariance:
    names, scores = model.recipe.spec.roles.cluster, _scorer(model)
    parts = _clustered_blocks(model)

    def score_sums(part: ClusteredBlock) -> tuple[ClusterSums, ...] | None:
        if not len(part.block):
            return None
        rows = model.likelihood.row_scores(part.block.X, scores(part.block))
        return tuple(ClusterSums.of(key, rows) for key in partitions(part.keys))

    if (totals := parts.total(score_sums)) is None:  # separation has settled every row
        counts = {name: _count_clusters(model, name) for name in names}
        return Covariance(bread * np.nan, EffectiveSample.even(model, np.nan), counts)
    keys, sums = zip(*(found.merged() for found in totals), strict=True)
    sizes = [by_cluster.shape[0] for by_cluster in sums]
    counts = dict(zip(names, sizes, strict=False))
    for name in (name for name in names if counts[name] == 1):
        raise DataError(f"cluster={name!r} has only one value in the fitted rows.")
    sandwiches = [bread @ _cross(by_cluster) @ bread for by_cluster in sums]
    matrix = multiway(len(names), zip(sizes, sandwiches, strict=True))
    if model.options.vcov == "HC1":
        rows, df = statistics.limiting_size(model)
        matrix = matrix * np.divide(rows - 1, df)
    directions = np.zeros((len(bread), 0))
    if any(_may_be_singular(model, one_way, bread) for one_way in sandwiches[: len(names)]):
        directions = lone.of_clusters(model, parts)
    has_error = np.isfinite(model.coefficients) & ~_moved(model, directions)
    clusters = [pd.Index(key) for key in keys[: len(names)]]
    effective = effective_clusters(model, parts, clusters, has_error)
    df = min(counts.values()) - 1
    if np.isinf(effective).all():
        return Covariance(matrix, EffectiveSample(df, directions), counts)
    return Covariance(matrix, EffectiveSample(df, directions, effective, bread), counts)


def _count_clusters(model: Model, name: str) -> int:
    keys = model.data.rows.tables.map(lambda table: pd.unique(keys_of(table, name)))
    return len(pd.unique(np.concatenate(list(keys))))


def _clustered_blocks(model: Model) -> Source[ClusteredBlock]:
    """Return the rows that separation has not settled, with their clusters."""
    names, limit, rows = model.recipe.spec.roles.cluster, model.estimate.limit, model.data.rows

    def clustered(table: Columns, block: Block) -> ClusteredBlock:
        if limit:
            certain = limit.certain(model.likelihood, block)
            table = table.take(~model.family.settled(certain, block.response))
        return ClusteredBlock(model.remaining(block), [keys_of(table, name) for name in names])

    if not (rows.tables.resident and rows.blocks.resident):
        return rows.tables.view(lambda table: clustered(table, model.block(table)))
    pairs = zip(list(rows.tables.map(lambda t: t)), list(rows.blocks.map(lambda b: b)), strict=True)
    return Memory(list(pairs)).transform(lambda pair: clustered(*pair))


def _may_be_singular(model: Model, sandwich: Array, bread: Array) -> bool:
    """Return whether to look for directions that one unit identifies.

    Every unit's score is 0 along such a direction, provided that the scores add up to 0. So a
    sandwich that is nowhere far below the model's covariance has none.
    """
    estimate = model.estimate
    if estimate.limit or estimate.boundary or not estimate.converged:
        return True
    floor = 1e-4 * (sandwich.diagonal() / bread.diagonal()).max(initial=1)
    return not Cholesky(sandwich - floor * bread).weakest > 0


def _scorer(model: Model) -> Scorer:
    """Return the function that gives each row's score by η, which sums to zero at the estimate."""
    return model.penalty.scorer(model.likelihood, model.data.loss.blocks, model.estimate.theta)


def _meat(model: Model) -> Array:
    likelihood, scores, theta = model.likelihood, _scorer(model), model.estimate.theta
    if not isinstance(likelihood, GlmLikelihood):
        return model.remaining_blocks.total(lambda b: _cross(likelihood.row_scores(b.X, scores(b))))
    power = {"HC2": 1, "HC3": 2}.get(model.options.vcov or "model", 0)
    form = model.design.raw_form(statistics.inverse_information(model))

    def of_block(block: Block) -> object:
        hat = likelihood.working_weights(block, theta) * block.X.quadratic(form) if power else 0
        # A row of leverage 1 has no residual, and what rests on it gets no error.
        room = np.where(hat < lone.NEARLY_ONE, 1 - hat, np.inf)
        return block.X.gram(scores(block) ** 2 / room**power)

    return model.remaining_blocks.total(of_block).matrix()


def _cross(matrix: sparse.csr_array) -> Array:
    if matrix.nnz < 0.1 * matrix.shape[0] * matrix.shape[1]:
        return (matrix.T @ matrix).toarray()
    dense = matrix.toarray()
    return dense.T @ dense
