"""The design as an operator: X @ θ, Xᵀv, XᵀWX and diag(X A Xᵀ), with no dummy column built.

Three sets of columns appear. The *model's* are the ones that the user reads, with coefficients β.
The *raw* ones are stored: centred numbers, and factor cells. The *working* ones, with coefficients
θ, are those that the solver sees: independent, well-conditioned combinations of the raw ones. On
ordinary data the three differ only by the centring.
"""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from glmlogit.design.layout import Layout, Piece
from glmlogit.design.products import combinations, cross_products, weighted_gram
from glmlogit.linalg import Array


@dataclass(frozen=True)
class Design:
    """What turns the columns of any block into the working columns."""

    layout: Layout
    centre: Array  # of each dense column
    raw_extent: Array  # no raw column is ever larger than this, in absolute value
    basis: sparse.csc_array | None = None  # raw by working columns; None is the identity
    to_model: sparse.csc_array | None = None  # centred model columns by working columns
    mixes: tuple[Array, ...] = ()  # each adds dense columns, mixed from the raw ones before it
    aliased: Array = field(default_factory=lambda: np.zeros(0, int))
    null: sparse.csc_array | None = (
        None  # for each aliased column, centred model columns that cancel
    )
    rounding: float = 1e-10  # values that agree this closely are tied

    @cached_property
    def size(self) -> int:
        return self.layout.size if self.basis is None else self.basis.shape[1]

    @cached_property
    def dense_columns(self) -> Array:
        added = np.arange(self.layout.size, len(self.raw_extent))
        return np.concatenate([self.layout.dense_raw, added])

    @cached_property
    def extent(self) -> Array:
        """A bound on each working column."""
        return self.raw_extent if self.basis is None else self.raw_extent @ abs(self.basis)

    @property
    def mixed(self) -> Array:
        """Marks the working columns that stand in for nearly collinear ones."""
        return self.working(1.0 * (np.arange(len(self.raw_extent)) >= self.layout.size)) != 0

    def raw(self, theta: Array) -> Array:
        """Return raw coefficients for working ones, along the last axis."""
        return theta if self.basis is None else (self.basis @ theta.T).T

    def working(self, sums: Array) -> Array:
        """Return sums over working columns for sums over raw ones, along the last axis."""
        return sums if self.basis is None else sums @ self.basis

    def coefficients(self, theta: Array) -> Array:
        """Return β for θ, along the first axis."""
        return self.uncentred(theta.copy() if self.to_model is None else self.to_model @ theta)

    def uncentred(self, beta: Array) -> Array:
        """Turn coefficients of the centred columns into the model's, in place."""
        if self.layout.intercept:
            beta[0] -= self.centre @ beta[self.layout.dense_model]
        return beta

    @cached_property
    def null_probe(self) -> Array:
        """Raw coefficients that give 0 on just the rows whose prediction the data identify."""
        assert self.null is not None
        contrasts, size = self.layout.contrasts, self.layout.size
        null = self.null if contrasts is None else contrasts @ self.null
        blend = np.random.default_rng(0).uniform(1, 2, null.shape[1])
        probe = null @ (blend / (self.raw_extent[:size] @ abs(null)))
        return np.r_[probe, np.zeros(len(self.raw_extent) - size)]

    def raw_form(self, matrix: Array) -> Array:
        """Return the matrix that `Matrix.quadratic` needs, for one on the working columns."""
        return self.raw(self.raw(matrix).T)

    @cached_property
    def spelt_out(self) -> "Design":
        """The same columns, with all of them stored as dense."""
        size = self.layout.size
        layout = Layout([], np.arange(size), np.arange(0), [], [], [], size, None, False)
        return replace(self, layout=layout)

    def extend(self, X: "Matrix") -> "Matrix":
        """Return a block of the same model under this design, with the mixed columns it lacks."""
        design = self.spelt_out if self.layout.pieces and not X.cells else self
        X = X if X.design is design else replace(X, design=design)
        for mix in self.mixes:
            if mix.shape[1] == self.layout.size + len(X.dense) - len(design.layout.dense_raw):
                X = replace(X, dense=np.vstack([X.dense, X.raw_dot(mix)]))
        return X

    def reach(self, theta: Array) -> float:
        """Return a bound on |X @ θ| over all rows."""
        sizes = np.append(abs(self.raw(theta)) * self.raw_extent, 0)
        by_piece = sum(sizes[piece.columns].max() for piece in self.layout.pieces)
        return float(sizes[self.dense_columns].sum() + by_piece)


@dataclass(frozen=True)
class Matrix:
    """One block's rows. Arrays hold one stored column in each of their rows."""

    design: Design
    dense: Array
    cells: tuple[Array, ...]
    multipliers: Array

    def __len__(self) -> int:
        return self.dense.shape[1]

    def __getitem__(self, rows: Array) -> "Matrix":
        cells = tuple(codes.take(rows) for codes in self.cells)
        return Matrix(self.design, self.dense.take(rows, 1), cells, self.multipliers.take(rows, 1))

    @property
    def _dense_columns(self) -> Array:
        return self.design.dense_columns[: len(self.dense)]

    def _pieces(self) -> Iterator[tuple[Piece, Array, Array | None]]:
        for piece in self.design.layout.pieces:
            multiplier = None if piece.multiplier is None else self.multipliers[piece.multiplier]
            yield piece, self.cells[piece.grouping], multiplier

    @cached_property
    def _lookup(self) -> tuple[sparse.csr_array, sparse.csc_array]:
        """The cell numbers of all pieces as a sparse matrix, with its transpose.

        SciPy's loops over it are twice as quick as `take` and `bincount`, and let threads run.
        """
        layout = self.design.layout
        places = np.empty((len(self), len(layout.pieces)), np.int32)
        values, starts = _ones_and_starts(*places.shape)
        values = values.copy() if layout.multipliers else values
        for j, (piece, cells, multiplier) in enumerate(self._pieces()):
            np.add(cells, np.int32(piece.start), out=places[:, j])
            if multiplier is not None:
                values[j :: len(layout.pieces)] = multiplier
        arrays, shape = (values, places.ravel(), starts), (len(self), len(layout.cell_columns))
        return sparse.csr_array(arrays, shape), sparse.csc_array(arrays, shape[::-1])

    def dot(self, theta: Array) -> Array:
        """Return X @ θ; for several θ, one in each row, a row of results for each."""
        return self.raw_dot(self.design.raw(theta))

    def raw_dot(self, raw: Array, unsigned: bool = False) -> Array:
        dense = self.dense
        slopes = raw.take(self._dense_columns, -1) if self.cells else raw
        if 3 * np.count_nonzero(slopes) < len(dense):  # a separating direction is often sparse
            used = np.flatnonzero(np.atleast_2d(slopes).any(axis=0))
            slopes, dense = slopes[..., used], dense[used]
        eta = combinations(slopes, abs(dense) if unsigned else dense)
        if self.cells:
            columns, lookup = self.design.layout.cell_columns, self._lookup[0]
            lookup = abs(lookup) if unsigned and len(self.multipliers) else lookup
            eta += (lookup @ (raw.take(columns, -1) * (columns >= 0)).T).T
        return eta

    def magnitude(self, raw: Array) -> Array:
        """Return |X| @ |θ|, the scale of the rounding error in `raw_dot`."""
        return self.raw_dot(abs(raw), unsigned=True)

    def unidentified(self) -> Array:
        """Mark the rows whose prediction would depend on an aliased coefficient."""
        if not len(self.design.aliased):
            return np.zeros(len(self), bool)
        probe = self.design.null_probe
        return abs(self.raw_dot(probe)) > 1e-6 + 1e-9 * self.magnitude(probe)

    def spelt_out(self) -> "Matrix":
        """Return the block with its factors as dense columns: quicker, if all of it is small."""
        dense = np.empty((self.design.layout.size + 1, len(self)))
        dense[self.design.layout.dense_raw] = self.dense
        for piece, cells, multiplier in self._pieces():
            levels = np.arange(len(piece.columns), dtype=cells.dtype)[:, None]
            dense[piece.columns] = _times(cells == levels, multiplier)
        return Matrix(self.design.spelt_out, dense[:-1], (), dense[:0])

    def squares(self, w: Array) -> Array:
        """Return the diagonal of XᵀWX, for a design with no mixed columns."""
        basis = self.design.basis
        design = self.design if basis is None else replace(self.design, basis=basis.power(2))
        return Matrix(design, self.dense**2, self.cells, self.multipliers**2).tdot(w)

    def tdot(self, v: Array) -> Array:
        """Return Xᵀv; for several v, one in each row, a row of results for each."""
        if not self.cells:
            return self.design.working(cross_products(v, self.dense))
        # The spare last place takes the reference cells, whose column is −1.
        sums = np.zeros((*v.shape[:-1], len(self.design.raw_extent) + 1))
        sums[..., self.design.dense_columns] = cross_products(v, self.dense)
        sums[..., self.design.layout.cell_columns] = (self._lookup[1] @ v.T).T
        return self.design.working(sums[..., :-1])

    def gram(self, w: Array) -> "Gram":
        """Return XᵀWX in the parts that aren't zero by construction."""
        if not self.cells:
            return Gram(self.design, [weighted_gram(self.dense, w)])
        lookup, weighted = self._lookup[1], self.dense * w
        squares = lookup.power(2) if len(self.multipliers) else lookup
        sums = [weighted_gram(self.dense, w, weighted), lookup @ weighted.T, squares @ w]
        for (a, rows, first), (b, cells, second) in itertools.combinations(self._pieces(), 2):
            size = len(b.columns)
            if a.grouping != b.grouping:
                cells, size = rows * np.intp(size) + cells, len(a.columns) * size
            sums.append(np.bincount(cells, _times(_times(w, first), second), size))
        return Gram(self.design, sums)

    def _entries(self) -> list[tuple[Array, Array]]:
        """Return, for each piece, every row's raw column and its value there."""
        located = [(piece.columns.take(cells), m) for piece, cells, m in self._pieces()]
        return [(columns, _times(1.0 * (columns >= 0), m)) for columns, m in located]

    def quadratic(self, form: Array) -> Array:
        """Return xᵀAx for each row x, given `design.raw_form(A)`."""
        dense, entries = self.design.dense_columns, self._entries()
        mixed = form[np.ix_(dense, dense)] @ self.dense
        for columns, values in entries:
            mixed += form[dense].take(columns, 1) * (2 * values)
        total = np.einsum("ij,ij->j", mixed, self.dense)
        for a, b in itertools.combinations_with_replacement(entries, 2):
            total += form[a[0], b[0]] * a[1] * b[1] * (1 if a is b else 2)
        return total

    def sparse(self, scale: Array | float = 1.0) -> sparse.csr_array:
        """Return the working columns as a sparse matrix, with each row scaled."""
        dense, entries = self.design.dense_columns, self._entries()
        spread = np.broadcast_to(dense[:, None], self.dense.shape)
        columns = np.vstack([spread, *(np.maximum(columns, 0) for columns, _ in entries)])
        values = np.vstack([self.dense, *(values for _, values in entries)]) * scale
        starts = np.arange(len(self) + 1) * len(values)
        shape = len(self), len(self.design.raw_extent)
        return self.design.working(
            sparse.csr_array((values.T.ravel(), columns.T.ravel(), starts), shape)
        )


@dataclass(frozen=True)
class Gram:
    """XᵀWX of some rows. Blocks add their small parts, and the square matrix is built once."""

    design: Design
    sums: list[Array]

    def __add__(self, other: "Gram") -> "Gram":
        return Gram(self.design, [a + b for a, b in zip(self.sums, other.sums, strict=True)])

    def matrix(self) -> Array:
        design, sums = self.design, iter(self.sums)
        dense, pieces = design.dense_columns, design.layout.pieces
        if not pieces:
            return design.working(design.working(next(sums)).T)
        gram = np.zeros((len(design.raw_extent) + 1,) * 2)
        gram[dense[:, None], dense] = next(sums)
        cells = design.layout.cell_columns
        gram[cells[:, None], dense] = gram[dense, cells[:, None]] = next(sums)
        gram[cells, cells] = next(sums)
        for a, b in itertools.combinations(pieces, 2):
            rows = a.columns if a.grouping == b.grouping else a.columns[:, None]
            table = next(sums).reshape(np.broadcast_shapes(rows.shape, b.columns.shape))
            gram[rows, b.columns] = gram[b.columns, rows] = table
        return design.working(design.working(gram[:-1, :-1]).T)


def _times(values: Array, multiplier: Array | None) -> Array:
    return values if multiplier is None else values * multiplier


@functools.lru_cache(8)
def _ones_and_starts(rows: int, entries: int) -> tuple[Array, Array]:
    """Return the parts of a sparse matrix that all blocks of one shape can share."""
    return np.ones(rows * entries), np.arange(rows + 1, dtype=np.int32) * np.int32(entries)
