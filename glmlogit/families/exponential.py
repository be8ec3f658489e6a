"""The binomial and Poisson families, and their quasi versions."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln, xlogy

from glmlogit.compute.linalg import Array
from glmlogit.errors import check_choice
from glmlogit.families.base import BINOMIAL, POISSON, Family, Response
from glmlogit.families.links import BINOMIAL_LINKS, POISSON_LINKS, Link

FAMILIES = BINOMIAL + POISSON
EDGE = 1e-12  # how near η may come to the end of a bounded link's range, in the family's unit


@dataclass(frozen=True)
class Exponential(Family):
    """A family with one linear predictor.

    `barrier` adds that many imaginary outcomes to each observation, of the kind that pushes η
    away from the end of a bounded link's range. It makes the loss finite for every η.
    """

    name: str
    link_name: str
    unit: float = 1.0
    barrier: float = 0.0
    wall: float = 0.0  # the least weight with which a row resists being pushed past the edge

    @classmethod
    def named(cls, name: str, link: str | None) -> "Exponential":
        check_choice("family", name, FAMILIES)
        links = BINOMIAL_LINKS if name in BINOMIAL else POISSON_LINKS
        link = next(iter(links)) if link is None else link
        check_choice("link", link, links)
        return cls(name, link)

    def null_mean(self, totals: tuple[float, ...]) -> float:
        others, events = totals
        return events / (others + events if self.is_binomial else others)

    def around(self, mean: float) -> "Exponential":
        """Return the family with its unit set, for a link whose η has the outcome's scale."""
        has_scale = self.bounds[0] is not None
        return replace(self, unit=float(self.link.link(np.array(mean)))) if has_scale else self

    @property
    def link(self) -> Link:
        return (BINOMIAL_LINKS if self.is_binomial else POISSON_LINKS)[self.link_name]

    @property
    def canonical(self) -> bool:
        return self.link_name == ("logit" if self.is_binomial else "log")

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        return self.link.bounds

    def counts(self, response: Response) -> tuple[Array, Array]:
        """Return the multipliers of the link's two halves, before weights."""
        y = response.y.astype(float, copy=False)
        trials = np.ones(len(y)) if response.trials is None else response.trials
        return y, trials - y if self.is_binomial else trials

    def terms(self, eta: Array, response: Response) -> tuple[Array, Array, Array]:
        """Return each row's loss, score and observed information."""
        if response.y.dtype == bool and self.is_binomial and not self.link.asymmetric:
            # One trial needs only one half of a symmetric link.
            loss, score, curvature = self.link.event(response.sign * eta)
            score *= response.sign
        elif self.barrier:
            return self._relaxed_terms(eta, response)
        else:
            loss, score, curvature = self._both_halves(eta, *self.counts(response))
        return response.weighted(loss), response.weighted(score), response.weighted(curvature)

    def _both_halves(self, eta: Array, events: Array, others: Array) -> tuple[Array, Array, Array]:
        halves = zip(self.link.event(eta), self.link.other(eta), strict=True)
        loss, score, curvature = (events * event + others * other for event, other in halves)
        return loss, score, curvature

    def _relaxed_terms(self, eta: Array, response: Response) -> tuple[Array, Array, Array]:
        """Add the barrier, and continue the loss past the edge as its Taylor parabola."""
        (events, others), (low, high) = self.counts(response), self.bounds
        extra = self.barrier * (1 if response.trials is None else response.trials)
        events = events + extra * self.mean(np.array(self.unit)) * (low is not None)
        inside = self.inside(eta, self.barrier / 1000)
        loss, score, curvature = self._both_halves(
            inside, events, others + extra * (high is not None)
        )
        loss, score, curvature = map(response.weighted, (loss, score, curvature))
        past = eta - inside
        curvature = np.maximum(curvature, (past != 0) * self.wall / (self.barrier * self.unit))
        return loss - score * past + curvature * past**2 / 2, score - curvature * past, curvature

    def inside(self, eta: Array, edge: float = EDGE) -> Array:
        """Return η moved just inside the link's range, where rounding has put it outside."""
        low, high = self.bounds
        if low is not None:
            eta = np.maximum(eta, low + edge * self.unit)
        return eta if high is None else np.minimum(eta, high - edge)

    def slack(self, eta: Array) -> Array:
        """Return the distance from η to the nearer end of the link's range."""
        low, high = self.bounds
        below = np.inf if low is None else (eta - low) / self.unit
        return np.minimum(below, np.inf if high is None else high - eta)

    def score(self, eta: Array, response: Response) -> Array:
        return self.terms(self.inside(eta), response)[1]

    def information(self, eta: Array, response: Response) -> Array:
        """Return each row's expected information: the working weight of IRLS."""
        eta = self.inside(eta)
        weight = -self.link.event(eta)[1] * self.link.other(eta)[1]
        return weight if response.size is None else weight * response.size

    def mean(self, eta: Array) -> Array:
        return self.link.inverse(eta)

    def mean_gradient(self, eta: Array, outcome: int = 0) -> Array:
        if self.link_name in ("identity", "sqrt"):
            return np.ones_like(eta) if self.link_name == "identity" else 2 * eta
        return self.link.density(eta)

    def margins(self, eta: Array, response: Response) -> Array:
        y, trials = response.y, 1 if response.trials is None else response.trials
        eta = eta if response.weight is None else eta * response.present
        if not (self.is_binomial and self.bounds[1] is None):
            return np.stack([eta * (y > 0), -eta])  # under a log link, η can only run downwards
        if y.dtype == bool:
            return (eta * response.sign)[None]
        return np.stack([eta * (y > 0), -eta * (y < trials)])

    def settled(self, certain: Array, response: Response) -> Array:
        return np.asarray(certain.any(axis=0))

    def _expected(self, eta: Array, response: Response) -> tuple[Array, Array]:
        """Return the expected numbers of events and of other outcomes."""
        eta, trials = self.inside(eta), 1 if response.trials is None else response.trials
        other = self.link.other(eta)[0] if self.is_binomial else np.zeros(len(eta))
        return trials * np.exp(-self.link.event(eta)[0]), trials * np.exp(-other)

    def deviances(self, eta: Array, response: Response) -> Array:
        """Return each row's deviance, as a sum of terms that can't cancel."""
        eta, trials = self.inside(eta), 1 if response.trials is None else response.trials
        events, others = self.counts(response)
        half = _divergence(events, np.log(trials) - self.link.event(eta)[0])
        if self.is_binomial:
            half += _divergence(others, np.log(trials) - self.link.other(eta)[0])
        return 2 * response.weighted(half)

    def residuals(self, eta: Array, response: Response, kind: str) -> Array:
        (events, others), (mu, rest) = self.counts(response), self._expected(eta, response)
        trials = 1 if response.trials is None else response.trials
        # Of y − np, written so that it keeps its digits when p is near 1.
        excess = (events * rest - others * mu) / trials
        if kind == "response":
            return excess / trials
        if kind == "working":
            return excess / trials / self.mean_gradient(self.inside(eta))
        if kind == "deviance":
            return np.copysign(np.sqrt(self.deviances(eta, response)), excess)
        precision = response.weighted(trials / (mu * rest))
        return np.where(excess == 0, 0, excess * np.sqrt(precision))

    def saturated(self, response: Response) -> float:
        """Return the log-likelihood of a model that fits every row exactly."""
        events, others = self.counts(response)
        rows = _stirling(events)
        if self.is_binomial:
            rows += _stirling(others) - _stirling(events + others)
        return float(response.weighted(rows).sum())


def _divergence(count: Array, log_mean: Array) -> Array:
    """Return count·log(count / mean) − count + mean."""
    gap = log_mean - np.log(count)
    return np.where(count > 0, count * (np.expm1(gap) - gap), np.exp(log_mean))


def _stirling(count: Array) -> Array:
    """Return log(kᵏ e⁻ᵏ / k!), by Stirling's series where the exact terms would cancel."""
    exact = xlogy(count, count) - count - gammaln(count + 1)
    return np.where(count < 1e4, exact, -0.5 * np.log(2 * np.pi * count) - 1 / (12 * count))
