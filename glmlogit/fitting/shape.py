"""Maximum likelihood for a family's shape: the negative binomial's θ.

The shape is orthogonal to the coefficients, so a fit takes turns between the two, and few turns
are needed. `better_shape` is the shape's turn.
"""

from collections.abc import Callable
from functools import partial
from typing import cast

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.design.blocks import Block
from glmlogit.families.base import Totals
from glmlogit.families.negative_binomial import NegativeBinomial
from glmlogit.fitting.objectives import Loss

MAX_TURNS = 200
MAX_SHAPE = 1e7  # times 1 + the mean count: beyond it, V(μ) is Poisson's to seven digits
CLOSE = 1e-3  # a Newton step in log θ this short lands within about its square

ShapeTerms = Callable[[NegativeBinomial], tuple[float, float]]  # θ's score and information


def better_shape(loss: Loss, theta: Array, tolerance: float) -> NegativeBinomial | None:
    """Return the family whose shape suits these coefficients best, unless the loss has it."""
    if not loss.likelihood.family.estimates_shape:
        return None
    return improved(_family(loss), loss.likelihood.totals, partial(_terms, loss, theta), tolerance)


def improved(
    family: NegativeBinomial, totals: Totals, terms: ShapeTerms, tolerance: float
) -> NegativeBinomial | None:
    """Return the family at the root of this score, unless that is within `tolerance` in log θ."""
    best = _best_shape(family, totals, terms)
    if best == family.shape or abs(np.log(best / family.shape)) < tolerance:
        return None
    return family.with_shape(best)


def log_likelihood(loss: Loss, theta: Array) -> float:
    """Return the log-likelihood with all its constants, which compares across shapes."""
    family = _family(loss)

    def of_block(block: Block) -> float:
        eta = loss.likelihood.eta(block.X, block.offset, theta)
        return family.log_likelihood(eta, block.response)

    return float(loss.blocks.total(of_block))


def shape_terms(loss: Loss, theta: Array, shape: float) -> tuple[float, float]:
    """Return the score and the observed information of the shape, at these coefficients."""
    return _terms(loss, theta, _family(loss).with_shape(shape))


def _terms(loss: Loss, theta: Array, family: NegativeBinomial) -> tuple[float, float]:
    def of_block(block: Block) -> tuple[float, float]:
        eta = loss.likelihood.eta(block.X, block.offset, theta)
        return family.shape_terms(eta, block.response)

    return loss.blocks.total(of_block)


def _family(loss: Loss) -> NegativeBinomial:
    return cast(NegativeBinomial, loss.likelihood.family)


def _best_shape(family: NegativeBinomial, totals: Totals, terms: ShapeTerms) -> float:
    """Solve the score equation in t = log θ, by Newton's method inside a bracket."""
    highest = np.log(MAX_SHAPE * (1 + family.null_mean(totals)))
    t = np.log(family.shape) if family.shape < np.inf else 0.0
    low, high = -np.inf, np.inf
    stride = 1.0
    for _ in range(MAX_TURNS):
        shape = float(np.exp(t))
        score, information = terms(family.with_shape(shape))
        if not np.isfinite(score + information):
            return family.shape
        curvature = shape * information - score  # in t, and like the score, divided by θ
        step = score / curvature if curvature > 0 else np.copysign(np.inf, score)
        if abs(step) < CLOSE or high - low < CLOSE**3:
            return float(np.exp(np.clip(t + step, low, high)))
        if score > 0 and t >= highest:
            return np.inf
        low, high = (t, high) if score > 0 else (low, t)
        if abs(step) > 0.8 and np.isinf(high - low):  # towards θ = ∞, Newton's steps stay near 1
            step = np.copysign(stride, step)
            stride *= 2
        t = min(t + step, highest) if low < t + step < high else (low + high) / 2
    return float(np.exp(t))
