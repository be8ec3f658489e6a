"""What a likelihood adds so that infinite estimates can be found, and their limit fitted.

A margin is a linear function of θ that a row's likelihood rises with. The data are separated if
some direction lowers no margin and raises one.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.design.blocks import Block
from glmlogit.likelihoods.base import Likelihood


@dataclass(frozen=True)
class SeparableLikelihood(Likelihood):
    @property
    def can_separate(self) -> bool:
        return self.family.separable

    @property
    def only_zeros_separate(self) -> bool:
        """Whether only rows with an outcome of 0 can be separated."""
        return False

    def margins(self, block: Block, direction: Array) -> Array:
        """Return how far a direction of θ moves each margin of each row."""
        return self.family.margins(self.eta(block.X, None, direction), block.response)

    def margin_rows(self, block: Block, sides: Array) -> sparse.csr_array:
        """Return one chosen margin of each row, as a combination of θ."""
        shape = self.slopes(self.start()).shape[:-1]
        rows = np.arange(len(block))
        units = np.eye(math.prod(shape)).reshape(-1, *shape, 1) * np.ones(len(block))
        by_eta = [self.family.margins(unit, block.response)[sides, rows] for unit in units]
        return self.row_scores(block.X, np.reshape(by_eta, (*shape, len(block))))

    def linear_margins(self, blocks: Source[Block]) -> tuple["SeparableLikelihood", Source[Block]]:
        """Return a model with the same separating directions, whose margins are linear in θ."""
        return self, blocks

    def moves(self, block: Block, direction: Array) -> Array:
        """Mark the margins that a direction changes."""
        return abs(self.margins(block, direction)) > self.tolerance(block.X, direction)

    def with_infinite_margins(self, block: Block, certain: Array) -> Block:
        """Return the same rows with the marked margins at infinity, where they cost nothing."""
        before = block.response.certain
        certain = certain if before is None else certain | before
        return replace(block, response=replace(block.response, certain=certain))

    def without_separated(self, block: Block, certain: Array) -> Block:
        """Return the block of the limiting model, without the rows that are predicted perfectly."""
        perfect = self.family.settled(certain, block.response)
        return self.with_infinite_margins(block, certain)[~perfect]

    def margin_gram(self, blocks: Source[Block]) -> Array:
        """Return a matrix whose null space holds the directions that move no margin."""
        plain = blocks.view(lambda block: Block(block.X, replace(block.response, weight=None)))
        return self.expected_information(plain, self.start())


def separable(likelihood: Likelihood) -> SeparableLikelihood:
    """Return a likelihood that `can_separate`, with the type that says so."""
    assert isinstance(likelihood, SeparableLikelihood)
    return likelihood
