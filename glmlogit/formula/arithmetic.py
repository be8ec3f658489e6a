"""Numbers in a formula. Values are columns, single constants, or tuples of constants."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.columns import Dates, Factor, Label, is_narrow
from glmlogit.errors import DataError, FormulaError, listing
from glmlogit.linalg import Array

MAX_SEQUENCE = 10_000


def numbers(value: Any) -> Any:
    """Return a value in float64, with NaN where it is missing."""
    if isinstance(value, Factor):
        if words := [level for level in value.levels if isinstance(level, str)]:
            raise DataError(f"it needs numbers, but finds text such as {listing(telling(words))}")
        return value.spread(value.levels, np.nan, float)
    if isinstance(value, Dates):
        raise DataError("it needs numbers, but finds dates; as.numeric() counts them in days")
    if isinstance(value, str) or value is None:
        raise FormulaError(f"it needs a number, not {value!r}")
    return np.asarray(value, dtype=float)


def telling(labels: Sequence[Label]) -> Sequence[Label]:
    """Return the labels to show in a message: those that don't even look like numbers, if any."""
    return [x for x in labels if np.isnan(pd.to_numeric(x, errors="coerce"))] or labels


def is_column(value: Any) -> bool:
    return isinstance(value, Factor | Dates | np.ndarray)


def as_constant(array: Any) -> Any:
    values = np.asarray(array).tolist()
    return tuple(values) if isinstance(values, list) else values


def check_shapes(*values: Any) -> bool:
    """Return whether any value is a column. R would recycle a vector along it, in silence."""
    by_row = any(map(is_column, values))
    if by_row and any(isinstance(value, tuple) for value in values):
        raise FormulaError("it mixes a column with a list of values; put those in the data")
    return by_row


def elementwise(function: Callable[..., Any], arity: int = 0) -> Callable[..., Any]:
    def apply(*values: Any) -> Any:
        if arity and len(values) != arity:  # numpy would write its result into an extra one
            raise FormulaError(f"it takes {arity} argument{'s' * (arity > 1)}")
        by_row, result = check_shapes(*values), function(*map(numbers, values))
        return result if by_row else as_constant(result)

    return apply


def log(x: Any, base: Any = math.e) -> Any:
    return elementwise(lambda x, base: np.log(x) / np.log(base))(x, base)


def rounded(x: Any, digits: float = 0) -> Any:
    return elementwise(lambda x: np.round(x, int(digits)))(x)


def extreme(pick: np.ufunc, pick_present: np.ufunc) -> Callable[..., Any]:
    def apply(*values: Any, na_rm: bool = False) -> Any:
        chosen = pick_present if na_rm else pick
        return elementwise(lambda *x: functools.reduce(chosen, x))(*values)

    return apply


def as_stored_in(column: Any, constants: Any) -> Array:
    """Round constants as the column would, so that 0.1 is equal to a float32 column's 0.1."""
    if is_narrow(column) and not is_column(constants):
        return numbers(constants).astype(column.dtype).astype(float)
    return numbers(constants)


def combine(*values: Any) -> tuple[Any, ...]:
    if any(map(is_column, values)):
        raise FormulaError("c() takes fixed values, not columns")
    items = tuple(v for value in values for v in (value if isinstance(value, tuple) else [value]))
    for item in filter(pd.api.types.is_list_like, items):
        raise FormulaError(f"it needs a list of values, not a {type(item).__name__}")
    return items


def sequence(start: float, to: float, by: float = 0, length_out: float = 0) -> tuple[float, ...]:
    if length_out:
        by = (to - start) / (length_out - 1)
    by = by or (1 if to >= start else -1)
    size = int((to - start) / by + 1e-10) + 1
    if not 0 < size <= MAX_SEQUENCE:
        raise FormulaError(f"a sequence must have between 1 and {MAX_SEQUENCE:,} values")
    return tuple(start + by * i for i in range(size))
