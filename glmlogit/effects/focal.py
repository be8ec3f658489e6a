"""The focal variable: the column of the data whose effect is asked for.

Its effect is a slope if the prediction is differentiable in it, as in `age` or `ns(age, 3)`. It is
a difference between levels if it has few values, or enters by one term that has, as `cut(age, 3)`
does. Either way, it is found by setting the column to other values and predicting again.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.data.columns import Column, Columns, Dates, Factor, Label, as_factor, as_label
from glmlogit.data.reading import read_column
from glmlogit.errors import GlmError, described, suggestion
from glmlogit.formula.coding import Variable
from glmlogit.formula.evaluate import STEPS
from glmlogit.formula.learnt import LEARNERS
from glmlogit.formula.names import columns_of
from glmlogit.formula.sample import Sample, Tally
from glmlogit.formula.syntax import Node
from glmlogit.model import Model, remembered

MAX_VALUES = 25  # a number with more distinct values than this is not treated as levels
# The calls that are linear in their arguments, and those that give one number for all rows.
LINEAR = "I", "(", "{", "offset", "+", "-", "scale", "center", "standardize", "as.numeric", "fillna"
STATISTICS = [name for name, learner in LEARNERS.items() if learner.apply is None]


@dataclass(frozen=True)
class FocalVariable:
    """`settings` maps each level, the reference first, to a value of the column that has it.

    For `cut(age, 3)`, that is each interval to an age within it. It is None without levels.
    """

    name: str
    settings: dict[Label, Any] | None
    smooth: bool  # whether the prediction has a slope in it
    spread: float = np.nan  # the standard deviation
    range: tuple[float, float] = (np.nan, np.nan)
    straight: bool = False  # whether every term and offset is a straight line in it
    term: str | None = None  # whose levels the settings are, if not the column's own

    @property
    def has_slope(self) -> bool:
        """Whether its effect is a slope. That of a 0/1 column is the change from 0 to 1."""
        return self.smooth and set(self.settings or ()) != {0, 1}


def check_column(model: Model, name: Any) -> None:
    columns = model.recipe.predictor_columns
    if not isinstance(name, str) or name not in columns:
        raise GlmError(
            f"{described(name)} is not a column that the model predicts from."
            + suggestion(name, columns)
        )


def set_to(table: Columns, values: Mapping[str, Any]) -> Columns:
    """Return the rows with each of these columns set to one value."""
    return table.assign({name: _filled(table, name, value) for name, value in values.items()})


def _filled(table: Columns, name: str, value: Any) -> Column:
    column = table.columns[name]
    if isinstance(column, Factor) and value in column.levels:
        codes = np.full(len(table), column.levels.index(value))
        return Factor(codes, column.levels, column.origin)
    if isinstance(column, Dates) and isinstance(value, str):
        value = _as_date(value, name, column)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return np.full(len(table), value)
    return read_column(pd.Series([value]), name)[np.zeros(len(table), int)]


def _as_date(text: str, name: str, column: Dates) -> Any:
    """Read a date or a duration that was typed as text."""
    try:
        dtype = column.values.dtype
        return pd.Timestamp(text) if dtype == "object" else pd.array([text], dtype)[0]
    except (TypeError, ValueError):
        raise GlmError(f"{name!r} holds dates or durations, and {text!r} is not one.") from None


def _depends_smoothly(node: Node, name: str) -> bool:
    """Return whether a small change in the column reaches the node's value."""
    if node.kind == "column":
        return bool(node.value == name)
    return not node.calls(*STEPS, "is.na", "notna") and any(
        _depends_smoothly(child, name) for child in node.children
    )


def degree(model: Model, name: str) -> float:
    """Return the terms' degree as a polynomial in the column: infinite if they are not one."""
    degrees = [_degree(node, name) for node in model.recipe.spec.formula.variables]
    return max((sum(degrees[v] for v in term) for term in model.recipe.coding.terms), default=0)


def _degree(node: Node, name: str) -> float:
    """Degrees add in a product, and a sum has the greatest of its parts'."""
    if node.kind == "column":
        return int(node.value == name)
    degrees = [_degree(child, name) for child in node.children]
    if not any(degrees) or node.calls(*STATISTICS, "is.na", "notna"):
        return 0
    if node.calls(*LINEAR) or (node.calls("ifelse") and not degrees[0]):
        return max(degrees)
    if node.calls("*") or (node.calls("/") and not degrees[1]):
        return sum(degrees)
    if node.calls("poly", "^") and len(degrees) > 1 and node.children[1].value == 1:
        return degrees[0]
    return np.inf


def focal_variable(model: Model, name: Any) -> FocalVariable:
    """Return how a column enters the model: by a slope, by levels, or by neither."""
    check_column(model, name)
    return _focal_variable(model, name)


@remembered
def _focal_variable(model: Model, name: str) -> FocalVariable:
    spec = model.recipe.spec
    pairs = zip(spec.formula.variables, model.recipe.coding.variables, strict=True)
    readers = [(node, x) for node, x in pairs if name in columns_of(node)]
    numeric = [node for node, x in readers if not x.levels] + spec.offsets
    differentiable = any(_depends_smoothly(node, name) for node in numeric)
    in_one_step = len(readers) == 1 and not differentiable and name not in columns_of(*spec.offsets)
    if in_one_step and (by_term := _with_levels_of_term(model, name, *readers[0])):
        return by_term

    values = model.population.rows.tables.view(lambda table: _present(table[name]))
    tally, kinds = values.total(lambda column: (_tally(column), {type(column): 1}))
    if Dates in kinds:
        return FocalVariable(name, None, smooth=False)
    settings = None
    if Factor in kinds or len(tally.counts) <= MAX_VALUES:
        levels = list(tally.levels())
        for node, x in readers:
            if _is_recoded(node) and x.levels and x.places.keys() == set(levels):
                levels = _reference_first(x)
        settings = {level: level for level in levels}
    if Factor in kinds or not differentiable:
        return FocalVariable(name, settings, smooth=False)

    sample = Sample(values)
    is_also_factor = any(
        node.calls("factor", "C") and node.args[0].kind == "column" for node, _ in readers
    )
    straight = degree(model, name) <= 1 and all(_degree(n, name) <= 1 for n in spec.offsets)
    spread = sample.variance(ddof=0) ** 0.5
    return FocalVariable(name, settings, not is_also_factor, spread, sample.moments.range, straight)


def _with_levels_of_term(model: Model, name: str, node: Node, x: Variable) -> FocalVariable | None:
    """Return the column with the levels of the one term that it enters by, if those serve."""
    if columns_of(node) != [name] or x.width:
        return None
    examples, kinds = model.population.rows.tables.total(partial(_examples, model, node, name))
    recodes = _is_recoded(node)
    if Factor in kinds and not recodes:  # as in `city == "Oslo"`: its own levels say more
        return None
    if not x.levels and len(examples) > MAX_VALUES:  # as in `round(age)`
        return None
    order = _reference_first(x) if x.levels else sorted(examples)
    settings = {level: examples[level][0] for level in order}
    return FocalVariable(name, settings, smooth=False, term=None if recodes else x.name)


def _reference_first(x: Variable) -> list[Label]:
    return sorted(x.places, key=lambda level: level != x.reference)


def _is_recoded(node: Node) -> bool:
    """Return whether the node only renames or reorders the values of a column."""
    return node.kind == "column" or (
        node.calls("factor", "C", "relevel") and _is_recoded(node.args[0])
    )


def _present(column: Column) -> Column:
    if isinstance(column, Dates):
        return column
    return column[column.codes >= 0 if isinstance(column, Factor) else ~np.isnan(column)]


def _tally(column: Column) -> Tally:
    """Count the values. The first 200 numbers can already show that there are too many."""
    first = as_factor(column[:200]).levels
    if len(first) > MAX_VALUES and not isinstance(column, Factor):
        return Tally(dict.fromkeys(first, 1), frozenset(), "values")
    return Tally.of(as_factor(column))


def _examples(model: Model, node: Node, name: str, table: Columns) -> tuple[Any, ...]:
    """Return a value of the column for each value of the term, and the column's kind."""
    factor = as_factor(model.recipe.spec.value(node, table))
    row_of_level = np.full(len(factor.levels), -1)
    row_of_level[factor.codes] = np.arange(len(factor))
    occurs = row_of_level >= 0
    column = table.take(row_of_level[occurs])[name]
    if isinstance(column, Dates):
        values = list(column.values)
    else:
        values = list(map(as_label, column.labels() if isinstance(column, Factor) else column))
    pairs = zip(itertools.compress(factor.levels, occurs), values, strict=True)
    return {level: [value] for level, value in pairs}, {type(column): 1}
