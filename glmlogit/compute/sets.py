"""Sums and other reductions within sets of adjacent rows: matched sets, or clusters."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from glmlogit.compute.linalg import Array


@dataclass(frozen=True)
class Sets:
    """Rows that lie one set after another. Rows and sets are on the last axis of every array."""

    starts: Array
    sizes: Array

    @classmethod
    def of(cls, numbers: Array) -> "Sets":
        """Return the sets that runs of equal numbers make."""
        starts = np.flatnonzero(np.diff(numbers, prepend=-1))
        return cls(starts, np.diff(starts, append=len(numbers)))

    def sum(self, by_row: Array) -> Array:
        return np.add.reduceat(by_row, self.starts, axis=-1)

    def summing(self, weights: Array) -> sparse.csr_array:
        """Return the matrix, of sets by rows, that gives each set's weighted sum."""
        rows = len(weights)
        structure = np.arange(rows), np.append(self.starts, rows)
        return sparse.csr_array((weights, *structure), (len(self.starts), rows))

    def max(self, by_row: Array) -> Array:
        return np.maximum.reduceat(by_row, self.starts, axis=-1)

    def min(self, by_row: Array) -> Array:
        return np.minimum.reduceat(by_row, self.starts, axis=-1)

    def by_row(self, by_set: Array) -> Array:
        return np.repeat(by_set, self.sizes, axis=-1)

    def less_first(self, by_row: Array) -> Array:
        """Return each row's difference from the first of its set."""
        return by_row - self.by_row(by_row[..., self.starts])
