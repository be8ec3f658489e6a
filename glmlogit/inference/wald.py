"""Wald inference on combinations of θ: standard errors, degrees of freedom, limits, p-values."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy import special

from glmlogit.errors import check_probability
from glmlogit.inference import statistics
from glmlogit.inference.covariance import covariance
from glmlogit.inference.model import Model
from glmlogit.linalg import Array


@dataclass(frozen=True)
class Errors:
    """Standard errors, each with the degrees of freedom of its t: infinite for a normal."""

    std_error: Array
    df: Array

    def critical_value(self, level: float) -> Array:
        check_probability("level", level)
        tail = (1 + level) / 2
        distinct, positions = np.unique(self.df, return_inverse=True)  # t's quantile is slow
        values = np.where(np.isinf(distinct), special.ndtri(tail), special.stdtrit(distinct, tail))
        return values[positions]

    def half_width(self, level: float) -> Array:
        return self.critical_value(level) * self.std_error

    def p_value(self, estimate: Array) -> Array:
        """Return the two-sided p-value of each estimate against 0."""
        t = -abs(estimate / self.std_error)
        return 2 * np.where(np.isinf(self.df), special.ndtr(t), special.stdtr(self.df, t))


def wald_df(model: Model) -> float:
    """Return the degrees of freedom of a Wald statistic: infinite unless it is a t."""
    is_t = model.family.quasi and not model.options.robust
    return statistics.limiting_size(model)[1] if is_t else np.inf


def errors(model: Model, gradients: Array, columns: Collection[str] | None = None) -> Errors:
    """Return the errors of the estimates that have these gradients by θ, one in each row.

    An estimate that needs a coefficient with no robust error gets NaN. An average over the rows
    touches every coefficient, so it names the data `columns` that it is about, and only their
    coefficients count.
    """
    variance = np.einsum("ij,ij->i", gradients @ covariance(model), gradients)
    return Errors(np.sqrt(variance), np.full(len(gradients), wald_df(model)))
