"""The profile of one level among many, from just the rows that it moves.

Such a profile moves η in the level's own rows and in the reference level's. Elsewhere η hardly
changes, so the quadratic approximation at the estimate serves for the other rows. That leaves a
problem in a few rows and columns, whatever the size of the model. The approximation's error is
about Σ w|Δη|³ / 6 over those other rows, and rows are taken in until that is negligible.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from glmlogit.compute.linalg import Array, Cholesky, Subspace, generic_weights
from glmlogit.compute.sums import Memory, Source
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import Block, join
from glmlogit.design.matrix import DesignMatrix
from glmlogit.fitting.boundary import is_bounded
from glmlogit.fitting.objectives import Loss, Restricted
from glmlogit.fitting.penalties import Firth
from glmlogit.fitting.profiles import Profiler, hessian_along
from glmlogit.fitting.refit import Refitter
from glmlogit.fitting.separation.edges import UNMOVED, Edges
from glmlogit.fitting.solver import Point, StoppingRules, minimise
from glmlogit.likelihoods.base import Likelihood
from glmlogit.likelihoods.separable import SeparableLikelihood, separable

MIN_LEVELS = 30  # with fewer, refits of the whole model cost little more
MIN_ROWS = 8_000  # with fewer, the other rows often move too far
MAX_SHARE = 1 / 3  # of the columns, beyond which the problem is not much smaller
MAX_ERROR = 2e-5  # as a share of the rise, so a limit is within about 2e-5 standard errors
USUAL_RISE = 10.0  # a first guess, for the test of an infinite estimate
MAX_MOVE = 6.0  # in η, for one step towards the limit of an infinite estimate
MAX_STEPS = 20


@dataclass(frozen=True)
class LocalLoss:
    """The rise of the whole loss: that of some rows, plus a quadratic for all the others.

    The θ of those rows' columns is `origin + axes @ φ`. The Hessian in φ is the identity at the
    estimate, where φ = 0. An infinite estimate adds a last φ, which takes it to infinity.
    """

    rows: Loss
    origin: Array
    axes: Array
    others: Point  # the quadratic's value and derivatives, at φ = 0

    @cached_property
    def extent(self) -> Array:
        return self.rows.extent @ abs(self.axes)

    @cached_property
    def levels(self) -> Array:
        return np.zeros(len(self.extent), bool)

    def scale(self, value: float) -> float:
        return self.rows.likelihood.family.scale

    def __call__(self, theta: Array, curvature: bool) -> Point:
        phi = theta
        axes = self.axes
        others = self.others
        point = self.rows(self.origin + axes @ phi, curvature)
        change = others.information @ phi
        value = point.value + others.value + (others.gradient + change / 2) @ phi
        gradient = point.gradient @ axes + others.gradient + change
        if point.information is None:
            return Point(phi, value, gradient, None)
        return Point(phi, value, gradient, axes.T @ point.information @ axes + others.information)


@dataclass(frozen=True)
class _FromInfinity:
    """A `Profiler` for an infinite estimate, whose profile falls like an exponential."""

    loss: LocalLoss
    side: float  # the estimate's sign

    def _minimum(self, row: Array, b: float) -> tuple[float, float]:
        """Return the rise at row @ φ = b, and its slope in b."""
        last = len(row) - 1
        origin = np.append(np.zeros(last), b / row[last])
        subspace = Subspace(
            origin, np.arange(last), np.array([last]), -row[None, :last] / row[last]
        )
        rules = StoppingRules(tolerance=0, gain=1e-5, max_iterations=MAX_STEPS)
        run = minimise(Restricted(self.loss, subspace), np.zeros(last), rules)
        if not run.converged or run.point.whole_gradient is None:
            return np.nan, np.nan
        return run.value, run.point.whole_gradient[last] / row[last]

    def rise(self, row: Array, b: float) -> float | None:
        rise = self._minimum(row, b)[0]
        return None if np.isnan(rise) else rise

    def limits(self, row: Array, rise: float) -> tuple[float, float] | None:
        """Solve log(rise at b) = log(rise) by Newton's method."""
        b = 0.0
        longest = MAX_MOVE * abs(row[-1])
        for _ in range(MAX_STEPS):
            found, slope = self._minimum(row, b)
            if not found > 0:
                return None
            gap = np.log(rise / found)
            b += np.clip(gap * found / slope, -longest, longest)
            if abs(gap) < 1e-3:
                return (b, np.inf) if self.side > 0 else (-np.inf, b)
        return None


@dataclass(frozen=True, kw_only=True)
class _FirthOnSomeRows(Firth):
    others: Array  # the other rows' information about these columns

    def added_to(
        self, point: Point, likelihood: Likelihood, blocks: Source[Block], curvature: bool
    ) -> Point:
        whole = replace(point, information=point.information + self.others)
        return super().added_to(whole, likelihood, blocks, curvature)


@dataclass(frozen=True)
class _Part:
    block: Block
    finite: Array | None  # marks the margins that separation leaves finite
    weights: Array  # the rows' working weights at the estimate


@dataclass(frozen=True)
class LocalProfiler:
    """Like `Profiler`, its methods return None where they can't serve.

    `inverse` is the inverse Hessian of the limiting model, with zeros where that holds θ fixed.
    """

    refit: Refitter
    inverse: Array

    @staticmethod
    def suits(loss: Loss) -> bool:
        likelihood = loss.likelihood
        family = likelihood.family
        is_smooth = family.concave and not (is_bounded(loss) or family.needs_positive_eta)
        is_a_sum = likelihood.sums_over_rows and not (family.estimates_shape or family.can_vanish)
        has_levels = likelihood.basis.is_level.sum() >= MIN_LEVELS
        is_large = loss.blocks.resident and loss.blocks.total(len) >= MIN_ROWS
        return bool(is_smooth and is_a_sum and has_levels and is_large)

    def limits(self, row: Array, rise: float) -> tuple[float, float] | None:
        """Return the two values of row @ θ at which the minimum has this rise."""
        if not (local := self._profiler(row, rise)):
            return None
        profiler, local_row = local
        found = profiler.limits(local_row, rise)
        estimate = row @ self.refit.estimate.theta
        return (estimate + found[0], estimate + found[1]) if found else None

    def rise(self, row: Array, b: float) -> float | None:
        """Return how far the minimum rises when row @ θ is held at b."""
        move = b - row @ self.refit.estimate.theta
        is_finite = self.refit.is_finite(row[None])
        expected = move**2 / (row @ self.inverse @ row) / 2 if is_finite else USUAL_RISE
        while local := self._profiler(row, expected):
            profiler, local_row = local
            rise = profiler.rise(local_row, move)
            if rise is None or rise <= 4 * expected:
                return rise
            expected = rise
        return None

    @property
    def _likelihood(self) -> SeparableLikelihood:
        return separable(self.refit.whole.likelihood)

    @cached_property
    def _parts(self) -> list[_Part]:
        likelihood = self._likelihood
        estimate = self.refit.estimate

        def of_block(block: Block) -> _Part:
            finite = ~estimate.limit.certain(likelihood, block) if estimate.limit else None
            return _Part(block, finite, likelihood.working_weights(block, estimate.theta))

        return list(self.refit.whole.blocks.map(of_block))

    @cached_property
    def _edges(self) -> Edges:
        assert self.refit.estimate.limit
        return Edges(self.refit.whole, self.refit.estimate.limit)

    def _profiler(self, row: Array, rise: float) -> tuple[Profiler | _FromInfinity, Array] | None:
        """Return a profiler that is accurate up to this rise, and the row as one of its φ."""
        if self.refit.is_finite(row[None]):
            edge = None
            block = self._moved_rows(row, rise, [False] * len(self._parts))
        elif (edge := self._edges.of(row)) is not None:
            block = self._rows_of_edge(row, rise, edge)
        else:
            return None
        columns = self._columns(block, row)
        if columns.mean() > MAX_SHARE:
            return None
        loss, local_row = self._local_loss(block, columns, row, edge)
        if edge is not None:
            return _FromInfinity(loss, np.sign(row @ edge)), local_row
        zero = np.zeros(len(local_row))
        return Profiler(loss, Point(zero, 0.0, zero, None), np.eye(len(zero))), local_row

    def _rows_of_edge(self, row: Array, rise: float, edge: Array) -> Block:
        """Return the rows with margins that the edge raises, and those that their score moves."""
        likelihood = self._likelihood
        raised = [likelihood.margins(part.block, edge) > UNMOVED for part in self._parts]
        sides, rows = zip(*map(np.nonzero, raised), strict=True)
        block = join([part.block[own] for part, own in zip(self._parts, rows, strict=True)])
        score = likelihood.margin_rows(block, np.concatenate(sides)).sum(axis=0)
        score = score - row * (score @ edge) / (row @ edge)  # the constraint balances this part
        return self._moved_rows(score, rise, [margins.any(axis=0) for margins in raised])

    def _moved_rows(self, score: Array, rise: float, wanted: list[Any]) -> Block:
        """Return the `wanted` rows of each part, and those that move too far for the quadratic.

        θ moves along Newton's step for this score, until the loss has this rise.
        """
        likelihood = self._likelihood
        step = self.inverse @ score
        step *= np.sqrt(2 * rise / max(score @ step, 1e-300))
        moves = []
        errors = []
        for part, own in zip(self._parts, wanted, strict=True):
            margins = abs(likelihood.margins(part.block, step))
            if part.finite is not None:
                margins *= part.finite & np.logical_not(own)
            move = margins.max(axis=0)
            moves.append(move)
            errors.append(part.weights * move * move * move)
        allowed = 6 * likelihood.family.unit * MAX_ERROR * rise
        least = max(move.max(initial=0) for move in moves) / 8
        while sum(e @ (move <= least) for e, move in zip(errors, moves, strict=True)) > allowed:
            least /= 4
        marks = zip(self._parts, moves, wanted, strict=True)
        return join([part.block[(move > least) | own] for part, move, own in marks])

    def _columns(self, block: Block, row: Array) -> Array:
        """Mark the working columns that these rows or the combination use."""
        likelihood = self._likelihood
        size = likelihood.basis.size
        in_row = row[: likelihood.equations * size].reshape(-1, size).any(axis=0)
        return in_row | (block.X.tdot(generic_weights(len(block))) != 0)

    def _local_loss(
        self, block: Block, columns: Array, row: Array, edge: Array | None
    ) -> tuple[LocalLoss, Array]:
        """Return the loss that is exact in these rows, and the row as a combination of its φ."""
        likelihood = self._likelihood
        estimate = self.refit.estimate
        kept = np.ones(likelihood.size, bool)
        kept[: likelihood.equations * len(columns)] = np.tile(columns, likelihood.equations)
        origin = estimate.theta[kept]
        free = self.inverse.diagonal() > 0
        root = np.linalg.cholesky(self.inverse[np.ix_(kept & free, kept & free)])
        axes = np.eye(len(origin))[:, free[kept]] @ root
        hessian = np.eye(len(root))

        limit = estimate.limit
        rows = self._on_columns(limit.remaining(likelihood, block) if limit else block, columns)
        if rows.penalty.needs_information:
            rows = self._with_others_information(rows, kept)
        own = rows(origin, True)
        if limit and edge is not None:
            certain = limit.certain(likelihood, block) & (
                likelihood.margins(block, edge) <= UNMOVED
            )
            rows = self._on_columns(likelihood.without_separated(block, certain), columns)
            axes = np.c_[axes, edge[kept]]
            hessian = np.pad(hessian, (0, 1))
        hessian -= hessian_along(rows, own, axes.T)
        others = Point(np.zeros(len(hessian)), -own.value, -own.gradient @ axes, hessian)
        return LocalLoss(rows, origin, axes, others), row[kept] @ axes

    def _on_columns(self, block: Block, columns: Array) -> Loss:
        """Return the loss of a block that uses only these columns, as a function of their θ."""
        whole = self._likelihood.basis
        chosen = np.flatnonzero(columns)
        layout = replace(whole.all_dense.layout, size=len(chosen), dense_raw=np.arange(len(chosen)))
        basis = WorkingBasis(layout, np.zeros(len(chosen)), whole.extent[chosen])
        block = replace(block, X=DesignMatrix.of_dense(basis, block.X.columns(chosen)))
        likelihood = replace(self._likelihood, basis=basis)
        return Loss(likelihood, Memory([block]), self.refit.whole.penalty)

    @cached_property
    def _inverse_information(self) -> Array:
        return Cholesky(self.refit.whole.expected_information(self.refit.estimate.theta)).inverse()

    def _with_others_information(self, rows: Loss, kept: Array) -> Loss:
        """Return Firth's loss, whose log det I changes as does that of I's Schur complement."""
        schur = np.linalg.inv(self._inverse_information[np.ix_(kept, kept)])
        own = rows.expected_information(self.refit.estimate.theta[kept])
        return replace(rows, penalty=_FirthOnSomeRows(others=schur - own))
