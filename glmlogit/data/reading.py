"""Reading a column of any dtype as numbers, a factor or dates."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from glmlogit.data.columns import Column, Dates, Factor, as_label, from_codes, logical
from glmlogit.errors import DataError

_NUMBERS = {"floating", "integer", "mixed-integer-float", "decimal", "empty"}
_DATES = {"datetime", "datetime64", "date", "timedelta", "timedelta64", "period", "time"}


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
        return from_codes(series.array.codes, dtype.categories, origin)
    if isinstance(dtype, pd.SparseDtype):
        return read_column(series.sparse.to_dense(), name)
    if isinstance(dtype, pd.ArrowDtype):
        import pyarrow as pa

        return read_arrow(pa.array(series), name)
    if dtype.kind in "mM" or isinstance(dtype, pd.PeriodDtype):
        return Dates(series.reset_index(drop=True))
    if types.infer_dtype(series, skipna=True) == "string":
        codes, uniques = pd.factorize(series)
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
    codes, uniques = pd.factorize(series)
    return from_codes(codes, uniques, "text")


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
