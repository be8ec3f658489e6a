"""Ridge fits along a falling sequence of penalties, each started from the one before."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from glmlogit.compute.linalg import Array, Cholesky, Solve
from glmlogit.fitting.boundary import is_bounded
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.gradient import column_spreads, descend
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.penalties import Ridge
from glmlogit.fitting.solver import StoppingRules, minimise

POINTS = 20
MAX_RATIO = 4.0  # between neighbouring penalties; columns in mixed units get more points
GAIN = 1e-2  # in log-likelihood: far below the noise of any held-out loss
BARRIER = 1e-4  # keeps a bounded link in its range along the path
SHORT_STEP = 0.005  # in η
RULES = StoppingRules("when slow", tolerance=0, gain=GAIN, certify=False)


def ridge_of(loss: Loss) -> Ridge:
    assert isinstance(loss.penalty, Ridge)
    return loss.penalty


def with_strength(loss: Loss, strength: float) -> Loss:
    return replace(loss, penalty=replace(loss.penalty, strength=strength))


def penalty_grid(loss: Loss) -> Array:
    """Return values of λ from one that flattens every slope to one that hardly touches any."""
    likelihood = loss.likelihood
    _, squares, total = column_spreads(loss)
    variances = ridge_of(loss).variances
    squares = squares if variances is None else squares / variances
    squares = squares[int(likelihood.basis.layout.intercept) :]
    squares = squares[squares > 0] if (squares > 0).any() else np.array([total])
    top = 3 * squares.sum()
    bottom = 0.01 * squares.min() / max(total / likelihood.family.information_unit, 1)
    return np.geomspace(top, bottom, max(POINTS, int(np.log(top / bottom) / np.log(MAX_RATIO))))


class Path:
    """Follows one loss, or those of folds that share most rows, as λ falls.

    The first loss's information preconditions them all. Its correction to the predicted step is
    added to the others' predictions too.
    """

    def __init__(self, losses: Sequence[Loss], control: FitControl) -> None:
        self.losses = losses
        self.control = replace(control, progress=False)
        self.product = partial(ridge_of(losses[0]).product, losses[0].likelihood)
        self.thetas = [loss.null_start() for loss in losses]
        self.strength = 0.0
        self.information: Array | None = None
        self.scale = losses[0].likelihood.family.scale
        # With few rows for each coefficient, old information misjudges what is left to gain.
        self.max_gain = GAIN if control.rows > 100 * len(self.thetas[0]) else GAIN / 1e4
        self.gain = self.max_gain

    def at(self, strength: float) -> list[Array]:
        """Return each loss's optimum at this λ."""
        losses = [with_strength(loss, strength) for loss in self.losses]
        if self.control.wants_gradient(losses[0]):
            rules = replace(RULES, gain=self.gain)
            self.thetas = [
                descend(loss, theta, self.control, rules, warm=True).theta
                for loss, theta in zip(losses, self.thetas, strict=True)
            ]
        else:
            self.thetas = list(self._follow(losses, strength))
        self.strength = strength
        # On separable data the whole loss fades away, and the penalty's size shows how far.
        size = strength * float(self.thetas[0] @ self.product(self.thetas[0])) / self.scale
        self.gain = self.max_gain * (min(1, size / 10) or 1)
        return self.thetas

    def guess(self, strength: float, factor: float = 1) -> Solve:
        """Return the latest information's solver, for a loss on `factor` times as many rows."""
        assert self.information is not None
        matrix = self.product(np.eye(len(self.information)))
        return Cholesky(factor * self.information + strength * matrix).solve

    def _follow(self, losses: list[Loss], strength: float) -> Iterator[Array]:
        if self.information is None:
            self.information = with_strength(losses[0], 0)(self.thetas[0], True).information
        solve = self.guess(strength)
        correction = np.zeros(losses[0].likelihood.size)
        for loss, theta in zip(losses, self.thetas, strict=True):
            if not self.strength or is_bounded(loss):
                # Under the first, heavy penalty the loss is all but quadratic: one step will do.
                rules = RULES if is_bounded(loss) else replace(RULES, gain=np.inf)
                yield minimise(loss, theta, rules, solve).theta
                continue
            # At the last optimum the score is known, so the first Newton step needs no pass.
            score = (self.strength - strength) * self.product(theta)
            step = solve(score)
            start = theta + step + correction
            gain = float(score @ step) / 2 / self.scale
            # A short step is right to a tenth, so its error costs a hundredth of its gain.
            is_short = (abs(step) * loss.extent).max(initial=0) < SHORT_STEP
            if is_short and gain < 100 * self.gain:
                yield start
                continue
            run = minimise(loss, start, replace(RULES, gain=self.gain * (1 + gain / 10)), solve)
            if loss is losses[0]:
                correction = run.theta - theta - step
                if len(run.trace) > 2:
                    self.information = None
            yield run.theta
