"""Evaluating resolved expressions on rows: their values, their missing rows, what they learn."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Column, Columns, as_series, missing_rows
from glmlogit.data.parts import join_columns
from glmlogit.errors import DataError, FormulaError, GlmError
from glmlogit.formula import foreign
from glmlogit.formula.arithmetic import as_constant, is_column, numbers
from glmlogit.formula.earlier import EARLIER_FUNCTIONS
from glmlogit.formula.factors import check_one_column
from glmlogit.formula.inputs import Input
from glmlogit.formula.learnt import LEARNERS
from glmlogit.formula.logic import check_branches, decides
from glmlogit.formula.sample import Sample
from glmlogit.formula.syntax import RELATIONS, Node, all_nodes
from glmlogit.formula.vocabulary import FUNCTIONS

# Step functions: their derivative is 0 wherever it exists.
STEPS = (
    *(*RELATIONS, "%in%", "as.logical"),
    *("floor", "ceil", "round", "np.round", "trunc", "sign", "%/%", "as.integer"),
    *("cut", "factor", "C", "relevel", "interaction"),
)
_NO_ROWS = Columns({}, pd.RangeIndex(0))


@dataclass(frozen=True)
class Evaluator:
    """Evaluates expressions with what was learnt from the fitted rows.

    `learnt` maps the text of each call, such as "mean(x)", to its statistics, knots or levels.
    `inputs` says what the predictors' columns held. It is empty while the model is being fitted.
    `fallback` is the full fit's `learnt`, for a call that a fold has too few values to learn.
    `earlier` is set for a fit that was made with the functions of formats 1 and 2.
    """

    learnt: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, Input] = field(default_factory=dict)
    fallback: dict[str, Any] = field(default_factory=dict)
    earlier: bool = False

    def value(self, node: Node, table: Columns, unmoved: Columns | None = None) -> Any:
        """Return the node's value: a column, a basis or constants.

        For a numerical derivative, `table` holds the shifted rows and `unmoved` the original ones.
        Step functions read the original ones, so that a jump is not taken for a slope.
        """
        if node.kind == "column":
            known = self.inputs.get(node.value)
            return known.read(node.value, table[node.value]) if known else table[node.value]
        if node.kind == "literal":
            return node.value
        if self._is_statistic(node):
            return as_constant(self.learnt[node.text])
        if unmoved is not None and node.calls(*STEPS):
            table = unmoved
        if node.calls(*LEARNERS):
            x = self.value(node.args[0], table, unmoved)
            apply = LEARNERS[node.value].apply
            assert apply
            with _errors_naming(node):
                return apply(x, self.learnt[node.text])
        args = [self.value(arg, table, unmoved) for arg in node.args]
        options = {name: self.value(option, table, unmoved) for name, option in node.options}
        with _errors_naming(node):
            if node.kind == "foreign":
                return foreign.call(node, [*args, *options.values()], len(table))
            if node.calls("ifelse") and not self.inputs:  # new data may hold numbers as categories
                check_branches(*args[1:], *options.values())
            functions = EARLIER_FUNCTIONS if self.earlier else FUNCTIONS
            return functions[node.value](*args, **options)

    def missing(self, node: Node, table: Columns) -> Array | None:
        """Mark the rows where a missing input makes the value missing; None if there is none."""
        if node.kind == "column":
            return _missing_in_column(table, node.value)
        if node.kind == "literal":
            is_na = isinstance(node.value, float) and np.isnan(node.value)
            return np.ones(len(table), bool) if is_na else None
        if node.calls("is.na", "notna", "c") or self._is_statistic(node):
            return None
        masks = [self.missing(child, table) for child in node.children]
        missing = union(masks)
        if missing is None:
            return None
        filled = [np.zeros(len(table), bool) if mask is None else mask for mask in masks]
        if node.calls("fillna") or (node.calls("pmin", "pmax") and _skips_missing(node)):
            return np.logical_and.reduce(filled[: len(node.args)])
        if _is_ifelse(node) and all(n.kind != "foreign" for n in node.args[0].walk()):
            return self._missing_in_ifelse(node.args[0], table, *filled[:3])
        if node.calls("&", "|"):
            for side in filter(learns_nothing, node.args):
                missing = missing & ~decides(self._number(side, table), node.value == "|")
        return missing

    def _missing_in_ifelse(
        self, test: Node, table: Columns, in_test: Array, in_yes: Array, in_no: Array
    ) -> Array:
        """Mark the rows where the test is missing, or the branch that it takes."""
        if self._has_to_learn(test):  # either branch may yet be taken
            return in_test | (in_yes & in_no)
        return in_test | np.where(self._number(test, table) != 0, in_yes, in_no)

    def learn(self, nodes: Iterable[Node], tables: Source[Columns]) -> None:
        """Learn, innermost first, what every call in the nodes needs from these rows."""
        for node in all_nodes(nodes):
            if node.text in self.learnt:
                continue
            if node.kind == "foreign":
                self._learn_foreign(node, tables)
            elif node.calls(*LEARNERS):
                self._learn_call(node, tables)

    def _learn_call(self, node: Node, tables: Source[Columns]) -> None:
        with _errors_naming(node):
            if not node.args or not self._is_by_row(node.args[0]):
                raise FormulaError("its first argument must be a column")
            if any(map(self._is_by_row, node.children[1:])):
                raise FormulaError("only its first argument can be a column")
        args = [self.value(arg, _NO_ROWS) for arg in node.args[1:]]
        options = {name: self.value(option, _NO_ROWS) for name, option in node.options}
        sample = Sample(tables.transform(lambda table: self._present(node.args[0], table)))
        with _errors_naming(node):
            try:
                self.learnt[node.text] = LEARNERS[node.value].learn(sample, *args, **options)
            except DataError:
                if node.text not in self.fallback:
                    raise
                self.learnt[node.text] = self.fallback[node.text]

    def _learn_foreign(self, node: Node, tables: Source[Columns]) -> None:
        """Check a user's function that works row by row, or keep a statistic such as `np.std`."""
        if not self._is_by_row(node):
            return
        samples = tables.total(lambda table: self._check_part(node, table))
        if not samples:
            self._learn_foreign_statistic(node, tables)
        elif len(samples) > 1:
            foreign.check_parts(node, samples)

    def _learn_foreign_statistic(self, node: Node, tables: Source[Columns]) -> None:
        tables.check_room(8 * tables.total(len) * len(node.children), node.text)

        def whole(child: Node) -> Any:
            if not self._is_by_row(child):
                return self.value(child, _NO_ROWS)
            return as_series(join_columns(list(tables.map(partial(self._present, child)))))

        args = [whole(arg) for arg in node.args]
        options = {name: whole(option) for name, option in node.options}
        with _errors_naming(node):
            self.learnt[node.text] = as_constant(node.value(*args, **options))

    def _check_part(self, node: Node, table: Columns) -> list[list[Any]]:
        """Check one part, and return some of its rows, or nothing if the value is no column."""
        if len(table) < 2:
            return []
        values = self.value(node, table)
        if not is_column(values):
            return []
        arguments = [self.value(child, table) for child in node.children]
        return [foreign.check_row_by_row(node, arguments, values, len(table))]

    def _present(self, node: Node, table: Columns) -> Column:
        """Return the node's value on the rows where it is not missing."""
        missing = self.missing(node, table)
        table = table if missing is None else table.take(~missing)
        return self.value(node, table) if len(table) else np.zeros(0)

    def _number(self, node: Node, table: Columns) -> Array:
        value = self.value(node, table)
        with _errors_naming(node):
            check_one_column(value)
            if isinstance(value, tuple):
                raise FormulaError("it is a list of values, where a condition is needed")
            return numbers(value)

    def _is_statistic(self, node: Node) -> bool:
        if node.kind == "foreign":
            return node.text in self.learnt
        return node.calls(*LEARNERS) and LEARNERS[node.value].apply is None

    def _is_by_row(self, node: Node) -> bool:
        """Return whether the node has a value for each row, and is not a constant."""
        if self._is_statistic(node):
            return False
        return node.kind == "column" or any(map(self._is_by_row, node.children))

    def _has_to_learn(self, node: Node) -> bool:
        return any(n.calls(*LEARNERS) and n.text not in self.learnt for n in node.walk())

    def is_undecided(self, nodes: Iterable[Node]) -> bool:
        """Whether the missing rows depend on what is learnt: `ifelse(x > mean(x), x, NA)`."""
        return any(_is_ifelse(n) and self._has_to_learn(n.args[0]) for n in all_nodes(nodes))


def learns_nothing(node: Node) -> bool:
    """Return whether the node's value is known before the rows to fit are chosen."""
    return not any(n.kind == "foreign" or n.calls(*LEARNERS) for n in node.walk())


def _missing_in_column(table: Columns, name: str) -> Array | None:
    column = table.columns[name]
    # A fit needs the bounds next, and finding them now saves reading the column again.
    is_float = isinstance(column, np.ndarray) and column.dtype.kind == "f"
    if is_float and not math.isnan(table.bounds(name)[0]):
        return None
    return missing_rows(table[name])


def _is_ifelse(node: Node) -> bool:
    return node.calls("ifelse") and len(node.args) == 3


def _skips_missing(node: Node) -> bool:
    return any(name == "na_rm" and option.value for name, option in node.options)


def union(masks: Iterable[Array | None]) -> Array | None:
    """Return the rows that any mask marks. None stands for a mask that marks no row."""
    present = [mask for mask in masks if mask is not None]
    return np.logical_or.reduce(present) if present else None


@contextmanager
def _errors_naming(node: Node) -> Iterator[None]:
    """Turn whatever a call raises into an error that names the call."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        if isinstance(error, GlmError) and error.call:  # an inner call is named already
            raise
        # Python's message for wrong arguments starts with our own function's name.
        problem = re.sub(r"^[\w.<>]+\(\) (?=got|takes|missing)", "it ", str(error))
        kind = DataError if isinstance(error, DataError) else FormulaError
        sentence = problem if problem.endswith((".", "?")) else f"{problem}."
        cause = error if node.kind == "foreign" else None
        raise kind(f"Can't compute {node.text}: {sentence}", call=node.text) from cause
