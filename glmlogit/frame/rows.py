"""The complete rows, and which columns' missing values left out the others."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.data.columns import Columns, missing_rows
from glmlogit.data.labels import Naming
from glmlogit.errors import DataError, counted, listing
from glmlogit.formula.evaluate import Evaluator, union
from glmlogit.formula.names import columns_of
from glmlogit.formula.syntax import Node


@dataclass(frozen=True)
class Selection:
    """A part's complete rows, the labels of the others, and their missing values by column."""

    table: Columns
    dropped: pd.Index | None
    missing: dict[str, int]

    @property
    def dropped_count(self) -> int:
        return 0 if self.dropped is None else len(self.dropped)


def complete_rows(evaluator: Evaluator, nodes: list[Node], table: Columns) -> Selection:
    """Return the rows in which every node has a value."""
    masks = [evaluator.missing(node, table) for node in nodes]
    missing = union(masks)
    if missing is None or not missing.any():
        return Selection(table, None, {})
    rows = np.flatnonzero(missing)
    dropped = table.take(rows)
    causes: dict[str, Any] = {}  # a gap counts only where it makes a node missing
    for node, mask in zip(nodes, masks, strict=True):
        if mask is None:
            continue
        for name in columns_of(node):
            if (gaps := missing_rows(dropped[name])) is not None:
                causes[name] = causes.get(name, False) | (gaps & mask[rows])
    counts = {name: int(gaps.sum()) for name, gaps in causes.items() if gaps.any()}
    return Selection(table.take(~missing), dropped.index, counts)


@dataclass(frozen=True)
class RowCounts:
    """`missing` counts the dropped rows by column. A row can count under several."""

    rows: int
    dropped: int
    missing: dict[str, int]
    fractional_weights: bool
    further_cells: int = 0

    @property
    def of_data(self) -> int:
        """The data's rows. `rows` are more where each class's count is fitted as a row."""
        return self.rows - self.further_cells


def missing_by_column(missing: dict[str, int], named: Naming = str) -> str:
    ranked = sorted(missing.items(), key=lambda item: -item[1])
    counts = [f"{named(name)} ({count:,})" for name, count in ranked]
    return listing(counts, 8, quote=False) or "a term"


def check_rows(counts: RowCounts, strict: bool) -> None:
    """Refuse data with no usable row or, if `strict`, with any missing value."""
    if counts.dropped and strict:
        raise DataError(
            f"Values are missing in {counted(counts.dropped, 'row')}: "
            f"{missing_by_column(counts.missing)}. Fill them in, or use missing='drop' to leave "
            "those rows out."
        )
    if counts.dropped and not counts.rows:
        raise DataError(
            f"No row is complete. Values are missing in {missing_by_column(counts.missing)}."
        )
    if not counts.rows:
        raise DataError("The data has no rows, or none with a weight and trials above zero.")
