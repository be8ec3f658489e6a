"""How many rows a fit used, and which columns' missing values left out the others."""

from dataclasses import dataclass

from glmlogit.errors import DataError, counted, listing


@dataclass(frozen=True)
class RowCounts:
    """`missing` counts the dropped rows by column. A row can count under several."""

    rows: int
    dropped: int
    missing: dict[str, int]
    fractional_weights: bool
    further_cells: int = 0

    @property
    def of_data(self) -> int:
        """The data's rows. `rows` are more where each class's count is fitted as a row."""
        return self.rows - self.further_cells


def missing_by_column(missing: dict[str, int]) -> str:
    ranked = sorted(missing.items(), key=lambda item: -item[1])
    return listing([f"{name} ({count:,})" for name, count in ranked], 8, quote=False) or "a term"


def check_rows(counts: RowCounts, strict: bool) -> None:
    """Refuse data with no usable row or, if `strict`, with any missing value."""
    if counts.dropped and strict:
        raise DataError(
            f"Values are missing in {counted(counts.dropped, 'row')}: "
            f"{missing_by_column(counts.missing)}. Fill them in, or use missing='drop' to leave "
            "those rows out."
        )
    if counts.dropped and not counts.rows:
        raise DataError(
            f"No row is complete. Values are missing in {missing_by_column(counts.missing)}."
        )
    if not counts.rows:
        raise DataError("The data has no rows, or none with a weight and trials above zero.")
