"""The negative binomial family: overdispersed counts, with V(μ) = μ + μ²/θ.

At θ = ∞ it is the Poisson family, whose code then runs. A rate that is weighted by its exposure t
is read as a count with the mean tμ.
"""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.errors import GlmError, described
from glmlogit.families import overdispersion, stirling
from glmlogit.families.base import Support
from glmlogit.families.discrete import log_poisson_mode
from glmlogit.families.glm import GlmFamily
from glmlogit.families.links import MAX_EXPONENT, Terms, log_of_rounded
from glmlogit.families.poisson import Poisson
from glmlogit.families.response import Response


@dataclass(frozen=True)
class NegativeBinomial(Poisson):
    """`theta` is the shape. Unless it `is_fixed`, it is where the search stands."""

    theta: float = 1.0
    is_fixed: bool = False

    name = "negative_binomial"
    label = "negative binomial"
    links = ("log",)
    titles: ClassVar = {"log": "negative binomial regression"}
    support = Support(
        "counts",
        whole=True,
        advice="Use family='tweedie' or 'quasipoisson'. For a rate, fit the count with exposure=.",
    )
    parameters = ("theta",)
    overdispersed = ("quasipoisson",)
    can_collapse = False  # θ needs the spread within each pattern

    r_squared = GlmFamily.r_squared  # McFadden's would need a null model with another θ

    def with_parameters(self, theta: Any = None) -> Self:
        if theta is None:
            return self
        if isinstance(theta, bool) or not (isinstance(theta, Real) and float(theta) > 0):
            raise GlmError(
                f"theta={described(theta)} must be a number above 0, or None to estimate it."
            )
        return replace(self, theta=float(theta), is_fixed=True)

    def with_shape(self, shape: float) -> Self:
        return replace(self, theta=shape)

    def with_shape_held(self) -> Self:
        return replace(self, is_fixed=True)

    @property
    def shape(self) -> float:
        return self.theta

    @property
    def estimates_shape(self) -> bool:
        return not self.is_fixed

    @property
    def canonical(self) -> bool:
        return self.theta == np.inf

    def variance(self, mu: Array) -> Array:
        return mu + mu**2 / self.theta

    def variance_derivative(self, mu: Array) -> Array:
        return 1 + 2 * mu / self.theta

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        return self.deviances(np.log(mu), Response(y))

    def terms(self, eta: Array, response: Response) -> Terms:
        """With o = μ/θ, the loss is (y + θ)·log(1 + o) − y·log μ: Poisson's, as θ → ∞."""
        if self.canonical:
            return super().terms(eta, response)
        y = response.y
        log_mu = _log_mean(eta, response)
        mu = np.exp(log_mu)
        odds = mu / self.theta
        size = y + self.theta
        inflation = 1 + odds
        loss = size * log_of_rounded(odds, inflation) - y * log_mu
        score = (y - mu) / inflation
        information = size * (odds / inflation) / inflation
        return response.weighted(loss), response.weighted(score), response.weighted(information)

    def information(self, eta: Array, response: Response) -> Array:
        mu = np.exp(_log_mean(eta, response))
        return response.weighted(mu / (1 + mu / self.theta))

    def deviances(self, eta: Array, response: Response) -> Array:
        """d/2 = y·log(y/μ) − (y + θ)·log((y + θ)/(μ + θ)), as two terms that can't cancel."""
        if self.canonical:
            return super().deviances(eta, response)
        y = response.y.astype(float, copy=False)
        mu = np.exp(_log_mean(eta, response))
        ratio = (y + self.theta) / (mu + self.theta)
        shortfall = (y - mu) / (mu + self.theta)
        log_ratio = np.where(shortfall > -0.5, np.log1p(shortfall), np.log(ratio))
        gap = np.log(mu * ratio / y)
        of_events = np.where(y > 0, y * (np.expm1(gap) - gap), mu * ratio)
        return 2 * response.weighted(of_events + self.theta * (shortfall - log_ratio))

    def _residual_and_variance(self, eta: Array, response: Response) -> tuple[Array, Array]:
        events, exposure = self.counts(response)
        mu = self.mean(eta)
        return events / exposure - mu, mu * (1 + exposure * mu / self.theta)

    def saturated(self, response: Response) -> float:
        y, frequency = _frequencies(response)
        theta = self.theta
        excess = stirling.remainder(y + theta) - stirling.remainder(theta) - np.log1p(y / theta) / 2
        return float(frequency @ (log_poisson_mode(y) + excess))

    def log_likelihood(self, eta: Array, response: Response) -> float:
        return self.saturated(response) - float(self.deviances(eta, response).sum()) / 2

    def alpha_terms(self, eta: Array, response: Response) -> tuple[Array, Array]:
        """Return the first two derivatives of each row's half deviance by α = 1/θ."""
        mu = np.exp(_log_mean(eta, response))
        slope, curvature = overdispersion.of_deviance(response.y, mu, 1 / self.theta)
        return response.weighted(slope), response.weighted(curvature)

    def terms_by_alpha(self, eta: Array, response: Response) -> tuple[Array, Array]:
        """Return the derivatives by α of each row's score and information."""
        mu = np.exp(_log_mean(eta, response))
        score, information = overdispersion.of_terms(response.y, mu, 1 / self.theta)
        return response.weighted(score), response.weighted(information)

    def saturated_alpha_terms(self, response: Response) -> tuple[float, float]:
        """Return what the sums of `alpha_terms` lack of the derivatives of −log-likelihood."""
        y, frequency = _frequencies(response)
        slope, curvature = overdispersion.of_saturated(y, 1 / self.theta)
        return float(frequency @ slope), float(frequency @ curvature)

    def loss_of_counts(self, response: Response) -> float:
        """Return the part of −log-likelihood that depends on θ, and that `terms` leaves out."""
        y, frequency = _frequencies(response)
        return -float(frequency @ overdispersion.log_rising(y, 1 / self.theta))

    def shape_terms(self, eta: Array, response: Response) -> tuple[float, float]:
        """Return these rows' score and observed information for θ, with μ held fixed."""
        of_rows = [terms.sum() for terms in self.alpha_terms(eta, response)]
        slope, curvature = np.add(of_rows, self.saturated_alpha_terms(response))
        alpha = np.divide(1, self.theta)
        return float(alpha**2 * slope), float(alpha**3 * (2 * slope + alpha * curvature))


def _log_mean(eta: Array, response: Response) -> Array:
    """Return the log of each row's expected count, short of where μ/θ would overflow."""
    log_mu = eta if response.trials is None else eta + np.log(response.trials)
    return np.minimum(log_mu, MAX_EXPONENT / 2)


def _frequencies(response: Response) -> tuple[Array, Array]:
    """Return the counts that occur and their total weights, so that each is worked on once."""
    y = response.y.astype(float, copy=False)
    if y.max(initial=0) >= len(y):
        return y, response.weighted(np.ones(len(y)))
    frequency = np.bincount((y + 0.5).astype(np.intp), response.weight)
    counts = np.flatnonzero(frequency)
    return counts.astype(float), frequency[counts]
