"""Rubin's rules, for estimates from m completed data sets.

Ū is the mean of their covariances, and B the covariance between them. The mean estimate has the
covariance T = Ū + (1 + 1/m)B, of which the share λ = 1 − Ū/T is due to the missing values.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array, Cholesky, orthonormal_rows, quadratic_forms
from glmlogit.compute.records import converted
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.matrix import DesignMatrix
from glmlogit.inference.degrees_of_freedom import DegreesOfFreedom
from glmlogit.inference.estimates import Errors, Estimates


def barnard_rubin(share: Array | float, m: float, complete: Array | float) -> Array:
    """Return the df for the share λ, where the complete data would have had `complete` df."""
    observed = (1 - share) * complete * (1 - 2 / (complete + 3))
    return np.asarray(1 / (share**2 / (m - 1) + 1 / observed))


def pooled_errors(estimates: Array, errors: list[Errors], complete: float) -> Errors:
    """Return the errors of the mean of `estimates`, which has a row for each imputation."""
    m = len(estimates)
    within = np.mean([found.std_error**2 for found in errors], axis=0)
    excess = (1 + 1 / m) * estimates.var(axis=0, ddof=1)
    df = np.min([found.df for found in errors], axis=0).clip(max=complete)
    return Errors(np.sqrt(within + excess), barnard_rubin(excess / (within + excess), m, df))


@dataclass(frozen=True, kw_only=True)
class BarnardRubin(DegreesOfFreedom):
    """`within` is Ū, `excess` is (1 + 1/m)B, and `complete` gives the df without missing values."""

    m: int
    within: Array
    excess: Array
    complete: DegreesOfFreedom
    coefficients: Array  # each as a combination of θ
    extent: Array

    name = "Barnard and Rubin's df"

    def share(self, gradients: Array) -> Array:
        """Return λ of the estimates that have these gradients."""
        excess = quadratic_forms(gradients, self.excess)
        return excess / (excess + quadratic_forms(gradients, self.within))

    def of_coefficients(self, count: int) -> Array:
        complete = self.complete.of_coefficients(count)
        return barnard_rubin(self.share(self.coefficients), self.m, complete)

    def of_combinations(self, gradients: Array) -> Array:
        complete = self.complete.of_combinations(gradients)
        return barnard_rubin(self.share(gradients), self.m, complete)

    def of_rows(self, basis: WorkingBasis) -> Callable[[DesignMatrix], Array]:
        excess = basis.raw_form(self.excess)
        total = basis.raw_form(self.within + self.excess)
        complete = self.complete.of_rows(basis)
        return lambda X: barnard_rubin(
            X.quadratic(excess) / X.quadratic(total), self.m, complete(X)
        )

    def increase(self, rows: Array, given: Array) -> float:
        """Return r, the mean relative increase in variance, for constraints beyond `given`."""
        return max(self._trace(rows) - self._trace(given), 0) / (len(rows) - len(given))

    def _trace(self, rows: Array) -> float:
        """Return (1 + 1/m)·tr(BŪ⁻¹) of these combinations."""
        if not len(rows):
            return 0.0
        basis = orthonormal_rows(rows, self.extent)[0]
        ratio = Cholesky(basis @ self.within @ basis.T).solve(basis @ self.excess @ basis.T)
        return float(np.trace(ratio))

    def of_test(self, rows: Array, given: Array) -> float:
        """Return Reiter's (2007) df for D1, which need k(m − 1) > 4 and enough complete df.

        Otherwise those of Li and others (1991) get Barnard and Rubin's correction.
        """
        k = len(rows) - len(given)
        t = k * (self.m - 1)
        r = self.increase(rows, given)
        complete = self.complete.of_test(rows, given)
        adjusted = complete * (1 - 2 / (complete + 3))
        if t > 4 and adjusted > 4 * (1 + r * t / (t - 2)):
            return _reiter(r * t / (t - 2), t, adjusted)
        return float(barnard_rubin(r / (1 + r), 1 + (self.m - 1) * (k + 1) / 2, complete))


def _reiter(a: float, t: int, adjusted: float) -> float:
    """Return Reiter's df, for a = rt/(t − 2), t = k(m − 1), and the adjusted complete df."""
    c1 = adjusted - 2 * (1 + a)
    c2 = adjusted - 4 * (1 + a)
    first_order = c1 / (1 + a) ** 2 + 4 / (1 + a) + 4 / c1
    higher = (8 * c1 / (1 + a) + 8) / c2 + 16 * c1 / c2**2
    return 4 + c2 / (1 + a**2 / (t - 4) * (first_order + higher))


@dataclass(frozen=True)
class PooledEstimates(Estimates):
    """`covariance` is T. Joint tests are D1, which takes T to be (1 + r)Ū, as B is too noisy."""

    df: BarnardRubin

    @classmethod
    def of(cls, total: Estimates, between: Array, m: int) -> "PooledEstimates":
        """Return the estimates whose covariance is T, and whose df are the complete data's."""
        excess = (1 + 1 / m) * between
        rule = BarnardRubin(
            total.df.overall,
            m=m,
            within=total.covariance - excess,
            excess=excess,
            complete=total.df,
            coefficients=total.combinations,
            extent=total.extent,
        )
        return converted(total, cls, df=rule)

    @cached_property
    def _as_if_complete(self) -> Estimates:
        return converted(self, Estimates, covariance=self.df.within, df=self.df.complete)

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """Add each coefficient's df, and its fraction of missing information."""
        df = np.where(np.isnan(self.std_errors), np.nan, self.coefficient_errors.df)
        share = self.df.share(self.df.coefficients)
        return super().tidy(level).assign(df=df, fmi=share + 2 * (1 - share) / (df + 3))

    def wald_statistic(self, rows: Array, values: Array | float = 0.0) -> float:
        return self.wald_beyond(rows, values, rows[:0], 0.0)

    def wald_beyond(
        self, rows: Array, values: Array | float, given: Array, given_values: Array | float
    ) -> float:
        statistic = self._as_if_complete.wald_beyond(rows, values, given, given_values)
        return statistic / (1 + self.df.increase(rows, given)) if statistic > 0 else statistic
