"""The totals of the outcome, and of any exposure, at each level of each variable."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Column, Columns, Factor, Label, as_factor
from glmlogit.families.response import Response
from glmlogit.frame.outcome import Outcome
from glmlogit.frame.specification import Specification
from glmlogit.inference import coefficients
from glmlogit.model import Model, remembered

BINARY = (0, 1)  # a numeric column with just these values is shown as two levels


@dataclass(frozen=True)
class Exposure:
    """`by_level` has the variables of `level_counts`."""

    total: float
    by_level: dict[str, Array]


@remembered
def level_counts(model: Model) -> dict[str, Array]:
    """Return, for each factor or 0/1 column that is a term, a row of totals for each level.

    The row has the size of each class; or the observations and their events, for counts; or the
    rows and their weighted mean, for amounts.
    """
    outcome = model.recipe.outcome
    if outcome.has_labels or outcome.has_events:
        return _level_totals(model, weighted=False)
    by_variable = _level_totals(model, weighted=True)
    return {name: _rows_and_means(sums) for name, sums in by_variable.items()}


def shows_weighted_shares(model: Model) -> bool:
    """Return whether a table's percentages estimate those of a survey's population."""
    outcome = model.recipe.outcome
    return bool(model.options.survey) and outcome.sampled and outcome.is_bounded


@remembered
def weighted_shares(model: Model) -> dict[str, Array]:
    """Return each class's share of the weight, in the layout of `level_counts`."""
    by_variable = _level_totals(model, weighted=True)
    return {name: sums / sums.sum(axis=1, keepdims=True) for name, sums in by_variable.items()}


def _level_totals(model: Model, weighted: bool) -> dict[str, Array]:
    """Sampling weights count only if `weighted`. Other weights always do."""
    spec = model.recipe.spec
    outcome = model.recipe.outcome

    def of_table(table: Columns) -> tuple[dict[Label, Array], ...] | None:
        if not len(table):
            return None
        response = outcome.response(spec, table)
        response = response if weighted else outcome.unweighted(response)
        return _by_level(model, table, lambda factor: _totals(outcome, response, factor))

    return _in_order(model, model.data.rows.tables.total(of_table))


@remembered
def exposure(model: Model) -> Exposure | None:
    """Return the sums of exp(offset), if the model is of rates and the sums are known."""
    spec = model.recipe.spec
    outcome = model.recipe.outcome
    if not (coefficients.ratio_name(model) == "rate_ratio" and spec.offsets and model.training):
        return None

    def of_table(table: Columns) -> tuple[object, ...] | None:
        if not len(table):
            return None
        amounts = _exposures(spec, outcome.unweighted(outcome.response(spec, table)), table)
        return amounts.sum(), *_by_level(model, table, lambda factor: _sums(factor, amounts))

    total, *sums = model.data.rows.tables.total(of_table)
    return Exposure(float(total), _in_order(model, sums))


class Totals(NamedTuple):
    """A row of `level_counts`, the same row under any sampling weights, and its exposure."""

    counted: Array
    weighted: Array
    exposure: float


def totals_by(
    model: Model, tables: Source[Columns], grouping: Callable[[Columns], Column]
) -> dict[Label, Totals]:
    """Return the totals at each value of a grouping, in some of the fitted rows."""
    spec = model.recipe.spec
    outcome = model.recipe.outcome
    has_exposure = bool(exposure(model))

    def of_table(table: Columns) -> dict[Label, tuple[Array, ...]]:
        if not len(table):
            return {}
        factor = as_factor(grouping(table))
        weighted = outcome.response(spec, table)
        counted = outcome.unweighted(weighted)
        amounts = _exposures(spec, counted, table) if has_exposure else np.full(len(table), np.nan)
        sums = [_totals(outcome, x, factor) for x in (counted, weighted)] + [_sums(factor, amounts)]
        return {level: tuple(row) for level, *row in zip(factor.levels, *sums, strict=True)}

    m = len(model.completed)  # a pooled model shows the means over its completed data sets
    found = {}
    for level, (counted, weighted, amount) in tables.total(of_table).items():
        if not counted.any():
            continue
        counted = np.where(counted % 1 == 0, np.round(counted / m), counted / m)
        if not (outcome.has_labels or outcome.has_events):
            rows, mean = _rows_and_means(weighted[None])[0]
            counted = np.array([round(rows / m), mean])
        found[level] = Totals(counted, weighted / m, amount / m)
    return found


def _exposures(spec: Specification, response: Response, table: Columns) -> Array:
    offset = spec.offset(table)
    assert offset is not None
    return np.exp(offset) if response.size is None else np.exp(offset) * response.size


def _main_effects(model: Model) -> list[int]:
    """Return the variables that are terms by themselves, apart from bases such as splines."""
    coding = model.recipe.coding
    alone = [term[0] for term in coding.terms if len(term) == 1]
    return [v for v in alone if not coding.variables[v].width]


def _by_level(
    model: Model, table: Columns, summed: Callable[[Factor], Array]
) -> tuple[dict[Label, Array], ...]:
    """Return each main effect's sums in these rows, under the levels that occur in them."""
    spec = model.recipe.spec

    def of_variable(value: Array | Factor) -> dict[Label, Array]:
        if not isinstance(value, Factor):
            ones = value == 1
            if not np.array_equal(value, ones):
                return {"other numbers": np.zeros(1)}
            value = Factor(ones.view(np.int8), BINARY, "values")
        rows = zip(value.levels, summed(value), strict=True)
        return {level: 1.0 * row for level, row in rows if row.any()}

    nodes = spec.formula.variables
    return tuple(of_variable(spec.value(nodes[v], table)) for v in _main_effects(model))


def _in_order(model: Model, sums: Sequence[dict[Label, Array]]) -> dict[str, Array]:
    """Return the sums in the order of the levels, without the variables that have no levels."""
    ordered = {}
    for v, by_level in zip(_main_effects(model), sums, strict=True):
        variable = model.recipe.coding.variables[v]
        levels = variable.levels or BINARY
        if by_level.keys() == set(levels):
            ordered[variable.name] = np.array([by_level[level] for level in levels])
    return ordered


def _sums(factor: Factor, values: Array | None) -> Array:
    return np.bincount(factor.codes.astype(np.intp), values, len(factor.levels))


def _totals(outcome: Outcome, response: Response, factor: Factor) -> Array:
    """Return a row of `level_counts` for each level; for amounts, Σw, Σwy and the rows."""
    if outcome.has_labels:
        k = len(outcome.classes)
        cells = factor.codes.astype(np.intp) * k + response.y
        return np.bincount(cells, response.weight, len(factor.levels) * k).reshape(-1, k)
    size = _sums(factor, response.size)
    total = _sums(factor, response.weighted(response.y))
    if outcome.has_trials:
        return np.c_[size - total, total]
    if outcome.has_events:
        return np.c_[size, total]
    return np.c_[size, total, _sums(factor, None)]


def _rows_and_means(sums: Array) -> Array:
    weight, total, rows = sums.T
    return np.c_[rows, total / weight]
