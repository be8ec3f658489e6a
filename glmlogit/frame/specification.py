"""Which columns play which part in a model, and which rows it can use."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns, Dates, Factor, check_distinct, missing_rows
from glmlogit.errors import DataError, DataWarning, FormulaError, GlmError, listing
from glmlogit.formula import inputs, terms
from glmlogit.formula.arithmetic import is_column, numbers
from glmlogit.formula.coding import Coding, Variable
from glmlogit.formula.evaluate import Evaluator, union
from glmlogit.formula.names import Names, columns_of
from glmlogit.formula.syntax import Node
from glmlogit.formula.terms import Formula, RandomTerm, label
from glmlogit.formula.update import Revised, updated
from glmlogit.frame import cells
from glmlogit.frame.survey import Survey

# The names of the columns that hold arguments given as one value for each row.
GIVEN_AS_VALUES = (
    "(trials)",
    "(weights)",
    "(offset)",
    "(cluster)",
    "(exposure)",
    "(subset)",
    "(strata)",
)
NAMELESS = re.compile(r"(Unnamed: \d+(\.\d+)*)?")  # as pandas reads an empty heading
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

    @property
    def cluster_columns(self) -> list[str]:
        plain = set(self.groupings) - set(self.combined)
        return [column for name in self.groupings for column in crossed(name, plain)]

    @property
    def columns(self) -> list[str]:
        named = self.trials, self.weights, *self.offset, self.exposure, *self.cluster_columns
        return [name for name in (*named, *self.strata) if isinstance(name, str)]


def crossed(cluster: str, columns: Collection[str]) -> list[str]:
    """Return the columns that make a cluster: its namesake, or else those of "a:b"."""
    if cluster in columns or ":" not in cluster:
        return [cluster]
    return [name.strip().strip("`") for name in cluster.split(":")]


@dataclass(frozen=True)
class Selection:
    """A part's usable rows, the labels of those left out as missing, and the columns to blame."""

    table: Columns
    dropped: pd.Index | None
    missing: dict[str, int]

    @property
    def dropped_count(self) -> int:
        return 0 if self.dropped is None else len(self.dropped)


@dataclass(frozen=True)
class Specification:
    """A formula with its names resolved. `borrowed` holds what it takes from the caller.

    `fallback` holds the variables of a larger sample, for a factor with only one level in this one.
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
    def _constant_offsets(self) -> list[Node]:
        return [node for node in self.offsets if not columns_of(node)]

    @cached_property
    def predictors(self) -> list[Node]:
        return [*self.formula.variables, *self.offsets]

    @cached_property
    def random_variables(self) -> list[Node]:
        return [node for term in self.formula.random for node in term.effects.variables]

    @cached_property
    def random_groups(self) -> list[Node]:
        return [node for term in self.formula.random for node in term.groups]

    @cached_property
    def nodes(self) -> list[Node]:
        named = [*map(column_node, self.roles.columns + self.absorbed_columns), *self.required]
        random = *self.random_variables, *self.random_groups
        return [
            self.formula.outcome,
            *self.formula.variables,
            *self.formula.offsets,
            *random,
            *named,
        ]

    @cached_property
    def columns(self) -> list[str]:
        return columns_of(*self.nodes)

    @cached_property
    def absorbed_columns(self) -> list[str]:
        return list(dict.fromkeys(name for factor in self.formula.absorbed for name in factor))

    @property
    def absorbs_constant(self) -> bool:
        """Whether each group has an intercept of its own, which leaves none to estimate."""
        return bool(self.formula.absorbed or self.roles.strata)

    def afresh(self) -> "Specification":
        """Return the specification for another fit, which keeps what the terms have learnt."""
        return replace(self, evaluator=Evaluator(dict(self.evaluator.learnt)))

    def without_terms(self) -> "Specification":
        """Return the specification that keeps a row whichever predictors it lacks."""
        return replace(self, formula=replace(self.formula, variables=(), terms=()))

    def coding(self, variables: tuple[Variable, ...]) -> Coding:
        """Return the columns that the terms make of these variables."""
        intercept = self.formula.intercept and not self.absorbs_constant
        return Coding(variables, self.formula.terms, intercept, self.absorbs_constant)

    def scan_inputs(self, table: Columns) -> inputs.Scan:
        for name in self.roles.cluster_columns:
            check_distinct(f"The cluster {name!r}", table[name])
        nodes = self.predictors + self.random_variables
        return inputs.scan(table, columns_of(*nodes), inputs.ranked_columns(nodes))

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
        if (absent := self._absent(table)) is not None:
            table = table.take(~absent)
        masks = [self.evaluator.missing(node, table) for node in self.nodes]
        missing = union(masks)
        if missing is None or not missing.any():
            return Selection(table, None, {})
        rows = np.flatnonzero(missing)
        dropped = table.take(rows)
        blamed: dict[str, Any] = {}
        for node, mask in zip(self.nodes, masks, strict=True):
            if mask is None:
                continue
            for name in columns_of(node):
                if (gaps := missing_rows(dropped[name])) is not None:
                    blamed[name] = blamed.get(name, False) | (gaps & mask[rows])
        counts = {name: int(gaps.sum()) for name, gaps in blamed.items() if gaps.any()}
        return Selection(table.take(~missing), dropped.index, counts)

    def _absent(self, table: Columns) -> Array | None:
        """Mark the rows with no weight or no trials."""
        outcome = self.formula.outcome
        masks = []
        if self.roles.weights is not None:
            masks.append(self.numbers(column_node(self.roles.weights), table) == 0)
        if self.roles.trials is not None:
            empty = self.numbers(column_node(self.roles.trials), table) == 0
            if empty.any() and self.evaluator.is_ready(outcome):
                # Successes without trials are a mistake, which a later check reports.
                masks.append(empty & ~(abs(np.atleast_2d(self.numbers(outcome, table))[0]) > 0))
        if (
            outcome.calls("cbind")
            and not cells.are_cells(table)
            and self.evaluator.is_ready(outcome)
        ):
            masks.append((self.numbers(outcome, table) == 0).all(axis=0))
        return union(masks)

    def value(self, node: Node, table: Columns, unmoved: Columns | None = None) -> Array | Factor:
        """Return a variable on rows where none of its inputs is missing."""
        if cells.are_cells(table) and node == self.formula.outcome:
            return cast(Factor, table[cells.CLASS])
        value = self.evaluator.value(node, table, unmoved)
        if node in self._constant_offsets:
            return np.full(len(table), value, float)
        if isinstance(value, Dates):
            raise DataError(
                f"{label(node)!r} holds dates or durations, which have no unit of their own. Use "
                f"as.numeric({node.text}) for days, or factor({node.text}) for levels."
            )
        if not is_column(value) or (isinstance(value, np.ndarray) and not value.ndim):
            raise FormulaError(f"{node.text} is a single value, not one for each row.")
        if isinstance(value, Factor) and node.kind != "column" and value.codes.min(initial=0) < 0:
            raise self.unusable(node, table, value.codes < 0)
        return value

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
        if node.calls("cut", "factor", "C", "interaction"):
            ends = " (include.lowest=TRUE takes in the outer break)" if node.calls("cut") else ""
            return DataError(
                f"{node.text} has no level for {where}. Change the term so that it covers those "
                f"values{ends}, or leave the rows out."
            )
        return DataError(
            f"{node.text} has no finite value for {where}. Change the term so that it covers "
            "those values, or leave the rows out."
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


def specify(
    text: str,
    columns: Mapping[str, Any],
    roles: Roles,
    namespace: Mapping[str, Any],
    trusted: bool = True,
    in_index: Collection[str] = (),
    earlier: bool = False,
) -> tuple[Specification, list[Warning]]:
    """Return the formula resolved against these columns, and what the user should know of it."""
    names = Names(columns, namespace, trusted, in_index, earlier)
    roles = replace(roles, combined=tuple(name for name in roles.groupings if name not in columns))
    for name in roles.columns:
        if name not in columns:
            raise _no_column_for_role(name, roles, names)
    outcome = names.variable(terms.sides(text)[0])
    absorbed = [name for factor in terms.absorbed(text) or () for name in factor]
    if absent := [name for name in absorbed if name not in columns]:
        raise names.no_column(absent[0])
    dot, notes = _dot(text, columns, {*columns_of(outcome), *absorbed, *roles.columns}, trusted)
    formula = terms.parse(text, dot)
    if any(variable.text == outcome.text for variable in formula.variables):
        formula, doubts = _without_outcome(formula)
        notes += doubts
    notes += _check_removals(text, formula, Names(columns, namespace, trusted))
    variables = tuple(map(names.variable, formula.variables))
    offsets = tuple(map(names.variable, formula.offsets))
    formula = replace(formula, outcome=outcome, variables=variables, offsets=offsets, removed=())
    formula = replace(formula, random=tuple(_resolved(term, names) for term in formula.random))
    return Specification(formula, roles, names.borrowed, Evaluator(earlier=earlier)), notes


def _resolved(term: RandomTerm, names: Names) -> RandomTerm:
    groups = tuple(map(names.variable, term.groups))
    if any(node.kind != "column" for node in groups):
        raise FormulaError(f"The groups of {term.text} must be columns. Compute them first.")
    effects = replace(term.effects, variables=tuple(map(names.variable, term.effects.variables)))
    return replace(term, effects=effects, groups=groups)


def _check_removals(text: str, formula: Formula, names: Names) -> list[Warning]:
    """Refuse a misspelt name after a minus sign, and warn of an update that removes nothing."""
    idle = text.idle if isinstance(text, Revised) else []
    for node in *formula.removed, *(node for node in idle if node.kind == "name"):
        names.variable(node)
    if not idle:
        return []
    absent = listing([node.text for node in idle])
    present = listing(formula.summands() or ["1"], 8)
    return [DataWarning(f"The model has no term {absent} to remove. It has {present}.")]


def _dot(
    text: str, columns: Mapping[str, Any], taken: set[str], trusted: bool
) -> tuple[tuple[str, ...], list[Warning]]:
    """Return the columns that `.` stands for. In a saved fit, they were chosen already."""
    if not terms.has_dot(text):
        return (), []
    taken = taken | {node.value for term in terms.parse(text).random for node in term.groups}
    others = [name for name, stored in columns.items() if stored and name not in taken]
    typed = {node.value for _, summand in terms.sides(text)[1] for node in summand.walk()}
    nameless = [x for x in others if trusted and NAMELESS.fullmatch(x) and x not in typed]
    note = DataWarning(
        f"'.' leaves out {listing(nameless)}: a column with no name usually holds a file's row "
        "numbers, which read_csv's index_col=0 makes the index. To fit it, add it by name."
    )
    return tuple(x for x in others if x not in nameless), [note] if nameless else []


def _no_column_for_role(name: str, roles: Roles, names: Names) -> GlmError:
    if name in GIVEN_AS_VALUES:
        return DataError(
            f"The {name[1:-1]} came as values for the old data. Pass {name[1:-1]}= again."
        )
    if not re.search(r"[(/*^+]", name) or name in names.in_index:
        return names.no_column(name)
    advice = "Compute it as a column first, or pass its values."
    if name in roles.offset:
        advice = f"Add + offset({name}) to the formula instead."
    elif name in roles.cluster:
        advice = "List crossed clusters, as in ['a', 'b'], or write 'a:b' for each combination."
    return FormulaError(f"The data has no column {name!r}, and an argument is no formula. {advice}")


def _without_outcome(formula: Formula) -> tuple[Formula, list[Warning]]:
    outcome = formula.outcome.text
    if outcome not in formula.summands():
        return formula, []
    note = DataWarning(f"The outcome {outcome} is also on the right side, and was dropped there.")
    return terms.parse(updated(formula, f". ~ . - {outcome}")), [note]
