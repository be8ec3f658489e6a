"""Setting a column of the data to a value: what an effect of that column can mean."""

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
LINEAR = "I", "(", "{", "offset", "+", "-", "scale", "center", "standardize", "as.numeric", "fillna"
STATISTICS = [name for name, learner in LEARNERS.items() if learner.apply is None]


@dataclass(frozen=True)
class FocalVariable:
    """A column of the data. `settings` maps each level, the reference first, to a value for it."""

    name: str
    settings: dict[Label, Any] | None
    smooth: bool  # whether the prediction has a slope in it
    spread: float = np.nan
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
    tables = model.population.rows.tables
    pairs = zip(spec.formula.variables, model.recipe.coding.variables, strict=True)
    users = [(node, x) for node, x in pairs if name in columns_of(node)]
    numeric = [node for node, x in users if not x.levels] + spec.offsets
    differentiable = any(_depends_smoothly(node, name) for node in numeric)
    alone = len(users) == 1 and not differentiable and name not in columns_of(*spec.offsets)
    if alone and (by_term := _through_one_term(model, name, *users[0])):
        return by_term
    values = tables.view(lambda table: _present(table[name]))
    tally, kinds = values.total(lambda column: (_few_values(column), {type(column): 1}))
    if Dates in kinds:
        return FocalVariable(name, None, smooth=False)
    few = Factor in kinds or len(tally.counts) <= MAX_VALUES
    settings = {level: level for level in tally.levels()} if few else None
    for recoded in (x for node, x in users if _is_recoded(node)):
        if settings and settings.keys() == recoded.places.keys():
            settings = {level: level for level in _reference_first(recoded)}
    if Factor in kinds or not differentiable:
        return FocalVariable(name, settings, smooth=False)
    sample = Sample(values)
    is_factor = any(
        node.calls("factor", "C") and node.args[0].kind == "column" for node, _ in users
    )
    straight = degree(model, name) <= 1 and all(_degree(n, name) <= 1 for n in spec.offsets)
    spread = sample.variance(ddof=0) ** 0.5
    return FocalVariable(name, settings, not is_factor, spread, sample.range, straight)


def _through_one_term(model: Model, name: str, node: Node, x: Variable) -> FocalVariable | None:
    """Take the levels of the one term that a column enters by, such as `cut(age, 3)`."""
    if columns_of(node) != [name] or x.width:
        return None
    examples, kinds = model.population.rows.tables.total(partial(_examples, model, node, name))
    recodes = _is_recoded(node)
    if (Factor in kinds and not recodes) or (not x.levels and len(examples) > MAX_VALUES):
        return None  # a factor's own levels say more than those of a comparison with it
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


def _few_values(column: Column) -> Tally:
    if not isinstance(column, Factor) and len(as_factor(column[:200]).levels) > MAX_VALUES:
        return Tally(dict.fromkeys(as_factor(column[:200]).levels, 1), frozenset(), "values")
    return Tally.of(as_factor(column))


def _examples(model: Model, node: Node, name: str, table: Columns) -> tuple[Any, ...]:
    """Return a value of the column for each value of the term, and the column's kind."""
    factor = as_factor(model.recipe.spec.value(node, table))
    first = np.full(len(factor.levels), -1)
    first[factor.codes] = np.arange(len(factor))
    column = table.take(first[first >= 0])[name]
    levels = [level for level, row in zip(factor.levels, first, strict=True) if row >= 0]
    examples = {level: [value] for level, value in zip(levels, _plain(column), strict=True)}
    return examples, {type(column): 1}


def _plain(column: Column) -> list[Any]:
    if isinstance(column, Dates):
        return list(column.values)
    return list(map(as_label, column.labels() if isinstance(column, Factor) else column))
