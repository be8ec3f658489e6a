"""Links, each as the two halves of a row's loss (its negative log-likelihood).

A binomial row's loss is successes·event(η) + failures·other(η), with event = −log p and
other = −log(1 − p). A Poisson row's is count·event(η) + other(η), with event = −log μ and
other = μ. Each half returns its loss, its score (−loss′) and its curvature (loss″), computed from
η so that the tails keep their digits. No probability is ever clipped.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from glmlogit.compute.linalg import Array

Terms = tuple[Array, Array, Array]
Half = Callable[[Array], Terms]

MAX_EXPONENT = 700.0  # exp overflows just past 709, and beyond ±700 these losses are straight lines
LOG_ROOT_2PI = 0.5 * np.log(2 * np.pi)


@dataclass(frozen=True)
class Link:
    """`asymmetric` is the other half, unless that is just `event` in the mirror."""

    link: Callable[[Array], Array]
    inverse: Callable[[Array], Array]
    event: Half
    asymmetric: Half | None = None
    bounds: tuple[float | None, float | None] = (None, None)

    def density(self, eta: Array) -> Array:
        """Return the slope of the inverse link, which is 0 at an infinite η."""
        loss, score, _ = self.event(eta)
        return np.where(np.isinf(eta), 0, np.exp(-loss) * score)

    def other(self, eta: Array) -> Terms:
        if self.asymmetric:
            return self.asymmetric(eta)
        loss, score, curvature = self.event(-eta)
        return loss, -score, curvature


def _logit(eta: Array) -> Terms:
    far = eta.min(initial=0) < -MAX_EXPONENT
    near = np.maximum(eta, -MAX_EXPONENT) if far else eta
    odds_against = np.negative(near)
    loss = np.log1p(np.exp(odds_against, out=odds_against))
    one_over_p = 1 + odds_against
    q = np.divide(odds_against, one_over_p, out=odds_against)
    return loss + (near - eta) if far else loss, q, np.divide(q, one_over_p, out=one_over_p)


def _probit(eta: Array) -> Terms:
    log_p = np.log(special.ndtr(eta))
    mills = np.exp(-0.5 * eta**2 - LOG_ROOT_2PI - log_p)
    tails = abs(eta) > 4  # the slower functions gain digits only there
    log_p[tails] = special.log_ndtr(eta[tails])
    mills[tails] = np.sqrt(2 / np.pi) / special.erfcx(-eta[tails] / np.sqrt(2))
    return -log_p, mills, (mills * (mills + eta)).clip(0, 1)


def _cauchy_cdf(eta: Array) -> Array:
    return np.arctan2(1, -eta) / np.pi


def _cauchit(eta: Array) -> Terms:
    p, spread = _cauchy_cdf(eta), 1 + eta**2
    score = 1 / (np.pi * spread * p)
    return -np.log(p), score, score * (score + 2 * eta / spread)


def _cloglog(eta: Array) -> Terms:
    near = eta.clip(-MAX_EXPONENT, MAX_EXPONENT)
    hazard = np.exp(near)
    p = -np.expm1(-hazard)
    score = np.exp(near - hazard) / p
    return np.maximum(near - eta, 0) - np.log(p), score, np.maximum(score * (score + hazard - 1), 0)


def _exponential(eta: Array) -> Terms:
    """Far past any optimum, go on as a straight line: an overflow would hide the way back."""
    near = np.minimum(eta, MAX_EXPONENT / 2)
    mu = np.exp(near)
    return mu * (1 + (eta - near)) if eta.max(initial=0) > MAX_EXPONENT / 2 else mu, -mu, mu


def _minus_eta(eta: Array) -> Terms:
    return -eta, np.ones_like(eta), np.zeros_like(eta)


def _log_complement(eta: Array) -> Terms:
    q = -np.expm1(eta)
    odds = np.exp(eta) / q
    return -np.log(q), -odds, odds / q


def _minus_log(eta: Array) -> Terms:
    return -np.log(eta), 1 / eta, 1 / eta**2


def _complement(eta: Array) -> Terms:
    return -np.log1p(-eta), -1 / (1 - eta), 1 / (1 - eta) ** 2


def _linear(eta: Array) -> Terms:
    return eta, -np.ones_like(eta), np.zeros_like(eta)


def _minus_log_square(eta: Array) -> Terms:
    return -2 * np.log(eta), 2 / eta, 2 / eta**2


def _square(eta: Array) -> Terms:
    return eta**2, -2 * eta, np.full_like(eta, 2)


BINOMIAL_LINKS = {
    "logit": Link(special.logit, special.expit, _logit),
    "probit": Link(special.ndtri, special.ndtr, _probit),
    "cloglog": Link(
        lambda p: np.log(-np.log1p(-p)), lambda eta: -np.expm1(-np.exp(eta)), _cloglog, _exponential
    ),
    "cauchit": Link(lambda p: np.tan(np.pi * (p - 0.5)), _cauchy_cdf, _cauchit),
    "log": Link(np.log, np.exp, _minus_eta, _log_complement, (None, 0)),
    "identity": Link(np.positive, np.positive, _minus_log, _complement, (0, 1)),
}
POISSON_LINKS = {
    "log": Link(np.log, np.exp, _minus_eta, _exponential),
    "identity": Link(np.positive, np.positive, _minus_log, _linear, (0, None)),
    "sqrt": Link(np.sqrt, np.square, _minus_log_square, _square, (0, None)),
}
