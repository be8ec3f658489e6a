"""Generalised estimating equations with an exchangeable correlation (Liang and Zeger, 1986).

Each row has a Pearson residual r, and u² is its working weight. A cluster of m rows has the working
correlation R = (1 − α)I + α11ᵀ, whose inverse is (I − c11ᵀ)/(1 − α) with c = α/(1 + (m − 1)α). So
no cluster needs a matrix. With z = Xᵀu, and leaving out the factor 1/(1 − α),

    its score is Xᵀ(u·(r − cΣr)), and its information is XᵀWX − c·zzᵀ.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from glmlogit.compute.linalg import Array, Cholesky, Subspace
from glmlogit.compute.products import crossproduct
from glmlogit.compute.sums import Source
from glmlogit.design.groups import GroupedBlock
from glmlogit.design.matrix import Gram
from glmlogit.fitting.optimum import Optimum
from glmlogit.likelihoods.glm import GlmLikelihood

MAX_ITERATIONS = 200
MAX_HALVINGS = 30
MAX_EXCURSIONS = 5  # iterations with α out of range, after which it is taken not to return
MIN_DAMPING = 1 / 8
TOLERANCE = 1e-7  # of the last step, in standard errors


@dataclass(frozen=True)
class Clusters:
    """A block of whole clusters."""

    rows: GroupedBlock

    @cached_property
    def _numbers(self) -> Array:
        return self.rows.sets.by_row(np.arange(len(self.rows.sets.sizes)))

    def tdot(self, v: Array) -> sparse.csr_array:
        """Return Xᵀv for each cluster, in a row."""
        return self.rows.block.X.tdot_by_group(v, self._numbers, len(self.rows.sets.sizes))


@dataclass(frozen=True)
class Residuals:
    """A block's r and u at some θ, and its loss as if the rows were independent."""

    clusters: Clusters
    r: Array
    u: Array
    loss: float

    @classmethod
    def at(cls, likelihood: GlmLikelihood, theta: Array, clusters: Clusters) -> "Residuals":
        block = clusters.rows.block
        eta = likelihood.eta(block.X, block.offset, theta)
        loss, score, w = likelihood.family.terms(eta, block.response)
        if not likelihood.family.canonical:
            w = likelihood.family.information(eta, block.response)
        u = np.sqrt(w)
        return cls(clusters, np.where(u == 0, 0, score / u), u, loss.sum())

    @cached_property
    def _totals(self) -> Array:
        return self.clusters.rows.sets.sum(self.r)

    def moments(self) -> Array:
        """Return the rows, Σr², the ordered pairs within clusters, and their summed products."""
        m = self.clusters.rows.sets.sizes
        squares = self.r @ self.r
        return np.array([m.sum(), squares, m @ (m - 1), self._totals @ self._totals - squares])

    def c(self, alpha: float) -> Array:
        return alpha / (1 + (self.clusters.rows.sets.sizes - 1) * alpha)

    def scores(self, alpha: float) -> Array:
        """Return each row's share of its cluster's score, by η."""
        return self.u * (self.r - self.clusters.rows.sets.by_row(self.c(alpha) * self._totals))

    def sums(self, alpha: float) -> tuple[Array, Gram, Array]:
        """Return the score, XᵀWX and Σc·zzᵀ."""
        X = self.clusters.rows.block.X
        between = crossproduct(self.clusters.tdot(self.u), self.c(alpha))
        return X.tdot(self.scores(alpha)), X.gram(self.u**2), between

    def information_along(self, alpha: float, directions: Array) -> Array:
        """Return aᵀI_g a, with a row for each cluster and a column for each direction a."""
        rows = self.clusters.rows
        change = rows.block.X.dot(directions) * self.u
        return (rows.sets.sum(change**2) - self.c(alpha) * rows.sets.sum(change) ** 2).T


class OutOfRangeError(ArithmeticError):
    """The estimate of α is no correlation for these clusters: R would not be positive definite."""

    def __init__(self, alpha: float, lowest: float) -> None:
        self.alpha = alpha
        self.lowest = lowest


def solve(likelihood: GlmLikelihood, clusters: Source[Clusters], start: Optimum) -> Optimum:
    """Return the root, by Fisher's scoring from the fit of independent rows, with α at each step.

    The θ that separation holds fixed in that fit stay fixed. `inverse` is that of the information
    above, and the trace has the loss of independent rows, which these steps don't minimise.
    """
    assert start.inverse is not None
    theta = start.theta
    free = Subspace.holding(theta, start.inverse.diagonal() == 0)
    lowest = -1 / (max(clusters.map(lambda part: part.rows.sets.sizes.max())) - 1)
    residuals = clusters.transform(partial(Residuals.at, likelihood, theta))
    trace = []
    excursions = 0
    damping = 1.0
    last_step = np.zeros(len(theta))
    for _ in range(MAX_ITERATIONS):
        rows, squares, pairs, products = residuals.total(Residuals.moments)
        phi = squares / rows
        alpha = float(products / pairs / phi) if phi else 0.0
        if not (is_inside := lowest + 1e-8 < alpha < 1 - 1e-8):
            excursions += 1
            if excursions > MAX_EXCURSIONS:
                raise OutOfRangeError(alpha, lowest)
            alpha = 0.9 if alpha > 0 else 0.9 * lowest
        score, within, between = residuals.total(partial(Residuals.sums, alpha=alpha))
        inverse = free.covariance(Cholesky(free.information(within.matrix() - between)).inverse())
        step = inverse @ score
        trace.append(_loss(residuals))
        least = TOLERANCE**2 * (1 - alpha) * max(phi, likelihood.family.least_scale)
        if converged := is_inside and bool(step @ score < least):
            break
        # Scoring can swing to and fro for ever. A step that undoes most of the last one shows it.
        if 0 < -(last_step @ score) < 1.25 * (step @ score):
            damping = max(damping / 2, MIN_DAMPING)
        last_step = step
        if not (moved := _feasible(likelihood, clusters, theta, damping * step)):
            break
        theta, residuals = moved
    return replace(
        start,
        theta=theta,
        value=_loss(residuals),
        inverse=inverse,
        converged=converged,
        trace=trace,
        correlation=alpha,
    )


def _loss(residuals: Source[Residuals]) -> float:
    return float(residuals.total(lambda part: part.loss))


def _feasible(
    likelihood: GlmLikelihood, clusters: Source[Clusters], theta: Array, step: Array
) -> tuple[Array, Source[Residuals]] | None:
    """Return the end of the step, halved until every mean is one that the family can have."""
    for halvings in range(MAX_HALVINGS):
        trial = theta + step / 2**halvings
        residuals = clusters.transform(partial(Residuals.at, likelihood, trial))
        if np.isfinite(residuals.total(lambda part: part.loss + part.r @ part.r)):
            return trial, residuals
    return None
