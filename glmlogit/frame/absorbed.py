"""The factors whose effects are absorbed: their levels, and which one any row has."""

from dataclasses import dataclass

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns, as_factor
from glmlogit.errors import DataError, listing
from glmlogit.frame.groups import KnownGroups


@dataclass(frozen=True)
class AbsorbedFactor(KnownGroups):
    """`labels` is a `MultiIndex` if the factor combines several `columns`."""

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
    return "^".join(columns)
