"""The ridge, and its fits along a falling sequence of penalties."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from glmlogit.compute.linalg import Array, Cholesky, Solve
from glmlogit.compute.sums import Source
from glmlogit.design.blocks import Block
from glmlogit.fitting.boundary import is_bounded
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.gradient import column_spreads, descend, run_from_start
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.optimum import FitState, Optimum, conclude
from glmlogit.fitting.shrinkage.base import Shrinkage, with_strength
from glmlogit.fitting.solver import Point, StoppingRules, minimise
from glmlogit.likelihoods.base import Likelihood

POINTS = 20
MAX_RATIO = 4.0  # between neighbouring penalties; columns in mixed units get more points
GAIN = 1e-2  # in log-likelihood: far below the noise of any held-out loss
MAX_SIZE_FOR_EFFECTIVE_DF = 3_000  # above this, the trace would cost more than the fit did
SHORT_STEP = 0.005  # in η
RULES = StoppingRules("when slow", tolerance=0, gain=GAIN, certify=False)


@dataclass(frozen=True)
class Ridge(Shrinkage):
    """λ/2 · θᵀPθ, where θᵀPθ is the sum of the squared slopes.

    If `standardised`, each square is weighted by the variance of its column.
    """

    label = "ridge"

    @property
    def description(self) -> str:
        return (
            f"Ridge penalty {self._setting}. The estimates are shrunk on "
            "purpose, so Wald p-values and intervals would mislead, and none is given."
        )

    def weights(self, likelihood: Likelihood) -> Array:
        """Return the weight of each θ's square: 0 for an intercept or a cutpoint."""
        slopes = 1.0 * ~likelihood.intercepts
        if self.variances is None:
            return slopes
        return slopes * np.resize(self.variances, likelihood.size)

    def product(self, likelihood: Likelihood, theta: Array) -> Array:
        """Return Pθ, along the first axis."""
        return likelihood.centred_over_classes((theta.T * self.weights(likelihood)).T)

    def added_to(
        self, point: Point, likelihood: Likelihood, blocks: Source[Block], curvature: bool
    ) -> Point:
        gradient = self.strength * self.product(likelihood, point.theta)
        information = point.information
        return replace(
            point,
            value=point.value + float(point.theta @ gradient) / 2,
            gradient=point.gradient + gradient,
            information=None if information is None else information + self.matrix(likelihood),
        )

    def value(self, likelihood: Likelihood, blocks: Source[Block], theta: Array) -> float:
        return self.strength * float(theta @ self.product(likelihood, theta)) / 2

    def matrix(self, likelihood: Likelihood) -> Array:
        return self.strength * self.product(likelihood, np.eye(likelihood.size))

    def diagonal(self, likelihood: Likelihood) -> Array:
        return self.strength * self.weights(likelihood)

    def degrees_of_freedom(
        self, likelihood: Likelihood, blocks: Source[Block], theta: Array
    ) -> float:
        """The trace of the hat matrix is p − λ·tr(P(I + λP)⁻¹)."""
        if likelihood.size > MAX_SIZE_FOR_EFFECTIVE_DF:
            return np.nan
        inverse = self.inverse_information(likelihood, blocks, theta)
        return likelihood.size - self.strength * float(np.trace(self.product(likelihood, inverse)))

    def minimum(self, loss: Loss, control: FitControl) -> Optimum:
        """A ridge has one finite optimum, whatever the data."""
        if control.wants_gradient(loss):
            run = run_from_start(loss, control)
        else:
            theta, solve = control.first_point(loss)
            run = control.minimise(loss, theta, replace(control.rules(loss), certify=False), solve)
        return conclude(FitState.after(loss, run))

    def path(self, losses: Sequence[Loss], control: FitControl, share: float = 1.0) -> "RidgePath":
        return RidgePath(self, losses, control, share)

    def grid(self, loss: Loss, control: FitControl) -> Array:
        likelihood = loss.likelihood
        _, squares, total = column_spreads(loss)
        squares = squares if self.variances is None else squares / self.variances
        squares = squares[int(likelihood.basis.layout.intercept) :]
        squares = squares[squares > 0] if (squares > 0).any() else np.array([total])
        top = 3 * squares.sum()
        bottom = 0.01 * squares.min() / max(total / likelihood.family.information_unit, 1)
        return np.geomspace(top, bottom, max(POINTS, int(np.log(top / bottom) / np.log(MAX_RATIO))))


class RidgePath:
    """Follows one loss, or those of folds that share most rows, as λ falls.

    The first loss's information preconditions them all. Its correction to the predicted step is
    added to the others' predictions too.
    """

    def __init__(
        self, ridge: Ridge, losses: Sequence[Loss], control: FitControl, share: float
    ) -> None:
        self.share = share
        self.losses = losses
        self.control = replace(control, progress=False)
        self.product = partial(ridge.product, losses[0].likelihood)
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

    def handing_over(self, control: FitControl, strength: float, thetas: list[Array]) -> FitControl:
        guess = None if self.information is None else self.guess(strength, 1 / self.share)
        return replace(control, start=np.mean(thetas, axis=0), guess=guess)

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
