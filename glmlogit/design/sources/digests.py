"""Checksums which show that a partition, computed again, has the rows that it had before."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from glmlogit.columns import Column, Dates, Factor, Table
from glmlogit.errors import DataError
from glmlogit.linalg import Array

ODD = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio, which spreads bits well


@dataclass(frozen=True)
class Digest:
    """`contents` doesn't depend on the rows' order, which Dask's shuffles don't keep.

    It holds a sum for each column, to compare passes that read different columns, and one for
    whole rows, which changes if values change places within a column.
    """

    contents: dict[Hashable, int]
    order: dict[Hashable, int]

    @classmethod
    def of(cls, tables: list[Table]) -> "Digest":
        names, start = tuple(tables[0].columns), 1
        sums = np.zeros(len(names) + 2, np.uint64)
        for table in tables:
            sums += _sums(table, start)
            start += len(table)
        *contents, order = sums.tolist()
        return cls(dict(zip([*names, names], contents, strict=True)), {names: order})


def _sums(table: Table, start: int) -> Array:
    rows, sums = np.ones(len(table), np.uint64), []
    for column in table.columns.values():
        bits = _bits(column)
        sums.append(bits.sum())
        rows += bits
        rows *= ODD
    rows ^= rows >> np.uint64(32)
    places = np.arange(start, start + len(table), dtype=np.uint64)
    return np.array([*sums, rows.sum(), rows @ places], np.uint64)


def _bits(column: Column) -> Array:
    if isinstance(column, Factor):
        labels = np.array([str(level) for level in column.levels], object)
        return column.spread(pd.util.hash_array(labels, categorize=False), 0, np.uint64)
    if isinstance(column, Dates):
        return pd.util.hash_pandas_object(column.values, index=False).to_numpy()
    # Small whole numbers differ only in a float's top bits, where sums would overflow.
    return column.astype(float, copy=False).view(np.uint64).byteswap()


@dataclass
class Ledger:
    """What each partition held when first seen. Order counts once results by row rely on it."""

    seen: dict[int, Digest] = field(default_factory=dict)
    ordered: bool = False

    def check(self, digests: dict[int, Digest], ordered: bool) -> None:
        for number, now in digests.items():
            before = self.seen.get(number, now)
            if _differ(before.contents, now.contents):
                raise DataError(
                    f"Partition {number} of the Dask DataFrame has changed since it was first "
                    "read, so a result would blend old rows with new. If its files have changed, "
                    "read them again. If it is computed with random numbers, call .persist() first."
                )
            if (ordered or self.ordered) and _differ(before.order, now.order):
                raise DataError(
                    f"The rows of partition {number} of the Dask DataFrame come in another order "
                    "each time it is computed, as after a merge, and this result needs one order. "
                    "Call .persist() on the DataFrame, and fit again."
                )
            self.seen[number] = Digest(now.contents | before.contents, now.order | before.order)
        self.ordered |= ordered


def _differ(a: dict[Hashable, int], b: dict[Hashable, int]) -> bool:
    return any(a[key] != b[key] for key in a.keys() & b.keys())
