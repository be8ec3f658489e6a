"""Sums over the rows that share their predictors and their outcome, in bounded memory."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.design.blocks import Block

# Keys are hashes, so the smallest are a random sample, and the same one however the data is split.
MAX_KEYS = 30_000
ROWS_A_PATTERN_IN_A_TABLE = 1.5  # a frequency table lists most patterns with several outcomes
FEW_PATTERNS = 6  # most of so few can look like a table's by chance
OUTCOME_BITS = np.uint64(24)  # a key's last bits; the others come from the predictors


@dataclass(frozen=True)
class PatternSums:
    """`sums` has a column for each of the rising `keys`: a pattern of predictors and an outcome."""

    keys: Array
    sums: Array

    @classmethod
    def of(
        cls, block: Block, clusters: list[Array], summands: Callable[[Block], Array]
    ) -> "PatternSums":
        """Sum each row of `summands`, which gives a column for each row of a block.

        Rows in different clusters have different patterns.
        """
        X = block.X
        stored = X.dense[: len(X.basis.centre)]  # any further columns are mixtures of these
        pattern = _hashed([*stored, *X.cells, *X.multipliers, block.offset, *clusters], len(block))
        outcome = _hashed([block.response.y, block.response.trials], len(block))
        keys = (pattern << OUTCOME_BITS) | (outcome >> (np.uint64(64) - OUTCOME_BITS))
        if len(distinct := pd.unique(keys)) > MAX_KEYS:
            kept = keys < np.partition(distinct, MAX_KEYS)[MAX_KEYS]
            keys = keys[kept]
            block = block[kept]
        return cls._merged(keys, summands(block))

    @classmethod
    def _merged(cls, keys: Array, values: Array) -> "PatternSums":
        distinct, codes = np.unique(keys, return_inverse=True)
        sums = np.array([np.bincount(codes, row)[:MAX_KEYS] for row in values])
        return cls(distinct[:MAX_KEYS], sums)

    def __add__(self, other: "PatternSums") -> "PatternSums":
        return self._merged(np.r_[self.keys, other.keys], np.hstack([self.sums, other.sums]))

    @property
    def starts(self) -> Array:
        """The position of each pattern's first key."""
        return np.unique(self.keys >> OUTCOME_BITS, return_index=True)[1]

    @property
    def is_table(self) -> bool:
        """Whether the rows, which the first sum counts, are laid out as a frequency table.

        A table of the model's variables lists each outcome of a pattern once. A table of more
        variables lists an outcome once for each of their combinations that has it. So in most
        patterns, the commonest outcomes tie, or reach the same full number of rows.
        """
        repeats = self.sums[0]
        starts = self.starts
        outcomes = np.diff(starts, append=len(repeats))
        full = repeats.max()
        if full == 1:
            return bool(outcomes.mean() >= ROWS_A_PATTERN_IN_A_TABLE)
        most = np.maximum.reduceat(repeats, starts)
        rows = np.add.reduceat(repeats, starts)
        tie = (most > 1) & (np.add.reduceat(repeats == most.repeat(outcomes), starts) > 1)
        is_full = (most == full) & (rows.max() > full)  # or all patterns just have as many rows
        agree = tie | is_full if is_full.sum() > 1 else tie
        return bool(agree.all() if len(starts) <= FEW_PATTERNS else agree.mean() > 0.5)


def _hashed(columns: list[Array | None], rows: int) -> Array:
    hashes = np.zeros(rows, np.uint64)
    for column in columns:
        if column is not None:
            bits = np.add(column, 0.0, dtype=float).view(np.uint64)  # the sum turns −0 into 0
            hashes = pd.util.hash_array(hashes ^ bits)
    return hashes
