"""The lasso and the elastic net."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.design.blocks import Block
from glmlogit.errors import GlmError
from glmlogit.fitting import boundary
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.gradient import column_spreads
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.optimum import Optimum
from glmlogit.fitting.shrinkage.base import BARRIER, Shrinkage
from glmlogit.fitting.shrinkage.coordinates import Coordinates, narrowed
from glmlogit.fitting.shrinkage.proximal import ProximalNewton
from glmlogit.fitting.solver import StoppingRules, minimise
from glmlogit.likelihoods.base import Likelihood

POINTS = 50
DEPTH = 1e-4  # the grid's last λ over its first, as in glmnet,
WIDE_DEPTH = 1e-2  # and with more columns than rows
EXACT = 1e-14  # the gain in log-likelihood at which a fit stops,
ROUGH = 1e-2  # and one along a path: far below the noise of any held-out loss
STRIDE = 2.0  # between the values of λ that lead up to a single fit


@dataclass(frozen=True)
class ElasticNet(Shrinkage):
    """λ(α‖θ‖₁ + (1 − α)/2·‖θ‖²) over the slopes, where α is `l1_ratio`. With α = 1, the lasso."""

    l1_ratio: float = 1.0

    selects = True
    grid_starts_at_null = True

    @property
    def label(self) -> str:  # type: ignore[override]
        return "lasso" if self.l1_ratio == 1 else "elastic-net"

    @property
    def description(self) -> str:
        name = "Lasso" if self.l1_ratio == 1 else f"Elastic-net (L1 share {self.l1_ratio:g})"
        return (
            f"{name} penalty {self._setting}. The same data chose the terms and shrank their "
            "estimates, so p-values and intervals would mislead, and none is given."
        )

    def coordinates(self, likelihood: Likelihood) -> Coordinates:
        return Coordinates.of(likelihood, self.variances, self.l1_ratio)

    def value(self, likelihood: Likelihood, blocks: Source[Block], theta: Array) -> float:
        coordinates = self.coordinates(likelihood)
        return self.strength * coordinates.penalty(coordinates.phi(theta))

    def minimum(self, loss: Loss, control: FitControl) -> Optimum:
        theta = control.start
        if theta is None or loss.value(theta) == np.inf:
            theta = self._start(loss, control)
        if boundary.is_bounded(loss):
            return self._minimum_in_range(loss, theta, control)
        return self._descended(loss, theta, control)

    def grid(self, loss: Loss, control: FitControl) -> Array:
        basis = loss.likelihood.basis
        top = self._null_model(loss, control)[1]
        depth = DEPTH if control.rows > basis.size else WIDE_DEPTH
        stride = depth ** (-1 / (POINTS - 1))
        if not self.standardised:  # the narrowest column enters last
            _, squares, total = column_spreads(loss)
            varies = (squares > 1e-14 * total * basis.extent**2)[int(basis.layout.intercept) :]
            squares = squares[int(basis.layout.intercept) :][varies]
            depth *= np.sqrt(squares.min() / squares.max()) if len(squares) else 1
        points = min(round(-np.log(depth) / np.log(stride)) + 1, 4 * POINTS)
        return np.geomspace(top, top * depth, points)

    def path(self, losses: Sequence[Loss], control: FitControl, share: float = 1.0) -> "LassoPath":
        coordinates = self.coordinates(losses[0].likelihood)
        rows = round(share * control.rows)
        descents = [ProximalNewton(x, coordinates, _null_start(x), rows) for x in losses]
        return LassoPath(descents, share)

    def inverse_information(
        self, likelihood: Likelihood, blocks: Source[Block], theta: Array
    ) -> Array:
        """The coefficients at 0 stay there under a small change in the data, so they have zeros."""
        coordinates = self.coordinates(likelihood)
        kept, _, inverse = self._kept_information(likelihood, blocks, theta)
        whole = np.zeros((len(coordinates.l1),) * 2)
        whole[np.ix_(kept, kept)] = inverse
        return coordinates.theta(coordinates.theta(whole).T)

    def degrees_of_freedom(
        self, likelihood: Likelihood, blocks: Source[Block], theta: Array
    ) -> float:
        """The trace of the kept columns' hat matrix: for the lasso, their rank."""
        _, information, inverse = self._kept_information(likelihood, blocks, theta)
        trace = float(np.sum(information * inverse))
        return round(trace) if self.l1_ratio == 1 else trace

    def _kept_information(
        self, likelihood: Likelihood, blocks: Source[Block], theta: Array
    ) -> tuple[Array, Array, Array]:
        """Return the positions of the φ that are kept, their information I, and (I + λP)⁻."""
        coordinates = self.coordinates(likelihood)
        is_kept = (coordinates.phi(theta) != 0) | (coordinates.l1 == 0)
        columns = coordinates.widened(np.union1d(0, coordinates.column[is_kept]), blocks.total(len))
        inside = is_kept[coordinates.on_columns(columns)]
        whole = coordinates.information(Loss(likelihood, blocks), theta, columns, observed=False)
        information = whole[np.ix_(inside, inside)]
        penalised = information + np.diag(self.strength * coordinates.l2[is_kept])
        scale = np.sqrt(np.outer(penalised.diagonal(), penalised.diagonal()))
        scale[scale == 0] = 1
        inverse = np.linalg.pinv(penalised / scale, 1e-11, hermitian=True) / scale
        return np.flatnonzero(is_kept), information, inverse

    def _null_model(self, loss: Loss, control: FitControl) -> tuple[ProximalNewton, float]:
        """Return a descent that starts at the null model, and the least λ whose optimum that is."""
        coordinates = self.coordinates(loss.likelihood)
        theta = _null_start(loss)
        descent = ProximalNewton(loss, coordinates, theta, control.rows)
        slopes = coordinates.l1 > 0
        top = (abs(descent.point.gradient[slopes]) / coordinates.l1[slopes]).max(initial=0)
        # The margin covers what is left of the null model's own error.
        return descent, float(top) * (1 + 1e-6) or 1.0

    def _start(self, loss: Loss, control: FitControl) -> Array:
        """With few rows for each coefficient, come down a path, on which few enter at a time."""
        if control.rows > 20 * loss.likelihood.size:
            return _null_start(loss)
        descent, strength = self._null_model(boundary.with_barrier(loss, BARRIER), control)
        while (strength := strength / STRIDE) > self.strength:
            descent.minimum(strength, 100 * ROUGH)
        return descent.coordinates.theta(descent.point.theta)

    def _descended(self, loss: Loss, theta: Array, control: FitControl) -> Optimum:
        descent = ProximalNewton(loss, self.coordinates(loss.likelihood), theta, control.rows)
        theta = descent.minimum(self.strength, EXACT)
        return Optimum(theta, descent.trace[-1], None, descent.converged, descent.trace)

    def _minimum_in_range(self, loss: Loss, theta: Array, control: FitControl) -> Optimum:
        """Follow ever lower barriers to the edge of the link's range, or to an optimum inside."""
        for barrier in boundary.BARRIERS[:-1]:
            before = theta
            optimum = self._descended(boundary.with_barrier(loss, barrier), theta, control)
            theta = optimum.theta
        edge = boundary.edge_between(loss, before, theta)
        return replace(optimum, boundary=edge) if edge else self._descended(loss, theta, control)


@dataclass(frozen=True)
class LassoPath:
    """A fold's λ is in proportion to its rows, so that it keeps about what all rows would."""

    descents: list[ProximalNewton]
    share: float

    def at(self, strength: float) -> list[Array]:
        return [descent.minimum(self.share * strength, ROUGH) for descent in self.descents]

    def handing_over(self, control: FitControl, strength: float, thetas: list[Array]) -> FitControl:
        return replace(control, start=thetas[0])


def _null_start(loss: Loss) -> Array:
    """Return the θ of the null model."""
    likelihood = loss.likelihood
    theta = np.zeros(likelihood.size)
    if not likelihood.basis.layout.intercept:
        if likelihood.family.needs_positive_eta:
            raise GlmError(
                f"With the {likelihood.family.link_name} link, l1_ratio= needs an intercept: "
                "without one, slopes of 0 give no valid mean. Add it, or use link='log'."
            )
        return theta
    if not likelihood.has_offset:
        return likelihood.start()
    null = narrowed(loss, np.arange(1))
    theta[likelihood.intercepts] = minimise(null, null.null_start(), StoppingRules()).theta
    return theta
