"""Which group each row is in, for matched sets, panels, and absorbed or random effects."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.data.columns import (
    Column,
    Columns,
    Label,
    as_factor,
    as_label,
    as_list,
    check_distinct,
    missing_rows,
)
from glmlogit.data.parts import join_as_factor
from glmlogit.errors import DataError, listing


@dataclass(frozen=True)
class KnownGroups:
    """The groups that were fitted, under the `labels` that `number_groups` gave them."""

    labels: pd.Index

    @cached_property
    def _places(self) -> list[dict[Label, int]]:
        """The number of each value of each column."""
        levels = self.labels.levels if isinstance(self.labels, pd.MultiIndex) else [self.labels]
        return [{label: i for i, label in enumerate(own.tolist())} for own in levels]

    @cached_property
    def _combinations(self) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays(self.labels.codes)

    def find(self, table: Columns, columns: Sequence[str]) -> Array:
        """Return each row's group, or −1 for a new one."""
        pairs = zip(columns, self._places, strict=True)
        codes = [as_factor(table[name]).look_up(places, np.intp) for name, places in pairs]
        if len(codes) == 1:
            return codes[0]
        return self._combinations.get_indexer(pd.MultiIndex.from_arrays(codes))


@dataclass(frozen=True)
class AbsorbedFactor(KnownGroups):
    """A factor whose effects are absorbed. With several `columns`, `labels` is a `MultiIndex`."""

    columns: tuple[str, ...]

    def codes(self, table: Columns) -> Array:
        """Return each row's level, and refuse one that was not fitted."""
        codes = self.find(table, self.columns)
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
    """Return an absorbed factor's name."""
    return "^".join(columns)


def number_groups(tables: Source[Columns], columns: Sequence[str]) -> tuple[Array, pd.Index]:
    """Return each row's group, counted from 0, and the labels of the groups that occur.

    Groups are in the order of a factor's levels. With several columns, a group is a combination
    of their values, and the labels are a `MultiIndex`.
    """
    by_part = list(tables.map(partial(_columns, columns)))
    coded = [_numbered(parts) for parts in zip(*by_part, strict=True)]
    if len(columns) == 1:
        groups, labels = coded[0]
        return groups, labels.rename(columns[0])
    codes, levels = zip(*coded, strict=True)
    groups = np.zeros(len(codes[0]), np.intp)
    for own, labels in coded:  # renumbering at each step keeps the product from overflowing
        groups, combinations = pd.factorize(groups * len(labels) + own, sort=True)
    example = np.empty(len(combinations), np.intp)  # a row of each group
    example[groups] = np.arange(len(groups))
    return groups, pd.MultiIndex(levels, [own[example] for own in codes], names=columns)


def _columns(names: Sequence[str], table: Columns) -> list[Column]:
    columns = [table[name] for name in names]
    for name, column in zip(names, columns, strict=True):
        check_distinct(f"The grouping column {name!r}", column)
        if (missing := missing_rows(column)) is not None:
            raise DataError(
                f"The grouping column {name!r} is missing in {table.cite(missing, [])}."
            )
    return columns


def _numbered(parts: Sequence[Column]) -> tuple[Array, pd.Index]:
    """Return the codes of all parts' rows under one set of levels, and those levels."""
    filled = [column for column in parts if len(column)]
    numbers = [column for column in filled if isinstance(column, np.ndarray)]
    if len(numbers) == len(filled) and len({column.dtype for column in numbers}) == 1:
        codes, values = pd.factorize(np.concatenate(numbers), sort=True)
        labels = as_list(values)
        return codes, pd.Index(labels if values.dtype.kind in "iu" else list(map(as_label, labels)))
    factor = join_as_factor(filled)
    return factor.codes, pd.Index(factor.levels)
