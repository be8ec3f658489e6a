"""A Dask DataFrame. Its partitions are cut into blocks and summed where they are."""

import contextlib
import functools
import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import cloudpickle
import dask
import numpy as np
import pandas as pd
from dask.dataframe.utils import meta_nonempty
from dask.delayed import Delayed

from glmlogit.columns import Column, Table, read_column
from glmlogit.design.sources import tasks
from glmlogit.design.sources.base import Compute, Dataset, Wrap, positions
from glmlogit.design.sources.digests import Digest, Ledger
from glmlogit.design.sources.frames import split
from glmlogit.design.sources.stored import Stored, blank_like, is_blank
from glmlogit.errors import GlmError
from glmlogit.sums import Source, add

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
    def __init__(self, frame: Any) -> None:
        self.graph, self.labels = _Graph(frame.copy()), frame.columns.tolist()
        self.names, self.ledger = positions(self.labels), Ledger()

    def chosen(self, columns: list[str]) -> Any:
        return self.graph.frame[[self.labels[self.position(name)] for name in columns]]

    def tables(self, columns: list[str]) -> Source[Table]:
        return _Tables(self, columns)

    def by_row(self, columns: list[str], compute: Compute, wrap: Wrap) -> Any:
        """Return a lazy result, which wraps each partition when it is computed."""
        frame = self.chosen(columns)
        parcel = tasks.Parcel(partial(_by_row, _examples(frame), compute, wrap))
        return frame.map_partitions(parcel, meta=parcel(frame._meta), enforce_metadata=False)


def _examples(frame: Any) -> dict[str, Column]:
    """Return a column of the kind that Dask expects under each name."""
    made_up = meta_nonempty(frame._meta)
    return {str(label): read_column(series, str(label)) for label, series in made_up.items()}


def _cut(examples: Mapping[str, Column], partition: pd.DataFrame) -> list[Table]:
    def read(name: str, series: pd.Series) -> Column:
        column = read_column(series, name)
        return blank_like(examples[name], len(column)) if is_blank(column) else column

    columns = {str(label): read(str(label), series) for label, series in partition.items()}
    return split(columns, partition.index)


def _by_row(
    examples: Mapping[str, Column],
    compute: Compute,
    wrap: Wrap,
    partition: pd.DataFrame,
) -> Any:
    values, counts = zip(*map(compute, _cut(examples, partition)), strict=True)
    return wrap(np.concatenate(values, axis=-1), partition.index, sum(counts))


class Opened(NamedTuple):
    """A partition's parts, and the digest of the rows that they came from."""

    parts: list[Any]
    digest: Digest


Opener = Callable[[int, Any], Opened]


class Work(NamedTuple):
    """`opener` turns each of the `pieces` into parts. They are, or come from, the `partitions`."""

    opener: Opener
    pieces: list[Delayed]
    partitions: list[Delayed]


def _open_tables(examples: Mapping[str, Column], number: int, partition: pd.DataFrame) -> Opened:
    tables = [replace(table, part=(number, table.part)) for table in _cut(examples, partition)]
    return Opened(tables, Digest.of(tables))


def _reply(
    opener: Opener, function: Callable[[Any], Any], number: int, piece: Any
) -> tuple[dict[int, Digest], list[GlmError], Any]:
    """Return the digest, any error, and the sum: a reply that `add` can join to the others.

    An error travels as a value, so that it arrives as it was raised, and the first one wins.
    """
    digests = {}
    try:
        parts, digests[number] = opener(number, piece)
        return digests, [], functools.reduce(add, map(function, parts), None)
    except GlmError as error:
        return digests, [error], None


def _joined(*replies: Any) -> Any:
    with np.errstate(all="ignore"):
        return functools.reduce(add, replies)


def _grouped(replies: list[Delayed]) -> list[Delayed]:
    """The groups depend only on the number of partitions, so rounding is the same on any run."""
    size = math.ceil(len(replies) / MAX_REPLIES)
    if size == 1:
        return replies
    return [dask.delayed(_joined)(*replies[i : i + size]) for i in range(0, len(replies), size)]


class _Partitions(Stored[T]):
    data: DaskFrame

    @property
    @abstractmethod
    def work(self) -> Work: ...

    def total(self, function: Callable[[T], Any]) -> Any:
        return self._pass(function, ordered=False)

    def map(self, function: Callable[[T], R]) -> list[R]:
        return self._pass(lambda part: [function(part)], ordered=True)

    def reduced(self, function: Callable[[T], R], join: Callable[[list[R]], list[R]]) -> Source[R]:
        opener, pieces, partitions = self.work

        def extract(number: int, piece: Any) -> Opened:
            parts, digest = opener(number, piece)
            return Opened(join(list(map(function, parts))), digest)

        with tasks.naming_unreadable(partitions):
            kept = list(dask.persist(*tasks.for_each(extract, pieces)))
        return _Extracts(self.data, Work(lambda _, opened: opened, kept, partitions))

    def _pass(self, function: Callable[[T], Any], ordered: bool) -> Any:
        opener, pieces, partitions = self.work
        replies = _grouped(tasks.for_each(partial(_reply, opener, function), pieces))
        sums, arriving = None, tasks.results(replies, self.data.progress)
        with tasks.naming_unreadable(partitions), contextlib.closing(arriving):
            for digests, errors, more in arriving:
                self.data.ledger.check(digests, ordered)
                if errors:
                    raise errors[0]
                sums = add(sums, more)
        return sums


class _Tables(_Partitions[Table]):
    def __init__(self, data: DaskFrame, columns: list[str]) -> None:
        self.data, self.columns = data, columns

    def __reduce__(self) -> tuple[Any, ...]:
        return _Tables, (self.data, self.columns)

    @cached_property
    def work(self) -> Work:
        frame = self.data.chosen(self.columns)
        partitions = frame.to_delayed()
        return Work(partial(_open_tables, _examples(frame)), partitions, partitions)


class _Extracts(_Partitions[T]):
    """Extracts that Dask keeps where they were made, and makes again if a worker is lost."""

    def __init__(self, data: DaskFrame, work: Work) -> None:
        self.data, self.kept = data, work

    @property
    def work(self) -> Work:
        return self.kept
