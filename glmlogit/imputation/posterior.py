"""Draws of a model's parameters from the normal approximation to their posterior."""

from dataclasses import dataclass, field, replace

import numpy as np

from glmlogit.compute.linalg import Array, Cholesky
from glmlogit.compute.sums import Source
from glmlogit.design.blocks import Block
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.penalties import Penalty
from glmlogit.fitting.solver import Point, StoppingRules, minimise
from glmlogit.likelihoods.base import Likelihood

RIDGE = 1e-6  # of the rows' number: enough for predictors that are collinear


@dataclass(frozen=True, kw_only=True)
class NormalPrior(Penalty):
    """A weak prior, which keeps the mode finite where the completed rows are separated."""

    centre: Array = field(compare=False)
    precision: Array = field(compare=False)

    def added_to(
        self, point: Point, likelihood: Likelihood, blocks: Source[Block], curvature: bool
    ) -> Point:
        distance = point.theta - self.centre
        gradient = self.precision @ distance
        return replace(
            point,
            value=point.value + float(distance @ gradient) / 2,
            gradient=point.gradient + gradient,
            information=None if point.information is None else point.information + self.precision,
        )


def mode_and_deviation(loss: Loss, start: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the posterior's mode, and a draw of θ less that mode for a dispersion of 1.

    Within about a standard error in each parameter, one more Newton step is all but exact. The
    last round's mode is usually that close.
    """
    rules = StoppingRules(gain=len(start) / 2, max_iterations=25)
    run = minimise(loss, start, rules)
    if not np.isfinite(run.value):  # under this link, the start gives a new row an impossible mean
        run = minimise(loss, loss.null_start(), rules)
    information = run.point.information
    if information is None:
        information = np.asarray(loss(run.theta, True).information)
    return run.theta, normal_deviation(information, rng)


def draw_regression(
    X: Array, y: Array, weights: Array | None, rng: np.random.Generator
) -> tuple[Array, float, Array]:
    """Return a draw of β and σ² for y on the rows of X, and the residuals scaled to that σ²."""
    weighted = X if weights is None else X * weights
    size = len(y) if weights is None else weights.sum()
    gram = weighted @ X.T
    precision = gram + RIDGE * np.diag(np.where(gram.diagonal() > 0, gram.diagonal(), size))
    beta = Cholesky(precision).solve(weighted @ y)
    residuals = y - beta @ X
    inflation = size / rng.chisquare(max(size - len(X), 1))
    variance = float(inflation * np.average(residuals**2, weights=weights))
    beta += np.sqrt(variance) * normal_deviation(precision, rng)
    return beta, variance, residuals * np.sqrt(inflation)


def normal_deviation(precision: Array, rng: np.random.Generator) -> Array:
    """Return a draw from N(0, precision⁻¹)."""
    scale = np.sqrt(precision.diagonal())
    spectrum, axes = np.linalg.eigh(precision / np.outer(scale, scale))
    # The symmetric root is unique, so a seed gives the same draw whatever signs the axes get.
    root = (axes / np.sqrt(spectrum.clip(min=1e-12))) @ axes.T
    return root @ rng.standard_normal(len(scale)) / scale


def choose(log_weights: Array, rng: np.random.Generator) -> Array:
    """Return the number of one candidate in each column, in proportion to its weight.

    A weight is NaN where the mean would be impossible. If all are, the first is chosen.
    """
    weights = np.exp(log_weights - np.fmax.reduce(log_weights, axis=0))
    cumulative = np.fmax(weights, 0, out=weights)
    for k in range(1, len(cumulative)):  # far quicker than cumsum along so short an axis
        cumulative[k] += cumulative[k - 1]
    return (cumulative < rng.random(weights.shape[1]) * cumulative[-1]).sum(axis=0)
