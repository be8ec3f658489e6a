"""Families with one linear predictor: g(μ) = η, and Var(y) = φ·V(μ) / weight.

A new family gives V, its derivative and the unit deviance, and everything else follows from them.
A row's loss is half its deviance, which for φ = 1 is minus its log-likelihood plus a constant.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.errors import DataError
from glmlogit.families.base import Family, Totals
from glmlogit.families.links import LINKS, Link, Terms
from glmlogit.families.response import Response

MIN_DEVIATION = 1e-6  # of the mean, so that the solver's tolerance stays above rounding in μ
MIN_RESIDUAL = 1e-8  # of the outcome: the same, for its tolerance on the loss
ROUNDING = 1e-14  # what arithmetic, or 15 printed digits, leave of a residual of 0
MAX_CANCELLATION = 1e5  # so that a residual over 1e-9 of the outcome's deviation is never rounding


@dataclass(frozen=True)
class GlmFamily(Family):
    """The defaults are for a measured amount, whose `totals` are Σw, Σwy and Σw(y − ȳ)²."""

    least_scale: float = 1.0  # below this, φ is rounding error
    rows: int = 1

    canonical_link: ClassVar[str | None] = None
    starts_from_data: ClassVar[bool] = True  # whether θ = 0 can be far off, or impossible
    ratio_names: ClassVar[dict[str, str]] = {"log": "mean_ratio"}
    mean_name: ClassVar[str] = "mean"
    mean_range: ClassVar[tuple[float, float]] = (0, np.inf)
    range_link: ClassVar[Link] = LINKS["log"]
    estimates_dispersion: ClassVar[bool] = True
    has_leverage: ClassVar[bool] = True
    overdispersed: ClassVar[tuple[str, ...]] = ()  # the families for data that vary more

    @abstractmethod
    def variance(self, mu: Array) -> Array:
        """Return V(μ)."""

    @abstractmethod
    def variance_derivative(self, mu: Array) -> Array:
        """Return V′(μ)."""

    @abstractmethod
    def unit_deviance(self, y: Array, mu: Array) -> Array:
        """Return d(y, μ) = 2∫(y − t) / V(t) dt from μ to y: NaN where μ is impossible."""

    @abstractmethod
    def saturated(self, response: Response) -> float:
        """Return the part of these rows' log-likelihood that depends on neither μ nor φ."""

    def null_mean(self, totals: Totals) -> float:
        return totals[1] / totals[0]

    def starting_mean(self, totals: Totals) -> float:
        """Return the null model's mean, unless the link is far from it or can't reach it."""
        return self.null_mean(totals)

    def null_eta(self, totals: Totals) -> float:
        return float(self.link.link(np.array(self.starting_mean(totals))))

    def total_weight(self, totals: Totals) -> float:
        return totals[0]

    def for_outcome(self, totals: Totals, rows: int) -> Self:
        """The unit moves μ by the outcome's deviation, and the scale is the null model's φ."""
        mu = np.array(self.starting_mean(totals))
        slope = abs(self.link.derivative(self.link.link(mu)))
        if not 0 < slope < np.inf:
            raise DataError(
                f"The outcome's mean is {mu:.3g}, which the {self.link_name} link can't fit. Use "
                "another link, or shift the outcome."
            )
        deviation = max(np.sqrt(totals[2] / totals[0]), MIN_DEVIATION * abs(mu)) or 1.0
        # Under any other link μ keeps its sign, so a move of more than its size is not a small one.
        move = deviation if self.link_name == "identity" else min(deviation, abs(mu))
        weight = totals[0] / rows / self.variance(mu)
        return replace(
            self,
            unit=float(move / slope),
            scale=float(weight * deviation**2),
            least_scale=float(weight * MIN_RESIDUAL**2 * (mu**2 + deviation**2)),
            rows=rows,
        )

    def total_information(self, totals: Totals) -> float:
        return self.rows * self.scale

    def scale_at(self, loss: float) -> float:
        """A close fit has a much smaller φ than the null model: about its deviance per row."""
        return min(self.scale, max(self.least_scale, 2 * loss / self.rows))

    @property
    def information_unit(self) -> float:
        return self.scale / self.unit**2

    def rounding_dispersion(self, terms: float) -> float:
        """Return the φ that rounding alone can give, if η is a sum of terms of this total size."""
        if not self.measures_amount:
            return 0.0
        of_outcome = self.least_scale * (ROUNDING / MIN_RESIDUAL) ** 2
        of_eta = self.scale * (ROUNDING * min(terms / self.unit, MAX_CANCELLATION)) ** 2
        return max(of_outcome, of_eta)

    def starting_eta(self, response: Response, totals: Totals) -> Array:
        """Return an η for each row, halfway from the null model to its outcome."""
        mean = self.starting_mean(totals)
        if self.has_two_branches:
            return self.link.link(np.where(response.y == 0, mean, response.y))
        same_sign = np.where(response.y * mean > 0, response.y, 0)
        return self.link.link((same_sign + mean) / 2)

    @property
    def canonical(self) -> bool:
        """Whether the observed information equals the expected one."""
        return self.link_name == self.canonical_link

    @property
    def concave(self) -> bool:
        return self.canonical

    @property
    def separable(self) -> bool:
        """Only an outcome of 0 lets μ fall to 0, which under the log link is η = −∞."""
        return self.link_name == "log" and self.support.zero and not self.support.negative

    @property
    def needs_positive_eta(self) -> bool:
        return not (self.link.is_log or self.support.zero)

    @property
    def has_two_branches(self) -> bool:
        """Whether η may lie on either side of a pole, which no step of the solver can cross."""
        return self.support.negative and self.link.lowest == 0

    @property
    def only_zeros_separate(self) -> bool:
        """Whether η can run only downwards, and so only in rows whose outcome is 0."""
        return self.link_name == "log"

    def inside(self, eta: Array) -> Array:
        """Return η moved just inside its bounds, where rounding has put it outside."""
        return eta

    def mean(self, eta: Array) -> Array:
        return self.link.inverse(eta)

    def mean_gradient(self, eta: Array, outcome: int = 0) -> Array:
        return self.link.derivative(eta)

    def terms(self, eta: Array, response: Response) -> Terms:
        """Return each row's loss, score and observed information.

        With h = μ′/V, the score is (y − μ)·h, and the information is μ′·h − (y − μ)·h′.
        """
        mu = self.mean(eta)
        slope = self.link.derivative(eta)
        variance = self.variance(mu)
        residual = response.y - mu
        h = slope / variance
        information = slope * h
        if not self.canonical:  # or h is constant
            curvature = self.link.second_derivative(eta)
            h_prime = (curvature - information * self.variance_derivative(mu)) / variance
            information -= residual * h_prime
        loss = self.unit_deviance(response.y, mu) / 2
        weighted = response.weighted
        return weighted(loss), weighted(residual * h), weighted(information)

    def score(self, eta: Array, response: Response) -> Array:
        return self.terms(self.inside(eta), response)[1]

    def information(self, eta: Array, response: Response) -> Array:
        """Return each row's expected information w·μ′²/V, the working weight of IRLS."""
        return response.weighted(self.link.derivative(eta) ** 2 / self.variance(self.mean(eta)))

    def deviances(self, eta: Array, response: Response) -> Array:
        return response.weighted(self.unit_deviance(response.y, self.mean(eta)))

    def residuals(self, eta: Array, response: Response, kind: str) -> Array:
        """Return the "response", "working", "deviance" or "pearson" residuals."""
        eta = self.inside(eta)
        residual, variance = self._residual_and_variance(eta, response)
        if kind == "response":
            return residual
        if kind == "working":
            return residual / self.link.derivative(eta)
        if kind == "deviance":
            return np.copysign(np.sqrt(self.deviances(eta, response)), residual)
        size = 1 if response.size is None else response.size
        return np.where(residual == 0, 0, residual * np.sqrt(size / variance))

    def cdf(self, y: Array, mu: Array, phi: Array) -> Array:
        """Return P(Y ≤ y) for a skewed amount, with the mean μ and the variance φV(μ)."""
        raise NotImplementedError

    def _residual_and_variance(self, eta: Array, response: Response) -> tuple[Array, Array]:
        """Return y − μ and V(μ), both for one trial."""
        mu = self.mean(eta)
        return response.y - mu, self.variance(mu)

    def margins(self, eta: Array, response: Response) -> Array:
        eta = eta if response.weight is None else eta * response.present
        return np.stack([eta * (response.y > 0), -eta])

    def settled(self, certain: Array, response: Response) -> Array:
        return np.asarray(certain.any(axis=0))

    def r_squared(
        self, deviance: float, null_deviance: float, null_loglik: float, n: float
    ) -> dict[str, float]:
        return {"r2_deviance": float(1 - np.divide(deviance, null_deviance))}
