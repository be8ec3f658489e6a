"""The covariance of a pooled fit: its completed fits' own, plus the variance between them."""

from dataclasses import dataclass

from glmlogit.compute.linalg import Array
from glmlogit.data.labels import Naming
from glmlogit.inference.covariance.base import Covariance, CovarianceKind
from glmlogit.model import Model
from glmlogit.options import Options


@dataclass(frozen=True)
class Pooled(CovarianceKind):
    """`complete` is the kind that each completed data set's fit has."""

    complete: CovarianceKind

    errors = "variance between imputations"
    arguments = "imputation"
    has_own_df = True

    @staticmethod
    def is_asked_for(options: Options) -> bool:
        return options.pooled > 0

    @property
    def clusters(self) -> tuple[str, ...]:
        return self.complete.clusters

    @property
    def key(self) -> tuple[object, ...]:
        return Pooled, *self.complete.key

    def estimate(self, model: Model, bread: Array) -> Covariance:
        raise AssertionError("Pooling gives the covariance, and the model remembers it.")

    def description(self, model: Model, found: Covariance, named: Naming) -> list[str]:
        return self.complete.description(model, found, named)
