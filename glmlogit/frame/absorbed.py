"""The factors whose effects are absorbed: their levels, and which one any row has."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns, Label, as_factor
from glmlogit.errors import DataError, listing


@dataclass(frozen=True)
class AbsorbedFactor:
    """`labels` is a `MultiIndex` if the factor combines several `columns`."""

    columns: tuple[str, ...]
    labels: pd.Index

    @cached_property
    def _combinations(self) -> tuple[list[dict[Label, int]], pd.Index]:
        """The number of each column's values, and the levels in terms of those numbers."""
        labels = self.labels
        if not isinstance(labels, pd.MultiIndex):
            return [_numbered(labels)], pd.RangeIndex(len(labels))
        return list(map(_numbered, labels.levels)), pd.MultiIndex.from_arrays(labels.codes)

    def look_up(self, table: Columns) -> Array:
        """Return each row's level, or −1 for one that was not fitted."""
        places, levels = self._combinations
        pairs = zip(self.columns, places, strict=True)
        codes = [as_factor(table[name]).look_up(known, np.intp) for name, known in pairs]
        return codes[0] if len(codes) == 1 else levels.get_indexer(pd.MultiIndex.from_arrays(codes))

    def codes(self, table: Columns) -> Array:
        """Return each row's level, and refuse one that was not fitted."""
        codes = self.look_up(table)
        if (unseen := codes < 0).any():
            values = (as_factor(table[name]).labels()[unseen] for name in self.columns)
            rows = dict.fromkeys(zip(*values, strict=True))
            levels = [row if len(row) > 1 else row[0] for row in rows]
            raise DataError(
                f"{name_of(self.columns)!r} has values that the model was not fitted on, so their "
                f"fixed effects are unknown: {listing(levels)}."
            )
        return codes


def name_of(columns: tuple[str, ...]) -> str:
    return "^".join(columns)


def _numbered(labels: pd.Index) -> dict[Label, int]:
    return {label: number for number, label in enumerate(labels.tolist())}
