"""Data in parts, wherever it is kept. Every statistic is a sum of a function over the parts."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.threads import ordered_map

T = TypeVar("T")
R = TypeVar("R")


def add(a: Any, b: Any) -> Any:
    """Add two parts' results: tuples place by place, dicts key by key, the rest with `+`.

    None counts as zero, and lists are joined, so a list gathers one result from each part.
    """
    if a is None or b is None:
        return b if a is None else a
    if isinstance(a, tuple):
        return tuple(map(add, a, b))
    if isinstance(a, dict):
        return a | {key: add(a.get(key), value) for key, value in b.items()}
    return a + b


class Source(ABC, Generic[T]):
    """Parts of the data in a fixed order, wherever they are kept."""

    resident = False  # whether the parts are in memory, so that a pass reads nothing

    @abstractmethod
    def map(self, function: Callable[[T], R]) -> Iterable[R]:
        """Return `function` of each part, in order."""

    def total(self, function: Callable[[T], Any]) -> Any:
        """Return the sum, by `add`, of `function` over the parts. Only sums leave the parts."""
        return functools.reduce(add, self.map(function), None)

    def gathered(self) -> list[T]:
        """Return every part, in memory."""
        return list(self.map(lambda part: part))

    def concatenated(self, function: Callable[[T], Array]) -> Array:
        """Return `function` of all the rows, which are on its last axis."""
        return np.concatenate(list(self.map(function)), axis=-1)

    def view(self, function: Callable[[T], R]) -> "Source[R]":
        """Return the source of `function` of each part, computed again on every pass."""
        return View(self, function)

    def transform(self, function: Callable[[T], R]) -> "Source[R]":
        """Like `view`, but a source that lives in memory keeps the results."""
        return self._holding(list(self.map(function))) if self.resident else self.view(function)

    def _holding(self, parts: list[R]) -> "Source[R]":
        """Return a source of parts that may share memory with this one's."""
        return Memory(parts)

    def reduced(
        self, function: Callable[[T], R], join: Callable[[list[R]], list[R]]
    ) -> "Source[R]":
        """Return a source that keeps a small extract of each part. `join` merges neighbours."""
        return Memory(join(list(self.map(function))))

    def check_room(self, size: int, what: str) -> None:
        """Refuse to gather a result of `size` bytes that would not fit in memory."""


@dataclass(frozen=True)
class Memory(Source[T]):
    """Parts held in a list, and worked on by threads."""

    parts: list[T]
    resident = True

    def map(self, function: Callable[[T], R]) -> Iterable[R]:
        if len(self.parts) == 1:
            return [function(self.parts[0])]
        return ordered_map(function, self.parts)


@dataclass(frozen=True)
class Checked(Memory[T]):
    """Parts in memory that others can write to. `check` raises an error if they have."""

    check: Callable[[], None]

    def map(self, function: Callable[[T], R]) -> Iterable[R]:
        self.check()
        return super().map(function)

    def _holding(self, parts: list[R]) -> Source[R]:
        return Checked(parts, self.check)


class View(Source[T]):
    """A function of another source's parts."""

    def __init__(self, source: Source[Any], step: Callable[[Any], T]) -> None:
        self.source = source
        self.step = step
        self.resident = source.resident

    def map(self, function: Callable[[T], R]) -> Iterable[R]:
        return self.source.map(_after(self.step, function))

    def total(self, function: Callable[[T], Any]) -> Any:
        return self.source.total(_after(self.step, function))

    def reduced(self, function: Callable[[T], R], join: Callable[[list[R]], list[R]]) -> Source[R]:
        return self.source.reduced(_after(self.step, function), join)

    def _holding(self, parts: list[R]) -> Source[R]:
        return self.source._holding(parts)

    def check_room(self, size: int, what: str) -> None:
        self.source.check_room(size, what)


def _after(first: Callable[[Any], T], second: Callable[[T], R]) -> Callable[[Any], R]:
    return lambda part: second(first(part))
