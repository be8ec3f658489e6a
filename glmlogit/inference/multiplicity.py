"""Limits and p-values for a family of pairwise comparisons."""

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.inference import maxima
from glmlogit.inference.estimates import Errors, Estimates

ADJUSTMENTS = ("tukey", "dunnett", "holm", "bonferroni", "none")
HUGE = 1e150  # in place of the infinite t of a p-value of 0


def adjusted(
    estimates: Estimates,
    gradients: Array,
    errors: Errors,
    p: Array,
    levels: int,
    method: str,
    level: float,
) -> tuple[Array, Array]:
    """Return the critical values and p-values. A pair that has no test is not counted.

    `p` has the unadjusted p-values. Holm's method has no limits of its own, and takes Bonferroni's.
    """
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
        inflation = maxima.of_correlated(
            _correlation(estimates, gradients[tested], errors.std_error[tested])
        )
    t = errors.statistic(p)[tested].clip(max=HUGE)
    df = errors.df[tested]
    p = p.copy()
    p[tested] = maxima.p_value(inflation, t, df)
    critical[tested] = maxima.critical_value(inflation, level, df, critical[tested])
    return critical, p


def _holm(p: Array, count: int) -> Array:
    order = np.argsort(p)[:count]  # NaN sorts last
    result = p.copy()
    result[order] = np.maximum.accumulate(p[order] * np.arange(count, 0, -1))
    return np.minimum(result, 1)


def _correlation(estimates: Estimates, gradients: Array, std_error: Array) -> Array:
    """Return the correlations. An estimate without an error counts as independent, to be safe."""
    covariance = gradients @ estimates.covariance @ gradients.T
    sd = np.where(np.isnan(std_error), np.nan, np.sqrt(covariance.diagonal()))
    correlation = np.nan_to_num(covariance / np.outer(sd, sd))
    np.fill_diagonal(correlation, 1)
    spectrum, axes = np.linalg.eigh(correlation)
    root = axes * np.sqrt(spectrum.clip(min=0))  # crossed clusters can give negative eigenvalues
    root /= np.linalg.norm(root, axis=1, keepdims=True)
    return np.asarray(root @ root.T)
