"""The state of the search for a maximum, and how it settles on a boundary."""

from dataclasses import dataclass, replace

import numpy as np

from glmlogit.compute.linalg import Array, Solve, Subspace, lower_root
from glmlogit.fitting.mixed.marginal import MAX_SCALE, Marginal
from glmlogit.fitting.mixed.objective import Descending
from glmlogit.fitting.solver import SolverResult, StoppingRules, minimise

NEAR_ZERO = 1e-2  # a smaller scale is tried at 0
NO_LOSS = 1e-7


@dataclass
class Search:
    """The current θ of a search. `given` restricts β, and `zero` marks what is held at 0."""

    loss: Marginal
    given: Subspace
    theta: Array
    zero: Array
    trace: list[float]

    @classmethod
    def at(cls, loss: Marginal, start: Subspace) -> "Search":
        return cls(loss, start, start.origin, np.zeros(len(start.origin), bool), [])

    @property
    def subspace(self) -> Subspace:
        given = self.given
        held = self.zero[self.given.free]
        slopes = np.vstack([given.slopes[:, ~held], np.zeros((held.sum(), (~held).sum()))])
        origin = given.point(self.theta[given.free])
        return Subspace(origin, given.free[~held], np.r_[given.bound, given.free[held]], slopes)

    def descend(
        self, points: int, rules: StoppingRules, observed: bool = False, solve: Solve | None = None
    ) -> SolverResult:
        """`solve` is a guess at the inverse information, which is kept for as long as it serves."""
        self.loss.points = points
        subspace = self.subspace
        if solve or (self.loss.rough and rules.max_iterations > 10 and not observed):
            rules = replace(rules, renew="when slow", certify=False)
        objective = Descending(self.loss, subspace, observed)
        run = minimise(objective, self.theta[subspace.free], rules, solve)
        self.theta = subspace.point(run.theta)
        self.trace += run.trace
        return run

    @property
    def diverges(self) -> bool:
        return bool(abs(self.theta[self.loss.parameters.random]).max() > 0.9 * MAX_SCALE)

    def settle_boundaries(self, value: float) -> bool:
        """Set to 0 each small scale that costs no likelihood. Return whether there was one."""
        parameters = self.loss.parameters
        before = self.zero.sum()
        for place in parameters.scales:
            if self.zero[place] or place in self.given.bound or abs(self.theta[place]) > NEAR_ZERO:
                continue
            for theta, zero in _on_boundary(self, place):
                if self.loss(theta, False).value < value + NO_LOSS + 1e-13 * abs(value):
                    self.theta = theta
                    self.zero = self.zero | zero
                    break
        return bool(self.zero.sum() > before)


def _on_boundary(search: Search, place: int) -> list[tuple[Array, Array]]:
    """Return the points to try with this scale at 0, and what each holds there.

    A term's row of Λ may vanish, and its variance with it. Or just its pivot does, and it is a
    combination of the earlier terms. Either way, later terms take over what its column held.
    """
    parameters = search.loss.parameters
    theta = search.theta.copy()
    zero = np.arange(len(theta)) == place
    theta[place] = 0
    if place >= parameters.random.stop:
        return [(theta, zero)]
    rows, columns = parameters.entries
    root = parameters.root(theta)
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
