"""Data in memory: pandas, and Arrow (which polars shares)."""

import copy
import math
from abc import abstractmethod
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_number

from glmlogit.columns import Column, Table, read_arrow, read_column
from glmlogit.design.blocks import BLOCK_ROWS, count_blocks
from glmlogit.design.sources.base import Dataset, positions
from glmlogit.errors import DataError, listing
from glmlogit.sums import Memory, Source
from glmlogit.threads import ordered_map

# From pandas 3, a shallow copy is a snapshot: whoever writes to either side copies first.
_COPY_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3
# A write to the numpy array behind a frame gets past that, so a frame up to this size is copied.
MAX_COPIED = 2_000_000  # values


def split(columns: Mapping[str, Column], index: pd.Index) -> list[Table]:
    """Cut columns into parts of equal size."""
    kinds = [column.dtype.kind for column in columns.values() if isinstance(column, np.ndarray)]
    only_factors = kinds in ([], ["i"], ["u"])  # one column of integers is usually the outcome
    if (count := count_blocks(len(index), len(columns), only_factors)) == 1:
        return [Table(columns, index)]
    step = math.ceil(len(index) / count)
    cuts = [slice(start, start + step) for start in range(0, len(index), step)]
    return [
        Table({name: column[cut] for name, column in columns.items()}, index[cut], part=cut.start)
        for cut in cuts
    ]


class Frame(Dataset):
    """A table in memory, with any columns that were given as values beside it."""

    index: pd.Index
    added: Mapping[str, Column] = {}

    @abstractmethod
    def _read(self, name: str) -> Column: ...

    def tables(self, columns: list[str]) -> Source[Table]:
        def read(name: str) -> Column:
            return self.added[name] if name in self.added else self._read(name)

        each = ordered_map if len(self.index) > 4 * BLOCK_ROWS else map
        return Memory(split(dict(zip(columns, each(read, columns), strict=True)), self.index))

    def with_column(self, name: str, values: Any) -> Dataset:
        frame = copy.copy(self)
        frame.added = {
            **self.added,
            name: read_column(self._in_row_order(name.strip("()"), values), name),
        }
        frame.names = {**self.names, name: []}
        return frame

    def _in_row_order(self, role: str, values: Any) -> pd.Series:
        if isinstance(values, pd.Series):
            return self._aligned(role, values)
        if role == "trials" and is_number(values) and str(values) not in self.names:
            return pd.Series(np.full(len(self.index), values))
        if (shape := _shape(values)) != (len(self.index),):
            raise DataError(
                f"{role} must name a column, or hold one value for each of the "
                f"{len(self.index):,} rows; its shape is {shape}."
            )
        if np.ma.isMaskedArray(values):
            return pd.Series(np.array(values)).mask(np.ma.getmaskarray(values))
        return pd.Series(np.array(values.to_numpy() if hasattr(values, "to_numpy") else values))

    def _aligned(self, role: str, values: pd.Series) -> pd.Series:
        if values.index.equals(self.index):
            return values.copy()
        if not values.index.is_unique:
            raise DataError(
                f"{role} can't be aligned with the data: its index has repeated labels."
            )
        comparable = values.index.nlevels == self.index.nlevels
        if len(absent := self.index[~self.index.isin(values.index)] if comparable else self.index):
            raise DataError(
                f"{role} is aligned with the data on the index, but has no value for the rows "
                f"{listing(absent.tolist())}. To match by position, pass {role}.to_numpy()."
            )
        return values.reindex(self.index)


def _shape(values: Any) -> Any:
    if hasattr(values, "compute"):
        return "unknown until you call its .compute()"
    try:
        return np.shape(values)
    except ValueError:
        return "ragged"


class PandasFrame(Frame):
    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame.copy(deep=frame.size <= MAX_COPIED or not _COPY_ON_WRITE)
        self.names, self.index = positions(frame.columns.tolist()), self.frame.index
        self.frame.columns = pd.RangeIndex(frame.shape[1])  # quicker to look up than names
        self.in_index = [str(name) for name in self.index.names if name is not None]

    def _read(self, name: str) -> Column:
        return read_column(self.frame[self.position(name)], name)


class ArrowFrame(Frame):
    def __init__(self, table: Any) -> None:
        self.table = _copied(table) if math.prod(table.shape) <= MAX_COPIED else table
        self.index = pd.RangeIndex(table.num_rows)
        self.names, self.categorical = arrow_columns(table.schema)

    def _read(self, name: str) -> Column:
        return read_arrow(self.table.column(self.position(name)), name, name in self.categorical)


def _copied(table: Any) -> Any:
    """Return an Arrow table with its own copy of each column that may share numpy's memory."""
    import pyarrow as pa

    def copied(column: Any) -> Any:
        if not (pa.types.is_primitive(column.type) or pa.types.is_dictionary(column.type)):
            return column
        return pa.chunked_array([pa.concat_arrays([part]) for part in column.chunks], column.type)

    return pa.Table.from_arrays(list(map(copied, pa.table(table).columns)), schema=table.schema)


def from_polars(frame: Any) -> Any:
    """Return an Arrow table. Arrow has no 128-bit integers, so those become floats."""
    wide = [name for name, kind in frame.schema.items() if str(kind) in ("Int128", "UInt128")]
    return (frame.cast(dict.fromkeys(wide, float)) if wide else frame).to_arrow()


def arrow_columns(schema: Any) -> tuple[dict[str, list[int]], set[str]]:
    """Return the columns' positions, without a stored index, and those that were categoricals."""
    stored = schema.pandas_metadata or {"index_columns": [], "columns": []}
    names = {n: at for n, at in positions(schema.names).items() if n not in stored["index_columns"]}
    return names, {c["field_name"] for c in stored["columns"] if c["pandas_type"] == "categorical"}


def from_series(series: pd.Series, needed: Collection[str]) -> pd.DataFrame:
    """Read a Series as one row, such as `data.iloc[0]`, unless it is the one column needed."""
    if list(needed) == [str(series.name)] and str(series.name) not in map(str, series.index):
        return series.to_frame()
    label = 0 if series.name is None else series.name
    return pd.DataFrame([series.tolist()], pd.Index([label]), series.index)


def from_mapping(columns: Mapping[Any, Any]) -> pd.DataFrame:
    single = not any(map(pd.api.types.is_list_like, columns.values()))
    try:
        return pd.DataFrame(dict(columns), index=[0] if single else None)
    except (ValueError, TypeError, OverflowError) as error:
        sizes = [f"{name} ({len(v)})" for name, v in columns.items() if hasattr(v, "__len__")]
        raise DataError(
            f"The columns {listing(sizes, 8, False)} don't make a table: {error}."
        ) from None
