"""What every kind of covariance answers, so that no other code needs to ask which kind it has."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.data.labels import Naming
from glmlogit.model import Model
from glmlogit.options import Options

Replicates = Callable[[np.random.Generator], Array]  # draws a factor for each row's weight


@dataclass(frozen=True)
class Covariance:
    """The covariance of θ, with the `df` of t and F: infinite for the normal and chi-square.

    `lone` has a column for each direction of θ that one row or cluster identifies, and `clusters`
    each dimension's number of clusters. If any coefficient rests on few clusters, `effective` has
    each one's number (infinite for the others), and `model_covariance` is the inverse information.
    """

    matrix: Array
    df: float
    lone: Array
    clusters: dict[str, int] = field(default_factory=dict)
    effective: Array | None = None
    model_covariance: Array | None = None

    @classmethod
    def of(cls, matrix: Array, df: float, clusters: dict[str, int] | None = None) -> "Covariance":
        """Return a covariance under which every estimate has an error, and the same df."""
        return cls(matrix, df, np.zeros((len(matrix), 0)), clusters or {})

    def without_error(self, model: Model) -> Array:
        """Mark the finite coefficients that one row or cluster identifies."""
        if not self.lone.size:
            return np.zeros(len(model.coefficients), bool)
        moved = moved_by(model.combinations, self.lone, model.likelihood.extent).any(axis=1)
        return moved & np.isfinite(model.coefficients)

    def of_coefficients(self, model: Model) -> Array:
        """Return the covariance of β: NaN for a coefficient that is not finite or has no error."""
        to_beta = model.likelihood.coefficients
        unknown = ~np.isfinite(model.coefficients) | self.without_error(model)
        matrix = to_beta(to_beta(self.matrix).T)
        matrix[unknown] = matrix[:, unknown] = np.nan
        return matrix


def moved_by(gradients: Array, directions: Array, extent: Array) -> Array:
    """Mark, for each gradient, the directions of θ that change its estimate beyond rounding."""
    size = abs(gradients / extent).max(axis=1, initial=0, keepdims=True)
    return abs(gradients @ directions) > 1e-8 * size


@dataclass(frozen=True)
class CovarianceKind(ABC):
    """A way to estimate the covariance.

    A kind that `trusts_likelihood` takes the model's variance function and the independence of the
    rows as true. Only then are likelihood-ratio tests, score tests and profiles valid.
    """

    options: Options

    trusts_likelihood: ClassVar[bool] = False
    errors: ClassVar[str] = "robust standard errors"  # what the likelihood would ignore
    arguments: ClassVar[str] = "vcov= and cluster="  # how a call asks for it
    has_own_df: ClassVar[bool] = False  # whether its tests' df is the fit's `df_residual`

    @staticmethod
    @abstractmethod
    def is_asked_for(options: Options) -> bool:
        """Return whether a fit with these options has this kind."""

    @property
    def clusters(self) -> tuple[str, ...]:
        """The dimensions within which rows may be dependent."""
        return ()

    @property
    def allows_aic(self) -> bool:
        """Whether the likelihood's terms are taken as independent, as AIC and BIC need."""
        return not (self.options.cluster or self.options.survey)

    @property
    def key(self) -> tuple[object, ...]:
        """What two fits must share for their errors to be of one kind."""
        return type(self), self.options.vcov, self.clusters

    @abstractmethod
    def estimate(self, model: Model, bread: Array) -> Covariance:
        """Return the covariance with its degrees of freedom, given the inverse information."""

    @abstractmethod
    def description(self, model: Model, found: Covariance, named: Naming) -> list[str]:
        """Return sentences that tell the reader of a table what the standard errors are."""

    def cautions(self, model: Model, found: Covariance) -> list[str]:
        """Return the reasons to doubt the standard errors, one for each warning."""
        return []

    def resampling(self, model: Model) -> tuple[str, Replicates] | None:
        """Return the bootstrap's unit and draws, if it may not draw rows or clusters freely."""
        return None
