"""Which group each row is in, for models of matched sets, panels or random effects."""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source, add
from glmlogit.data.columns import Columns, Factor, as_factor, check_distinct
from glmlogit.errors import DataError
from glmlogit.formula.sample import Tally


def number_groups(tables: Source[Columns], columns: Sequence[str]) -> tuple[Array, pd.Index]:
    """Return each row's group, counted from 0, and the labels of the groups that occur.

    Groups are in the order of a factor's levels. With several columns, a group is a combination
    of their values, and the labels are a `MultiIndex`.
    """
    by_part = list(tables.map(partial(_factors, columns)))
    coded = [_joined(parts) for parts in zip(*by_part, strict=True)]
    if len(columns) == 1:
        groups, labels = coded[0]
        return groups, labels.rename(columns[0])
    codes, levels = zip(*coded, strict=True)
    groups = np.zeros(len(codes[0]), np.intp)
    for own, labels in coded:  # renumbering at each step keeps the product from overflowing
        _, first, groups = np.unique(groups * len(labels) + own, True, True)
    return groups, pd.MultiIndex(levels, [own[first] for own in codes], names=columns)


def _factors(columns: Sequence[str], table: Columns) -> list[Factor]:
    factors = []
    for name in columns:
        column = table[name]
        check_distinct(f"The grouping column {name!r}", column)
        factor = as_factor(column)
        if (missing := factor.codes < 0).any():
            raise DataError(
                f"The grouping column {name!r} is missing in {table.cite(missing, [])}."
            )
        factors.append(factor)
    return factors


def _joined(parts: Sequence[Factor]) -> tuple[Array, pd.Index]:
    """Return the codes of all parts' rows under one set of levels, and those levels."""
    filled = [factor for factor in parts if len(factor)]
    levels = reduce(add, map(Tally.of, filled)).levels()
    places = {level: place for place, level in enumerate(levels)}
    return np.concatenate([factor.look_up(places, np.intp) for factor in filled]), pd.Index(levels)
