"""Limits and p-values for a family of pairwise comparisons."""

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.inference import maxima
from glmlogit.inference.estimates import Errors, Estimates

ADJUSTMENTS = ("tukey", "dunnett", "holm", "bonferroni", "none")
HUGE = 1e150  # in place of the infinite t of a perfect fit


def adjusted(
    estimates: Estimates, lines: Array, errors: Errors, levels: int, method: str, level: float
) -> tuple[Array, Array]:
    """Return the critical values and p-values. A pair that has no test is not counted.

    Each of `lines` is an estimate, then its gradient. Holm's method has no limits of its own, and
    takes Bonferroni's.
    """
    p = errors.p_value(lines[:, 0])
    tested = np.isfinite(p)
    count = int(tested.sum())
    if method == "none" or count <= 1:
        return errors.critical_value(level), p
    critical = errors.critical_value(1 - (1 - level) / count)
    if method == "bonferroni":
        return critical, np.minimum(count * p, 1)
    if method == "holm":
        return critical, _holm(p, count)
    if method == "tukey":
        inflation = maxima.of_all_pairs(levels)
    else:
        inflation = maxima.of_correlated(_correlation(estimates, lines[tested, 1:]))
    t = abs(lines[:, 0] / errors.std_error)[tested].clip(max=HUGE)
    df = errors.df[tested]
    p[tested] = maxima.p_value(inflation, t, df)
    critical[tested] = maxima.critical_value(inflation, level, df, critical[tested])
    return critical, p


def _holm(p: Array, count: int) -> Array:
    order = np.argsort(p)[:count]  # NaN sorts last
    result = p.copy()
    result[order] = np.maximum.accumulate(p[order] * np.arange(count, 0, -1))
    return np.minimum(result, 1)


def _correlation(estimates: Estimates, gradients: Array) -> Array:
    by_theta = gradients[:, : len(estimates.theta)]  # any absorbed effects cancel in a contrast
    covariance = by_theta @ estimates.covariance @ by_theta.T
    sd = np.sqrt(covariance.diagonal())
    spectrum, axes = np.linalg.eigh(covariance / np.outer(sd, sd))
    root = axes * np.sqrt(spectrum.clip(min=0))  # crossed clusters can give negative eigenvalues
    root /= np.linalg.norm(root, axis=1, keepdims=True)
    return np.asarray(root @ root.T)
