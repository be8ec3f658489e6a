"""One Parquet file: read in batches, named in every error, and refused once it has changed."""

import base64
import contextlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from glmlogit.data.parts import BLOCK_ROWS
from glmlogit.errors import DataError

RUN_ROWS = 8 * BLOCK_ROWS  # small row groups are read together, until they have this many rows
BATCH_ROWS, BATCH_VALUES = 4 * BLOCK_ROWS, 2**22  # about the most that a thread decodes at once
BUFFER_BYTES = 2**16  # without a buffer, Arrow loads a whole row group, however large
INT96_UNIT = "us"  # Spark's and Impala's timestamps; nanoseconds would wrap after the year 2262


@dataclass(frozen=True)
class RowGroups:
    """Neighbouring row groups, and their rows' positions in the whole data: one thread's work."""

    groups: list[int]
    rows: range


@dataclass(frozen=True)
class File:
    """A file as it was when first seen.

    `keys` are the columns that its folders' names give. `ordered` names the columns that were saved
    from ordered dictionaries.
    """

    path: str
    stamp: tuple[int, int]
    schema: pa.Schema
    runs: list[RowGroups]
    ordered: set[str]
    keys: Mapping[str, pa.Array]

    @classmethod
    def inspect(cls, path: str, start: int) -> "File":
        """Return the file whose first row has this position."""
        with _named(path):
            stamp = _stamp(path)
            with pq.ParquetFile(path, coerce_int96_timestamp_unit=INT96_UNIT) as opened:
                runs = _runs(opened.metadata, start)
                return cls(path, stamp, opened.schema_arrow, runs, _ordered(opened.metadata), {})

    def footer(self) -> pq.FileMetaData:
        with self._reading():
            return pq.read_metadata(self.path)

    def has_values(self, name: str) -> bool:
        """Return whether the column may hold more than nulls, as far as the footer tells."""
        if name in self.keys:
            return True
        if pa.types.is_null(self.schema.field(name).type):
            return False
        if self.schema.field(name).type.num_fields:  # nested: the footer describes its leaves
            return True
        return any(
            chunk.statistics is None or chunk.statistics.null_count != chunk.num_values
            for chunk in self._chunks(name)
        )

    def keeps_order(self, name: str) -> bool:
        """Return whether a categorical's order survives: only text stored with its dictionary."""
        if name in self.keys or not pa.types.is_dictionary(self.schema.field(name).type):
            return False
        return all(
            chunk.has_dictionary_page or not chunk.num_values for chunk in self._chunks(name)
        )

    def _chunks(self, name: str) -> list[pq.ColumnChunkMetaData]:
        footer = self.footer()
        return [
            footer.row_group(group).column(leaf)
            for leaf in range(footer.num_columns)
            if footer.schema.column(leaf).path == name
            for group in range(footer.num_row_groups)
        ]

    def holds_text(self, name: str) -> bool:
        return name not in self.keys and self.schema.field(name).type in ("string", "large_string")

    def read(self, footer: pq.FileMetaData, run: RowGroups, names: list[str]) -> Iterator[pa.Table]:
        """Yield the run's rows in batches. Text stays coded, as Parquet stores it."""
        size = min(BATCH_ROWS, BATCH_VALUES // max(len(names), 1))
        rows = 0
        with self._reading():
            with pq.ParquetFile(
                self.path,
                metadata=footer,
                read_dictionary=list(filter(self.holds_text, names)),
                buffer_size=BUFFER_BYTES,
                pre_buffer=False,
                coerce_int96_timestamp_unit=INT96_UNIT,
                page_checksum_verification=True,
            ) as opened:
                batches = opened.iter_batches(size, run.groups, names, use_threads=False)
                for table in _joined(batches, size // 2):
                    self.check_unchanged()
                    rows += table.num_rows
                    yield table
            if rows != len(run.rows):
                raise OSError(f"it has {rows:,} rows where its footer promises {len(run.rows):,}")

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        """Check afterwards that the file is unchanged. A change is reported before any error."""
        with _named(self.path):
            try:
                yield
            except Exception:
                self.check_unchanged()
                raise
            self.check_unchanged()

    def check_unchanged(self) -> None:
        if not os.path.exists(self.path) or _stamp(self.path) != self.stamp:
            raise DataError(
                f"{self.path!r} has been changed or removed since it was first read, so a result "
                "would blend old rows with new. Fit again from the path when the files are final."
            ) from None


def _stamp(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


@contextlib.contextmanager
def _named(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError, pa.ArrowException) as error:
        if isinstance(error, MemoryError):
            raise
        raise DataError(
            f"Can't read {path!r} as Parquet: {str(error).strip().rstrip('.')}. Replace the file, "
            "or leave it out with a pattern such as 'folder/*.parquet'."
        ) from None


def _ordered(footer: pq.FileMetaData) -> set[str]:
    """Arrow stores its own schema in the footer, but reads a dictionary of numbers as numbers."""
    stored = (footer.metadata or {}).get(b"ARROW:schema")
    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored))) if stored else []
    return {field.name for field in schema if getattr(field.type, "ordered", False)}


def _runs(footer: pq.FileMetaData, start: int) -> list[RowGroups]:
    runs: list[RowGroups] = []
    for group in range(footer.num_row_groups):
        stop = start + footer.row_group(group).num_rows
        if stop > start:
            last_is_short = bool(runs) and len(runs[-1].rows) < RUN_ROWS
            run = runs.pop() if last_is_short else RowGroups([], range(start, start))
            runs.append(RowGroups([*run.groups, group], range(run.rows.start, stop)))
        start = stop
    return runs


def _joined(batches: Iterator[pa.RecordBatch], least: int) -> Iterator[pa.Table]:
    """Join batches up to `least` rows: Arrow ends one with each row group, however small."""
    held, rows = [], 0
    for batch in batches:
        held.append(batch)
        rows += batch.num_rows
        if rows >= least:
            yield pa.Table.from_batches(held)
            held, rows = [], 0
    if rows:
        yield pa.Table.from_batches(held)
