"""The gamma family: positive amounts with a constant coefficient of variation, so V(μ) = μ²."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from glmlogit.compute.linalg import Array
from glmlogit.families import stirling
from glmlogit.families.base import Support
from glmlogit.families.glm import GlmFamily
from glmlogit.families.links import LOG_ROOT_2PI, Terms
from glmlogit.families.response import Response


@dataclass(frozen=True)
class Gamma(GlmFamily):
    name = label = "gamma"
    links = ("inverse", "log", "identity")
    canonical_link = "inverse"
    support: ClassVar = Support("amounts", zero=False)

    @property
    def concave(self) -> bool:
        return self.link_name != "identity"

    def variance(self, mu: Array) -> Array:
        return mu**2

    def variance_derivative(self, mu: Array) -> Array:
        return 2 * mu

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        ratio = y / mu
        return 2 * (ratio - 1 - np.log(ratio))

    def terms(self, eta: Array, response: Response) -> Terms:
        """With r = y/μ the loss is r − 1 − log r, and two links give it simple derivatives."""
        if self.link.is_identity:
            return super().terms(eta, response)
        ratio = response.y * (np.exp(-eta) if self.link.is_log else eta)
        excess = ratio - 1
        score, information = (excess, ratio) if self.link.is_log else (-excess / eta, 1 / eta**2)
        weighted = response.weighted
        return weighted(excess - np.log(ratio)), weighted(score), weighted(information)

    def information(self, eta: Array, response: Response) -> Array:
        if not self.link.is_log:
            return super().information(eta, response)
        return response.weighted(np.ones_like(eta))

    def cdf(self, y: Array, mu: Array, phi: Array) -> Array:
        return special.gammainc(1 / phi, y / (mu * phi))

    def saturated(self, response: Response) -> float:
        return -float(response.weighted(np.log(response.y)).sum())

    def loglik(self, deviance: float, saturated: float, rows: float, weight: float) -> float:
        """As in R, weights count rows here, and the shape ν is their total over the deviance."""
        shape = np.divide(weight, deviance)
        by_row = np.log(shape) / 2 - LOG_ROOT_2PI - stirling.remainder(shape) - 0.5
        return saturated + weight * float(by_row)
