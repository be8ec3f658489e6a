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

from glmlogit.compute.linalg import Array, Cholesky, Solve
from glmlogit.compute.progress import tracked

Pairs = deque[tuple[Array, Array, float]]  # steps s, the changes y in the gradient, and 1/sᵀy

FIRST_RADIUS = 8.0  # a longer move in η can send a rare level to where its weights underflow
MAX_LEVEL_MOVE = 2.0
MEMORY = 60  # pairs of steps and gradient changes that BFGS keeps
MAX_HALVINGS = 60
SLOW_RATE = 0.4  # of a step to the one before
HUGE_GAIN = 1e8  # suggests a start far up an exponential


@dataclass(frozen=True)
class Point:
    """An objective's value and derivatives at θ."""

    theta: Array
    value: float
    gradient: Array
    information: Array | None
    exact: bool = True  # whether the information is the value's own Hessian
    whole_gradient: Array | None = None  # before any restriction

    def factorised(self) -> Cholesky:
        """Return what solves equations in the information."""
        assert self.information is not None
        return Cholesky(self.information)


class Objective(Protocol):
    @property
    def extent(self) -> Array:
        """How far a unit of each θ can move η, in the family's unit."""

    @property
    def levels(self) -> Array:
        """Marks the θ that belong to levels of factors."""

    def scale(self, value: float) -> float:
        """Return the change in the value that amounts to 1 in a log-likelihood, near this value."""

    def __call__(self, theta: Array, curvature: bool) -> Point: ...


@dataclass(frozen=True)
class StoppingRules:
    """When to renew the information, and when to stop.

    A step's size is its largest move in η, in the family's unit. A gain is a fall in the value, on
    the objective's `scale`. So neither depends on the unit of the outcome or of any predictor.
    """

    renew: Literal["always", "when slow", "never"] = "always"
    tolerance: float = 1e-9  # stop at a step of this size,
    gain: float = 0.0  # or when no more than this is left to gain
    certify: bool = True  # whether the last step must rest on fresh information
    reach: float = 0.0  # information counts as fresh until θ has moved this far from its point
    accuracy: float = np.inf  # the most error that such kept information may leave in the last step
    max_iterations: int = 200
    max_halvings: float = np.inf
    min_pivot: float = 0.0  # give up at a relative pivot below this
    diverges: Callable[[Array], bool] | None = None  # give up if this is true of a slow step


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
    objective: Objective,
    theta: Array,
    rules: StoppingRules,
    solve: Solve | None = None,
    progress: bool | None = False,
) -> SolverResult:
    """Descend from θ. `solve` applies a guess at the inverse information, to begin with."""
    point = objective(theta, solve is None)
    factor = None
    trace = [point.value]
    pairs = Pairs(maxlen=MEMORY)
    radius = FIRST_RADIUS
    last = np.inf  # the size of the step before
    moved = 0.0  # since the information was formed
    halvings = 0
    for iteration in tracked(itertools.count(), "Fitting", progress, "pass"):
        fresh = point.information is not None
        if point.information is not None:
            factor = factor if factor and moved else point.factorised()
            solve = factor.solve
            if point.exact:
                pairs.clear()
        assert solve
        step = -bfgs(solve, pairs, point.gradient, rescale=rules.renew == "never")
        size = _size(objective, point.theta, step)
        if fresh and factor and factor.weakest < rules.min_pivot:
            return SolverResult("singular", point, step, factor, trace)
        if not np.isfinite(point.value + size):
            break
        scale = objective.scale(point.value)
        gain = -point.gradient @ step / 2 / scale
        # Information from a distance d away is wrong by about a share d, and so is its step.
        done = _is_done(rules, point, size, last, gain, scale) and size * moved <= rules.accuracy
        if done and (fresh or not rules.certify):
            return SolverResult("converged", point, step, factor, trace)
        slow = fresh and size > last / 2
        if iteration >= rules.max_iterations or halvings > rules.max_halvings:
            break
        if slow and rules.diverges and rules.diverges(step):
            break
        keep = fresh and point.exact and moved + size < rules.reach
        renew = not keep and _should_renew(rules, fresh, size, last, done)
        # In an interaction, long moves can cancel in most rows. Capping only some of them shifts
        # those rows, and each step then has to undo the last, so the steps stop shrinking.
        overshoots = size > (FIRST_RADIUS if slow else MAX_LEVEL_MOVE)
        move = _with_levels_capped(objective, step, point.gradient) if overshoots else step
        move_size = size if move is step else _size(objective, point.theta, move)
        length = radius / move_size if move_size > radius else 1.0
        new, halved = _line_search(objective, point, length * move, length * move_size, renew)
        if new is None:
            break
        if gain > HUGE_GAIN and not halved:
            new = _extended(objective, point, new, renew)
        if length < 1 and not halved:
            radius *= 4
        # Beside the edge of a link's range, the next step is as long. A capped move that had to be
        # halved says only that its direction was poor.
        if halved > 1 and move is step:
            radius = length * move_size / 2 ** (halved - 1)
        halvings += halved
        if not (renew and new.exact):
            remember_step(pairs, new.theta - point.theta, new.gradient - point.gradient)
        point = replace(new, information=point.information) if keep else new
        moved = moved + size if keep else 0.0
        last = size
        trace.append(point.value)
    return SolverResult("unfinished", point, step, factor, trace)


def _is_done(
    rules: StoppingRules, point: Point, size: float, last: float, gain: float, scale: float
) -> bool:
    # A tiny Newton step that no longer shrinks is rounding error.
    is_newton = point.information is not None and point.exact
    stalled = is_newton and not rules.gain and 0.9 * last < size < 1e-5
    # Where the loss is steep, as between two close cutpoints, a tiny step can still gain much.
    little_to_gain = gain < 1e-3 + 1e-14 * abs(point.value) / scale
    return gain < rules.gain or ((stalled or size < rules.tolerance) and little_to_gain)


def remember_step(pairs: Pairs, step: Array, change: Array) -> None:
    """Keep a step and its change in the gradient for BFGS, if they show positive curvature."""
    curvature = step @ change
    if curvature > 0:
        pairs.append((step, change, 1 / curvature))


def _size(objective: Objective, theta: Array, step: Array) -> float:
    """Return the step's largest move in η, less what rounding θ would cause."""
    return float(((abs(step) - 1e-13 * abs(theta)) * objective.extent).max(initial=0))


def _with_levels_capped(objective: Objective, step: Array, gradient: Array) -> Array:
    """Shorten the moves of a few rare levels that overshoot, so that the rest need not shrink."""
    most = (len(step) - 1) // 10  # fewer than a tenth of them
    if most < 1:
        return step
    longest = MAX_LEVEL_MOVE / objective.extent
    is_long = abs(step) > longest
    too_long = objective.levels & is_long & (step * gradient < 0)
    capped = np.where(too_long, np.copysign(longest, step), step)
    are_few = too_long.sum() + (is_long & ~objective.levels).sum() <= most
    return capped if are_few and gradient @ capped < 0 else step


def _should_renew(rules: StoppingRules, fresh: bool, size: float, last: float, done: bool) -> bool:
    if rules.renew != "when slow":
        return rules.renew == "always"
    # Newton's step is about the square of the one before, and so is the step after a good guess.
    is_first = last == np.inf
    rate = size if fresh or is_first or not last else size / last
    slow = rate > SLOW_RATE and (fresh or not is_first)
    nearly_there = done or 0 < size * rate < max(rules.tolerance, rules.reach / 2)
    return slow or (rules.certify and nearly_there)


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
        new = objective(point.theta + step, curvature)
        slope = point.gradient @ step
        falls = new.value <= point.value + 1e-4 * slope + 1e-14 * abs(point.value)
        # Near the optimum the fall is lost in rounding, but the slope still shows progress.
        flattens = size < 1e-3 and abs(new.gradient @ step) <= -0.9 * slope
        if np.isfinite(new.value) and (falls or flattens):
            return new, halvings
        step = step / 2
        size = size / 2
    return None, MAX_HALVINGS
