"""The profile of one level among many, from just the rows that it moves.

Such a profile moves η in the level's own rows and in the reference level's. Elsewhere η hardly
changes, so the quadratic approximation at the estimate serves for the other rows. That leaves a
problem in a few rows and columns, whatever the size of the model. The approximation's error is
about Σ w|Δη|³ / 6 over those other rows, and rows are taken in until that is negligible.
"""

from dataclasses import dataclass, replace
from functools import cached_property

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
from glmlogit.fitting.separation.working_set import WorkingSet
from glmlogit.fitting.solver import Point, StoppingRules, minimise
from glmlogit.likelihoods.base import Likelihood
from glmlogit.likelihoods.separable import SeparableLikelihood, separable

MIN_LEVELS = 30  # with fewer, refits of the whole model cost little more
MIN_ROWS = 8_000  # with fewer, the other rows often move too far
MAX_ERROR = 2e-5  # as a share of the rise, so a limit is within about 2e-5 standard errors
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
        local = self._profiler(row, rise)
        found = local and local[0].limits(local[1], rise)
        estimate = row @ self.refit.estimate.theta
        return (estimate + found[0], estimate + found[1]) if found else None

    def rise(self, row: Array, b: float) -> float | None:
        """Return how far the minimum rises when row @ θ is held at b."""
        move = b - row @ self.refit.estimate.theta
        is_finite = self.refit.is_finite(row[None])
        expected = move**2 / (row @ self.inverse @ row) / 2 if is_finite else 10.0
        while local := self._profiler(row, expected):
            rise = local[0].rise(local[1], move)
            if rise is None or rise <= 4 * expected:
                return rise
            expected = rise
        return None

    @property
    def _likelihood(self) -> SeparableLikelihood:
        return separable(self.refit.whole.likelihood)

    def _profiler(self, row: Array, rise: float) -> tuple[Profiler | _FromInfinity, Array] | None:
        """Return a profiler that is accurate up to this rise, and the row as one of its φ."""
        edge = np.zeros_like(row)
        pull = row
        released = [np.zeros((1, len(block)), bool) for block, _, _ in self._parts]
        if not self.refit.is_finite(row[None]):
            if (found := self._edge(row)) is None:
                return None
            edge = found
            released = [self._likelihood.margins(b, edge) > 1e-8 for b, _, _ in self._parts]
            pull = self._pull(released)
            pull = pull - row * (pull @ edge) / (row @ edge)

        moved = self._moved_rows(pull, rise, released)
        block = join([block[rows] for (block, _, _), rows in zip(self._parts, moved, strict=True)])
        columns = self._columns(block, row)
        if 3 * columns.sum() > len(columns):
            return None
        loss, local_row = self._local_loss(block, columns, row, edge)
        if edge.any():
            return _FromInfinity(loss, np.sign(row @ edge)), local_row
        zero = np.zeros(len(local_row))
        return Profiler(loss, Point(zero, 0.0, zero, None), np.eye(len(zero))), local_row

    @cached_property
    def _parts(self) -> list[tuple[Block, Array | None, Array]]:
        """Each block, with the marks of its margins that stay finite, and its rows' weights."""
        likelihood = self._likelihood
        estimate = self.refit.estimate

        def of_block(block: Block) -> tuple[Block, Array | None, Array]:
            finite = ~estimate.limit.certain(likelihood, block) if estimate.limit else None
            return block, finite, likelihood.working_weights(block, estimate.theta)

        return list(self.refit.whole.blocks.map(of_block))

    @cached_property
    def _margins(self) -> WorkingSet:
        """The distinct margins that go to infinity, in the coordinates of the limit's span."""
        limit = self.refit.estimate.limit
        assert limit
        margins = WorkingSet(self.refit.whole, limit.span)
        margins.extend(lambda block: np.where(limit.certain(self._likelihood, block), 0, np.inf))
        return margins

    @cached_property
    def _margins_factor(self) -> Cholesky:
        return Cholesky(self._margins.rows.T @ self._margins.rows)

    def _edge(self, row: Array) -> Array | None:
        """Return a separating direction that raises just the margins which row @ θ bounds.

        There is one if those are multiples of the row on the span, as a level without events has.
        All other margins can then stay infinite while row @ θ is held.
        """
        margins = self._margins
        on_span = row @ margins.null
        edge = self._margins_factor.solve(on_span)
        moves = margins.rows @ edge
        largest = moves[abs(moves).argmax()]
        moved = abs(moves) > 1e-8 * abs(largest)
        multiples = np.outer(moves[moved], on_span) / (on_span @ edge)
        are_multiples = np.allclose(margins.rows[moved], multiples, 0, 1e-8 * abs(multiples).max())
        if not (margins.complete and are_multiples and (moves[moved] / largest > 1e-6).all()):
            return None
        return margins.null @ edge / largest

    def _pull(self, released: list[Array]) -> Array:
        """Return the sum of these margins, as a combination of θ."""
        places = [np.nonzero(margins) for margins in released]
        block = join([part[0][rows] for part, (_, rows) in zip(self._parts, places, strict=True)])
        sides = np.concatenate([sides for sides, _ in places])
        return self._likelihood.margin_rows(block, sides).sum(axis=0)

    def _moved_rows(self, pull: Array, rise: float, released: list[Array]) -> list[Array]:
        """Mark in each block the rows with released margins, and those that move too far."""
        direction = self.inverse @ pull
        direction *= np.sqrt(
            2 * rise / max(pull @ direction, 1e-300)
        )  # as far as this rise takes θ
        unit = self._likelihood.family.unit
        own_rows = [margins.any(axis=0) for margins in released]
        moves = []
        for (block, finite, _), own in zip(self._parts, own_rows, strict=True):
            margins = abs(self._likelihood.margins(block, direction))
            moves.append((margins if finite is None else margins * finite * ~own).max(axis=0))
        errors = [w * d * d * d / (6 * unit) for (*_, w), d in zip(self._parts, moves, strict=True)]
        least = max(d.max(initial=0) for d in moves) / 8
        while sum(e @ (d <= least) for e, d in zip(errors, moves, strict=True)) > MAX_ERROR * rise:
            least /= 4
        return [(d > least) | own for d, own in zip(moves, own_rows, strict=True)]

    def _columns(self, block: Block, row: Array) -> Array:
        """Mark the working columns that these rows or the combination use."""
        likelihood = self._likelihood
        size = likelihood.basis.size
        in_row = row[: likelihood.equations * size].reshape(-1, size).any(axis=0)
        return in_row | (block.X.tdot(generic_weights(len(block))) != 0)

    def _local_loss(
        self, block: Block, columns: Array, row: Array, edge: Array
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
        if limit and edge.any():
            certain = limit.certain(likelihood, block) & (likelihood.margins(block, edge) < 1e-8)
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
        return Loss(
            replace(self._likelihood, basis=basis), Memory([block]), self.refit.whole.penalty
        )

    @cached_property
    def _inverse_information(self) -> Array:
        return Cholesky(self.refit.whole.expected_information(self.refit.estimate.theta)).inverse()

    def _with_others_information(self, rows: Loss, kept: Array) -> Loss:
        """log det I changes as that of I's Schur complement on these rows' columns does."""
        schur = np.linalg.inv(self._inverse_information[np.ix_(kept, kept)])
        own = rows.expected_information(self.refit.estimate.theta[kept])
        return replace(rows, penalty=_FirthOnSomeRows(others=schur - own))
