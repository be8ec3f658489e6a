"""The columns that folders named `key=value` stand for, as Hive, Spark and pandas write them."""

import contextlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"

_INTEGER = r"-?(0|[1-9]\d*)"  # no writer pads a number, so "007" is a code
_DATE = r"\d{4}-\d\d-\d\d"
_TIMESTAMP = _DATE + r"[ T]\d\d:\d\d:\d\d(\.\d+)?"
# How each type is spelt in a folder's name. The first that fits every value is taken.
SPELLINGS = [
    (_INTEGER, pa.int64()),
    (_INTEGER + r"(\.\d+([eE][-+]?\d+)?|e[-+]\d+)?", pa.float64()),
    ("true|false|True|False", pa.bool_()),
    (_DATE, pa.date32()),
    (_TIMESTAMP, pa.timestamp("us")),
    (_TIMESTAMP + r"(Z|[-+]\d\d(:?\d\d)?)", pa.timestamp("us", "UTC")),
]


def folder_keys(folder: Path) -> dict[str, str | None]:
    pairs = (name.split("=", 1) for name in folder.parts if "=" in name)
    return {unquote(key): None if value == HIVE_NULL else unquote(value) for key, value in pairs}


def key_column(values: list[str | None], described: Mapping[str, Any] | None) -> pa.Array:
    """Return one key's values in their own type. `described` is pandas' record of the column.

    Without a record, the type is read from the spelling. Keys stay text if that type would merge
    two of them, as "250.0" and "250.00".
    """
    text = pa.array(values, pa.string())
    with contextlib.suppress(ValueError):  # a value doesn't fit the recorded type
        if described and (column := _as_described(text, described)) is not None:
            return column
    spelt = set(values) - {None}
    for pattern, kind in SPELLINGS:
        if all(re.fullmatch(pattern, str(value)) for value in spelt):
            with contextlib.suppress(pa.ArrowInvalid):
                column = text.cast(kind)
                if len(column.drop_null().unique()) == len(spelt):
                    return column
            break
    return text


def _as_described(text: pa.Array, described: Mapping[str, Any]) -> pa.Array | None:
    """Return the keys in the recorded type, or None if their spelling tells as much."""
    logical, stored = described["pandas_type"], described["numpy_type"]
    if logical == "unicode" or stored in ("str", "string"):
        return text
    if logical in ("float32", "float64"):
        return text.cast(logical)
    if logical == "decimal":
        return text.cast(pa.float64())
    unit = "ns" if "ns" in stored else "us"
    if logical == "datetime":
        return text.cast(pa.timestamp(unit))
    if logical == "datetimetz":
        return text.cast(pa.timestamp(unit, described["metadata"]["timezone"]))
    return None
