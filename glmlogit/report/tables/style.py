"""The options of a paper's table, checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

from glmlogit.errors import GlmError, check_choice, check_count, described

Show = Literal["ratio", "coef", "effects"] | None
Stars = bool | Sequence[float]
Names = str | Sequence[str] | None

MAX_ROWS = 100  # unless the user says otherwise
STAR_LEVELS = (0.05, 0.01, 0.001)  # R's
MAX_DIGITS = 12


@dataclass
class Style:
    """The arguments of `fit.table`.

    `terms` becomes a list, and `stars` the p-values that earn one star, two, and so on.
    """

    level: float = 0.95
    method: str | None = None
    max_rows: int | None = MAX_ROWS
    show: Show = None
    se: bool = False
    stars: Any = False
    terms: Names = None
    overall: bool = False
    digits: int | None = None
    rate: float = False

    def __post_init__(self) -> None:
        check_choice("show", self.show, (None, "ratio", "coef", "effects"))
        check_choice("se", self.se, (False, True))
        check_choice("overall", self.overall, (False, True))
        check_digits(self.digits)
        if self.terms is not None:
            self.terms = names_in("terms", self.terms)
        self.stars = _star_levels(self.stars)
        if self.show == "effects":
            if self.method not in (None, "wald"):
                raise GlmError("Marginal effects have only Wald's limits. Leave out method=.")
            self.method = "wald"

    def keeps(self, names: frozenset[str]) -> bool:
        """Return whether a term that goes by these names is shown."""
        return self.terms is None or not names.isdisjoint(self.terms)


def check_digits(digits: Any) -> None:
    if digits is not None:
        check_count("digits", digits, 0)
        if digits > MAX_DIGITS:
            raise GlmError(f"digits={digits} is more than the limit of {MAX_DIGITS}.")


def names_in(argument: str, value: Any) -> list[str]:
    """Return one name, or a collection of them, as a list without repeats."""
    names = [value] if isinstance(value, str) or not hasattr(value, "__iter__") else list(value)
    if not names or not all(isinstance(name, str) for name in names):
        raise GlmError(f"{argument}={described(value)} must be a name, or a list of names.")
    return list(dict.fromkeys(names))


def _star_levels(stars: Any) -> tuple[float, ...]:
    if not isinstance(stars, list | tuple):
        check_choice("stars", stars, (False, True))
        return STAR_LEVELS if stars else ()
    if not all(isinstance(level, Real) and 0 < float(level) < 1 for level in stars):
        raise GlmError("stars= takes True, or p-values such as (0.1, 0.05, 0.01).")
    return tuple(sorted(set(stars), reverse=True))
