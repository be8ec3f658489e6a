"""A shortcut for a few large clusters in a model with a large factor.

Each cluster's own information I_g then costs one pass in all. If I_g < t·I as matrices, the cluster
has under t of the variance of every estimate, which one factorisation shows. With t = 1 it
identifies nothing alone, and with t = 1/10 every estimate rests on over ten effective clusters.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import pandas as pd
from scipy import sparse

from glmlogit.compute.linalg import Array, Cholesky
from glmlogit.compute.sums import Source, add
from glmlogit.design.matrix import Gram
from glmlogit.inference.clusters import ClusteredBlock
from glmlogit.inference.covariance.effective_clusters import grams_are_quicker, if_few, least_number
from glmlogit.model import Model

# Past these, the overhead of a product for each cluster outweighs the gain.
MAX_CLUSTERS = 200
MIN_ROWS_A_CLUSTER = 1_500
MAX_ENTRIES = 100_000_000  # of all the clusters' matrices


def are_few_and_large(model: Model, counts: list[int]) -> bool:
    """Return whether the shortcut is valid, and pays, for these numbers of clusters."""
    estimate = model.estimate
    if estimate.limit or estimate.boundary or model.recipe.spec.absorbs_constant:
        return False
    most = min(
        MAX_CLUSTERS,
        model.row_counts.rows / MIN_ROWS_A_CLUSTER,
        MAX_ENTRIES / model.likelihood.size**2,
    )
    return max(counts) <= most and grams_are_quicker(model, max(counts))


@dataclass(frozen=True)
class ClusterInformation:
    """Each cluster's I_g, in each dimension of clustering."""

    by_dimension: tuple[dict[int, Gram], ...]

    @classmethod
    def of(cls, model: Model, parts: Source[ClusteredBlock]) -> "ClusterInformation":
        likelihood = model.likelihood
        theta = model.estimate.theta

        def of_part(part: ClusteredBlock) -> tuple[dict[int, Gram], ...]:
            X = part.block.X
            w = likelihood.working_weights(part.block, theta)
            return tuple(
                {key: X[rows].gram(w[rows]) for key, rows in _members(keys)} for keys in part.keys
            )

        return cls(parts.total(of_part))

    @cached_property
    def _whole(self) -> Array:
        return reduce(add, self.by_dimension[0].values()).matrix()

    def shares_are_below(self, limit: float) -> bool:
        """Return whether no cluster has this share in the variance of any estimate."""
        bound = limit * self._whole
        grams = (gram for clusters in self.by_dimension for gram in clusters.values())
        return all(Cholesky(bound - gram.matrix()).weakest > 0 for gram in grams)

    def effective_clusters(self, directions: Array, wanted: Array) -> Array:
        """Return what `effective_clusters` does, given its directions a, one in each row."""
        a = np.ascontiguousarray(directions.T)

        def variances(gram: Gram) -> Array:
            return np.einsum("ij,ij->j", a, sparse.csr_array(gram.matrix()) @ a)

        by_dimension = (np.array(list(map(variances, x.values()))) for x in self.by_dimension)
        return if_few(np.where(wanted, least_number(by_dimension), np.inf))


def _members(keys: Array) -> Iterator[tuple[int, Array]]:
    """Return each key, with the positions of its rows."""
    codes, distinct = pd.factorize(keys)
    order = np.argsort(codes.astype(np.int16), kind="stable")  # a radix sort, for so few
    members = np.split(order, np.bincount(codes).cumsum())[:-1]
    return zip(distinct.tolist(), members, strict=True)
