"""The completed data sets. Each imputed value is a copy of one that another row holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.data.sources.base import Dataset
from glmlogit.data.sources.frames import Frame


@dataclass(frozen=True)
class Completions:
    """All positions are those of `frame`, which holds the user's `source` in memory.

    `gaps` has the rows that each column lacks. `donors` has, for each imputation, the rows whose
    values fill them.
    """

    source: Dataset
    frame: Frame
    fitted: Array
    gaps: Mapping[str, Array]
    donors: Sequence[Mapping[str, Array]]

    def _takes(self, number: int) -> dict[str, Array]:
        """Return, for each incomplete column, the row that each row's value comes from."""
        takes = {name: np.arange(len(self.frame.index)) for name in self.gaps}
        for name, rows in self.gaps.items():
            takes[name][rows] = self.donors[number][name]
        return takes

    def dataset(self, number: int) -> Dataset:
        """Return one completed data set, still with the rows that are not fitted."""
        columns = {name: self.frame.column(name)[at] for name, at in self._takes(number).items()}
        return self.source.with_whole(self.frame.with_columns(columns))

    def frames(self) -> list[pd.DataFrame]:
        """Return the fitted rows of each completed data set, with the user's dtypes."""
        whole = self.frame.to_pandas()
        frames = []
        for number in range(len(self.donors)):
            frame = whole.take(self.fitted)
            for name, at in self._takes(number).items():
                position = list(map(str, whole.columns)).index(name)
                frame.isetitem(position, whole.iloc[:, position].array.take(at[self.fitted]))
            frames.append(frame)
        return frames
