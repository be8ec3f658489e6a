"""Comparisons and conditions in a formula, where an answer is true, false or missing."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import (
    Dates,
    Factor,
    Label,
    as_factor,
    as_label,
    check_order,
    logical,
    missing_rows,
)
from glmlogit.errors import DataError, FormulaError
from glmlogit.formula.arithmetic import (
    as_constant,
    as_stored_in,
    check_shapes,
    combine,
    is_column,
    numbers,
)
from glmlogit.formula.factors import check_one_column, level_of, shortened, spelling, text_of

_TRUTHS = dict.fromkeys(["TRUE", "True", "true", "T"], 1)
_TRUTHS |= dict.fromkeys(["FALSE", "False", "false", "F"], 0)


def _is_text(value: Any) -> bool:
    if not isinstance(value, Factor):
        return isinstance(value, str)
    return value.origin == "text" or any(isinstance(level, str) for level in value.levels)


def _is_logical(value: Any) -> bool:
    if isinstance(value, Factor):
        return value.origin == "logical"
    return isinstance(value, bool) or _is_na(value)  # R's NA is logical


def _is_na(value: Any) -> bool:
    return isinstance(value, float) and np.isnan(value)


def is_factor(value: Any) -> bool:
    """Return whether R would call it a factor, and not a logical or character vector."""
    return isinstance(value, Factor) and value.origin not in ("logical", "text")


def is_ordered(value: Any) -> bool:
    return isinstance(value, Factor) and value.origin == "ordered"


def is_increasing(levels: tuple[Any, ...]) -> bool:
    """Return whether the levels are numbers whose order is that of their values."""
    return not any(map(_is_text, levels)) and all(a < b for a, b in pairwise(levels))


def _is_missing(value: Any) -> Array:
    mask = missing_rows(value) if is_column(value) else pd.isna(np.array(value, object))
    return np.asarray(False if mask is None else mask)


def _condition(truth: Any, missing: Any, *operands: Any) -> Any:
    """Return a logical column, or constants if no operand is a column."""
    check_one_column(*operands)
    truth, missing = np.broadcast_arrays(np.asarray(truth, bool), missing)
    if check_shapes(*operands):
        return logical(np.array(truth), missing)
    return as_constant(np.where(missing, np.nan, truth.astype(object)))


def comparison(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Return one of `<`, `==` and the like, for numbers, labels and dates."""
    is_ordering = compare(0, 1) != compare(1, 0)  # == and != are symmetric

    def apply(a: Any, b: Any) -> Any:
        check_shapes(a, b)
        check_one_column(a, b)
        if _is_na(a) or _is_na(b):
            shape = max((len(v) for v in (a, b) if is_column(v)), default=())
            truth: Any = np.zeros(shape, bool)
        elif isinstance(a, Dates) or isinstance(b, Dates):
            truth = compare(_as_dates(a, b), _as_dates(b, a))
        elif is_ordering:
            truth = compare(*_ranks(a, b))
        elif any(_is_text(v) or is_factor(v) for v in (a, b)):
            truth = compare(_same_label(a, b), True)
        else:
            truth = compare(as_stored_in(b, a), as_stored_in(a, b))
        return _condition(truth, _is_missing(a) | _is_missing(b), a, b)

    return apply


def _as_dates(side: Any, other: Any) -> Any:
    """Return one side of a comparison, of which at least one is a column of dates."""
    if isinstance(side, Dates):
        return side.values
    if is_column(side):
        raise DataError("it compares dates with a column of another kind")
    return other.constant(side)


def _ranks(a: Any, b: Any) -> tuple[Array, Array]:
    """Return numbers that are in the order of the two sides: values, or positions among levels."""
    check_order(a)
    check_order(b)
    orders = {v.levels for v in (a, b) if is_ordered(v)}
    if not orders or (all(map(is_increasing, orders)) and not (_is_text(a) or _is_text(b))):
        return as_stored_in(b, a), as_stored_in(a, b)
    if len(orders) > 1:
        raise FormulaError("its two sides have different orders of levels")
    levels = orders.pop()
    return _positions(a, levels), _positions(b, levels)


def _positions(x: Any, levels: tuple[Label, ...]) -> Array:
    if not is_column(x):
        return np.array(levels.index(level_of(x, levels)))
    x = as_factor(x)
    if x.levels == levels:
        return x.codes
    return x.spread([levels.index(level_of(level, levels)) for level in x.levels], -1)


def _same_label(a: Any, b: Any) -> Array:
    if is_column(a) and is_column(b):
        return _texts(a) == _texts(b)
    if is_column(a) or is_column(b):
        column, constant = (a, b) if is_column(a) else (b, a)
        return _is_among(as_factor(column), [constant], shortened)
    return np.asarray(_texts(a) == _texts(b))


def _texts(x: Any, write: Callable[[Any], str] = text_of) -> Array:
    """Return a column or constants as an array of text, with None where a value is missing."""
    if is_column(x):
        x = as_factor(x)
        return x.spread([write(level) for level in x.levels], None, object)
    texts = [None if _is_na(value) else write(value) for value in combine(x)]
    return np.array(texts, object).reshape(np.shape(x))


def _is_among(x: Factor, values: Any, label: Callable[[Any], Label]) -> Array:
    wanted = {spelling(label(value), x) for value in values if not _is_na(value)}
    return x.spread([str(label(level)) in wanted for level in x.levels], False, bool)


def contains(x: Any, values: Any) -> Factor:
    """Return `x %in% values`. As in R, numbers match exactly, and a factor's labels as printed."""
    if is_column(values) or not is_column(x):
        raise FormulaError("%in% needs a column, then fixed values such as c('a', 'b')")
    check_one_column(x)
    if isinstance(x, Dates):
        values = tuple(as_label(x.constant(value)) for value in combine(values))
    made = as_factor(x)
    truth = _is_among(made, combine(values), shortened if isinstance(x, Factor) else as_label)
    return logical(truth, made.codes < 0)


def connective(decisive: bool) -> Callable[[Any, Any], Any]:
    """Return `|` (decided by one true side) or `&` (by one false side), in three-valued logic."""

    def apply(a: Any, b: Any) -> Any:
        check_shapes(a, b)
        left, right = numbers(a), numbers(b)
        decided = decides(left, decisive) | decides(right, decisive)
        missing = ~decided & (np.isnan(left) | np.isnan(right))
        return _condition(decided == decisive, missing, a, b)

    return apply


def decides(x: Array, decisive: bool) -> Array:
    """Mark the values that settle `|` (if `decisive`) or `&`, whatever the other side is."""
    return abs(x) > 0 if decisive else x == 0


def negation(x: Any) -> Any:
    values = numbers(x)
    return _condition(values == 0, np.isnan(values), x)


def ifelse(test: Any, yes: Any, no: Any, *, write: Callable[[Any], str] = text_of) -> Any:
    """Return R's `ifelse`. If a branch is text, `write` makes text of the other's values."""
    by_row = check_shapes(test, yes, no)
    check_one_column(test)
    truth = numbers(test)
    if _is_text(yes) or _is_text(no):
        check_one_column(yes, no)
        texts = np.where(truth != 0, _texts(yes, write), _texts(no, write))
        texts = np.where(np.isnan(truth), np.array(None), texts)
        return replace(as_factor(texts), origin="text") if by_row else as_constant(texts)
    values = np.where(np.isnan(truth), np.nan, np.where(truth != 0, numbers(yes), numbers(no)))
    result = values if by_row else as_constant(values)
    return as_logical(result) if _is_logical(yes) and _is_logical(no) else result


def check_branches(*branches: Any) -> None:
    """Refuse an `ifelse` that mixes a factor with numbers, where R takes the levels' positions."""
    has_numbers = any(not _is_text(branch) and not _is_na(branch) for branch in branches)
    if has_numbers and any(map(is_factor, branches)) and not any(map(_is_plain_text, branches)):
        raise FormulaError(
            "it mixes a factor with numbers. Write as.character(f) for the factor's labels, "
            "as.numeric(as.character(f)) for them as numbers, or as.numeric(f) for their positions"
        )


def _is_plain_text(value: Any) -> bool:
    return _is_text(value) and not is_factor(value)


def is_na(x: Any) -> Any:
    missing = _is_missing(x)
    return _condition(np.broadcast_to(missing, len(x)) if is_column(x) else missing, False, x)


def as_logical(x: Any) -> Any:
    if isinstance(x, Factor) and _is_text(x):
        values = x.spread([_TRUTHS.get(str(level), np.nan) for level in x.levels], np.nan, float)
    else:
        values = numbers(x)
    return _condition(values != 0, np.isnan(values), x)
