"""What the binomial and Poisson families share: a loss that is linear in two counts.

A row's loss is events·(−log μ) + others·b(η). For the binomial, the others are the failures and
b = −log(1 − μ). For the Poisson, they are 1 and b = μ. Both parts are computed from η, so the
tails keep their digits and no probability is ever clipped.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.special import gammaln, xlogy

from glmlogit.compute.linalg import Array
from glmlogit.families.base import Family, Totals
from glmlogit.families.glm import GlmFamily
from glmlogit.families.links import Terms
from glmlogit.families.response import Response

EDGE = 1e-12  # how near η may come to one of its bounds, in the family's unit


@dataclass(frozen=True)
class DiscreteFamily(GlmFamily):
    """Under some links the optimum can lie on a bound of η, and is found with a log barrier.

    `barrier` adds that many imaginary outcomes to each observation, of the kind that pushes η
    away from the bound. Past the bound the loss is a parabola, with a curvature of at least
    `stiffness` / `barrier`, so that it is finite for every η.
    """

    barrier: float = 0.0
    stiffness: float = 0.0

    estimates_dispersion: ClassVar[bool] = False
    link_bounds: ClassVar[dict[str, tuple[float | None, float | None]]]
    starts_from_data: ClassVar[bool] = False

    # These replace the defaults for a measured amount.
    r_squared = Family.r_squared
    total_information = Family.total_information
    scale_at = Family.scale_at

    @property
    def information_unit(self) -> float:
        return 1.0

    @abstractmethod
    def counts(self, response: Response) -> tuple[Array, Array]:
        """Return each row's events and others, before weights."""

    @abstractmethod
    def other_terms(self, eta: Array) -> Terms:
        """Return b(η), −b′(η) and b″(η)."""

    def for_outcome(self, totals: Totals, rows: int) -> Self:
        """Where η is bounded below, it has the unit of the mean or of its root."""
        return self if self.bounds[0] is None else replace(self, unit=self.null_eta(totals))

    @property
    def concave(self) -> bool:
        return self.link.log_concave

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        return self.link_bounds.get(self.link_name, (None, None))

    @property
    def separable(self) -> bool:
        return self.bounds[0] is None

    def inside(self, eta: Array, edge: float = EDGE) -> Array:
        low, high = self.bounds
        if low is not None:
            eta = np.maximum(eta, low + edge * self.unit)
        return eta if high is None else np.minimum(eta, high - edge)

    def slack(self, eta: Array) -> Array:
        low, high = self.bounds
        below = np.inf if low is None else (eta - low) / self.unit
        above = np.inf if high is None else high - eta
        return np.minimum(below, above)

    def with_barrier(self, barrier: float, totals: Totals) -> Self:
        return replace(self, barrier=barrier, stiffness=sum(totals) / self.unit)

    def contradicts_bound(self, eta: Array, response: Response, totals: Totals) -> Array:
        events, others = self.counts(response)
        return np.where(self.mean(eta) < self.null_mean(totals), events, others) > 0

    def terms(self, eta: Array, response: Response) -> Terms:
        if self.barrier:
            return self._terms_with_barrier(eta, response)
        return self._terms(eta, response, *self.counts(response))

    def _terms(self, eta: Array, response: Response, events: Array, others: Array) -> Terms:
        parts = zip(self.link.minus_log_mean(eta), self.other_terms(eta), strict=True)
        loss, score, information = (response.weighted(events * a + others * b) for a, b in parts)
        return loss, score, information

    def _terms_with_barrier(self, eta: Array, response: Response) -> Terms:
        events, others = self.counts(response)
        low, high = self.bounds
        imaginary = self.barrier * (1 if response.trials is None else response.trials)
        if low is not None:
            events = events + imaginary * self.mean(np.array(self.unit))
        if high is not None:
            others = others + imaginary
        inside = self.inside(eta, self.barrier / 1000)
        loss, score, information = self._terms(inside, response, events, others)
        past = eta - inside
        least = (past != 0) * self.stiffness / (self.barrier * self.unit)
        information = np.maximum(information, least)
        loss = loss - score * past + information * past**2 / 2
        return loss, score - information * past, information

    def information(self, eta: Array, response: Response) -> Array:
        """μ′²/V is the product of the two parts' slopes, μ′/μ and b′."""
        eta = self.inside(eta)
        weight = -self.link.minus_log_mean(eta)[1] * self.other_terms(eta)[1]
        return weight if response.size is None else weight * response.size


def divergence(count: Array, log_mean: Array) -> Array:
    """Return count·log(count / mean) − count + mean, in a form whose terms can't cancel."""
    gap = log_mean - np.log(count)
    return np.where(count > 0, count * (np.expm1(gap) - gap), np.exp(log_mean))


def log_poisson_mode(count: Array) -> Array:
    """Return log(kᵏ e⁻ᵏ / k!), by Stirling's series where the exact terms would cancel."""
    exact = xlogy(count, count) - count - gammaln(count + 1)
    return np.where(count < 1e4, exact, -0.5 * np.log(2 * np.pi * count) - 1 / (12 * count))
