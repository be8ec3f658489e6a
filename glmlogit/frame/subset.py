"""`subset=`: the data, less the rows that a condition leaves out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns, Factor, tidy
from glmlogit.data.sources.base import Dataset
from glmlogit.errors import DataError, DataWarning, FormulaError, suggestion
from glmlogit.formula.evaluate import Evaluator
from glmlogit.formula.names import Resolver, columns_of
from glmlogit.formula.syntax import Node, Parser, quote

AS_VALUES = "(subset)"  # the column that holds a subset given as one boolean for each row


class Condition(str):
    """The text of a fit's subset, with what it took from the caller's variables.

    One that was read from a file is not `trusted`: it may call only the vocabulary.
    """

    borrowed: dict[str, Any]
    trusted: bool

    def __new__(cls, text: str, borrowed: Mapping[str, Any] = {}, trusted: bool = True) -> Self:
        condition = super().__new__(cls, text)
        condition.borrowed = dict(borrowed)
        condition.trusted = trusted
        return condition


@dataclass(frozen=True, eq=False)
class Subset(Dataset):
    """The rows of `source` in which the condition is true. Where it is missing, it is not true."""

    source: Dataset
    condition: Node
    evaluator: Evaluator = field(default_factory=Evaluator)

    @property
    def names(self) -> Mapping[str, list[int]]:  # type: ignore[override]
        return self.source.names

    @property
    def whole(self) -> Dataset:
        return self.source

    def with_whole(self, whole: Dataset) -> Dataset:
        return replace(self, source=whole)

    def tables(self, columns: list[str]) -> Source[Columns]:
        # The function goes to where the rows are, and so must not hold the data.
        inside = partial(_rows_inside, self.condition, self.evaluator, columns)
        return self.source.tables(self.reads(columns)).view(inside)

    def snapshot(self, columns: list[str]) -> Dataset:
        return replace(self, source=self.source.snapshot(self.reads(columns)))

    def reads(self, columns: list[str]) -> list[str]:
        return list(dict.fromkeys([*columns, *columns_of(self.condition)]))


def _rows_inside(
    condition: Node, evaluator: Evaluator, columns: list[str], table: Columns
) -> Columns:
    if (missing := evaluator.missing(condition, table)) is not None:
        table = table.take(~missing)
    if len(table):
        table = table.take(_truth(evaluator.value(condition, table)))
    return replace(table, columns={name: table.columns[name] for name in columns})


def _truth(value: Any) -> Array:
    if isinstance(value, Factor) and set(value.levels) <= {False, True}:
        return value.spread([bool(level) for level in value.levels], False)
    if isinstance(value, np.ndarray) and value.ndim == 1 and np.isin(value, (0, 1)).all():
        return value == 1
    raise DataError(
        "subset must be true or false in each row, as in subset='age >= 20' or "
        "subset=data.age >= 20. To choose rows by position or label, index the data."
    )


def restrict(dataset: Dataset, text: str, namespace: Mapping[str, Any]) -> tuple[Subset, Condition]:
    """Return the data's rows in the subset, and the condition as the fit keeps it."""
    names = Resolver(dataset.names, namespace, in_index=dataset.in_index)
    if isinstance(text, Condition):
        names = replace(names, namespace=text.borrowed, trusted=text.trusted)
    subset = Subset(dataset, _resolve(text, names))
    # As in R, a statistic such as median(age) is that of all rows.
    subset.evaluator.learn([subset.condition], dataset.tables(columns_of(subset.condition)))
    if not subset.tables([]).total(len):
        raise DataError(f"The subset has no rows: {subset.condition.text} is never true.")
    return subset, Condition(text, names.borrowed, names.trusted)


def misspelt_levels(subset: Subset) -> list[Warning]:
    """Return a warning for each text in the condition that is a near miss of a level."""
    notes: list[Warning] = []
    for node in subset.condition.walk():
        if not (node.calls("==", "!=", "%in%") and node.args[0].kind == "column"):
            continue
        name = node.args[0].value
        typed = [x.value for x in node.args[1].walk() if x.kind == "literal"]
        if not (texts := [tidy(value) for value in typed if isinstance(value, str)]):
            continue
        levels = subset.source.tables([name]).total(partial(_levels, name))
        for text in texts:
            if text not in levels and (advice := suggestion(text, levels)):
                problem = f"The subset names {text!r}, which {name!r} never is."
                notes.append(DataWarning(f"{problem}\n{advice.strip()}"))
    return notes


def _levels(name: str, table: Columns) -> dict[Any, int]:
    column = table.columns[name]
    return dict.fromkeys(column.levels if isinstance(column, Factor) else (), 0)


def _resolve(text: str, names: Resolver) -> Node:
    if text == AS_VALUES and text not in names.columns:
        raise DataError("The subset came as values for the old data. Pass subset= again, or None.")
    try:
        parser = Parser(quote(text) if text in names.columns else text)
        node = parser.expression()
        if parser.peek() == "=":
            raise parser.error("a test of equality is written ==")
        parser.finish()
        return names.variable(node)
    except FormulaError as error:
        again = "" if names.trusted else " Pass subset= again, or None."
        raise FormulaError(f"In subset: {error}{again}") from None
