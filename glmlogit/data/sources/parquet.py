"""Parquet files, read a few blocks at a time on every pass. Rows are labelled by position."""

import functools
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from glmlogit.compute.progress import tracked
from glmlogit.compute.sums import add
from glmlogit.compute.threads import ordered_map
from glmlogit.data.arrow import to_series
from glmlogit.data.columns import ORDER_LOST, Column, Columns, Dates, Factor, as_factor, blank_like
from glmlogit.data.parts import split
from glmlogit.data.reading import read_arrow
from glmlogit.data.sources.base import Compute, Dataset, WarningOf, Wrap
from glmlogit.data.sources.files import File, RowGroups
from glmlogit.data.sources.frames import arrow_columns, is_categorical
from glmlogit.data.sources.keys import folder_keys, key_column
from glmlogit.data.sources.paths import find_files
from glmlogit.data.sources.stored import Stored, typed_like
from glmlogit.errors import DataError

KINDS = {Factor: "labels", Dates: "dates", np.ndarray: "numbers"}


class ParquetData(Dataset):
    """The files that a path matched when it was opened. Those added later are not part of it."""

    def __init__(self, path: str) -> None:
        root, paths = find_files(path)
        self.files = _with_keys(_inspected(paths), root)
        self.rows = sum(len(run.rows) for file in self.files for run in file.runs)
        self.names: dict[str, list[int]] = {}
        self.categorical: set[str] = set()
        self.ordered: set[str] = set()
        for file in self.files:
            names, described = arrow_columns(file.schema)
            self.names |= names | {key: [0] for key in file.keys}
            categorical = {name for name, column in described.items() if is_categorical(column)}
            self.categorical |= categorical | file.ordered
            self.ordered |= {name for name in categorical if described[name]["metadata"]["ordered"]}
            self.ordered |= file.ordered

    def tables(self, columns: list[str]) -> "_Tables":
        filled = [file for file in self.files if file.runs]
        for name in columns:
            self.position(name)
            for file in filled:
                if name not in file.keys and len(file.schema.get_all_field_indices(name)) != 1:
                    raise DataError(
                        f"{file.path!r} has no column {name!r}, which other files have and the "
                        "model needs. Add the column, or leave the file out."
                    )
        return _Tables(filled, [self._reader(name, filled) for name in columns], self.progress)

    def _reader(self, name: str, files: list[File]) -> "_Reader":
        lost = name in self.ordered and not all(
            file.keeps_order(name) or not file.has_values(name) for file in files
        )
        reader = _Reader(name, name in self.categorical, lost)
        first = next((file for file in files if file.has_values(name)), None)
        return reader if first is None else reader.with_example(first)

    def by_row(
        self, columns: list[str], compute: Compute, wrap: Wrap, warning_of: WarningOf
    ) -> Any:
        tables = self.tables(columns)
        width = np.prod(compute(tables.empty())[0].shape[:-1], dtype=int)
        tables.check_room(8 * int(width) * self.rows, "A prediction for each row")
        return super().by_row(columns, compute, wrap, warning_of)


def _inspected(paths: list[Path]) -> list[File]:
    files: list[File] = []
    start = 0
    for path in paths:
        file = File.inspect(str(path), start)
        if files and file.schema.equals(files[-1].schema, check_metadata=True):
            file = replace(file, schema=files[-1].schema)  # thousands of copies would add up
        files.append(file)
        start = file.runs[-1].rows.stop if file.runs else start
    return files


def _with_keys(files: list[File], root: Path) -> list[File]:
    """Give each file the keys of its folders below the root, unless it has such a column."""
    keys = [folder_keys(Path(file.path).relative_to(root).parent) for file in files]
    _, described = arrow_columns(files[0].schema)
    columns = {
        name: key_column([own.get(name) for own in keys], described.get(name))
        for name in {name for own in keys for name in own}
    }
    return [
        replace(file, keys={k: columns[k].take([i]) for k in own if k not in file.schema.names})
        for i, (file, own) in enumerate(zip(files, keys, strict=True))
    ]


@dataclass(frozen=True)
class _Reader:
    """Reads one column as the same kind in every file: that of `example`, from the file `path`."""

    name: str
    is_categorical: bool  # a factor, whatever type Parquet stores its values in
    order_lost: bool
    example: Column = field(default_factory=lambda: np.zeros(0))
    path: str = ""

    def with_example(self, file: File) -> "_Reader":
        name = self.name
        kind = file.keys[name].type if name in file.keys else file.schema.field(name).type
        return replace(self, example=self._read(_example(kind, name)), path=file.path)

    def __call__(self, file: File, batch: pa.Table) -> Column:
        if self.name in file.keys:
            column = self._read(file.keys[self.name])[np.zeros(batch.num_rows, np.intp)]
        elif file.holds_text(self.name):
            column = self._read_coded_text(batch[self.name])
        else:
            column = self._read(batch[self.name])
        column = typed_like(self.example, column)
        if self.path and type(column) is not type(self.example):
            raise DataError(
                f"Column {self.name!r} holds {KINDS[type(self.example)]} in {self.path!r}, but "
                f"{KINDS[type(column)]} in {file.path!r}. Give it the same type in every file."
            )
        return column

    def _read(self, array: Any) -> Column:
        if pa.types.is_floating(array.type) or pa.types.is_integer(array.type):
            return self._as_saved(np.asarray(array))
        return self._as_saved(read_arrow(array, self.name, self.is_categorical))

    def _read_coded_text(self, array: pa.ChunkedArray) -> Column:
        if len(array.chunk(0).dictionary) > len(array):  # most labels belong to other rows
            array = array.cast(pa.large_string())
        column = read_arrow(array, self.name)
        if isinstance(column, Factor):
            column = replace(column, origin="text")
        return self._as_saved(column)

    def _as_saved(self, column: Column) -> Column:
        if not self.is_categorical:
            return column
        factor = as_factor(column)
        return replace(factor, origin=ORDER_LOST) if self.order_lost else factor


def _example(kind: pa.DataType, name: str) -> pa.Array:
    """Return an array that is read as this type is. Some types show their kind only in a value."""
    if pa.types.is_dictionary(kind) or to_series(pa.nulls(0, kind), name).dtype != object:
        return pa.nulls(0, kind) if kind != "bool" else pa.array([False])
    if pa.types.is_time(kind):
        return pa.array([0], pa.time64("us"))
    return pa.array([0.0]) if pa.types.is_decimal(kind) else pa.array([""])


@dataclass(frozen=True)
class _Tables(Stored[Columns]):
    files: list[File]
    readers: list[_Reader]
    progress: bool | None

    def total(self, function: Callable[[Columns], Any]) -> Any:
        if not self.files:
            return function(self.empty())
        abandoned = threading.Event()

        def of_run(work: tuple[File, Any, RowGroups]) -> Any:
            sums = None
            for table in self._tables(*work):
                if abandoned.is_set():  # an error or an interrupt shouldn't wait for a long run
                    break
                sums = add(sums, function(table))
            return sums

        try:
            return functools.reduce(add, ordered_map(of_run, self._work()), None)
        finally:
            abandoned.set()

    def empty(self) -> Columns:
        columns = {reader.name: blank_like(reader.example, 0) for reader in self.readers}
        return Columns(columns, pd.RangeIndex(0))

    def _work(self) -> Iterator[tuple[File, Any, RowGroups]]:
        """Yield each run with its file's footer, which is too large to keep for every file."""
        runs = [(file, run) for file in self.files for run in file.runs]
        footer = None
        for file, run in tracked(runs, "Reading", self.progress, "part"):
            if run is file.runs[0]:
                footer = file.footer()
            yield file, footer, run

    def _tables(self, file: File, footer: Any, run: RowGroups) -> Iterator[Columns]:
        start = run.rows.start
        stored = [reader.name for reader in self.readers if reader.name not in file.keys]
        for batch in file.read(footer, run, stored):
            columns = {reader.name: reader(file, batch) for reader in self.readers}
            for table in split(columns, pd.RangeIndex(start, start + batch.num_rows)):
                yield replace(table, part=table.labels[0])
            start += batch.num_rows
