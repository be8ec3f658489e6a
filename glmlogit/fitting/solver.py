"""The one solver: descent with step control, along Newton or limited-memory BFGS steps.

With fresh information at every point this is Newton's method, which for a GLM is IRLS. Where the
information is costly, an old one (or any preconditioner) is kept and corrected by the gradients
seen since, for as long as that converges quickly.
"""

import itertools
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Protocol

import numpy as np

from glmlogit.compute.linalg import Array, Cholesky
from glmlogit.compute.progress import tracked

Solve = Callable[[Array], Array]
Pairs = deque[tuple[Array, Array, float]]  # steps s, the changes y in the gradient, and 1/sᵀy

FIRST_RADIUS = 8.0  # a longer move in η can send a rare level to where its weights underflow
MAX_LEVEL_MOVE = 2.0
MEMORY = 60  # pairs of steps and gradient changes that BFGS keeps
MAX_HALVINGS = 60
ABSURD = 1e8  # a gain this large suggests a start high on the wall of an exponential


@dataclass(frozen=True)
class Point:
    theta: Array
    value: float
    gradient: Array
    information: Array | None
    exact: bool = True  # whether the information is the value's own Hessian
    whole_gradient: Array | None = None  # before any restriction


class Objective(Protocol):
    @property
    def extent(self) -> Array:
        """How far a unit of each θ can move η."""

    def __call__(self, theta: Array, curvature: bool) -> Point: ...


@dataclass(frozen=True)
class StoppingRules:
    """When to renew the information, and when to stop. A step's size is its largest move in η."""

    renew: Literal["always", "when slow", "never"] = "always"
    tolerance: float = 1e-9  # the size of a step that counts as none
    gain: float = 0.0  # or stop when the value can fall by no more than this
    certify: bool = True  # whether the last step must rest on fresh information
    iterations: int = 200
    floor: float = 0.0  # give up at a relative pivot below this
    halvings: float = np.inf  # give up after this many
    runaway: Callable[[Array], bool] | None = None  # give up if this is true of a slow step
    progress: bool | None = False


@dataclass(frozen=True)
class SolverResult:
    """The last point that was evaluated, and the step that would come next."""

    status: Literal["converged", "singular", "unfinished"]
    point: Point
    step: Array
    factor: Cholesky | None
    trace: list[float]

    @property
    def converged(self) -> bool:
        return self.status == "converged"

    @property
    def theta(self) -> Array:
        return self.point.theta + self.step if self.converged else self.point.theta

    @property
    def value(self) -> float:
        gain = -self.point.gradient @ self.step / 2 if self.converged else 0
        return float(self.point.value - gain)

    def after(self, earlier: "SolverResult") -> "SolverResult":
        return replace(self, trace=earlier.trace + self.trace[1:])


def minimise(
    objective: Objective, theta: Array, rules: StoppingRules, solve: Solve | None = None
) -> SolverResult:
    """Descend from θ. `solve` applies a guess at the inverse information, to begin with."""
    point, factor = objective(theta, solve is None), None
    trace, pairs = [point.value], Pairs(maxlen=MEMORY)
    radius, last, halvings = FIRST_RADIUS, np.inf, 0
    for iteration in tracked(itertools.count(), "Fitting", rules.progress, "pass"):
        fresh = point.information is not None
        if point.information is not None:
            factor = Cholesky(point.information)
            solve = factor.solve
            if point.exact:
                pairs.clear()
        assert solve
        step = -bfgs(solve, pairs, point.gradient, rescale=rules.renew == "never")
        size = _size(objective, point.theta, step)
        if fresh and factor and factor.weakest < rules.floor:
            return SolverResult("singular", point, step, factor, trace)
        if not np.isfinite(point.value + size):
            break
        # A tiny Newton step that no longer shrinks is rounding error.
        stalled = fresh and point.exact and not rules.gain and 0.9 * last < size < 1e-5
        # Beside a wall, as between two cutpoints, a tiny step can still gain much.
        gain = -point.gradient @ step / 2
        small = (stalled or size < rules.tolerance) and gain < 1e-3 + 1e-14 * abs(point.value)
        done = small or gain < rules.gain
        if done and (fresh or not rules.certify):
            return SolverResult("converged", point, step, factor, trace)
        slow = fresh and size > last / 2
        if iteration >= rules.iterations or halvings > rules.halvings:
            break
        if slow and rules.runaway and rules.runaway(step):
            break
        renew = _should_renew(rules, fresh, size, last, done)
        # In an interaction, long moves can cancel in most rows. Capping only some of them shifts
        # those rows, and each step then has to undo the last, so the steps stop shrinking.
        overshoots = size > (FIRST_RADIUS if slow else MAX_LEVEL_MOVE)
        move = _reined(step, point.gradient, objective.extent) if overshoots else step
        reach = size if move is step else _size(objective, point.theta, move)
        length = min(1.0, radius / reach) if reach else 1.0
        new, halved = _line_search(objective, point, length * move, length * reach, renew)
        if new is None:
            break
        if gain > ABSURD and not halved:
            new = _extended(objective, point, new, renew)
        radius, halvings = radius * (4 if length < 1 and not halved else 1), halvings + halved
        moved, change = new.theta - point.theta, new.gradient - point.gradient
        if not (renew and new.exact) and (curvature := moved @ change) > 0:
            pairs.append((moved, change, 1 / curvature))
        point, last = new, size
        trace.append(point.value)
    return SolverResult("unfinished", point, step, factor, trace)


def _size(objective: Objective, theta: Array, step: Array) -> float:
    """Return the step's largest move in η, less what rounding θ would cause."""
    return float(((abs(step) - 1e-13 * abs(theta)) * objective.extent).max(initial=0))


def _reined(step: Array, gradient: Array, extent: Array) -> Array:
    """Shorten the few moves of rare levels that overshoot, lest they hold back the rest."""
    wild = (extent == 1) & (abs(step) > MAX_LEVEL_MOVE) & (step * gradient < 0)
    reined = np.where(wild, np.copysign(MAX_LEVEL_MOVE, step), step)
    return reined if 10 * wild.sum() < len(step) and gradient @ reined < 0 else step


def _should_renew(rules: StoppingRules, fresh: bool, size: float, last: float, done: bool) -> bool:
    if rules.renew != "when slow":
        return rules.renew == "always"
    # Newton's step is about the square of the one before.
    rate = size if fresh or not last else size / last
    last_step = done or 0 < size * rate < rules.tolerance
    return rate > 0.4 or (rules.certify and last_step)


def bfgs(solve: Solve, pairs: Pairs, g: Array, rescale: bool = False) -> Array:
    """Apply the inverse information, updated by past steps (Nocedal's two-loop recursion)."""
    alphas = []
    for s, y, rho in reversed(pairs):
        alphas.append(rho * (s @ g))
        g = g - alphas[-1] * y
    step = solve(g)
    if rescale and pairs:
        _, y, rho = pairs[-1]
        step = step / (rho * (y @ solve(y)))
    for s, y, rho in pairs:
        step = step + (alphas.pop() - rho * (y @ step)) * s
    return step


def _extended(objective: Objective, point: Point, new: Point, curvature: bool) -> Point:
    """Double the step while that pays. Down an exponential, Newton's steps move η by only 1."""
    for _ in range(MAX_HALVINGS):
        step = new.theta - point.theta
        further = objective(new.theta + step, curvature) if new.gradient @ step < 0 else new
        if not further.value < new.value:
            break
        new = further
    return new


def _line_search(
    objective: Objective, point: Point, step: Array, size: float, curvature: bool
) -> tuple[Point | None, int]:
    """Halve the step until the value falls. Return the new point and the number of halvings."""
    for halvings in range(MAX_HALVINGS):
        new, slope = objective(point.theta + step, curvature), point.gradient @ step
        falls = new.value <= point.value + 1e-4 * slope + 1e-14 * abs(point.value)
        # Near the optimum the fall is lost in rounding, but the slope still shows progress.
        flattens = size < 1e-3 and abs(new.gradient @ step) <= -0.9 * slope
        if np.isfinite(new.value) and (falls or flattens):
            return new, halvings
        step, size = step / 2, size / 2
    return None, MAX_HALVINGS
