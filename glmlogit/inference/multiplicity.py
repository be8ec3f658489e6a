"""Limits and p-values for a family of pairwise comparisons."""

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.inference.estimates import Errors

ADJUSTMENTS = ("tukey", "holm", "bonferroni", "none")
FAR_TAIL = 1e-9  # below this, the studentised range's integral has no correct digit


def adjusted(
    estimate: Array, errors: Errors, levels: int, method: str, level: float
) -> tuple[Array, Array]:
    """Return the critical values and p-values. A pair that has no test is not counted.

    Holm's method has no limits of its own, and takes Bonferroni's.
    """
    p = errors.p_value(estimate)
    count = int(np.isfinite(p).sum())
    if method == "none" or count <= 1:
        return errors.critical_value(level), p
    bonferroni = np.minimum(count * p, 1)
    if method == "tukey":
        return _tukey(estimate, errors, levels, level, bonferroni)
    critical = errors.critical_value(1 - (1 - level) / count)
    return critical, bonferroni if method == "bonferroni" else _holm(p, count)


def _holm(p: Array, count: int) -> Array:
    order = np.argsort(p)[:count]  # NaN sorts last
    result = p.copy()
    result[order] = np.maximum.accumulate(p[order] * np.arange(count, 0, -1))
    return np.minimum(result, 1)


def _tukey(
    estimate: Array, errors: Errors, levels: int, level: float, bonferroni: Array
) -> tuple[Array, Array]:
    """Refer √2·|t| to the range of so many means. In the far tail, Bonferroni's bound stands."""
    from scipy.stats import studentized_range  # which would double the time to import glmlogit

    distinct, positions = np.unique(errors.df, return_inverse=True)
    critical = studentized_range.ppf(level, levels, distinct)[positions] / np.sqrt(2)
    q = np.sqrt(2) * abs(estimate / errors.std_error)
    near = bonferroni > FAR_TAIL
    p = bonferroni.copy()
    p[near] = studentized_range.sf(q[near], levels, errors.df[near])
    return critical, p
