"""Columns of text: the spelling that a label is known by, and quick coding of long columns."""

import re
import unicodedata
from typing import TypeVar, cast

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array

T = TypeVar("T")

MIN_ROWS = 20_000
_BINARY = re.compile(r"[\x00-\x08\x0e-\x1f]|\\x[89a-f][0-9a-f]")  # control or undecodable bytes


def tidy(label: T) -> T:
    """Return text without surrounding spaces and with its accents composed.

    Other labels stay as they are. So do binary identifiers, whose last byte may be a space's.
    """
    if not isinstance(label, str):
        return label
    text = unicodedata.normalize("NFC", label).strip()
    return cast(T, label if text == label or _BINARY.search(label) else text)


def shared_objects(objects: Array) -> tuple[Array, Array] | None:
    """Return a code for each row and a row for each code, if the rows share a few objects.

    They do when read from a file, or mapped from labels. The array's buffer holds their addresses.
    """
    if len(objects) < MIN_ROWS:
        return None
    addresses = np.frombuffer(np.ascontiguousarray(objects).data, np.intp)
    if 4 * len(pd.unique(addresses[:: len(objects) // 4096])) > 4096:
        return None
    codes, distinct = pd.factorize(addresses)
    rows = np.empty(len(distinct), np.intp)
    rows[codes] = np.arange(len(codes))
    return codes, rows
