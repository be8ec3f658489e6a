"""The negative binomial's loss as a function of α = 1/θ, in forms that hold down to α = 0.

    ℓ = (y + 1/α)·log(1 + αμ) − yη − Σ log(1 + jα) for j < y

The last sum does not involve η, so it is taken once for each distinct count.
"""

from dataclasses import dataclass

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.families import stirling
from glmlogit.families.glm import GlmFamily
from glmlogit.families.response import Response

SERIES_BELOW = 1e-3
MAX_LOG_MEAN = 100  # the cube of a larger mean would overflow


def loss_slope(family: GlmFamily, eta: Array, response: Response) -> Array:
    """Return dℓ/dα, without the sum over j."""
    mu, alpha = _mean_and_alpha(family, eta, response)
    x = alpha * mu
    return response.weighted((response.y - mu) * mu / (1 + x) + mu**2 * _log_gap(x))


def loss_curvature(family: GlmFamily, eta: Array, response: Response) -> Array:
    """Return d²ℓ/dα², without the sum over j."""
    mu, alpha = _mean_and_alpha(family, eta, response)
    x = alpha * mu
    return response.weighted(mu**3 * _log_gap_slope(x) - (response.y - mu) * (mu / (1 + x)) ** 2)


def term_slopes(family: GlmFamily, eta: Array, response: Response) -> tuple[Array, Array]:
    """Return the derivatives by α of each row's score and information."""
    mu, alpha = _mean_and_alpha(family, eta, response)
    y = response.y
    shrunk = 1 / (1 + alpha * mu)
    score = -(y - mu) * mu * shrunk**2
    w = mu * shrunk**2 * (y - 2 * mu * (1 + alpha * y) * shrunk)
    return response.weighted(score), response.weighted(w)


def rough_information(family: GlmFamily, eta: Array, response: Response) -> float:
    """Return α's information as it is for large counts, or for a small α."""
    mu, alpha = _mean_and_alpha(family, eta, response)
    return float(response.weighted((mu / (1 + alpha * mu)) ** 2).sum() / 2)


def _mean_and_alpha(family: GlmFamily, eta: Array, response: Response) -> tuple[Array, float]:
    assert family.shape
    mu = np.exp(np.minimum(eta, MAX_LOG_MEAN))
    return mu if response.trials is None else mu * response.trials, 1 / family.shape


def _log_gap(x: Array) -> Array:
    """Return (x − log(1 + x)) / x²."""
    series = 1 / 2 - x * (1 / 3 - x * (1 / 4 - x * (1 / 5 - x / 6)))
    return np.where(x < SERIES_BELOW, series, (x - np.log1p(x)) / x**2)


def _log_gap_slope(x: Array) -> Array:
    series = -1 / 3 + x * (2 / 4 - x * (3 / 5 - x * 4 / 6))
    return np.where(x < SERIES_BELOW, series, (1 / (1 + x) - 2 * _log_gap(x)) / x)


@dataclass(frozen=True)
class CountTable:
    """The distinct counts, and their weights."""

    counts: Array
    weights: Array

    @classmethod
    def of(cls, response: Response) -> "CountTable":
        counts, which = np.unique(response.y, return_inverse=True)
        return cls(counts.astype(float), np.bincount(which, response.weight))

    def loss(self, alpha: float) -> tuple[float, float, float]:
        """Return −ΣΣ log(1 + jα), and its first and second derivatives."""
        value, slope, curvature = -np.dot(_log_rising(self.counts, alpha), self.weights)
        return value, slope, curvature


def _log_rising(y: Array, alpha: float) -> list[Array]:
    """Return Σ log(1 + jα) for j < y, by Stirling's formula, with its first two derivatives."""
    x = alpha * y
    q = 1 / (1 + x)
    theta = 1 / max(alpha, 1e-30)
    remainder, first, second = (
        f(y + theta) - f(theta)
        for f in (stirling.remainder, stirling.remainder_slope, stirling.remainder_curvature)
    )
    value = (y - 0.5) * np.log1p(x) - x * y * _log_gap(x) + remainder
    slope = y**2 * _log_gap(x) - y * q / 2 - theta**2 * first
    curvature = y**3 * _log_gap_slope(x) + (y * q) ** 2 / 2
    return [value, slope, curvature + theta**3 * (2 * first + theta * second)]
