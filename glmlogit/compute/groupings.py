"""The columns Z of factors with many levels, as an operator that holds only each row's levels."""

import copy
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from glmlogit.compute.linalg import Array


@dataclass(frozen=True)
class Grouping:
    """Each row's level, from 0. A level has `width` adjacent columns of Z."""

    codes: Array
    levels: int
    width: int = 1

    @property
    def size(self) -> int:
        return self.levels * self.width


def connected_sets(groupings: Sequence[Grouping]) -> Array:
    """Number the first grouping's levels by the set that rows join them to through the others."""
    first, *others = groupings
    if not others:
        return np.arange(first.levels)
    starts = np.cumsum([grouping.levels for grouping in groupings])
    ends = np.concatenate([g.codes + start for g, start in zip(others, starts, strict=False)])
    edges = np.ones(len(ends), bool), (np.tile(first.codes, len(others)), ends)
    graph = sparse.coo_array(edges, shape=(starts[-1], starts[-1]))
    return connected_components(graph, directed=False)[1][: first.levels]


def joined_columns(sets: Array, groupings: Sequence[Grouping]) -> Array:
    """Return how many columns each connected set has, beside those of the first grouping."""
    columns = np.zeros(sets.max() + 1, int)
    for grouping in groupings[1:]:
        set_of_level = np.full(grouping.levels, -1)
        set_of_level[grouping.codes] = sets[groupings[0].codes]
        columns += grouping.width * np.bincount(set_of_level + 1, minlength=len(columns) + 1)[1:]
    return columns


class GroupDesign:
    """Z as an operator. The first grouping is the one eliminated, so it should be the largest.

    `columns` and `values` say where each row's entries are, and what they are. Both have the shape
    (total width, rows), and the values are 1 until `with_values` gives others.
    """

    def __init__(self, groupings: Sequence[Grouping]) -> None:
        self.groupings = groupings
        self.first = groupings[0]
        self.starts = np.cumsum([0, *(grouping.size for grouping in groupings)]).tolist()
        self.size = self.starts[-1]
        self.columns = np.array(
            [
                grouping.codes.astype(np.intp) * grouping.width + (start + j)
                for grouping, start in zip(groupings, self.starts, strict=False)
                for j in range(grouping.width)
            ]
        )
        self.values = np.ones(self.columns.shape)
        self.members = [sparse_rows(self.values[:1], g.codes[None], g.levels).T for g in groupings]
        self.members[0] = self.members[0].tocsr()  # quicker, and it gives each level's rows
        self.border = _BorderPattern(self) if len(groupings) > 1 else None

    @cached_property
    def indicators(self) -> sparse.csr_array:
        """Z with values of 1, as a matrix."""
        return sparse_rows(np.ones(self.columns.shape[::-1]).T, self.columns, self.size)

    def with_values(self, values: Array) -> Self:
        design = copy.copy(self)
        design.values = values
        return design

    def dot(self, coefficients: Array) -> Array:
        if coefficients.ndim > 1:
            return sparse_rows(self.values, self.columns, self.size) @ coefficients
        return np.einsum("jn,jn->n", self.values, coefficients.take(self.columns))

    def tdot(self, v: Array) -> Array:
        if v.ndim > 1:
            return sparse_rows(self.values, self.columns, self.size).T @ v
        weighted = iter(self.values * v)
        sums = np.empty(self.size)
        for members, part in zip(self.members, self.split(sums), strict=True):
            for column in part.T:
                column[:] = members @ next(weighted)
        return sums

    def level_sums(self, values: Array) -> Array:
        """Return sums over the last axis, which is of rows, within the first grouping's levels."""
        sums = [self.members[0] @ row for row in values.reshape(-1, values.shape[-1])]
        return np.reshape(sums, (*values.shape[:-1], -1))

    def split(self, coefficients: Array) -> list[Array]:
        """Return each grouping's coefficients, with the shape (levels, width)."""
        parts = zip(self.groupings, itertools.pairwise(self.starts), strict=True)
        return [coefficients[start:stop].reshape(-1, g.width) for g, (start, stop) in parts]


class _BorderPattern:
    """Where the border B of ZᵀWZ has entries: one for each row and pair of its columns."""

    def __init__(self, design: GroupDesign) -> None:
        first = design.first
        rows = design.columns.shape[1]
        own = design.columns[: first.width]
        others = design.columns[first.width :] - first.size
        by_column = sparse_rows(np.ones(own.shape), own, first.size).T.tocsr()
        self.rows = by_column.indices
        self.slots = np.repeat(np.arange(first.size) % first.width, np.diff(by_column.indptr))
        self.places = self.slots * rows + self.rows  # in a flattened array of the first's values
        self.columns = others
        self.shape = first.size, design.size - first.size
        self.indices = others.astype(np.int32).take(self.rows, 1).T.ravel()
        self.indptr = by_column.indptr * len(others)

    def matrix(self, own: Array, others: Array) -> sparse.csr_array:
        """Return the sum over rows of the products of the first's values and the others'."""
        entries = own.take(self.places) * others.take(self.rows, 1)
        return sparse.csr_array((entries.T.ravel(), self.indices, self.indptr), self.shape)


def sparse_rows(values: Array, columns: Array, size: int) -> sparse.csr_array:
    """Return the matrix whose row i has `values[:, i]` in `columns[:, i]`."""
    width, rows = columns.shape
    starts = np.arange(0, width * rows + 1, width, dtype=np.int32)
    indices = columns.T.astype(np.int32, order="C").ravel()
    return sparse.csr_array((values.T.ravel(), indices, starts), (rows, size))
