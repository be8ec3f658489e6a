"""The Gaussian family: linear regression, with V(μ) = 1."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.families.base import Support, Totals
from glmlogit.families.glm import GlmFamily
from glmlogit.families.links import LINKS, Terms
from glmlogit.families.response import Response

LEAST_START = 0.01  # of the outcome's standard deviation


@dataclass(frozen=True)
class Gaussian(GlmFamily):
    name = "gaussian"
    label = "Gaussian"
    links = ("identity", "log", "inverse")
    canonical_link = "identity"
    titles: ClassVar = {"identity": "linear regression"}
    support = Support("amounts", negative=True)
    mean_range = (-np.inf, np.inf)
    range_link = LINKS["identity"]
    has_constant_variance = True

    @property
    def can_vanish(self) -> bool:
        return self.link.is_log

    def starting_mean(self, totals: Totals) -> float:
        """Under the log link, some rows can have a positive mean although the outcome has none."""
        mean = self.null_mean(totals)
        deviation = float(np.sqrt(totals[2] / totals[0]))
        return deviation if self.link.is_log and mean < LEAST_START * deviation else mean

    def variance(self, mu: Array) -> Array:
        return np.ones_like(mu)

    def variance_derivative(self, mu: Array) -> Array:
        return np.zeros_like(mu)

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        return (y - mu) ** 2

    def terms(self, eta: Array, response: Response) -> Terms:
        if not self.canonical:
            return super().terms(eta, response)
        residual = response.y - eta
        score = response.weighted(residual)
        return score * residual / 2, score, response.weighted(np.ones_like(eta))

    def saturated(self, response: Response) -> float:
        """Weights are precisions: a row's variance is φ / w."""
        return 0.0 if response.weight is None else float(np.log(response.weight).sum()) / 2

    def loglik(self, deviance: float, saturated: float, rows: float, weight: float) -> float:
        """The likelihood is greatest at φ = deviance / rows."""
        return saturated - rows / 2 * (float(np.log(2 * np.pi * deviance / rows)) + 1)

    def r_squared(
        self, deviance: float, null_deviance: float, null_loglik: float, n: float
    ) -> dict[str, float]:
        return {"r2": float(1 - np.divide(deviance, null_deviance))}
