"""Predictions under changed data, averaged over the fitted rows, with their gradients."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Memory, Source
from glmlogit.data.columns import Columns, Label, as_factor
from glmlogit.design.matrix import DesignMatrix
from glmlogit.effects import prediction
from glmlogit.effects.focal import check_column, set_to
from glmlogit.effects.slopes import needs_aliased
from glmlogit.errors import DataError, GlmError
from glmlogit.formula.sample import Tally
from glmlogit.model import Model

MAX_GROUPS = 1_000
# A summand gives, from rows and their weights, an array with a line for each outcome: a weighted
# sum, and then its gradient by θ.
Summand = Callable[[Columns, Array], Array]


def predicted(model: Model, table: Columns, weight: Array) -> Array:
    X, offset = model.recipe.predictors(model.design, table)
    unknown = prediction.unidentified(model, X).any()
    return _summed(model, X, offset, weight) * (np.nan if unknown else 1)


def _summed(model: Model, X: DesignMatrix, offset: Array | None, weight: Array) -> Array:
    eta, family = model.linear_predictor(X, offset), model.family
    lines = [
        np.r_[mean @ weight, model.likelihood.pull(X, family.mean_gradient(eta, k) * weight)]
        for k, mean in enumerate(np.atleast_2d(family.mean(eta)))
    ]
    return np.array(lines)


def changes(model: Model, name: str, values: Sequence[Any], table: Columns, weight: Array) -> Array:
    """Return the summand of each later value less the first's, under the identity link.

    There a difference can be estimable even if the two predictions are not.
    """
    sides = (model.recipe.predictors(model.design, set_to(table, {name: v})) for v in values)
    reference, offset = next(sides)
    base = _summed(model, reference, offset, weight)
    lines = [
        (_summed(model, X, offset, weight) - base) * (np.nan if needs_aliased(X, reference) else 1)
        for X, offset in sides
    ]
    return np.array(lines)


def at_values(model: Model, values: Mapping[str, Any], table: Columns, weight: Array) -> Array:
    return predicted(model, set_to(table, values), weight)


def without_offsets(model: Model) -> Model:
    """Return the model that predicts for one unit of exposure, even if a term uses its column."""
    spec = model.recipe.spec
    formula, roles = replace(spec.formula, offsets=()), replace(spec.roles, offset=())
    spec = replace(spec, formula=formula, roles=roles)
    return replace(model, recipe=replace(model.recipe, spec=spec))


@dataclass(frozen=True)
class Population:
    """The rows that an average runs over: all, or one group, perhaps with some columns set.

    An average of rates is `by_exposure`: Σ exposure · rate / Σ exposure, which is the predicted
    events over the exposure.
    """

    model: Model
    tables: Source[Columns]
    group: Mapping[str, Any]
    at: Mapping[str, Any]
    by_exposure: bool = False

    @property
    def settings(self) -> list[tuple[str, Any]]:
        return [*self.group.items(), *self.at.items()]

    def one_row(self) -> "Population":
        firsts = self.tables.total(lambda t: [t.take(np.arange(1)).assign({})] if len(t) else [])
        return replace(self, tables=Memory(firsts[:1]))

    def average(self, summands: Sequence[Summand]) -> Array:
        def of_table(table: Columns) -> tuple[Array, float] | None:
            if not len(table):
                return None
            size = self.model.recipe.outcome.response(self.model.recipe.spec, table).size
            weight, table = np.ones(len(table)) if size is None else size, set_to(table, self.at)
            if self.by_exposure and (offset := self.model.recipe.spec.offset(table)) is not None:
                weight = weight * np.exp(offset)
            return np.array([summand(table, weight) for summand in summands]), weight.sum()

        sums, weight = self.tables.total(of_table) or (np.zeros(0), 1)
        return sums / weight


def populations(
    model: Model, by: Any, at: Mapping[str, Any] | None, by_exposure: bool = False
) -> Iterator[Population]:
    if not isinstance(at, Mapping | None):
        raise GlmError(
            "at= maps columns to a value or a list of values, as in at={'age': [40, 60]}."
        )
    at = {name: checked_values(model, name, values) for name, values in (at or {}).items()}
    tables, groups = groups_of(model, [] if by is None else column_names("by", by))
    for levels in itertools.product(*groups.values()):
        group = dict(zip(groups, levels, strict=True))
        rows = tables.transform(partial(of_group, group)) if group else tables
        for values in itertools.product(*at.values()):
            yield Population(model, rows, group, dict(zip(at, values, strict=True)), by_exposure)


def checked_values(model: Model, name: str, given: Any) -> list[Any]:
    """Return the user's value or values for a column, as a list."""
    check_column(model, name)
    values = list(given) if pd.api.types.is_list_like(given) else [given]
    if not values or pd.isna(values).any():
        raise GlmError(f"Give one or more values for {name!r}, none of them missing.")
    return values


def of_group(group: Mapping[str, Any], table: Columns) -> Columns:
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


def present_levels(tables: Source[Columns], name: str) -> tuple[Label, ...]:
    def tally(table: Columns) -> Tally:
        factor = as_factor(table[name])
        return Tally.of(factor[factor.codes >= 0])

    return tables.total(tally).levels()


def groups_of(model: Model, by: list[str]) -> tuple[Source[Columns], dict[str, Sequence[Any]]]:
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
