"""Factors that are looked up together, and XᵀWX from sums over their cells.

A pass costs one look-up a row for each factor, and XᵀWX a table for each pair of them. So small
factors are bundled into one whose cells are the combinations of their levels.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from glmlogit.compute.linalg import Array

MAX_CELLS = 512
MAX_TABLE = MAX_CELLS**2  # of a bundle against any other, so that it stays in cache


@dataclass(frozen=True)
class Piece:
    """A product of `factors` and one stored number, or the constant 1 if `multiplier` is None."""

    grouping: int
    factors: tuple[int, ...]
    multiplier: int | None
    columns: Array  # for each cell, its raw column, or −1 for a reference cell


def cell_numbers(codes: Sequence[Array], levels: Sequence[int]) -> Array:
    """Return one number for each combination of codes, with the first varying fastest."""
    if len(codes) == 1:
        return codes[0]
    cells: Array = codes[-1].astype(np.int16 if math.prod(levels) < 2**15 else np.int32)
    for column, size in zip(codes[-2::-1], levels[-2::-1], strict=True):
        cells *= size
        cells += column
    return cells


def cells_of(
    factors: Sequence[int], codes: Mapping[int, Array], levels: Mapping[int, int]
) -> Array:
    return cell_numbers([codes[v] for v in factors], [levels[v] for v in factors])


def codes_of(factors: Sequence[int], cells: Array, levels: Mapping[int, int]) -> dict[int, Array]:
    """Return each factor's code in these cells."""
    if len(factors) == 1:
        return {factors[0]: cells}
    codes = np.unravel_index(cells, [levels[v] for v in factors], order="F")
    return dict(zip(factors, codes, strict=True))


@dataclass(frozen=True)
class Bundle:
    """Pieces with one multiplier. Its `cells` are its place among those of all bundles."""

    factors: tuple[int, ...]
    multiplier: int | None
    cells: slice
    columns: Array  # those of its pieces, one after another; a lone piece keeps its −1s
    members: Array | None  # for each cell, a 1 under that of each piece; None for a lone piece

    @property
    def size(self) -> int:
        return self.cells.stop - self.cells.start

    def by_piece(self, by_cell: Array) -> Array:
        """Return sums over the pieces' cells from those over the bundle's, along the first axis."""
        return by_cell if self.members is None else self.members.T @ by_cell


@dataclass(frozen=True)
class CrossedFactors:
    """All bundles of a design. Their cells are numbered one bundle after another."""

    each: list[Bundle]
    raw: int  # the number of raw columns

    @cached_property
    def to_cells(self) -> sparse.csr_array:
        """The raw columns, with a row for each cell and without the multipliers."""
        rows, columns = [], []
        for bundle in self.each:
            if bundle.members is None:
                cell = member = np.arange(bundle.size)
            else:
                cell, member = bundle.members.nonzero()
            rows.append(bundle.cells.start + cell)
            columns.append(bundle.columns[member])
        row, column = np.concatenate(rows), np.concatenate(columns)
        entries = np.ones(np.count_nonzero(column >= 0)), (row[column >= 0], column[column >= 0])
        return sparse.csr_array(entries, (self.each[-1].cells.stop, self.raw))

    @cached_property
    def from_cells(self) -> sparse.csc_array:
        return self.to_cells.T

    def pairs(self) -> Iterator[tuple[Bundle, Bundle]]:
        return itertools.combinations(self.each, 2)

    def fold(self, cross: Array, squares: Array, tables: Iterable[Array]) -> list[Array]:
        """Return the blocks of XᵀWX by piece, from one block of rows' far larger sums by cell.

        `cross` has each cell's sums with the dense columns, `squares` those with itself, and
        `tables` those with other cells, for each pair of bundles.
        """
        with_dense = [bundle.by_piece(cross[bundle.cells]) for bundle in self.each]
        within = [_fold_pair(bundle, bundle, squares[bundle.cells]) for bundle in self.each]
        between = [
            _fold_pair(*pair, table) for pair, table in zip(self.pairs(), tables, strict=True)
        ]
        return [*with_dense, *within, *between]

    def fill(self, gram: Array, dense: Array, folded: Sequence[Array]) -> None:
        """Enter the blocks from `fold` in XᵀWX, whose spare last row and column take references."""
        count = len(self.each)
        for bundle, block in zip(self.each, folded[:count], strict=True):
            rows = bundle.columns[:, None]
            gram[rows, dense] = gram[dense, rows] = block
        pairs = [*((bundle, bundle) for bundle in self.each), *self.pairs()]
        for (a, b), block in zip(pairs, folded[count:], strict=True):
            if block.ndim == 1:
                gram[a.columns, b.columns] = gram[b.columns, a.columns] = block
                continue
            in_a, in_b = a.columns >= 0, b.columns >= 0
            rows, columns = a.columns[in_a, None], b.columns[in_b]
            gram[rows, columns] = gram[columns, rows] = block[in_a][:, in_b]


def _fold_pair(a: Bundle, b: Bundle, table: Array) -> Array:
    """Return AᵀTB, for the bundles' `members` A and B and their table of sums T.

    Bundles of the same factors meet only in the same cell, so their table is just T's diagonal.
    If both are lone pieces, so is the result.
    """
    if a.factors != b.factors:
        return b.by_piece(a.by_piece(table.reshape(a.size, b.size)).T).T
    if a.members is not None:
        return b.by_piece(a.members * table[:, None]).T
    return table if b.members is None else b.members * table[:, None]


def bundled(pieces: list[Piece], levels: Mapping[int, int], raw: int) -> CrossedFactors:
    """Put each piece, largest first, into the first bundle of its multiplier that has room."""

    def factors(group: list[Piece]) -> tuple[int, ...]:
        return tuple(sorted({v for piece in group for v in piece.factors}))

    def size(group: list[Piece]) -> int:
        return math.prod(levels[v] for v in factors(group))

    most = min(MAX_CELLS, MAX_TABLE // max(len(piece.columns) for piece in pieces))
    groups: list[list[Piece]] = []
    for piece in sorted(pieces, key=lambda piece: -len(piece.columns)):
        alike = (group for group in groups if group[0].multiplier == piece.multiplier)
        with_room = next((group for group in alike if size([*group, piece]) <= most), None)
        if with_room is None:
            groups.append([piece])
        else:
            with_room.append(piece)

    def bundle(group: list[Piece], cells: slice) -> Bundle:
        columns = np.concatenate([piece.columns for piece in group])
        members = None
        if len(group) > 1:
            codes = codes_of(factors(group), np.arange(size(group)), levels)
            parts = [np.eye(len(p.columns))[cells_of(p.factors, codes, levels)] for p in group]
            # In an interaction of many factors, most cells are references, which need no sums.
            members = np.hstack(parts)[:, columns >= 0]
            columns = columns[columns >= 0]
        return Bundle(factors(group), group[0].multiplier, cells, columns, members)

    ends = itertools.pairwise(itertools.accumulate(map(size, groups), initial=0))
    each = [bundle(group, slice(*cells)) for group, cells in zip(groups, ends, strict=True)]
    return CrossedFactors(each, raw)
