"""Directions of (θ, α) along which the likelihood rises for ever.

A run that converges proves that there is none. The steps of one that does not suggest the rows that
are separated. The suggestion is then made exact on the other rows, and checked, so a poor guess
costs time but never changes the answer.
"""

import numpy as np

from glmlogit.compute.elimination import Elimination
from glmlogit.compute.factor_rank import null_directions
from glmlogit.compute.linalg import LOST_PIVOT, Array, independent_columns, null_basis
from glmlogit.compute.products import weighted_gram
from glmlogit.design.within import ROUNDING
from glmlogit.fitting.absorbed.joint import JointLoss, regress
from glmlogit.fitting.separation.cone import Cone

MAX_GUESSES = 8
MAX_LOOSE = 256  # directions of α that only the settled rows bound
MAX_ENTRIES = 5_000_000
NOISE = 1e-7  # in a margin, relative to the largest


def separated(loss: JointLoss, direction: Array) -> Array:
    """Mark the rows that a separating direction predicts perfectly."""
    return np.asarray((loss.margins(direction) > ROUNDING).any(axis=0))


def diverges(loss: JointLoss, step: Array) -> bool:
    """Return whether a step raises some margins and hardly lowers any."""
    margins = loss.margins(step)
    return bool(margins.max() > 0.01 and margins.min() > -0.05 * min(margins.max(), 1))


def perfect_levels(loss: JointLoss) -> Array:
    """Return a direction that settles each level whose rows all have the same extreme outcome.

    Without those rows, a level of another factor may be left with only the other extreme.
    """
    direction = np.zeros(len(loss.extent))
    if not loss.family.separable:
        return direction
    ones = np.ones(len(loss))
    can_rise, can_fall = (
        (loss.family.margins(sign * ones, loss.response) >= 0).all(axis=0) for sign in (1, -1)
    )
    open_rows = np.ones(len(loss), bool)
    while True:
        held_down, held_up = (
            loss.Z.indicators.T @ (open_rows & ~can) > 0 for can in (can_rise, can_fall)
        )
        signs = np.r_[np.zeros(len(loss.X)), 1.0 * held_up - held_down]
        if not signs.any():
            return direction
        direction = combined(loss, direction, signs)
        open_rows = ~separated(loss, direction)


def combined(loss: JointLoss, earlier: Array, later: Array) -> Array:
    """Return one direction for an earlier one and a later one that separates rows which it left."""
    if not earlier.any():
        return later
    before, after = loss.margins(earlier), loss.margins(later)
    moved = before > ROUNDING
    return float(np.max((1 - after[moved]) / before[moved], initial=1)) * earlier + later


def find_direction(loss: JointLoss, guesses: list[Array]) -> Array | None:
    """Return a direction that separates some rows by 1 or more, if a guess leads to one.

    One that leaves the slopes alone comes first, as they may be finite.
    """
    for moves_slopes in (False, True) if len(loss.X) else (False,):
        for guess in guesses:
            if (direction := _made_exact(loss, guess, moves_slopes)) is not None:
                return direction
    return None


def _made_exact(loss: JointLoss, guess: Array, moves_slopes: bool) -> Array | None:
    margins = loss.margins(guess)
    highest = margins.max()
    if not 0 < highest < np.inf:
        return None
    # Rises much above the largest fall are not noise. Failing those, take the largest rises.
    aside = (margins > np.clip(-4 * margins.min(), 1e-6 * highest, highest / 2)).any(axis=0)
    for _ in range(MAX_GUESSES):
        direction = _leaving_unmoved(loss[~aside], guess, moves_slopes)
        margins = loss.margins(direction)
        if margins.max() < 1e-3 * highest:
            return None
        noise = NOISE * margins.max()
        falls = (margins < -noise).any(axis=0)
        if not falls.any():
            return direction / margins[margins > noise].min()
        aside &= ~falls
    return None


def _leaving_unmoved(rest: JointLoss, guess: Array, moves_slopes: bool) -> Array:
    """Return a direction near the guess that changes η in none of these rows."""
    theta, alpha = np.split(guess, [len(rest.X)])
    if not len(rest):
        return np.r_[theta * moves_slopes, alpha]
    if moves_slopes:
        span, held = unidentified(rest)
        theta = span @ theta[held]
    direction = np.r_[theta * moves_slopes, alpha]
    unweighted = Elimination(rest.Z, np.ones(len(rest)))
    for _ in range(2):  # the second turn removes the first one's error
        direction[len(theta) :] -= regress(unweighted, rest.change(direction)[None])[0][0]
    return direction


def unidentified(rest: JointLoss) -> tuple[Array, Array]:
    """Return the directions of θ that these rows don't identify, and a slope to hold for each."""
    if not len(rest):
        return np.eye(len(rest.X)), np.ones(len(rest.X), bool)
    ones = np.ones(len(rest))
    gram = weighted_gram(regress(Elimination(rest.Z, ones), rest.X)[1], ones)
    noise = len(rest) * (1e-9 * rest.bounds) ** 2
    keep = independent_columns(gram, np.maximum(LOST_PIVOT * gram.diagonal(), noise))
    span = null_basis(gram, keep)
    sizes = abs(span) * rest.bounds[:, None]
    return np.where(sizes > NOISE * sizes.max(axis=0, initial=0), span, 0), ~keep


def signs(rest: JointLoss, settled: JointLoss, changes: Array, functionals: Array) -> Array:
    """Return each coefficient's sign along all separating directions: 0, ±1, or NaN if it varies.

    Each direction of θ that the `rest` of the rows leave open has a row of `changes` to the settled
    rows' η, and a column of `functionals`. Effects that the rest leave open may help it.
    """
    changes = np.vstack([changes, _loose_effects(rest, settled)])
    sizes = abs(changes).max(axis=1, keepdims=True)
    changes = np.where(abs(changes) > NOISE * sizes.max(), changes, 0)
    margins = np.array([settled.family.margins(x, settled.response).ravel() for x in changes]).T
    padded = np.pad(functionals, [(0, 0), (0, len(changes) - functionals.shape[1])])
    return Cone(margins[margins.any(axis=1)], NOISE).signs(padded)[0]


def _loose_effects(rest: JointLoss, settled: JointLoss) -> Array:
    """Return a basis of the changes that α can make to the settled rows' η and to no other's."""
    most = min(MAX_LOOSE, max(MAX_ENTRIES // (len(rest) + len(settled)), 8))
    unweighted = Elimination(rest.Z, np.ones(len(rest))) if len(rest) else None
    count = 8
    while True:
        directions = np.random.default_rng(0).normal(size=(rest.Z.size, count))
        if unweighted:
            directions = null_directions(unweighted, count)
        _, sizes, basis = np.linalg.svd(settled.Z.dot(directions).T, full_matrices=False)
        basis = basis[sizes > ROUNDING]
        if len(basis) < count or count >= most:
            return basis
        count *= 2
