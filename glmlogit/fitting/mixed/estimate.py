"""The maximum of a mixed model's likelihood: how many points, which boundaries, and what errors."""

from dataclasses import dataclass, replace

import numpy as np

from glmlogit.compute.linalg import Array, Subspace
from glmlogit.fitting.mixed.marginal import Marginal
from glmlogit.fitting.mixed.objective import Descending
from glmlogit.fitting.mixed.search import Search
from glmlogit.fitting.solver import SolverResult, StoppingRules

# The numbers of points that are tried in turn, for one random term and for two.
LADDERS = {
    1: (5, 7, 11, 15, 21, 31, 45, 65, 101, 151, 251, 401, 701, 1301, 2501),
    2: (3, 5, 7, 9, 13, 19, 27, 39, 61, 101, 151, 251, 401),
}
MAX_POINTS = {1: 2501, 2: 101}  # that can be asked for, and that make the most nodes allowed
SAME_ESTIMATE = 5e-5  # two rules agree if the second moves no parameter by more
SAME_LOSS = 0.01
# Or by more than this share of its standard error. Precision costs far more with two terms.
SAME_IN_ERRORS = {1: 1e-4, 2: 1e-3}
SAME_ERROR = {1: 1e-3, 2: 5e-3}  # as a share of each standard error
HARMLESS = 0.02  # in standard errors: a change at the ladder's end that is not worth a warning
REFIT_GAIN = 1e-8
COARSE = 27  # points for each of two terms
COSTLY_GAIN = 1e-3  # with more, a refit stops here, and allows for what its last step would gain
FEW = 15  # parameters: with more, the Hessian by differences costs more than doubling the points
MIN_PIVOT = 1e-5  # differences of the gradient can't tell a smaller one from 0


@dataclass(frozen=True)
class Maximum:
    """A parameter on its boundary is exactly 0, and so is its row of the `covariance`."""

    theta: Array
    value: float
    covariance: Array
    points: int
    trace: list[float]
    converged: bool
    diverges: bool = False
    enough_points: bool = True
    identified: bool = True


def _until(tolerance: float, steps: int, gain: float = 0.0) -> StoppingRules:
    return StoppingRules(tolerance=tolerance, gain=gain, max_iterations=steps, max_halvings=30)


def maximise(loss: Marginal, start: Subspace, points: int | None) -> Maximum:
    """Return the maximum on a subspace, from its origin. With `points` None, use enough."""
    search = Search.at(loss, start)
    enough = needs_hessian = True
    if points is None:
        run, enough, needs_hessian = _add_points(search)
    else:
        if points > 1:
            search.descend(1, _until(0.1, 3))
        run = search.descend(points, _until(1e-4, 60))
    if search.settle_boundaries(run.value):
        run = search.descend(loss.points, _until(1e-5, 60))
    if needs_hessian and run.converged and run.point.exact and loss.parameters.size > FEW:
        needs_hessian = not _errors_hold(search, run)
    if (needs_hessian or not run.converged) and not search.diverges:
        run = search.descend(loss.points, _until(2e-4, 30), observed=True)
        if search.settle_boundaries(run.value):
            run = search.descend(loss.points, _until(2e-4, 30), observed=True)
    assert run.factor
    return Maximum(
        search.theta,
        run.value,
        search.subspace.covariance(run.factor.inverse()),
        loss.points,
        search.trace,
        converged=run.converged and not search.diverges,
        diverges=search.diverges,
        enough_points=enough,
        identified=run.point.exact and _weakest_scale(search, run) > MIN_PIVOT,
    )


def _errors_hold(search: Search, run: SolverResult) -> bool:
    """Return whether Louis's identity gives the same errors with twice the points."""
    loss = search.loss
    terms = len(loss.parameters.blocks)
    finer = Descending(replace(loss, points=2 * loss.points + 1), search.subspace)
    point = finer(run.point.theta, True)
    errors = np.sqrt(point.factorised().inverse().diagonal())
    return point.exact and bool(abs(errors / _errors(run) - 1).max() < SAME_ERROR[terms] / 2)


def _weakest_scale(search: Search, run: SolverResult) -> float:
    """Return the least share of a variance parameter's information that the others leave it."""
    assert run.factor and run.point.information is not None
    shares = 1 / (run.factor.inverse().diagonal() * run.point.information.diagonal())
    return float(shares[search.subspace.free >= search.loss.parameters.fixed].min(initial=1))


def minimum_on(
    loss: Marginal, start: Subspace, gain: float = REFIT_GAIN
) -> tuple[Array, SolverResult]:
    """Return a refit's θ and its last run. Only the value is wanted, so θ may be running off."""
    search = Search.at(loss, start)
    points = loss.points
    if points > COARSE and len(loss.parameters.blocks) > 1:  # go most of the way on fewer nodes
        search.descend(COARSE, _until(0.01, 20))
        gain = max(gain, COSTLY_GAIN)
    run = search.descend(points, _until(1e-7, 50, gain))
    if np.isfinite(run.value) and not (run.converged or search.diverges):
        run = search.descend(loss.points, _until(1e-7, 10, gain), observed=True)
    return search.theta, run


def _add_points(search: Search) -> tuple[SolverResult, bool, bool]:
    """Add points until more change nothing.

    Return the last run, whether there were enough, and whether the errors still need the Hessian,
    since Louis's identity takes more points than the estimates do.
    """
    loss = search.loss
    terms = len(loss.parameters.blocks)
    first, *ladder = LADDERS[terms]
    search.descend(1, _until(0.1, 60 if loss.large_counts else 2))
    run = search.descend(first, _until(0.01, 4))
    change = 0.0
    for points, following in zip(ladder, [*ladder[1:], 0], strict=True):
        before = run
        earlier_change = change
        theta = search.theta
        is_last = not following or loss.nodes(following) > MAX_POINTS[terms] ** terms
        rules = _until(1e-6, 60) if loss.large_counts else _until(1e-3, 15 if is_last else 5)
        run = search.descend(points, rules)
        change = abs(run.value - before.value)
        if search.diverges or (is_last and not run.converged):
            break
        if not run.converged:
            continue
        free = search.subspace.free
        errors = _errors(run)
        allowed = np.maximum(
            SAME_ESTIMATE / np.minimum(loss.extent[free], 1),
            (HARMLESS if is_last else SAME_IN_ERRORS[terms]) * errors,
        )
        # Where the changes shrink, the next will be smaller by at least the same factor.
        next_change = change**2 / earlier_change if change < earlier_change else change
        if (abs(search.theta - theta)[free] < allowed).all() and (
            is_last or next_change < SAME_LOSS
        ):
            same_errors = abs(_errors(before) / errors - 1).max() < (
                HARMLESS if is_last else SAME_ERROR[terms]
            )
            return run, True, not (run.point.exact and same_errors)
        if is_last:
            break
    return run, False, True


def _errors(run: SolverResult) -> Array:
    assert run.factor
    return np.sqrt(run.factor.inverse().diagonal())
