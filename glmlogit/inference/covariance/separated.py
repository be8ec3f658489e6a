"""The variance that a sandwich can't see in Firth's fit of separated data.

An arm without events has a finite estimate, but its rows all agree, so their scores are about 0.
Neither a sandwich nor a bootstrap then finds any variance along a separating direction.
"""

from dataclasses import replace

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.errors import DataError
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.estimate import fit
from glmlogit.fitting.penalties import Penalty
from glmlogit.model import Model, remembered


def held_variance(model: Model, bread: Array) -> Array | float:
    """Return the model's own covariance along the directions L that are held: L(LᵀIL)⁻¹Lᵀ."""
    held = held_directions(model)
    if not held.size:
        return 0.0
    return held @ np.linalg.solve(held.T @ np.linalg.solve(bread, held), held.T)


def held_coefficients(model: Model) -> Array:
    """Mark the coefficients that only Firth's penalty keeps finite."""
    plain = _without_penalty(model)
    return ~np.isfinite((plain or model).coefficients) & np.isfinite(model.coefficients)


def held_directions(model: Model) -> Array:
    """Return the directions of θ that only Firth's penalty bounds, one in each column."""
    plain = _without_penalty(model)
    if not (plain and plain.estimate.limit):
        return np.zeros((model.likelihood.size, 0))
    in_coefficients = plain.likelihood.coefficients(plain.estimate.limit.span)
    kept = ~model.aliased
    return np.linalg.solve(model.combinations[kept], in_coefficients[kept])


@remembered
def _without_penalty(model: Model) -> Model | None:
    """Return the maximum-likelihood fit of a model that has Firth's penalty."""
    if model.penalty.shrinks or not model.penalty.keeps_finite:
        return None
    plain = replace(model.loss, penalty=Penalty())
    try:
        loss, estimate = fit(plain, FitControl(model.row_counts.rows))
    except DataError:  # rounding decides whether the data are separated
        return None
    return replace(model.without_rows, likelihood=loss.likelihood, estimate=estimate)
