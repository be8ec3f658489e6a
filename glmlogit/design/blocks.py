"""A block of rows ready for arithmetic, and the subsample and the table that summarise many."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Memory, Source
from glmlogit.data.parts import count_blocks
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.crossed import cell_numbers, cells_of, codes_of
from glmlogit.design.matrix import DesignMatrix
from glmlogit.families.response import Response


@dataclass(frozen=True)
class Block:
    """Some rows of the design, with their outcome and offset."""

    X: DesignMatrix
    response: Response
    offset: Array | None = None

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, rows: Array) -> "Block":
        """Return the rows at these positions, or where a mask is true."""
        if rows.dtype == bool:
            if rows.all():
                return self
            rows = np.flatnonzero(rows)
        offset = None if self.offset is None else self.offset[rows]
        return Block(self.X[rows], self.response[rows], offset)

    def with_basis(self, basis: WorkingBasis) -> "Block":
        return replace(self, X=self.X.with_basis(basis))

    def reweighted(self, factor: Array) -> "Block":
        return replace(self, response=replace(self.response, weight=self.response.weighted(factor)))


def merge(blocks: list[Block], equations: int = 1) -> list[Block]:
    """Join small blocks into blocks of about the usual size."""
    rows = sum(map(len, blocks))
    X = blocks[0].X
    groups = count_blocks(rows, equations * (len(X.dense) + len(X.cells)))
    ends = np.linspace(0, len(blocks), min(groups, len(blocks)) + 1).astype(int)
    return [join(blocks[start:stop]) for start, stop in itertools.pairwise(ends)]


def join(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]

    def joined(arrays: Sequence[Any]) -> Any:
        return None if arrays[0] is None else np.concatenate(arrays, axis=-1)

    X = DesignMatrix(
        blocks[0].X.basis,
        joined([block.X.dense for block in blocks]),
        tuple(map(joined, zip(*(block.X.cells for block in blocks), strict=True))),
        joined([block.X.multipliers for block in blocks]),
    )
    responses = zip(*(block.response.arrays for block in blocks), strict=True)
    return Block(X, Response(*map(joined, responses)), joined([block.offset for block in blocks]))


def subsample(blocks: Source[Block], share: float, equations: int) -> Source[Block]:
    """Return about this share of the rows, weighted to stand for all of them.

    Rows with y = 0 and the others are two strata, drawn in equal numbers where both have enough,
    so that rare events are kept. Each row is weighted by its stratum's inverse sampling fraction,
    so the weighted sums estimate the full ones for any outcome.
    """

    def draw(block: Block) -> Block:
        zero = block.response.y == 0
        strata = np.flatnonzero(zero), np.flatnonzero(~zero)
        wanted = math.ceil(share * len(block))
        rare = min(*map(len, strata), wanted // 2)
        rows = []
        weights = []
        for stratum, rest in zip(strata, strata[::-1], strict=True):
            size = min(len(stratum), max(wanted - min(len(rest), rare), rare))
            rows.append(stratum[_spread(size, len(stratum))])
            weights.append(np.full(size, len(stratum) / max(size, 1)))
        return block[np.concatenate(rows)].reweighted(np.concatenate(weights))

    return blocks.reduced(draw, partial(merge, equations=equations))


def _spread(size: int, rows: int) -> Array:
    """Return `size` positions at uneven steps, so that no sorting or period in the rows matters."""
    jitter = np.modf(np.arange(size) * (5**0.5 - 1) / 2)[0]
    return ((np.arange(size) + jitter) * rows / size).astype(int)


def collapse(blocks: Source[Block], basis: WorkingBasis, classes: int) -> Source[Block]:
    """Return one row for each pattern of factor levels, which has the same likelihood.

    A model of several `classes` gets a row for each class in each pattern; the others (`classes`
    is 0) get grouped counts.
    """
    layout = basis.layout
    factors = tuple(layout.levels)
    size = math.prod(layout.levels.values())

    def count(block: Block) -> tuple[Array, Array | None]:
        response = block.response
        patterns = block.X.joint_cells(factors)
        if classes or response.y.dtype == bool:
            shape = classes or 2, size
            cells = cell_numbers([response.y, patterns], shape)
            return np.bincount(cells, response.weight, math.prod(shape)), None
        events = np.bincount(patterns, response.weighted(response.y), size)
        return np.bincount(patterns, response.size, size), events

    totals, events = blocks.total(count)
    if events is None and not classes:
        events = totals[1::2]
        totals = totals[::2] + events
    seen = np.flatnonzero(totals)
    totals = totals[seen].astype(float)
    if classes:
        seen, y = np.divmod(seen, classes)
        response = Response(y, weight=totals)
    else:
        response = Response(events[seen].astype(float), totals)
    codes = codes_of(factors, seen, layout.levels)
    cells = tuple(cells_of(grouping, codes, layout.levels) for grouping in layout.groupings)
    dense = np.ones((len(basis.centre), len(seen)))
    return Memory([Block(DesignMatrix(basis, dense, cells, dense[:0]), response)])
