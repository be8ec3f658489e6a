"""A Dask DataFrame. Its partitions are cut into blocks and summed where they are."""

import contextlib
import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import cloudpickle
import dask
import numpy as np
import pandas as pd
from dask.dataframe.utils import make_meta, meta_nonempty
from dask.delayed import Delayed

from glmlogit.compute.sums import Source, add
from glmlogit.data.columns import Column, Columns
from glmlogit.data.parts import split
from glmlogit.data.reading import read_column
from glmlogit.data.sources import tasks
from glmlogit.data.sources.base import Compute, Dataset, WarningOf, Wrap, positions
from glmlogit.data.sources.digests import Digest, FirstDigest
from glmlogit.data.sources.stored import Stored, typed_like
from glmlogit.errors import GlmError

T = TypeVar("T")
R = TypeVar("R")

MAX_REPLIES = 32  # with more partitions, the workers add neighbours' sums before replying


@dataclass(frozen=True)
class _Graph:
    """Lets a frame pickle even if the user's own steps in it are lambdas."""

    frame: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (cloudpickle.dumps(self.frame),)


def _unpickled(pickled: bytes) -> _Graph:
    return _Graph(cloudpickle.loads(pickled))


class DaskFrame(Dataset):
    """A Dask DataFrame, with the checksums of what has been read from it."""

    def __init__(self, frame: Any) -> None:
        self.graph = _Graph(frame.copy())
        self.labels = frame.columns.tolist()
        self.names = positions(self.labels)
        self.first_digest = FirstDigest()

    def chosen(self, columns: list[str]) -> Any:
        return self.graph.frame[[self.labels[self.position(name)] for name in columns]]

    def tables(self, columns: list[str]) -> Source[Columns]:
        return _Tables(self, columns)

    def by_row(
        self, columns: list[str], compute: Compute, wrap: Wrap, warning_of: WarningOf
    ) -> Any:
        """Return a lazy result, which wraps each partition when it is computed."""
        frame = self.chosen(columns)
        portable = tasks.Portable(partial(_by_row, _examples(frame), compute, wrap, warning_of))
        return frame.map_partitions(
            portable, meta=portable(make_meta(frame)), enforce_metadata=False
        )


def _examples(frame: Any) -> dict[str, Column]:
    """Return a column of the kind that Dask expects under each name."""
    made_up = meta_nonempty(make_meta(frame))
    return {str(label): read_column(series, str(label)) for label, series in made_up.items()}


def _cut(examples: Mapping[str, Column], partition: pd.DataFrame) -> list[Columns]:
    """Return a partition in parts. A column with no values takes the kind that Dask expects."""
    columns = {
        str(label): typed_like(examples[str(label)], read_column(series, str(label)))
        for label, series in partition.items()
    }
    return split(columns, partition.index)


def _by_row(
    examples: Mapping[str, Column],
    compute: Compute,
    wrap: Wrap,
    warning_of: WarningOf,
    partition: pd.DataFrame,
) -> Any:
    values, counts = zip(*map(compute, _cut(examples, partition)), strict=True)
    if warning := warning_of(sum(counts)):
        tasks.warn_user(warning)
    return wrap(np.concatenate(values, axis=-1), partition.index)


class Opened(NamedTuple):
    """A partition's parts, and the digest of the rows that they came from."""

    parts: list[Any]
    digest: Digest


Opener = Callable[[int, Any], Opened]


class Work(NamedTuple):
    """The tasks of a pass: `opener` turns each of the `pieces`, taken from `frame`, into parts."""

    opener: Opener
    pieces: list[Delayed]
    frame: Any


def _open_tables(examples: Mapping[str, Column], number: int, partition: pd.DataFrame) -> Opened:
    tables = [replace(table, part=(number, table.part)) for table in _cut(examples, partition)]
    return Opened(tables, Digest.of(tables, number))


def _reply(
    opener: Opener, function: Callable[[Any], Any], number: int, piece: Any
) -> tuple[Digest | None, list[GlmError], Any]:
    """Return the digest, any error, and the sum: a reply that `add` can join to the others.

    An error travels as a value, so that it arrives as it was raised, and the first one wins.
    """
    try:
        parts, digest = opener(number, piece)
        return digest, [], functools.reduce(add, map(function, parts), None)
    except GlmError as error:
        return None, [error], None


def _joined(*replies: Any) -> Any:
    with np.errstate(all="ignore"):
        return functools.reduce(add, replies)


def _grouped(replies: list[Delayed]) -> list[Delayed]:
    """Add neighbours' replies, in groups that are the same on every run, and so round alike."""
    size = math.ceil(len(replies) / MAX_REPLIES)
    if size == 1:
        return replies
    return [dask.delayed(_joined)(*replies[i : i + size]) for i in range(0, len(replies), size)]


class _Partitions(Stored[T]):
    """Parts that stay with Dask. Each pass is checked against the first."""

    def __init__(self, data: DaskFrame, work: Work) -> None:
        self.data = data
        self.work = work

    def total(self, function: Callable[[T], Any]) -> Any:
        return self._pass(function, ordered=False)

    def map(self, function: Callable[[T], R]) -> list[R]:
        return self._pass(lambda part: [function(part)], ordered=True)

    def reduced(self, function: Callable[[T], R], join: Callable[[list[R]], list[R]]) -> Source[R]:
        """Dask keeps the extracts where they were made, and remakes those of a lost worker."""
        opener, pieces, frame = self.work

        def extract(number: int, piece: Any) -> Opened:
            parts, digest = opener(number, piece)
            return Opened(join(list(map(function, parts))), digest)

        with tasks.naming_unreadable(frame):
            kept = list(dask.persist(*tasks.for_each(extract, pieces)))
        return _Partitions(self.data, Work(lambda _, opened: opened, kept, frame))

    def _pass(self, function: Callable[[T], Any], ordered: bool) -> Any:
        opener, pieces, frame = self.work
        replies = _grouped(tasks.for_each(partial(_reply, opener, function), pieces))
        arriving = tasks.results(replies, self.data.progress)
        sums, digest = None, Digest()
        with tasks.naming_unreadable(frame), contextlib.closing(arriving):
            for its_digest, errors, its_sums in arriving:
                if errors:
                    raise errors[0]
                digest += its_digest
                sums = add(sums, its_sums)
        self.data.first_digest.check(digest, ordered)
        return sums


class _Tables(_Partitions[Columns]):
    """Some columns of the frame, whose tasks are built on the first pass."""

    def __init__(self, data: DaskFrame, columns: list[str]) -> None:
        self.data = data
        self.columns = columns

    def __reduce__(self) -> tuple[Any, ...]:
        return _Tables, (self.data, self.columns)

    @cached_property
    def work(self) -> Work:  # type: ignore[override]
        frame = self.data.chosen(self.columns)
        return Work(partial(_open_tables, _examples(frame)), frame.to_delayed(), frame)
