"""Directions of (θ, α) along which the likelihood rises for ever.

A run that converges proves that there is none. The steps of one that does not suggest the rows that
are separated. The suggestion is then made exact on the other rows, and checked, so a poor guess
costs time but never changes the answer.
"""

import numpy as np

from glmlogit.compute.elimination import Elimination
from glmlogit.compute.linalg import LOST_PIVOT, Array, independent_columns, null_basis
from glmlogit.compute.products import weighted_gram
from glmlogit.design.within import ROUNDING
from glmlogit.fitting.absorbed.joint import JointLoss, regress

MAX_GUESSES = 8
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
        held_down, held_up = (loss.Z.tdot(open_rows & ~can) > 0 for can in (can_rise, can_fall))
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
