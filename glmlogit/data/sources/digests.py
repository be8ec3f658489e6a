"""Checksums which show that a Dask DataFrame, computed again, has the rows that it had before."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import add
from glmlogit.data.columns import Column, Columns, Dates, Factor
from glmlogit.errors import DataError

ODD = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio, which spreads bits well
MODULUS = 2**64


@dataclass(frozen=True)
class Digest:
    """Sums, modulo 2⁶⁴, of the hashes of some rows. The digests of partitions add up.

    `contents` has a sum under each column's name, to compare passes that read different columns,
    and under the tuple of all names a sum for whole rows. Neither depends on the rows' order, which
    Dask's shuffles don't keep, nor on the partitions, which Dask joins differently for each choice
    of columns. `order` has a sum that depends on both, under the tuple of names.
    """

    contents: dict[Hashable, int] = field(default_factory=dict)
    order: dict[Hashable, int] = field(default_factory=dict)

    @classmethod
    def of(cls, tables: list[Columns], partition: int = 0) -> "Digest":
        names = tuple(tables[0].columns)
        sums = np.zeros(len(names) + 2, np.uint64)
        start = (partition << 32) + 1
        for table in tables:
            sums += _sums(table, start)
            start += len(table)
        *contents, order = sums.tolist()
        return cls(dict(zip([*names, names], contents, strict=True)), {names: order})

    def __add__(self, other: "Digest") -> "Digest":
        return Digest(add(self.contents, other.contents), add(self.order, other.order))


def _sums(table: Columns, start: int) -> Array:
    """Return the sums of each column's hashes, of the rows', and of the rows' times position."""
    rows = np.ones(len(table), np.uint64)
    sums = []
    for column in table.columns.values():
        hashes = _hashes(column)
        sums.append(hashes.sum())
        rows += hashes
        rows *= ODD
    rows ^= rows >> np.uint64(32)
    places = np.arange(start, start + len(table), dtype=np.uint64)
    return np.array([*sums, rows.sum(), rows @ places], np.uint64)


def _hashes(column: Column) -> Array:
    """Return a number for each value, which doesn't depend on the type that it is stored in."""
    if isinstance(column, Factor):
        labels = np.array([str(level) for level in column.levels], object)
        return column.spread(pd.util.hash_array(labels, categorize=False), 0, np.uint64)
    values = column.days() if isinstance(column, Dates) else column
    # Small whole numbers differ only in a float's top bits, where sums would overflow.
    return values.astype(float, copy=False).view(np.uint64).byteswap()


@dataclass
class FirstDigest:
    """The digest of each column when first read. `ordered` is set once a result needs one order."""

    first: Digest = field(default_factory=Digest)
    ordered: bool = False

    def check(self, now: Digest, ordered: bool) -> None:
        """Compare the digest of a whole pass with those before it."""
        if changed := _differing(self.first.contents, now.contents):
            where = f" in column {changed[0]!r}" if isinstance(changed[0], str) else ""
            raise DataError(
                f"The Dask DataFrame has changed{where} since it was first read, so a result would "
                "blend old rows with new. If its files have changed, read them again. If it is "
                "computed with random numbers, call .persist() first."
            )
        if (ordered or self.ordered) and _differing(self.first.order, now.order):
            raise DataError(
                "The rows of the Dask DataFrame come in another order each time it is computed, as "
                "after a merge, and this result needs one order. Call .persist() on the DataFrame, "
                "and fit again."
            )
        self.first = Digest(now.contents | self.first.contents, now.order | self.first.order)
        self.ordered |= ordered


def _differing(a: dict[Hashable, int], b: dict[Hashable, int]) -> list[Hashable]:
    return [key for key in a if key in b and (a[key] - b[key]) % MODULUS]
