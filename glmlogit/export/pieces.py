"""A combination of a basis's columns, as one polynomial between each two knots."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.polynomial import chebyshev, polynomial

from glmlogit.compute.linalg import Array
from glmlogit.formula.bases import State
from glmlogit.formula.learnt import LEARNERS

SPLINES = ("bs", "ns", "rcs", "cr", "cs", "cc")
MAX_DEGREE = 10  # beyond it, coefficients of powers lose the digits that a basis keeps
ROUNDING = 1e-12


@dataclass(frozen=True)
class Piece:
    """Σₖ coefficients[k]·(x − origin)ᵏ, from the piece before it up to x = `end`.

    It has no coefficients where the basis has no value.
    """

    end: float
    origin: float
    coefficients: Array


def knots_of(state: State) -> list[float]:
    """Return all of a spline's distinct knots, with those at its ends."""
    return np.unique([*state["knots"], *state.get("ends", ())]).tolist()


def pieces_of(function: str, state: State, weights: Array) -> list[Piece]:
    """Return a spline's pieces from −∞ to ∞. Each is found from the basis's own values in it."""
    apply = LEARNERS[function].apply
    assert apply
    knots = knots_of(state)
    low, high = knots[0], knots[-1]
    nodes = chebyshev.chebpts1(state.get("degree", 3) + 1)

    def piece(start: float, stop: float, origin: float, end: float) -> Piece:
        x = (start + stop + nodes * (stop - start)) / 2
        values = apply(x, state)
        scaled = polynomial.polyfit((x - origin) / (stop - start), weights @ values, len(x) - 1)
        size = (abs(weights) @ abs(values)).max()
        scaled[abs(scaled) < ROUNDING * size] = 0  # as in a linear tail
        return Piece(end, origin, scaled / (stop - start) ** np.arange(len(x)))

    inside = [piece(a, b, a, b) for a, b in pairwise(knots)]
    just_below = float(np.nextafter(low, -np.inf))
    if state.get("extrapolation") in ("raise", "na"):
        return [Piece(just_below, low, np.zeros(0)), *inside, Piece(np.inf, high, np.zeros(0))]
    below = piece(2 * low - high, low, low, just_below)
    return [below, *inside, piece(high, 2 * high - low, high, np.inf)]


def is_periodic(state: State) -> bool:
    return bool(state.get("cyclic")) and state.get("extrapolation", "extend") == "extend"


def orthogonal_roots(state: State) -> list[tuple[float, Array]]:
    """Return each orthogonal polynomial as c·Π(x − root). The roots are its Jacobi matrix's."""
    norms = np.array(state["norms"])
    beside = np.sqrt(norms[1:-1] / norms[:-2])
    jacobi = np.diag(state["alpha"]) + np.diag(beside, 1) + np.diag(beside, -1)
    return [(norms[k] ** -0.5, np.linalg.eigvalsh(jacobi[:k, :k])) for k in range(1, len(norms))]
