"""The inverse Gaussian family: positive amounts with a long right tail, and V(μ) = μ³."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy import special

from glmlogit.compute.linalg import Array
from glmlogit.families.base import Support, Totals
from glmlogit.families.glm import GlmFamily
from glmlogit.families.links import Terms
from glmlogit.families.response import Response


@dataclass(frozen=True)
class InverseGaussian(GlmFamily):
    """The deviance stays finite as μ grows, so under the inverse link the optimum can be at η = 0.

    Under 1/μ² it is inside, but Newton's steps can jam against that edge on their way. Either is
    then found behind a log barrier, whose height is `barrier`.
    """

    barrier: float = 0.0

    name = "inverse_gaussian"
    label = "inverse Gaussian"
    links = ("1/mu^2", "log", "inverse", "identity")
    canonical_link = "1/mu^2"
    support: ClassVar = Support("amounts", zero=False)

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        return (0, None) if self.link_name in ("1/mu^2", "inverse") else (None, None)

    def with_barrier(self, barrier: float, totals: Totals) -> Self:
        return replace(self, barrier=barrier)

    def slack(self, eta: Array) -> Array:
        """Under either link, this is in proportion to 1/μ."""
        return np.sign(eta) * self.mean(np.array(self.unit)) / self.mean(abs(eta))

    def terms(self, eta: Array, response: Response) -> Terms:
        """Close to η = 0 and beyond, the barrier is a parabola, so that any start will do."""
        if not self.barrier:
            return super().terms(eta, response)
        inside = np.maximum(eta, self.unit * self.barrier / 1000)
        loss, score, information = self._terms_near_edge(inside, response)
        height = self.barrier * self.scale
        loss = loss - height * np.log(inside)
        score = score + height / inside
        information = information + height / inside**2
        past = eta - inside
        loss = loss - score * past + information * past**2 / 2
        return loss, score - information * past, information

    def _terms_near_edge(self, eta: Array, response: Response) -> Terms:
        """Under the inverse link the loss is a parabola, which the general formulas blur near 0."""
        if self.canonical:
            return super().terms(eta, response)
        score = response.weighted(1 - response.y * eta)
        return score * (1 / response.y - eta) / 2, score, response.weighted(response.y)

    def variance(self, mu: Array) -> Array:
        return mu**3

    def variance_derivative(self, mu: Array) -> Array:
        return 3 * mu**2

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        return np.where(mu > 0, (y / mu - 1) ** 2 / y, np.nan)

    def cdf(self, y: Array, mu: Array, phi: Array) -> Array:
        root = np.sqrt(phi * y)
        reflected = np.exp(2 / (mu * phi) + special.log_ndtr(-(y / mu + 1) / root))
        return special.ndtr((y / mu - 1) / root) + reflected

    def saturated(self, response: Response) -> float:
        return -1.5 * float(response.weighted(np.log(response.y)).sum())

    def loglik(self, deviance: float, saturated: float, rows: float, weight: float) -> float:
        """As in R, weights count rows here, and φ is the deviance over their total."""
        return saturated - weight / 2 * (float(np.log(2 * np.pi * deviance / weight)) + 1)
