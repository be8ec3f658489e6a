"""Blocks that keep groups whole, for likelihoods that are sums over groups and not over rows."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.sets import Sets
from glmlogit.data.parts import count_blocks
from glmlogit.design.blocks import Block, join
from glmlogit.design.prepare import FitData
from glmlogit.frame.groups import number_groups

VECTORS_A_ROW = 6  # beside the design: outcome, trials, weight, offset, group and position


@dataclass(frozen=True)
class GroupedBlock:
    """Whole groups, one after another. Within a group, rows keep the data's order."""

    block: Block
    sets: Sets
    groups: slice  # their places among all groups


def group_rows(data: FitData, columns: Sequence[str], what: str) -> list[GroupedBlock]:
    """Return the rows grouped by these columns, which must be among those that the fit reads.

    `what` names the model, in the refusal of data that doesn't fit in memory.
    """
    layout = data.basis.layout
    width = len(layout.dense) + len(layout.multipliers) + len(layout.groupings)
    data.rows.blocks.check_room(8 * (width + VECTORS_A_ROW) * data.row_counts.rows, what)
    groups = number_groups(data.rows.tables, columns)[0]
    positions = np.argsort(groups, kind="stable")
    edges = np.r_[0, np.cumsum(np.bincount(groups))]  # group g has the rows edges[g]:edges[g + 1]
    whole = join(data.rows.blocks.gathered())
    blocks = []
    for first, stop in itertools.pairwise(_cuts(edges, width)):
        rows = positions[edges[first] : edges[stop]]
        blocks.append(GroupedBlock(whole[rows], Sets.of(groups[rows]), slice(first, stop)))
    return blocks


def _cuts(edges: Array, width: int) -> list[int]:
    """Return the groups at which blocks of about equal size start, and the number of groups."""
    rows = int(edges[-1])
    even = np.linspace(0, rows, count_blocks(rows, width) + 1)
    return np.unique(np.searchsorted(edges, even)).tolist()
