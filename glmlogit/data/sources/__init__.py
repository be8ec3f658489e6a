"""The kinds of data that a model accepts, each as a `Dataset`."""

import importlib.util
import os
from collections.abc import Mapping
from typing import Any

import pandas as pd

from glmlogit.data.sources.base import Dataset
from glmlogit.data.sources.frames import Frame, from_mapping
from glmlogit.errors import DataError


def open_data(data: Any) -> Dataset:
    """Return the user's data as a `Dataset`, without reading or copying it."""
    if isinstance(data, pd.DataFrame):
        return Frame.of_pandas(data)
    if isinstance(data, Dataset):
        return data
    if isinstance(data, Mapping):
        return Frame.of_pandas(from_mapping(data))
    if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        return Frame.of_pandas(pd.DataFrame(list(map(dict, data))))
    if isinstance(data, str | os.PathLike):
        return _open_parquet(os.fsdecode(data))
    library = type(data).__module__.partition(".")[0]
    if library == "polars" and hasattr(data, "collect"):
        raise DataError("The data is a polars LazyFrame. Call its .collect() first.")
    if library in ("polars", "pyarrow") and hasattr(data, "schema") and hasattr(data, "shape"):
        return Frame.of_polars(data) if library == "polars" else Frame.of_arrow(data)
    if library == "dask" and hasattr(data, "map_partitions") and getattr(data, "ndim", 0) == 2:
        from glmlogit.data.sources.partitions import DaskFrame

        return DaskFrame(data)
    raise DataError(
        f"The data must be a pandas or polars DataFrame, an Arrow table, a dict of columns, a "
        f"list of dicts, a Parquet path or a Dask DataFrame, not {type(data).__name__}."
    )


def _open_parquet(path: str) -> Dataset:
    if importlib.util.find_spec("pyarrow") is None:
        raise ModuleNotFoundError(
            "A path is read as Parquet, which needs pyarrow: pip install pyarrow. Read "
            "any other file first, as with pandas.read_csv.",
            name="pyarrow",
        )
    from glmlogit.data.sources.parquet import ParquetData

    return ParquetData(path)
