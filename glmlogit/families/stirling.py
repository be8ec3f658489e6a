"""Stirling's remainder r(x) = log Γ(x) − (x − ½)·log x + x − ½·log 2π, and its derivatives.

Differences of log Γ lose all their digits at a large x. Written with r, they keep them.
"""

import numpy as np
from scipy import special

from glmlogit.compute.linalg import Array
from glmlogit.families.links import LOG_ROOT_2PI

SERIES_FROM = 30.0  # where four terms of the series are more accurate than the exact form


def remainder(x: Array | float) -> Array:
    z = 1 / x
    series = z * (1 / 12 - z**2 * (1 / 360 - z**2 * (1 / 1260 - z**2 / 1680)))
    exact = special.gammaln(x) - (x - 0.5) * np.log(x) + x - LOG_ROOT_2PI
    return np.where(x < SERIES_FROM, exact, series)


def remainder_slope(x: Array | float) -> Array:
    z = 1 / x
    series = -(z**2) * (1 / 12 - z**2 * (1 / 120 - z**2 * (1 / 252 - z**2 / 240)))
    return np.where(x < SERIES_FROM, special.digamma(x) - np.log(x) + z / 2, series)


def remainder_curvature(x: Array | float) -> Array:
    z = 1 / x
    series = z**3 * (1 / 6 - z**2 * (1 / 30 - z**2 * (1 / 42 - z**2 / 30)))
    return np.where(x < SERIES_FROM, special.zeta(2, x) - z - z**2 / 2, series)
