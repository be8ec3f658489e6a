"""A sample of the rows for plotting, which is the same every time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Column, Columns, Factor, as_series
from glmlogit.data.sources import open_data
from glmlogit.frame import cells

GOLDEN = (5**0.5 - 1) / 2


def spread(rows: int, share: float) -> Array:
    """Mark this share of the rows, by a golden-ratio sequence: every k-th could match a cycle."""
    return np.arange(rows) * GOLDEN % 1 < share


@dataclass(frozen=True)
class Thinned:
    """The rows that were kept, out of `total`."""

    frame: pd.DataFrame
    total: int

    @property
    def tables(self) -> Source[Columns]:
        return open_data(self.frame).tables(list(self.frame))

    @property
    def is_whole(self) -> bool:
        return len(self.frame) == self.total

    def __str__(self) -> str:
        return f"{len(self.frame):,} of {self.total:,} rows"


def thin(tables: Source[Columns], columns: Sequence[str], most: int) -> Thinned:
    """Return these columns on about `most` of the rows."""
    total = tables.total(len)

    def of_table(table: Columns) -> list[pd.DataFrame]:
        kept = table.take(spread(len(table), most / total))
        if not len(kept):
            return []
        names = [*columns, cells.CLASS, cells.COUNT] if cells.are_cells(table) else columns
        return [pd.DataFrame({name: _series(kept[name]) for name in names})]

    return Thinned(pd.concat(tables.total(of_table), ignore_index=True), total)


def _series(column: Column) -> pd.Series:
    """Return the column as a Series. A categorical of numbers must stay a factor."""
    if isinstance(column, Factor) and column.origin in ("category", "ordered"):
        ordered = column.origin == "ordered"
        return pd.Series(pd.Categorical.from_codes(column.codes, list(column.levels), ordered))
    return as_series(column)
