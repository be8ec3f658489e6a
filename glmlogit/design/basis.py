"""The columns that the solver works with.

Three sets of columns appear. The *model's* are the ones that the user reads, with coefficients β.
The *raw* ones are stored: centred numbers, and factor cells. The *working* ones, with coefficients
θ, are those that the solver sees: independent, well-conditioned combinations of the raw ones. On
ordinary data the three differ only by the centring.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from glmlogit.compute.linalg import Array, generic_weights
from glmlogit.design.layout import ColumnLayout


@dataclass(frozen=True)
class WorkingBasis:
    """What turns the columns of any block into the working columns."""

    layout: ColumnLayout
    centre: Array  # of each dense column
    raw_extent: Array  # no raw column is ever larger than this, in absolute value
    to_raw: sparse.csc_array | None = None  # raw by working columns; None is the identity
    to_model: sparse.csc_array | None = None  # centred model columns by working columns
    mixes: tuple[Array, ...] = ()  # each adds dense columns, mixed from the raw ones before it
    aliased: Array = field(default_factory=lambda: np.zeros(0, int))
    null: sparse.csc_array | None = None  # for each aliased column, centred ones that cancel
    rounding: float = 1e-10  # values that agree this closely are tied

    @cached_property
    def size(self) -> int:
        return self.layout.size if self.to_raw is None else self.to_raw.shape[1]

    @cached_property
    def dense_columns(self) -> Array:
        added = np.arange(self.layout.size, len(self.raw_extent))
        return np.concatenate([self.layout.dense_raw, added])

    @cached_property
    def extent(self) -> Array:
        """A bound on each working column."""
        return self.raw_extent if self.to_raw is None else self.raw_extent @ abs(self.to_raw)

    @property
    def mixed(self) -> Array:
        """Marks the working columns that replace nearly collinear ones."""
        return self.working(1.0 * (np.arange(len(self.raw_extent)) >= self.layout.size)) != 0

    @cached_property
    def is_level(self) -> Array:
        """Marks the working columns that indicate a factor's level, or contrast such levels."""
        numeric = np.ones(len(self.raw_extent))
        numeric[self.layout.level_columns] = 0
        return (numeric if self.to_raw is None else numeric @ abs(self.to_raw)) == 0

    def raw(self, theta: Array) -> Array:
        """Return raw coefficients for working ones, along the last axis."""
        return theta if self.to_raw is None else (self.to_raw @ theta.T).T

    def working(self, sums: Array) -> Array:
        """Return sums over working columns for sums over raw ones, along the last axis."""
        return sums if self.to_raw is None else sums @ self.to_raw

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
        contrasts = self.layout.contrasts
        size = self.layout.size
        null = self.null if contrasts is None else contrasts @ self.null
        blend = generic_weights(null.shape[1])
        probe = null @ (blend / (self.raw_extent[:size] @ abs(null)))
        return np.r_[probe, np.zeros(len(self.raw_extent) - size)]

    def raw_form(self, matrix: Array) -> Array:
        """Return the matrix that `DesignMatrix.quadratic` needs, for one on the working columns."""
        return self.raw(self.raw(matrix).T)

    @cached_property
    def all_dense(self) -> "WorkingBasis":
        """The same columns, with all of them stored as dense."""
        size = self.layout.size
        layout = ColumnLayout(
            dense=[],
            dense_raw=np.arange(size),
            dense_model=np.arange(0),
            groupings=[],
            multipliers=[],
            pieces=[],
            size=size,
            contrasts=self.layout.contrasts,
            intercept=False,
            levels={},
            level_columns=self.layout.level_columns,
        )
        return replace(self, layout=layout)

    def eta_bound(self, theta: Array) -> float:
        """Return a bound on |X @ θ| over all rows."""
        sizes = np.append(abs(self.raw(theta)) * self.raw_extent, 0)
        by_piece = sum(sizes[piece.columns].max() for piece in self.layout.pieces)
        return float(sizes[self.dense_columns].sum() + by_piece)
