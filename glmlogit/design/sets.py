"""Blocks of whole matched sets. Only differences within a set matter, so only those are kept."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.sets import Sets
from glmlogit.compute.sums import Memory, Source
from glmlogit.data.parts import count_blocks
from glmlogit.design.blocks import Block, join
from glmlogit.design.matrix import DesignMatrix
from glmlogit.design.prepare import MAX_STORED
from glmlogit.errors import DataError
from glmlogit.families.response import Response

ROUNDING = 1e-14  # relative; values that differ by less are the same value, computed twice
PAIRS_A_BLOCK = 100_000
COPIES = 3  # of the dense design, that are held while it is sorted and differenced


@dataclass(frozen=True, kw_only=True)
class SetBlock(Block):
    """Sets one after another, each with its cases first. The design is dense.

    `numbers` has each row's set, and `positions` its place among the rows as they were given.
    """

    numbers: Array
    positions: Array

    def __getitem__(self, rows: Array) -> "SetBlock":
        kept = super().__getitem__(rows)
        own = {"numbers": self.numbers[rows], "positions": self.positions[rows]}
        return SetBlock(kept.X, kept.response, kept.offset, **own)

    @cached_property
    def sets(self) -> Sets:
        return Sets.of(self.numbers)

    @cached_property
    def cases(self) -> Array:
        """The number of cases in each set."""
        return self.sets.sum(self.response.y.astype(np.intp))

    def informative(self) -> "SetBlock":
        """Return the sets that have both a case and a control."""
        is_mixed = (self.cases > 0) & (self.cases < self.sets.sizes)
        return self if is_mixed.all() else self[self.sets.by_row(is_mixed)]


def gathered(blocks: Source[Block], rows: int, columns: int) -> Block:
    """Return all the rows in one block, unless they are too many to hold as dense columns."""
    blocks.check_room(8 * (COPIES * columns + 6) * rows, "A conditional logistic regression")
    if COPIES * columns * rows > MAX_STORED:
        raise DataError(
            f"A conditional fit of {rows:,} rows and {columns:,} columns is past the limit of "
            "16 GB in memory. Leave out terms, or merge levels."
        )
    return join(blocks.gathered())


def within_sets(block: Block, numbers: Array) -> SetBlock:
    """Return the rows sorted into their sets, each as its difference from its set's first row.

    Sets of one case come first, since their likelihood is quicker.
    """
    y = block.response.y
    has_several = np.bincount(numbers, y) > 1
    rank = numbers + len(has_several) * has_several[numbers]
    positions = np.argsort(2 * rank + ~y, kind="stable")
    block = block[positions]
    numbers = numbers[positions]
    sets = Sets.of(numbers)
    X = _dense(block.X)
    differences = sets.less_first(X.dense)
    differences[abs(differences) <= ROUNDING * abs(X.dense)] = 0
    offset = None if block.offset is None else sets.less_first(block.offset)
    X = replace(X, dense=differences)
    return SetBlock(X, block.response, offset, numbers=numbers, positions=positions)


def _dense(X: DesignMatrix) -> DesignMatrix:
    """Return the raw columns, mixed ones included, with the factors' as dense ones."""
    if not X.cells:
        return X
    unmixed = replace(X, dense=X.dense[: len(X.basis.layout.dense_raw)])
    return unmixed.to_dense().with_basis(X.basis)


def split(block: SetBlock) -> list[SetBlock]:
    """Return blocks of about the usual size, with the sets of one case apart from the others."""
    edges = np.r_[block.sets.starts, len(block)]
    even = np.linspace(0, len(block), count_blocks(len(block), len(block.X.dense)) + 1)
    cuts = np.unique(edges[[*np.searchsorted(edges, even), np.count_nonzero(block.cases == 1)]])
    if len(cuts) <= 2:
        return [block]
    return [block[np.arange(start, stop)] for start, stop in itertools.pairwise(cuts)]


class _Recomputed(Memory[tuple[SetBlock, Array]]):
    """What is made from these parts is never kept: a set of thousands has millions of pairs."""

    resident = False


def case_control_pairs(blocks: Source[Block]) -> Source[Block]:
    """Return each case less each control of its set, as a row with an event."""
    parts = []
    for block in blocks.map(as_sets):
        cases = np.flatnonzero(block.response.y)
        pairs = np.cumsum(block.sets.by_row(block.sets.sizes - block.cases)[cases])
        cuts = np.flatnonzero(np.diff(pairs // PAIRS_A_BLOCK)) + 1
        parts += [(block, some) for some in np.split(cases, cuts)]
    return _Recomputed(parts).view(lambda part: _pairs(*part))


def _pairs(block: SetBlock, cases: Array) -> Block:
    own = np.searchsorted(block.sets.starts, cases, side="right") - 1
    counts = (block.sets.sizes - block.cases)[own]
    first_control = (block.sets.starts + block.cases)[own]
    earlier = np.cumsum(counts) - counts
    controls = np.arange(counts.sum()) + np.repeat(first_control - earlier, counts)
    X = block.X[np.repeat(cases, counts)]
    X = replace(X, dense=X.dense - block.X.dense.take(controls, axis=1))
    return Block(X, Response(np.ones(len(X), bool)))


def as_sets(block: Block) -> SetBlock:
    """Return a block of a conditional likelihood, with the type that says so."""
    assert isinstance(block, SetBlock)
    return block
