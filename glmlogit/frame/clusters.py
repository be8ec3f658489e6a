"""Numbers that identify each row's cluster, whichever part of the data the row is in."""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Column, Columns, Label, as_factor
from glmlogit.frame.specification import crossed


def cluster_keys(column: Column) -> Array:
    """Return a number for each row's label that is the same in every part of the data."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "iu":  # they are their own labels
        codes, numbers = pd.factorize(column)
        return _hashed(numbers.tolist())[codes]
    factor = as_factor(column)
    used = np.zeros(len(factor.levels), bool)
    used[factor.codes] = True
    keys = np.zeros(len(used), np.uint64)
    keys[used] = _hashed([factor.levels[code] for code in np.flatnonzero(used).tolist()])
    return keys[factor.codes]


def _hashed(labels: list[Label]) -> Array:
    return pd.util.hash_array(np.array(list(map(str, labels)), object), categorize=False)


def keys_of(table: Columns, name: str) -> Array:
    """Return the keys of the clusters that `name` asks for: a column, or columns as in "a:b"."""
    return combined([cluster_keys(table[column]) for column in crossed(name, table.columns)])


def all_keys(tables: Source[Columns], name: str) -> Array:
    """Return `keys_of` every part's rows."""
    return tables.concatenated(partial(keys_of, name=name))


def combined(keys: Sequence[Array]) -> Array:
    """Return a key for each combination. Hashing at each step makes the labels' order count."""
    return reduce(lambda earlier, key: pd.util.hash_array(earlier) + key, keys)
