"""Arrow and polars columns as pandas Series of the dtypes that pandas itself would use.

pyarrow is an extra, so this module is imported only where such a column has been met.
"""

import uuid
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from glmlogit.errors import DataError

# Converting a period makes pandas register its Arrow types. Until then, Arrow reads a stored
# period as a plain integer.
pa.array(pd.array([], dtype="period[D]"))


def to_series(column: Any, name: str) -> pd.Series:
    """Return an Arrow array, a chunked array or a polars Series as a pandas Series."""
    try:
        if isinstance(column, pa.Array):
            return _from_arrow(pa.chunked_array([column]))
        if isinstance(column, pa.ChunkedArray):
            return _from_arrow(column)
        return _from_polars(column)
    except MemoryError:
        raise
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise DataError(
            f"Can't read column {name!r}: {str(error).rstrip('.')}. Convert it to numbers, text "
            "or dates."
        ) from None


def _from_polars(series: Any) -> pd.Series:
    if series.dtype.is_object() or series.dtype.is_nested():
        return pd.Series(series.to_list(), dtype=object)
    if str(series.dtype) in ("Int128", "UInt128"):  # Arrow has no such type
        series = series.cast(float)
    return _from_arrow(pa.chunked_array([series.to_arrow()]))


def _from_arrow(array: pa.ChunkedArray) -> pd.Series:
    kind = array.type
    if pa.types.is_dictionary(kind):
        return _categorical(array)
    if isinstance(kind, pa.BaseExtensionType) and not kind.extension_name.startswith("pandas."):
        return _from_extension(array)
    if pa.types.is_run_end_encoded(kind):
        import pyarrow.compute as pc

        return _from_arrow(pc.run_end_decode(array))
    if pa.types.is_date(kind):
        array = array.cast(pa.timestamp("ms"))
    return array.to_pandas()


def _from_extension(array: pa.ChunkedArray) -> pd.Series:
    """Return UUIDs as their usual text, and any other type, such as JSON, as it is stored."""
    stored = pa.chunked_array([chunk.storage for chunk in array.chunks], array.type.storage_type)
    if array.type.extension_name == "arrow.uuid":
        coded = _categorical(stored.dictionary_encode())
        return coded.cat.rename_categories(lambda raw: str(uuid.UUID(bytes=raw))).astype(object)
    if array.type.extension_name == "arrow.bool8":
        stored = stored.cast(pa.bool_())
    return _from_arrow(stored)


def _categorical(array: pa.ChunkedArray) -> pd.Series:
    """Unlike pandas' categories, dictionaries can hold nulls and repeats, and differ by chunk.

    The longest dictionary gives the order. If another contradicts it, the order is dropped.
    """
    chunks = array.chunks or [pa.array([], array.type)]
    dictionaries = [_from_arrow(pa.chunked_array([chunk.dictionary])) for chunk in chunks]
    longest_first = sorted(dictionaries, key=len, reverse=True)
    filled = [values for values in longest_first if len(values)] or longest_first
    categories = pd.Index(pd.concat(filled).dropna().unique())
    codes = []
    ordered = array.type.ordered
    for chunk, values in zip(chunks, dictionaries, strict=True):
        places = categories.get_indexer(values)
        ordered = ordered and bool(np.all(np.diff(pd.unique(places[places >= 0])) > 0))
        indices = chunk.indices.cast(pa.int32()).fill_null(-1).to_numpy()
        unmoved = np.array_equal(places, np.arange(len(places)))
        codes.append(indices if unmoved else np.append(places, -1)[indices])
    dtype = pd.CategoricalDtype(categories, ordered)
    return pd.Series(pd.Categorical.from_codes(np.concatenate(codes), dtype=dtype, validate=False))
