"""What the solver minimises: a loss summed over blocks, perhaps penalised, perhaps restricted."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np
from scipy.special import expit

from glmlogit.compute.linalg import LOST_PIVOT, Array, Cholesky, Subspace
from glmlogit.compute.sums import Source
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import Block
from glmlogit.families.response import Response
from glmlogit.likelihoods.base import Likelihood
from glmlogit.likelihoods.glm import GlmLikelihood


@dataclass(frozen=True)
class Point:
    theta: Array
    value: float
    gradient: Array
    information: Array | None
    exact: bool = True  # whether the information is the value's own Hessian
    whole_gradient: Array | None = None  # before any restriction


class Objective(Protocol):
    @property
    def extent(self) -> Array:
        """How far a unit of each θ can move η."""

    def __call__(self, theta: Array, curvature: bool) -> Point: ...


@dataclass(frozen=True)
class Loss:
    """The negative log-likelihood, without its constant, plus `ridge`/2 · ‖slopes‖²."""

    likelihood: Likelihood
    blocks: Source[Block]
    ridge: float = 0.0

    @property
    def extent(self) -> Array:
        return self.likelihood.extent

    def __call__(self, theta: Array, curvature: bool) -> Point:
        likelihood = self.likelihood
        value, score, parts = self.blocks.total(lambda b: likelihood.sums(b, theta, curvature))
        information, exact = likelihood.information(parts) if curvature else None, True
        if information is not None and not likelihood.family.concave:
            exact = Cholesky(information).damping < LOST_PIVOT
            information = (
                information if exact else likelihood.expected_information(self.blocks, theta)
            )
        if self.ridge:
            pull = self.ridge * likelihood.ridge(theta)
            value, score = value + theta @ pull / 2, score - pull
            if information is not None:
                information += self.ridge * likelihood.ridge(np.eye(len(theta)))
        return Point(theta, value, -score, information, exact)

    def value(self, theta: Array) -> float:
        """Return the value alone: infinite where θ is impossible."""
        value = float(self(theta, False).value)
        return np.inf if np.isnan(value) else value

    def under(self, design: WorkingBasis) -> "Loss":
        blocks = self.blocks.transform(partial(Block.under, design=design))
        return replace(self, likelihood=replace(self.likelihood, design=design), blocks=blocks)


@dataclass(frozen=True)
class Firth(Loss):
    """The logit's loss minus half the log-determinant of its information (Jeffreys' prior).

    Its score is that of the data with h/2 successes and h/2 failures added to each row, where h
    is the row's hat value. The information of those data stands in for its Hessian.
    """

    likelihood: GlmLikelihood

    def __call__(self, theta: Array, curvature: bool) -> Point:
        plain = super().__call__(theta, True)
        assert plain.information is not None
        factor = Cholesky(plain.information)
        if not factor.weakest:
            return replace(plain, value=np.inf)
        form = self.likelihood.design.raw_form(factor.inverse())
        score, parts = self.blocks.total(partial(self._added_sums, theta, form, curvature))
        information = plain.information + parts.matrix() if curvature else None
        value = plain.value - factor.log_determinant() / 2
        return Point(theta, value, plain.gradient - score, information, exact=False)

    def _added_sums(self, theta: Array, form: Array, curvature: bool, block: Block) -> Any:
        """Return the added outcomes' score Xᵀh(½ − μ) and, if asked, their information."""
        eta = self.likelihood.eta(block.X, block.offset, theta)
        mu = expit(eta)
        variance = mu * expit(-eta)
        size = 1 if block.response.size is None else block.response.size
        hat = size * variance * block.X.quadratic(form)
        return block.X.tdot(hat * (0.5 - mu)), block.X.gram(hat * variance) if curvature else None

    def added(self, block: Block, theta: Array, form: Array) -> Block:
        """Return the imaginary outcomes, given the raw form of the inverse information."""
        hat = self.likelihood.working_weights(block, theta) * block.X.quadratic(form)
        return replace(block, response=Response(hat / 2, hat))


@dataclass(frozen=True)
class Restricted:
    """An objective on a subspace, as a function of the free coordinates."""

    whole: Objective
    subspace: Subspace

    @property
    def extent(self) -> Array:
        return self.whole.extent[self.subspace.free]

    def __call__(self, theta: Array, curvature: bool) -> Point:
        point, subspace = self.whole(self.subspace.point(theta), curvature), self.subspace
        information = None if point.information is None else subspace.information(point.information)
        gradient = subspace.gradient(point.gradient)
        return Point(theta, point.value, gradient, information, point.exact, point.gradient)
