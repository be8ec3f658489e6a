"""Where a fit begins: the null model, or a fit to a subsample."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from glmlogit.compute.linalg import WEAK_PIVOT, Array, Cholesky
from glmlogit.design.blocks import Block, subsample
from glmlogit.fitting.boundary import is_bounded
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.penalties import Penalty
from glmlogit.fitting.solver import Point, Solve, StoppingRules, minimise

PILOT_SHARE = 1 / 16
PILOT_ROWS_A_COEFFICIENT = 40
MIN_ROWS_FOR_PILOT = 30_000
MAX_PILOT_ROWS, MAX_PILOT_BYTES = 400_000, 40e6


def null_start(loss: Loss) -> Array:
    """Return the null model, moved to allow for the offset."""
    likelihood, theta = loss.likelihood, loss.likelihood.start()
    if not likelihood.design.layout.intercept or not likelihood.has_offset:
        return theta
    if likelihood.family.is_poisson and likelihood.family.link_name == "log":
        # The mean exposure gives the null model exactly, so no row starts high on an exponential.
        theta[0] -= logsumexp(loss.blocks.total(_log_exposure)) - np.log(likelihood.totals[0])
    else:
        total, rows = loss.blocks.total(lambda b: (np.sum(np.asarray(b.offset)), len(b)))
        theta[0] -= total / rows
    return theta


def _log_exposure(block: Block) -> list[float]:
    assert block.offset is not None
    size, top = block.response.size, block.offset.max(initial=-np.inf)
    exposure = np.exp(block.offset - top)
    return [top + np.log(exposure.sum() if size is None else size @ exposure)]


@dataclass(frozen=True)
class _Shrunk:
    """A loss with a weak prior, so that a level that a subsample misses stays near the start."""

    loss: Loss
    centre: Array
    precision: Array

    @property
    def extent(self) -> Array:
        return self.loss.extent

    def __call__(self, theta: Array, curvature: bool) -> Point:
        point, pull = self.loss(theta, curvature), self.precision * (theta - self.centre)
        if point.information is not None:
            np.einsum("ii->i", point.information)[:] += self.precision
        value = point.value + pull @ (theta - self.centre) / 2
        return Point(theta, value, point.gradient + pull, point.information, point.exact)


def pilot_share(loss: Loss, rows: int) -> float:
    design = loss.likelihood.design
    most = min(MAX_PILOT_ROWS, MAX_PILOT_BYTES / (8 * len(design.centre) + 80))
    wanted = max(min(PILOT_SHARE * rows, most), PILOT_ROWS_A_COEFFICIENT * design.size)
    return wanted / rows


def pilot_start(loss: Loss, rows: int) -> tuple[Array, Solve | None]:
    """Return a start, and a guess at the inverse information there, from a subsample if it pays."""
    share = pilot_share(loss, rows)
    if is_bounded(loss) or rows < MIN_ROWS_FOR_PILOT or share > 1 / 4:
        return null_start(loss), None
    blocks = subsample(loss.blocks, share, loss.likelihood.equations)
    sample = Loss(loss.likelihood, blocks, loss.penalty if loss.penalty.shrinks else Penalty())
    theta, likelihood = null_start(sample), loss.likelihood
    others, events = likelihood.totals[0], sum(likelihood.totals[1:])
    weight = min(others + events, 4 * others, 4 * events) / (rows * share)  # of a sampled row
    # The prior gives a level's effect a standard deviation of 1, and hardly touches a number.
    precision = weight * np.where(likelihood.extent == 1, 1, 0.02 * likelihood.extent**2)
    precision[likelihood.intercepts] = 0
    rules = StoppingRules(
        gain=0.5 * weight * likelihood.size, iterations=12
    )  # the sample's own noise
    run = minimise(_Shrunk(sample, theta, precision), theta, rules)
    if (
        not (run.converged and loss.blocks.resident)
        or (information := run.point.information) is None
    ):
        return run.theta, None
    # The prior has done its work, except as a floor for the levels that were missed.
    diagonal = np.einsum("ii->i", information)
    diagonal[:] = np.maximum(diagonal - precision, precision / 8)
    guess = Cholesky(information)
    return run.theta, guess.solve if guess.weakest > WEAK_PIVOT else None
