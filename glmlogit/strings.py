"""Coding long columns of text as integers, which is several times quicker than hashing strings.

Each function returns None for a column that doesn't suit it, and pandas then codes that one.
"""

from typing import Any

import numpy as np
import pandas as pd

from glmlogit.linalg import Array

MIN_ROWS = 20_000
WORD = 8  # bytes in the integer that holds a short string
CHUNK = 2**17  # rows whose integers stay in cache
SLOT_BITS, MAX_LABELS = 16, 1_000
ODD = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio, which spreads bits well
# UTF-8 has no byte from FD up, so those mark an empty slot and a missing value, and fill up a word.
EMPTY, MISSING = 0xFD, 0xFE
FILLED = np.uint64(2**64 - 1)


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


def short_strings(column: Any) -> tuple[Array, tuple[str, ...]] | None:
    """Return the codes and labels of Arrow's strings, if they are short and no two share a slot."""
    if column.type != "large_string" or len(column) < MIN_ROWS * max(column.num_chunks, 1):
        return None
    held, code = np.full(2**SLOT_BITS, EMPTY, np.uint64), np.full(2**SLOT_BITS, -1, np.int16)
    codes, labels = [], list[str]()
    for part in (c.slice(i, CHUNK) for c in column.chunks for i in range(0, len(c), CHUNK)):
        if (words := _words(part)) is None:
            return None
        slots = _slots(words)
        new = pd.unique(words[held.take(slots, mode="clip") != words])
        # Sorted labels are usually the model's levels already, which saves coding them again.
        for label, word, slot in sorted(
            zip(map(_bytes, new.tolist()), new, _slots(new), strict=True)
        ):
            if held[slot] != EMPTY or len(labels) > MAX_LABELS:
                return None
            held[slot] = word
            if word != MISSING:
                code[slot] = len(labels)
                labels.append(label.decode())
        codes.append(code.take(slots, mode="clip"))
    return np.concatenate(codes), tuple(labels)


def _bytes(word: int) -> bytes:
    return word.to_bytes(WORD, "little").rstrip(b"\xff")


def _slots(words: Array) -> Array:
    hashes = words * ODD
    hashes >>= 64 - SLOT_BITS
    return hashes.view(np.int64)


def _words(part: Any) -> Array | None:
    """Return each string's bytes as one integer, if all of them fit."""
    _, offsets, data = part.buffers()
    offsets = np.frombuffer(offsets, np.int64)[part.offset : part.offset + len(part) + 1]
    sizes, text = np.diff(offsets), np.frombuffer(data, np.uint8)
    if (longest := sizes.max()) > WORD:
        return None
    if len(text) < offsets[-1] + WORD:  # the last word would run past the end
        text, offsets = np.pad(text[offsets[0] :], (0, WORD)), offsets - offsets[0]
    at_each_byte = np.ndarray(len(text) - WORD + 1, "<u8", text, strides=1)
    if longest * len(part) == offsets[-1] - offsets[0] > 0:
        words = at_each_byte[offsets[0] : offsets[-1] : longest] | FILLED << np.uint64(8 * longest)
    else:
        words = at_each_byte[offsets[:-1]]
        words |= FILLED << (sizes << 3).view(np.uint64)  # numpy shifts all 64 bits out, to 0
    if part.null_count:
        words[part.is_null().to_numpy(zero_copy_only=False)] = MISSING
    return words
