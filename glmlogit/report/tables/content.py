"""The estimates and counts that tables and forest plots show."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any

from glmlogit.data.columns import Label


@dataclass(frozen=True)
class Measure:
    """What a table's estimates are: exp(β) if `is_ratio`, and otherwise β."""

    name: str
    heading: str
    meaning: str  # of the heading
    is_ratio: bool
    has_limits: bool
    decimals: int  # in a paper's table; a summary has one more
    scale: str = ""  # that of η, for an axis, if the name doesn't imply it


@dataclass(frozen=True)
class Counts:
    """The outcome in some rows. What does not apply to it is NaN.

    Under a survey's weights, `mean` is the weighted share of events.
    """

    events: float = math.nan
    n: float = math.nan
    exposure: float = math.nan
    mean: float = math.nan


CountColumns = dict[str, Callable[[Counts], str]]  # each header, and what writes its cells


def count_cells(columns: CountColumns, counts: Counts | None) -> list[str]:
    return [write(counts) if counts else "" for write in columns.values()]


@dataclass(frozen=True)
class Place:
    """The key of a table's row. Two models share a row if they compare the same levels in it."""

    outcome: str
    term: frozenset[Hashable]
    levels: frozenset[Hashable]


@dataclass(frozen=True)
class Finding:
    """One comparison. `kind` is "estimate", "reference", or a key of `panels.EXPLANATIONS`."""

    variable: str
    level: str | None
    kind: str
    estimate: float = math.nan
    conf_low: float = math.nan
    conf_high: float = math.nan
    p_value: float = math.nan
    std_error: float = math.nan  # on the scale of the estimate
    counts: Counts | None = None  # of its level's rows, for a main effect
    remark: str = ""  # for the heading, if the estimate is not a plain ratio
    labels: tuple[Label, ...] = ()  # its levels as the data has them, to sort by
    names: frozenset[str] = frozenset()  # by which `terms=` can ask for it
    terms: tuple[int, ...] = ()  # the numbers of the model's terms that it stands for

    def with_figures(self, figures: list[float], if_missing: str = "aliased") -> "Finding":
        """Fill in the fields from `estimate` to `std_error`."""
        names = "estimate", "conf_low", "conf_high", "p_value", "std_error"
        values: dict[str, Any] = dict(zip(names, figures, strict=True))
        return replace(self, kind=if_missing if math.isnan(figures[0]) else "estimate", **values)


Findings = dict[Place, Finding]
