"""The Poisson family: counts, with V(μ) = μ."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.families.base import Support, Totals
from glmlogit.families.discrete import DiscreteFamily, divergence, log_poisson_mode
from glmlogit.families.links import Terms, exponential_terms
from glmlogit.families.response import Response

WHOLE = 1e-3  # a rate times its exposure is this near a count


@dataclass(frozen=True)
class Poisson(DiscreteFamily):
    """Its `totals` are those of the weights and of the counts.

    Rows that were merged because they share their predictors hold their number in `trials`.
    """

    name = "poisson"
    label = "Poisson"
    links: ClassVar[tuple[str, ...]] = ("log", "identity", "sqrt")
    canonical_link = "log"
    link_bounds: ClassVar = {"identity": (0, None), "sqrt": (0, None)}
    titles: ClassVar = {"log": "Poisson regression"}
    ratio_names: ClassVar = {"log": "rate_ratio"}
    support = Support(
        "counts",
        whole=True,
        advice="Use family='quasipoisson' or robust errors (vcov='HC1'), which take any outcome "
        "from 0 up. For a rate, fit the count with exposure=.",
    )
    overdispersed: ClassVar[tuple[str, ...]] = ("negative_binomial", "quasipoisson")

    def for_robust_errors(self) -> "Poisson":
        return PseudoPoisson(self.link_name) if type(self) is Poisson else self

    def ratios(self, binary: bool, has_offset: bool) -> tuple[str, ...]:
        """The mean of a binary outcome is a risk, unless it is per unit of exposure."""
        names = super().ratios(binary, has_offset)
        return ("risk_ratio", *names) if names and binary and not has_offset else names

    def variance(self, mu: Array) -> Array:
        return mu

    def variance_derivative(self, mu: Array) -> Array:
        return np.ones_like(mu)

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        return 2 * divergence(y, np.log(mu))

    def counts(self, response: Response) -> tuple[Array, Array]:
        events = response.y.astype(float, copy=False)
        return events, np.ones(len(events)) if response.trials is None else response.trials

    def other_terms(self, eta: Array) -> Terms:
        if self.canonical:
            return exponential_terms(eta)
        return self.mean(eta), -self.link.derivative(eta), self.link.second_derivative(eta)

    def deviances(self, eta: Array, response: Response) -> Array:
        events, rows = self.counts(response)
        log_mu = -self.link.minus_log_mean(self.inside(eta))[0]
        return 2 * response.weighted(divergence(events, np.log(rows) + log_mu))

    def _residual_and_variance(self, eta: Array, response: Response) -> tuple[Array, Array]:
        events, rows = self.counts(response)
        mu = self.mean(eta)
        return events / rows - mu, mu

    def saturated(self, response: Response) -> float:
        return float(response.weighted(log_poisson_mode(self.counts(response)[0])).sum())

    def r_squared(
        self, deviance: float, null_deviance: float, null_loglik: float, n: float
    ) -> dict[str, float]:
        by_likelihood = super().r_squared(deviance, null_deviance, null_loglik, n)
        return by_likelihood | {"r2_deviance": float(1 - np.divide(deviance, null_deviance))}


@dataclass(frozen=True)
class PseudoPoisson(Poisson):
    """Poisson's score equations are right for any outcome from 0 up, if the mean is right."""

    support = Support("counts")

    def for_outcome(self, totals: Totals, rows: int) -> Self:
        """The loss is proportional to the outcome, whose unit can be tiny."""
        return replace(super().for_outcome(totals, rows), scale=min(self.null_mean(totals), 1.0))

    def saturated(self, response: Response) -> float:
        """An outcome that is no count has no Poisson likelihood."""
        y = self.counts(response)[0]
        is_count = (abs(y - y.round()) <= WHOLE * np.minimum(y, 1)).all()
        return super().saturated(response) if is_count else np.nan


@dataclass(frozen=True)
class QuasiPoisson(PseudoPoisson):
    name = "quasipoisson"
    label = "quasi-Poisson"
    titles: ClassVar = {"log": "quasi-Poisson regression"}
    estimates_dispersion = True
    has_likelihood = False
    overdispersed = ()
