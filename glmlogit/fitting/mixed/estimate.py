"""The maximum of a mixed model's likelihood: how many points, which boundaries, and what errors."""

from dataclasses import dataclass, replace

import numpy as np

from glmlogit.compute.linalg import Array, Cholesky, Subspace, lower_root
from glmlogit.compute.threads import ordered_map
from glmlogit.fitting.mixed.marginal import MAX_SCALE, Marginal
from glmlogit.fitting.objectives import Restricted
from glmlogit.fitting.solver import Point, SolverResult, StoppingRules, minimise

# The numbers of points that are tried in turn, for one random term and for two.
LADDERS = {
    1: (5, 7, 11, 15, 21, 31, 45, 65, 101, 151, 251, 401, 701, 1301, 2501),
    2: (3, 5, 7, 9, 13, 19, 27, 39, 61, 101),
}
SAME_ESTIMATE = 5e-5  # two rules agree if the second moves no parameter by more
SAME_LOSS = 0.01
# Or by more than this share of its standard error. Precision costs far more with two terms.
SAME_IN_ERRORS = {1: 1e-4, 2: 1e-3}
SAME_ERROR = {1: 1e-3, 2: 5e-3}  # as a share of each standard error
HARMLESS = 0.02  # in standard errors: a change at the ladder's end that is not worth a warning
DIFFERENCE = 1e-5  # the step for differences of the gradient, in standard errors
NEAR_ZERO = 1e-2  # a smaller scale may be on its way to 0
NO_LOSS = 1e-7
REFIT_GAIN = 1e-8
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


@dataclass(frozen=True)
class _Objective(Restricted):
    """The loss on a subspace, with an information that leads downhill: if asked, the `observed`."""

    whole: Marginal
    observed: bool = False

    def __call__(self, theta: Array, curvature: bool) -> Point:
        point = super().__call__(theta, curvature)
        if point.information is None or not np.isfinite(point.value):
            return point
        information = _definite(point.information)
        if self.observed and np.isfinite(hessian := self._hessian(theta, information)).all():
            point = replace(point, information=hessian, exact=True)
            information = _definite(hessian)
        exact = point.exact and information is point.information
        return replace(point, information=information, exact=exact)

    def _hessian(self, theta: Array, guess: Array) -> Array:
        """Return the Hessian, by differences of the gradient where it has no formula."""
        hessian, known = np.zeros_like(guess), 0
        if (by_beta := self.whole.fixed_information()) is not None:
            padding = 0, self.whole.parameters.size - len(by_beta)
            hessian = self.subspace.information(np.pad(by_beta, padding))
            known = int((self.subspace.free < len(by_beta)).sum())
        if known < len(theta):
            hessian[known:] = self._differences(theta, guess, known)
            hessian[:known, known:] = hessian[known:, :known].T
        return (hessian + hessian.T) / 2

    def _differences(self, theta: Array, guess: Array, first: int) -> Array:
        """Return the Hessian's last rows, from moves that the guess makes uncorrelated."""
        moves = np.linalg.inv(np.linalg.cholesky(guess[first:, first:]))
        moves *= DIFFERENCE / np.maximum((abs(moves) * self.extent[first:]).max(axis=1), 1)[:, None]

        def gradient(move: Array) -> Array:
            near = self.subspace.point(theta + move)
            return self.subspace.gradient(self.whole.gradient_near(near))

        here, *others = ordered_map(gradient, list(np.pad(moves, ((1, 0), (first, 0)))))
        return np.linalg.solve(moves, np.array(others) - here)


def _definite(information: Array) -> Array:
    """Return the information itself if it is positive definite, or with positive eigenvalues."""
    if Cholesky(information).weakest > 1e-13:
        return information
    scale = np.sqrt(abs(information.diagonal()))
    scale[scale == 0] = 1
    values, vectors = np.linalg.eigh(information / np.outer(scale, scale))
    vectors *= scale[:, None]
    return (vectors * np.maximum(abs(values), 1e-8)) @ vectors.T


@dataclass
class _Search:
    """θ on its way to the maximum. `given` restricts β, and `zero` marks what is held at 0."""

    loss: Marginal
    given: Subspace
    theta: Array
    zero: Array
    trace: list[float]

    @classmethod
    def at(cls, loss: Marginal, start: Subspace) -> "_Search":
        return cls(loss, start, start.origin, np.zeros(len(start.origin), bool), [])

    @property
    def subspace(self) -> Subspace:
        given, held = self.given, self.zero[self.given.free]
        slopes = np.vstack([given.slopes[:, ~held], np.zeros((held.sum(), (~held).sum()))])
        origin = given.point(self.theta[given.free])
        return Subspace(origin, given.free[~held], np.r_[given.bound, given.free[held]], slopes)

    def descend(self, points: int, rules: StoppingRules, observed: bool = False) -> SolverResult:
        self.loss.points = points
        subspace = self.subspace
        if self.loss.rough and rules.max_iterations > 10 and not observed:
            rules = replace(rules, renew="when slow", certify=False)
        objective = _Objective(self.loss, subspace, observed)
        run = minimise(objective, self.theta[subspace.free], rules)
        self.theta = subspace.point(run.theta)
        self.trace += run.trace
        return run

    @property
    def diverges(self) -> bool:
        return bool(abs(self.theta[self.loss.parameters.random]).max() > 0.9 * MAX_SCALE)

    def settle_boundaries(self, value: float) -> bool:
        """Set to 0 each small scale that costs no likelihood. Return whether there was one."""
        parameters, before = self.loss.parameters, self.zero.sum()
        for place in parameters.scales:
            if self.zero[place] or place in self.given.bound or abs(self.theta[place]) > NEAR_ZERO:
                continue
            for theta, zero in _on_boundary(self, place):
                if self.loss(theta, False).value < value + NO_LOSS + 1e-13 * abs(value):
                    self.theta, self.zero = theta, self.zero | zero
                    break
        return bool(self.zero.sum() > before)


def _on_boundary(search: _Search, place: int) -> list[tuple[Array, Array]]:
    """Return the points to try with this scale at 0, and what each holds there.

    A term's row of Λ may vanish, and its variance with it. Or just its pivot does, and it is a
    combination of the earlier terms. Either way, later terms take over what its column held.
    """
    parameters, theta = search.loss.parameters, search.theta.copy()
    zero = np.arange(len(theta)) == place
    theta[place] = 0
    if place >= parameters.random.stop:
        return [(theta, zero)]
    (rows, columns), root = parameters.entries, parameters.root(theta)
    term = rows[place - parameters.fixed]
    if root[term:, term].any():
        later = np.flatnonzero(parameters.correlated[term])
        later = later[later > term]
        root[np.ix_(later, later)] = lower_root(root[later, term:])
        root[:, term] = 0
    zero[parameters.random] |= columns == term
    candidates = [(parameters.with_root(theta, root), zero.copy())]
    if 0 < abs(root[term]).max() < NEAR_ZERO:
        root[term] = 0
        zero[parameters.random] |= rows == term
        candidates.insert(0, (parameters.with_root(theta, root), zero))
    return candidates


def _until(tolerance: float, steps: int, gain: float = 0.0) -> StoppingRules:
    return StoppingRules(tolerance=tolerance, gain=gain, max_iterations=steps, max_halvings=30)


def maximise(loss: Marginal, start: Subspace, points: int | None) -> Maximum:
    """Return the maximum on a subspace, from its origin. With `points` None, use enough."""
    search = _Search.at(loss, start)
    enough = needs_hessian = True
    if points is None:
        run, enough, needs_hessian = _add_points(search)
    else:
        if points > 1:
            search.descend(1, _until(0.1, 3))
        run = search.descend(points, _until(1e-4, 60))
    if search.settle_boundaries(run.value):
        run = search.descend(loss.points, _until(1e-5, 60))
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


def _weakest_scale(search: _Search, run: SolverResult) -> float:
    """Return the least share of a variance parameter's information that the others leave it."""
    assert run.factor and run.point.information is not None
    shares = 1 / (run.factor.inverse().diagonal() * run.point.information.diagonal())
    return float(shares[search.subspace.free >= search.loss.parameters.fixed].min(initial=1))


def minimum_on(
    loss: Marginal, start: Subspace, gain: float = REFIT_GAIN
) -> tuple[Array, SolverResult]:
    """Return a refit's θ and its last run. Only the value is wanted, so θ may be running off."""
    search = _Search.at(loss, start)
    run = search.descend(loss.points, _until(1e-7, 50, gain))
    if np.isfinite(run.value) and not (run.converged or search.diverges):
        run = search.descend(loss.points, _until(1e-7, 10, gain), observed=True)
    return search.theta, run


def _add_points(search: _Search) -> tuple[SolverResult, bool, bool]:
    """Add points until more change nothing.

    Return the last run, whether there were enough, and whether the errors still need the Hessian,
    since Louis's identity takes more points than the estimates do.
    """
    terms = len(search.loss.parameters.blocks)
    ladder = LADDERS[terms]
    search.descend(1, _until(0.1, 60 if search.loss.large_counts else 2))
    run = search.descend(ladder[0], _until(0.01, 4))
    for points in ladder[1:]:
        before, theta = run, search.theta
        if search.loss.large_counts:
            run = search.descend(points, _until(1e-6, 60))
        else:
            run = search.descend(points, _until(1e-3, 15 if points == ladder[-1] else 5))
        if search.diverges:
            break
        if not (run.converged and run.factor and before.factor):
            continue
        errors = np.sqrt(run.factor.inverse().diagonal())
        moved = abs(search.theta - theta)[search.subspace.free]
        allowed = SAME_ESTIMATE / np.minimum(search.loss.extent[search.subspace.free], 1)
        allowed = np.maximum(allowed, SAME_IN_ERRORS[terms] * errors)
        same = (moved < allowed).all() and abs(run.value - before.value) < SAME_LOSS
        if same or (points == ladder[-1] and (moved < HARMLESS * errors).all()):
            change = abs(np.sqrt(before.factor.inverse().diagonal()) / errors - 1).max()
            return run, True, not (run.point.exact and change < SAME_ERROR[terms])
    return run, False, True
