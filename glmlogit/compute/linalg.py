"""Factorisations of symmetric matrices, and affine subspaces."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack, qr, solve_triangular

Array = NDArray[Any]
Solve = Callable[[Array], Array]  # applies the inverse of a matrix, or a guess at it

# A relative pivot is the share of a column's sum of squares that earlier columns don't explain.
WEAK_PIVOT = 1e-6  # below this, normal equations lose digits that a standard error would show
LOST_PIVOT = 1e-10  # below this, their solution proves nothing
MIN_DIAGONAL_BLOCK = 100  # a smaller one is not worth eliminating


class Cholesky:
    """The factor of a positive semi-definite matrix, for solving and inverting.

    A factor with many levels makes a large diagonal block D. It is eliminated first, which leaves
    the small Schur complement A − BᵀD⁻¹B. A singular matrix is damped until it factors, and then
    `weakest`, the smallest relative pivot, is 0.
    """

    def __init__(self, matrix: Array) -> None:
        diagonal = matrix.diagonal()
        self.block = _diagonal_block(matrix)
        if self.block:
            self.rest = np.delete(np.arange(len(matrix)), self.block)
            self.pivots = diagonal[self.block].copy()
            border = matrix[self.rest, self.block].T
            self.slopes = border / self.pivots[:, None]
            matrix = matrix[np.ix_(self.rest, self.rest)] - border.T @ self.slopes
            diagonal = diagonal[self.rest]
        self.lower, failed = lapack.dpotrf(matrix, lower=True)
        self.weakest = 0.0 if failed else (self.lower.diagonal() ** 2 / diagonal).min(initial=1)
        self.damping = 0.0
        while failed and self.damping < 1e6:
            self.damping = max(100 * self.damping, 1e-14)
            scale = self.damping * np.where(diagonal == 0, 1, abs(diagonal))
            self.lower, failed = lapack.dpotrf(matrix + np.diag(scale), lower=True)

    def solve(self, b: Array) -> Array:
        if not self.block:
            return self._solve_rest(b)
        x = np.empty_like(b)
        x[self.rest] = self._solve_rest(b[self.rest] - self.slopes.T @ b[self.block])
        x[self.block] = (b[self.block].T / self.pivots).T - self.slopes @ x[self.rest]
        return x

    def _solve_rest(self, b: Array) -> Array:
        return lapack.dpotrs(self.lower, b, lower=True)[0] if b.size else b

    def inverse(self) -> Array:
        root = lapack.dtrtri(self.lower, lower=True)[0] if self.lower.size else self.lower
        if not self.block:
            return root.T @ root
        wide = np.empty((len(root), len(root) + len(self.pivots)))
        wide[:, self.rest] = root
        wide[:, self.block] = -root @ self.slopes.T
        inverse = wide.T @ wide.copy()  # a general product: mirroring a triangle this size is slow
        inverse[self.block, self.block].flat[:: len(self.pivots) + 1] += 1 / self.pivots
        return inverse

    def log_determinant(self) -> float:
        eliminated = np.log(self.pivots).sum() if self.block else 0.0
        return float(2 * np.log(self.lower.diagonal()).sum() + eliminated)


def _diagonal_block(matrix: Array) -> slice | None:
    """Return the longest run of columns that are orthogonal to each other, if it is long."""
    if len(matrix) < MIN_DIAGONAL_BLOCK:
        return None
    joined = (matrix.diagonal(1) != 0) | (matrix.diagonal()[1:] <= 0)
    starts = np.r_[0, np.flatnonzero(joined) + 1, len(matrix)]
    longest = np.diff(starts).argmax()
    # The run's two ends may be a neighbouring term's columns that happen to be orthogonal.
    block = slice(starts[longest] + 1, starts[longest + 1] - 1)
    size = block.stop - block.start
    if size < MIN_DIAGONAL_BLOCK or np.count_nonzero(matrix[block, block] != 0) > size:
        return None
    return block


def lower_root(factor: Array) -> Array:
    """Return the Cholesky factor of FFᵀ, without the digits that forming it would lose."""
    lower = qr(factor.T, mode="r")[0][: len(factor)].T
    return lower * np.where(lower.diagonal() < 0, -1, 1)


def quadratic_forms(rows: Array, matrix: Array) -> Array:
    """Return gᵀMg for each row g."""
    return np.einsum("ij,ij->i", rows @ matrix, rows)


def generic_weights(count: int) -> Array:
    """Return fixed weights with no pattern: a blend is then zero only where all its parts are."""
    return np.random.default_rng(0).uniform(1, 2, count)


def independent_columns(gram: Array, floor: Array) -> Array:
    """Mark each column whose pivot, after the marked columns before it, is above its floor."""
    keep = gram.diagonal() > floor
    if not keep.all():
        keep[keep] = independent_columns(gram[np.ix_(keep, keep)], floor[keep])
        return keep
    lower, failed = lapack.dpotrf(gram, lower=True)
    if len(gram) < 2 or (not failed and (lower.diagonal() ** 2 > floor).all()):
        return keep
    half = len(gram) // 2
    early = independent_columns(gram[:half, :half], floor[:half])
    kept = np.flatnonzero(early)
    cross = gram[kept, half:]
    schur = gram[half:, half:] - cross.T @ Cholesky(gram[np.ix_(kept, kept)]).solve(cross)
    return np.r_[early, independent_columns(schur, floor[half:])]


def null_basis(gram: Array, keep: Array) -> Array:
    """Return, for each column not kept, that column minus its regression on the kept ones."""
    basis = np.zeros((len(gram), np.count_nonzero(~keep)))
    basis[~keep] = np.eye(basis.shape[1])
    basis[keep] = -Cholesky(gram[np.ix_(keep, keep)]).solve(gram[np.ix_(keep, ~keep)])
    return basis


def row_basis(rows: Array, tolerance: float = 1e-9) -> Array:
    """Return the positions of a largest independent set of the rows."""
    if not rows.size:
        return np.zeros(0, int)
    scaled = rows / np.maximum(abs(rows).max(axis=0), np.finfo(float).tiny)
    scaled /= np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), np.finfo(float).tiny)
    triangle, order = qr(scaled.T, mode="r", pivoting=True)
    return np.sort(order[: np.count_nonzero(abs(triangle.diagonal()) > tolerance)])


@dataclass(frozen=True)
class Subspace:
    """The points where θ[bound] moves from `origin` by `slopes` times the move of θ[free]."""

    origin: Array
    free: Array
    bound: Array
    slopes: Array

    @classmethod
    def holding(cls, origin: Array, held: Array) -> "Subspace":
        """The coordinates that `held` marks stay as they are in `origin`."""
        free = np.flatnonzero(~held)
        bound = np.flatnonzero(held)
        return cls(origin, free, bound, np.zeros((len(bound), len(free))))

    @classmethod
    def where(cls, rows: Array, values: Array, scale: Array) -> "Subspace":
        """The solutions of rows @ θ = values, for independent rows and θ of this scale."""
        q, r, order = qr(rows * scale, mode="economic", pivoting=True)
        bound = order[: len(rows)]
        free = order[len(rows) :]
        solved = solve_triangular(r[:, : len(rows)], np.c_[q.T @ values, r[:, len(rows) :]])
        solved *= scale[bound, None]
        origin = np.zeros(rows.shape[1])
        origin[bound] = solved[:, 0]
        ordered = np.argsort(free)
        return cls(origin, free[ordered], bound, (-solved[:, 1:] / scale[free])[:, ordered])

    def direction(self, move: Array) -> Array:
        """Return the change in θ for a change in the free coordinates."""
        change = np.empty((len(self.origin), *move.shape[1:]))
        change[self.free] = move
        change[self.bound] = self.slopes @ move
        return change

    def point(self, coordinates: Array) -> Array:
        return self.origin + self.direction(coordinates - self.origin[self.free])

    def gradient(self, gradient: Array) -> Array:
        if not self.slopes.any():
            return gradient[self.free]
        return gradient[self.free] + self.slopes.T @ gradient[self.bound]

    def multipliers(self, rows: Array, gradient: Array) -> Array:
        """Return Lagrange's λ, where gradient = rowsᵀλ at a minimum under these constraints."""
        return np.linalg.solve(rows[:, self.bound].T, gradient[self.bound])

    def information(self, information: Array) -> Array:
        if not self.slopes.any():
            return information.take(self.free, 0).take(self.free, 1)
        return self.gradient(self.gradient(information).T)

    def covariance(self, covariance: Array) -> Array:
        return self.direction(self.direction(covariance).T)


def orthonormal_rows(rows: Array, extent: Array) -> tuple[Array, Array]:
    """Return B and a triangle L with rows = LB, where the rows of B / extent are orthonormal."""
    q, r = np.linalg.qr((rows / extent).T)
    return q.T * extent, r.T
