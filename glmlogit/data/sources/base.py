"""What a model asks of the user's data, wherever it is kept."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns
from glmlogit.data.parts import join_labels
from glmlogit.errors import DataError, warn

Compute = Callable[[Columns], tuple[Array, int]]
Wrap = Callable[[Array, pd.Index], Any]
WarningOf = Callable[[int], Warning | None]


class Dataset(ABC):
    """`names` maps each column's name, as text, to the positions of the columns that have it."""

    names: Mapping[str, list[int]]
    progress: bool | None = None
    attrs: Mapping[Any, Any] = {}  # pandas' own, which may hold labels
    in_index: Collection[str] = ()  # names that the user may take for columns

    @abstractmethod
    def tables(self, columns: list[str]) -> Source[Columns]:
        """Return these columns in parts. There is always a part, if only an empty one."""

    @property
    def whole(self) -> "Dataset":
        """The data with the rows that `subset=` leaves out."""
        return self

    def with_whole(self, whole: "Dataset") -> "Dataset":
        """Return the same choice of rows, from other data."""
        return whole

    def reads(self, columns: list[str]) -> list[str]:
        """Return these columns, and any that choose the rows."""
        return columns

    def snapshot(self, columns: list[str]) -> "Dataset":
        """Return the data for a fit of these columns to keep.

        If the user later changes the data, the snapshot gives the old values or a `DataError`.
        Data beyond memory checks for changes on every pass, and has nothing more to do.
        """
        return self

    def showing(self, progress: bool | None) -> "Dataset":
        """Return the data with this setting for the bar of each pass, if its passes are slow."""
        if progress == self.progress:
            return self
        shown = copy.copy(self)
        shown.progress = progress
        return shown

    def with_column(self, name: str, values: Any) -> "Dataset":
        """Return the data with one value for each row added as a column."""
        raise DataError(f"For data that is not in memory, {name.strip('()')} must name a column.")

    def by_row(
        self, columns: list[str], compute: Compute, wrap: Wrap, warning_of: WarningOf
    ) -> Any:
        """Return a result for each row, such as predictions.

        `compute` gives one part's values, with rows on the last axis, and a count of rows to warn
        of. `wrap` makes the user's object from the joined values and their labels.
        """
        parts = list(self.tables(columns).map(lambda table: (*compute(table), table.index)))
        values, counts, labels = zip(*parts, strict=True)
        if warning := warning_of(sum(counts)):
            warn(warning)
        return wrap(np.concatenate(values, axis=-1), join_labels(list(labels)))

    def position(self, name: str) -> int:
        if len(self.names[name]) > 1:
            raise DataError(
                f"The data has more than one column called {name!r}. Rename or drop one."
            )
        return self.names[name][0]


def positions(labels: Iterable[Any]) -> dict[str, list[int]]:
    """Return where each label, as text, occurs."""
    found: dict[str, list[int]] = {}
    for position, label in enumerate(labels):
        found.setdefault(str(label), []).append(position)
    return found
