"""Minimising a joint loss within the link's range, and over the family's shape."""

from dataclasses import replace
from typing import cast

from glmlogit.compute.linalg import Array, Solve
from glmlogit.families.negative_binomial import NegativeBinomial
from glmlogit.fitting import boundary, shape
from glmlogit.fitting.absorbed.joint import GAIN, JointLoss
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.solver import SolverResult, StoppingRules, minimise

RULES = StoppingRules("when slow", tolerance=1e-8, gain=GAIN, certify=False, max_iterations=40)
BARRIERS = boundary.BARRIERS[:5]  # lower ones make the effects' equations too stiff to solve
EDGE = 1e-7  # a row this near a bound of η is on it


def descend(
    loss: JointLoss,
    start: Array,
    rules: StoppingRules,
    control: FitControl,
    solve: Solve | None = None,
) -> tuple[SolverResult, bool]:
    """Return the minimum, and whether it is on the edge of the link's range.

    If plain steps leave the range, ever lower barriers lead to the edge, or to a minimum inside.
    """
    if loss.family.bounds == (None, None):
        return control.minimise(loss, start, rules, solve), False
    plain = replace(rules, renew="always", max_halvings=8)
    run = control.minimise(loss, start, plain)
    if _ends_inside(loss, run):
        return run, False
    for barrier in BARRIERS:
        behind = replace(loss, family=loss.family.with_barrier(barrier, loss.totals))
        on_edge = minimise(behind, start, boundary.rules_behind(barrier))
        start = on_edge.point.theta
    run = minimise(loss, start, plain)
    return (run, False) if _ends_inside(loss, run) else (on_edge, True)


def _ends_inside(loss: JointLoss, run: SolverResult) -> bool:
    return run.converged and bool(loss.family.slack(loss.eta(run.theta)).min() > EDGE)


def with_best_shape(
    loss: JointLoss, run: SolverResult, rules: StoppingRules, tolerance: float
) -> tuple[JointLoss, SolverResult]:
    """Take turns between the family's shape and the coefficients, until the shape stays."""
    if not loss.family.estimates_shape:
        return loss, run
    for _ in range(shape.MAX_TURNS):
        eta = loss.eta(run.theta)
        family = shape.improved(
            cast(NegativeBinomial, loss.family),
            loss.totals,
            lambda family: family.shape_terms(eta, loss.response),  # noqa: B023
            tolerance,
        )
        if not family:
            return loss, run
        loss = replace(loss, family=family)
        run = minimise(loss, run.theta, rules).after(run)
    return loss, replace(run, status="unfinished")
