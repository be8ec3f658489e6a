"""Least squares on factors with many levels, by eliminating the largest.

Z has a column for each level of each factor, or a few if the factor has slopes. Each row is in one
level, so the first factor's part D of the information is block diagonal:

    ZᵀWZ + ridge·I = ⎡D   B⎤
                     ⎣Bᵀ  E⎦

With KᵀK = D⁻¹ and F = KB, what remains is the Schur complement S = E − FᵀF. It is factorised if it
is small, and otherwise solved by conjugate gradients, which need only products with E and F.

Several vectors stand in the columns of an array. Blocks have the shape (width, width, levels).
"""

import itertools
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from glmlogit.compute.groupings import GroupDesign, sparse_rows
from glmlogit.compute.linalg import LOST_PIVOT, Array

Operator = Callable[[Array], Array]

SMALL = 150  # a Schur complement of this size is quicker to factorise than to iterate on
MAX_DENSE = 5000  # and one of this size takes 200 MB
FIRST_STEPS, MORE_STEPS, LAST_STEPS = 30, 300, 8  # by each method of solving
DAMPING = 1e-10  # the share of its diagonal that lets a singular complement be factorised
DENSE_SHARE = 0.025  # with this share of entries, a dense product is the quicker
CHUNK = 2**20  # entries of a dense product that are held at once


class Elimination:
    """The information ZᵀWZ + ridge·I, ready for solving.

    Without a ridge it is singular if there are several groupings. `solve` then returns one of the
    solutions, which all have the same fitted values.
    """

    def __init__(self, design: GroupDesign, w: Array, ridge: float = 0.0) -> None:
        self.design = design
        self.w = w
        self.ridge = ridge
        width = design.first.width
        self.own = design.values[:width]
        self.others = design.values[width:]
        self.weighted = self.own * w
        blocks = design.level_sums(self.weighted[:, None] * self.own)
        self.root = inverse_root(blocks + ridge * np.eye(width)[..., None])  # K
        self.rest = design.size - design.first.size
        self.factorised = 0 < self.rest <= SMALL

    def __getstate__(self) -> dict[str, Any]:
        """A sparse factor can't be pickled."""
        return {name: value for name, value in vars(self).items() if name != "_sparse_solve"}

    def solve(self, b: Array, tolerance: float = 1e-10, negligible: Array | float = 0.0) -> Array:
        """Return x, where information @ x = b. The tolerance is for the residual, relative to b.

        A residual r is also small enough if Σr²/diagonal is `negligible`. That matters where b
        itself is near rounding error, since singular equations then have no solution.
        """
        first = self.design.first
        columns = b.reshape(len(b), -1)
        by_level = first.levels, first.width, -1
        own = np.einsum("jkg,gkc->gjc", self.root, columns[: first.size].reshape(by_level))
        own = own.reshape(first.size, -1)
        others = columns[first.size :]
        if self.rest:
            size = (own**2).sum(axis=0) + (others**2 / self._diagonal).sum(axis=0)
            allowed = np.maximum(tolerance**2 * size, negligible)
            others = self._solve_rest(others - self._border.T @ own, allowed)
            own = own - self._border @ others
        own = np.einsum("kjg,gkc->gjc", self.root, own.reshape(by_level))
        return np.concatenate([own.reshape(first.size, -1), others]).reshape(b.shape)

    def _solve_rest(self, b: Array, allowed: Array) -> Array:
        """Solve Sx = b. Each method costs more to set up than the last, and needs fewer steps."""
        if self.factorised and self.ridge:
            return self._solve_directly(b)

        def iterate(x: Array, F: Any, precondition: Operator, steps: int) -> tuple[Array, bool]:
            transposed = F.T
            return conjugate_gradients(
                lambda x: self._corner @ x - transposed @ (F @ x),
                precondition,
                b,
                x,
                lambda residual: (residual**2 / self._diagonal).sum(axis=0) <= allowed,
                steps,
            )

        x = np.zeros_like(b)
        solved = False
        if not self.factorised:
            x, solved = iterate(x, self._border, lambda r: r / self._diagonal, FIRST_STEPS)
        if not (solved or self.factorised or self.ridge):  # few rows join the levels
            x, solved = iterate(x, self._merged_border, lambda r: r / self._pivots, MORE_STEPS)
        return x if solved else self._refined(b, allowed)

    def _refined(self, b: Array, allowed: Array) -> Array:
        """Solve by the damped factor and correct the result, which rounding in b can't derail."""
        self.factorised = True
        x = np.zeros_like(b)
        residual = b
        for _ in range(LAST_STEPS):
            step = self._solve_directly(residual)
            x += step
            if ((step * residual).sum(axis=0) * DAMPING <= allowed).all():
                break
            residual = b - self._corner @ x + self._border.T @ (self._border @ x)
        return x

    @cached_property
    def _border(self) -> sparse.csr_array:
        """F."""
        assert self.design.border
        root = self.root.take(self.design.first.codes, -1)
        return self.design.border.matrix(times(root, self.weighted), self.others)

    @cached_property
    def _corner(self) -> sparse.csr_array:
        """E."""
        assert self.design.border
        columns = self.design.border.columns
        weighted = self.others * self.w
        if len(columns) == 1:
            squares = np.bincount(columns[0], weighted[0] * self.others[0], self.rest)
            return _diagonal_matrix(squares + self.ridge)
        Z = sparse_rows(self.others, columns, self.rest)
        products = Z.T.tocsr() @ sparse_rows(weighted, columns, self.rest)
        return products + _diagonal_matrix(np.full(self.rest, self.ridge))

    @cached_property
    def _diagonal(self) -> Array:
        """E's diagonal as a column, with 1 for a level that has no weight."""
        diagonal = self._corner.diagonal()
        return np.where(diagonal > 0, diagonal, 1)[:, None]

    @cached_property
    def _pivots(self) -> Array:
        """S's diagonal as a column, kept above 0."""
        explained = self._merged_border.power(2).sum(axis=0)[:, None]
        return np.maximum(self._diagonal - explained, 1e-6 * self._diagonal)

    @cached_property
    def _merged_border(self) -> sparse.csr_array:
        border = self._border.copy()
        border.sum_duplicates()
        return border

    @cached_property
    def _compact_border(self) -> Array | sparse.csr_array:
        """F in the form that is quickest to multiply by a matrix."""
        border = self._border
        entries = border.shape[0] * border.shape[1]
        full = entries <= min(border.nnz / DENSE_SHARE, 16 * CHUNK)
        return border.toarray() if full else self._merged_border

    def _schur(self) -> Array | sparse.csr_array:
        border = self._compact_border
        corner = self._corner
        if not self.ridge:
            corner = corner + _diagonal_matrix(DAMPING * self._diagonal[:, 0])
        products = border.T @ border
        return (
            corner.toarray() - products if isinstance(products, np.ndarray) else corner - products
        )

    @cached_property
    def _factor(self) -> "_DenseFactor | _BlockFactor":
        self.factorised = True
        schur = self._schur()
        if not isinstance(schur, np.ndarray):
            sets = connected_components(schur, directed=False)[1]
            if np.bincount(sets).max() < self.rest / 2 or self.rest > MAX_DENSE:
                return _BlockFactor(schur, sets)
        return _DenseFactor(dense(schur))

    @cached_property
    def _sparse_solve(self) -> Operator:
        schur = sparse.csc_array(self._schur())
        factor = splu(schur, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        return factor.solve

    def _solve_directly(self, b: Array) -> Array:
        if self.ridge or self.rest <= SMALL or isinstance(self._compact_border, np.ndarray):
            return self._factor.solve(b)
        return self._sparse_solve(b)

    # What follows needs no connected set with over MAX_DENSE of S's columns.

    def variances(self, columns: Array) -> Array:
        """Return zᵀ·inverse·z for rows z of indicators, given their columns of Z.

        It is k² + ‖Rᵀr‖². Here k is the entry of K for the row's first level, r holds its other
        indicators less k times that level's row of F, and RRᵀ = S⁻.
        """
        first = columns[0]
        k = self.root[0, 0]
        variances = k[first] ** 2
        if not self.rest:
            return variances
        R = self._generalised_root
        means = _diagonal_matrix(k) @ self._merged_border
        step = max(CHUNK // max(_widest_row(R), 1), 1)
        order = np.argsort(first)  # so that few levels' means are multiplied at a time
        for rows in np.split(order, np.arange(step, len(order), step)):
            levels, places = np.unique(first[rows], return_inverse=True)
            others = columns[1:, rows] - len(k)
            indicators = sparse_rows(np.ones(others.shape), others, self.rest)
            r = indicators @ R - (means[levels] @ R)[places]
            variances[rows] += (r * r).sum(axis=1)
        return variances

    @cached_property
    def _generalised_root(self) -> Array | sparse.csr_array:
        """R, from a pivoted factor: damping would leave a leverage of 1 short of it."""
        schur = sparse.csr_array(self._corner - self._compact_border.T @ self._compact_border)
        if self.rest <= MAX_DENSE:
            return _pivoted_root(schur, self._diagonal)
        labels = connected_components(schur, directed=False)[1]
        order = np.argsort(labels, kind="stable")
        sets = np.split(order, np.cumsum(np.bincount(labels))[:-1])
        roots = (_pivoted_root(schur[own][:, own], self._diagonal[own]) for own in sets)
        by_set = sparse.block_diag([sparse.coo_array(root) for root in roots])
        return sparse.csr_array(by_set)[np.argsort(order)]

    # And these need a ridge.

    def log_determinant(self) -> float:
        eliminated = -2 * np.log(self.root.diagonal()).sum()
        return float(eliminated + (self._factor.log_determinant if self.rest else 0))

    def inverse_at_rows(self) -> Array:
        """Return the inverse's entries between each row's own columns: (width, width, rows)."""
        first = self.design.first
        pattern = self.design.border
        own = np.einsum("jkg,jlg->klg", self.root, self.root)  # D⁻¹
        if pattern is None:
            return own.take(first.codes, -1)
        corner = self._factor.inverse
        root = self.root.take(first.codes, -1)
        cross = -np.einsum("kjn,kln->jln", root, self._border_times(corner))  # −D⁻¹BS⁻¹
        # The first block is D⁻¹ + D⁻¹BS⁻¹BᵀD⁻¹, and B is a sum over the rows.
        product = self.design.level_sums(times(cross, self.others)[:, None] * self.weighted)
        own = own - np.einsum("jkg,klg->jlg", product, own)
        others = _entries(corner, pattern.columns[:, None], pattern.columns)
        upper = np.concatenate([own.take(first.codes, -1), cross], axis=1)
        return np.concatenate([upper, np.concatenate([cross.swapaxes(0, 1), others], axis=1)])

    def _border_times(self, matrix: Array | sparse.csr_array) -> Array:
        """Return F @ matrix where the rows have entries: (first's width, others', rows)."""
        pattern = self.design.border
        border = self._compact_border
        assert pattern
        entries = np.empty(len(pattern.indices))
        cuts = [*range(0, pattern.shape[0], max(CHUNK // _widest_row(matrix), 1)), pattern.shape[0]]
        for start, stop in itertools.pairwise(cuts):
            within = slice(pattern.indptr[start], pattern.indptr[stop])
            rows = np.repeat(np.arange(stop - start), np.diff(pattern.indptr[start : stop + 1]))
            entries[within] = _entries(border[start:stop] @ matrix, rows, pattern.indices[within])
        by_row = np.empty((len(self.own), len(self.others), len(self.w)))
        by_row[pattern.slots, :, pattern.rows] = entries.reshape(len(pattern.rows), -1)
        return by_row


class _DenseFactor:
    """A positive definite matrix. Its results are NaN if rounding has made it indefinite."""

    def __init__(self, matrix: Array) -> None:
        lower, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
        self.lower = lower * np.nan if failed else lower
        self.log_determinant = 2 * np.log(self.lower.diagonal()).sum()

    def solve(self, b: Array) -> Array:
        return lapack.dpotrs(self.lower, b, lower=True)[0]

    @property
    def inverse(self) -> Array:
        inverse = lapack.dpotri(self.lower, lower=True)[0]
        inverse += np.tril(inverse, -1).T
        return inverse.T  # the same, but in the order that products want


class _BlockFactor:
    """A matrix whose columns fall into unconnected `sets`, as they do when groups are nested."""

    def __init__(self, matrix: sparse.csr_array, sets: Array) -> None:
        order = np.argsort(sets, kind="stable")
        sizes = np.bincount(sets)
        self.log_determinant = 0.0
        pieces = []
        for size in np.unique(sizes):
            members = order[sizes[sets[order]] == size].reshape(-1, size)
            rows, columns = np.broadcast_arrays(members[:, :, None], members[:, None])
            blocks = _entries(matrix, rows, columns)
            sign, logs = np.linalg.slogdet(blocks)
            blocks[sign <= 0] = np.nan
            self.log_determinant += logs.sum()
            pieces.append((np.linalg.inv(blocks).ravel(), rows.ravel(), columns.ravel()))
        values, rows, columns = map(np.concatenate, zip(*pieces, strict=True))
        self.inverse = sparse.csr_array((values, (rows, columns)), matrix.shape)

    def solve(self, b: Array) -> Array:
        return self.inverse @ b


def inverse_root(blocks: Array) -> Array:
    """Return the inverse of each block's Cholesky factor, with a row of 0 for a lost pivot."""
    width = len(blocks)
    root = np.zeros_like(blocks)
    for j in range(width):
        lower = times(root[:j], blocks[j])  # row j of the factor, before the diagonal
        pivot = blocks[j, j] - (lower**2).sum(axis=0)
        root[j] = -np.einsum("kg,klg->lg", lower, root[:j])
        root[j, j] = 1
        root[j] /= np.sqrt(np.where(pivot > 1e-14 * blocks[j, j], pivot, np.inf))
    return root


def _pivoted_root(schur: sparse.csr_array, diagonal: Array) -> Array:
    """Return R, where RRᵀ is a generalised inverse. Pivots are judged beside E's `diagonal`."""
    scale = 1 / np.sqrt(diagonal)
    upper, pivots, rank, _ = lapack.dpstrf(schur.toarray() * scale * scale.T, tol=LOST_PIVOT)
    root = np.zeros((len(scale), rank))
    if rank:
        root[pivots[:rank] - 1] = np.triu(lapack.dtrtri(upper[:rank, :rank])[0])
    return root * scale


def times(matrices: Array, vectors: Array) -> Array:
    """Return each small matrix times its vector. The last axis of both numbers them."""
    return np.einsum("jkn,kn->jn", matrices, vectors)


def dense(matrix: Array | sparse.csr_array) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def conjugate_gradients(
    operator: Operator, precondition: Operator, b: Array, x: Array, done: Operator, steps: int
) -> tuple[Array, bool]:
    """Improve each column of x until its residual is `done`. Return x, and whether all are."""
    residual = b - operator(x) if x.any() else b
    direction = np.zeros_like(b)
    previous = np.ones(b.shape[1])
    for _ in range(steps):
        active = ~done(residual)
        if not active.any():
            return x, True
        preconditioned = precondition(residual) * active
        product = np.where(active, (residual * preconditioned).sum(axis=0), 1)
        direction = preconditioned + direction * (active * product / previous)
        image = operator(direction)
        curvature = (direction * image).sum(axis=0)
        length = product / np.where(curvature > 0, curvature, np.inf)
        x = x + length * direction
        residual = residual - length * image
        previous = product
    return x, bool(done(residual).all())


def _entries(matrix: Array | sparse.csr_array, rows: Array, columns: Array) -> Array:
    if isinstance(matrix, np.ndarray):
        return matrix.take(rows * matrix.shape[1] + columns)
    rows, columns = np.broadcast_arrays(rows, columns)
    return np.reshape(matrix[rows.flatten(), columns.flatten()], rows.shape)


def _widest_row(matrix: Array | sparse.csr_array) -> int:
    return matrix.shape[1] if isinstance(matrix, np.ndarray) else np.diff(matrix.indptr).max()


def _diagonal_matrix(diagonal: Array) -> sparse.csr_array:
    return sparse_rows(diagonal[None], np.arange(len(diagonal))[None], len(diagonal))
