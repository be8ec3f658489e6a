"""The generalised linear model, with one linear predictor."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import logsumexp

from glmlogit.compute.linalg import Array, Cholesky, Subspace
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Label
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import Block
from glmlogit.design.matrix import Gram
from glmlogit.design.recipe import Recipe
from glmlogit.errors import DataError
from glmlogit.families.base import Family
from glmlogit.families.glm import GlmFamily
from glmlogit.likelihoods.base import Likelihood
from glmlogit.likelihoods.separable import SeparableLikelihood

MAX_LIFTS = 60


@dataclass(frozen=True)
class GlmLikelihood(SeparableLikelihood):
    """η = Xθ + offset."""

    family: GlmFamily

    has_one_predictor = True

    @classmethod
    def for_model(
        cls,
        family: Family,
        recipe: Recipe,
        basis: WorkingBasis,
        rows: int,
        reference: Label | None,
    ) -> Likelihood:
        assert isinstance(family, GlmFamily)
        totals = recipe.outcome.totals_for(family)
        return cls(family.for_outcome(totals, rows), basis, totals, bool(recipe.spec.offsets))

    @property
    def null_mean(self) -> float:
        return self.family.null_mean(self.totals)

    def start(self) -> Array:
        return self._constant(self.family.null_eta(self.totals))

    def start_on(self, blocks: Source[Block]) -> Array:
        family = self.family
        intercept = self.basis.layout.intercept
        is_rate = family.link_name == "log" and not family.predicts_probability
        # A loss that is not convex needs the closer start that the outcomes themselves give.
        if intercept and self.has_offset and is_rate and family.concave:
            # The mean exposure keeps every row from starting high on the exponential.
            theta = self.start()
            theta[0] -= logsumexp(blocks.total(_log_exposure)) - np.log(self.totals[0])
            return theta
        if family.starts_from_data and (self.has_offset or not intercept):
            return self._start_from_outcomes(blocks)
        if family.has_two_branches:
            starts = self.start(), self._start_from_outcomes(blocks)
            return min(starts, key=lambda theta: blocks.total(partial(self.loss, theta=theta)))
        return super().start_on(blocks)

    def _start_from_outcomes(self, blocks: Source[Block]) -> Array:
        gram, right_side = blocks.total(self._normal_equations)
        theta = Cholesky(gram.matrix()).solve(right_side)
        if self.family.needs_positive_eta:
            all_free = Subspace.holding(theta, np.zeros(self.size, bool))
            theta = self._lifted(blocks, all_free, theta)
            self._check_positive_eta(blocks, theta)
        return theta

    def start_within(self, blocks: Source[Block], subspace: Subspace) -> Array:
        start = super().start_within(blocks, subspace)
        if not self.family.needs_positive_eta:
            return start
        return self._lifted(blocks, subspace, subspace.point(start))[subspace.free]

    def _lifted(self, blocks: Source[Block], subspace: Subspace, theta: Array) -> Array:
        """Seek a θ with η > 0 in every row. Least squares lifts the rows under a falling floor."""
        for lift in range(MAX_LIFTS):
            if self._has_positive_eta(blocks, theta):
                break
            floor = self.family.null_eta(self.totals) / 1.5**lift
            gram, right_side = blocks.total(partial(self._shortfall, theta, floor))
            factor = Cholesky(subspace.information(gram.matrix()))
            theta = theta + subspace.direction(factor.solve(subspace.gradient(right_side)))
        return theta

    def _check_positive_eta(self, blocks: Source[Block], theta: Array) -> None:
        if not self._has_positive_eta(blocks, theta):
            raise DataError(
                f"With the {self.family.link_name} link, no coefficients give every row a positive "
                "mean. Add an intercept, check the offset, or use link='log'."
            )

    def _has_positive_eta(self, blocks: Source[Block], theta: Array) -> bool:
        return not blocks.total(lambda block: (self.eta(block.X, block.offset, theta) <= 0).any())

    def _shortfall(self, theta: Array, floor: float, block: Block) -> tuple[Gram, Array]:
        shortfall = np.maximum(floor - self.eta(block.X, block.offset, theta), 0)
        # The other rows have just enough weight to hold what the low ones don't determine.
        return block.X.gram(np.where(shortfall > 0, 1, 1e-6)), block.X.tdot(shortfall)

    def _normal_equations(self, block: Block) -> tuple[Gram, Array]:
        """Return XᵀWX and XᵀWz for a step of IRLS that starts from the outcomes themselves."""
        eta = self.family.starting_eta(block.response, self.totals)
        w = self.family.information(eta, block.response)
        linear = eta if block.offset is None else eta - block.offset
        return block.X.gram(w), block.X.tdot(w * linear + self.family.score(eta, block.response))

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

    @property
    def reports_observed_information(self) -> bool:
        return self.family.canonical

    def null_weights(self, block: Block) -> Array:
        eta = np.full(len(block), self.family.null_eta(self.totals))
        return self.family.information(eta, block.response)

    @property
    def only_zeros_separate(self) -> bool:
        return self.family.only_zeros_separate

    def with_infinite_margins(self, block: Block, certain: Array) -> Block:
        return block.reweighted(1.0 - self.family.settled(certain, block.response))

    def without_separated(self, block: Block, certain: Array) -> Block:
        settled = self.family.settled(certain, block.response)
        if not self.family.can_vanish:
            return block[~settled]
        # These rows stay, with a mean of 0, since they still have residuals.
        offset = 0.0 if block.offset is None else block.offset
        return replace(block, offset=np.where(settled, -np.inf, offset))

    def margin_gram(self, blocks: Source[Block]) -> Array:
        return blocks.total(lambda block: block.X.gram(1.0 * block.response.present)).matrix()


def _log_exposure(block: Block) -> list[float]:
    """Return the log of the block's weighted sum of exp(offset)."""
    assert block.offset is not None
    size = block.response.size
    top = block.offset.max(initial=-np.inf)
    exposure = np.exp(block.offset - top)
    return [top + np.log(exposure.sum() if size is None else size @ exposure)]
