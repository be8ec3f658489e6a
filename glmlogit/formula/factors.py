"""Making factors in a formula: their levels, labels, reference and contrasts."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from formulaic.transforms.contrasts import Contrasts, TreatmentContrasts

from glmlogit.data.columns import (
    MIDNIGHT,
    Factor,
    Label,
    as_factor,
    as_label,
    check_distinct,
    in_order,
    tidy,
)
from glmlogit.errors import DataError, FormulaError, listing, suggestion
from glmlogit.formula.arithmetic import DIGITS, combine, is_column

MAX_COMBINATIONS = 1_000_000


def shortened(value: Any) -> Label:
    """Return a label cut to 15 digits, so that 0.1 * 3 is the level 0.3, as in R."""
    label = as_label(value)
    return as_label(float(f"{label:.{DIGITS}g}")) if isinstance(label, float) else label


def text_of(value: Any) -> str:
    """Return a label as `as.character` writes it."""
    return str(value).upper() if isinstance(value, bool) else str(shortened(value))


def _as_read(label: Label, factor: Factor) -> Label:
    """Return a constant in the form of the factor's labels: tidied, and a date without 00:00:00."""
    if not isinstance(label, str) or label in factor.levels:
        return label
    if label.endswith(MIDNIGHT) and label.removesuffix(MIDNIGHT) in factor.levels:
        return label.removesuffix(MIDNIGHT)
    return label if factor.verbatim else tidy(label)


def spelling(value: Any, factor: Factor) -> str:
    """Return the `str` of the level that a constant would match, whatever the types of both."""
    if factor.levels and all(isinstance(level, bool) for level in factor.levels):
        return str(bool(value)) if value in (0, 1) else str(value).title()
    if not isinstance(value, bool):
        return str(_as_read(as_label(value), factor))
    if not any(isinstance(level, str) for level in factor.levels):
        return str(int(value))
    return text_of(value) if text_of(value) in factor.levels else str(value)


def named_level(value: Any, levels: Iterable[Label]) -> Label | None:
    """Return the level that a constant names: exactly, or else once it is rounded or tidied."""
    short = tidy(shortened(value))
    text = str(as_label(value))
    nearly = None
    for level in levels:
        if level == value or str(level) == (text.title() if isinstance(level, bool) else text):
            return level
        if level == short:
            nearly = level
    return nearly


def level_of(value: Any, levels: Sequence[Label]) -> Label:
    level = named_level(value, levels)
    if level is None:
        raise DataError(
            f"{as_label(value)!r} is not among the levels {listing(levels)}."
            + suggestion(value, levels)
        )
    return level


def factor(
    x: Any, levels: Any = None, labels: Any = None, *, ordered: bool = False, exact: bool = False
) -> Factor:
    """Return R's `factor`. Unless `exact`, numbers that agree to 15 digits are one level."""
    check_one_column(x)
    check_distinct("it", x)
    label = as_label if exact else shortened
    made = as_factor(x)
    if any(isinstance(level, float) for level in made.levels):
        made = made.relabel(map(label, made.levels))
    origin = "ordered" if ordered or made.origin == "ordered" else "category"
    if levels is None and ordered:
        levels = made.levels if made.has_own_order else tuple(in_order(made.levels))
    if levels is not None:
        given = [level for level in combine(levels) if level == level]  # NA is never a level
        wanted = [_as_read(label(level), made) for level in given]
        place = {spelling(level, made): i for i, level in enumerate(wanted)}
        if len(place) < len(wanted) and not exact:
            raise FormulaError(f"a level is repeated among {listing(wanted)}")
        codes = made.spread([place.get(str(level), -1) for level in made.levels], -1)
        made = Factor(codes, tuple(wanted), origin)
    if labels is None:
        return made
    if levels is None or len(combine(labels)) != len(made.levels):
        raise FormulaError(f"it needs one label for each of the levels {listing(made.levels)}")
    return made.relabel(map(as_label, combine(labels)))


def check_one_column(*values: Any) -> None:
    if any(isinstance(value, np.ndarray) and value.ndim > 1 for value in values):
        raise FormulaError("it needs one column, not a basis or a matrix")


def as_text(x: Any) -> Factor | str | tuple[str, ...]:
    """Return R's `as.character`."""
    if not is_column(x):
        return tuple(map(text_of, x)) if isinstance(x, tuple) else text_of(x)
    made = factor(x)
    return replace(made.relabel(map(text_of, made.levels)), origin="text")


def relevel(x: Any, ref: Any, *, exact: bool = False) -> Factor:
    return replace(factor(x, exact=exact), reference=as_label(ref))


def interaction(*parts: Factor, drop: bool = True, sep: str = ".") -> Factor:
    """Return a level for each combination, the first factor's varying fastest, as in R."""
    slowest_first = [as_factor(part) for part in reversed(parts)]
    shape = [len(part.levels) for part in slowest_first]
    if math.prod(shape) > MAX_COMBINATIONS:
        raise DataError(f"it has more than {MAX_COMBINATIONS:,} combinations of levels")
    codes = np.array([part.codes for part in slowest_first])
    cells = np.where(codes.min(axis=0) < 0, -1, np.ravel_multi_index(codes, shape, mode="clip"))
    combinations = itertools.product(*(part.levels for part in slowest_first))
    return Factor(cells, (), "category").relabel(sep.join(map(str, c[::-1])) for c in combinations)


@dataclass(frozen=True)
class SizedContrast:
    """A contrast in R's spelling, such as `contr.treatment(4, base=2)`, until levels are known."""

    contrast: Contrasts
    size: float
    base: Any = None

    def for_levels(self, levels: Sequence[Label]) -> Contrasts:
        is_treatment = type(self.contrast) is TreatmentContrasts
        if self.size != len(levels):
            if is_treatment and self.base is None:  # formulaic's contr.treatment(2010)
                return TreatmentContrasts(self.size)
            raise FormulaError(
                f"A contrast for {self.size:g} levels can't code the {len(levels)} levels "
                f"{listing(levels)}. Leave the number out."
            )
        if self.base is None:
            return self.contrast
        if self.base not in range(1, len(levels) + 1):
            raise FormulaError(
                f"In contr.treatment({self.size:g}, base), base must be a position from 1 to "
                f"{self.size:g}. To name the level, write contr.treatment({self.base!r})."
            )
        return TreatmentContrasts(levels[int(self.base) - 1])


def coded(
    data: Any, contrasts: Any = None, *, levels: Any = None, base: Any = None, exact: bool = False
) -> Factor:
    """Return `C(data, contrasts)`: a factor that carries its contrast."""
    contrast = contrasts() if isinstance(contrasts, type) else contrasts
    if not isinstance(contrast, Contrasts | SizedContrast | None):
        raise FormulaError("its second argument must be a contrast, such as contr.sum")
    made = factor(data, levels, exact=exact)
    if base is None:
        return replace(made, contrast=contrast)
    if contrast not in (None, TreatmentContrasts()):
        raise FormulaError("base= is only for contr.treatment")
    return relevel(made, base, exact=exact)


def treatment(base: Any = None, reference: Any = None) -> Contrasts:
    """Return formulaic's and patsy's `Treatment`, whose argument is the reference's label."""
    base = reference if base is None else base
    return TreatmentContrasts() if base is None else TreatmentContrasts(base)


def contr_treatment(n: Any = None, base: Any = None, reference: Any = None) -> Any:
    """Return R's `contr.treatment(n, base)`, or formulaic's `contr.treatment("b")`."""
    if (size := _size(n)) is not None:
        return SizedContrast(TreatmentContrasts(), size, base)
    if n is not None and base is not None:
        raise FormulaError("it takes the reference's label, or the number of levels and base=")
    return treatment(base if n is None else n, reference)


def with_size(contrast: Callable[..., Contrasts]) -> Callable[..., Any]:
    """Return a contrast's constructor that also takes R's number of levels: `contr.sum(3)`."""

    def make(n: Any = None, **options: Any) -> Contrasts | SizedContrast:
        if (size := _size(n)) is not None:
            return SizedContrast(contrast(**options), size)
        return contrast(**options) if n is None else contrast(n, **options)

    return make


def _size(n: Any) -> float | None:
    """Return the number of levels that R reads in a contrast's first argument."""
    if isinstance(n, tuple):
        return len(n)
    return n if type(n) in (int, float) else None
