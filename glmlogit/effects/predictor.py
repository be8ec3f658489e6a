"""The mean of a row and its gradient, from which every prediction, average and slope is made."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.design.matrix import DesignMatrix
from glmlogit.model import Model


@dataclass(frozen=True)
class Predictor:
    """The mean μ = g⁻¹(η), with η = Xθ + offset."""

    model: Model

    @property
    def is_linear(self) -> bool:
        """Whether μ is η itself. A difference can then be estimable where its two means are not."""
        return self.model.family.link.is_identity

    @property
    def can_be_certain(self) -> bool:
        """Whether some predictions are at an end of their range, as a risk of exactly 1 is."""
        return self.model.has_settled_rows or self.model.estimate.boundary is not None

    def eta(self, X: DesignMatrix, offset: Array | None) -> Array:
        return self.model.linear_predictor(X, offset)

    def mean_at(self, eta: Array) -> Array:
        """Return μ, or one row of probabilities for each class."""
        return self.model.family.mean(eta)

    def derivative(self, eta: Array, outcome: int) -> Array:
        """Return ∂μ/∂η, for the mean or for one class's probability."""
        return self.model.family.mean_gradient(eta, outcome)

    def mean(self, X: DesignMatrix, offset: Array | None) -> Array:
        return self.mean_at(self.eta(X, offset))

    def total(self, X: DesignMatrix, offset: Array | None, weight: Array) -> Array:
        """Return a line for each outcome: Σwμ, and then its gradient Σw·∂μ/∂η·∂η/∂θ."""
        eta = self.eta(X, offset)
        lines = []
        for outcome, mean in enumerate(np.atleast_2d(self.mean_at(eta))):
            by_eta = self.derivative(eta, outcome) * weight
            gradient = self.model.likelihood.score_from_eta(X, by_eta)
            lines.append(np.r_[mean @ weight, gradient])
        return np.array(lines)

    def without_offsets(self) -> Self:
        """Return the predictor for one unit of exposure, even if a term uses its column."""
        recipe = self.model.recipe
        spec = recipe.spec.without_offsets()
        return replace(self, model=replace(self.model, recipe=replace(recipe, spec=spec)))


class LinkScale(Predictor):
    """Predicts η itself. Under separation that is the limiting model's η, which is finite."""

    @property
    def is_linear(self) -> bool:
        return True

    @property
    def can_be_certain(self) -> bool:
        return False

    def eta(self, X: DesignMatrix, offset: Array | None) -> Array:
        return self.model.likelihood.eta(X, offset, self.model.estimate.theta)

    def mean_at(self, eta: Array) -> Array:
        return np.atleast_2d(self.model.likelihood.location_by_eta * eta).sum(axis=0)

    def derivative(self, eta: Array, outcome: int) -> Array:
        return self.model.likelihood.location_by_eta * np.ones_like(eta)

    def without_offsets(self) -> Self:
        """Return the predictor for differences within a row, which no offset changes."""
        return Predictor.without_offsets(replace(self, model=self.model.for_contrasts()))


def predictor_of(model: Model) -> Predictor:
    """Return what predicts this model's outcome, on the outcome's own scale."""
    return Predictor(model.for_groups("average"))
