"""Estimates with their covariance: all that Wald tests and tables of coefficients need."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from glmlogit.compute.linalg import Array, orthonormal_rows, quadratic_forms
from glmlogit.errors import check_probability
from glmlogit.fitting.separation.recession import RecessionDirection
from glmlogit.inference import covariance
from glmlogit.inference.covariance.base import moved_by
from glmlogit.inference.degrees_of_freedom import ByEffectiveClusters, DegreesOfFreedom
from glmlogit.model import Model, remembered

SINGULAR = 1e-11  # the ratio of a correlation matrix's least eigenvalue to its greatest
TIDY = ["estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high"]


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

    def limits(self, estimate: Array, level: float) -> Array:
        """Return Wald's lower and upper limits, in two columns."""
        half = self.half_width(level)
        return np.array([estimate - half, estimate + half]).T

    def with_limits(self, estimate: Array, level: float) -> Array:
        """Return four columns: the estimates, their errors, and their limits."""
        return np.array([estimate, self.std_error, *self.limits(estimate, level).T]).T

    def p_value(self, estimate: Array) -> Array:
        """Return the two-sided p-value of each estimate against 0."""
        return self.tails(estimate / self.std_error)

    def tails(self, t: Array) -> Array:
        """Return the probability beyond ±t."""
        t = -abs(t)
        return 2 * np.where(np.isinf(self.df), special.ndtr(t), special.stdtr(self.df, t))

    def statistic(self, p: Array) -> Array:
        """Return the |t| that has each two-sided p-value."""
        return abs(
            np.where(np.isinf(self.df), special.ndtri(p / 2), special.stdtrit(self.df, p / 2))
        )


@dataclass(frozen=True)
class Estimates:
    """The coefficients' `names`, `values` and `std_errors`, and the `covariance` of θ.

    The coefficients are linear combinations of θ, which belongs to centred columns without the
    aliased ones. Variances are computed there, because those of the coefficients can cancel to
    nothing, as for a date and its square. Gradients and constraints are by θ, one in each row.
    """

    names: pd.Index
    values: Array
    std_errors: Array
    covariance: Array
    df: DegreesOfFreedom
    theta: Array
    to_coefficients: Callable[[Array], Array]  # along the first axis
    extent: Array  # the size of each θ's column, against which rounding is judged
    aliased: Array  # marks the coefficients that have no estimate
    lone: Array  # a column for each direction that one row or cluster identifies
    limit: RecessionDirection | None  # along which estimates are infinite
    may_be_singular: bool  # as when there are fewer clusters than a test has constraints

    @property
    def combinations(self) -> Array:
        """Each coefficient as a combination of θ, one in each row."""
        return self.to_coefficients(np.eye(len(self.theta)))

    @property
    def coefficient_errors(self) -> Errors:
        return Errors(self.std_errors, self.df.of_coefficients(len(self.values)))

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """Return the table of coefficients, with Wald's tests and limits."""
        beta = self.values
        errors = self.coefficient_errors
        tests = [beta / errors.std_error, errors.p_value(beta)]
        columns = np.column_stack([beta, errors.std_error, *tests, errors.limits(beta, level)])
        return pd.DataFrame(columns, self.names.view(), TIDY)

    def errors(
        self, gradients: Array, about: Array | None = None, added: Array | float = 0.0
    ) -> Errors:
        """Return √(gᵀVg + added) for the estimates with these gradients. See `lacks_error`."""
        variance = quadratic_forms(gradients, self.covariance) + added
        variance[self.lacks_error(gradients, about)] = np.nan
        return Errors(np.sqrt(variance), self.df.of_combinations(gradients))

    def lacks_error(self, gradients: Array, about: Array | None = None) -> Array:
        """Mark the estimates that one row or cluster identifies.

        An average over the rows depends a little on every coefficient. So only the coefficients
        that are marked in `about` count for it.
        """
        lone = self.lone
        if lone.size and about is not None:
            lone = lone[:, moved_by(self.combinations[about], lone, self.extent).any(axis=0)]
        return np.asarray(moved_by(gradients, lone, self.extent).any(axis=1))

    def wald_beyond(
        self, rows: Array, values: Array | float, given: Array, given_values: Array | float
    ) -> float:
        """Return Wald's statistic of some constraints, beyond the `given` ones among them."""
        return self.wald_statistic(rows, values) - self.wald_statistic(given, given_values)

    def wald_statistic(self, rows: Array, values: Array | float = 0.0) -> float:
        """Return (Rθ − r)ᵀ(RVRᵀ)⁻¹(Rθ − r), or NaN where the covariance can't support it."""
        if not len(rows):
            return 0.0
        if (self.limit and not self.limit.leaves_finite(rows)) or self.lacks_error(rows).any():
            return np.nan
        # Constraints that are nearly parallel would square their ill-conditioning.
        basis, triangle = orthonormal_rows(rows, self.extent)
        targets = np.linalg.solve(triangle, np.broadcast_to(values, len(rows)))
        variance = basis @ self.covariance @ basis.T
        scale = np.sqrt(variance.diagonal())
        if not (scale > 0).all():
            return np.nan
        spectrum, axes = np.linalg.eigh(variance / np.outer(scale, scale))
        if self.may_be_singular and spectrum[0] < SINGULAR * spectrum[-1]:
            return np.nan
        z = (basis @ self.theta - targets) / scale
        return float(((z @ axes) ** 2 / spectrum).sum())


@remembered
def estimates_of(model: Model) -> Estimates:
    """Return a model's estimates. Nothing is computed until they are first asked for."""
    found = covariance.estimated(model)
    trusts_likelihood = covariance.kind_of(model).trusts_likelihood
    return Estimates(
        names=model.names,
        values=model.coefficients,
        std_errors=covariance.standard_errors(model),
        covariance=found.matrix,
        df=_degrees_of_freedom(model),
        theta=model.estimate.theta,
        to_coefficients=model.likelihood.coefficients,
        extent=model.likelihood.extent,
        aliased=model.aliased,
        lone=found.lone,
        limit=model.estimate.limit,
        may_be_singular=bool(model.estimate.boundary or not trusts_likelihood),
    )


def _degrees_of_freedom(model: Model) -> DegreesOfFreedom:
    found = covariance.estimated(model)
    if found.effective is None or found.model_covariance is None:
        return DegreesOfFreedom(found.df)
    return ByEffectiveClusters(
        found.df,
        each=found.effective,
        covariance=found.model_covariance,
        coefficients=np.where(np.isfinite(model.coefficients)[:, None], model.combinations, 0),
        extent=model.likelihood.extent,
    )
