"""The whole fit. Healthy data take one run of the solver, and the others take more steps."""

from dataclasses import replace
from functools import partial

import numpy as np

from glmlogit.fitting import aliasing, boundary, gradient, overlap, separation
from glmlogit.fitting.likelihoods import SingleIndex
from glmlogit.fitting.objectives import Firth, Loss, Restricted
from glmlogit.fitting.optimum import Estimate, Search, conclude, reach
from glmlogit.fitting.overlap import Rest
from glmlogit.fitting.plan import Plan
from glmlogit.fitting.separation import Limit
from glmlogit.fitting.solver import Rules, Run, minimise
from glmlogit.fitting.starts import null_start
from glmlogit.linalg import LOST_PIVOT, WEAK_PIVOT, Array, Subspace


def fit(loss: Loss, plan: Plan) -> tuple[Loss, Estimate]:
    """Return the loss on the columns that were kept, and its minimum."""
    if loss.ridge:
        return loss, _ridge(loss, plan)
    rules = replace(plan.rules(loss), iterations=50, floor=WEAK_PIVOT)
    if boundary.is_bounded(loss):
        rules = replace(rules, halvings=8)
    run = _first_run(loss, plan, rules)
    if run.converged:
        return reach(Search.unlimited(loss, run, run.theta), plan)
    rules = replace(rules, floor=LOST_PIVOT)
    if run.status == "singular" or not np.isfinite(run.point.value):
        loss, run = _on_independent_columns(loss, run, plan, rules)
    if run.converged or not _may_separate(loss):
        return reach(Search.unlimited(loss, run, run.theta), plan)
    rest = overlap.overlapping_rows(loss, run, rules)
    if limit := separation.find_limit(loss, rest.null, run.theta):
        return reach(_limiting(loss, limit, rest, run, plan), plan)
    return reach(Search.unlimited(loss, run, _best_start(loss, run, rest)), plan)


def _ridge(loss: Loss, plan: Plan) -> Estimate:
    """A ridge has one finite optimum, whatever the data."""
    if plan.wants_gradient(loss):
        run = gradient.run_from_start(loss, plan)
    else:
        theta, solve = plan.first_point(loss)
        run = minimise(loss, theta, replace(plan.rules(loss), certify=False), solve)
    return conclude(Search.unlimited(loss, run, run.theta))


def _may_separate(loss: Loss) -> bool:
    return loss.likelihood.family.separable and not isinstance(loss, Firth)


def _watched(loss: Loss, rules: Rules) -> Rules:
    """Return rules that stop a run as soon as it heads for infinity."""
    runaway = partial(overlap.runs_away, loss) if _may_separate(loss) else None
    return replace(rules, runaway=runaway)


def _first_run(loss: Loss, plan: Plan, rules: Rules) -> Run:
    rules = _watched(loss, rules)
    if plan.solver == "gradient":
        descent = gradient.run_from_start(loss, plan)
        # Standard errors and the proof that the optimum is finite both need the information.
        if descent.converged and (run := minimise(loss, descent.theta, rules)).converged:
            return run.after(descent)
    theta, solve = plan.first_point(loss)
    return minimise(loss, theta, rules, solve)


def _on_independent_columns(given: Loss, run: Run, plan: Plan, rules: Rules) -> tuple[Loss, Run]:
    """Start again without aliased columns, or go on if it was the weights that were singular."""
    loss = aliasing.without_aliased(given)
    if loss is given and np.isfinite(run.point.value):
        return loss, minimise(loss, run.theta, _watched(loss, rules)).after(run)
    return loss, _first_run(loss, replace(plan, start=None), rules)


def _limiting(whole: Loss, limit: Limit, rest: Rest, run: Run, plan: Plan) -> Search:
    """Fit the rows that separation leaves, unless the search for it has fitted just those."""
    if rest.run and rest.subspace and _all_set_aside(whole, limit, rest):
        loss, subspace, last = rest.loss, rest.subspace, rest.run
        held = np.isin(np.arange(len(limit.span)), subspace.bound)
    else:
        loss, held = limit.loss(whole), limit.held(whole.extent)
        subspace = Subspace.holding(_best_start(loss, run, rest), held)
        rules = replace(plan.rules(loss), halvings=200, iterations=50)
        last = minimise(Restricted(loss, subspace), subspace.origin[subspace.free], rules)
    return Search(whole, loss, last.after(run), subspace.point(last.theta), held, limit)


def _best_start(loss: Loss, run: Run, rest: Rest) -> Array:
    """Without its outliers a fit may have got much further, or gone where they can't follow."""
    starts = [null_start(loss), run.theta]
    if rest.run and rest.subspace:
        starts.append(rest.subspace.point(rest.run.theta))
    return min(starts, key=loss.value)


def _all_set_aside(whole: Loss, limit: Limit, rest: Rest) -> bool:
    """Return whether the guess set aside just the margins that go to infinity."""
    likelihood = whole.likelihood
    if not isinstance(likelihood, SingleIndex) or limit.span.shape != rest.null.shape:
        return False
    remaining = whole.blocks.total(
        lambda b: np.count_nonzero(~limit.certain(likelihood, b).any(axis=0))
    )
    return bool(remaining == rest.loss.blocks.total(lambda b: np.count_nonzero(b.response.present)))
