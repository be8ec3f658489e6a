"""What the solver minimises: a loss summed over blocks, perhaps penalised, perhaps restricted."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from glmlogit.compute.linalg import LOST_PIVOT, Array, Cholesky, Subspace
from glmlogit.compute.sums import Source
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import Block
from glmlogit.families.base import Family
from glmlogit.fitting.penalties import Penalty
from glmlogit.fitting.solver import Objective, Point
from glmlogit.likelihoods.base import Likelihood


@dataclass(frozen=True)
class Loss:
    """The negative log-likelihood, without its constant, plus a penalty."""

    likelihood: Likelihood
    blocks: Source[Block]
    penalty: Penalty = field(default_factory=Penalty)

    @property
    def extent(self) -> Array:
        return self.likelihood.extent

    @property
    def levels(self) -> Array:
        return self.likelihood.levels

    @property
    def is_quadratic(self) -> bool:
        """Whether this is plain least squares, whose information is the same at every θ."""
        family = self.likelihood.family
        return family.has_constant_variance and family.link.is_identity and not self.penalty.shrinks

    def scale(self, value: float) -> float:
        return self.likelihood.family.scale_at(value)

    def __call__(self, theta: Array, curvature: bool) -> Point:
        point = self._unpenalised(theta, curvature or self.penalty.needs_information)
        return self.penalty.added_to(point, self.likelihood, self.blocks, curvature)

    def _unpenalised(self, theta: Array, curvature: bool) -> Point:
        likelihood = self.likelihood
        value, score, parts = self.blocks.total(lambda b: likelihood.sums(b, theta, curvature))
        if not curvature:
            return Point(theta, value, -score, None)
        observed = likelihood.information(parts)
        if likelihood.family.concave or Cholesky(observed).damping < LOST_PIVOT:
            return Point(theta, value, -score, observed)
        # The observed information is not positive definite here, so use Fisher scoring.
        expected = likelihood.expected_information(self.blocks, theta)
        return Point(theta, value, -score, expected, exact=False)

    def value(self, theta: Array) -> float:
        """Return the value alone: infinite where θ is impossible."""
        value = float(self(theta, False).value)
        return np.inf if np.isnan(value) else value

    def expected_information(self, theta: Array) -> Array:
        return self.likelihood.expected_information(self.blocks, theta)

    def null_start(self) -> Array:
        return self.likelihood.start_on(self.blocks)

    def with_family(self, family: Family) -> "Loss":
        return replace(self, likelihood=replace(self.likelihood, family=family))

    def with_basis(self, basis: WorkingBasis) -> "Loss":
        blocks = self.blocks.transform(partial(Block.with_basis, basis=basis))
        return replace(self, likelihood=replace(self.likelihood, basis=basis), blocks=blocks)


@dataclass(frozen=True)
class Restricted:
    """An objective on a subspace, as a function of the free coordinates."""

    whole: Objective
    subspace: Subspace

    @property
    def extent(self) -> Array:
        return self.whole.extent[self.subspace.free]

    @property
    def levels(self) -> Array:
        return self.whole.levels[self.subspace.free]

    def scale(self, value: float) -> float:
        return self.whole.scale(value)

    def __call__(self, theta: Array, curvature: bool) -> Point:
        subspace = self.subspace
        point = self.whole(subspace.point(theta), curvature)
        information = None if point.information is None else subspace.information(point.information)
        gradient = subspace.gradient(point.gradient)
        return Point(theta, point.value, gradient, information, point.exact, point.gradient)
