"""The rows that Table 1 describes, gathered into whole columns, with their groups and weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Memory, Source
from glmlogit.data.columns import Column, Columns, Factor, as_factor, missing_rows
from glmlogit.data.parts import join_as_factor, join_columns
from glmlogit.data.sources.base import Dataset
from glmlogit.errors import DataError
from glmlogit.formula.evaluate import union
from glmlogit.frame.survey import Survey
from glmlogit.inference.sample_design import SampleDesign, SampledRows, design_columns

MAX_GROUPS = 20
LARGE_WEIGHT = 10  # on average
FEW_VALUES = 25  # a column of a frequency table has no more


@dataclass(frozen=True)
class Cohort:
    """`weights` are counts, unless there is a `survey`.

    `dropped` rows lack a value in one of the `incomplete` columns, which group or weight them.
    """

    dataset: Dataset
    parts: list[Columns]
    by: str | None
    weights: str | None
    survey: Survey | None
    dropped: int
    incomplete: list[str]

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        tables: Source[Columns],
        by: str | None,
        weights: str | None,
        survey: Survey | None,
    ) -> "Cohort":
        if not tables.resident:
            size = tables.total(lambda table: 8 * len(table) * len(table.columns))
            tables.check_room(size, "Table 1")
        needed = roles(dataset, by, weights, survey)
        parts, dropped, lacking = tables.total(partial(_placed, needed, weights))
        if not parts:
            raise DataError("The data has no rows to describe, or none with a group and a weight.")
        return cls(dataset, parts, by, weights, survey, dropped, [x for x in lacking if lacking[x]])

    @cached_property
    def size(self) -> int:
        return sum(map(len, self.parts))

    def column(self, name: str) -> Column:
        return join_columns([part[name] for part in self.parts])

    @cached_property
    def groups(self) -> Factor:
        if self.by is None:
            return Factor(np.zeros(self.size, np.intp), ("",), "values")
        groups = join_as_factor([self.column(self.by)])
        if len(groups.levels) > MAX_GROUPS:
            raise DataError(
                f"by={self.by!r} has {len(groups.levels):,} values, and the limit is {MAX_GROUPS}. "
                "Group them first, as with pandas.cut."
            )
        return groups

    @cached_property
    def members(self) -> list[Array]:
        """The positions of each group's rows."""
        return [np.flatnonzero(self.groups.codes == g) for g in range(len(self.groups.levels))]

    @cached_property
    def weight(self) -> Array | None:
        return None if self.weights is None else np.asarray(self.column(self.weights), float)

    @property
    def frequency(self) -> Array | None:
        """How many observations each row counts as: one, whatever its sampling weight."""
        return None if self.survey else self.weight

    @cached_property
    def sampled_rows(self) -> SampledRows:
        assert self.survey is not None
        return SampleDesign.of(self.dataset.whole, self.survey).place(Memory(self.parts))

    def with_weights_read(self, columns: Sequence[str]) -> "Cohort":
        """Take the weights as a survey's, if they can't be counts of these rows.

        Counts are whole, and large ones come with few values: no crowd shares an exact age.
        """
        weight = self.weight
        if weight is None or self.survey:
            return self
        sizes = (len(as_factor(self.column(name)[:5000]).levels) for name in columns)
        is_large = weight.mean() > LARGE_WEIGHT and any(size > FEW_VALUES for size in sizes)
        if is_large or (weight != weight.round()).any():
            return replace(self, survey=Survey(weights=self.weights))
        return self


def roles(
    dataset: Dataset, by: str | None, weights: str | None, survey: Survey | None
) -> list[str]:
    """Return the columns that group and weight the rows."""
    design = design_columns(survey, dataset) if survey else []
    return [name for name in (by, weights, *design) if name is not None]


def _placed(
    needed: list[str], weights: str | None, table: Columns
) -> tuple[list[Columns], int, dict[str, int]]:
    """Return the rows that have a group and some weight, and count the others, also by column."""
    gaps = {name: missing_rows(table[name]) for name in needed}
    lacking = {name: 0 if rows is None else int(rows.sum()) for name, rows in gaps.items()}
    missing = union(list(gaps.values()))
    kept = table if missing is None else table.take(~missing)
    dropped = len(table) - len(kept)
    if weights is not None and len(kept):
        weight = kept[weights]
        if not isinstance(weight, np.ndarray):
            raise DataError(f"The weights, {weights!r}, must be numbers.")
        if (bad := (weight < 0) | np.isinf(weight)).any():
            raise DataError(
                f"Weights must be finite and not negative: {kept.cite(bad, [weights])}."
            )
        kept = kept.take(weight > 0)
    return [kept] if len(kept) else [], dropped, lacking
