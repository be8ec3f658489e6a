"""The one refit: the same objective under linear constraints, from a warm start."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from glmlogit.compute.linalg import Array, Solve, Subspace
from glmlogit.families.base import Family
from glmlogit.fitting import boundary, shape
from glmlogit.fitting.guide import Guide, InfiniteGuide, is_worthwhile
from glmlogit.fitting.objectives import Loss, Restricted
from glmlogit.fitting.optimum import Optimum
from glmlogit.fitting.solver import SolverResult, StoppingRules, minimise

FAR = 30  # a logit with this margin has nothing left to lose
NEAR = 2.0  # in η
GAIN = 1e-9  # the value may be this far above the minimum, before the last step is allowed for
GUIDED_STEPS = 20
SHAPE_TOLERANCE = 1e-6  # in its logarithm


@dataclass(frozen=True)
class Refit:
    theta: Array
    rise: float  # of the objective, above the fit's own minimum
    slopes: Array  # of the minimum, by each constraint's right side: the Lagrange multipliers
    converged: bool
    family: Family | None = None  # with the refit's own shape, if the family estimates one
    gradient: Array = field(default_factory=lambda: np.zeros(0))  # in all of θ


@dataclass(frozen=True)
class Refitter:
    """Minimises a fit's objective subject to rows @ θ = values.

    Only the minimum's value is needed, and that is finite even where θ runs to infinity, so no
    refit looks for separation.
    """

    whole: Loss
    estimate: Optimum

    @cached_property
    def remaining(self) -> Loss:
        """The loss of the limiting model."""
        return self.estimate.limit.loss(self.whole) if self.estimate.limit else self.whole

    @cached_property
    def _log_likelihood(self) -> float:
        return shape.log_likelihood(self.remaining, self.estimate.theta)

    def is_finite(self, rows: Array) -> bool:
        """Return whether the limiting model identifies all these combinations of θ."""
        return self.estimate.limit is None or self.estimate.limit.leaves_finite(rows)

    def __call__(
        self, rows: Array, values: Array, near: Array | None = None, gain: float = GAIN
    ) -> Refit:
        rules = StoppingRules(
            "when slow", tolerance=0, gain=gain, certify=False, max_iterations=100, max_halvings=150
        )
        if self.is_finite(rows):
            return self._of_limiting_model(rows, values, near, rules)
        rules = replace(rules, gain=gain / 100)
        is_smooth = self.whole.likelihood.family.concave and not boundary.is_bounded(self.whole)
        guided = is_smooth and is_worthwhile(rows) and self._guided(rows, values, near, rules)
        return guided or self._of_whole_model(rows, values, near, rules)

    def _guided(
        self, rows: Array, values: Array, near: Array | None, rules: StoppingRules
    ) -> Refit | None:
        """Constrain an infinite estimate, or return None if the other infinite ones must move."""
        estimate = self.estimate
        whole = self.whole
        assert estimate.limit and estimate.inverse is not None
        guide = InfiniteGuide(estimate.inverse, rows, estimate.limit)
        far_out = estimate.theta + FAR * estimate.limit.leaving(rows)
        start = guide.start(far_out if near is None else near, values)
        subspace = Subspace.where(rows, values, 1 / whole.extent)
        rules = replace(rules, renew="never", max_iterations=GUIDED_STEPS)
        refit = self._solve(whole, subspace, rows, start, rules, guide.solver(subspace))
        gain = rules.gain * whole.scale(estimate.value)
        is_finished = refit.converged and guide.is_finished(refit.gradient, whole.extent, gain)
        return refit if is_finished else None

    def _of_whole_model(
        self, rows: Array, values: Array, near: Array | None, rules: StoppingRules
    ) -> Refit:
        """Constrain an infinite estimate, which brings the separated rows back."""
        subspace = Subspace.where(rows, values, 1 / self.whole.extent)
        starts = [] if near is None else [near]
        if near is None or len(rows) > 1:
            assert self.estimate.limit
            far_out = self.estimate.theta + FAR * self.estimate.limit.leaving(rows)
            starts += [self.whole.null_start(), far_out]
        else:  # a multiple of a separating direction separates too
            away = near - self.estimate.theta
            multiple = (values - rows @ self.estimate.theta) / (rows @ away)
            starts += [self.estimate.theta + multiple * away] if 0 < multiple[0] < 1e3 else []
        start = min(starts, key=lambda at: self.whole.value(subspace.point(at[subspace.free])))
        rules = replace(rules, renew="always")
        return self._solve(self.whole, subspace, rows, start, rules, None)

    def _of_limiting_model(
        self, rows: Array, values: Array, near: Array | None, rules: StoppingRules
    ) -> Refit:
        estimate = self.estimate
        size = len(rows)
        inverse = estimate.inverse
        assert inverse is not None
        guide = Guide(inverse, rows)
        start = guide.start(estimate.theta if near is None else near, values)
        if estimate.limit:
            held = np.flatnonzero(inverse.diagonal() == 0)
            rows = np.vstack([rows, np.arange(len(start)) == held[:, None]])
        subspace = Subspace.where(rows, np.r_[values, (rows @ start)[size:]], 1 / self.whole.extent)
        # Far from the estimate, its information can't judge what is left to gain.
        far = (abs(start - estimate.theta) * self.whole.extent).max(initial=0) > NEAR
        rules = replace(rules, certify=far)
        refit = self._solve(self.remaining, subspace, rows, start, rules, guide.solver(subspace))
        blurred = max(refit.rise, self.whole.scale(estimate.value)) < 1e-8 * abs(estimate.value)
        is_smooth = not (estimate.boundary or refit.family)
        rise = self._integrated(refit.theta) if blurred and is_smooth else refit.rise
        return replace(refit, rise=rise, slopes=refit.slopes[:size])

    def _integrated(self, theta: Array) -> float:
        """Return a rise that rounding hides in a huge loss, as the integral of the gradient."""
        nodes, weights = np.polynomial.legendre.leggauss(8)
        move = theta - self.estimate.theta
        slopes = [self.remaining(theta - (1 - t) / 2 * move, False).gradient @ move for t in nodes]
        return float(weights @ slopes / 2)

    def _solve(
        self,
        loss: Loss,
        subspace: Subspace,
        rows: Array,
        start: Array,
        rules: StoppingRules,
        solve: Solve | None,
    ) -> Refit:
        objective = Restricted(loss, subspace)
        start = start[subspace.free]
        gradient = None
        if boundary.is_bounded(loss):
            run, gradient = self._within_bounds(loss, subspace, start, rules)
        else:
            run = minimise(objective, start, rules, solve)
            # Far from the estimate the start can be poor, or lead to the worse of several minima.
            if not run.converged or (rules.certify and not loss.likelihood.family.concave):
                afresh = loss.likelihood.start_within(loss.blocks, subspace)
                again = minimise(objective, afresh, replace(rules, renew="always"))
                run = min(run, again, key=_value)
        loss, run = _with_best_shape(loss, subspace, run, rules)
        gradient = run.point.whole_gradient if gradient is None else gradient
        assert gradient is not None
        slopes = subspace.multipliers(rows, gradient)
        theta = subspace.point(run.theta)
        family = loss.likelihood.family
        if not (family.estimates_shape and np.isfinite(run.value)):
            rise = _value(run) - self.estimate.value
            return Refit(theta, rise, slopes, run.converged, gradient=gradient)
        # The loss leaves out terms that depend on the shape, so it can't compare the two fits.
        rise = self._log_likelihood - shape.log_likelihood(loss, theta)
        return Refit(theta, rise, slopes, run.converged, family, gradient)

    def _within_bounds(
        self, loss: Loss, subspace: Subspace, start: Array, rules: StoppingRules
    ) -> tuple[SolverResult, Array | None]:
        """Return the last run, and the gradient at its optimum if that is behind a barrier."""
        if not self.estimate.boundary:
            rules = replace(rules, renew="always", max_halvings=8)
            run = minimise(Restricted(loss, subspace), start, rules)
            if boundary.ends_inside(loss, subspace, run):
                return run, None
        runs = boundary.follow_barrier(loss, subspace, start)
        return runs[-1], boundary.gradient_at_optimum(loss, subspace, runs)


def _with_best_shape(
    loss: Loss, subspace: Subspace, run: SolverResult, rules: StoppingRules
) -> tuple[Loss, SolverResult]:
    """Take turns between the family's shape and the free coefficients, until the shape stays."""
    rules = replace(rules, renew="always")
    for _ in range(shape.MAX_TURNS):
        family = shape.better_shape(loss, subspace.point(run.theta), SHAPE_TOLERANCE)
        if not family:
            return loss, run
        loss = loss.with_family(family)
        run = minimise(Restricted(loss, subspace), run.theta, rules)
    return loss, replace(run, status="unfinished")


def _value(run: SolverResult) -> float:
    return np.inf if np.isnan(run.value) else run.value
