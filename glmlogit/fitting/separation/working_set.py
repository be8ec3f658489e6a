"""The working set of constraints in the search for a separating direction.

On large data it starts with the narrowest, and takes in others only if they contradict the
cone's answer.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.design.blocks import Block, join
from glmlogit.fitting.objectives import Loss
from glmlogit.likelihoods.separable import SeparableLikelihood, separable

WORKING_ROWS = 1000  # margins taken in at a time; more if there are many coordinates
MAX_ENTRIES = 20_000_000

Rank = Callable[[Block], Array]


@dataclass(frozen=True)
class _Offer:
    """At most `most` margins, each as its row, its side, a key for its value, and its rank."""

    block: Block
    sides: Array
    keys: Array
    ranks: Array
    most: int
    cut: bool = False

    def best(self, known: Array) -> "_Offer":
        distinct, first = np.unique(self.keys, return_index=True)
        new = first[~np.isin(distinct, known)]
        kept = new[np.argsort(self.ranks[new], kind="stable")[: self.most]]
        sides, keys, ranks = self.sides[kept], self.keys[kept], self.ranks[kept]
        return _Offer(
            self.block[kept], sides, keys, ranks, self.most, self.cut or len(new) > self.most
        )

    def __add__(self, other: "_Offer") -> "_Offer":
        sides, keys = np.r_[self.sides, other.sides], np.r_[self.keys, other.keys]
        block, ranks = join([self.block, other.block]), np.r_[self.ranks, other.ranks]
        return _Offer(block, sides, keys, ranks, self.most, self.cut or other.cut).best(keys[:0])


def _offer(
    likelihood: SeparableLikelihood, probe: Array, rank: Rank, most: int, known: Array, block: Block
) -> _Offer:
    ranks = rank(block)
    sides, rows = np.nonzero(ranks < np.inf)
    keys = np.round(likelihood.margins(block, probe)[sides, rows] * 1e14)  # equal for equal margins
    return _Offer(block[rows], sides, keys, ranks[sides, rows], most).best(known)


class WorkingSet:
    """`rows` holds distinct margins, in the coordinates of a null space."""

    def __init__(self, loss: Loss, null: Array) -> None:
        size = null.shape[1]
        self.loss, self.null, self.complete = loss, null, False
        self.rows, self.keys = np.zeros((0, size)), np.zeros(0)
        self.most = max(WORKING_ROWS, min(2 * size**2, MAX_ENTRIES // size), 2 * size)

    def draw(self, rank: Rank) -> bool:
        """Take in the new margins of lowest finite rank. Return whether there was any."""
        if self.complete:
            return False
        likelihood = separable(self.loss.likelihood)
        probe = likelihood.blend(self.null)
        offer = self.loss.blocks.total(
            partial(_offer, likelihood, probe, rank, self.most, self.keys)
        )
        self.complete = not (len(self.keys) or offer.cut)
        rows = likelihood.margin_rows(offer.block, offer.sides)
        noise = likelihood.basis.rounding / 100 * (abs(rows) @ abs(self.null))
        rows = rows @ self.null
        self.rows = np.vstack([self.rows, np.where(abs(rows) > noise, rows, 0)])
        self.keys = np.r_[self.keys, offer.keys]
        return bool(len(offer.keys))
