"""The distribution of the largest |t| in a family of comparisons.

Its tail is one comparison's tail times an *inflation*, which rises from 1 at t = 0 towards the
number of comparisons. Computing only that factor keeps the digits of a tiny p-value.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import Chebyshev
from scipy import special

from glmlogit.compute.linalg import Array
from glmlogit.inference.estimates import Errors

Inflation = Callable[[Array], Array]  # w ↦ P(max |Z| > w) / P(|Z₁| > w), for standard normals

FAR = 15.0  # beyond this, the inflation of all pairs is their number, to 13 digits
DEGREE = 160  # of the polynomial that interpolates it
POINTS = 2**14  # of the integral for correlated comparisons
JITTER = 1e-9  # independent variance, which breaks ties between comparisons that are the same
NORMAL_DF = 1e12
NODES = np.arange(-4.6, 3, 0.025)  # of the trapezoidal rule over the estimated scale
MAX_STEPS = 30


@cache
def of_all_pairs(levels: int) -> Inflation:
    """Return the inflation for all differences between independent means, as Tukey's method has.

    With the greatest of k means at z, the range exceeds √2·w if another lies under z − √2·w. So
    its tail is k∫φ(z)Φ(z)ᵏ⁻¹[1 − (1 − Φ(z − √2·w)/Φ(z))ᵏ⁻¹]dz.
    """
    z, step = np.linspace(-8, 20, 281, retstep=True)
    below = special.ndtr(z)
    greatest = levels * below ** (levels - 1) * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)

    def log_inflation(w: Array) -> Array:
        far_below = special.ndtr(z - np.sqrt(2) * w[:, None]) / below
        some = -np.expm1(special.xlog1py(levels - 1, -far_below))
        return np.log(step * (some @ greatest) / (2 * special.ndtr(-w)))

    polynomial = Chebyshev.interpolate(log_inflation, DEGREE, [0, FAR])
    return lambda w: np.exp(polynomial(np.minimum(w, FAR)))


def of_correlated(correlation: Array) -> Inflation:
    """Return the inflation for comparisons with any correlations, as Dunnett's method needs.

    Zᵢ is the largest in size if it is beyond a threshold b that is independent of it. So the tail
    is Σᵢ E[2Φ(−max(w, b))], and the mean is taken over fixed Sobol' points.
    """
    from scipy.stats import qmc  # which would double the time to import glmlogit

    count = len(correlation)
    correlation = (1 - JITTER) * correlation + JITTER * np.eye(count)
    normals = special.ndtri(qmc.Sobol(count - 1, scramble=False).random(POINTS) + 0.5 / POINTS)
    b = np.sort(np.concatenate([_thresholds(correlation, i, normals) for i in range(count)]))
    later_tails = np.append(special.ndtr(-b)[::-1].cumsum()[::-1], 0)

    def inflation(w: Array) -> Array:
        w = np.minimum(w, 2 * FAR)  # so that Φ(−w) does not underflow
        passed = b.searchsorted(w)
        return np.asarray((passed + later_tails[passed] / special.ndtr(-w)) / POINTS).clip(min=1)

    return inflation


def _thresholds(correlation: Array, i: int, normals: Array) -> Array:
    """Each other Z is ρZᵢ + e, and is the smaller once Zᵢ exceeds e/(1 − ρ) and −e/(1 + ρ)."""
    others = np.arange(len(correlation)) != i
    rho = correlation[i, others]
    conditional = correlation[np.ix_(others, others)] - np.outer(rho, rho)
    e = normals @ np.linalg.cholesky(conditional).T
    return np.asarray(np.maximum(e / (1 - rho), -e / (1 + rho)).max(axis=1))


def p_value(inflation: Inflation, t: Array, df: Array) -> Array:
    """Return P(max |T| > t), where each T is Z/s, and df·s² is chi-square."""
    single = Errors(np.ones_like(t), df).p_value(t)
    factor = inflation(t) if np.isinf(df).all() else _studentised(inflation, t, df)
    return np.minimum(single * factor, 1)


def _studentised(inflation: Inflation, t: Array, df: Array) -> Array:
    """Return the mean inflation at t·s, given that |Z₁| > t·s.

    The nodes in log s are centred on its mode, and spread out into its long left tail.
    """
    t = t[:, None]
    df = np.minimum(df, NORMAL_DF)[:, None]
    log_s = np.sinh(NODES) / np.sqrt(2 * df) - np.log1p(t**2 / df) / 2
    w = t * np.exp(log_s)
    log_density = df * (log_s - np.expm1(2 * log_s) / 2) + special.log_ndtr(-w)
    weights = special.softmax(log_density + np.log(np.cosh(NODES)), axis=1)
    return np.asarray((weights * inflation(w)).sum(axis=1))


def critical_value(inflation: Inflation, level: float, df: Array, start: Array) -> Array:
    """Return the t whose p-value is 1 − level, by Newton's method on log p against log t."""
    df, first, positions = np.unique(df, return_index=True, return_inverse=True)
    t = start[first]
    h = 1e-5
    for _ in range(MAX_STEPS):
        p = p_value(inflation, t, df)
        slope = np.log(p_value(inflation, t * np.exp(h), df) / p) / h
        step = np.log((1 - level) / p) / slope
        t = t * np.exp(step)
        if not (abs(step) > 1e-7).any():
            break
    return np.asarray(t[positions])
