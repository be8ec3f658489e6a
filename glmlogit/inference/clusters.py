"""Rows that are not independent: their clusters' keys, and sums within clusters."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from glmlogit.columns import Column, as_factor
from glmlogit.linalg import Array

FEW_CLUSTERS = 20


def cluster_keys(column: Column) -> Array:
    """Return a number for each row's label that is the same in every part of the data."""
    factor = as_factor(column)
    codes, used = pd.factorize(factor.codes)
    labels = np.array([str(factor.levels[code]) for code in used.tolist()], object)
    return pd.util.hash_array(labels, categorize=False)[codes]


def partitions(keys: Sequence[Array]) -> Iterator[Array]:
    """Yield the keys of each dimension's clusters, then of each pair's intersections, and so on."""
    for subset in _subsets(len(keys)):
        yield np.asarray(sum(keys[v] * np.uint64(2 * i + 1) for i, v in enumerate(subset)))


def _subsets(dimensions: int) -> list[tuple[int, ...]]:
    sizes = range(1, dimensions + 1)
    return [s for size in sizes for s in itertools.combinations(range(dimensions), size)]


def multiway(dimensions: int, squares: Iterable[tuple[int, Any]]) -> Any:
    """Return the variance of a total, by inclusion and exclusion.

    `squares` gives, for each of the `partitions`, its number of clusters and their sums' squares.
    """
    return sum(
        (-1) ** (len(subset) + 1) * np.divide(count, count - 1) * square
        for subset, (count, square) in zip(_subsets(dimensions), squares, strict=True)
    )


def covariance_of_sums(keys: Sequence[Array], values: Array, groups: Array | None = None) -> Any:
    """Return the sparse covariance of the sums of each group's values, which must be centred."""
    rows = np.arange(len(values))
    spread = sparse.csr_array((values, (rows, 0 * rows if groups is None else groups)))
    sums = (_by_key(key, spread)[1] for key in partitions(keys))
    return multiway(len(keys), ((s.shape[0], s.T @ s) for s in sums))


def _by_key(keys: Array, rows: sparse.csr_array) -> tuple[Array, sparse.csr_array]:
    codes, distinct = pd.factorize(keys)
    members = sparse.csc_array(
        (np.ones(len(codes)), codes, np.arange(len(codes) + 1)), (len(distinct), len(codes))
    )
    return distinct, members.tocsr() @ rows


class ClusterSums:
    """The scores summed by cluster. Parts are merged whenever they have doubled in size."""

    def __init__(self, parts: list[tuple[Array, sparse.csr_array]]) -> None:
        self.parts = parts

    @classmethod
    def of(cls, keys: Array, rows: sparse.csr_array) -> "ClusterSums":
        return cls([_by_key(keys, rows)])

    def __add__(self, other: "ClusterSums") -> "ClusterSums":
        both = ClusterSums(self.parts + other.parts)
        sizes = [len(keys) for keys, _ in both.parts]
        return ClusterSums([both.merged()]) if sum(sizes) > 2 * sizes[0] + 50_000 else both

    def merged(self) -> tuple[Array, sparse.csr_array]:
        keys, sums = zip(*self.parts, strict=True)
        return _by_key(np.concatenate(keys), sparse.vstack(sums, "csr"))
