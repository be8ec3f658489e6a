"""The marginal loss as an objective for the solver: a sum over parts, with u integrated out."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import add
from glmlogit.compute.threads import ordered_map
from glmlogit.families.glm import GlmFamily
from glmlogit.families.negative_binomial import NegativeBinomial
from glmlogit.fitting.mixed.laplace import Sums, average_information, fixed_information, laplace
from glmlogit.fitting.mixed.modes import Conditional, Mode
from glmlogit.fitting.mixed.parts import MixedRows, Part, divide
from glmlogit.fitting.mixed.quadrature import points_by_term, quadrature
from glmlogit.fitting.solver import Point
from glmlogit.likelihoods.mixed import MixedLikelihood, Parameters

LARGE_COUNT = 1e5  # of events in one group
MAX_SCALE = 100.0  # a standard deviation of η that grows past this is taken to be infinite


@dataclass
class Marginal:
    """`points` is 1 for Laplace's approximation. Each search for modes starts at the last."""

    parts: list[Part]
    family: GlmFamily
    parameters: Parameters
    extent: Array
    points: int = 1
    modes: list[Mode] | None = None

    @classmethod
    def of(cls, likelihood: MixedLikelihood, rows: MixedRows, points: int = 1) -> "Marginal":
        parts = divide(rows)
        return cls(parts, likelihood.family, likelihood.parameters, likelihood.extent, points)

    def __call__(self, theta: Array, curvature: bool) -> Point:
        if not abs(theta[self.parameters.random]).max() < MAX_SCALE:
            return self._impossible(theta)
        point, modes = self._evaluate(theta, curvature, Conditional.mode)
        information = 0 if point.information is None else point.information.sum()
        if not np.isfinite(point.value + point.gradient.sum() + information):
            return self._impossible(theta)
        self.modes = modes
        return point

    @cached_property
    def large_counts(self) -> bool:
        """Whether Louis's identity would lose the information in a difference of large numbers."""
        events = (p.design.level_sums(1.0 * p.response.weighted(p.response.y)) for p in self.parts)
        return any(counts.max() > LARGE_COUNT for counts in events)

    @property
    def rough(self) -> bool:
        """Whether the information is only a guide for the solver."""
        return self.points == 1 or self.large_counts

    @property
    def terms(self) -> int:
        return len(self.parameters.blocks)

    @property
    def levels(self) -> Array:
        return np.zeros(len(self.extent), bool)

    def scale(self, value: float) -> float:
        return 1.0

    def nodes(self, points: int) -> int:
        """Return how many nodes a group would have with so many points, at the latest θ."""
        return max(
            (int(points_by_term(mode, points).prod()) for mode in self.modes or []), default=1
        )

    def modes_near(self, theta: Array) -> list[Mode]:
        """Return the modes at θ, which must be the solver's last step from the latest point."""
        beta = theta[: self.parameters.fixed]
        root = self.parameters.root(theta)

        def moved(mode: Mode) -> Mode:
            model = Conditional.given(mode.model.part, self.family_at(theta), beta, root)
            return model.after(mode)

        return list(ordered_map(moved, self.modes or []))

    def gradient_near(self, theta: Array) -> Array:
        """Return the gradient to first order in θ's distance from the latest point."""
        return self._evaluate(theta, False, Conditional.after)[0].gradient

    def fixed_information(self) -> Array | None:
        """Return the Hessian by β at the latest point, if it has a formula."""
        if self.points > 1 or len(self.parts[0].levels) > 1 or not self.modes:
            return None
        return np.sum(list(ordered_map(fixed_information, self.modes)), axis=0)

    def family_at(self, theta: Array) -> GlmFamily:
        if not self.parameters.overdispersed:
            return self.family
        shape = float(1 / theta[-1] ** 2) if theta[-1] else np.inf
        return cast(NegativeBinomial, self.family).with_shape(shape)

    def _evaluate(
        self, theta: Array, curvature: bool, find: Callable[..., Mode | None]
    ) -> tuple[Point, list[Mode]]:
        parameters = self.parameters
        family = self.family_at(theta)
        beta = theta[: parameters.fixed]
        root = parameters.root(theta)

        def of_part(i: int) -> tuple[list[Mode], Sums | None]:
            model = Conditional.given(self.parts[i], family, beta, root)
            mode = find(model, self.modes[i] if self.modes else None)
            if mode is None:
                return [], None
            if self.points == 1:
                sums = laplace(mode, parameters)
            else:
                sums = quadrature(mode, parameters, self.points, curvature and not self.rough)
            if curvature and self.rough:
                sums = sums._replace(information=average_information(mode, parameters))
            return [replace(mode)], sums  # a copy without the factorisation, which is large

        modes, sums = functools.reduce(add, ordered_map(of_part, list(range(len(self.parts)))))
        if sums is None or len(modes) < len(self.parts):
            return self._impossible(theta), modes
        return self._point(theta, Sums(*sums)), modes

    def _impossible(self, theta: Array) -> Point:
        return Point(theta, np.inf, np.full(len(theta), np.nan), np.eye(len(theta)))

    def _point(self, theta: Array, sums: Sums) -> Point:
        """Turn derivatives by Λ into those by θ."""
        random = self.parameters.random
        gradient = np.r_[sums.by_beta, sums.by_root[self.parameters.entries]]
        if self.rough and sums.information is not None:
            sums.information[random, random] += self._root_curvature(theta, sums.by_root)
        point = Point(theta, sums.value, gradient, sums.information, exact=not self.rough)
        return self._with_alpha(point, sums.by_alpha) if self.parameters.overdispersed else point

    def _with_alpha(self, point: Point, by_alpha: float) -> Point:
        """Add the terms in the counts alone, and turn derivatives by α into those by √α."""
        family = cast(NegativeBinomial, self.family_at(point.theta))
        responses = [part.response for part in self.parts]
        slope, curvature = np.sum([family.saturated_alpha_terms(r) for r in responses], axis=0)
        by_alpha += slope
        chain = 2 * point.theta[-1]
        if (information := point.information) is not None:
            information[-1, -1] += 0 if self.rough else curvature
            information[-1] *= chain
            information[:, -1] *= chain
            information[-1, -1] += 2 * (abs(by_alpha) if self.rough else by_alpha)
        value = point.value + sum(map(family.loss_of_counts, responses))
        return replace(point, value=value, gradient=np.r_[point.gradient, chain * by_alpha])

    def _root_curvature(self, theta: Array, by_root: Array) -> Array:
        """Return the absolute curvature that Σ = ΛΛᵀ adds. Near a boundary there is no other."""
        parameters = self.parameters
        j, k = parameters.entries
        by_covariance = (by_root * parameters.correlated) @ np.linalg.pinv(parameters.root(theta))
        values, vectors = np.linalg.eigh(np.nan_to_num(by_covariance + by_covariance.T) / 2)
        return ((vectors * abs(values)) @ vectors.T)[np.ix_(j, j)] * np.equal.outer(k, k)
