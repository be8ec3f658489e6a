"""What kind of column each input was in the fitted rows, so that new rows are read alike."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Column, Columns, Dates, Factor, Label, as_factor, is_blank
from glmlogit.errors import DataError, listing
from glmlogit.formula.arithmetic import non_numeric
from glmlogit.formula.logic import is_increasing, is_ordered
from glmlogit.formula.names import columns_of
from glmlogit.formula.sample import Tally
from glmlogit.formula.syntax import ORDERINGS, Node, all_nodes

KINDS = ("numbers", "labels", "dates")
# The labels of numbers, booleans, dates or periods, and times or durations.
_NOT_TEXT = re.compile(
    r"^(?:-?[\d.]+(?:e[-+]\d+)?|True|False|\d{4}[-Q]\d.*|(?:-?\d+ days? \+?)?\d\d:\d\d:.*)$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Input:
    """A column that the predictors read, as the fitted rows had it.

    `order` is that of its labels, if a term such as `I(grade > "b")` compares them. Labels are
    `mixed` if they are like 1, 2, "3+": new rows without "3+" would be read as numbers. A
    `verbatim` column's text is not tidied, because the fit was saved in format 1 or 2.
    """

    kind: str
    order: tuple[Label, ...] | None = None
    mixed: bool = False
    verbatim: bool = False

    def read(self, name: str, column: Column) -> Column:
        """Return a column as the fit knew it, or refuse one of another kind."""
        if self.order is None and self.kind == "numbers" and isinstance(column, np.ndarray):
            return column
        column = self._of_kind(name, column)
        if self.order is None:
            if self.kind == "numbers" and isinstance(column, Factor) and is_ordered(column):
                return replace(column, origin="category")  # the fit compared them by value
            return column
        given = as_factor(column)
        ranked = Factor(self._ranks(given), self.order, "ordered", verbatim=self.verbatim)
        unseen = (ranked.codes < 0) & (given.codes >= 0)
        if unseen.any():
            raise DataError(
                f"{name!r} has values that the model was not fitted on: "
                f"{listing(pd.unique(given.labels()[unseen]))}. Its order is {listing(self.order)}."
            )
        return ranked

    def is_ranked(self, name: str, column: Column) -> Array:
        """Mark the values that are in the order, or are missing."""
        given = as_factor(self._of_kind(name, column))
        return (self._ranks(given) >= 0) | (given.codes < 0)

    def _ranks(self, given: Factor) -> Array:
        return given.look_up({level: rank for rank, level in enumerate(self.order or ())}, int)

    def _of_kind(self, name: str, column: Column) -> Column:
        kind = kind_of(column)
        if kind in (self.kind, None):
            return column.as_typed() if self.verbatim and isinstance(column, Factor) else column
        if is_blank(column):
            return _empty(self.kind, len(column))
        made = as_factor(column)
        if self.mixed:
            return replace(made.relabel(map(str, made.levels)), origin="text")
        raise DataError(
            f"Column {name!r} held {self.kind} when the model was fitted, but now holds "
            f"{kind}, such as {listing(non_numeric(made.levels), 3)}."
        )


def are_mixed(labels: Iterable[Label]) -> bool:
    return bool(_NOT_TEXT.search("\n".join(map(str, labels))))


def kind_of(column: Column) -> str | None:
    """Return one of `KINDS`, or None for categories of both text and numbers, which may be either.

    Booleans and numeric categories count as numbers.
    """
    if not isinstance(column, Factor):
        return "dates" if isinstance(column, Dates) else "numbers"
    if column.origin == "text":
        return "labels"
    kinds = {"labels" if isinstance(level, str) else "numbers" for level in column.levels}
    return kinds.pop() if len(kinds) == 1 else None


def _empty(kind: str, size: int) -> Column:
    if kind == "dates":
        return Dates(pd.Series(pd.NaT, range(size), "datetime64[ns]"))
    return Factor(np.full(size, -1), (), "text") if kind == "labels" else np.full(size, np.nan)


def _ranked_columns(nodes: Iterable[Node]) -> set[str]:
    """Return the columns on either side of a `<` or `>`."""
    found = set()
    comparisons = (node for node in all_nodes(nodes) if node.calls(*ORDERINGS))
    for side in (side for comparison in comparisons for side in comparison.args):
        while side.calls("(", "I", "factor") and side.args:
            side = side.args[0]
        if side.kind == "column":
            found.add(side.value)
    return found


Scan = dict[tuple[str, str], tuple[Tally | None, bool]]


def scan(table: Columns, nodes: list[Node]) -> Scan:
    """Return the name and kind of each column that the nodes read, in one part of the data.

    With them go the column's labels, if a comparison ranks them, and whether they are mixed.
    """
    ranked = _ranked_columns(nodes)
    found: Scan = {}
    for name in columns_of(*nodes):
        column = table.columns[name]
        if not is_blank(column):
            kind = kind_of(column) or "labels"
            mixed = kind == "labels" and are_mixed(as_factor(column).levels)
            has_order = name in ranked and (kind == "labels" or _overrides_values(column))
            found[name, kind] = _each_level_once(as_factor(column)) if has_order else None, mixed
    return found


def _overrides_values(column: Column) -> bool:
    """Return whether a column of numbers declares another order than that of their values."""
    return isinstance(column, Factor) and is_ordered(column) and not is_increasing(column.levels)


def _each_level_once(column: Factor) -> Tally:
    return Tally.of(Factor(np.arange(len(column.levels)), column.levels, column.origin))


def decide(found: Scan) -> dict[str, Input]:
    """Return the inputs, from the sum of `scan` over all parts."""
    inputs: dict[str, Input] = {}
    for (name, kind), (tally, mixed) in found.items():
        if name in inputs:
            raise DataError(
                f"{name!r} holds {inputs[name].kind} in one part of the data and {kind} in another."
            )
        if tally and tally.orders and not tally.declared():
            raise DataError(f"The parts of the data disagree on the order of {name!r}.")
        inputs[name] = Input(kind, tally.levels() if tally else None, bool(mixed))
    return inputs
