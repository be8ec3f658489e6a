"""One column in each group and in all together, and the standardised difference between groups."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Factor
from glmlogit.inference.baseline.cohort import Cohort

QUARTILES = np.array([0.25, 0.5, 0.75])


@dataclass(frozen=True)
class Values:
    """The numbers that one group has. `n` counts observations, and `missing` those with none."""

    x: Array
    weight: Array | None
    is_sampled: bool
    n: float
    missing: float

    @classmethod
    def of(cls, cohort: Cohort, column: Array, rows: Array | slice) -> "Values":
        x = column[rows]
        gaps = np.isnan(x)
        present = ~gaps if gaps.any() else slice(None)
        weight = None if cohort.weight is None else cohort.weight[rows][present]
        missing = gaps.sum() if cohort.frequency is None else cohort.frequency[rows][gaps].sum()
        x = x[present]
        n = len(x) if weight is None or cohort.survey else weight.sum()
        return cls(x, weight, bool(cohort.survey), float(n), float(missing))

    def average(self, values: Array) -> float:
        return float(np.average(values, weights=self.weight)) if self.n else math.nan

    @cached_property
    def mean(self) -> float:
        return self.average(self.x)

    @cached_property
    def variance(self) -> float:
        if self.n <= 1:
            return math.nan
        return self.average((self.x - self.mean) ** 2) * self.n / (self.n - 1)

    @property
    def sd(self) -> float:
        return math.sqrt(self.variance)

    @property
    def skewness(self) -> float:
        if not self.variance > 0:
            return 0.0
        z = (self.x - self.mean) / self.sd
        return self.average(z * z * z)

    @cached_property
    def quartiles(self) -> Array:
        """R's default quantiles of the repeated rows; for a survey, the inverse of the CDF."""
        if not self.n:
            return np.full(3, np.nan)
        if self.weight is None:
            return np.quantile(self.x, QUARTILES)
        order = np.argsort(self.x)
        x = self.x[order]
        reached = np.cumsum(self.weight[order])
        if self.is_sampled:
            return x[reached.searchsorted(QUARTILES * reached[-1] * (1 - 1e-12))]
        rank = QUARTILES * max(self.n - 1, 0)
        places = reached.searchsorted([np.floor(rank), np.ceil(rank)], side="right")
        below, above = x[places.clip(max=len(x) - 1)]
        return below + (rank % 1) * (above - below)


@dataclass(frozen=True)
class Crosstab:
    """A row for each group, and a column for each level. `totals` add up any sampling weights."""

    counts: Array
    totals: Array
    missing: Array

    @classmethod
    def of(cls, cohort: Cohort, factor: Factor) -> "Crosstab":
        shape = len(cohort.groups.levels), len(factor.levels) + 1
        cells = cohort.groups.codes * shape[1] + factor.codes + 1

        def summed(weight: Array | None) -> Array:
            return np.bincount(cells, weight, math.prod(shape)).reshape(shape).astype(float)

        counts = summed(cohort.frequency)
        totals = summed(cohort.weight) if cohort.survey else counts
        return cls(counts[:, 1:], totals[:, 1:], counts[:, 0])

    def with_overall(self) -> "Crosstab":
        parts = self.counts, self.totals, self.missing
        return Crosstab(*(np.concatenate([x.sum(axis=0, keepdims=True), x]) for x in parts))

    @property
    def shares(self) -> Array:
        return self.totals / self.totals.sum(axis=1, keepdims=True)


def smd_of_numbers(groups: list[Values]) -> float:
    """Return |m₁ − m₂| / √((s₁² + s₂²)/2), averaged over the pairs of groups."""
    pairs = itertools.combinations(groups, 2)
    gaps = [(abs(a.mean - b.mean), np.sqrt((a.variance + b.variance) / 2)) for a, b in pairs]
    return float(np.mean([gap / spread if gap else 0 for gap, spread in gaps]))


def smd_of_levels(shares: Array) -> float:
    """Return the Mahalanobis distance between two groups' shares, averaged over the pairs."""
    if np.isnan(shares).any() or not shares.size:
        return math.nan
    return float(np.mean([_distance(a, b) for a, b in itertools.combinations(shares, 2)]))


def _distance(a: Array, b: Array) -> float:
    if not a @ b:  # no level in common
        return math.inf
    covariance = (np.diag(a + b) - np.outer(a, a) - np.outer(b, b)) / 2
    return math.sqrt(max((a - b) @ np.linalg.pinv(covariance, 1e-12) @ (a - b), 0))
