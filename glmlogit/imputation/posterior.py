"""Draws of a model's parameters from the normal approximation to their posterior."""

from dataclasses import dataclass, field, replace

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.design.blocks import Block
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.penalties import Penalty
from glmlogit.fitting.solver import Point, StoppingRules, minimise
from glmlogit.likelihoods.base import Likelihood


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


def normal_deviation(precision: Array, rng: np.random.Generator) -> Array:
    """Return a draw from N(0, precision⁻¹)."""
    scale = np.sqrt(precision.diagonal())
    spectrum, axes = np.linalg.eigh(precision / np.outer(scale, scale))
    # The symmetric root is unique, so a seed gives the same draw whatever signs the axes get.
    root = (axes / np.sqrt(spectrum.clip(min=1e-12))) @ axes.T
    return root @ rng.standard_normal(len(scale)) / scale
