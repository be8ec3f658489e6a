"""Proximal Newton descent for the elastic net.

Each step minimises the penalty plus a quadratic model of the loss, on a working set of columns.
The gradient is always that of all columns, so each step also checks the optimality conditions
outside the set. The information is kept, with BFGS updates, for as long as that converges quickly.
"""

from dataclasses import replace

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.penalties import Penalty
from glmlogit.fitting.shrinkage.coordinates import Coordinates
from glmlogit.fitting.shrinkage.quadratic import MARGIN, L1Quadratic
from glmlogit.fitting.solver import MAX_HALVINGS, Point

MAX_ITERATIONS = 200
DAMPING = 1e-12  # makes the step unique among collinear columns, and doesn't move the optimum
SLOW = 0.02  # if a step's gain is over this share of the last one's, the information is renewed
NEAR = 0.9  # a column whose score is this share of its threshold may enter soon
MIN_ENTERING = 30  # the working set grows by at most this many, or by half


class ProximalNewton:
    """The descent of one loss. Each new λ starts from the last point."""

    def __init__(self, loss: Loss, coordinates: Coordinates, theta: Array, rows: int) -> None:
        self.loss = replace(loss, penalty=Penalty())
        self.coordinates = coordinates
        self.rows = rows
        self.point = self._evaluated(coordinates.phi(theta))  # the last pass over the rows
        self.working = np.arange(0)  # the positions of the φ that `information` covers
        self.information = np.zeros((0, 0))
        self.converged = False
        self.trace: list[float] = []

    def minimum(self, strength: float, tolerance: float) -> Array:
        """Return θ after the first step that gains less than `tolerance` in log-likelihood."""
        self.converged = False
        self.trace = [self._objective(self.point, strength)]
        last_gain = np.inf
        for _ in range(MAX_ITERATIONS):
            if not np.isfinite(self.trace[-1]):
                break
            # On separable data the whole objective fades away, and the tolerance with it.
            scale = min(self.loss.scale(self.point.value), abs(self.trace[-1]) / 10 or np.inf)
            is_fresh = self._is_incomplete(strength)
            if is_fresh:
                self._renew(strength)
            target, gain = self._step(strength)
            if not is_fresh and gain > max(SLOW * last_gain, tolerance * scale):
                self._renew(strength)
                target, gain = self._step(strength)
            if gain <= tolerance * scale and not self._is_incomplete(strength):
                self.converged = True
                return self.coordinates.theta(target)
            new = self._line_search(target, gain, strength)
            if new is None:
                break
            self._move_to(new)
            self.trace.append(self._objective(new, strength))
            last_gain = gain
        return self.coordinates.theta(self.point.theta)

    def _evaluated(self, phi: Array) -> Point:
        point = self.loss(self.coordinates.theta(phi), False)
        return Point(phi, point.value, self.coordinates.gradient(point.gradient), None)

    def _objective(self, point: Point, strength: float) -> float:
        return point.value + strength * self.coordinates.penalty(point.theta)

    def _score_ratios(self, strength: float) -> Array:
        """Return |score| / (λ·l1): above 1, a zero breaks optimality. It is ∞ for a non-zero."""
        thresholds = strength * self.coordinates.l1
        is_held = (self.point.theta == 0) & (thresholds > 0)
        ratios = np.full(len(thresholds), np.inf)
        return np.divide(abs(self.point.gradient), thresholds, out=ratios, where=is_held)

    def _is_incomplete(self, strength: float) -> bool:
        """Return whether a coefficient outside the working set should move."""
        if len(self.working) == len(self.point.theta):
            return False
        return bool((np.delete(self._score_ratios(strength), self.working) > 1 + MARGIN).any())

    def _renew(self, strength: float) -> None:
        """Choose the working set, and compute its information."""
        coordinates = self.coordinates
        ratios = self._score_ratios(strength)
        active = int(np.count_nonzero(ratios == np.inf))
        near = np.flatnonzero(ratios > NEAR)
        chosen = near[np.argsort(-ratios[near])[: active + max(active // 2, MIN_ENTERING)]]
        columns = coordinates.widened(np.union1d(0, coordinates.column[chosen]), self.rows)
        self.working = coordinates.on_columns(columns)
        theta = coordinates.theta(self.point.theta)
        self.information = coordinates.information(self.loss, theta, columns, observed=True)

    def _step(self, strength: float) -> tuple[Array, float]:
        """Return the φ that minimises the model, and the gain from the model's curvature."""
        working = self.working
        phi = self.point.theta[working]
        ridge = strength * self.coordinates.l2[working]
        squares = self.coordinates.extent[working] ** 2
        diagonal = self.information.diagonal()
        floor = DAMPING * squares * (diagonal / squares).max(initial=0)  # for a constant column
        hessian = self.information.copy()
        np.fill_diagonal(hessian, diagonal + ridge + DAMPING * (diagonal + floor))
        gradient = self.point.gradient[working] + ridge * phi
        best = L1Quadratic(
            phi, gradient, hessian, strength * self.coordinates.l1[working]
        ).minimum()
        target = self.point.theta.copy()
        target[working] = best
        return target, float((best - phi) @ hessian @ (best - phi)) / 2

    def _line_search(self, target: Array, gain: float, strength: float) -> Point | None:
        value = self.trace[-1]
        rounding = 1e-12 * (abs(value) + self.loss.likelihood.family.scale * (gain < 1e-6 * value))
        for _ in range(MAX_HALVINGS):
            new = self._evaluated(target)
            if self._objective(new, strength) <= value - 1e-4 * gain + rounding:
                return new
            target = (self.point.theta + target) / 2
            gain /= 2
        return None

    def _move_to(self, new: Point) -> None:
        """Take the step, and correct the information by the change in the gradient (BFGS)."""
        step = (new.theta - self.point.theta)[self.working]
        change = (new.gradient - self.point.gradient)[self.working]
        expected = self.information @ step
        if 0 < step @ expected / 10 < step @ change < 10 * step @ expected:
            vectors = np.stack(
                [change / np.sqrt(step @ change), expected / np.sqrt(step @ expected)]
            )
            self.information = self.information + (vectors.T * [1, -1]) @ vectors
        self.point = new
