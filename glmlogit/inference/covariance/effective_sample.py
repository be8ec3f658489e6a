"""A covariance's degrees of freedom, and the estimates for which it gives no error."""

from dataclasses import dataclass

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.model import Model


@dataclass(frozen=True)
class EffectiveSample:
    """What Wald inference needs to know besides the covariance.

    `df` is that of t and F, and infinite for the normal and chi-square. `lone` has a column for
    each direction of θ that one row or cluster identifies. If any coefficient rests on few
    clusters, `effective` has each one's number (infinite for the others), and `model_covariance`
    is the inverse information.
    """

    df: float
    lone: Array
    effective: Array | None = None
    model_covariance: Array | None = None

    @classmethod
    def even(cls, model: Model, df: float) -> "EffectiveSample":
        """Return a sample in which every estimate has an error, and the same df."""
        return cls(df, np.zeros((model.likelihood.size, 0)))

    def without_error(self, model: Model) -> Array:
        """Mark the finite coefficients that one row or cluster identifies."""
        if not self.lone.size:
            return np.zeros(len(model.coefficients), bool)
        moved = moved_by(model.combinations, self.lone, model.likelihood.extent).any(axis=1)
        return moved & np.isfinite(model.coefficients)


def moved_by(gradients: Array, directions: Array, extent: Array) -> Array:
    """Mark, for each gradient, the directions of θ that change its estimate beyond rounding."""
    size = abs(gradients / extent).max(axis=1, initial=0, keepdims=True)
    return abs(gradients @ directions) > 1e-8 * size
