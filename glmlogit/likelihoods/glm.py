"""The generalised linear model, with one linear predictor."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.design.blocks import Block
from glmlogit.design.matrix import DesignMatrix
from glmlogit.families.glm import GlmFamily
from glmlogit.likelihoods.base import Likelihood


@dataclass(frozen=True)
class GlmLikelihood(Likelihood):
    """η = Xθ + offset."""

    family: GlmFamily

    has_one_predictor = True

    def slopes(self, theta: Array) -> Array:
        return theta

    def gather(self, by_predictor: Array) -> Array:
        return by_predictor

    def coefficients(self, theta: Array) -> Array:
        return self.design.coefficients(theta)

    def by_coefficient(self, by_column: Array, cutpoint: Any) -> Array:
        return by_column

    def lift(self, rows: Array) -> Array:
        return rows

    def row_scores(self, X: DesignMatrix, by_eta: Array) -> sparse.csr_array:
        return X.sparse(by_eta)

    @cached_property
    def extent(self) -> Array:
        return self.design.extent / self.family.unit

    @property
    def null_mean(self) -> float:
        return self.family.null_mean(self.totals)

    def start(self) -> Array:
        return self._constant(self.family.link.link(np.array(self.null_mean)))

    def sums(self, block: Block, theta: Array, curvature: bool) -> tuple[float, Array, Any]:
        loss, score, w = self.family.terms(self.eta(block.X, block.offset, theta), block.response)
        return loss.sum(), block.X.tdot(score), block.X.gram(w) if curvature else None

    def information(self, parts: Any) -> Array:
        return parts.matrix()

    def loss(self, block: Block, theta: Array) -> float:
        return self.family.terms(self.eta(block.X, block.offset, theta), block.response)[0].sum()

    def working_weights(self, block: Block, theta: Array) -> Array:
        return self.family.information(self.eta(block.X, block.offset, theta), block.response)

    def expected_information(self, blocks: Source[Block], theta: Array) -> Array:
        return blocks.total(lambda block: block.X.gram(self.working_weights(block, theta))).matrix()

    def muted(self, block: Block, certain: Array) -> Block:
        return block.reweighted(1.0 - self.family.settled(certain, block.response))

    def without(self, block: Block, certain: Array) -> Block:
        return block[~self.family.settled(certain, block.response)]

    def overlap(self, blocks: Source[Block]) -> Array:
        return blocks.total(lambda block: block.X.gram(1.0 * block.response.present)).matrix()
