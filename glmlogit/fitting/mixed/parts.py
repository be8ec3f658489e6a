"""A mixed model's rows, in parts that share no group, so that the likelihood is a sum over them."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from glmlogit.compute.elimination import dense
from glmlogit.compute.groupings import GroupDesign, Grouping, connected_sets
from glmlogit.compute.linalg import Array
from glmlogit.compute.products import weighted_gram
from glmlogit.compute.threads import ordered_map
from glmlogit.families.response import Response

PART_ROWS = 25_000  # few enough to stay in the cache, and enough that threads seldom wait


@dataclass(frozen=True)
class Part:
    """Rows in the order of their first grouping. `Z` holds one random term in each of its rows.

    `levels` gives, for each grouping, the whole model's number for each of this part's levels.
    """

    X: Array | sparse.csr_array
    offset: Array | float
    response: Response
    Z: Array
    design: GroupDesign
    levels: Sequence[Array]

    def gram(self, w: Array) -> Array:
        """Return XᵀWX."""
        if isinstance(self.X, np.ndarray):
            return weighted_gram(self.X.T, w)
        return dense(self.X.T @ (self.X * w[:, None]))

    def level_sums(self, v: Array) -> Array:
        """Return the sums of v times each column of X, within the first grouping's levels."""
        members = self.design.members[0]
        return dense(sparse.csr_array((v, members.indices, members.indptr), members.shape) @ self.X)

    @cached_property
    def sparse_X(self) -> sparse.csr_array:
        return sparse.csr_array(self.X)


@dataclass(frozen=True)
class MixedRows:
    """All of a model's rows. The largest grouping comes first, and so do its terms in `Z`."""

    X: Array | sparse.csr_array
    offset: Array | None
    response: Response
    Z: Array
    groupings: Sequence[Grouping]

    def __getitem__(self, rows: Array) -> "MixedRows":
        return MixedRows(
            self.X.take(rows, 0) if isinstance(self.X, np.ndarray) else self.X[rows],
            None if self.offset is None else self.offset[rows],
            self.response[rows],
            self.Z.take(rows, 1),
            [replace(grouping, codes=grouping.codes[rows]) for grouping in self.groupings],
        )


def divide(whole: MixedRows) -> list[Part]:
    groupings = whole.groupings
    first = groupings[0]
    sets = connected_sets(groupings)
    part_of_level = _parts_of_sets(np.bincount(sets[first.codes], minlength=sets.max() + 1))[sets]
    rank = np.empty(first.levels, np.min_scalar_type(first.levels))  # a small type sorts faster
    rank[np.argsort(part_of_level, kind="stable")] = np.arange(first.levels)
    order = np.argsort(rank[first.codes], kind="stable")
    ends = np.cumsum(np.bincount(part_of_level[first.codes]))

    def part(rows: Array) -> Part:
        own = whole[rows]
        local, levels = zip(*map(_renumbered, own.groupings), strict=True)
        offset = 0.0 if own.offset is None else own.offset
        return Part(own.X, offset, own.response, own.Z, GroupDesign(local), levels)

    pieces = [order[start:stop] for start, stop in itertools.pairwise([0, *ends]) if stop > start]
    return list(ordered_map(part, pieces))


def _parts_of_sets(rows: Array) -> Array:
    """Deal the connected sets, which have these many rows, into parts of about equal size."""
    parts = max(round(rows.sum() / PART_ROWS), 1)
    return ((np.cumsum(rows) - rows / 2) * (parts / rows.sum())).astype(int)


def _renumbered(grouping: Grouping) -> tuple[Grouping, Array]:
    """Return the grouping without the levels that have no row, and those that it keeps."""
    codes = grouping.codes
    levels = np.flatnonzero(np.bincount(codes))
    number = np.empty(grouping.levels, np.intp)
    number[levels] = np.arange(len(levels))
    return Grouping(number[codes], len(levels), grouping.width), levels
