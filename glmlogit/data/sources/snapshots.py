"""Keeping later writes to the user's arrays from changing a fit.

pandas, polars and Arrow can all share memory with a numpy array, which the user may write to.
A fit copies the columns that it uses, unless they are very large. Of those, and of the other
numeric columns, which `update` or `by=` may ask for later, it keeps only a checksum.
"""

import zlib
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.data.columns import Column, Dates, Factor

PERIOD = 1021  # a prime, so that no common pattern in the rows repeats with it
_POLARS_NUMBERS = ("Int", "UInt", "Float", "Date", "Duration")
_ARROW_NUMBERS = ("int", "uint", "halffloat", "float", "double", "date", "timestamp", "duration")


def copied(column: Column) -> Column:
    if isinstance(column, Factor):
        typed = column.typed
        if typed is not None:
            typed = replace(typed, codes=typed.codes.copy())
        return replace(column, codes=column.codes.copy(), typed=typed)
    return Dates(column.values.copy()) if isinstance(column, Dates) else column.copy()


def unwrapped(stored: Any) -> Any:
    """Return an Arrow-backed pandas column as Arrow's own, and any other as it is."""
    if not isinstance(getattr(stored, "dtype", None), pd.ArrowDtype):
        return stored
    import pyarrow as pa

    return pa.table({"column": stored}).column(0)


def is_numeric(stored: Any) -> bool:
    """Return whether numpy can view a pandas, Arrow or polars column as plain numbers."""
    if isinstance(stored, pd.Series):
        dtype = stored.dtype
        if isinstance(dtype, pd.SparseDtype):
            return False
        return dtype.kind in ("fiubmM" if isinstance(dtype, np.dtype) else "fiu")
    if hasattr(stored, "dtype"):  # polars
        return str(stored.dtype).startswith(_POLARS_NUMBERS) and "128" not in str(stored.dtype)
    return str(stored.type).startswith(_ARROW_NUMBERS)


def detached(stored: Any) -> Any:
    """Return a pandas, Arrow or polars column that no write can reach. Text is not copied."""
    if isinstance(stored, pd.Series):
        return pd.Series(stored.array, dtype=stored.dtype, copy=True)
    if hasattr(stored, "dtype"):  # polars
        return stored[np.arange(len(stored))] if is_numeric(stored) else stored
    if is_numeric(stored) or str(stored.type).startswith(("dictionary", "extension")):
        import pyarrow as pa

        return pa.chunked_array([pa.concat_arrays([part]) for part in stored.chunks], stored.type)
    return stored


def checksum(stored: Any) -> int:
    """Return a checksum of a numeric column: the CRC of the sums of every `PERIOD`th word.

    Any one changed value shows, as does sorting. Summing first is several times quicker than a CRC
    of all the bytes. The sums wrap around, so that two changes of sign cancel; but a slice that is
    long enough to change two words of one sum also changes one of those that are taken whole.
    """
    raw = np.ascontiguousarray(stored).view(np.uint8)
    whole = len(raw) - len(raw) % (8 * PERIOD)
    words = raw[:whole].view(np.uint64).reshape(-1, PERIOD)
    return zlib.crc32(words.sum(axis=0).tobytes() + words[:, 0].tobytes() + raw[whole:].tobytes())
