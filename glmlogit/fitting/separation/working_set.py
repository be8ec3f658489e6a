"""The working set of constraints in the search for a separating direction.

On large data it starts with the narrowest margins, and takes in others only if the direction
that was found violates them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from glmlogit.compute.linalg import Array
from glmlogit.design.blocks import Block, join
from glmlogit.fitting.objectives import Loss
from glmlogit.likelihoods.separable import SeparableLikelihood, separable

WORKING_ROWS = 1000  # margins taken in at a time; more if there are many coordinates
MAX_ENTRIES = 20_000_000

Rank = Callable[[Block], Array]


@dataclass(frozen=True)
class _Candidates:
    """At most `limit` margins, each as its row, its side, a key for its value, and its rank."""

    block: Block
    sides: Array
    keys: Array
    ranks: Array
    limit: int
    truncated: bool = False  # whether some were left out

    def best(self, known: Array) -> "_Candidates":
        """Return the distinct margins of lowest rank, without those whose keys are known."""
        distinct, first = np.unique(self.keys, return_index=True)
        new = first[~np.isin(distinct, known)]
        kept = new[np.argsort(self.ranks[new], kind="stable")[: self.limit]]
        return _Candidates(
            self.block[kept],
            self.sides[kept],
            self.keys[kept],
            self.ranks[kept],
            self.limit,
            self.truncated or len(new) > self.limit,
        )

    def __add__(self, other: "_Candidates") -> "_Candidates":
        both = _Candidates(
            join([self.block, other.block]),
            np.r_[self.sides, other.sides],
            np.r_[self.keys, other.keys],
            np.r_[self.ranks, other.ranks],
            self.limit,
            self.truncated or other.truncated,
        )
        return both.best(known=np.zeros(0))


def _candidates(
    likelihood: SeparableLikelihood,
    probe: Array,
    rank: Rank,
    limit: int,
    known: Array,
    block: Block,
) -> _Candidates:
    ranks = rank(block)
    sides, rows = np.nonzero(ranks < np.inf)
    keys = np.round(likelihood.margins(block, probe)[sides, rows] * 1e14)  # equal for equal margins
    return _Candidates(block[rows], sides, keys, ranks[sides, rows], limit).best(known)


class WorkingSet:
    """`rows` holds distinct margins, in the coordinates of a null space."""

    def __init__(self, loss: Loss, null: Array) -> None:
        size = null.shape[1]
        self.loss = loss
        self.null = null
        self.complete = False
        self.rows = np.zeros((0, size))
        self.keys = np.zeros(0)
        self.limit = max(WORKING_ROWS, min(2 * size**2, MAX_ENTRIES // size), 2 * size)

    def extend(self, rank: Rank) -> bool:
        """Take in the new margins of lowest finite rank. Return whether there was any."""
        if self.complete:
            return False
        likelihood = separable(self.loss.likelihood)
        probe = likelihood.blend(self.null)
        found = self.loss.blocks.total(
            partial(_candidates, likelihood, probe, rank, self.limit, self.keys)
        )
        self.complete = not (len(self.keys) or found.truncated)
        rows = likelihood.margin_rows(found.block, found.sides)
        null = sparse.csr_array(self.null)
        noise = likelihood.basis.rounding / 100 * (abs(rows) @ abs(null)).toarray()
        rows = (rows @ null).toarray()
        self.rows = np.vstack([self.rows, np.where(abs(rows) > noise, rows, 0)])
        self.keys = np.r_[self.keys, found.keys]
        return bool(len(found.keys))
