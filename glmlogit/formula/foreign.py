"""Calling the user's own functions, and checking that they work row by row."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Column, Dates, Factor, as_series
from glmlogit.data.parts import join_columns
from glmlogit.data.reading import read_column
from glmlogit.errors import FormulaError
from glmlogit.formula.arithmetic import as_constant, is_column
from glmlogit.formula.names import columns_of
from glmlogit.formula.syntax import Node

SPREAD_ROWS = 5  # evenly spaced rows to try alone, besides the extremes


def call(node: Node, arguments: Sequence[Any], size: int) -> Any:
    """Return the function's value. `arguments` has one value for each of the node's children."""
    given = [_as_python(value) for value in arguments]
    names = [name for name, _ in node.options]
    count = len(node.args)
    result = node.value(*given[:count], **dict(zip(names, given[count:], strict=True)))
    if np.ndim(result) == 0 or len(result) != size or not columns_of(node):
        return as_constant(result)
    if np.ndim(result) == 2:
        return np.asarray(result, float).T
    return read_column(pd.Series(result), node.text)


def _as_python(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, tuple):
        return list(map(_as_python, value))
    return as_series(value) if is_column(value) else value


def check_row_by_row(node: Node, arguments: Sequence[Any], values: Any, size: int) -> list[Any]:
    """Refuse a function whose value in a row depends on the other rows of this part of the data.

    Return a few rows of each argument and of the values, for `check_parts`.
    """
    probes = _probe_rows([*filter(is_column, arguments), values], size)
    for rows in _subsets(probes, size):
        some = [_rows_of(argument, rows) for argument in arguments]
        _check_same(node, some, _rows_of(values, rows), len(rows))
    return [_rows_of(value, probes) for value in (*arguments, values)]


def check_parts(node: Node, samples: Sequence[list[Any]]) -> None:
    """Check rows of several parts together, since sorted data may be constant within each."""
    *arguments, values = map(_joined, zip(*samples, strict=True))
    size = values.shape[-1] if isinstance(values, np.ndarray) else len(values)
    _check_same(node, arguments, values, size)


def _probe_rows(columns: Sequence[Column], size: int) -> Array:
    """Return a few rows that include each column's least and greatest value.

    A function such as `v - v.min()` or a clip at a quantile changes at least one of them when it
    sees that row alone, however the data is sorted or tied.
    """
    rows = np.linspace(0, size - 1, SPREAD_ROWS).astype(int).tolist()
    for column in columns:
        if isinstance(column, Dates):
            column = pd.factorize(column.values, sort=True)[0]
        for values in np.atleast_2d(column.codes if isinstance(column, Factor) else column):
            known = np.flatnonzero(values == values)
            if len(known):
                rows += [known[values[known].argmin()], known[values[known].argmax()]]
    return np.unique(rows)


def _subsets(probes: Array, size: int) -> Iterator[Array]:
    """Yield the sets of rows on which a function must agree with its values on all rows."""
    yield from probes[:, None]
    # For functions that fail on a single row, look at neighbours, or clip at a tied quantile:
    yield from np.c_[probes[:-1], probes[1:]]
    yield probes[::-1]
    yield np.arange(size)[::-3]
    yield np.arange(size // 2, size)
    yield np.arange(size // 2)


def _rows_of(value: Any, rows: Array) -> Any:
    """Return some rows of a column or a basis. A constant is the same for all."""
    if isinstance(value, np.ndarray):
        return value[..., rows]
    return value[rows] if is_column(value) else value


def _joined(parts: Sequence[Any]) -> Any:
    """Return the rows of several parts of a column or a basis as one."""
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts, axis=-1)
    return join_columns(parts) if is_column(parts[0]) else parts[0]


def _check_same(node: Node, arguments: Sequence[Any], expected: Any, size: int) -> None:
    """Refuse a function that gives these rows other values than it did among other rows."""
    try:
        got = call(node, arguments, size)
    except Exception:  # a function may need more rows than these, which proves nothing
        return
    if is_column(got) and not _agree(got, expected):
        raise FormulaError(
            f"The value of {node.text} in one row depends on the other rows, and so would "
            "predictions. Compute it as a column first, or use scale(), cut() or mean()."
        )


def _agree(a: Any, b: Any) -> bool:
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return a.shape == b.shape and np.allclose(a, b, rtol=1e-9, atol=0, equal_nan=True)
    if any(isinstance(value, np.ndarray) and value.ndim > 1 for value in (a, b)):
        return False
    left, right = as_series(a), as_series(b)
    same = left.astype(str).eq(right.astype(str)) | (left.isna() & right.isna())
    return bool(same.all())
