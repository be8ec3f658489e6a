"""The degrees of freedom of t and F: the same for all estimates, or each coefficient's own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from glmlogit.compute.linalg import Array, Cholesky, orthonormal_rows, quadratic_forms
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.matrix import DesignMatrix

MAX_PRODUCTS = 1_000_000  # rows × coefficients at a time
FEW_EFFECTIVE = 10  # a coefficient that rests on fewer clusters gets its own degrees of freedom


@dataclass(frozen=True)
class DegreesOfFreedom:
    """Every estimate has the `overall` df, which are infinite for the normal and chi-square."""

    overall: float = np.inf

    name: ClassVar[str] = ""  # for a footnote, where the overall df would mislead

    def of_coefficients(self, count: int) -> Array:
        return np.full(count, float(self.overall))

    def of_combinations(self, gradients: Array) -> Array:
        """Return the df of the estimates that have these gradients by θ, one in each row."""
        return np.full(len(gradients), float(self.overall))

    def of_rows(self, basis: WorkingBasis) -> Callable[[DesignMatrix], Array]:
        """Return the function that gives the df of η in a block of rows."""
        return lambda X: np.array([self.overall], float)

    def of_test(self, rows: Array, given: Array) -> float:
        """Return F's second df, for a test of the constraints in `rows` beyond those in `given`."""
        return self.overall


@dataclass(frozen=True, kw_only=True)
class ByEffectiveClusters(DegreesOfFreedom):
    """`each` has the coefficients' effective numbers of clusters G*, and t has G* − 1 df.

    Any other estimate has G*/r², where r is its greatest correlation with a coefficient. That
    is exact for a coefficient, and for a sum of equal, independent ones.

    `covariance` is that of θ. A row of `coefficients` gives one as a combination of θ, and is 0
    for one that is not finite.
    """

    each: Array
    covariance: Array
    coefficients: Array
    extent: Array

    def _df(self, positions: Array, r2: Array | float) -> Array:
        """Return the df of estimates that have these squared correlations with coefficients."""
        clusters = self.each[positions] / r2
        own = np.minimum(clusters - 1, self.overall)
        return np.where(clusters < FEW_EFFECTIVE, own, self.overall)

    @cached_property
    def loadings(self) -> Array:
        """Each coefficient's covariance with θ, over its own standard deviation."""
        rows = self.coefficients @ self.covariance
        deviation = np.sqrt(np.einsum("ij,ij->i", rows, self.coefficients))[:, None]
        return np.divide(rows, deviation, out=np.zeros_like(rows), where=deviation > 0)

    def of_coefficients(self, count: int) -> Array:
        return self._df(np.arange(count), 1.0)

    def of_combinations(self, gradients: Array) -> Array:
        variance = quadratic_forms(gradients, self.covariance)
        return self.of_correlations((self.loadings @ gradients.T) ** 2 / variance)

    def of_rows(self, basis: WorkingBasis) -> Callable[[DesignMatrix], Array]:
        form = basis.raw_form(self.covariance)

        def of_block(X: DesignMatrix) -> Array:
            pieces = np.array_split(np.arange(len(X)), 1 + len(X) * X.basis.size // MAX_PRODUCTS)
            r2 = (X[rows].dot(self.loadings) ** 2 / X[rows].quadratic(form) for rows in pieces)
            return np.concatenate(list(map(self.of_correlations, r2)))

        return of_block

    def of_correlations(self, r2: Array) -> Array:
        """`r2` has a row for each coefficient, and a column for each estimate."""
        return self._df(r2.argmax(axis=0), r2.max(axis=0))

    def of_test(self, rows: Array, given: Array) -> float:
        """A test of q constraints has the least df of the q coefficients that it explains best."""
        r2 = self._explained(rows)
        if len(given):
            r2 = r2 - self._explained(given)
        closest = np.argsort(-r2)[: len(rows) - len(given)]
        return float(self._df(closest, abs(r2[closest])).min())

    def _explained(self, rows: Array) -> Array:
        """Return each coefficient's squared multiple correlation with these combinations."""
        basis = orthonormal_rows(rows, self.extent)[0]
        cross = basis @ self.loadings.T
        solved = Cholesky(basis @ self.covariance @ basis.T).solve(cross)
        return np.einsum("ij,ij->j", cross, solved)
