"""Tests of whether a column differs between the groups. Each returns its name and its p-value."""

import math

import numpy as np
from scipy import linalg, special

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Factor
from glmlogit.inference.baseline.cohort import Cohort
from glmlogit.inference.baseline.summaries import Crosstab, Values

Test = tuple[str, float]
NO_TEST = "", math.nan
LEAST_EXPECTED = 5  # in a cell, for chi-square
SIMULATED_TABLES = 20_000


def of_means(cohort: Cohort, x: Array, groups: list[Values]) -> Test:
    """Welch's test, which allows the variances to differ. For two groups, F is his t squared."""
    if cohort.survey:
        return "design-based Wald test", _design_based(cohort, x)
    moments = np.array([(g.n, g.mean, g.variance) for g in groups if g.n])
    n, mean, variance = moments.reshape(-1, 3).T
    k = len(n)
    if k == 2:
        squares = variance / n
        df = squares.sum() ** 2 / (squares**2 / (n - 1)).sum()
        return "Welch's t-test", special.fdtrc(1, df, np.ptp(mean) ** 2 / squares.sum())
    if k < 2:
        return NO_TEST
    precision = n / variance
    between = precision @ (mean - precision @ mean / precision.sum()) ** 2 / (k - 1)
    spread = ((1 - precision / precision.sum()) ** 2 / (n - 1)).sum() / (k**2 - 1)
    f = between / (1 + 2 * (k - 2) * spread)
    return "Welch's ANOVA", special.fdtrc(k - 1, 1 / (3 * spread), f)


def of_ranks(cohort: Cohort, x: Array) -> Test:
    """Kruskal-Wallis H is (n − 1) times the share of the mid-ranks' variance between groups."""
    present = ~np.isnan(x)
    weight = _weights(cohort)[present]
    codes = np.unique(x[present], return_inverse=True)[1]
    ties = np.bincount(codes, weight)
    ranks = (np.cumsum(ties) - ties / 2)[codes] - weight.sum() / 2
    if cohort.survey:
        scores = np.full(len(x), np.nan)
        scores[present] = ranks
        return "design-based rank test", _design_based(cohort, scores)
    groups = cohort.groups.codes[present]
    n = np.bincount(groups, weight)
    sums = np.bincount(groups, weight * ranks)[n > 0]
    if len(sums) < 2:
        return NO_TEST
    h = (n.sum() - 1) * (sums**2 / n[n > 0]).sum() / (weight @ ranks**2)
    return "Kruskal-Wallis test", special.chdtrc(len(sums) - 1, h)


def of_levels(cohort: Cohort, factor: Factor, table: Crosstab) -> Test:
    has_rows = table.counts.sum(axis=1) > 0
    counts = table.counts[has_rows]
    if min(counts.shape) < 2:
        return NO_TEST
    if cohort.survey:
        return "Rao-Scott test", _rao_scott(cohort, factor, table, has_rows)
    expected, pearson = _pearson(counts)
    if expected.min() < LEAST_EXPECTED:
        return _fisher(counts)
    df = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    return "chi-square test", special.chdtrc(df, pearson)


def _pearson(table: Array) -> tuple[Array, float]:
    """Return the cells that independence expects, and Pearson's X²."""
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return expected, ((table - expected) ** 2 / expected).sum()


def _fisher(counts: Array) -> Test:
    from scipy import stats  # which takes half a second to import

    whole = counts.round().astype(np.int64)
    if counts.shape == (2, 2):
        return "Fisher's exact test", stats.fisher_exact(whole).pvalue
    seeded = stats.MonteCarloMethod(
        n_resamples=SIMULATED_TABLES, batch=1000, rng=np.random.default_rng(0)
    )
    return "Fisher's test by simulation", stats.fisher_exact(whole, method=seeded).pvalue


def _weights(cohort: Cohort) -> Array:
    return np.ones(cohort.size) if cohort.weight is None else cohort.weight


def _design_based(cohort: Cohort, x: Array) -> float:
    """Return the p-value of Wald's F test that the groups' weighted means are equal."""
    groups = cohort.groups.codes
    weight = np.where(np.isnan(x), 0, _weights(cohort))
    x = np.nan_to_num(x)
    totals = np.bincount(groups, weight)
    seen = totals > 0
    k = int(seen.sum())
    if k < 2:
        return math.nan
    totals[~seen] = 1
    means = np.bincount(groups, weight * x) / totals
    influence = weight * (x - means[groups]) / totals[groups]
    rows = cohort.sampled_rows
    covariance = rows.covariance_of_sums(influence, groups)[np.ix_(seen, seen)]
    contrasts = linalg.helmert(k)
    variance = contrasts @ covariance @ contrasts.T
    if np.linalg.matrix_rank(variance) < k - 1:
        return math.nan
    gaps = contrasts @ means[seen]
    f = gaps @ np.linalg.solve(variance, gaps) / (k - 1)
    return float(special.fdtrc(k - 1, rows.df(weight > 0) - (k - 1), f))


def _rao_scott(cohort: Cohort, factor: Factor, table: Crosstab, has_rows: Array) -> float:
    """Refer Pearson's X² / tr(Δ) to F, where Δ holds the design effects of the interactions."""
    totals = table.totals[has_rows]
    present = factor.codes >= 0
    group = np.cumsum(has_rows)[cohort.groups.codes] - 1
    cells = np.where(present, group * totals.shape[1] + factor.codes, 0)
    of_totals = cohort.sampled_rows.covariance_of_sums(_weights(cohort) * present, cells)
    of_totals = np.pad(of_totals, (0, totals.size - len(of_totals)))  # the last cells may be empty
    shares = totals / totals.sum()
    p = shares.ravel()
    gradient = (np.eye(len(p)) - p[:, None]) / totals.sum()
    covariance = gradient @ of_totals @ gradient.T

    _, pearson = _pearson(shares)  # X²/n; n cancels against Δ's
    interactions = np.kron(*map(linalg.helmert, totals.shape))
    scaled = interactions * np.where(p > 0, 1 / p, 0)
    delta = np.linalg.pinv(scaled @ interactions.T) @ scaled @ covariance @ scaled.T
    df = np.trace(delta) ** 2 / np.trace(delta @ delta)
    denominator = df * cohort.sampled_rows.df(present)
    return float(special.fdtrc(df, denominator, pearson / np.trace(delta)))
