"""The totals of the outcome, and of any exposure, at each level of each variable."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Column, Columns, Factor, Label, as_factor
from glmlogit.families.response import Response
from glmlogit.frame.outcome import Outcome
from glmlogit.inference import coefficients
from glmlogit.model import Model, remembered

BINARY = (0, 1)  # a numeric column with just these values is shown as two levels
Sums = dict[Label, tuple[Array, ...]]  # the parts of `Totals`, for each level that occurs


@dataclass(frozen=True)
class Exposure:
    """`by_level` has the variables of `level_counts`."""

    total: float
    by_level: dict[str, Array]


class Totals(NamedTuple):
    """A level's row of `level_counts`, the same under any sampling weights, and its exposure."""

    counted: Array
    weighted: Array
    exposure: float


@remembered
def level_counts(model: Model) -> dict[str, Array]:
    """Return, for each factor or 0/1 column that is a term, a row of totals for each level.

    The row has the size of each class; or the observations and their events, for counts; or the
    rows and their weighted mean, for amounts.
    """
    by_variable = _by_variable(model)[1].items()
    return {name: np.array([x.counted for x in levels]) for name, levels in by_variable}


def shows_weighted_shares(model: Model) -> bool:
    """Return whether a table's percentages estimate those of a survey's population."""
    outcome = model.recipe.outcome
    return bool(model.options.survey) and outcome.sampled and outcome.is_bounded


@remembered
def weighted_shares(model: Model) -> dict[str, Array]:
    """Return each class's share of the weight, in the layout of `level_counts`."""
    by_variable = _by_variable(model)[1].items()
    return {
        name: np.array([x.weighted / x.weighted.sum() for x in levels])
        for name, levels in by_variable
    }


@remembered
def exposure(model: Model) -> Exposure | None:
    """Return the sums of exp(offset), if the model is of rates and the sums are known."""
    if not (_is_of_rates(model) and model.training):
        return None
    total, by_variable = _by_variable(model)
    sums = {name: np.array([x.exposure for x in levels]) for name, levels in by_variable.items()}
    return Exposure(total, sums)


def totals_by(
    model: Model, tables: Source[Columns], grouping: Callable[[Columns], Column]
) -> dict[Label, Totals]:
    """Return the totals at each value of a grouping, in some of the fitted rows."""

    def of_table(table: Columns) -> Sums:
        return _Rows.of(model, table).sums(as_factor(grouping(table))) if len(table) else {}

    return {level: _finished(model, *sums) for level, sums in tables.total(of_table).items()}


@remembered
def _by_variable(model: Model) -> tuple[float, dict[str, list[Totals]]]:
    """Return the whole exposure, and the levels' totals of each variable that is a term alone."""
    spec = model.recipe.spec
    coding = model.recipe.coding
    alone = [v for v, *others in coding.terms if not (others or coding.variables[v].width)]

    def of_table(table: Columns) -> tuple[object, ...] | None:
        if not len(table):
            return None
        rows = _Rows.of(model, table)
        factors = (_as_levels(spec.value(spec.formula.variables[v], table)) for v in alone)
        by_variable = [{"other numbers": ()} if x is None else rows.sums(x) for x in factors]
        return np.nan if rows.exposure is None else rows.exposure.sum(), *by_variable

    total, *by_variable = model.data.rows.tables.total(of_table)
    found = {}
    for v, sums in zip(alone, by_variable, strict=True):
        levels = coding.variables[v].levels or BINARY
        if sums.keys() == set(levels):
            found[coding.variables[v].name] = [_finished(model, *sums[level]) for level in levels]
    return float(total), found


def _as_levels(value: Array | Factor) -> Factor | None:
    """Return a factor, or a column of 0 and 1 as one."""
    if isinstance(value, Factor):
        return value
    ones = value == 1
    return Factor(ones.view(np.int8), BINARY, "values") if np.array_equal(value, ones) else None


def _is_of_rates(model: Model) -> bool:
    return coefficients.ratio_name(model) == "rate_ratio" and bool(model.recipe.spec.offsets)


@dataclass(frozen=True)
class _Rows:
    """Some rows' responses, without any sampling weights and with them, and their exposures."""

    outcome: Outcome
    counted: Response
    weighted: Response
    exposure: Array | None

    @classmethod
    def of(cls, model: Model, table: Columns) -> "_Rows":
        outcome = model.recipe.outcome
        weighted = outcome.response(model.recipe.spec, table)
        counted = outcome.unweighted(weighted)
        offset = model.recipe.spec.offset(table) if _is_of_rates(model) else None
        size = 1 if counted.size is None else counted.size
        return cls(outcome, counted, weighted, None if offset is None else size * np.exp(offset))

    def sums(self, factor: Factor) -> Sums:
        counted = weighted = 1.0 * _totals(self.outcome, self.counted, factor)
        if self.outcome.sampled:
            weighted = _totals(self.outcome, self.weighted, factor)
        exposure = np.full(len(counted), np.nan)
        if self.exposure is not None:
            exposure = _sums(factor, self.exposure)
        rows = zip(factor.levels, counted, weighted, exposure, strict=True)
        return {level: tuple(sums) for level, *sums in rows if sums[0].any()}


def _finished(model: Model, counted: Array, weighted: Array, exposure: float) -> Totals:
    """Return a level's totals: in a pooled model, their means over the completed data sets."""
    m = len(model.completed)
    counted = np.where(counted % 1 == 0, np.round(counted / m), counted / m)
    if not (model.recipe.outcome.has_labels or model.recipe.outcome.has_events):
        weight, total, rows = weighted
        counted = np.array([round(rows / m), total / weight])
    return Totals(counted, weighted / m, exposure / m)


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
