"""The cumulative-link model: P(y ≤ k) = F(η[k]), with η[k] = cutpoint[k] − xβ."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.families.base import Family, Support, Totals
from glmlogit.families.links import Terms
from glmlogit.families.response import Response


@dataclass(frozen=True)
class Ordinal(Family):
    """A row's likelihood is F(upper) − F(lower), with the η on each side of its class."""

    classes: int = 0

    name = label = "ordinal"
    links = ("logit", "probit", "cloglog", "cauchit")
    titles: ClassVar = {"logit": "ordinal logistic regression"}
    ratio_names: ClassVar = {"logit": "odds_ratio"}
    support = Support("ranks")

    def for_outcome(self, totals: Totals, rows: int) -> Self:
        return replace(self, classes=len(totals))

    def terms(self, ends: Array, response: Response) -> Terms:
        """Return the loss, the score by (upper, lower), and the information's three entries."""
        if response.certain is not None:
            ends = np.where(response.certain, [[np.inf], [-np.inf]], ends)
        terms = self._logistic_terms if self.link_name == "logit" else self._general_terms
        loss, score, information = map(response.weighted, terms(*ends))
        return loss, score, information

    def _logistic_terms(self, upper: Array, lower: Array) -> Terms:
        """The likelihood is a product: F(upper)·(1 − F(lower))·(1 − exp(lower − upper))."""
        below = self.link.minus_log_mean(upper)
        above = self.link.minus_log_complement(lower)
        gap = lower - upper
        third = -np.expm1(gap)
        third_score = np.exp(gap) / third
        third_information = third_score / third
        score = np.stack([below[1] + third_score, above[1] - third_score])
        diagonal = below[2] + third_information, above[2] + third_information
        return below[0] + above[0] - np.log(third), score, np.stack([*diagonal, -third_information])

    def _general_terms(self, upper: Array, lower: Array) -> Terms:
        log_f, log_s, log_density, density_slope = self._log_cdf(np.stack([upper, lower]))
        left = log_f[0] < log_s[1]  # subtract in the tail where both ends keep their digits
        big = np.where(left, log_f[0], log_s[1])
        small = np.where(left, log_f[1], log_s[0])
        log_p = big + np.log(-np.expm1(small - big))
        score = np.exp(log_density - log_p) * [[1], [-1]]
        return -log_p, score, np.vstack([score * (score - density_slope), score[0] * score[1]])

    def _log_cdf(self, eta: Array) -> tuple[Array, Array, Array, Array]:
        """Return log F, log(1 − F), the log of the density f, and f′/f."""
        finite = np.isfinite(eta)
        near = np.where(finite, eta, 0)
        below = self.link.minus_log_mean(near)
        above = self.link.minus_log_complement(near)
        left = below[0] > above[0]  # the smaller tail has the more accurate derivatives
        loss, score, information = (np.where(left, b, a) for b, a in zip(below, above, strict=True))
        return (
            np.where(finite, -below[0], np.minimum(eta, 0)),
            np.where(finite, -above[0], np.minimum(-eta, 0)),
            np.where(finite, np.log(abs(score)) - loss, -np.inf),
            score - information / score,
        )

    def ends(self, eta: Array, y: Array, outer: float = np.inf) -> Array:
        """Return the η above and below each row's class, with ±`outer` beyond the last cutpoint."""
        beyond = np.full((1, len(y)), outer)
        return np.take_along_axis(np.vstack([-beyond, eta, beyond]), np.stack([y + 1, y]), axis=0)

    def score(self, eta: Array, response: Response) -> Array:
        y = response.y
        by_end = self.terms(self.ends(eta, y), response)[1]
        score = np.zeros((self.classes + 1, len(y)))
        np.put_along_axis(score, np.stack([y + 1, y]), by_end, axis=0)
        return score[1:-1]

    def mean(self, eta: Array) -> Array:
        p = np.diff(self.link.inverse(eta), axis=0, prepend=0, append=1)
        survival = self.link.inverse(-eta) if self.link.symmetric else np.exp(-np.exp(eta))
        from_above = -np.diff(survival, axis=0, prepend=1, append=0)
        # Past the median, differences of 1 − F keep the digits that those of F lose.
        np.copyto(p[1:], from_above[1:], where=eta > 0)
        return np.maximum(p, 0)

    def mean_gradient(self, eta: Array, outcome: int) -> Array:
        gradient = np.zeros_like(eta)
        for cut, sign in (outcome, 1), (outcome - 1, -1):
            if 0 <= cut < len(eta):
                gradient[cut] = sign * self.link.derivative(eta[cut])
        return gradient

    def margins(self, eta: Array, response: Response) -> Array:
        margins = self.ends(eta, response.y, outer=0) * [[1], [-1]]
        return margins if response.certain is None else margins * ~response.certain

    def settled(self, certain: Array, response: Response) -> Array:
        y = response.y
        return np.asarray((certain[0] | (y == self.classes - 1)) & (certain[1] | (y == 0)))
