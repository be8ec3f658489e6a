"""The inverse Gaussian family: positive amounts with a long right tail, and V(μ) = μ³."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.families.base import Support
from glmlogit.families.glm import GlmFamily
from glmlogit.families.response import Response


@dataclass(frozen=True)
class InverseGaussian(GlmFamily):
    name = "inverse_gaussian"
    label = "inverse Gaussian"
    links = ("1/mu^2", "log", "inverse", "identity")
    canonical_link = "1/mu^2"
    support: ClassVar = Support("amounts", zero=False)

    def variance(self, mu: Array) -> Array:
        return mu**3

    def variance_derivative(self, mu: Array) -> Array:
        return 3 * mu**2

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        return np.where(mu > 0, (y / mu - 1) ** 2 / y, np.nan)

    def saturated(self, response: Response) -> float:
        return -1.5 * float(response.weighted(np.log(response.y)).sum())

    def loglik(self, deviance: float, saturated: float, rows: float, weight: float) -> float:
        """As in R, weights count rows here, and φ is the deviance over their total."""
        return saturated - weight / 2 * (float(np.log(2 * np.pi * deviance / weight)) + 1)
