"""The loss as a function of the slopes θ and the effects α together, for the one solver.

Newton's equations are solved by eliminating α. With Γ = (ZᵀWZ)⁻ZᵀWX and X̃ = X − ZΓ, the step for
a score (u, v) is δθ = (X̃ᵀWX̃)⁻¹(u − Γᵀv) and δα = (ZᵀWZ)⁻v − Γδθ.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from glmlogit.compute.elimination import Elimination
from glmlogit.compute.groupings import GroupDesign, Grouping
from glmlogit.compute.linalg import Array, Cholesky, Subspace
from glmlogit.compute.products import weighted_gram
from glmlogit.compute.threads import ordered_map
from glmlogit.design.blocks import Block
from glmlogit.families.base import Totals
from glmlogit.families.glm import GlmFamily
from glmlogit.families.response import Response
from glmlogit.fitting.solver import Point
from glmlogit.likelihoods.base import Likelihood

STEP_TOLERANCE = 1e-3  # of the equations for a step: the next step corrects what is left
EXACT = 1e-12
GAIN = 1e-13  # in log-likelihood: the estimates are then within 1e-6 standard errors
ROWS_AT_ONCE = 2**16  # so that the family's arithmetic stays in the cache
SWEEPS = 2  # of proportional fitting over the factors, for a start


@dataclass(frozen=True)
class JointLoss:
    """η = Xθ + Zα + offset. `X` has a row for each slope, and `bounds` limit their sizes."""

    family: GlmFamily
    X: Array
    Z: GroupDesign
    response: Response
    offset: Array
    bounds: Array
    totals: Totals

    @classmethod
    def of_effects(cls, likelihood: Likelihood, block: Block, Z: GroupDesign) -> "JointLoss":
        """Return the loss of the model that has no slopes."""
        family = cast(GlmFamily, likelihood.family)
        offset = np.zeros(len(block)) if block.offset is None else block.offset
        no_columns = np.zeros((0, len(block)))
        return cls(family, no_columns, Z, block.response, offset, np.zeros(0), likelihood.totals)

    def __len__(self) -> int:
        return len(self.offset)

    def __getitem__(self, kept: Array) -> "JointLoss":
        """Return the loss of the marked rows. A level with none of them keeps its place."""
        if kept.all():
            return self
        rows = np.flatnonzero(kept)
        Z = GroupDesign([Grouping(x.codes.take(rows), x.levels) for x in self.Z.groupings])
        X = self.X.take(rows, 1)
        return replace(self, X=X, Z=Z, response=self.response[rows], offset=self.offset.take(rows))

    def on_slopes(self, kept: Array) -> "JointLoss":
        return self if kept.all() else replace(self, X=self.X[kept], bounds=self.bounds[kept])

    def on(self, subspace: Subspace) -> "JointLoss":
        """Return the loss as a function of a subspace's free slopes, and the effects."""
        offset = self.offset + subspace.point(np.zeros(len(subspace.free))) @ self.X
        X = subspace.gradient(self.X)
        return replace(self, X=X, offset=offset, bounds=self.bounds[subspace.free])

    @cached_property
    def extent(self) -> Array:
        return np.r_[self.bounds, np.ones(self.Z.size)] / self.family.unit

    @cached_property
    def levels(self) -> Array:
        return np.arange(len(self.extent)) >= len(self.X)

    def scale(self, value: float) -> float:
        return self.family.scale_at(value)

    def change(self, direction: Array) -> Array:
        """Return Xθ + Zα."""
        theta, alpha = np.split(direction, [len(self.X)])
        return theta @ self.X + self.Z.indicators @ alpha

    def eta(self, parameters: Array) -> Array:
        return self.change(parameters) + self.offset

    def margins(self, direction: Array) -> Array:
        return self.family.margins(self.change(direction), self.response)

    def __call__(self, theta: Array, curvature: bool) -> Point:
        slopes, alpha = np.split(theta, [len(self.X)])
        score, w = np.empty((2, len(self)))

        def of_rows(start: int) -> tuple[float, Array]:
            rows = slice(start, start + ROWS_AT_ONCE)
            X = self.X[:, rows]
            eta = slopes @ X + self.offset[rows]
            for levels in self.Z.columns[:, rows]:
                eta += alpha.take(levels)
            loss, score[rows], w[rows] = self.family.terms(eta, self.response[rows])
            return loss.sum(), X @ score[rows]

        losses, scores = zip(*ordered_map(of_rows, range(0, len(self), ROWS_AT_ONCE)), strict=True)
        gradient = -np.r_[sum(scores), self.Z.indicators.T @ score]
        if not curvature:
            return Point(theta, sum(losses), gradient, None)
        exact = self.family.canonical or bool((w > 0).all())
        if not exact:  # the observed information may not be positive definite: use Fisher scoring
            w = self.family.information(self.eta(theta), self.response)
        return _JointPoint(theta, sum(losses), gradient, w, exact, loss=self)

    def start(self) -> Array:
        """Return the null model; or for a mean that is proportional to exp(α), a better α."""
        family = self.family
        start = np.zeros(len(self.extent))
        effects = self.Z.split(start[len(self.X) :])
        effects[0] += family.null_eta(self.totals) - self.offset.mean()
        if family.takes_exposure:
            self._match_totals(start)
        elif family.starts_from_data and not np.isfinite(self(start, False).value):
            eta = family.starting_eta(self.response, self.totals)
            w = family.information(eta, self.response)
            target = w * (eta - self.offset)
            start = JointFactor(self, w, family.scale).solve(
                np.r_[self.X @ target, self.Z.tdot(target)]
            )
        return self.lifted(start)

    def lifted(self, start: Array) -> Array:
        """Return the start with η > 0 in every row, if the link needs that, by raising levels."""
        if not self.family.needs_positive_eta:
            return start
        first = self.Z.first
        lowest = np.full(first.levels, np.inf)
        np.minimum.at(lowest, first.codes, self.eta(start))
        rise = np.zeros_like(start)
        rise[len(self.X) :][: first.levels] = np.where(
            lowest > 0, 0, self.family.null_eta(self.totals) - lowest
        )
        return start + rise

    def _match_totals(self, start: Array) -> None:
        """Scale each level's means to its total outcome, one factor at a time."""
        mu = self.response.weighted(np.exp(self.eta(start)))
        y = self.response.weighted(self.response.y)
        effects = self.Z.split(start[len(self.X) :])
        observed = [np.bincount(x.codes, y, x.levels) for x in self.Z.groupings]
        for _ in range(SWEEPS):
            for factor, alpha, total in zip(self.Z.groupings, effects, observed, strict=True):
                ratio = total / np.bincount(factor.codes, mu, factor.levels)
                ratio = np.where((ratio > 0) & (ratio < np.inf), ratio, 1)
                alpha[:, 0] += np.log(ratio)
                mu *= ratio.take(factor.codes)


@dataclass(frozen=True, kw_only=True)
class _JointPoint(Point):
    """Its `information` is that of each row about its η."""

    loss: JointLoss

    def factorised(self) -> Cholesky:
        assert self.information is not None
        return JointFactor(self.loss, self.information, self.loss.scale(self.value))


class JointFactor(Cholesky):
    """Solves equations in the information of (θ, α). Its own factor is that of X̃ᵀWX̃."""

    def __init__(self, loss: JointLoss, w: Array, scale: float) -> None:
        self.negligible = STEP_TOLERANCE**2 * GAIN * scale
        self.effects = Elimination(loss.Z, w)
        gram = weighted_gram(loss.X, w)
        self.gamma, sums = _regression(self.effects, loss.X, STEP_TOLERANCE)
        # X has been swept of Z without weights, so this difference loses few digits.
        explained = self.gamma @ sums.T
        super().__init__(gram - (explained + explained.T) / 2)

    def solve(self, b: Array) -> Array:
        by_slopes, by_levels = np.split(b, [len(self.gamma)])
        slopes = super().solve(by_slopes - self.gamma @ by_levels)
        effects = self.effects.solve(by_levels, STEP_TOLERANCE, self.negligible)
        return np.r_[slopes, effects - slopes @ self.gamma]


def regress(effects: Elimination, X: Array, tolerance: float = EXACT) -> tuple[Array, Array]:
    """Return Γ and X̃ for the weighted regression of each row of `X` on Z, with a row for each."""
    gamma = _regression(effects, X, tolerance)[0]
    residuals = np.empty_like(X)

    def subtract(j: int) -> None:
        np.subtract(X[j], effects.design.indicators @ gamma[j], out=residuals[j])

    list(ordered_map(subtract, range(len(X))))
    return gamma, residuals


def _regression(effects: Elimination, X: Array, tolerance: float) -> tuple[Array, Array]:
    """Return Γ and XᵀWZ. The tolerance is relative to each whole column's size."""
    transposed = effects.design.indicators.T
    if not len(X):
        return np.zeros((0, effects.design.size)), np.zeros((0, effects.design.size))

    def sums_of(x: Array) -> tuple[Array, float]:
        weighted = effects.w * x
        return transposed @ weighted, weighted @ x

    sums, squares = map(np.array, zip(*ordered_map(sums_of, X), strict=True))
    return np.ascontiguousarray(effects.solve(sums.T, 0, tolerance**2 * squares).T), sums
