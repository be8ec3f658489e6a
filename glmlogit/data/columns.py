"""The three kinds of column (numbers, a factor and dates), and a table of them."""

import datetime
import itertools
import math
import re
import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from pandas.api import types

from glmlogit.compute.linalg import Array
from glmlogit.errors import DataError, listing

T = TypeVar("T")
Label = bool | int | float | str
ORDER_LOST = "order lost"  # the origin of an ordered categorical whose file didn't keep the order
MIDNIGHT = " 00:00:00"
_BINARY = re.compile(r"[\x00-\x08\x0e-\x1f]|\\x[89a-f][0-9a-f]")  # control or undecodable bytes


@dataclass(frozen=True)
class Factor:
    """Integer codes into `levels`, with −1 for a missing value.

    Levels of `origin` "category" or "ordered" come in an order that the user chose. The others
    ("text", "logical", and "values" from `factor(x)`) are sorted once all rows have been seen.

    Text is read through `tidy`. If that changed a label, `typed` is the column before the change.
    A `verbatim` factor was not tidied, as in saved formats 1 and 2, and is matched exactly.
    """

    codes: Array
    levels: tuple[Label, ...]
    origin: str
    reference: Label | None = None
    contrast: Any = None
    typed: "Factor | None" = None
    verbatim: bool = False

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Array | slice) -> "Factor":
        typed = None if self.typed is None else self.typed[rows]
        return replace(self, codes=self.codes[rows], typed=typed)

    @property
    def has_own_order(self) -> bool:
        return self.origin in ("category", "ordered")

    def spread(self, by_level: Sequence[Any] | Array, missing: Any, dtype: Any = None) -> Array:
        """Return `by_level[code]` for each row, or `missing`."""
        return np.array([*by_level, missing], dtype=dtype).take(self.codes)

    def labels(self) -> Array:
        return self.spread(self.levels, None, object)

    def used_levels(self) -> list[Label]:
        """Return the levels that occur, in their order."""
        used = np.zeros(len(self.levels) + 1, bool)  # the last place takes the missing values
        used[self.codes] = True
        return list(itertools.compress(self.levels, used.tolist()))

    def relabel(self, labels: Iterable[Label]) -> "Factor":
        """Rename the levels, and merge those that get the same name."""
        places: dict[Label, int] = {}
        new = [places.setdefault(label, len(places)) for label in labels]
        codes = self.codes if len(places) == len(new) else self.spread(new, -1)
        return replace(self, codes=codes, levels=tuple(places), typed=None)

    def tidied(self) -> "Factor":
        """Merge the levels that differ only in surrounding spaces or Unicode composition."""
        names = tuple(map(tidy, self.levels))
        if names == self.levels:
            return self
        # A level keeps the place of its clean spelling: " c" sorts first, but is no reference.
        clean = set(self.levels)
        pairs = zip(names, self.levels, strict=True)
        order = dict.fromkeys(name for name, level in pairs if name == level or name not in clean)
        places = {name: place for place, name in enumerate(order)}
        codes = self.spread([places[name] for name in names], -1, np.int32)
        return replace(self, codes=codes, levels=tuple(places), typed=self)

    def as_typed(self) -> "Factor":
        typed = self if self.typed is None else self.typed
        return replace(typed, origin=self.origin, verbatim=True)

    def look_up(self, known: Mapping[Label, int], dtype: Any) -> Array:
        """Return each row's number among the known labels, or −1.

        A label that is not known exactly matches one that reads the same: 1 and "1", "a" and "a ".
        """
        found = [known.get(level, -1) for level in self.levels]
        if -1 in found:
            # Formats 1 and 2 saved a date's label with its time.
            alike = {str(label).replace(MIDNIGHT, ""): number for label, number in known.items()}
            alike |= {tidy(str(label)): number for label, number in known.items()}
            alike |= {str(label): number for label, number in known.items()}
            found = [known.get(level, alike.get(_as_written(level), -1)) for level in self.levels]
        return self.spread(found, -1, dtype)


def _as_written(label: Label) -> str:
    """Return a label's text. A row of a frame widens its float32 0.1 to 0.10000000149…."""
    if isinstance(label, float) and abs(label) < 1e38:
        narrow = np.float32(label)
        if math.isclose(float(narrow), label, rel_tol=1e-14):
            return str(as_label(narrow))
    return tidy(str(label))


@dataclass(frozen=True)
class Dates:
    """Dates, times or durations: not a term until the user chooses a unit."""

    values: pd.Series

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Array | slice) -> "Dates":
        return Dates(self.values.iloc[rows].reset_index(drop=True))

    def constant(self, value: Any) -> Any:
        """Return a constant, such as "2020-03-01", in the column's own type and time zone."""
        dtype = self.values.dtype
        if pd.isna(value):
            return pd.NaT
        try:
            if types.is_number(value):
                raise TypeError("a number has no unit")
            if isinstance(dtype, pd.PeriodDtype):
                return pd.Period(value, dtype.freq)
            if dtype.kind == "m":
                return pd.Timedelta(value)
            if dtype.kind == "O":
                return datetime.time.fromisoformat(str(value))
            moment = pd.Timestamp(value)
            zone = getattr(dtype, "tz", None)
            return moment.tz_convert(zone) if moment.tz else moment.tz_localize(zone)
        except (ValueError, TypeError, OverflowError):
            raise DataError(
                f"it needs a date, time or duration like the column's, in quotes, not {value!r}"
            ) from None

    def days(self) -> Array:
        """Return durations in days, and dates, or periods' starts, as days since 1970."""
        values = self.values
        if isinstance(values.dtype, pd.PeriodDtype):
            days = values.dt.asfreq("s", how="start").astype("int64").to_numpy() / 86_400
            return np.where(values.isna(), np.nan, days)
        if values.dtype.kind == "O":
            values = pd.to_timedelta(values.map(str, na_action="ignore"))
        elif isinstance(values.dtype, pd.DatetimeTZDtype):
            values = values.dt.tz_convert(None)
        elapsed = values.to_numpy()
        if elapsed.dtype.kind == "M":
            elapsed = elapsed - np.datetime64(0, "s")
        return elapsed / np.timedelta64(1, "D")


Column = Array | Factor | Dates


def logical(truth: Array, missing: Array | None = None) -> Factor:
    codes = truth.view(np.int8)
    if missing is not None and missing.any():
        codes = np.where(missing, np.int8(-1), codes)
    return Factor(codes, (False, True), "logical")


def as_label(value: Any) -> Label:
    """Return a plain Python label. 2.0 becomes 2, so a missing value doesn't rename a level."""
    if type(value) in (str, int):
        return value
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        return int(value)
    if isinstance(value, float | np.floating):
        return int(value) if float(value).is_integer() else float(str(value))
    if isinstance(value, datetime.datetime):  # a date has one label, whichever type holds it
        return str(value).removesuffix(MIDNIGHT)
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def tidy(label: T) -> T:
    """Return text without surrounding spaces and with its accents composed.

    Other labels stay as they are. So do binary identifiers, whose last byte may be a space's.
    """
    if not isinstance(label, str):
        return label
    text = unicodedata.normalize("NFC", label).strip()
    return cast(T, label if text == label or _BINARY.search(label) else text)


def in_order(levels: Iterable[Label]) -> list[Label]:
    """Sort levels: numbers first, then text by code point."""
    return sorted(levels, key=lambda level: (isinstance(level, str), level))


def from_codes(codes: Array, uniques: Any, origin: str) -> Factor:
    """Return the factor of codes into an array of values. Those with one label are merged."""
    labels = tuple(map(as_label, as_list(uniques)))
    factor = Factor(codes, labels, origin)
    return factor if len(set(labels)) == len(labels) else factor.relabel(labels)


def is_narrow(values: Any) -> bool:
    """Return whether values are floats with fewer digits than float64."""
    dtype = getattr(values, "dtype", None)
    return isinstance(dtype, np.dtype) and dtype.kind == "f" and dtype.itemsize < 8


def as_list(values: Any) -> list[Any]:
    """Return Python's own values. A float32 is the number that it prints as: 0.1, not 0.10…015."""
    return [float(str(v)) for v in np.asarray(values)] if is_narrow(values) else values.tolist()


def check_distinct(subject: str, column: Column) -> None:
    """Refuse to make groups of floats so large that different identifiers may have merged."""
    if not isinstance(column, np.ndarray) or column.dtype != float:
        return
    if ((abs(column) >= 2**53) & np.isfinite(column)).any():
        raise DataError(
            f"{subject} has numbers of 16 digits or more, stored as floats or with missing values, "
            "so different ones may look alike. Give such identifiers as text."
        )


def check_order(column: Any) -> None:
    """Refuse to rank the levels of an ordered categorical whose order is unknown."""
    if isinstance(column, Factor) and column.origin == ORDER_LOST:
        raise DataError(
            "it needs the order of the categories, which Parquet didn't keep; give it with "
            "factor(x, levels=c(...), ordered=TRUE)"
        )


def as_factor(column: Column) -> Factor:
    """Return a column with one level for each of its distinct values."""
    if isinstance(column, Factor):
        return replace(column, origin="values") if column.origin == "text" else column
    codes, uniques = pd.factorize(column.values if isinstance(column, Dates) else column)
    return from_codes(codes, uniques, "values")


def as_series(column: Column) -> pd.Series:
    """Return a column as the user's own functions expect it."""
    if isinstance(column, Dates):
        return column.values.copy()
    if not isinstance(column, Factor):
        return pd.Series(column, dtype=float, copy=True)
    return pd.Series(column.labels()).infer_objects()


def missing_rows(column: Column) -> Array | None:
    """Mark the missing values, or return None if there is none."""
    if isinstance(column, Dates):
        return column.values.isna().to_numpy() if column.values.hasnans else None
    if isinstance(column, Factor):
        return column.codes < 0 if column.codes.min(initial=0) < 0 else None
    if column.dtype.kind != "f" or not math.isnan(column.min(initial=0)):
        return None
    return np.isnan(column)


def is_blank(column: Column) -> bool:
    """Return whether every value is missing, so that the column's type is only a guess."""
    if isinstance(column, Dates):
        return bool(column.values.isna().all())
    if isinstance(column, Factor):
        return not len(column) or bool(column.codes[0] < 0 and column.codes.max() < 0)
    return not len(column) or bool(math.isnan(column[0]) and np.isnan(column).all())


def blank_like(example: Column, rows: int) -> Column:
    """Return missing values of the example's kind."""
    if isinstance(example, Factor):
        return replace(example, codes=np.full(rows, -1, np.int8))
    if isinstance(example, Dates):
        return Dates(example.values.iloc[:0].reindex(range(rows)))
    return np.full(rows, np.nan)


def bounds(x: Array) -> tuple[float, float]:
    return (float(np.minimum.reduce(x)), float(np.maximum.reduce(x))) if len(x) else (0.0, 0.0)


@dataclass(frozen=True)
class Columns:
    """The columns that a model uses. The positions `rows` are taken when a column is asked for."""

    columns: Mapping[str, Column]
    labels: pd.Index
    rows: Array | None = None
    part: Hashable = 0  # tells this part of the data from the others
    _bounds: dict[str, tuple[float, float]] = field(default_factory=dict, init=False, compare=False)

    def __len__(self) -> int:
        return len(self.labels if self.rows is None else self.rows)

    def __getitem__(self, name: str) -> Column:
        return self.columns[name] if self.rows is None else self.columns[name][self.rows]

    @cached_property
    def index(self) -> pd.Index:
        return self.labels if self.rows is None else self.labels.take(self.rows)

    def bounds(self, name: str) -> tuple[float, float]:
        """Return a numeric column's least and greatest value: NaN if any value is missing."""
        if name not in self._bounds:
            self._bounds[name] = bounds(np.asarray(self[name]))
        return self._bounds[name]

    def take(self, rows: Array) -> "Columns":
        """Return the rows at these positions, or where a mask is true."""
        if rows.dtype == bool:
            if rows.all():
                return self
            rows = np.flatnonzero(rows)
        return replace(self, rows=rows if self.rows is None else self.rows[rows])

    def assign(self, changes: Mapping[str, Column]) -> "Columns":
        columns = {name: self[name] for name in self.columns if name not in changes}
        return Columns({**columns, **changes}, self.index)

    def cite(self, bad: Array, names: Iterable[str]) -> str:
        """Return the first bad rows, with their values in the named columns, for a message."""
        first = self.take(np.flatnonzero(bad)[:3])
        shown = {name: as_series(first[name]).map(as_label).tolist() for name in names}
        values = "; ".join(f"{name} = {listing(values)}" for name, values in shown.items())
        noun = "rows" if len(first) > 1 else "row"
        rows = f"{noun} {listing(first.index.tolist())}"
        return f"{values} in {rows}" if values else rows
