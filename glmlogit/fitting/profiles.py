"""Points on a profile likelihood, in a few evaluations each.

At the minimum of f(θ) subject to aᵀθ = b, the gradient is g = λa. With B for the inverse Hessian,
Newton's step towards that point is B(λa − g). λ is chosen to meet either a given b, for a test, or
a given value of f, for a confidence limit (Venzon and Moolgavkar's method). So a limit needs no
search over b with a refit at each. B starts as the fit's own, and BFGS updates it.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from glmlogit.compute.linalg import Array, Cholesky
from glmlogit.compute.threads import ordered_map
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.optimum import Optimum
from glmlogit.fitting.solver import Objective, Pairs, Point, bfgs, remember_step

T = TypeVar("T")
R = TypeVar("R")

DIFFERENCE = 1e-6  # in standard errors
TOLERANCE = 1e-6  # of sᵀHs/2 for the last step s, which is taken too
MAX_STEPS = 9  # more are a sign of several local minima, among which long steps choose badly
MIN_SIZE_FOR_THREADS = 16  # dense columns: with fewer, they mostly wait for the interpreter's lock
MAX_VALUE = 1e8  # rounding in a larger loss blurs its rise, which a refit then integrates

# Gives λ from the quadratic model's minimum, the aᵀθ there, and aᵀBa.
Multiplier = Callable[[float, float, float], float]


def side_by_side(loss: Loss, function: Callable[[T], R], items: list[T]) -> Iterable[R]:
    """Map a function that evaluates the loss, in threads unless its blocks already use them."""
    one_block = loss.blocks.resident and loss.blocks.total(lambda block: 1) == 1
    pays = one_block and len(loss.likelihood.basis.centre) >= MIN_SIZE_FOR_THREADS
    return ordered_map(function, items) if pays else map(function, items)


def hessian_along(loss: Loss, point: Point, axes: Array) -> Array:
    """Return the Hessian on these axes, each a standard error long.

    Firth's takes differences of gradients: with rare events, the information is far from it.
    """
    if point.exact and point.information is not None:
        return axes @ point.information @ axes.T
    moved = list(point.theta + DIFFERENCE * axes)
    gradients = list(side_by_side(loss, lambda theta: loss(theta, False).gradient, moved))
    hessian = axes @ (gradients - point.gradient).T / DIFFERENCE
    return (hessian + hessian.T) / 2


@dataclass(frozen=True)
class Profiler:
    """Each method returns None if its steps fail, which leaves the work to refits."""

    loss: Objective
    optimum: Point
    inverse: Array

    @classmethod
    def at(cls, loss: Loss, estimate: Optimum) -> "Profiler":
        assert estimate.inverse is not None
        free = estimate.inverse.diagonal() > 0
        root = np.linalg.cholesky(estimate.inverse[np.ix_(free, free)])
        axes = root.T @ np.eye(len(free))[free]
        optimum = loss(estimate.theta, True)
        factor = Cholesky(hessian_along(loss, optimum, axes))
        inverse = axes.T @ factor.solve(axes) if factor.weakest else estimate.inverse
        return cls(loss, optimum, inverse)

    def rise(self, row: Array, b: float) -> float | None:
        """Return how far the minimum rises when row @ θ is held at b."""
        found = self._solve(row, lambda lowest, centre, variance: (b - centre) / variance)
        return found[1] - self.optimum.value if found else None

    def limits(self, row: Array, rise: float) -> tuple[float, float] | None:
        """Return the two values of row @ θ at which the minimum has this rise."""
        lower = self._limit(row, rise, -1)
        upper = self._limit(row, rise, 1)
        return None if lower is None or upper is None else (lower, upper)

    def _limit(self, row: Array, rise: float, side: float) -> float | None:
        def multiplier(lowest: float, centre: float, variance: float) -> float:
            return side * np.sqrt(2 * max(self.optimum.value + rise - lowest, 0) / variance)

        found = self._solve(row, multiplier)
        return found[0] if found else None

    def _solve(self, row: Array, multiplier: Multiplier) -> tuple[float, float] | None:
        """Return row @ θ and the value, at the θ where the gradient is λ · row."""
        if abs(self.optimum.value) > MAX_VALUE:
            return None
        point = self.optimum
        pairs = Pairs()
        for _ in range(MAX_STEPS):
            newton = bfgs(self.inverse.dot, pairs, point.gradient)
            along = bfgs(self.inverse.dot, pairs, row)
            lowest = point.value - point.gradient @ newton / 2
            centre = float(row @ (point.theta - newton))
            variance = float(row @ along)
            slope = multiplier(lowest, centre, variance)
            step = slope * along - newton
            if step @ (slope * row - point.gradient) / 2 < TOLERANCE and slope:
                return float(centre + slope * variance), float(lowest + slope**2 * variance / 2)
            new = self.loss(point.theta + step, False)
            if not np.isfinite(new.value):
                return None
            remember_step(pairs, step, new.gradient - point.gradient)
            point = new
        return None
