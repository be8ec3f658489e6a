"""The model's own covariance: the inverse information, times the dispersion."""

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.data.labels import Naming
from glmlogit.errors import counted
from glmlogit.inference import statistics
from glmlogit.inference.covariance.base import Covariance, CovarianceKind
from glmlogit.model import Model
from glmlogit.options import Options


class ModelBased(CovarianceKind):
    trusts_likelihood = True

    @staticmethod
    def is_asked_for(options: Options) -> bool:
        return True

    def estimate(self, model: Model, bread: Array) -> Covariance:
        is_scaled = model.family.estimates_dispersion
        matrix = bread * statistics.dispersion(model) if is_scaled else bread
        return Covariance.of(matrix, model_df(model))

    def description(self, model: Model, found: Covariance, named: Naming) -> list[str]:
        if not model.family.estimates_dispersion:
            return []
        notes = []
        if not model.family.has_constant_variance:  # or it is stated as the residual SD
            dispersion = _written(statistics.dispersion(model))
            notes = [f"The dispersion, by Pearson's statistic, is {dispersion}; tests use t and F."]
        rows, df = statistics.limiting_size(model)
        if rows < model.row_counts.rows:
            notes.append(
                "Perfectly predicted rows say nothing about the dispersion, so it and the tests "
                f"have the {df:,.0f} df of the other {counted(rows, 'row')}."
            )
        return notes


def model_df(model: Model) -> float:
    """Return the degrees of freedom of the model's own errors."""
    return statistics.limiting_size(model)[1] if model.family.estimates_dispersion else np.inf


def _written(dispersion: float) -> str:
    if np.isnan(dispersion):
        return "unknown"
    return f"{dispersion:.3f}" if 0.1 <= dispersion < 1e7 else f"{dispersion:.3g}"
