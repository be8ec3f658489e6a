"""The rows of all completed data sets, one set after another, for averages over them."""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from glmlogit.compute.sums import Source, add
from glmlogit.data.columns import Columns
from glmlogit.data.sources.base import Dataset

T = TypeVar("T")
R = TypeVar("R")


class Stacked(Source[T]):
    """The parts of several sources, one after another."""

    def __init__(self, sources: Sequence[Source[T]]) -> None:
        self.sources = sources
        self.resident = all(source.resident for source in sources)

    def map(self, function: Callable[[T], R]) -> Iterable[R]:
        return itertools.chain.from_iterable(source.map(function) for source in self.sources)

    def total(self, function: Callable[[T], Any]) -> Any:
        return functools.reduce(add, (source.total(function) for source in self.sources))

    def check_room(self, size: int, what: str) -> None:
        for source in self.sources:
            source.check_room(size, what)


class StackedData(Dataset):
    def __init__(self, datasets: Sequence[Dataset]) -> None:
        self.datasets = datasets
        self.names = datasets[0].names

    def tables(self, columns: list[str]) -> Source[Columns]:
        return Stacked([dataset.tables(columns) for dataset in self.datasets])
