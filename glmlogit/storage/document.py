"""Strict JSON, and reading it with every type and shape checked."""

import json
import math
import re
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Label
from glmlogit.errors import GlmError, listing

T = TypeVar("T")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def dumps(value: Any, indent: str = "") -> str:
    """Return JSON with a line for each key, and each innermost list on one line."""
    inner = indent + " "
    if isinstance(value, np.ndarray):
        if value.ndim == 1 and np.isfinite(value).all():
            return json.dumps(value.tolist())
        value = list(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return f'{{"float": "{value}"}}'  # JSON has no such numbers, and "inf" could be a label
    if isinstance(value, dict) and value:
        lines = (f"{inner}{json.dumps(key)}: {dumps(item, inner)}" for key, item in value.items())
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list | tuple):
        items = [dumps(item, inner) for item in value]
        if any(isinstance(item, dict | list | tuple | np.ndarray) for item in value):
            return "[\n" + ",\n".join(inner + item for item in items) + f"\n{indent}]"
        return f"[{', '.join(items)}]"
    return json.dumps(value)


def loads(content: bytes) -> Any:
    def special(entry: dict[str, Any]) -> Any:
        is_number = len(entry) == 1 and entry.get("float") in ("inf", "-inf", "nan")
        return float(entry["float"]) if is_number else entry

    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not JSON")

    def integer(digits: str) -> int:
        value = int(digits)
        if abs(value) > sys.float_info.max:
            raise ValueError("a number is too large for floating point")
        return value

    return json.loads(content, object_hook=special, parse_int=integer, parse_constant=refuse)


def compressed(matrix: Any) -> dict[str, Any] | None:
    """Return a sparse matrix by columns, in its own order, so that its sums round as before."""
    if matrix is None:
        return None
    stored = sparse.csc_array(matrix)
    return {"starts": stored.indptr, "rows": stored.indices, "values": stored.data.astype(float)}


def group_labels(index: pd.Index) -> list[list[Label]]:
    return [index.get_level_values(j).tolist() for j in range(index.nlevels)]


@dataclass(frozen=True)
class Field:
    """A value in the file, and its path, which every error message names."""

    value: Any
    path: str = ""

    def check(self, holds: object, expected: str) -> None:
        if not holds:
            raise GlmError(f"{self.path} should be {expected}.")

    def __getitem__(self, key: str) -> "Field":
        self.check(isinstance(self.value, dict), "an object")
        path = f"{self.path}.{key}".lstrip(".")
        if key not in self.value:
            raise GlmError(f"{path} is missing.")
        return Field(self.value[key], path)

    def entries(self) -> dict[str, "Field"]:
        self.check(isinstance(self.value, dict), "an object")
        return {Field(key, self.path).text(): self[key] for key in self.value}

    def update(self, **values: Any) -> None:
        self.check(isinstance(self.value, dict), "an object")
        self.value.update(values)

    def items(self, length: int | None = None) -> tuple["Field", ...]:
        return self.each(lambda item: item, length)

    def each(self, read: Callable[["Field"], T], length: int | None = None) -> tuple[T, ...]:
        self.check(isinstance(self.value, list), "a list")
        self.check(length in (None, len(self.value)), f"a list of {length}")
        return tuple(read(Field(item, f"{self.path}[{i}]")) for i, item in enumerate(self.value))

    def maybe(self, read: Callable[["Field"], T]) -> T | None:
        return None if self.value is None else read(self)

    def text(self) -> str:
        self.check(type(self.value) is str, "text")
        self.check(not _SURROGATE.search(self.value), "Unicode text, without a lone surrogate")
        return self.value

    def choice(self, choices: Collection[str]) -> str:
        self.check(self.text() in choices, f"one of {listing(choices, 10)}")
        return self.value

    def flag(self) -> bool:
        self.check(type(self.value) is bool, "true or false")
        return self.value

    def whole(self, below: int = 2**63) -> int:
        limit = "" if below == 2**63 else f" below {below}"
        self.check(type(self.value) is int and 0 <= self.value < below, f"a whole number{limit}")
        return self.value

    def number(self) -> float:
        self.check(type(self.value) in (int, float), "a number")
        return self.value if abs(self.value) < 2**63 else float(self.value)  # as numpy needs

    def positive(self) -> float:
        self.check(0 < self.number() < math.inf, "above 0")
        return self.number()

    def label(self) -> Label:
        self.check(type(self.value) in (bool, int, float, str), "text, a number, true or false")
        return self.text() if type(self.value) is str else self.value

    def labels(self) -> tuple[Label, ...]:
        labels = self.each(Field.label)
        self.check(len(set(labels)) == len(labels) > 1, "two or more different labels")
        return labels

    def groups(self, count: int, names: Sequence[str | None]) -> pd.Index:
        """Return the labels of so many groups, from a list for each column that names them."""
        columns = self.each(lambda column: column.each(Field.label, count), len(names))
        index = pd.MultiIndex.from_arrays(columns, names=names)
        self.check(index.is_unique, "different labels for each group")
        return index if len(names) > 1 else pd.Index(list(columns[0]), name=names[0])

    def constant(self) -> Any:
        """Return a label, None, or a tuple of labels."""
        return self.each(Field.label) if isinstance(self.value, list) else self.maybe(Field.label)

    def array(self, *shape: int | None, finite: bool = True) -> Array:
        """Return a vector or a matrix. None stands for any length."""
        if len(shape) == 2:
            rows = self.each(lambda row: row.array(shape[1], finite=finite), shape[0])
            return np.array(rows).reshape(len(rows), shape[1] or 0)
        is_list = isinstance(self.value, list) and set(map(type, self.value)) <= {int, float}
        self.check(is_list, "a list of numbers")
        self.check(shape[0] in (None, len(self.value)), f"a list of {shape[0]} numbers")
        values = np.array(self.value, float)
        self.check(not finite or np.isfinite(values).all(), "finite")
        return values

    def sparse(self, height: int, width: int | None) -> sparse.csc_array:
        rows = self["rows"].each(lambda row: row.whole(height))
        starts = self["starts"].each(Field.whole, None if width is None else width + 1)
        rising = starts[:1] == (0,) and starts[-1] == len(rows) and list(starts) == sorted(starts)
        self["starts"].check(rising, "a list that rises from 0 to the number of values")
        values = self["values"].array(len(rows))
        parts = (values, np.array(rows, int), np.array(starts, int))
        return sparse.csc_array(parts, (height, len(starts) - 1))
