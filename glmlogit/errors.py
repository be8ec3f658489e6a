"""Exceptions, warnings, and the phrases that their messages share."""

import inspect
import itertools
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real
from types import FrameType
from typing import Any

import numpy as np

_issued: ContextVar[set[str] | None] = ContextVar("issued", default=None)


class GlmError(ValueError):
    """Something in the call can't be used. The base of every error that glmlogit raises."""

    def __init__(self, *args: object, call: str = "") -> None:
        super().__init__(*args)
        self.call = call  # the call in a formula that the message blames, if any


class FormulaError(GlmError):
    """The formula can't be read, or names something that doesn't exist."""


class DataError(GlmError):
    """The data can't be used with this model."""


class NoVariationError(DataError):
    """The outcome or a factor has one value only, perhaps because rows were left out."""


class DataWarning(UserWarning):
    """The result stands, but something in the data deserves a look."""

    is_on_weights = False  # whether it says that the weights were taken as sampling weights


class SeparationWarning(UserWarning):
    """Some rows are predicted perfectly, so some estimates are infinite."""


class ConvergenceWarning(UserWarning):
    """The solver stopped before it reached an optimum."""


class BoundaryWarning(ConvergenceWarning):
    """The optimum lies on the edge of the link's range, where Wald theory doesn't hold."""


def caller() -> tuple[FrameType, int]:
    """Return the innermost frame of the user's own code, and its stack level for a warning."""
    frame = inspect.currentframe()
    assert frame is not None
    level = 0
    ours = ("glmlogit", "contextlib", "functools")
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ours:
        frame = frame.f_back
        level += 1
    return frame, level


def warn(warning: Warning) -> None:
    """Issue a warning that points at the user's line.

    Its notes (`add_note`) appear only in this message. They may name rows or clusters, which
    the fit's summary, report and saved file must not.
    """
    if notes := getattr(warning, "__notes__", None):
        warning = type(warning)(" ".join([str(warning), *notes]))
    issued = _issued.get()
    if issued is None or str(warning) not in issued:
        warnings.warn(warning, stacklevel=caller()[1])
    if issued is not None:
        issued.add(str(warning))


@contextmanager
def each_warning_once() -> Iterator[None]:
    """Issue no warning twice, in a result whose parts may each have the same cause to warn."""
    issued = _issued.get()
    token = _issued.set(set() if issued is None else issued)
    try:
        yield
    finally:
        _issued.reset(token)


def suggestion(word: object, known: Iterable[object]) -> str:
    """Return " Did you mean ...?" if the word is a misspelling of a known one, or else nothing.

    A word that is merely similar is another thing, and taking it would give another model.
    """
    typed = _plain(word)
    # Other digits make another name: dose2 is no misspelling of dose1.
    options = [(_plain(x), x) for x in known if _digits(_plain(x)) == _digits(typed)]
    for edits, shortest in (0, 1), (1, 3), (2, 8):  # a longer word may have more typing errors
        for text, option in options:
            if max(len(typed), len(text)) >= shortest and _differ_by(edits, typed, text):
                return f" Did you mean {option!r}?"
    return ""


def _plain(word: object) -> str:
    return re.sub(r"[\s_\ufeff\u200b]", "", str(word)).casefold()


def _digits(text: str) -> list[str]:
    return re.findall(r"\d", text)


def _differ_by(edits: int, a: str, b: str) -> bool:
    """Return whether the Damerau–Levenshtein distance from a to b is at most `edits`."""
    if a == b or not edits:
        return a == b
    while a[:1] == b[:1]:
        a, b = a[1:], b[1:]
    rests = [(a[1:], b), (a, b[1:]), (a[1:], b[1:]), (a[1::-1] + a[2:], b)]
    return any(_differ_by(edits - 1, *rest) for rest in rests)


def described(value: object) -> str:
    """Return an argument for a message. Only its type, if it could hold the user's rows."""
    items = value if isinstance(value, list | tuple) and len(value) <= 5 else [value]
    plain = all(isinstance(item, str | Real | np.generic | None) for item in items)
    return f"{value!r:.80}" if plain else f"<{type(value).__name__}>"


def listing(values: Collection[Any], most: int = 5, quote: bool = True) -> str:
    """Return the first few values, and how many more there are."""
    shown = [repr(v)[:80] if quote else str(v) for v in itertools.islice(values, most)]
    more = len(values) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def having(name: str, value: object) -> str:
    """Return "sex = F", or "age > 65 is False", where a second sign would confuse."""
    return f"{name} {'is' if set(name) & set('<=>') and name[-1] != ')' else '='} {value}"


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def with_article(name: str, article: str = "a") -> str:
    """Return "a gamma" or "an ordinal". Pass "A" to begin a sentence."""
    return f"{article}{'n' if name[0] in 'aeio' else ''} {name}"


def counted(number: float, noun: str, plural: str = "") -> str:
    """Return "1 row" or "2,000 rows"."""
    digits = f"{number:,.0f}" if abs(number - round(number)) < 1e-6 else f"{number:,.2f}"
    return f"{digits} {noun if number == 1 else plural or noun + 's'}"


def check_choice(name: str, value: object, choices: Collection[Any]) -> None:
    """Refuse an option that is not one of its choices."""
    if not (isinstance(value, str | Integral | np.bool_ | None) and value in choices):
        raise GlmError(
            f"{name}={described(value)} is not one of {listing(choices, 12)}."
            + suggestion(value, choices)
        )


def check_probability(name: str, value: Any, closed: bool = False) -> None:
    """Refuse an option that does not lie between 0 and 1, or a confidence `level` under 0.5."""
    if not (isinstance(value, Real) and (0 < float(value) < 1 or (closed and value in (0, 1)))):
        raise GlmError(f"{name}={described(value)} must be a number between 0 and 1.")
    if name == "level" and float(value) < 0.5:
        raise GlmError(
            f"level={value:g} is the confidence level, and must be at least 0.5. For a "
            f"significance level of {value:g}, use level={1 - value:g}."
        )


def check_count(name: str, value: Any, least: int) -> None:
    """Refuse an option that is not a whole number of at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise GlmError(f"{name}={described(value)} must be a whole number, {least} or more.")
