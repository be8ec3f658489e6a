"""Predictions under changed data, averaged over the fitted rows, with their gradients."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.columns import Label, Table, as_factor
from glmlogit.design.matrix import Matrix
from glmlogit.errors import DataError, GlmError
from glmlogit.formula.sample import Tally
from glmlogit.inference import prediction
from glmlogit.inference.levers import Lever, check_column, set_to
from glmlogit.inference.model import Model
from glmlogit.linalg import Array
from glmlogit.sums import Memory, Source

STEP = 1e-4  # of a column's standard deviation, for a central difference
MAX_GROUPS = 1_000
# A summand gives, from rows and their weights, an array with a line for each outcome: a weighted
# sum, and then its gradient by θ.
Summand = Callable[[Table, Array], Array]


def predicted(model: Model, table: Table, weight: Array) -> Array:
    X, offset = model.recipe.predictors(model.design, table)
    eta, family = prediction.linear(model, X, offset), model.family
    lines = [
        np.r_[mean @ weight, model.likelihood.pull(X, family.mean_gradient(eta, k) * weight)]
        for k, mean in enumerate(np.atleast_2d(family.mean(eta)))
    ]
    return np.array(lines) * (np.nan if prediction.unidentified(model, X).any() else 1)


def at_values(model: Model, values: Mapping[str, Any], table: Table, weight: Array) -> Array:
    return predicted(model, set_to(table, values), weight)


def slope(model: Model, x: Lever, table: Table, weight: Array, size: float = STEP) -> Array:
    if not isinstance(values := table[x.name], np.ndarray):
        raise GlmError(f"at= needs numbers for {x.name!r}.")
    step = np.full(len(values), size * (x.spread or 1))
    if x.range[0] > 0:  # it may be under a log, which bends most near zero
        step = np.fmin(step, np.fmax(1e-3 * abs(values), 1e-5 * step))
    up, down = values + step, values - step
    likelihood, family, width = model.likelihood, model.family, np.nan_to_num(up - down, nan=1)
    X, offset = model.recipe.predictors(model.design, table)
    sides = [_moved(model, x, table, values) for values in (up, down)]
    # Only η is differenced, since it bends far less than the mean does.
    higher, lower = (likelihood.eta(*side, model.estimate.theta) for side in sides)
    eta, rate = prediction.linear(model, X, offset), (higher - lower) / width
    nudge = STEP * family.unit / np.maximum(abs(np.atleast_2d(rate)).max(axis=0), 1e-150)
    lines = []
    for k in range(1 if eta.ndim == 1 else len(model.recipe.outcome.classes)):
        here, ahead, behind = (
            family.mean_gradient(eta + t * nudge * rate, k) * weight for t in (0, 1, -1)
        )
        rise, fall = (likelihood.pull(side[0], here / width) for side in sides)
        gradient = rise - fall + likelihood.pull(X, (ahead - behind) / (2 * nudge))
        lines.append(np.r_[(here * rate).sum(), gradient])
    unknown = any(prediction.unidentified(model, side[0]).any() for side in sides)
    return np.array(lines) * (np.nan if unknown or _is_infinite(model, *sides) else 1)


def _is_infinite(model: Model, *sides: tuple[Matrix, Array | None]) -> bool:
    """Return whether η changes between the two sides by a multiple of a diverging coefficient."""
    if not (limit := model.estimate.limit):
        return False
    likelihood, probe = model.likelihood, model.likelihood.blend(limit.span)
    higher, lower = (likelihood.eta(X, None, probe) for X, _ in sides)
    return bool((abs(higher - lower) > likelihood.tolerance(sides[0][0], probe)).any())


def _moved(model: Model, x: Lever, table: Table, values: Array) -> tuple[Matrix, Array | None]:
    try:
        return model.recipe.predictors(model.design, table.assign({x.name: values}), table)
    except DataError:
        raise DataError(
            f"{x.name!r} has no average slope: some rows lie where a term ends, as sqrt() does at "
            f"0. Compare two values instead, as in marginal_effects({{{x.name!r}: [1, 2]}})."
        ) from None


@dataclass(frozen=True)
class Population:
    """The rows that an average runs over: all, or one group, perhaps with some columns set."""

    model: Model
    tables: Source[Table]
    group: Mapping[str, Any]
    at: Mapping[str, Any]

    @property
    def settings(self) -> list[tuple[str, Any]]:
        return [*self.group.items(), *self.at.items()]

    def one_row(self) -> "Population":
        firsts = self.tables.total(lambda t: [t.take(np.arange(1)).assign({})] if len(t) else [])
        return replace(self, tables=Memory(firsts[:1]))

    def average(self, summands: Sequence[Summand]) -> Array:
        def of_table(table: Table) -> tuple[Array, float] | None:
            if not len(table):
                return None
            size = self.model.recipe.outcome.response(self.model.recipe.spec, table).size
            weight, table = np.ones(len(table)) if size is None else size, set_to(table, self.at)
            return np.array([summand(table, weight) for summand in summands]), weight.sum()

        sums, weight = self.tables.total(of_table) or (np.zeros(0), 1)
        return sums / weight


def populations(model: Model, by: Any, at: Mapping[str, Any] | None) -> Iterator[Population]:
    if not isinstance(at, Mapping | None):
        raise GlmError(
            "at= maps columns to a value or a list of values, as in at={'age': [40, 60]}."
        )
    at = {name: list(v) if pd.api.types.is_list_like(v) else [v] for name, v in (at or {}).items()}
    for name, values in at.items():
        check_column(model, name)
        if not values or pd.isna(values).any():
            raise GlmError(f"at= needs values for {name!r}, none of them missing.")
    tables, groups = _groups(model, [] if by is None else column_names("by", by))
    for levels in itertools.product(*groups.values()):
        group = dict(zip(groups, levels, strict=True))
        rows = tables.transform(partial(of_group, group)) if group else tables
        for values in itertools.product(*at.values()):
            yield Population(model, rows, group, dict(zip(at, values, strict=True)))


def of_group(group: Mapping[str, Any], table: Table) -> Table:
    for name, level in group.items():
        factor = as_factor(table[name])
        table = table.take(factor.spread([x == level for x in factor.levels], False))
    return table


def column_names(argument: str, value: Any) -> list[str]:
    if isinstance(value, str):
        return [value]
    if not isinstance(value, list | tuple | pd.Index) or not all(isinstance(v, str) for v in value):
        raise GlmError(f"{argument}= takes the name of a column of the data, or a list of names.")
    return list(value)


def present_levels(tables: Source[Table], name: str) -> tuple[Label, ...]:
    def tally(table: Table) -> Tally:
        factor = as_factor(table[name])
        return Tally.of(factor[factor.codes >= 0])

    return tables.total(tally).levels()


def _groups(model: Model, by: list[str]) -> tuple[Source[Table], dict[str, Sequence[Any]]]:
    spec, tables = model.recipe.spec, model.data.rows.tables
    if set(by) - set(spec.columns):
        dataset = prediction.new_data(model.data.dataset, by)
        tables = dataset.tables(list(dict.fromkeys(spec.columns + by)))
        tables = tables.transform(spec.select).view(attrgetter("table"))

    groups: dict[str, Sequence[Any]] = {name: present_levels(tables, name) for name in by}
    for name in (name for name in by if not groups[name]):
        raise DataError(f"by={name!r} is missing in every fitted row.")
    if np.prod([len(levels) for levels in groups.values()], dtype=float) > MAX_GROUPS:
        raise DataError(
            f"by= makes more than {MAX_GROUPS:,} groups. Bin the column first, or use at=."
        )
    return tables, groups
