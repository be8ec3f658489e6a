"""A quadratic plus a weighted sum of absolute values, minimised exactly by active sets.

Once it is known which coordinates are 0 and what signs the others have, the minimum solves linear
equations. So the search is over patterns of signs, and the zeros that it finds are exact.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from glmlogit.compute.linalg import Array, Cholesky

MARGIN = 1e-10  # a slope must pass its threshold by this share, or it may be rounding error
MAX_PIVOTS = 12
SMALL = 500  # equations, up to which a search for structure costs more than it can save


@dataclass(frozen=True)
class L1Quadratic:
    """gᵀd + ½dᵀHd + Σ wⱼ|xⱼ|, where d = x − `origin` and H is positive definite."""

    origin: Array
    gradient: Array
    hessian: Array
    thresholds: Array  # w

    def minimum(self) -> Array:
        """Correct all wrong signs at once (block pivoting). If that cycles, descend instead."""
        x = self.origin
        signs = self._signs(x, np.sign(x))
        for _ in range(MAX_PIVOTS):
            x = self._stationary(signs)
            better = self._signs(x, signs)
            if (better == signs).all():
                return x
            signs = better
        return self._by_descent()

    def _signs(self, x: Array, signs: Array) -> Array:
        """Drop each coordinate that changed sign. Free each whose slope passes its threshold."""
        slope = self.gradient + self.hessian @ (x - self.origin)
        entering = (signs == 0) & (abs(slope) > self.thresholds * (1 + MARGIN))
        return np.where(entering, -np.sign(slope), signs * ~self._crossed(x, signs))

    def _by_descent(self) -> Array:
        x = self.origin
        for turn in range(10 * len(x) + 10):
            signs = self._signs(x, np.sign(x))
            if turn and (signs == np.sign(x)).all():
                break
            new = self._dropping_first(x, signs)
            if turn and not self.rise(new) < self.rise(x):
                break
            x = new
        return x

    def rise(self, x: Array) -> float:
        """Return the value at x less that at the origin."""
        d = x - self.origin
        smooth = d @ (self.gradient + self.hessian @ d / 2)
        return float(smooth + self.thresholds @ (abs(x) - abs(self.origin)))

    def _stationary(self, signs: Array) -> Array:
        """Return the minimum if |xⱼ| were signⱼ·xⱼ, with xⱼ = 0 where the sign is 0."""
        is_free = (signs != 0) | (self.thresholds == 0)
        free = np.flatnonzero(is_free)
        x = np.where(is_free, self.origin, 0)
        rows = self.hessian.take(free, 0)
        slope = (self.gradient + self.thresholds * signs)[free] + rows @ (x - self.origin)
        x[free] -= _solved(rows.take(free, 1), slope)
        return x

    def _crossed(self, x: Array, signs: Array) -> Array:
        return (x * signs < 0) & (self.thresholds > 0)

    def _dropping_first(self, x: Array, signs: Array) -> Array:
        """Move only until a coordinate reaches 0, and go on without it. That always descends."""
        while True:
            target = self._stationary(signs)
            crossed = np.flatnonzero(self._crossed(target, signs))
            if not len(crossed):
                return target
            shares = x[crossed] / (x[crossed] - target[crossed])
            first = crossed[shares == shares.min()]
            x = x + shares.min() * (target - x)
            x[first] = 0
            signs = signs.copy()
            signs[first] = 0


def _solved(matrix: Array, b: Array) -> Array:
    if 0 < len(b) <= SMALL:
        _, x, failed = lapack.dposv(matrix.T, b, lower=True)
        if not failed:
            return x
    return Cholesky(matrix).solve(b)
