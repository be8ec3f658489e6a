"""Data in memory: pandas, polars and Arrow."""

import copy
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_number

from glmlogit.compute.sums import Checked, Memory, Source
from glmlogit.compute.threads import current_call, ordered_map
from glmlogit.data.columns import Column, Columns, Factor, as_series
from glmlogit.data.parts import MIN_WORK_FOR_THREADS, join_columns, join_labels, split
from glmlogit.data.reading import read_arrow, read_column
from glmlogit.data.sources import snapshots
from glmlogit.data.sources.base import Dataset, positions
from glmlogit.errors import DataError, listing

MAX_COPIED = 2_000_000  # values; a fit keeps its own copy of a whole frame up to this size,
MAX_COPIED_NUMBERS = 8_000_000  # and of the model's numeric columns up to this one
MAX_TASKS = 16  # handing a thread one short column costs more than the work on it


class Frame(Dataset):
    """A table in memory. A column is converted only when a model asks for it.

    `stored[position]` is a column as pandas, polars or Arrow holds it. `owned` holds the columns
    that no one else can write to, already read, and `checksums` guards those still shared.
    """

    def __init__(
        self,
        stored: Any,
        names: Mapping[str, list[int]],
        index: pd.Index,
        categorical: Collection[str] = (),
    ) -> None:
        self.stored = stored
        self.names = names
        self.index = index
        self.in_index = [str(name) for name in index.names if name is not None]
        self.categorical = categorical
        self.owned: Mapping[str, Column] = {}
        self.checksums: Mapping[int, int] | None = None  # None until a snapshot is taken
        self.checked_in: dict[int, object] = {}  # the call that last compared each checksum

    @classmethod
    def of_pandas(cls, frame: pd.DataFrame) -> "Frame":
        stored = frame.copy(deep=False)
        stored.columns = pd.RangeIndex(frame.shape[1])
        data = cls(stored, positions(frame.columns.tolist()), stored.index)
        data.attrs = stored.attrs
        stored.attrs = {}  # or pandas would copy them for every column that is read
        return data

    @classmethod
    def of_polars(cls, frame: Any) -> "Frame":
        return cls(frame.get_columns(), positions(frame.columns), pd.RangeIndex(frame.height))

    @classmethod
    def of_arrow(cls, table: Any) -> "Frame":
        import pyarrow as pa

        names, described = arrow_columns(table.schema)
        categorical = {name for name in names if is_categorical(described.get(name))}
        return cls(pa.table(table).columns, names, pd.RangeIndex(table.num_rows), categorical)

    @classmethod
    def of_dataset(cls, dataset: Dataset, columns: list[str]) -> "Frame":
        """Return data in memory as it is. Of any other, read these columns into memory."""
        if isinstance(dataset, Frame):
            return dataset
        tables = dataset.tables(columns)
        tables.check_room(8 * len(columns) * tables.total(len), "Reading the rows into memory")
        parts = list(tables.map(lambda table: table.assign({})))
        joined = {x: join_columns([part[x] for part in parts], keep_unused=True) for x in columns}
        frame = pd.DataFrame({name: _as_typed_series(column) for name, column in joined.items()})
        return cls.of_pandas(frame.set_axis(join_labels([part.index for part in parts])))

    def to_pandas(self) -> pd.DataFrame:
        """Return the user's own frame if it was kept whole, and otherwise the columns as read."""
        if isinstance(self.stored, pd.DataFrame):
            places = {at: name for name, places in self.names.items() for at in places}
            return self.stored.rename(columns=places)
        names = [name for name, places in self.names.items() if len(places) == 1]
        return pd.DataFrame({name: self._series(name) for name in names}).set_axis(self.index)

    def _series(self, name: str) -> pd.Series:
        stored = None if name in self.owned else self.stored[self.position(name)]
        if isinstance(stored, pd.Series):
            return stored.reset_index(drop=True)
        return _as_typed_series(self.column(name))

    def with_columns(self, columns: Mapping[str, Column]) -> "Frame":
        """Return the data with these columns, which no one else holds, replaced or added."""
        frame = copy.copy(self)
        frame.owned = {**self.owned, **columns}
        frame.names = {**self.names, **{name: [] for name in columns if name not in self.names}}
        return frame

    def tables(self, columns: list[str]) -> Source[Columns]:
        self._check_unchanged(columns)
        parts = split(self._each(self._read, columns), self.index)
        if self._shared(columns):
            return Checked(parts, partial(self._check_unchanged, columns))
        return Memory(parts)

    def _each(self, function: Callable[[Any], Any], keys: Iterable[Any]) -> dict[Any, Any]:
        keys = list(keys)
        if len(self.index) * len(keys) <= MIN_WORK_FOR_THREADS:
            return {key: function(key) for key in keys}
        size = math.ceil(len(keys) / MAX_TASKS)
        batches = [keys[start : start + size] for start in range(0, len(keys), size)]
        results = ordered_map(lambda batch: list(map(function, batch)), batches)
        return dict(zip(keys, chain.from_iterable(results), strict=True))

    def column(self, name: str) -> Column:
        self._check_unchanged([name])
        return self._read(name)

    def _read(self, name: str) -> Column:
        if name in self.owned:
            return self.owned[name]
        stored = self.stored[self.position(name)]
        if isinstance(stored, pd.Series):
            return read_column(stored, name)
        return read_arrow(stored, name, name in self.categorical)

    def _shared(self, columns: list[str]) -> dict[int, str]:
        """Return the names, by position, of those columns that only a checksum guards."""
        if not self.checksums:
            return {}
        names = {self.position(name): name for name in columns if name not in self.owned}
        return {at: name for at, name in names.items() if at in self.checksums}

    def _check_unchanged(self, columns: list[str]) -> None:
        """Compare the checksums of the shared columns, once in each of the user's calls."""
        call = current_call()
        shared = self._shared(columns)
        due = [at for at in shared if self.checked_in.get(at) is not call]
        for at, checksum in self._checksums(due).items():
            if self.checksums and checksum != self.checksums[at]:
                raise DataError(
                    f"Column {shared[at]!r} has been changed in place since the model was fitted, "
                    "so a result would blend old values with new. Fit again, as with "
                    "fit.update(data=...)."
                )
            self.checked_in[at] = call

    def _checksums(self, positions: list[int]) -> dict[int, int]:
        return self._each(lambda at: snapshots.checksum(self.stored[at]), positions)

    def snapshot(self, columns: list[str]) -> Dataset:
        frame = copy.copy(self)
        if self.checksums is None:
            frame.index = self.index.copy(deep=True)
        is_small = len(self.index) * len(self.names) <= MAX_COPIED
        if is_small and _copies_whole(self.stored):
            frame.stored = self.stored.copy()
            frame.checksums = {}
            return frame
        if self.checksums is None:
            places = [at[0] for name, at in self.names.items() if name not in self.owned]
            frame.stored = {at: snapshots.unwrapped(self.stored[at]) for at in places}
        wanted = frame._worth_copying([name for name in columns if name not in self.owned])
        frame._check_unchanged(wanted)
        copies = self._each(lambda name: snapshots.copied(frame._read(name)), wanted)
        frame.owned = {**self.owned, **copies}
        if self.checksums is None:
            frame._guard_the_rest(copy_all=is_small)
        return frame

    def _worth_copying(self, columns: list[str]) -> list[str]:
        """A fit's design holds its numbers too, so a copy of very many would double its size."""
        labels = [x for x in columns if not snapshots.is_numeric(self.stored[self.position(x)])]
        numbers = len(self.index) * (len(columns) - len(labels))
        return columns if numbers <= MAX_COPIED_NUMBERS else labels

    def _guard_the_rest(self, copy_all: bool) -> None:
        """Take a checksum of each numeric column that is not owned, and detach the others."""
        rest = {at[0]: self.stored[at[0]] for x, at in self.names.items() if x not in self.owned}
        shared = {at: x for at, x in rest.items() if not copy_all and snapshots.is_numeric(x)}
        others = {at: snapshots.detached(x) for at, x in rest.items() if at not in shared}
        self.stored = shared | others
        self.checksums = self._checksums(list(shared))
        self.checked_in = dict.fromkeys(shared, current_call())

    def with_column(self, name: str, values: Any) -> Dataset:
        column = read_column(self._in_row_order(name.strip("()"), values), name)
        frame = copy.copy(self)
        frame.owned = {**self.owned, name: snapshots.copied(column)}
        frame.names = {**self.names, name: []}
        return frame

    def _in_row_order(self, role: str, values: Any) -> pd.Series:
        if isinstance(values, pd.Series):
            return self._aligned(role, values)
        if role == "trials" and is_number(values) and str(values) not in self.names:
            return pd.Series(np.full(len(self.index), values))
        values = _as_pandas(role, values)
        if (shape := _shape(values)) != (len(self.index),):
            raise DataError(
                f"{role} must name a column, or hold one value for each of the "
                f"{len(self.index):,} rows; its shape is {shape}."
            )
        if np.ma.isMaskedArray(values):
            return pd.Series(np.array(values)).mask(np.ma.getmaskarray(values))
        if isinstance(values, list | tuple | pd.api.extensions.ExtensionArray):
            return pd.Series(values)  # numpy would turn a NaN among text into "nan"
        return pd.Series(np.asarray(values))

    def _aligned(self, role: str, values: pd.Series) -> pd.Series:
        if values.index.equals(self.index):
            return values
        if not values.index.is_unique:
            raise DataError(
                f"{role} can't be aligned with the data: its index has repeated labels."
            )
        comparable = values.index.nlevels == self.index.nlevels
        absent = self.index[~self.index.isin(values.index)] if comparable else self.index
        if len(absent):
            raise DataError(
                f"{role} is aligned with the data on the index, but has no value for the rows "
                f"{listing(absent.tolist())}. To match by position, pass {role}.to_numpy()."
            )
        return values.reindex(self.index)


def _as_typed_series(column: Column) -> pd.Series:
    """Return a series that reads as this column again."""
    if isinstance(column, Factor) and column.has_own_order:
        dtype = pd.CategoricalDtype(list(column.levels), column.origin == "ordered")
        return pd.Series(pd.Categorical.from_codes(column.codes, dtype=dtype))
    return pd.Series(column) if isinstance(column, np.ndarray) else as_series(column)


def _shape(values: Any) -> Any:
    if hasattr(values, "compute"):
        return "unknown until you call its .compute()"
    try:
        return np.shape(values)
    except ValueError:
        return "ragged"


def _as_pandas(name: str, values: Any) -> Any:
    """Return an Arrow or polars column as a pandas array, and anything else as it is."""
    library = type(values).__module__.partition(".")[0]
    if library not in ("pyarrow", "polars") or not hasattr(values, "null_count"):
        return values
    if hasattr(values, "columns"):  # a whole table, which the caller refuses by its shape
        return values
    from glmlogit.data.arrow import to_series

    array = to_series(values, name).array
    if isinstance(array, pd.Categorical) and not array.ordered:  # no one chose a dictionary's order
        return array.reorder_categories(array.categories.sort_values())
    return array


def _copies_whole(stored: Any) -> bool:
    """pandas' deep copy passes over Arrow-backed columns, though numpy's memory may lie behind."""
    return isinstance(stored, pd.DataFrame) and not any(
        isinstance(dtype, pd.ArrowDtype) for dtype in stored.dtypes.to_numpy()
    )


def arrow_columns(schema: Any) -> tuple[dict[str, list[int]], dict[str, Any]]:
    """Return the columns' positions, without a stored index, and pandas' record of each column."""
    record = schema.pandas_metadata or {"index_columns": [], "columns": []}
    names = {n: at for n, at in positions(schema.names).items() if n not in record["index_columns"]}
    return names, {column.get("field_name", column["name"]): column for column in record["columns"]}


def is_categorical(described: Mapping[str, Any] | None) -> bool:
    return described is not None and described["pandas_type"] == "categorical"


def from_series(series: pd.Series, needed: Collection[str]) -> pd.DataFrame:
    """Read a Series as one row, such as `data.iloc[0]`, unless it is the one column needed."""
    if list(needed) == [str(series.name)] and str(series.name) not in map(str, series.index):
        return series.to_frame()
    label = 0 if series.name is None else series.name
    return pd.DataFrame([series.tolist()], pd.Index([label]), series.index)


def from_mapping(columns: Mapping[Any, Any]) -> pd.DataFrame:
    columns = {name: _as_pandas(str(name), values) for name, values in columns.items()}
    single = not any(map(pd.api.types.is_list_like, columns.values()))
    try:
        return pd.DataFrame(columns, index=[0] if single else None)
    except (ValueError, TypeError, OverflowError) as error:
        sizes = [f"{name} ({len(v)})" for name, v in columns.items() if hasattr(v, "__len__")]
        raise DataError(
            f"The columns {listing(sizes, 8, False)} don't make a table: {error}."
        ) from None
