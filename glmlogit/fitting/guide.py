"""The fit's own information as a guide to refits, whose steps then need only gradients."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmlogit.compute.linalg import Array, Cholesky, Solve, Subspace
from glmlogit.fitting.separation.recession import RecessionDirection

MIN_SIZE = 30  # with fewer coefficients, the information costs little more than a gradient
SLACK = 10  # how far B may overstate a gain


@dataclass(frozen=True)
class Guide:
    """The quadratic approximation at the estimate, under constraints on rows @ θ.

    `inverse` is the limiting model's inverse information B, and A stands for the `rows`.
    """

    inverse: Array
    rows: Array

    @cached_property
    def moves(self) -> Array:
        """M, the moves that raise each of Aθ by 1 at the least cost: BAᵀ(ABAᵀ)⁻¹."""
        spread = self.inverse @ self.rows.T
        return Cholesky(self.rows @ spread).solve(spread.T).T

    def start(self, near: Array, values: Array) -> Array:
        return near + self.moves @ (values - self.rows @ near)

    def _residual(self, gradient: Array) -> Array:
        """Return Pᵀg, the part of a gradient that the constraints don't balance."""
        return gradient - self.rows.T @ (gradient @ self.moves)

    def solver(self, subspace: Subspace) -> Solve:
        """Return PBPᵀ on the free coordinates, where P = I − MA keeps a step on the constraints."""

        def solve(gradient: Array) -> Array:
            padded = np.zeros(len(self.inverse))
            padded[subspace.free] = gradient
            step = self.inverse @ self._residual(padded)
            return (step - self.moves @ (self.rows @ step))[subspace.free]

        return solve


@dataclass(frozen=True)
class InfiniteGuide(Guide):
    """The guide for an infinite estimate. Its steps leave the other infinite ones where they are.

    That is right for a level without events, but not always, so a refit must ask `is_finished`.
    """

    limit: RecessionDirection

    @cached_property
    def moves(self) -> Array:
        """Those in the span cost the limiting model nothing."""
        return self.limit.span @ np.linalg.pinv(self.rows @ self.limit.span)

    def is_finished(self, gradient: Array, extent: Array, gain: float) -> bool:
        """Return whether a refit with this gradient has about no more than `gain` left to gain.

        No step has used the rest of the span. There the loss falls as exp(−η), so its slope in η
        is what is left of it. Elsewhere B judges, since a wild start can spoil BFGS's updates.
        """
        span = self.limit.span
        residual = self._residual(gradient)
        in_span = (abs(residual @ span) / (extent @ abs(span))).sum()
        return bool(in_span < gain and residual @ self.inverse @ residual / 2 < SLACK * gain)


def is_worthwhile(rows: Array) -> bool:
    """Return whether these constraints move few of many coefficients."""
    return len(rows) == 1 and rows.shape[1] >= MIN_SIZE
