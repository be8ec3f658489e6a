"""Parquet files, read a few blocks at a time on every pass. Rows are labelled by position."""

import functools
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from glmlogit.columns import Column, Dates, Factor, Table, as_factor, read_arrow
from glmlogit.design.sources.base import Compute, Dataset, Wrap
from glmlogit.design.sources.files import File, Run
from glmlogit.design.sources.frames import arrow_columns, split
from glmlogit.design.sources.paths import find_files, key_column
from glmlogit.design.sources.stored import Stored, blank_like, is_blank
from glmlogit.errors import DataError
from glmlogit.progress import tracked
from glmlogit.sums import add
from glmlogit.threads import ordered_map

KINDS = {Factor: "labels", Dates: "dates", np.ndarray: "numbers"}


class ParquetData(Dataset):
    """The files that a path matched when it was opened. Those added later are not part of it."""

    def __init__(self, path: str) -> None:
        found = find_files(path)
        self.files = _with_keys(_inspected(list(found)), list(found.values()))
        self.rows = sum(len(run.rows) for file in self.files for run in file.runs)
        self.names: dict[str, list[int]] = {}
        self.categorical: set[str] = set()
        for file in self.files:
            names, categorical = arrow_columns(file.schema)
            self.names |= names | {key: [0] for key in file.keys}
            self.categorical |= categorical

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
        readers = [_Reader.of(name, filled, name in self.categorical) for name in columns]
        return _Tables(filled, readers, self.progress)

    def by_row(self, columns: list[str], compute: Compute, wrap: Wrap) -> Any:
        tables = self.tables(columns)
        width = np.prod(compute(tables.empty())[0].shape[:-1], dtype=int)
        tables.check_room(8 * int(width) * self.rows, "A prediction for each row")
        return super().by_row(columns, compute, wrap)


def _inspected(paths: list[str]) -> list[File]:
    files: list[File] = []
    start = 0
    for path in paths:
        file = File.inspect(path, start)
        if files and file.schema.equals(files[-1].schema, check_metadata=True):
            file = replace(file, schema=files[-1].schema)  # thousands of copies would add up
        files.append(file)
        start = file.runs[-1].rows.stop if file.runs else start
    return files


def _with_keys(files: list[File], keys: list[dict[str, str | None]]) -> list[File]:
    """Give each file its folders' keys, where it has no column of that name."""
    stored = (files[0].schema.pandas_metadata or {}).get("columns", [])
    text = {
        column["field_name"]
        for column in stored
        if column["pandas_type"] == "unicode" or column["numpy_type"] in ("str", "string")
    }
    columns = {
        name: key_column([own.get(name) for own in keys], name in text)
        for name in {name for own in keys for name in own}
    }
    return [
        replace(file, keys={k: columns[k][i] for k in own if k not in file.schema.names})
        for i, (file, own) in enumerate(zip(files, keys, strict=True))
    ]


@dataclass(frozen=True)
class _Reader:
    """Reads one column as the same kind in every file: that of `example`, from the file `path`."""

    name: str
    categorical: bool
    example: Column
    path: str

    @classmethod
    def of(cls, name: str, files: list[File], categorical: bool) -> "_Reader":
        reader = cls(name, categorical, np.zeros(0), "")
        if not (file := next((file for file in files if file.has_values(name)), None)):
            return reader
        kind = file.keys[name].type if name in file.keys else file.schema.field(name).type
        return replace(reader, example=reader._read(_example(kind), False), path=file.path)

    def __call__(self, file: File, batch: pa.Table) -> Column:
        if self.name in file.keys:
            column = self._read(pa.repeat(file.keys[self.name], 1), False)
            column = column[np.zeros(batch.num_rows, np.intp)]
        else:
            column = self._read(batch[self.name], file.holds_text(self.name))
        if is_blank(column):
            return blank_like(self.example, len(column))
        if self.path and type(column) is not type(self.example):
            raise DataError(
                f"Column {self.name!r} holds {KINDS[type(self.example)]} in {self.path!r}, but "
                f"{KINDS[type(column)]} in {file.path!r}. Give it the same type in every file."
            )
        return column

    def _read(self, array: Any, coded_text: bool) -> Column:
        is_number = pa.types.is_floating(array.type) or pa.types.is_integer(array.type)
        if coded_text and len(array.chunk(0).dictionary) > len(array):
            array = array.cast(pa.large_string())  # most of the labels belong to other rows
        if is_number:
            column: Column = np.asarray(array)
        else:
            column = read_arrow(array, self.name, self.categorical and not coded_text)
        if self.categorical:  # Parquet keeps a categorical's dictionary only if that is text
            return as_factor(column)
        return (
            replace(column, origin="text") if coded_text and isinstance(column, Factor) else column
        )


def _example(kind: pa.DataType) -> pa.Array:
    """Return an array that is read as this type is. Some types show their kind only in a value."""
    if pa.types.is_dictionary(kind):
        return pa.array([], kind)
    if kind in ("string", "large_string", "string_view", "binary", "large_binary"):
        return pa.array([""])
    if pa.types.is_temporal(kind):
        return pa.array([0], pa.duration("s") if pa.types.is_duration(kind) else pa.timestamp("s"))
    return pa.array([False]) if kind == "bool" else pa.array([0.0])


@dataclass(frozen=True)
class _Tables(Stored[Table]):
    files: list[File]
    readers: list[_Reader]
    progress: bool | None

    def total(self, function: Callable[[Table], Any]) -> Any:
        if not self.files:
            return function(self.empty())
        abandoned = threading.Event()

        def of_run(work: tuple[File, Any, Run]) -> Any:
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

    def empty(self) -> Table:
        columns = {reader.name: blank_like(reader.example, 0) for reader in self.readers}
        return Table(columns, pd.RangeIndex(0))

    def _work(self) -> Iterator[tuple[File, Any, Run]]:
        """Yield each run with its file's footer, which is too large to keep for every file."""
        footer, runs = None, [(file, run) for file in self.files for run in file.runs]
        for file, run in tracked(runs, "Reading", self.progress, "part"):
            footer = file.footer() if run is file.runs[0] else footer
            yield file, footer, run

    def _tables(self, file: File, footer: Any, run: Run) -> Iterator[Table]:
        start = run.rows.start
        stored = [reader.name for reader in self.readers if reader.name not in file.keys]
        for batch in file.read(footer, run, stored):
            columns = {reader.name: reader(file, batch) for reader in self.readers}
            for table in split(columns, pd.RangeIndex(start, start + batch.num_rows)):
                yield replace(table, part=table.labels[0])
            start += batch.num_rows
