"""The design as an operator: X @ θ, Xᵀv, XᵀWX and diag(X A Xᵀ), with no dummy column built."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from glmlogit.compute.linalg import Array
from glmlogit.compute.products import combinations, cross_products, quadratic_forms, weighted_gram
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.crossed import Bundle, Piece, cells_of, codes_of


@dataclass(frozen=True)
class DesignMatrix:
    """One block's rows, stored as `ColumnLayout` says.

    `dense` holds the centred numeric columns, `cells` the cell numbers of each set of factors, and
    `multipliers` the numbers that interact with factors. Each stored column is an array's row.
    """

    basis: WorkingBasis
    dense: Array
    cells: tuple[Array, ...]
    multipliers: Array

    @staticmethod
    def of_dense(basis: WorkingBasis, dense: Array) -> "DesignMatrix":
        """Return a design that has no factors."""
        return DesignMatrix(basis, dense, (), dense[:0])

    def __len__(self) -> int:
        return self.dense.shape[1]

    def __getitem__(self, rows: Array) -> "DesignMatrix":
        cells = tuple(codes.take(rows) for codes in self.cells)
        return DesignMatrix(
            self.basis, self.dense.take(rows, 1), cells, self.multipliers.take(rows, 1)
        )

    def with_basis(self, basis: WorkingBasis) -> "DesignMatrix":
        """Return the block in another basis of its model, with the mixed columns it lacks."""
        own = basis.all_dense if basis.layout.pieces and not self.cells else basis
        X = self if self.basis is own else replace(self, basis=own)
        for mix in basis.mixes:
            if mix.shape[1] == basis.layout.size + len(X.dense) - len(own.layout.dense_raw):
                X = replace(X, dense=np.vstack([X.dense, X.raw_dot(mix)]))
        return X

    def joint_cells(self, factors: tuple[int, ...]) -> Array:
        """Return the number of each row's combination of these factors' levels."""
        layout = self.basis.layout
        if factors in layout.groupings:
            return self.cells[layout.groupings.index(factors)]
        codes: dict[int, Array] = {}
        for grouping, cells in zip(layout.groupings, self.cells, strict=True):
            if not codes.keys() >= set(grouping) & set(factors):
                codes |= codes_of(grouping, cells, layout.levels)
        return cells_of(factors, codes, layout.levels)

    def _multiplier(self, number: int | None) -> Array | None:
        return None if number is None else self.multipliers[number]

    @property
    def _dense_columns(self) -> Array:
        return self.basis.dense_columns[: len(self.dense)]

    def _pieces(self) -> Iterator[tuple[Piece, Array, Array | None]]:
        for piece in self.basis.layout.pieces:
            yield piece, self.cells[piece.grouping], self._multiplier(piece.multiplier)

    @cached_property
    def _lookup(self) -> tuple[sparse.csr_array, sparse.csc_array]:
        """The cell numbers of all bundles as a sparse matrix, with its transpose.

        SciPy's loops over it are twice as quick as `take` and `bincount`, and let threads run.
        """
        bundles = self.basis.layout.bundles.each
        places = np.empty((len(self), len(bundles)), np.int32)
        values, starts = _ones_and_starts(*places.shape)
        values = values.copy() if len(self.multipliers) else values
        for j, bundle in enumerate(bundles):
            np.add(self.joint_cells(bundle.factors), np.int32(bundle.cells.start), out=places[:, j])
            if bundle.multiplier is not None:
                values[j :: len(bundles)] = self.multipliers[bundle.multiplier]
        arrays = values, places.ravel(), starts
        shape = len(self), bundles[-1].cells.stop
        return sparse.csr_array(arrays, shape), sparse.csc_array(arrays, shape[::-1])

    def dot(self, theta: Array) -> Array:
        """Return X @ θ; for several θ, one in each row, a row of results for each."""
        return self.raw_dot(self.basis.raw(theta))

    def raw_dot(self, raw: Array, unsigned: bool = False) -> Array:
        """Return X @ `raw` over the raw columns, or |X| @ `raw` if `unsigned`."""
        dense = self.dense
        slopes = raw.take(self._dense_columns, -1) if self.cells else raw
        if 3 * np.count_nonzero(slopes) < len(dense):  # a separating direction is often sparse
            used = np.flatnonzero(np.atleast_2d(slopes).any(axis=0))
            slopes = slopes[..., used]
            dense = dense[used]
        eta = combinations(slopes, abs(dense) if unsigned else dense)
        if self.cells:
            bundles = self.basis.layout.bundles
            lookup = self._lookup[0]
            lookup = abs(lookup) if unsigned and len(self.multipliers) else lookup
            eta += (lookup @ (bundles.to_cells @ raw.T[: bundles.raw])).T
        return eta

    def columns(self, chosen: Array) -> Array:
        """Return some working columns as dense ones, one in each row."""
        if not self.cells and self.basis.to_raw is None:
            return self.dense[chosen]
        return self.dot(1.0 * (chosen[:, None] == np.arange(self.basis.size)))

    def magnitude(self, raw: Array) -> Array:
        """Return |X| @ |θ|, the scale of the rounding error in `raw_dot`."""
        return self.raw_dot(abs(raw), unsigned=True)

    def unidentified(self) -> Array:
        """Mark the rows whose prediction would depend on an aliased coefficient."""
        if not len(self.basis.aliased):
            return np.zeros(len(self), bool)
        probe = self.basis.null_probe
        return abs(self.raw_dot(probe)) > 1e-6 + 1e-9 * self.magnitude(probe)

    def to_dense(self) -> "DesignMatrix":
        """Return the block with its factors as dense columns: quicker, if all of it is small."""
        dense = np.empty((self.basis.layout.size + 1, len(self)))
        dense[self.basis.layout.dense_raw] = self.dense
        for piece, cells, multiplier in self._pieces():
            levels = np.arange(len(piece.columns), dtype=cells.dtype)[:, None]
            dense[piece.columns] = _times(cells == levels, multiplier)
        return DesignMatrix.of_dense(self.basis.all_dense, dense[:-1])

    def squares(self, w: Array) -> Array:
        """Return the diagonal of XᵀWX, for a design with no mixed columns."""
        basis = self.basis
        if basis.to_raw is not None:
            basis = replace(basis, to_raw=basis.to_raw.power(2))
        return DesignMatrix(basis, self.dense**2, self.cells, self.multipliers**2).tdot(w)

    def tdot(self, v: Array) -> Array:
        """Return Xᵀv; for several v, one in each row, a row of results for each."""
        if not self.cells:
            return self.basis.working(cross_products(v, self.dense))
        bundles = self.basis.layout.bundles
        sums = np.zeros((*v.shape[:-1], len(self.basis.raw_extent)))
        sums.T[: bundles.raw] = bundles.from_cells @ (self._lookup[1] @ v.T)
        sums[..., self.basis.dense_columns] = cross_products(v, self.dense)
        return self.basis.working(sums)

    def gram(self, w: Array) -> "Gram":
        """Return XᵀWX in the parts that aren't zero by construction."""
        if not self.cells:
            return Gram(self.basis, [weighted_gram(self.dense, w)])
        layout = self.basis.layout
        lookup = self._lookup[1]
        weighted = np.multiply(self.dense, w, order="F")  # as SciPy's product wants it
        cross = lookup @ weighted.T
        if layout.intercept and not layout.multipliers:
            squares = cross[:, 0]
        else:
            squares = lookup.power(2) @ w
        tables = (self._table(w, a, b) for a, b in layout.bundles.pairs())
        by_piece = layout.bundles.fold(cross, squares, tables)
        return Gram(self.basis, [weighted_gram(self.dense, w, weighted), *by_piece])

    def _table(self, w: Array, a: Bundle, b: Bundle) -> Array:
        """Return the weighted sums of products in each pair of two bundles' cells."""
        cells = self.joint_cells(b.factors)
        size = b.size
        if a.factors != b.factors:
            cells = self.joint_cells(a.factors) * np.intp(size) + cells
            size *= a.size
        w = _times(_times(w, self._multiplier(a.multiplier)), self._multiplier(b.multiplier))
        return np.bincount(cells, w, size)

    def _entries(self) -> list[tuple[Array, Array]]:
        """Return, for each piece, every row's raw column and its value there."""
        located = [(piece.columns.take(cells), m) for piece, cells, m in self._pieces()]
        return [(columns, _times(1.0 * (columns >= 0), m)) for columns, m in located]

    def quadratic(self, form: Array) -> Array:
        """Return xᵀAx for each row x, given `design.raw_form(A)`."""
        dense = self.basis.dense_columns
        entries = self._entries()
        total = quadratic_forms(form[np.ix_(dense, dense)], self.dense)
        for columns, values in entries:
            total += 2 * values * np.einsum("ij,ij->j", form[dense].take(columns, 1), self.dense)
        for a, b in itertools.combinations_with_replacement(entries, 2):
            total += form[a[0], b[0]] * a[1] * b[1] * (1 if a is b else 2)
        return total

    def tdot_by_group(self, v: Array, groups: Array, count: int) -> sparse.csr_array:
        """Return Xᵀv within each of `count` groups, in a row, given the group of each row."""
        width = len(self.basis.raw_extent)
        entries = len(self.dense) + len(self.basis.layout.pieces)
        if count * width > len(self) * entries:  # most of the result is 0
            members = sparse.csc_array((v, groups, np.arange(len(v) + 1)), (count, len(v)))
            return members.tocsr() @ self.sparse()
        sums = np.zeros((count, width + 1))  # the spare last place takes the reference cells
        for column, values in zip(self._dense_columns, self.dense, strict=True):
            sums[:, column] = np.bincount(groups, values * v, count)
        for piece, cells, multiplier in self._pieces():
            size = len(piece.columns)
            table = np.bincount(groups * size + cells, _times(v, multiplier), count * size)
            sums[:, piece.columns] = table.reshape(count, size)
        return sparse.csr_array(self.basis.working(sums[:, :-1]))

    def sparse(self, scale: Array | float = 1.0) -> sparse.csr_array:
        """Return the working columns as a sparse matrix, with each row scaled."""
        dense = self.basis.dense_columns
        entries = self._entries()
        spread = np.broadcast_to(dense[:, None], self.dense.shape)
        columns = np.vstack([spread, *(np.maximum(columns, 0) for columns, _ in entries)])
        values = np.vstack([self.dense, *(values for _, values in entries)]) * scale
        starts = np.arange(len(self) + 1) * len(values)
        shape = len(self), len(self.basis.raw_extent)
        return self.basis.working(
            sparse.csr_array((values.T.ravel(), columns.T.ravel(), starts), shape)
        )


@dataclass(frozen=True)
class Gram:
    """XᵀWX of some rows. Blocks add their small parts, and the square matrix is built once."""

    basis: WorkingBasis
    sums: list[Array]

    def __add__(self, other: "Gram") -> "Gram":
        return Gram(self.basis, [a + b for a, b in zip(self.sums, other.sums, strict=True)])

    def matrix(self) -> Array:
        basis = self.basis
        corner, *by_piece = self.sums
        if not by_piece:
            return basis.working(basis.working(corner).T)
        dense = basis.dense_columns
        size = len(basis.raw_extent) + 1  # the spare last place takes the reference cells
        gram = np.zeros((size, size))
        gram[dense[:, None], dense] = corner
        basis.layout.bundles.fill(gram, dense, by_piece)
        return basis.working(basis.working(gram[:-1, :-1]).T)


def _times(values: Array, multiplier: Array | None) -> Array:
    return values if multiplier is None else values * multiplier


@functools.lru_cache(8)
def _ones_and_starts(rows: int, entries: int) -> tuple[Array, Array]:
    """Return the parts of a sparse matrix that all blocks of one shape can share."""
    return np.ones(rows * entries), np.arange(rows + 1, dtype=np.int32) * np.int32(entries)
