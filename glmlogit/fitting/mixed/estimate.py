"""The maximum of a mixed model's likelihood: how many points, which boundaries, and what errors."""

from dataclasses import dataclass, replace

import numpy as np

from glmlogit.compute.linalg import Array, Solve, Subspace
from glmlogit.fitting.mixed.marginal import Marginal
from glmlogit.fitting.mixed.search import Search
from glmlogit.fitting.solver import SolverResult, StoppingRules

# The numbers of points that are tried in turn, for one random term and for two.
LADDERS = {
    1: (5, 7, 11, 15, 21, 31, 45, 65, 101, 151, 251, 401, 701, 1301, 2501),
    2: (3, 5, 7, 9, 13, 19, 27, 39, 61, 101, 151, 251, 401),
}
MAX_POINTS = {1: 2501, 2: 101}  # that can be asked for, and that make the most nodes allowed

# Two rules agree if they differ by less than these. Precision costs far more with two terms.
SAME_ESTIMATE = 5e-5  # in each parameter,
SAME_IN_ERRORS = {1: 1e-4, 2: 1e-3}  # or as a share of its standard error
SAME_ERROR = {1: 1e-3, 2: 5e-3}  # as a share of each standard error
SAME_LOSS = 0.01
HARMLESS = 0.02  # replaces both shares at the ladder's end, where the alternative is a warning

COARSE = 27  # points for each of two terms, beyond which a refit is costly
COSTLY_GAIN = 1e-3  # such a refit stops here, and allows for what its last step would gain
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
        coarser, run, enough = _add_points(search)
        needs_hessian = not (enough and _same_errors(search, coarser, run))
    else:
        if points > 1:
            search.descend(1, _until(0.1, 3))
        run = search.descend(points, _until(1e-4, 60))
    if search.settle_boundaries(run.value):
        run = search.descend(loss.points, _until(1e-5, 60))
    if needs_hessian and run.converged and run.point.exact and loss.parameters.size > FEW:
        trial = replace(search, loss=replace(loss), trace=[])
        finer = trial.descend(2 * loss.points + 1, _until(np.inf, 0))
        needs_hessian = not _same_errors(search, run, finer)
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


def _weakest_scale(search: Search, run: SolverResult) -> float:
    """Return the least share of a variance parameter's information that the others leave it."""
    assert run.point.information is not None
    shares = 1 / (_errors(run) ** 2 * run.point.information.diagonal())
    return float(shares[search.subspace.free >= search.loss.parameters.fixed].min(initial=1))


def minimum_on(
    loss: Marginal, start: Subspace, gain: float, solve: Solve | None = None
) -> tuple[Array, SolverResult]:
    """Return a refit's θ and its last run. Only the value is wanted, so θ may be running off."""
    search = Search.at(loss, start)
    points = loss.points
    if points > COARSE and loss.terms > 1:  # go most of the way on fewer nodes
        search.descend(COARSE, _until(0.01, 20))
        gain = max(gain, COSTLY_GAIN)
    run = search.descend(points, _until(1e-7, 50, gain), solve=solve)
    if np.isfinite(run.value) and not (run.converged or search.diverges):
        run = search.descend(loss.points, _until(1e-7, 10, gain), observed=True)
    return search.theta, run


def _add_points(search: Search) -> tuple[SolverResult, SolverResult, bool]:
    """Climb the ladder of points. Return the last two runs, and whether they agree."""
    loss = search.loss
    first, *ladder = LADDERS[loss.terms]
    search.descend(1, _until(0.1, 60 if loss.large_counts else 2))
    run = search.descend(first, _until(0.01, 4))
    change = 0.0
    for points in ladder:
        coarser = run
        earlier_change = change
        theta = search.theta
        is_last = _is_last(loss, points)
        rules = _until(1e-6, 60) if loss.large_counts else _until(1e-3, 15 if is_last else 5)
        run = search.descend(points, rules)
        change = abs(run.value - coarser.value)
        if search.diverges:
            break
        # Where the changes shrink, the next will be smaller by at least the same factor.
        next_change = change**2 / earlier_change if change < earlier_change else change
        if run.converged and (is_last or next_change < SAME_LOSS):
            free = search.subspace.free
            share = HARMLESS if is_last else SAME_IN_ERRORS[loss.terms]
            least = SAME_ESTIMATE / np.minimum(loss.extent[free], 1)
            if (abs(search.theta - theta)[free] < least.clip(share * _errors(run))).all():
                return coarser, run, True
        if is_last:
            break
    return coarser, run, False


def _is_last(loss: Marginal, points: int) -> bool:
    """Return whether the ladder has no further rule with few enough nodes."""
    following = next((more for more in LADDERS[loss.terms] if more > points), None)
    return not following or loss.nodes(following) > MAX_POINTS[loss.terms] ** loss.terms


def _same_errors(search: Search, coarser: SolverResult, finer: SolverResult) -> bool:
    """Louis's identity can need more points than the estimates do. Two rules then disagree."""
    loss = search.loss
    allowed = HARMLESS if _is_last(loss, loss.points) else SAME_ERROR[loss.terms]
    return finer.point.exact and bool(abs(_errors(coarser) / _errors(finer) - 1).max() < allowed)


def _errors(run: SolverResult) -> Array:
    assert run.factor
    return np.sqrt(run.factor.inverse().diagonal())
