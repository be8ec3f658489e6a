"""Which columns play which part in a model, and which rows it can use."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns, Dates, Factor
from glmlogit.errors import DataError, FormulaError, GlmError
from glmlogit.formula.arithmetic import numbers
from glmlogit.formula.coding import Coding, Variable
from glmlogit.formula.evaluate import Evaluator, learns_nothing, union
from glmlogit.formula.names import columns_of
from glmlogit.formula.syntax import Node
from glmlogit.formula.terms import Formula, label
from glmlogit.frame import cells
from glmlogit.frame.rows import Selection, complete_rows
from glmlogit.frame.survey import Survey

# The names of the columns that hold arguments given as one value for each row.
GIVEN_AS_VALUES = tuple(
    f"({role})"
    for role in ("trials", "weights", "offset", "cluster", "exposure", "subset", "strata")
)
LARGEST = 1e100  # sums of squares of larger numbers would overflow


@dataclass(frozen=True)
class Roles:
    """The columns named outside the formula. `combined` has the clusters that are like "a:b"."""

    trials: str | None = None
    weights: str | None = None
    offset: tuple[str | float, ...] = ()
    cluster: tuple[str, ...] = ()
    combined: tuple[str, ...] = ()
    exposure: str | float | None = None
    strata: tuple[str, ...] = ()
    survey: Survey | None = None
    several_classes: bool = False  # whether the model gives each class a probability

    @property
    def groupings(self) -> tuple[str, ...]:
        """The clusters, and what describes a survey's strata."""
        return (*self.cluster, *(self.survey.stratification if self.survey else ()))

    @cached_property
    def cluster_columns(self) -> list[str]:
        plain = set(self.groupings) - set(self.combined)
        return [column for name in self.groupings for column in crossed(name, plain)]

    @cached_property
    def columns(self) -> list[str]:
        named = self.trials, self.weights, *self.offset, self.exposure, *self.cluster_columns
        return [name for name in (*named, *self.strata) if isinstance(name, str)]


def crossed(cluster: str, columns: Collection[str]) -> list[str]:
    """Return the columns that make a cluster: its namesake, or else those of "a:b"."""
    if cluster in columns or ":" not in cluster:
        return [cluster]
    return [name.strip().strip("`") for name in cluster.split(":")]


@dataclass(frozen=True)
class Specification:
    """A formula with its names resolved. `borrowed` holds what it takes from the caller.

    `fallback` holds the variables of the full fit, for a factor with only one level in a fold.
    `required` are variables of the models that this one was compared with: a row needs them too.
    """

    formula: Formula
    roles: Roles
    borrowed: dict[str, Any]
    evaluator: Evaluator
    fallback: tuple[Variable, ...] = ()
    required: tuple[Node, ...] = ()

    @cached_property
    def offsets(self) -> list[Node]:
        offsets = [*self.formula.offsets, *map(_argument_node, self.roles.offset)]
        if self.roles.exposure is not None:
            exposure = _argument_node(self.roles.exposure)
            log = Node("call", "log", f"log({exposure.text})", (exposure,))
            offsets.append(Node("call", "offset", f"offset({log.text})", (log,)))
        return offsets

    @cached_property
    def predictors(self) -> list[Node]:
        return [*self.formula.variables, *self.offsets]

    @property
    def random_variables(self) -> list[Node]:
        return [node for term in self.formula.random for node in term.effects.variables]

    @property
    def random_groups(self) -> list[Node]:
        return [node for term in self.formula.random for node in term.groups]

    @cached_property
    def nodes(self) -> list[Node]:
        """Every expression in which a fitted row needs a value."""
        formula = self.formula
        fixed = [formula.outcome, *formula.variables, *formula.offsets]
        named = map(column_node, self.roles.columns + self.absorbed_columns)
        return [*fixed, *self.random_variables, *self.random_groups, *named, *self.required]

    @cached_property
    def columns(self) -> list[str]:
        return columns_of(*self.nodes)

    @property
    def absorbed_columns(self) -> list[str]:
        return list(dict.fromkeys(name for factor in self.formula.absorbed for name in factor))

    @property
    def absorbs_constant(self) -> bool:
        """Whether each group has an intercept of its own, which leaves none to estimate."""
        return bool(self.formula.absorbed or self.roles.strata)

    def afresh(self) -> "Specification":
        """Return the specification for another fit, which keeps what the terms have learnt."""
        return replace(self, evaluator=Evaluator(dict(self.evaluator.learnt)))

    def without_offsets(self) -> "Specification":
        roles = replace(self.roles, offset=(), exposure=None)
        return replace(self, formula=replace(self.formula, offsets=()), roles=roles)

    def without_terms(self) -> "Specification":
        """Return the specification that keeps a row whichever predictors it lacks."""
        return replace(self, formula=replace(self.formula, variables=(), terms=()))

    def coding(self, variables: tuple[Variable, ...]) -> Coding:
        """Return the columns that the terms make of these variables."""
        intercept = self.formula.intercept and not self.absorbs_constant
        return Coding(variables, self.formula.terms, intercept, self.absorbs_constant)

    @property
    def counts_classes(self) -> bool:
        """Whether the outcome is `cbind(a, b, c)`, whose `cells` are fitted in place of rows."""
        return self.roles.several_classes and self.formula.outcome.calls("cbind")

    def check_rows_are_units(self, what: str) -> None:
        """Refuse to treat the counts of one row as independent of each other."""
        if self.counts_classes and not self.roles.cluster:
            raise GlmError(
                f"{what} must keep the counts of a row of {self.formula.outcome.text} together. "
                "Fit with cluster=, naming a column that tells the rows apart."
            )

    def select(self, table: Columns) -> Selection:
        """Return the rows to fit."""
        part = self.complete(table)
        if not self.counts_classes or cells.are_cells(table):
            return part
        counts = self.numbers(self.formula.outcome, part.table)
        return replace(part, table=cells.as_cells(self.formula.outcome, counts, part.table))

    def complete(self, table: Columns) -> Selection:
        """Return the complete rows that have some weight."""
        if (empty := self._without_weight(table)) is not None:
            table = table.take(~empty)
        return complete_rows(self.evaluator, self.nodes, table)

    def _without_weight(self, table: Columns) -> Array | None:
        """Mark the rows with no weight or no trials."""
        outcome = self.formula.outcome
        masks = []
        if self.roles.weights is not None:
            masks.append(self.numbers(column_node(self.roles.weights), table) == 0)
        if self.roles.trials is not None:
            empty = self.numbers(column_node(self.roles.trials), table) == 0
            if empty.any() and learns_nothing(outcome):
                # Successes without trials are a mistake, which a later check reports.
                masks.append(empty & ~(abs(np.atleast_2d(self.numbers(outcome, table))[0]) > 0))
        if outcome.calls("cbind") and not cells.are_cells(table) and learns_nothing(outcome):
            masks.append((self.numbers(outcome, table) == 0).all(axis=0))
        return union(masks)

    def value(self, node: Node, table: Columns, unmoved: Columns | None = None) -> Array | Factor:
        """Return a variable on rows where none of its inputs is missing."""
        if cells.are_cells(table) and node == self.formula.outcome:
            return cast(Factor, table[cells.CLASS])
        value = self.evaluator.value(node, table, unmoved)
        if isinstance(value, np.ndarray) and value.ndim:
            return value
        if isinstance(value, Factor):
            if node.kind != "column" and value.codes.min(initial=0) < 0:
                raise self.unusable(node, table, value.codes < 0)
            return value
        if isinstance(value, Dates):
            raise DataError(
                f"{label(node)!r} holds dates or durations, which have no unit of their own. Use "
                f"as.numeric({node.text}) for days, or factor({node.text}) for levels."
            )
        if node in self.offsets and not columns_of(node):
            return np.full(len(table), value, float)
        raise FormulaError(f"{node.text} is a single value, not one for each row.")

    def numbers(self, node: Node, table: Columns, unmoved: Columns | None = None) -> Array:
        value = self.value(node, table, unmoved)
        try:
            return numbers(value)
        except DataError as error:
            raise DataError(f"Can't use {label(node)!r} here: {error}.") from None

    def check_finite(self, node: Node, table: Columns, values: Array) -> None:
        if not -LARGEST < values.min(initial=0) <= values.max(initial=0) < LARGEST:
            usable = np.logical_and.reduce(np.atleast_2d(abs(values) < LARGEST))
            raise self.unusable(node, table, ~usable)

    def unusable(self, node: Node, table: Columns, bad: Array) -> DataError:
        where = table.cite(bad, columns_of(node))
        if node.kind == "column":
            return DataError(
                f"Column {label(node)!r} has infinite or huge values: {where}. Correct them, or "
                "set them to NaN to leave those rows out."
            )
        logged = node.args[0] if node.calls("offset") else node
        if node in self.offsets and logged.calls("log"):
            return DataError(
                f"{node.text} has no finite value for {where}. An exposure must be above 0. To "
                f"leave such rows out of a fit, use subset='{logged.args[0].text} > 0'."
            )
        lacking = "level" if node.calls("cut", "factor", "C", "interaction") else "finite value"
        ends = " (include.lowest=TRUE takes in the outer break)" if node.calls("cut") else ""
        return DataError(
            f"{node.text} has no {lacking} for {where}. Change the term so that it covers those "
            f"values{ends}, or leave the rows out."
        )

    def offset(self, table: Columns, unmoved: Columns | None = None) -> Array | None:
        total = None
        for node in self.offsets:
            values = self.numbers(node, table, unmoved)
            self.check_finite(node, table, values)
            if values.ndim != 1:
                raise FormulaError(f"{node.text} must give one number for each row.")
            total = values.copy() if total is None else total + values
        return total

    def amount(self, role: str, table: Columns) -> Array | None:
        """Return the weights or the trials. A cell's weight includes its count."""
        values = self._amount(role, table)
        if role == "weights" and cells.are_cells(table):
            return np.asarray(table[cells.COUNT]) * (1 if values is None else values)
        return values

    def _amount(self, role: str, table: Columns) -> Array | None:
        if (name := getattr(self.roles, role)) is None:
            return None
        values = self.numbers(column_node(name), table)
        self.check_finite(column_node(name), table, values)
        if values.min(initial=0) < 0:
            raise DataError(f"The {role} can't be negative: {table.cite(values < 0, [name])}.")
        return values.copy()


def column_node(name: str) -> Node:
    return Node("column", name, name)


def _argument_node(value: str | float) -> Node:
    return column_node(value) if isinstance(value, str) else Node("literal", value, f"{value:g}")
