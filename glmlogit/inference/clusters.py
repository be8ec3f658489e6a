"""Rows that are not independent: sums within their clusters."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.design.blocks import Block
from glmlogit.frame.clusters import combined

FEW_CLUSTERS = 20


def partitions(keys: Sequence[Array]) -> Iterator[Array]:
    """Yield the keys of each dimension's clusters, then of each pair's intersections, and so on."""
    for subset in _subsets(len(keys)):
        yield combined([keys[v] for v in subset])


def _subsets(dimensions: int) -> list[tuple[int, ...]]:
    sizes = range(1, dimensions + 1)
    return [s for size in sizes for s in itertools.combinations(range(dimensions), size)]


def multiway(dimensions: int, squares: Iterable[tuple[int, Any]]) -> Any:
    """Return the variance of a total, as V₁ + V₂ − V₁₂ and so on, where V = G/(G − 1)·ΣSSᵀ.

    `squares` gives G and ΣSSᵀ, of the clusters' sums S, for each of the `partitions`.
    """
    return sum(
        (-1) ** (len(subset) + 1) * np.divide(count, count - 1) * square
        for subset, (count, square) in zip(_subsets(dimensions), squares, strict=True)
    )


def covariance_of_sums(keys: Sequence[Array], values: Array, groups: Array | None = None) -> Any:
    """Return the sparse covariance of the sums of each group's values, which must be centred."""
    rows = np.arange(len(values))
    spread = sparse.csr_array((values, (rows, 0 * rows if groups is None else groups)))
    sums = (sum_by_key(key, spread)[1] for key in partitions(keys))
    return multiway(len(keys), ((s.shape[0], s.T @ s) for s in sums))


def sum_by_key(keys: Array, rows: Any) -> tuple[Array, Any]:
    """Return the distinct keys, and the sum of each one's dense or sparse rows."""
    codes, distinct = pd.factorize(keys)
    members = sparse.csc_array(
        (np.ones(len(codes)), codes, np.arange(len(codes) + 1)), (len(distinct), len(codes))
    )
    return distinct, members.tocsr() @ rows


class ClusterSums:
    """Dense or sparse rows, summed by cluster. Parts are merged whenever their size doubles."""

    def __init__(self, parts: list[tuple[Array, Any]]) -> None:
        self.parts = parts

    @classmethod
    def of(cls, keys: Array, rows: sparse.csr_array) -> "ClusterSums":
        return cls([sum_by_key(keys, rows)])

    def __add__(self, other: "ClusterSums") -> "ClusterSums":
        both = ClusterSums(self.parts + other.parts)
        sizes = [len(keys) for keys, _ in both.parts]
        return ClusterSums([both.merged()]) if sum(sizes) > 2 * sizes[0] + 50_000 else both

    def merged(self) -> tuple[Array, Any]:
        if len(self.parts) == 1:
            return self.parts[0]
        keys, sums = zip(*self.parts, strict=True)
        rows = sparse.vstack(sums, "csr") if sparse.issparse(sums[0]) else np.vstack(sums)
        return sum_by_key(np.concatenate(keys), rows)


@dataclass(frozen=True)
class ClusteredBlock:
    """A block, with its rows' keys in each dimension of clustering."""

    block: Block
    keys: list[Array]

    def sums(self, variables: Iterable[Array]) -> tuple[ClusterSums, ...]:
        """Return each dimension's sums by cluster, with a column for each variable."""
        coded = [pd.factorize(key) for key in self.keys]
        sums = [[np.bincount(codes, values) for codes, _ in coded] for values in variables]
        return tuple(
            ClusterSums([(distinct, np.column_stack(columns))])
            for (_, distinct), columns in zip(coded, zip(*sums, strict=True), strict=True)
        )


def stacked_grams(
    parts: Source[ClusteredBlock],
    dimension: int,
    clusters: pd.Index,
    weights: Callable[[Block], Array] | None = None,
) -> tuple[Array, Array, sparse.csr_array]:
    """Return these clusters' XᵀWX, stacked in a sparse matrix without their rows of zeros.

    Before it come each row's cluster, as a rising position in `clusters`, and its column of X.
    """

    def of_part(part: ClusteredBlock) -> ClusterSums:
        cluster = clusters.get_indexer(pd.Index(part.keys[dimension]))
        block = part.block[cluster >= 0]
        cluster = cluster[cluster >= 0]
        X = block.X.sparse(1.0 if weights is None else np.sqrt(weights(block)))
        X.eliminate_zeros()
        entries = X.tocoo()
        codes, keys = pd.factorize(cluster[entries.row] * X.shape[1] + entries.col)
        transposed = sparse.csr_array((entries.data, (codes, entries.row)), (len(keys), len(block)))
        return ClusterSums([(keys, transposed @ X)])

    keys, stacked = parts.total(of_part).merged()
    order = np.argsort(keys)
    cluster, column = np.divmod(keys[order], stacked.shape[1])
    return cluster, column, stacked[order]
