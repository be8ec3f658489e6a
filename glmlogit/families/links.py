"""Links g, with η = g(μ), and the logarithms of μ and 1 − μ as functions of η.

`Terms` are a loss f(η), its score −f′(η) and its information f″(η). They are computed from η and
not from μ, so that the tails keep their digits.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from glmlogit.compute.linalg import Array

Terms = tuple[Array, Array, Array]
Function = Callable[[Array], Array]

MAX_EXPONENT = 700.0  # exp overflows just past 709, and beyond ±700 these losses are straight lines
LOG_ROOT_2PI = 0.5 * np.log(2 * np.pi)


@dataclass(frozen=True)
class Link:
    """`minus_log_mean` gives the terms of −log μ, and `complement` those of −log(1 − μ).

    A symmetric link needs no `complement`, since 1 − μ(η) = μ(−η). `slope` and `curvature` are μ′
    and μ″, where they have a plainer form than follows from −log μ.
    """

    link: Function
    inverse: Function
    minus_log_mean: Callable[[Array], Terms]
    complement: Callable[[Array], Terms] | None = None
    slope: Function | None = None
    curvature: Function | None = None
    symmetric: bool = False
    log_concave: bool = True
    is_log: bool = False  # so that the mean is proportional to exp(offset)
    is_identity: bool = False
    lowest: float = -np.inf  # the η below which `inverse` is no longer monotone

    def minus_log_complement(self, eta: Array) -> Terms:
        if self.complement:
            return self.complement(eta)
        loss, score, information = self.minus_log_mean(-eta)
        return loss, -score, information

    def on_branch(self, values: Array, eta: Array) -> Array:
        """Return the values, stopped at `lowest` where they lie on its other side from η.

        A power of η is monotone only on one side of 0, so η's limits must stay on that side.
        """
        crossed = np.where(eta < self.lowest, values > self.lowest, values < self.lowest)
        return np.where(crossed, np.copysign(self.lowest, eta), values)

    def derivative(self, eta: Array) -> Array:
        """Return μ′ = μ·(log μ)′, which is 0 at an infinite η."""
        if self.slope:
            return self.slope(eta)
        loss, score, _ = self.minus_log_mean(eta)
        return np.where(np.isinf(eta), 0, np.exp(-loss) * score)

    def second_derivative(self, eta: Array) -> Array:
        """Return μ″ = μ·((log μ)′² + (log μ)″)."""
        if self.curvature:
            return self.curvature(eta)
        loss, score, information = self.minus_log_mean(eta)
        return np.exp(-loss) * (score**2 - information)


def log_of_rounded(x: Array, one_plus_x: Array) -> Array:
    """Return log(1 + x) to full precision, given the rounded sum u = 1 + x, for a finite x ≥ 0.

    It is log u + (x − (u − 1))/u, whose second term restores what rounding took from u. `np.log1p`
    gives the same, but on many processors in twice the time.
    """
    log = one_plus_x - 1
    np.subtract(x, log, out=log)
    log /= one_plus_x
    log += np.log(one_plus_x)
    return log


def _logit_terms(eta: Array) -> Terms:
    """With o = exp(−η), the loss is log(1 + o), the score q = o / (1 + o), and the information pq.

    This is the inner loop of a logistic regression, so its arrays are reused.
    """
    far = eta.min(initial=0) < -MAX_EXPONENT
    near = np.maximum(eta, -MAX_EXPONENT) if far else eta
    odds_against = np.negative(near)
    np.exp(odds_against, out=odds_against)
    one_over_p = 1 + odds_against
    loss = log_of_rounded(odds_against, one_over_p)
    q = np.divide(odds_against, one_over_p, out=odds_against)
    information = np.divide(q, one_over_p, out=one_over_p)
    return loss + (near - eta) if far else loss, q, information


def _logistic_density(eta: Array) -> Array:
    odds = np.exp(-abs(eta))
    return odds / (1 + odds) ** 2


def _normal_density(eta: Array) -> Array:
    return np.exp(-0.5 * eta**2 - LOG_ROOT_2PI)


def _probit_terms(eta: Array) -> Terms:
    """The score is the inverse Mills ratio φ(η) / Φ(η)."""
    log_p = np.log(special.ndtr(eta))
    mills = np.exp(-0.5 * eta**2 - LOG_ROOT_2PI - log_p)
    tails = abs(eta) > 4  # the slower functions gain digits only there
    log_p[tails] = special.log_ndtr(eta[tails])
    mills[tails] = np.sqrt(2 / np.pi) / special.erfcx(-eta[tails] / np.sqrt(2))
    return -log_p, mills, (mills * (mills + eta)).clip(0, 1)


def _cauchy_cdf(eta: Array) -> Array:
    return np.arctan2(1, -eta) / np.pi


def _cauchit_terms(eta: Array) -> Terms:
    p = _cauchy_cdf(eta)
    spread = 1 + eta**2
    score = 1 / (np.pi * spread * p)
    return -np.log(p), score, score * (score + 2 * eta / spread)


def _cloglog_terms(eta: Array) -> Terms:
    near = eta.clip(-MAX_EXPONENT, MAX_EXPONENT)
    hazard = np.exp(near)
    p = -np.expm1(-hazard)
    score = np.exp(near - hazard) / p
    loss = np.maximum(near - eta, 0) - np.log(p)
    return loss, score, np.maximum(score * (score + hazard - 1), 0)


def exponential_terms(eta: Array) -> Terms:
    """Return the terms of exp(η). Far out it goes on straight: an overflow would hide the slope."""
    near = np.minimum(eta, MAX_EXPONENT / 2)
    mu = np.exp(near)
    far = eta.max(initial=0) > MAX_EXPONENT / 2
    return mu * (1 + (eta - near)) if far else mu, -mu, mu


def _log_terms(eta: Array) -> Terms:
    return -eta, np.ones_like(eta), np.zeros_like(eta)


def _log_complement(eta: Array) -> Terms:
    q = -np.expm1(eta)
    odds = np.exp(eta) / q
    return -np.log(q), -odds, odds / q


def _identity_complement(eta: Array) -> Terms:
    return -np.log1p(-eta), -1 / (1 - eta), 1 / (1 - eta) ** 2


def _power_link(k: float) -> Link:
    """Return the link whose inverse is μ = ηᵏ."""
    return Link(
        link=lambda mu: mu ** (1 / k),
        inverse=lambda eta: eta**k,
        minus_log_mean=lambda eta: (-k * np.log(eta), k / eta, k / eta**2),
        slope=lambda eta: k * eta ** (k - 1),
        curvature=lambda eta: k * (k - 1) * eta ** (k - 2),
        log_concave=k > 0,
        lowest=0,
    )


LINKS = {
    "logit": Link(
        special.logit, special.expit, _logit_terms, slope=_logistic_density, symmetric=True
    ),
    "probit": Link(
        special.ndtri, special.ndtr, _probit_terms, slope=_normal_density, symmetric=True
    ),
    "cauchit": Link(
        link=lambda p: np.tan(np.pi * (p - 0.5)),
        inverse=_cauchy_cdf,
        minus_log_mean=_cauchit_terms,
        symmetric=True,
        log_concave=False,
    ),
    "cloglog": Link(
        link=lambda p: np.log(-np.log1p(-p)),
        inverse=lambda eta: -np.expm1(-np.exp(eta)),
        minus_log_mean=_cloglog_terms,
        complement=exponential_terms,
    ),
    "log": Link(np.log, np.exp, _log_terms, _log_complement, is_log=True),
    "identity": Link(
        link=np.positive,
        inverse=np.positive,
        minus_log_mean=_power_link(1).minus_log_mean,
        complement=_identity_complement,
        slope=np.ones_like,
        curvature=np.zeros_like,
        is_identity=True,
    ),
    "sqrt": _power_link(2),
    "inverse": _power_link(-1),
    "1/mu^2": _power_link(-0.5),
}
