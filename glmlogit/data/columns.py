"""What kind of thing a column is. Every dtype becomes numbers, a factor or dates, here."""

import datetime
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from glmlogit.compute.linalg import Array
from glmlogit.data import strings
from glmlogit.errors import DataError, listing

Label = bool | int | float | str
_NUMBERS = {"floating", "integer", "mixed-integer-float", "decimal", "empty"}
_DATES = {"datetime", "datetime64", "date", "timedelta", "timedelta64", "period", "time"}
ORDER_LOST = "order lost"  # the origin of an ordered categorical whose file didn't keep the order
MIDNIGHT = " 00:00:00"


@dataclass(frozen=True)
class Factor:
    """Integer codes into `levels`, with −1 for a missing value.

    Levels of `origin` "category" or "ordered" come in an order that the user chose. The others
    ("text", "logical", and "values" from `factor(x)`) are sorted once all rows have been seen.

    A column's text is tidied as it is read. If that changed a label, `typed` is the column as it
    came. A `verbatim` factor has not been tidied, and nor is any text that it is compared with.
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
        """Return one value a row, from one value a level."""
        return np.array([*by_level, missing], dtype=dtype).take(self.codes)

    def labels(self) -> Array:
        return self.spread(self.levels, None, object)

    def relabel(self, labels: Iterable[Label]) -> "Factor":
        """Rename the levels, and merge those that get the same name."""
        places: dict[Label, int] = {}
        new = [places.setdefault(label, len(places)) for label in labels]
        codes = self.codes if len(places) == len(new) else self.spread(new, -1)
        return replace(self, codes=codes, levels=tuple(places), typed=None)

    def tidied(self) -> "Factor":
        """Merge the levels that differ only in surrounding spaces or Unicode composition."""
        names = tuple(map(strings.tidy, self.levels))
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
            alike |= {strings.tidy(str(label)): number for label, number in known.items()}
            alike |= {str(label): number for label, number in known.items()}
            found = [known.get(level, alike.get(_as_written(level), -1)) for level in self.levels]
        return self.spread(found, -1, dtype)


def _as_written(label: Label) -> str:
    """Return a label's text. A row of a frame widens its float32 0.1 to 0.10000000149…."""
    if isinstance(label, float) and abs(label) < 1e38:
        narrow = np.float32(label)
        if math.isclose(float(narrow), label, rel_tol=1e-14):
            return str(as_label(narrow))
    return strings.tidy(str(label))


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
            days = values.dt.asfreq("s", how="start").array.asi8 / 86_400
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


def read_column(series: pd.Series, name: str) -> Column:
    """Return a column of any dtype as numbers (NaN where missing), a `Factor` or `Dates`."""
    column = _read_as_typed(series, name)
    return column.tidied() if isinstance(column, Factor) else column


def _read_as_typed(series: pd.Series, name: str) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
        return logical(series.to_numpy()) if dtype.kind == "b" else series.to_numpy()
    if isinstance(dtype, pd.CategoricalDtype):
        origin = "ordered" if dtype.ordered else "category"
        return _factor(series.array.codes, dtype.categories, origin)
    if isinstance(dtype, pd.SparseDtype):
        return read_column(series.sparse.to_dense(), name)
    if isinstance(dtype, pd.ArrowDtype):
        import pyarrow as pa

        return read_arrow(pa.array(series), name)
    if dtype.kind in "mM" or isinstance(dtype, pd.PeriodDtype):
        return Dates(series.reset_index(drop=True))
    holds_objects = dtype == "object" or getattr(dtype, "storage", None) == "python"
    if holds_objects and (shared := strings.shared_objects(np.asarray(series))):
        codes, rows = shared
        return _read_values(series.iloc[rows], name)[codes]
    return _read_values(series, name)


def _read_values(series: pd.Series, name: str) -> Column:
    if isinstance(series.dtype, pd.StringDtype):
        codes, uniques = series.array.factorize()
        return Factor(codes, tuple(uniques.tolist()), "text")
    try:
        return _read_by_content(series, name)
    except OverflowError:
        raise DataError(f"Column {name!r} has numbers too large for floating point.") from None


def read_arrow(array: Any, name: str, categorical: bool = False) -> Column:
    """Return an Arrow or polars column. A dictionary's order counts only if someone chose it."""
    from glmlogit.data.arrow import to_series

    column = read_column(to_series(array, name), name)
    if isinstance(column, Factor) and column.origin == "category" and not categorical:
        return replace(column, origin="values")
    return column


def _read_by_content(series: pd.Series, name: str) -> Column:
    """Read nullable, Arrow and object columns."""
    missing = series.isna().to_numpy()
    present = series[~missing] if missing.any() else series
    content = types.infer_dtype(present) if len(present) else "empty"
    if content == "boolean":
        truth = np.zeros(len(series), bool)
        truth[~missing] = present.to_numpy(bool)
        return logical(truth, missing)
    if content in _DATES:
        return _read_dates(series.reset_index(drop=True), content)
    if content == "integer" and not missing.any() and abs(present.astype(float)).max() < 2**63:
        return present.to_numpy(np.int64)
    if content in _NUMBERS:
        stored = getattr(series.dtype, "numpy_dtype", None)
        numbers = np.full(len(series), np.nan, np.float32 if stored == np.float32 else float)
        numbers[~missing] = present.to_numpy(float)
        return numbers
    first = present.iloc[0]
    if content == "complex" or types.is_list_like(first):
        raise DataError(
            f"Column {name!r} holds values such as {first!r:.60}, which are neither numbers nor "
            "labels. Give it one real number or one label a row."
        )
    # Numbers among text, as spreadsheets give, are read as text. Bytes are coded as they are,
    # because pandas 2 compares text only up to its first zero byte.
    if content not in ("string", "bytes"):
        series = series.astype(object).map(lambda value: str(as_label(value))).mask(missing)
    return _factorised(series, "text")


def _read_dates(series: pd.Series, content: str) -> Dates:
    """Give date objects a dtype of pandas' own, without which they equal no constant."""
    if content == "time":
        return Dates(series)
    codes, uniques = pd.factorize(series)
    if content == "period":
        typed = pd.array(uniques.tolist())
    elif content.startswith("timedelta"):
        typed = pd.to_timedelta(uniques).array
    else:  # in microseconds, since nanoseconds end in the year 2262
        zones = {getattr(value, "tzinfo", None) for value in uniques}
        zone = zones.pop() if len(zones) == 1 else "UTC"
        typed = pd.array(uniques, pd.DatetimeTZDtype("us", zone) if zone else "datetime64[us]")
    return Dates(pd.Series(typed.take(codes, allow_fill=True)))


def _factorised(values: Any, origin: str) -> Factor:
    codes, uniques = pd.factorize(values)
    return _factor(codes, uniques, origin)


def _factor(codes: Array, uniques: Any, origin: str) -> Factor:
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
    return _factorised(column.values if isinstance(column, Dates) else column, "values")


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


def bounds(x: Array) -> tuple[float, float]:
    return (float(np.minimum.reduce(x)), float(np.maximum.reduce(x))) if len(x) else (0.0, 0.0)


@dataclass(frozen=True)
class Columns:
    """Some rows of the columns that a model uses, cut down to `rows` when a column is asked for."""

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
