"""The cumulative-link model: P(y ≤ k) = F(η[k]), with η[k] = cut[k] − xβ."""

from dataclasses import dataclass

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.families.base import Family, Response
from glmlogit.families.links import BINOMIAL_LINKS, Link, Terms

ORDINAL_LINKS = ("logit", "probit", "cloglog", "cauchit")


@dataclass(frozen=True)
class Cumulative(Family):
    """A row's likelihood is F(upper) − F(lower), with the η on each side of its class."""

    classes: int
    link_name: str = "logit"
    name = "ordinal"

    @property
    def link(self) -> Link:
        return BINOMIAL_LINKS[self.link_name]

    def _log_cdf(self, eta: Array) -> tuple[Array, Array, Array, Array]:
        """Return log F, log(1 − F), the log of the density f, and f′/f."""
        finite = np.isfinite(eta)
        near = np.where(finite, eta, 0)
        below, above = self.link.event(near), self.link.other(near)
        left = below[0] > above[0]  # the smaller tail has the more accurate derivatives
        loss, score, curvature = (np.where(left, b, a) for b, a in zip(below, above, strict=True))
        return (
            np.where(finite, -below[0], np.minimum(eta, 0)),
            np.where(finite, -above[0], np.minimum(-eta, 0)),
            np.where(finite, np.log(abs(score)) - loss, -np.inf),
            score - curvature / score,
        )

    def _interval(self, upper: Array, lower: Array) -> tuple[Array, Array, Array]:
        """Return log P, then its derivatives by upper and lower, then f′/f at the two."""
        log_f, log_s, log_density, slope = self._log_cdf(np.stack([upper, lower]))
        left = log_f[0] < log_s[1]  # subtract in the tail where both ends keep their digits
        big, small = np.where(left, log_f[0], log_s[1]), np.where(left, log_f[1], log_s[0])
        log_p = big + np.log(-np.expm1(small - big))
        return log_p, np.exp(log_density - log_p) * [[1], [-1]], slope

    def terms(self, ends: Array, response: Response) -> tuple[Array, Array, Array]:
        """Return the loss, the score by (upper, lower), and the information's three entries."""
        if response.certain is not None:
            ends = np.where(response.certain, [[np.inf], [-np.inf]], ends)
        terms = self._factorised(*ends) if self.link_name == "logit" else self._differenced(*ends)
        loss, score, curvature = map(response.weighted, terms)
        return loss, score, curvature

    def _differenced(self, upper: Array, lower: Array) -> Terms:
        log_p, score, slope = self._interval(upper, lower)
        return -log_p, score, np.vstack([score * (score - slope), score[0] * score[1]])

    def _factorised(self, upper: Array, lower: Array) -> Terms:
        """For the logistic, it is a product: F(upper)·(1 − F(lower))·(1 − exp(lower − upper))."""
        below, above, gap = self.link.event(upper), self.link.other(lower), lower - upper
        share = -np.expm1(gap)
        pull = np.exp(gap) / share
        score, bend = np.stack([below[1] + pull, above[1] - pull]), pull / share
        curvature = np.stack([below[2] + bend, above[2] + bend, -bend])
        return below[0] + above[0] - np.log(share), score, curvature

    def ends(self, eta: Array, y: Array, edge: float = np.inf) -> Array:
        rim = np.full((1, len(y)), edge)
        return np.take_along_axis(np.vstack([-rim, eta, rim]), np.stack([y + 1, y]), axis=0)

    def score(self, eta: Array, response: Response) -> Array:
        score, y = np.zeros((self.classes + 1, len(response.y))), response.y
        by_end = self.terms(self.ends(eta, y), response)[1]
        np.put_along_axis(score, np.stack([y + 1, y]), by_end, axis=0)
        return score[1:-1]

    def mean(self, eta: Array) -> Array:
        below = np.diff(self.link.inverse(eta), axis=0, prepend=0, append=1)
        beyond = np.exp(-np.exp(eta)) if self.link.asymmetric else self.link.inverse(-eta)
        above = -np.diff(beyond, axis=0, prepend=1, append=0)
        # Past the median, differences of 1 − F keep the digits that those of F lose.
        np.copyto(below[1:], above[1:], where=eta > 0)
        return np.maximum(below, 0)

    def mean_gradient(self, eta: Array, outcome: int) -> Array:
        gradient = np.zeros_like(eta)
        for cut, sign in (outcome, 1), (outcome - 1, -1):
            if 0 <= cut < len(eta):
                gradient[cut] = sign * self.link.density(eta[cut])
        return gradient

    def margins(self, eta: Array, response: Response) -> Array:
        margins = self.ends(eta, response.y, edge=0) * [[1], [-1]]
        return margins if response.certain is None else margins * ~response.certain

    def settled(self, certain: Array, response: Response) -> Array:
        y = response.y
        return np.asarray((certain[0] | (y == self.classes - 1)) & (certain[1] | (y == 0)))
