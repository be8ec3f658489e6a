"""The choices that make a table a clinician's or an economist's: its scale, errors and digits."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

from glmlogit.errors import GlmError, check_choice, check_count, described

Show = Literal["ratio", "coef", "effects"] | None
Stars = bool | Sequence[float]
Terms = str | Sequence[str] | None

STAR_LEVELS = (0.05, 0.01, 0.001)  # R's
MAX_DIGITS = 12


@dataclass(frozen=True)
class Style:
    """`stars` holds the p-values below which an estimate gets one star, two, and so on."""

    show: Show = None
    se: bool = False
    stars: tuple[float, ...] = ()
    terms: tuple[str, ...] | None = None
    overall: bool = False
    digits: int | None = None

    @classmethod
    def checked(
        cls,
        show: Show = None,
        se: bool = False,
        stars: Stars = False,
        terms: Terms = None,
        overall: bool = False,
        digits: int | None = None,
    ) -> "Style":
        check_choice("show", show, (None, "ratio", "coef", "effects"))
        check_choice("se", se, (False, True))
        check_choice("overall", overall, (False, True))
        check_digits(digits)
        kept = None if terms is None else tuple(names_in("terms", terms))
        return cls(show, bool(se), _star_levels(stars), kept, bool(overall), digits)

    def stars_for(self, p_value: float) -> str:
        return "*" * sum(p_value < level for level in self.stars)

    @property
    def star_legend(self) -> str:
        return "; ".join(f"{'*' * k} p < {level:g}" for k, level in enumerate(self.stars, 1))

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
