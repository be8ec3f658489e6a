"""From a run to an estimate, once it is known which coefficients are finite."""

from dataclasses import dataclass, replace

import numpy as np

from glmlogit.compute.linalg import WEAK_PIVOT, Array, Cholesky, Subspace
from glmlogit.fitting import aliasing
from glmlogit.fitting.boundary import Boundary
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.objectives import Loss, Restricted
from glmlogit.fitting.separation.recession import RecessionDirection
from glmlogit.fitting.solver import SolverResult


@dataclass(frozen=True)
class Optimum:
    """`inverse` is the inverse information, with zeros where the limiting model holds θ fixed."""

    theta: Array
    value: float
    inverse: Array | None
    converged: bool
    trace: list[float]
    limit: RecessionDirection | None = None
    boundary: Boundary | None = None
    correlation: float | None = None  # GEE's α


@dataclass(frozen=True)
class FitState:
    """Where the search for an optimum stands: at `theta`, after `run`.

    Under a `limit`, `loss` is that of the limiting model, and the `held` θ don't move. Otherwise
    it is the `whole` loss.
    """

    whole: Loss
    loss: Loss
    run: SolverResult
    theta: Array
    held: Array
    limit: RecessionDirection | None = None
    boundary: Boundary | None = None

    @classmethod
    def after(cls, loss: Loss, run: SolverResult) -> "FitState":
        """Return the state where a run on the whole loss has left it."""
        return cls(loss, loss, run, run.theta, np.zeros(len(run.theta), bool))

    @property
    def subspace(self) -> Subspace:
        return Subspace.holding(self.theta, self.held)

    def on_better_columns(self) -> "FitState | None":
        """Return the state on columns that suit the weights at θ, if these ones don't."""
        likelihood = self.whole.likelihood
        factor = self.run.factor
        limit = self.limit
        if factor and factor.weakest >= WEAK_PIVOT:
            return None
        if limit and likelihood.equations > 1:
            return None  # each class would hold other columns
        held = self.held[: likelihood.basis.size]
        better = aliasing.reweighted(self.whole, self.loss, self.theta, held)
        if not better:
            return None
        basis, recode = better
        whole = self.whole.with_basis(basis)
        loss = self.loss.with_basis(basis) if limit else whole
        if limit:
            limit = replace(limit, direction=recode(limit.direction), span=recode(limit.span))
        return replace(self, whole=whole, loss=loss, theta=recode(self.theta), limit=limit)

    def continued(self, control: FitControl) -> "FitState":
        rules = replace(control.rules(self.loss), renew="always", max_iterations=100)
        run = control.minimise(Restricted(self.loss, self.subspace), self.theta[~self.held], rules)
        return replace(self, run=run.after(self.run), theta=self.subspace.point(run.theta))


def conclude(state: FitState) -> Optimum:
    """Return the estimate at which the search has ended."""
    loss = state.loss
    run = state.run
    limit = state.limit
    held = state.held
    theta = state.subspace.point(run.theta) if limit else run.theta
    inverse = None if loss.penalty.shrinks else _inverse_information(state, theta, run.factor)
    if limit:  # how far the solver went along the span is arbitrary, so take that part out
        along = limit.span @ np.linalg.solve(limit.span[held], theta[held])
        theta = np.where(held, 0, theta - along)
    return Optimum(theta, run.value, inverse, run.converged, run.trace, limit, state.boundary)


def _inverse_information(state: FitState, theta: Array, factor: Cholesky | None) -> Array:
    """The solver's last `factor` is of the observed information, and the expected one is wanted."""
    likelihood = state.loss.likelihood
    if not likelihood.reports_observed_information:
        information = likelihood.expected_information(state.loss.blocks, theta)
        factor = Cholesky(state.subspace.information(information) if state.limit else information)
    assert factor
    return state.subspace.covariance(factor.inverse()) if state.limit else factor.inverse()
