"""The geometry of separation: the cone of directions d with A d ≥ 0.

Everything follows from non-negative least squares. The point nearest the origin in the convex hull
of A's rows is either the direction of widest margin, or the origin itself. In that case the rows
that make it up are tied: no direction in the cone can raise any of them (Gordan's theorem).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag, lstsq, null_space

from glmlogit.compute.linalg import Array
from glmlogit.fitting.separation.inequalities import hinge_fit, nonnegative_fit

MANY = 40  # with more coordinates, Newton's method goes first, because it is much quicker
SUPPORT = 1e-7  # a smaller share in a tie may be rounding; if it is real, a later round finds it


@dataclass(frozen=True)
class _Component:
    """Coordinates that share no row with the others."""

    coordinates: Array
    span: Array  # orthonormal; the directions that keep the tied rows at 0
    rows: Array  # the untied rows, on the span, with unit length
    direction: Array  # on the span; raises every untied row

    @cached_property
    def sparse_rows(self) -> sparse.csr_array:
        return sparse.csr_array(self.rows)


class Cone:
    """`span` holds the cone, and `direction` lies well inside it."""

    def __init__(self, rows: Array, tolerance: float) -> None:
        from scipy.sparse.csgraph import connected_components

        self.tolerance = tolerance
        # A typical size, which an outlier can't inflate until the other rows all look alike.
        self.scale = np.array([np.median(abs(x[x != 0])) if x.any() else 1.0 for x in rows.T])
        pattern = sparse.csr_array(rows != 0)
        rows = _unit(rows / self.scale, 0)
        count, labels = connected_components(pattern.T @ pattern, directed=False)
        groups = (np.flatnonzero(labels == label) for label in range(count))
        self.components = [_Component(g, *_reduce(rows[:, g], tolerance)) for g in groups]
        self.span = self._placed(block_diag(*(c.span for c in self.components)))
        self.direction = self._placed(
            np.concatenate([c.span @ c.direction for c in self.components])
        )

    def _placed(self, by_component: Array) -> Array:
        """Return directions in the original order and units of the coordinates."""
        order = np.argsort(np.concatenate([c.coordinates for c in self.components]))
        return (by_component[order].T / self.scale).T

    def signs(self, functionals: Array) -> tuple[Array, list[Array]]:
        """Return each functional's sign inside the cone: 0, ±1, or NaN if it takes both.

        Also return directions of the cone that show the second sign.
        """
        rises, falls = np.zeros((2, len(functionals)), bool)
        witnesses = []
        for component in self.components:
            scaled = functionals[:, component.coordinates] / self.scale[component.coordinates]
            on_span = scaled @ component.span
            noise = 10 * self.tolerance * np.linalg.norm(scaled, axis=1)
            moved = np.linalg.norm(on_span, axis=1) > noise
            if not moved.any():
                continue
            up, down, found = _signs(component, _unit(on_span[moved], 0), 10 * self.tolerance)
            rises[moved] |= up
            falls[moved] |= down
            for witness in found:
                direction = np.zeros(len(self.scale))
                direction[component.coordinates] = component.span @ witness
                witnesses.append(direction / self.scale)
        signs = np.where(rises & falls, np.nan, 1.0 * rises - falls)
        return signs, witnesses


def _unit(rows: Array, tolerance: float) -> Array:
    """Return the rows that are longer than the tolerance, scaled to length 1."""
    lengths = np.linalg.norm(rows, axis=1)
    return rows[lengths > tolerance] / lengths[lengths > tolerance, None]


def _reduce(rows: Array, tolerance: float) -> tuple[Array, Array, Array]:
    """Hold tied rows at 0 until some direction raises all the rest.

    Return the span that is left, the rest of the rows on it, and that direction.
    """
    span = np.eye(rows.shape[1])
    rows = live = _unit(rows, 0)
    while len(live):
        direction, tied = _widest(live, tolerance)
        if direction is not None:
            return span, live, direction
        span = span @ null_space(live[tied], rcond=tolerance)
        span[abs(span) < tolerance / 100] = 0
        live = _unit(rows @ span, 10 * tolerance)
    return span, live, np.zeros(span.shape[1])


def _widest(rows: Array, tolerance: float, magnifications: int = 3) -> tuple[Array | None, Array]:
    """Return the direction of widest margin, or else the rows that are tied."""
    size = rows.shape[1]
    if size == 1:
        return rows[0] if (rows == rows[0]).all() else None, np.ones(len(rows), bool)
    if len(rows) == size > MANY:  # one row for each coordinate, as when levels have no events
        direction = lstsq(rows, np.ones(size), cond=tolerance, lapack_driver="gelsy")[0]
        if (rows @ direction > 0.5).all():
            return direction, np.zeros(size, bool)
    if size > MANY:
        direction = hinge_fit(sparse.csr_array(rows), np.zeros(size))
        if (rows @ direction > 0.5).all():
            return direction, np.zeros(len(rows), bool)
    shares = nonnegative_fit(np.vstack([rows.T, np.ones(len(rows))]), np.r_[np.zeros(size), 1])
    nearest = rows.T @ shares
    support = shares > SUPPORT * shares.max()
    margin = float(np.linalg.norm(nearest))
    if margin <= tolerance:
        return None, support
    # The rows that make up the nearest point all have the least margin, which gives more digits.
    touching = rows[shares > 1e-12 * shares.max()]
    for direction in lstsq(touching, np.ones(len(touching)))[0], nearest / margin**2:
        if (rows @ direction > 0.1).all():
            return direction, support
    if not magnifications:
        return None, support
    # Least squares works with the square of the margin, so magnify one too thin for it.
    power = min(1e4, 1 / margin, 1e-5 / tolerance)
    stretch = np.eye(size) + power * np.outer(nearest, nearest) / margin**2
    magnified, support = _widest(
        _unit(rows @ stretch, 0), max(power, 1) * tolerance, magnifications - 1
    )
    return None if magnified is None else stretch @ magnified, support


def _projection(component: _Component, point: Array, exact: bool) -> Array:
    """Return the direction of the cone nearest the point, or if not `exact`, one near it."""
    rows = component.rows
    inside = component.direction
    if not len(rows) or not point.any():
        return point
    if not exact and len(point) > MANY:
        near = hinge_fit(
            component.sparse_rows, point * (30 * np.linalg.norm(inside) / np.linalg.norm(point))
        )
        return near + np.max(-(rows @ near) / (rows @ inside), initial=0) * inside
    return point + rows.T @ nonnegative_fit(rows.T, -point)


def _signs(
    component: _Component, functionals: Array, tolerance: float
) -> tuple[Array, Array, list[Array]]:
    """Mark the functionals that can rise in the cone and those that can fall, with witnesses.

    By Farkas' lemma, a functional is never negative just if it is a positive sum of the rows.
    Otherwise the projection of its negative on the cone is a direction that shows it.
    """
    rows = component.rows
    inside = functionals @ component.direction
    if rows.shape[0] == rows.shape[1] == np.linalg.matrix_rank(rows):  # the edges are then known
        edges = np.linalg.inv(rows)
        along = functionals @ (edges / np.linalg.norm(edges, axis=0))
        rises = (along > tolerance).any(axis=1)
        falls = (along < -tolerance).any(axis=1)
        return rises, falls, list(edges.T) if (rises & falls).any() else []
    sign = np.where(inside < 0, -1, 1)
    signed = functionals * sign[:, None]
    both = np.zeros(len(sign), bool)
    unknown = np.ones(len(sign), bool)
    witnesses = []
    batch = len(sign)
    while unknown.any():
        # The projection of a sum often shows the second sign of many functionals at once. But it
        # takes a functional's own projection to prove that it has only one sign.
        asked = np.flatnonzero(unknown)[:batch]
        target = signed[asked].sum(axis=0)
        witness = _projection(component, -target, exact=len(asked) == 1)
        length = np.linalg.norm(witness)
        flipped = unknown & (signed @ witness < -1e-7 * length) & (length > tolerance * len(asked))
        if len(asked) == 1:
            same = abs(signed - target).max(axis=1) < tolerance
            flipped |= same & (length > tolerance)
            unknown &= ~same
        if flipped.any():
            witnesses.append(witness)
        else:
            batch = max(len(asked) // 4, 1)
        both = both | flipped
        unknown = unknown & ~flipped
    return both | (sign > 0), both | (sign < 0), witnesses
