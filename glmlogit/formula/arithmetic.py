"""Numbers in a formula. Values are columns, single constants, or tuples of constants.

The vocabulary's errors are clauses, such as "it needs a number". The evaluator names the call.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Dates, Factor, Label, is_narrow
from glmlogit.errors import DataError, FormulaError, counted, listing

MAX_SEQUENCE = 10_000
DIGITS = 15  # the decimal digits that a float64 always holds


def numbers(value: Any) -> Any:
    """Return a value in float64, with NaN where it is missing."""
    if isinstance(value, Factor):
        if words := [level for level in value.levels if isinstance(level, str)]:
            raise DataError(
                f"it needs numbers, but finds text such as {listing(non_numeric(words))}"
            )
        return value.spread(value.levels, np.nan, float)
    if isinstance(value, Dates):
        raise DataError("it needs numbers, but finds dates; as.numeric() counts them in days")
    if isinstance(value, str) or value is None:
        raise FormulaError(f"it needs a number, not {value!r}")
    return np.asarray(value, dtype=float)


def non_numeric(labels: Sequence[Label]) -> Sequence[Label]:
    """Return the labels that don't look like numbers, for a message; or all, if they all do."""
    return [x for x in labels if np.isnan(pd.to_numeric(x, errors="coerce"))] or labels


def is_column(value: Any) -> bool:
    return isinstance(value, (np.ndarray, Factor, Dates))


def as_constant(array: Any) -> Any:
    """Return a numpy result as a Python value, or as a tuple of them."""
    values = np.asarray(array).tolist()
    return tuple(values) if isinstance(values, list) else values


def check_shapes(*values: Any) -> bool:
    """Return whether any value is a column, and refuse a list that R would recycle along it."""
    by_row = any(map(is_column, values))
    if by_row and any(isinstance(value, tuple) for value in values):
        raise FormulaError("it mixes a column with a list of values; put those in the data")
    return by_row


def elementwise(function: Callable[..., Any], arity: int = 0) -> Callable[..., Any]:
    """Return a numpy function as one of columns or constants."""

    def apply(*values: Any) -> Any:
        if arity and len(values) != arity:  # numpy would write its result into an extra one
            raise FormulaError(f"it takes {counted(arity, 'argument')}")
        by_row = check_shapes(*values)
        result = function(*map(numbers, values))
        return result if by_row else as_constant(result)

    return apply


def log(x: Any, base: Any = math.e) -> Any:
    # log(1000) / log(10) falls just short of 3, so bases 2 and 10 have their own functions.
    if not is_column(base) and base in (2, 10):
        return elementwise(np.log2 if base == 2 else np.log10)(x)
    return elementwise(lambda x, base: np.log(x) / np.log(base))(x, base)


def rounded(x: Any, digits: Any = 0) -> Any:
    return elementwise(_round)(x, digits)


def _round(x: Array, digits: Array) -> Array:
    """Return the nearer of the two decimals around x, and the even one on a tie, as R 4 does.

    0.15 is stored as 0.1499…, so it rounds down. `np.round` loses that when it multiplies by 10.
    """
    digits = np.floor(digits + 0.5)
    size = abs(x)
    scale = np.where(digits < 0, 1 / 10.0**-digits, 10.0**digits)
    below = np.floor(size * scale)
    down = below / scale
    up = np.ceil(size * scale) / scale
    tie = size - down == up - size
    nearer = np.where((size - down < up - size) | (tie & (below % 2 == 0)), down, up)
    digits_before_point = (np.frexp(size)[1] - 0.5) * math.log10(2)
    has_no_such_digit = (digits != 0) & (digits + digits_before_point > DIGITS)
    return np.where(has_no_such_digit, x, np.copysign(nearer, x))


def power(x: Array, y: Array) -> Array:
    """Return R's `x^y`, where a negative x, even −Inf, has whole powers only."""
    is_whole = y % 1 == 0
    return x**y if is_whole.all() else np.where((x < 0) & ~is_whole, np.nan, x**y)


def quotient(x: Array, y: Array) -> Array:
    """Return R's `x %/% y`, which is infinite where x is; numpy's is NaN there."""
    return np.where(np.isinf(x), x / y, np.floor_divide(x, y))


def numpy_round(x: Any, decimals: float = 0) -> Any:
    return elementwise(lambda x: np.round(x, int(decimals)))(x)


def extreme(pick: np.ufunc, pick_present: np.ufunc) -> Callable[..., Any]:
    """Return `pmin` or `pmax`, from the ufuncs that keep and that skip missing values."""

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
    """Return R's `c(...)`: constants and tuples of constants as one flat tuple."""
    if any(map(is_column, values)):
        raise FormulaError("c() takes fixed values, not columns")
    items = tuple(v for value in values for v in (value if isinstance(value, tuple) else [value]))
    for item in items:
        if pd.api.types.is_list_like(item):
            raise FormulaError(f"it needs a list of values, not a {type(item).__name__}")
    return items


def sequence(
    start: float, to: float, by: float | None = None, length_out: float | None = None
) -> tuple[float, ...]:
    """Return R's `seq`, which ends exactly at `to` if it comes within rounding error of it."""
    if length_out is not None:
        if by is not None:
            raise FormulaError("it takes by= or length.out=, not both")
        return tuple(np.linspace(start, to, _length(math.ceil(length_out))).tolist())
    if by is None:
        return colon(start, to)
    if by == 0:
        raise FormulaError("by= can't be 0")
    values = start + by * np.arange(_length(math.floor((to - start) / by + 1e-10) + 1))
    return tuple((np.minimum if by > 0 else np.maximum)(values, to).tolist())


def colon(start: float, to: float) -> tuple[float, ...]:
    """Return R's `start:to`."""
    step = 1 if to >= start else -1
    size = math.floor(abs(to - start) + 1 + np.finfo(np.float32).eps.item())  # R's tolerance
    return tuple(start + step * i for i in range(_length(size)))


def _length(size: int) -> int:
    if not 0 < size <= MAX_SEQUENCE:
        raise FormulaError(f"a sequence must have between 1 and {MAX_SEQUENCE:,} values")
    return size
