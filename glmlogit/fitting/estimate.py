"""The whole fit: one run of the solver, then a remedy for each way in which it can fall short."""

from dataclasses import replace
from functools import partial

import numpy as np

from glmlogit.compute.linalg import LOST_PIVOT, WEAK_PIVOT, Array, Subspace
from glmlogit.fitting import aliasing, boundary, gradient
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.objectives import Loss, Restricted
from glmlogit.fitting.optimum import FitState, Optimum, conclude
from glmlogit.fitting.separation import overlap, recession, ties
from glmlogit.fitting.separation.overlap import Rest
from glmlogit.fitting.separation.recession import RecessionDirection
from glmlogit.fitting.solver import SolverResult, StoppingRules, minimise
from glmlogit.fitting.starts import null_start
from glmlogit.likelihoods.glm import GlmLikelihood

MAX_ROUNDS = 4  # of choosing better columns and solving again


def fit(loss: Loss, plan: FitControl) -> tuple[Loss, Optimum]:
    """Return the loss on the columns that were kept, and its minimum.

    Each remedy returns the search as it is unless its own fault is present, so healthy data take
    just the first run.
    """
    if loss.penalty.shrinks:
        return loss, _ridge(loss, plan)
    search = FitState.after(loss, _first_run(loss, plan, floor=WEAK_PIVOT))
    for remedy in _drop_aliased, _take_limit, *[_improve_columns] * MAX_ROUNDS, _go_to_boundary:
        search = remedy(search, plan)
    return search.whole, conclude(search)


def _drop_aliased(search: FitState, plan: FitControl) -> FitState:
    """Start again on independent, centred columns, or go on if it was the weights that failed."""
    given, run = search.whole, search.run
    if run.converged:
        return search
    singular = run.status == "singular" or not np.isfinite(run.point.value)
    if not (singular or aliasing.is_uncentred(given.likelihood.design)):
        return search
    loss = aliasing.without_aliased(given)
    aliasing.check_weights(loss)
    if loss is not given or not np.isfinite(run.point.value):
        return FitState.after(loss, _first_run(loss, replace(plan, start=None), floor=LOST_PIVOT))
    if singular:
        run = minimise(loss, run.theta, _rules(loss, plan, floor=LOST_PIVOT)).after(run)
    return FitState.after(loss, run)


def _take_limit(search: FitState, plan: FitControl) -> FitState:
    """Go over to the limiting model if the data are separated."""
    loss, run = search.whole, search.run
    if run.converged or not _may_separate(loss):
        return search
    rest = overlap.overlapping_rows(loss, run, _rules(loss, plan, floor=LOST_PIVOT))
    limit = recession.find_limit(loss, rest.null, run.theta)
    if limit is None:
        return replace(search, theta=_best_start(loss, run, rest))
    ties.check_ties(loss, limit)
    return _limiting(loss, limit, rest, run, plan)


def _improve_columns(search: FitState, plan: FitControl) -> FitState:
    """Go on with an unfinished run, or an inexact one, on columns that suit its weights."""
    if boundary.is_bounded(search.loss) and not search.run.converged:
        return search  # the barrier takes over
    better = search.on_better_columns()
    if search.run.converged and not better:
        return search
    return (better or search).continued(plan)


def _go_to_boundary(search: FitState, plan: FitControl) -> FitState:
    """Follow a barrier to the edge of the link's range, if the optimum is not inside it."""
    loss, run = search.loss, search.run
    if not boundary.is_bounded(loss) or boundary.ends_inside(loss, search.subspace, run):
        return search
    last, edge = boundary.optimum_on_edge(loss, search.subspace, run.point.theta)
    return replace(search, run=last.after(run), boundary=edge)


def _ridge(loss: Loss, plan: FitControl) -> Optimum:
    """A ridge has one finite optimum, whatever the data."""
    if plan.wants_gradient(loss):
        run = gradient.run_from_start(loss, plan)
    else:
        theta, solve = plan.first_point(loss)
        run = minimise(loss, theta, replace(plan.rules(loss), certify=False), solve)
    return conclude(FitState.after(loss, run))


def _may_separate(loss: Loss) -> bool:
    return loss.likelihood.family.separable and not loss.penalty.keeps_finite


def _rules(loss: Loss, plan: FitControl, floor: float) -> StoppingRules:
    """Return rules that give up at the first sign of aliasing, separation or a boundary."""
    return replace(
        plan.rules(loss),
        iterations=50,
        floor=floor,
        halvings=8 if boundary.is_bounded(loss) else np.inf,
        runaway=partial(overlap.runs_away, loss) if _may_separate(loss) else None,
    )


def _first_run(loss: Loss, plan: FitControl, floor: float) -> SolverResult:
    rules = _rules(loss, plan, floor)
    if plan.solver == "gradient":
        descent = gradient.run_from_start(loss, plan)
        # Standard errors and the proof that the optimum is finite both need the information.
        if descent.converged and (run := minimise(loss, descent.theta, rules)).converged:
            return run.after(descent)
    theta, solve = plan.first_point(loss)
    return minimise(loss, theta, rules, solve)


def _limiting(
    whole: Loss, limit: RecessionDirection, rest: Rest, run: SolverResult, plan: FitControl
) -> FitState:
    """Fit the rows that separation leaves, unless the search for it has fitted just those."""
    if rest.run and rest.subspace and _all_set_aside(whole, limit, rest):
        loss, subspace, last = rest.loss, rest.subspace, rest.run
        held = np.isin(np.arange(len(limit.span)), subspace.bound)
    else:
        loss, held = limit.loss(whole), limit.held(whole.extent)
        subspace = Subspace.holding(_best_start(loss, run, rest), held)
        rules = replace(plan.rules(loss), halvings=200, iterations=50)
        last = minimise(Restricted(loss, subspace), subspace.origin[subspace.free], rules)
    return FitState(whole, loss, last.after(run), subspace.point(last.theta), held, limit)


def _best_start(loss: Loss, run: SolverResult, rest: Rest) -> Array:
    """Without its outliers a fit may have got much further, or gone where they can't follow."""
    starts = [null_start(loss), run.theta]
    if rest.run and rest.subspace:
        starts.append(rest.subspace.point(rest.run.theta))
    return min(starts, key=loss.value)


def _all_set_aside(whole: Loss, limit: RecessionDirection, rest: Rest) -> bool:
    """Return whether the guess set aside just the margins that go to infinity."""
    likelihood = whole.likelihood
    if not isinstance(likelihood, GlmLikelihood) or limit.span.shape != rest.null.shape:
        return False
    remaining = whole.blocks.total(
        lambda b: np.count_nonzero(~limit.certain(likelihood, b).any(axis=0))
    )
    return bool(remaining == rest.loss.blocks.total(lambda b: np.count_nonzero(b.response.present)))
