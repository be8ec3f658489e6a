"""The binomial family: events out of trials, with V(μ) = μ(1 − μ)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.families.base import Support, Totals
from glmlogit.families.discrete import DiscreteFamily, divergence, log_poisson_mode
from glmlogit.families.links import LINKS, Terms
from glmlogit.families.response import Response


@dataclass(frozen=True)
class Binomial(DiscreteFamily):
    """Its `totals` are those of the non-events and of the events."""

    name = label = "binomial"
    links = ("logit", "probit", "cloglog", "cauchit", "log", "identity")
    canonical_link = "logit"
    link_bounds: ClassVar = {"log": (None, 0), "identity": (0, 1)}
    titles: ClassVar = {
        "logit": "logistic regression",
        "probit": "probit regression",
        "log": "log-binomial regression",
    }
    ratio_names: ClassVar = {"logit": "odds_ratio", "log": "risk_ratio"}
    support = Support(
        "events",
        whole=True,
        advice="For a proportion, give the trials as weights=; or use family='quasibinomial'.",
    )
    mean_name = "probability"
    mean_range = (0, 1)
    range_link = LINKS["logit"]
    overdispersed: ClassVar[tuple[str, ...]] = ("quasibinomial",)

    @property
    def allows_firth(self) -> bool:
        return self.canonical and self.has_likelihood

    def variance(self, mu: Array) -> Array:
        return mu * (1 - mu)

    def variance_derivative(self, mu: Array) -> Array:
        return 1 - 2 * mu

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        return 2 * (divergence(y, np.log(mu)) + divergence(1 - y, np.log1p(-mu)))

    def total_weight(self, totals: Totals) -> float:
        return sum(totals)

    def null_mean(self, totals: Totals) -> float:
        return totals[1] / sum(totals)

    def counts(self, response: Response) -> tuple[Array, Array]:
        events = response.y.astype(float, copy=False)
        return events, _trials(response) - events

    def other_terms(self, eta: Array) -> Terms:
        return self.link.minus_log_complement(eta)

    def terms(self, eta: Array, response: Response) -> Terms:
        if response.y.dtype != bool or not self.link.symmetric:
            return super().terms(eta, response)
        # Since 1 − μ(η) = μ(−η), a single trial needs only one of the two parts.
        loss, score, information = self.link.minus_log_mean(response.sign * eta)
        score *= response.sign
        return response.weighted(loss), response.weighted(score), response.weighted(information)

    def _log_probabilities(self, eta: Array) -> tuple[Array, Array]:
        """Return log μ and log(1 − μ)."""
        return -self.link.minus_log_mean(eta)[0], -self.other_terms(eta)[0]

    def deviances(self, eta: Array, response: Response) -> Array:
        events, others = self.counts(response)
        log_p, log_q = self._log_probabilities(self.inside(eta))
        log_trials = np.log(_trials(response))
        half = divergence(events, log_trials + log_p) + divergence(others, log_trials + log_q)
        return 2 * response.weighted(half)

    def _residual_and_variance(self, eta: Array, response: Response) -> tuple[Array, Array]:
        events, others = self.counts(response)
        p, q = map(np.exp, self._log_probabilities(eta))
        # This is y/n − p, written so that it keeps its digits when p is near 1.
        return (events * q - others * p) / _trials(response), p * q

    def saturated(self, response: Response) -> float:
        events, others = self.counts(response)
        rows = log_poisson_mode(events) + log_poisson_mode(others)
        return float(response.weighted(rows - log_poisson_mode(events + others)).sum())

    def margins(self, eta: Array, response: Response) -> Array:
        if self.bounds[1] is not None:
            return super().margins(eta, response)
        eta = eta if response.weight is None else eta * response.present
        if response.y.dtype == bool:
            return (eta * response.sign)[None]
        return np.stack([eta * (response.y > 0), -eta * (response.y < _trials(response))])


@dataclass(frozen=True)
class QuasiBinomial(Binomial):
    name = label = "quasibinomial"
    titles: ClassVar = {"logit": "quasibinomial logistic regression"}
    support = Support("events")
    estimates_dispersion = True
    has_likelihood = False
    overdispersed = ()


def _trials(response: Response) -> Array | float:
    return 1.0 if response.trials is None else response.trials
