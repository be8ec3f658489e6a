"""The negative binomial's derivatives by α = 1/θ, in forms that hold down to α = 0.

Minus the log-likelihood is half the deviance, less the saturated model's log-likelihood. The
second part depends on the counts alone, so it is taken once for each distinct count.
"""

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.families import stirling

SERIES_BELOW = 1e-3


def of_deviance(y: Array, mu: Array, alpha: float) -> tuple[Array, Array]:
    """Return the first two derivatives of each row's half deviance.

    With the score r = (y − μ)/(1 + αμ), the first is −r²·q(αr), where q is `_log_remainder`.
    """
    shrunk = 1 / (1 + alpha * mu)
    r = (y - mu) * shrunk
    q, q_slope = _log_remainder(np.maximum(alpha * r, -1 + 1e-16))
    squares = r * r
    return -squares * q, squares * shrunk * (2 * mu * q - r * q_slope)


def of_terms(y: Array, mu: Array, alpha: float) -> tuple[Array, Array]:
    """Return the derivatives of each row's score and information about η."""
    shrunk = 1 / (1 + alpha * mu)
    factor = mu * shrunk**2
    return -factor * (y - mu), factor * (y - 2 * mu * (1 + alpha * y) * shrunk)


def of_saturated(y: Array, alpha: float) -> tuple[Array, Array]:
    """Return the first two derivatives of minus each count's saturated log-likelihood."""
    theta = 1 / max(alpha, 1e-30)
    sizes = theta + np.append(y, 0)
    first = stirling.remainder_slope(sizes)
    second = stirling.remainder_curvature(sizes)
    first = first[:-1] - first[-1]
    second = second[:-1] - second[-1]
    shrunk = y / (1 + alpha * y)
    return theta**2 * first + shrunk / 2, -(theta**3) * (2 * first + theta * second) - shrunk**2 / 2


def log_rising(y: Array, alpha: float) -> Array:
    """Return Σ log(1 + jα) over j < y, by Stirling's formula."""
    theta = 1 / max(alpha, 1e-30)
    x = alpha * y
    remainder = stirling.remainder(y + theta) - stirling.remainder(theta)
    return (y - 0.5) * np.log1p(x) - x * y * _log_remainder(x)[0] + remainder


def _log_remainder(x: Array) -> tuple[Array, Array]:
    """Return q(x) = (x − log(1 + x)) / x², and its derivative."""
    q = (x - np.log1p(x)) / (x * x)
    slope = (1 / (1 + x) - 2 * q) / x
    small = abs(x) < SERIES_BELOW
    x = x[small]
    q[small] = 1 / 2 - x * (1 / 3 - x * (1 / 4 - x * (1 / 5 - x / 6)))
    slope[small] = -1 / 3 + x * (2 / 4 - x * (3 / 5 - x * 4 / 6))
    return q, slope
