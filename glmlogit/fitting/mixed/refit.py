"""Refits of a mixed model: under constraints on β, or with a standard deviation held."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn

import numpy as np
from scipy.linalg import null_space

from glmlogit.compute.linalg import Array, Solve, Subspace, lower_root
from glmlogit.errors import GlmError
from glmlogit.fitting.guide import Guide, InfiniteGuide, is_worthwhile
from glmlogit.fitting.mixed.estimate import minimum_on
from glmlogit.fitting.mixed.marginal import MAX_SCALE, Marginal
from glmlogit.fitting.mixed.search import NEAR_ZERO
from glmlogit.fitting.optimum import Optimum
from glmlogit.fitting.refit import FAR, NEAR, Refit

OFF_ZERO = 0.1  # the gradient by a scale is 0 at 0, so a refit starts beside it
GAIN = 1e-8  # a refit may stop this far above its minimum
MAX_STEPS = 15
PROFILE_GAIN = 1e-5
PROFILE_POINTS = 15  # for each of two terms: more would take long, and the limits are wide anyway
CLOSE = 2e-3  # in the root of the likelihood-ratio statistic, before Newton's last step


@dataclass(frozen=True)
class MixedRefitter:
    """Does what `Refitter` does, with every variance estimated again.

    `loss_of(True)` is the loss of the rows that separation leaves, and `loss_of(False)` of all.
    """

    loss_of: Callable[[bool], Marginal]
    estimate: Optimum

    @cached_property
    def limiting(self) -> Marginal:
        return self.loss_of(True)

    @cached_property
    def unlimited(self) -> Marginal:
        return self.loss_of(False)

    @property
    def whole(self) -> NoReturn:
        raise GlmError("A mixed model has no score test. Use test='lr' or test='wald'.")

    remaining = whole

    def is_finite(self, rows: Array) -> bool:
        return self.estimate.limit is None or self.estimate.limit.leaves_finite(rows)

    def __call__(
        self, rows: Array, values: Array, near: Array | None = None, gain: float = GAIN
    ) -> Refit:
        gain = max(gain, GAIN)
        if self.is_finite(rows):
            return self._of_limiting_model(rows, values, near, gain)
        return self._of_whole_model(rows, values, near, gain)

    @property
    def _inverse(self) -> Array:
        assert self.estimate.inverse is not None  # only a saved fit lacks it, and that has no loss
        return self.estimate.inverse

    def _is_guided(self, loss: Marginal, rows: Array) -> bool:
        """The fit's information can't lead a variance away from 0."""
        scales = self.estimate.theta[loss.parameters.scales]
        return is_worthwhile(rows) and bool(abs(scales).min() >= NEAR_ZERO)

    def _of_limiting_model(
        self, rows: Array, values: Array, near: Array | None, gain: float
    ) -> Refit:
        loss = self.limiting
        guide = Guide(self._inverse, rows)
        near = self.estimate.theta if near is None else near
        start = guide.start(near, values)
        variances = slice(loss.parameters.fixed, None)
        start[variances] = near[variances]  # they are far from linear in β
        held = np.eye(len(start))[self._held(loss)]
        every = np.vstack([rows, held])
        subspace = Subspace.where(every, np.r_[values, held @ near], 1 / loss.extent)
        is_near = (abs(start - self.estimate.theta) * loss.extent).max() < NEAR
        solve = guide.solver(subspace) if is_near and self._is_guided(loss, rows) else None
        refit = self._solve(loss, subspace, every, [start], gain, solve)
        return replace(refit, slopes=refit.slopes[: len(rows)])

    def _of_whole_model(self, rows: Array, values: Array, near: Array | None, gain: float) -> Refit:
        loss = self.unlimited
        theta = self.estimate.theta
        limit = self.estimate.limit
        assert limit
        starts = [theta, theta + FAR * limit.leaving(rows)] if near is None else [near]
        subspace = Subspace.where(rows, values, 1 / loss.extent)
        if self._is_guided(loss, rows):
            guide = InfiniteGuide(self._inverse, rows, limit)
            start = guide.start(starts[-1], values)
            refit = self._solve(loss, subspace, rows, [start], gain, guide.solver(subspace))
            if refit.converged and guide.is_finished(refit.gradient, loss.extent, gain):
                return refit
        return self._solve(loss, subspace, rows, starts, gain, None)

    def _solve(
        self,
        loss: Marginal,
        subspace: Subspace,
        rows: Array,
        starts: list[Array],
        gain: float,
        solve: Solve | None,
    ) -> Refit:
        starts = [subspace.point(_off_zero(loss, start)[subspace.free]) for start in starts]
        start = starts[0] if len(starts) == 1 else min(starts, key=lambda at: loss(at, False).value)
        theta, run = minimum_on(loss, replace(subspace, origin=start), gain, solve)
        gradient = run.point.whole_gradient
        assert gradient is not None
        slopes = subspace.multipliers(rows, gradient)
        rise = run.value - self.estimate.value
        return Refit(theta, rise, slopes, run.converged, gradient=gradient)

    def unconstrained(self) -> Refit:
        """Return the minimum of a loss that is not quite the fit's own."""
        loss = self.limiting
        start = Subspace.holding(_off_zero(loss, self.estimate.theta), self._held(loss))
        theta, run = minimum_on(loss, start, GAIN)
        return Refit(theta, run.value - self.estimate.value, np.zeros(0), run.converged)

    def _held(self, loss: Marginal) -> Array:
        """Mark the β that the rows which separation leaves can't identify."""
        limit = self.estimate.limit
        return limit.held(loss.extent) if limit else np.zeros(len(loss.extent), bool)

    def deviation_limits(self, weights: Array, cutoff: float) -> tuple[float, float]:
        """Return profile limits for the standard deviation of a combination of correlated effects.

        The terms are rotated so that it is the first. Its deviation is then one entry of Λ.
        """
        parameters = self.limiting.parameters
        block = np.flatnonzero(parameters.correlated[np.argmax(abs(weights))])
        length = float(np.linalg.norm(weights))
        first = weights[block][None] / length
        rotation = np.eye(len(weights))
        rotation[np.ix_(block, block)] = np.vstack([first, null_space(first).T])
        parts = [replace(part, Z=rotation @ part.Z) for part in self.limiting.parts]
        points = min(self.limiting.points, PROFILE_POINTS if len(weights) > 1 else 101)
        loss = replace(self.limiting, parts=parts, modes=None, points=points)
        root = lower_root(rotation @ parameters.root(self.estimate.theta))
        theta = parameters.with_root(self.estimate.theta, root)
        place = parameters.scales[block[0]]
        held = self._held(loss) | (np.arange(len(theta)) == place)
        estimate = float(theta[place])
        lowest = loss(theta, False).value  # by the same rule, so that its error cancels

        def root_statistic(deviation: float) -> tuple[float, float]:
            start = _off_zero(loss, theta)
            start[place] = deviation
            run = minimum_on(loss, Subspace.holding(start, held), PROFILE_GAIN)[1]
            assert run.point.whole_gradient is not None
            z = np.sqrt(2 * max(run.value - lowest, 0))
            return z, run.point.whole_gradient[place] / z

        low = 0.0
        if estimate and root_statistic(0.0)[0] > cutoff:
            low = _crossing(root_statistic, cutoff, estimate, 0.0, estimate / 3)
        high = _crossing(root_statistic, cutoff, estimate, np.inf, 2 * estimate + 0.3)
        return low * length, high * length


def _off_zero(loss: Marginal, theta: Array) -> Array:
    theta = theta.copy()
    scales = loss.parameters.scales
    theta[scales] = np.where(abs(theta[scales]) < NEAR_ZERO, OFF_ZERO, theta[scales])
    return theta


def _crossing(
    function: Callable[[float], tuple[float, float]],
    cutoff: float,
    inside: float,
    outside: float,
    x: float,
) -> float:
    """Return where a function reaches the cutoff, by Newton's method inside a bracket."""
    for _ in range(MAX_STEPS):
        z, slope = function(x)
        if np.isinf(outside) and (np.isinf(z) or (z < cutoff and x > MAX_SCALE / 3)):
            return np.inf
        new = x + (cutoff - z) / slope
        if abs(z - cutoff) < CLOSE:
            return float(new)
        inside, outside = (x, outside) if z < cutoff else (inside, x)
        if not min(inside, outside) < new < min(max(inside, outside), 3 * x):
            new = min((inside + outside) / 2, 3 * x)
        x = new
    return float(x)
