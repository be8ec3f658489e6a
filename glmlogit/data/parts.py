"""Cutting rows into parts that threads can share, and joining the parts' labels again."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from glmlogit.data.columns import Column, Columns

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
