"""Cutting rows into parts that threads can share, and joining the parts again."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from glmlogit.data.columns import (
    Column,
    Columns,
    Dates,
    Factor,
    Label,
    as_factor,
    blank_like,
    in_order,
    is_blank,
)

BLOCK_ROWS = 32_768  # a block's vectors stay in cache, and numpy's overhead stays small
MIN_WORK_FOR_THREADS = 1_000_000


def count_blocks(rows: int, columns: int, only_factors: bool = False) -> int:
    """Return how many blocks to cut rows into: one, or an even number that threads can share."""
    if rows * (columns + 10) < MIN_WORK_FOR_THREADS:
        return 1
    return 2 * math.ceil(rows / (2 * _block_length(columns, only_factors)))


def _block_length(columns: int, only_factors: bool) -> int:
    """Threads queue for the interpreter between numpy calls, so narrow blocks must be longer."""
    if only_factors:
        return 8 * BLOCK_ROWS
    if columns <= 12:
        return 4 * BLOCK_ROWS
    return 2 * BLOCK_ROWS if columns <= 32 else BLOCK_ROWS


def split(columns: Mapping[str, Column], index: pd.Index) -> list[Columns]:
    """Cut columns into parts of equal size."""
    kinds = [column.dtype.kind for column in columns.values() if isinstance(column, np.ndarray)]
    only_factors = kinds in ([], ["i"], ["u"])  # one column of integers is usually the outcome
    if (count := count_blocks(len(index), len(columns), only_factors)) == 1:
        return [Columns(columns, index)]
    step = math.ceil(len(index) / count)
    cuts = [slice(start, start + step) for start in range(0, len(index), step)]
    return [
        Columns({name: column[cut] for name, column in columns.items()}, index[cut], part=cut.start)
        for cut in cuts
    ]


def join_labels(parts: list[pd.Index]) -> pd.Index:
    return parts[0].append(parts[1:]) if len(parts) > 1 else parts[0]


def join_columns(parts: Sequence[Column], keep_unused: bool = False) -> Column:
    """Return the parts of a column as one. A part with no values takes the others' kind."""
    parts = [part for part in parts if len(part)] or parts
    example = next((part for part in parts if not is_blank(part)), parts[0])
    kind = type(example)
    parts = [
        x if type(x) is kind or not is_blank(x) else blank_like(example, len(x)) for x in parts
    ]
    if kind is Factor or any(type(part) is not kind for part in parts):
        return join_as_factor(parts, keep_unused)
    if dates := [part.values for part in parts if isinstance(part, Dates)]:
        return Dates(pd.concat(dates, ignore_index=True))
    return np.concatenate([np.asarray(part) for part in parts])


def join_as_factor(parts: Sequence[Column], keep_unused: bool = False) -> Factor:
    """Return the parts of a column as one factor, with its levels in the order that a model has."""
    factors = [part if isinstance(part, Factor) else as_factor(part) for part in parts]
    used = {level for factor in factors for level in factor.used_levels()}
    declared = common_order({x.levels for x in factors if x.has_own_order}, used)
    levels = [level for level in declared or in_order(used) if keep_unused or level in used]
    places = {level: place for place, level in enumerate(levels)}
    codes = [x.spread([places.get(level, -1) for level in x.levels], -1, np.intp) for x in factors]
    origin = "category" if factors[0].has_own_order and not declared else factors[0].origin
    return Factor(np.concatenate(codes), tuple(levels), origin)


def common_order(
    orders: Collection[tuple[Label, ...]], used: Collection[Label]
) -> tuple[Label, ...] | None:
    """Return the longest of the parts' orders, if it agrees with the rest and has all `used`."""
    if not orders:
        return None
    longest = max(orders, key=len)
    place = {level: i for i, level in enumerate(longest)}
    for order in set(orders) - {longest}:
        places = [place.get(level, -1) for level in order]
        if -1 in places or places != sorted(places):
            return None
    return longest if all(level in place for level in used) else None
