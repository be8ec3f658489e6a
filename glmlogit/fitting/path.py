"""Ridge fits along a falling sequence of penalties, each started from the one before."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from glmlogit.compute.linalg import Array, Cholesky
from glmlogit.fitting.boundary import is_bounded
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.gradient import column_spreads, descend
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.penalties import Ridge
from glmlogit.fitting.solver import Solve, StoppingRules, minimise
from glmlogit.fitting.starts import null_start

POINTS = 20
MAX_RATIO = 4.0  # between neighbouring penalties; columns in mixed units get more points
GAIN = 1e-2  # in log-likelihood: far below the noise of any held-out loss
SHORT_STEP = 0.005  # in η
RULES = StoppingRules("when slow", tolerance=0, gain=GAIN, certify=False)


def _ridge_of(loss: Loss) -> Ridge:
    assert isinstance(loss.penalty, Ridge)
    return loss.penalty


def penalty_grid(loss: Loss) -> Array:
    """Return penalties from one that flattens every slope to one that hardly touches any."""
    _, squares, total = column_spreads(loss)
    variances = _ridge_of(loss).variances
    squares = squares if variances is None else squares / variances
    squares = squares[int(loss.likelihood.design.layout.intercept) :]
    squares = squares[squares > 0] if (squares > 0).any() else np.array([total])
    top, bottom = 3 * squares.sum(), 0.01 * squares.min() / max(total, 1)
    return np.geomspace(top, bottom, max(POINTS, int(np.log(top / bottom) / np.log(MAX_RATIO))))


class Path:
    """Follows some losses down the penalties: one, or those of folds that share most rows.

    The first one's information guides them all, and its bend foretells the others'.
    """

    def __init__(self, losses: Sequence[Loss], plan: FitControl) -> None:
        self.losses, self.plan = losses, plan
        self.product = partial(_ridge_of(losses[0]).product, losses[0].likelihood)
        self.thetas, self.penalty = [null_start(loss) for loss in losses], 0.0
        self.information: Array | None = None
        # With few rows for each coefficient, old information misjudges what is left to gain.
        self.gain = self.most = GAIN if plan.rows > 100 * len(self.thetas[0]) else GAIN / 1e4

    def at(self, penalty: float) -> list[Array]:
        losses = [
            replace(loss, penalty=replace(loss.penalty, strength=penalty)) for loss in self.losses
        ]
        if self.plan.wants_gradient(losses[0]):
            starts = zip(losses, self.thetas, strict=True)
            rules = replace(RULES, gain=self.gain)
            self.thetas = [
                descend(*start, self.plan.rows, rules, warm=True).theta for start in starts
            ]
        else:
            self.thetas = list(self._follow(losses, penalty))
        # On separable data the whole loss fades away, and the penalty's share shows how far.
        size = self.thetas[0] @ self.product(self.thetas[0])
        self.penalty, self.gain = penalty, self.most * (min(1, float(penalty * size) / 10) or 1)
        return self.thetas

    def guess(self, penalty: float, scale: float = 1) -> Solve:
        """Return the latest information's solver, for a loss on `scale` times as many rows."""
        assert self.information is not None
        ridge = self.product(np.eye(len(self.information)))
        return Cholesky(scale * self.information + penalty * ridge).solve

    def _follow(self, losses: list[Loss], penalty: float) -> Iterator[Array]:
        ridge, bend = self.product, np.zeros(losses[0].likelihood.size)
        if self.information is None:
            self.information = self.losses[0](self.thetas[0], True).information
        solve = self.guess(penalty)
        for loss, theta in zip(losses, self.thetas, strict=True):
            if not self.penalty or is_bounded(loss):
                # Under the first, heavy penalty the loss is all but quadratic: one step will do.
                rules = RULES if is_bounded(loss) else replace(RULES, gain=np.inf)
                yield minimise(loss, theta, rules, solve).theta
                continue
            # At the last optimum the gradient is known, so the first Newton step needs no pass.
            pull = (self.penalty - penalty) * ridge(theta)
            step = solve(pull)
            # A short step is right to a tenth, so its error costs a hundredth of its gain.
            gain, reach = float(pull @ step) / 2, (abs(step) * loss.extent).max(initial=0)
            if reach < SHORT_STEP and gain < 100 * self.gain:
                yield theta + step + bend
                continue
            run = minimise(
                loss, theta + step + bend, replace(RULES, gain=self.gain * (1 + gain / 10)), solve
            )
            if loss is losses[0]:
                bend = run.theta - theta - step
                self.information = None if len(run.trace) > 2 else self.information
            yield run.theta
