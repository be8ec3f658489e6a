"""Where a large fit begins: at the fit to a subsample."""

from dataclasses import dataclass

import numpy as np

from glmlogit.compute.linalg import WEAK_PIVOT, Array, Cholesky, Solve
from glmlogit.design.blocks import subsample
from glmlogit.fitting.boundary import is_bounded
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.penalties import Penalty
from glmlogit.fitting.shape import better_shape
from glmlogit.fitting.solver import Point, StoppingRules, minimise

PILOT_SHARE = 1 / 16
PILOT_ROWS_A_COEFFICIENT = 40
MIN_ROWS_FOR_PILOT = 30_000
MAX_PILOT_ROWS = 400_000
MAX_PILOT_BYTES = 40e6


@dataclass(frozen=True)
class _WithPrior:
    """A subsample's loss plus a weak normal prior, which keeps a level that it missed in place."""

    loss: Loss
    centre: Array
    precision: Array
    row_scale: float  # the loss's scale, for a row that stands for many

    @property
    def extent(self) -> Array:
        return self.loss.extent

    @property
    def levels(self) -> Array:
        return self.loss.levels

    def scale(self, value: float) -> float:
        return self.row_scale

    def __call__(self, theta: Array, curvature: bool) -> Point:
        point = self.loss(theta, curvature)
        gradient = self.precision * (theta - self.centre)
        if point.information is not None:
            np.fill_diagonal(point.information, point.information.diagonal() + self.precision)
        value = point.value + gradient @ (theta - self.centre) / 2
        return Point(theta, value, point.gradient + gradient, point.information, point.exact)


def pilot_share(loss: Loss, rows: int) -> float:
    basis = loss.likelihood.basis
    most = min(MAX_PILOT_ROWS, MAX_PILOT_BYTES / (8 * len(basis.centre) + 80))
    wanted = max(min(PILOT_SHARE * rows, most), PILOT_ROWS_A_COEFFICIENT * basis.size)
    return wanted / rows


def with_pilot_shape(loss: Loss, rows: int) -> Loss:
    """Return the loss with the shape that suits a subsample, if the family estimates one."""
    if not (loss.likelihood.family.estimates_shape and rows >= MIN_ROWS_FOR_PILOT):
        return loss
    share = pilot_share(loss, rows)
    if share > 1 / 4 or not loss.likelihood.sums_over_rows:
        return loss
    sample = Loss(loss.likelihood, subsample(loss.blocks, share, 1))
    run = minimise(sample, sample.null_start(), StoppingRules(gain=1 / share, max_iterations=6))
    family = better_shape(sample, run.theta, tolerance=0)
    return loss.with_family(family) if family else loss


def _within_range(loss: Loss, theta: Array) -> Array:
    """Return a point between the null model and a θ that is impossible for some unsampled row."""
    null = loss.null_start()
    points = (null + share * (theta - null) for share in (0.8, 0.4, 0.1))
    return next((point for point in points if loss.value(point) < np.inf), null)


def pilot_start(loss: Loss, rows: int) -> tuple[Array, Solve | None]:
    """Return a start, and a guess at the inverse information there, from a subsample if it pays."""
    share = pilot_share(loss, rows)
    pays = rows >= MIN_ROWS_FOR_PILOT and share <= 1 / 4 and not loss.is_quadratic
    if is_bounded(loss) or not (pays and loss.likelihood.sums_over_rows):
        return loss.null_start(), None
    likelihood = loss.likelihood
    blocks = subsample(loss.blocks, share, likelihood.equations)
    sample = Loss(likelihood, blocks, loss.penalty if loss.penalty.shrinks else Penalty())
    theta = sample.null_start()
    row_scale = likelihood.family.total_information(likelihood.totals) / (rows * share)
    # The prior gives a level's effect a standard deviation of 1, and hardly touches a number.
    precision = row_scale * np.where(likelihood.levels, 1, 0.02) * likelihood.extent**2
    precision[likelihood.intercepts] = 0
    # A gain of a half for each coefficient is the sample's own noise.
    rules = StoppingRules(gain=likelihood.size / 2, max_iterations=12)
    run = minimise(_WithPrior(sample, theta, precision, row_scale), theta, rules)
    information = run.point.information
    if likelihood.family.needs_positive_eta and loss.value(run.theta) == np.inf:
        return _within_range(loss, run.theta), None
    if not (run.converged and loss.blocks.resident) or information is None:
        return run.theta, None
    # The prior has done its work, except as a floor for the levels that were missed.
    np.fill_diagonal(information, np.maximum(information.diagonal() - precision, precision / 8))
    guess = Cholesky(information)
    return run.theta, guess.solve if guess.weakest > WEAK_PIVOT else None
