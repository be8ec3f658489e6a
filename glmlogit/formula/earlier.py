"""The functions that meant something else when formats 1 and 2 were written.

A fit from such a file is evaluated with these, so that its predictions match its coefficients.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from glmlogit.data.columns import Factor, as_label
from glmlogit.formula import arithmetic, factors, logic
from glmlogit.formula.vocabulary import COMPARISONS, FUNCTIONS


def _log(x: Any, base: Any = math.e) -> Any:
    return arithmetic.elementwise(lambda x, base: np.log(x) / np.log(base))(x, base)


def _sequence(start: float, to: float, by: float = 0, length_out: float = 0) -> tuple[float, ...]:
    if length_out:
        by = (to - start) / (length_out - 1)
    by = by or (1 if to >= start else -1)
    return tuple(start + by * i for i in range(len(arithmetic.sequence(start, to, by))))


def _as_text(x: Any) -> Factor:
    made = factors.factor(x, exact=True)
    return replace(made.relabel(map(str, made.levels)), origin="text")


def _compare(compare: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    """Compare numeric labels by value, whatever their order, and True with text as "True"."""
    labels = [label for v in (a, b) for label in (v.levels if isinstance(v, Factor) else [v])]
    if not any(isinstance(label, str) for label in labels):
        return compare(*(arithmetic.numbers(v) if isinstance(v, Factor) else v for v in (a, b)))
    if isinstance(a, Factor) and isinstance(b, Factor):
        return compare(_as_text(a), _as_text(b))
    return compare(a, b)


EARLIER_FUNCTIONS: dict[str, Callable[..., Any]] = FUNCTIONS | {
    **dict.fromkeys(["round", "np.round"], lambda x, digits=0: arithmetic.numpy_round(x, digits)),
    "^": arithmetic.elementwise(np.power),
    "%/%": arithmetic.elementwise(np.floor_divide),
    "log": _log,
    "seq": _sequence,
    "as.character": _as_text,
    "ifelse": partial(logic.ifelse, write=lambda value: str(as_label(value))),
    **{name: partial(FUNCTIONS[name], exact=True) for name in ("factor", "relevel", "C")},
    **{symbol: partial(_compare, compare) for symbol, compare in COMPARISONS.items()},
}
