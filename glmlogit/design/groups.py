"""Blocks that keep groups whole, for likelihoods that are sums over groups and not over rows."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Memory
from glmlogit.data.parts import count_blocks
from glmlogit.design.blocks import Block, join
from glmlogit.design.prepare import FitData
from glmlogit.frame.groups import number_groups

VECTORS_A_ROW = 6  # beside the design: outcome, trials, weight, offset, group and position


@dataclass(frozen=True)
class GroupedBlock:
    """Whole groups, one after another. Within a group, rows keep the data's order."""

    block: Block
    starts: Array  # each group's first row in the block
    groups: slice  # their places among all groups

    @cached_property
    def sizes(self) -> Array:
        return np.diff(self.starts, append=len(self.block))

    def sum_by_group(self, by_row: Array) -> Array:
        """Return each group's sum, along the last axis."""
        return np.add.reduceat(by_row, self.starts, axis=-1)

    def repeat_by_row(self, by_group: Array) -> Array:
        """Return each row's group's value, along the last axis."""
        return np.repeat(by_group, self.sizes, axis=-1)


@dataclass(frozen=True)
class GroupedRows:
    """The fitted rows in memory, sorted by group."""

    blocks: Memory[GroupedBlock]
    labels: pd.Index  # of the groups, in their order
    positions: Array  # of each sorted row among the fitted rows

    def by_row(self, function: Callable[[GroupedBlock], Array]) -> Array:
        """Return a result for each row, on the last axis, in the data's order."""
        in_groups = self.blocks.concatenated(function)
        result = np.empty_like(in_groups)
        result[..., self.positions] = in_groups
        return result


def group_rows(data: FitData, columns: Sequence[str], what: str) -> GroupedRows:
    """Return the rows grouped by these columns, which must be among those that the fit reads.

    `what` names the model, in the refusal of data that doesn't fit in memory.
    """
    layout = data.basis.layout
    width = len(layout.dense) + len(layout.multipliers) + len(layout.groupings)
    data.rows.blocks.check_room(8 * (width + VECTORS_A_ROW) * data.row_counts.rows, what)
    groups, labels = number_groups(data.rows.tables, columns)
    positions = np.argsort(groups, kind="stable")
    edges = np.r_[0, np.cumsum(np.bincount(groups))]  # group g has the rows edges[g]:edges[g + 1]
    whole = join(data.rows.blocks.gathered())
    blocks = []
    for first, stop in itertools.pairwise(_cuts(edges, width)):
        block = whole[positions[edges[first] : edges[stop]]]
        blocks.append(GroupedBlock(block, edges[first:stop] - edges[first], slice(first, stop)))
    return GroupedRows(Memory(blocks), labels, positions)


def _cuts(edges: Array, width: int) -> list[int]:
    """Return the groups at which blocks of about equal size start, and the number of groups."""
    rows = int(edges[-1])
    even = np.linspace(0, rows, count_blocks(rows, width) + 1)
    return np.unique(np.searchsorted(edges, even)).tolist()
