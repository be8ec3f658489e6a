"""Optima on the edge of a link's range, as when a log-binomial model fits a risk of 1."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from glmlogit.compute.linalg import Array, Subspace
from glmlogit.design.blocks import Block
from glmlogit.errors import DataError
from glmlogit.fitting.objectives import Loss, Restricted
from glmlogit.fitting.solver import SolverResult, StoppingRules, minimise
from glmlogit.likelihoods.base import Likelihood

BARRIERS = (1e-1, 1e-2, 1e-3, 1e-5, 1e-7, 1e-9, 1e-11)
OUTSIDE = 1e-7  # a row this far past the edge shows that no θ keeps all rows in range


def is_bounded(loss: Loss) -> bool:
    return loss.likelihood.family.bounds != (None, None)


def with_barrier(loss: Loss, barrier: float) -> Loss:
    """Return the loss behind a log barrier of this height, if its link's range has an edge."""
    if not is_bounded(loss):
        return loss
    likelihood = loss.likelihood
    family = likelihood.family.with_barrier(barrier, likelihood.totals)
    return replace(loss, likelihood=replace(likelihood, family=family))


def rules_behind(barrier: float) -> StoppingRules:
    return StoppingRules(tolerance=barrier / 1000, gain=barrier * 1e-4, max_iterations=100)


def follow_barrier(loss: Loss, subspace: Subspace, theta: Array) -> list[SolverResult]:
    """Return the optima behind ever lower barriers. The start may lie outside the range.

    If even the lowest leaves a row outside, no θ in the subspace is possible, and its value is ∞.
    """
    runs: list[SolverResult] = []
    for k, barrier in enumerate(BARRIERS):
        if k >= 2:  # the optimum's path is nearly straight in the barrier's height
            share = (barrier - BARRIERS[k - 1]) / (BARRIERS[k - 1] - BARRIERS[k - 2])
            theta = runs[-1].theta + share * (runs[-1].theta - runs[-2].theta)
        rules = rules_behind(barrier)
        runs.append(minimise(Restricted(with_barrier(loss, barrier), subspace), theta, rules))
        theta = runs[-1].point.theta
    if _is_outside(loss, subspace.point(theta)):
        impossible = replace(runs[-1].point, value=np.inf)
        runs[-1] = replace(runs[-1], status="converged", point=impossible)
    return runs


def _is_outside(loss: Loss, theta: Array) -> bool:
    likelihood = loss.likelihood
    return bool(loss.blocks.total(lambda block: (slack(likelihood, block, theta) < -OUTSIDE).any()))


def gradient_at_optimum(loss: Loss, subspace: Subspace, runs: list[SolverResult]) -> Array:
    """Return the gradient by all θ at the end of `follow_barrier`, for Lagrange multipliers.

    Beside the edge the tiniest move changes it greatly. So it is taken behind a barrier that is
    not the lowest, and carried through the last Newton step.
    """
    run = runs[-3]
    point = with_barrier(loss, BARRIERS[-3])(subspace.point(run.point.theta), True)
    assert point.information is not None
    return point.gradient + point.information @ subspace.direction(run.step)


@dataclass(frozen=True)
class Boundary:
    """A row is on the edge if it is very near, and came nearer when the barrier was lowered."""

    theta: Array
    before: Array

    def rows(self, likelihood: Likelihood, block: Block) -> Array:
        now, then = (slack(likelihood, block, theta) for theta in (self.theta, self.before))
        return (now < 1e-9) | ((now < 1e-4) & (now < then / 3))


def slack(likelihood: Likelihood, block: Block, theta: Array) -> Array:
    return likelihood.family.slack(likelihood.eta(block.X, block.offset, theta))


def _is_possible(likelihood: Likelihood, theta: Array, block: Block) -> bool:
    """Return whether every row is in range, and none is held where its outcome can't occur."""
    eta = likelihood.eta(block.X, block.offset, theta)
    room = likelihood.family.slack(eta)
    contrary = likelihood.family.contradicts_bound(eta, block.response, likelihood.totals)
    return not ((room < -OUTSIDE) | (contrary & (room < 1e-13))).any()


def ends_inside(loss: Loss, subspace: Subspace, run: SolverResult) -> bool:
    """Return whether plain steps found an optimum with no row on the edge."""
    likelihood = loss.likelihood
    theta = subspace.point(run.theta)
    return run.converged and not loss.blocks.total(
        lambda block: (slack(likelihood, block, theta) <= 1e-9).any()
    )


def optimum_on_edge(
    loss: Loss, subspace: Subspace, start: Array
) -> tuple[SolverResult, Boundary | None]:
    """Return the last run behind the barrier, and the boundary if any row ends up on it."""
    *_, before, last = follow_barrier(loss, subspace, start)
    return last, edge_between(loss, subspace.point(before.theta), subspace.point(last.theta))


def edge_between(loss: Loss, before: Array, theta: Array) -> Boundary | None:
    """Return the boundary, if the optima behind the two lowest barriers show a row on it."""
    likelihood = loss.likelihood
    edge = Boundary(theta, before)
    if not all(loss.blocks.map(partial(_is_possible, likelihood, edge.theta))):
        raise DataError(
            f"With the {likelihood.family.link_name} link, no coefficients keep every fitted value "
            "in its range. Add an intercept, check the offset, or use another link."
        )
    on_edge = loss.blocks.total(lambda block: edge.rows(likelihood, block).any())
    return edge if on_edge else None
