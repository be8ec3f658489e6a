"""The whole fit: one run of the solver, then a remedy for each way in which it can fall short."""

from dataclasses import replace
from functools import partial

import numpy as np

from glmlogit.compute.linalg import LOST_PIVOT, WEAK_PIVOT, Array, Subspace
from glmlogit.fitting import aliasing, boundary, gradient, shape, starts
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.objectives import Loss, Restricted
from glmlogit.fitting.optimum import FitState, Optimum, conclude
from glmlogit.fitting.separation import overlap, recession, ties, vanishing
from glmlogit.fitting.separation.overlap import OverlappingRows
from glmlogit.fitting.separation.recession import RecessionDirection
from glmlogit.fitting.shrinkage.base import shrinkage_of
from glmlogit.fitting.solver import SolverResult, StoppingRules
from glmlogit.likelihoods.separable import separable

MAX_ROUNDS = 4  # of choosing better columns and solving again


def fit(loss: Loss, control: FitControl) -> tuple[Loss, Optimum]:
    """Return the loss on the columns that were kept, and its minimum.

    Each later stage changes nothing unless its own fault is present, so healthy data take just
    the first run.
    """
    if loss.penalty.shrinks:
        return _shrunk(loss, control)
    if control.start is None:
        loss = starts.with_pilot_shape(loss, control.rows)
    state = FitState.after(loss, _first_run(loss, control, min_pivot=WEAK_PIVOT))
    state = _drop_aliased(state, control)
    state = _take_limit(state, control)
    for _ in range(MAX_ROUNDS):
        state = _improve_columns(state, control)
    state = _go_to_boundary(state)
    state = _estimate_shape(state, control)
    if loss.likelihood.family.can_vanish and vanishing.has_run_off(state.loss, state.theta):
        state = replace(state, run=replace(state.run, status="unfinished"))
    return state.whole, conclude(state)


def _drop_aliased(state: FitState, control: FitControl) -> FitState:
    """Start again on independent, centred columns, or go on if only the weights were singular."""
    given = state.whole
    run = state.run
    if run.converged:
        return state
    singular = run.status == "singular" or not np.isfinite(run.point.value)
    if not (singular or aliasing.is_uncentred(given.likelihood.basis)):
        return state
    loss = aliasing.without_aliased(given)
    aliasing.check_weights(loss)
    if loss is not given or not np.isfinite(run.point.value):
        run = _first_run(loss, replace(control, start=None), min_pivot=LOST_PIVOT)
    elif singular:
        rules = _rules(loss, control, min_pivot=LOST_PIVOT)
        run = control.minimise(loss, run.theta, rules).after(run)
    return FitState.after(loss, run)


def _take_limit(state: FitState, control: FitControl) -> FitState:
    """Go over to the limiting model if the data are separated."""
    loss = state.whole
    run = state.run
    can_vanish = loss.likelihood.family.can_vanish
    if run.converged or not (_may_separate(loss) or can_vanish):
        return state
    searched = vanishing.with_zeros_marked(loss, run.theta) if can_vanish else loss
    rules = _rules(loss, control, min_pivot=LOST_PIVOT)
    rest = overlap.overlapping_rows(searched, run, rules, control)
    linear = Loss(*separable(loss.likelihood).linear_margins(searched.blocks))
    limit = recession.find_limit(linear, rest.null, run.theta)
    if limit is None:
        return replace(state, theta=_best_start(loss, run, rest))
    ties.check_ties(linear, limit)
    return _limiting(loss, limit, rest, run, control)


def _improve_columns(state: FitState, control: FitControl) -> FitState:
    """Go on with an unfinished run, or an inexact one, on columns that suit its weights."""
    if boundary.is_bounded(state.loss) and not state.run.converged:
        return state  # the barrier takes over
    better = state.on_better_columns()
    if state.run.converged and not better:
        return state
    return (better or state).continued(control)


def _go_to_boundary(state: FitState) -> FitState:
    """Follow a barrier to the edge of the link's range, if the optimum is not inside it."""
    loss = state.loss
    run = state.run
    if not boundary.is_bounded(loss) or boundary.ends_inside(loss, state.subspace, run):
        return state
    last, edge = boundary.optimum_on_edge(loss, state.subspace, run.point.theta)
    return replace(state, run=last.after(run), boundary=edge)


def _estimate_shape(state: FitState, control: FitControl) -> FitState:
    """Take turns between the family's shape and the coefficients, until the shape stays."""
    tolerance = control.rules(state.loss).tolerance
    for _ in range(shape.MAX_TURNS):
        before = state.theta
        family = shape.better_shape(state.loss, before, tolerance)
        if not family:
            return state
        whole = state.whole.with_family(family)
        state = replace(state, whole=whole, loss=state.loss.with_family(family)).continued(control)
        # The two are orthogonal, so the shape would now move far less than the coefficients did.
        if (abs(state.theta - before) * whole.extent).max(initial=0) < 100 * tolerance:
            return state
    return replace(state, run=replace(state.run, status="unfinished"))


def _shrunk(loss: Loss, control: FitControl) -> tuple[Loss, Optimum]:
    for _ in range(shape.MAX_TURNS):
        optimum = shrinkage_of(loss).minimum(loss, control)
        family = shape.better_shape(loss, optimum.theta, control.rules(loss).tolerance)
        if not family:
            return loss, optimum
        loss = loss.with_family(family)
        control = replace(control, start=optimum.theta, guess=None)
    return loss, replace(optimum, converged=False)


def _may_separate(loss: Loss) -> bool:
    return loss.likelihood.can_separate and not loss.penalty.keeps_finite


def _rules(loss: Loss, control: FitControl, min_pivot: float) -> StoppingRules:
    """Return rules that give up at the first sign of aliasing, separation or a boundary."""
    return replace(
        control.rules(loss),
        max_iterations=50,
        min_pivot=min_pivot,
        max_halvings=8 if boundary.is_bounded(loss) else np.inf,
        diverges=partial(overlap.diverges, loss) if _may_separate(loss) else None,
    )


def _first_run(loss: Loss, control: FitControl, min_pivot: float) -> SolverResult:
    rules = _rules(loss, control, min_pivot)
    if control.solver == "gradient":
        descent = gradient.run_from_start(loss, control)
        # Standard errors and the proof that the optimum is finite both need the information.
        if descent.converged:
            run = control.minimise(loss, descent.theta, rules)
            if run.converged:
                return run.after(descent)
    theta, solve = control.first_point(loss)
    return control.minimise(loss, theta, rules, solve)


def _limiting(
    whole: Loss,
    limit: RecessionDirection,
    rest: OverlappingRows,
    run: SolverResult,
    control: FitControl,
) -> FitState:
    """Fit the rows that separation leaves, unless the search for it has fitted just those."""
    if rest.run and rest.subspace and _all_set_aside(whole, limit, rest):
        loss = rest.loss
        subspace = rest.subspace
        last = rest.run
        held = np.isin(np.arange(len(limit.span)), subspace.bound)
    else:
        loss = limit.loss(whole)
        held = limit.held(whole.extent)
        subspace = Subspace.holding(_best_start(loss, run, rest), held)
        rules = replace(control.rules(loss), max_halvings=200, max_iterations=50)
        last = control.minimise(Restricted(loss, subspace), subspace.origin[subspace.free], rules)
    return FitState(whole, loss, last.after(run), subspace.point(last.theta), held, limit)


def _best_start(loss: Loss, run: SolverResult, rest: OverlappingRows) -> Array:
    """Return the lowest of the null model, the run's end, and the fit to the overlapping rows."""
    starts = [loss.null_start(), run.theta]
    if rest.run and rest.subspace:
        starts.append(rest.subspace.point(rest.run.theta))
    return min(starts, key=loss.value)


def _all_set_aside(whole: Loss, limit: RecessionDirection, rest: OverlappingRows) -> bool:
    """Return whether the guess set aside just the margins that go to infinity."""
    likelihood = whole.likelihood
    if not likelihood.has_one_predictor or limit.span.shape != rest.null.shape:
        return False
    remaining = whole.blocks.total(
        lambda b: np.count_nonzero(~limit.certain(likelihood, b).any(axis=0))
    )
    return bool(remaining == rest.loss.blocks.total(lambda b: np.count_nonzero(b.response.present)))
