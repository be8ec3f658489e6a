"""GEE's covariance: the clustered sandwich, with the scores of its own estimating equations."""

from functools import partial

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.products import crossproduct
from glmlogit.compute.sets import Sets
from glmlogit.compute.sums import Memory, Source
from glmlogit.data.labels import Naming
from glmlogit.design.groups import GroupedBlock, group_rows
from glmlogit.errors import DataError, GlmError
from glmlogit.fitting.gee import Clusters, Residuals
from glmlogit.inference.clusters import ClusteredBlock
from glmlogit.inference.covariance.base import Covariance, Replicates
from glmlogit.inference.covariance.clustered import Clustered, with_few_clusters
from glmlogit.inference.covariance.effective_clusters import MAX_PRODUCTS, if_few
from glmlogit.model import Model
from glmlogit.options import Options


class Exchangeable(Clustered):
    arguments = "correlation= and cluster="

    @staticmethod
    def is_asked_for(options: Options) -> bool:
        return options.correlation is not None

    def estimate(self, model: Model, bread: Array) -> Covariance:
        alpha = correlation(model)
        if not abs(alpha) > 0:  # the rows were fitted as independent
            return super().estimate(model, bread)
        (name,) = self.clusters
        at_estimate = partial(Residuals.at, model.single("GEE"), model.estimate.theta)
        residuals = whole_clusters(model).transform(at_estimate)

        def of_part(part: Residuals) -> tuple[int, Array]:
            scores = part.clusters.tdot(part.scores(alpha))
            return scores.shape[0], crossproduct(scores)

        count, meat = residuals.total(of_part)
        if count == 1:
            raise DataError(f"cluster={name!r} has only one value in the fitted rows.")
        sandwich = bread @ meat @ bread
        matrix = self.adjusted(model, sandwich * count / (count - 1))
        found = Covariance.of(matrix, count - 1, {name: count})
        effective = partial(_effective_clusters, model, residuals, bread)
        return with_few_clusters(found, model, residuals.view(_with_keys), [sandwich], effective)

    def resampling(self, model: Model) -> tuple[str, Replicates]:
        raise GlmError(
            "The bootstrap is not offered for GEE. Its own errors allow for the clusters; to "
            "resample them, fit with cluster= alone."
        )

    def description(self, model: Model, found: Covariance, named: Naming) -> list[str]:
        alpha = correlation(model)
        value = "unknown" if np.isnan(alpha) else f"{alpha:.3f}"
        return [
            f"Estimates are population-averaged: GEE, with exchangeable correlation {value}.",
            *super().description(model, found, named),
        ]


def correlation(model: Model) -> float:
    if model.estimate.correlation is None:
        raise GlmError(
            "Only GEE has a working correlation. Fit with cluster= and correlation='exchangeable'."
        )
    return model.estimate.correlation


def whole_clusters(model: Model) -> Source[Clusters]:
    """Return the rows that separation has not settled, in blocks of whole clusters."""
    columns = model.recipe.spec.roles.cluster_columns
    blocks = group_rows(model.data, columns, "GEE")
    if model.estimate.limit:
        blocks = [_unsettled(model, rows) for rows in blocks]
    return Memory([Clusters(rows) for rows in blocks if len(rows.block)])


def _unsettled(model: Model, rows: GroupedBlock) -> GroupedBlock:
    kept = ~model.settled(rows.block)
    sets = Sets.of(rows.sets.by_row(np.arange(len(rows.sets.sizes)))[kept])
    groups = slice(rows.groups.start, rows.groups.start + len(sets.sizes))
    return GroupedBlock(rows.block[kept], sets, groups)


def _with_keys(part: Residuals) -> ClusteredBlock:
    rows = part.clusters.rows
    keys = rows.sets.by_row(np.arange(rows.groups.start, rows.groups.stop))
    return ClusteredBlock(rows.block, [keys])


def _effective_clusters(
    model: Model, residuals: Source[Residuals], bread: Array, wanted: Array
) -> Array:
    """Return 1/Σ share², by each cluster's information under the working correlation."""
    alpha = correlation(model)
    directions = model.likelihood.coefficients(bread)

    def of_part(part: Residuals) -> Array:
        step = max(MAX_PRODUCTS // len(part.r), 1)
        sums = []
        for start in range(0, len(directions), step):
            variances = part.information_along(alpha, directions[start : start + step])
            sums.append([variances.sum(axis=0), (variances**2).sum(axis=0)])
        return np.hstack(sums)

    total, squares = residuals.total(of_part)
    return if_few(np.where(wanted, total**2 / squares, np.inf))
