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
from glmlogit.effects import prediction
from glmlogit.effects.focal import check_column, set_to
from glmlogit.effects.predictor import Predictor
from glmlogit.effects.slopes import needs_aliased
from glmlogit.errors import DataError, GlmError
from glmlogit.formula.sample import Tally
from glmlogit.model import Model

MAX_GROUPS = 1_000
BARRIER_SLACK = 1e-9  # in η: a row on a link's boundary is this near it
# Gives, for some rows and their weights, the lines (see `delta`) of a weighted sum.
Summand = Callable[[Columns, Array], Array]


def predicted(predictor: Predictor, table: Columns, weight: Array) -> Array:
    """Return the summand of the predictions, which is NaN if one needs an aliased coefficient."""
    model = predictor.model
    X, offset = model.recipe.predictors(model.basis, table)
    unknown = prediction.unidentified(model, X).any()
    return predictor.total(X, offset, weight) * (np.nan if unknown else 1)


def at_values(
    predictor: Predictor, values: Mapping[str, Any], table: Columns, weight: Array
) -> Array:
    """Return the summand of the predictions with some columns set to one value each."""
    return predicted(predictor, set_to(table, values), weight)


def changes(
    predictor: Predictor, name: str, values: Sequence[Any], table: Columns, weight: Array
) -> Array:
    """Return the summand of each later value less the first's, for a predictor that `is_linear`."""
    model = predictor.model
    sides = (model.recipe.predictors(model.basis, set_to(table, {name: v})) for v in values)
    reference, offset = next(sides)
    base = predictor.total(reference, offset, weight)
    lines = []
    for X, offset in sides:
        change = predictor.total(X, offset, weight) - base
        lines.append(change * (np.nan if needs_aliased(X, reference) else 1))
    return np.array(lines)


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
        """Return the first row alone, for an average to which no row makes a difference."""
        firsts = self.tables.total(lambda t: [t.take(np.arange(1)).assign({})] if len(t) else [])
        return replace(self, tables=Memory(firsts[:1]))

    def average(self, summands: Sequence[Summand]) -> Array:
        """Return each summand's weighted mean, or an empty array if there are no rows."""
        recipe = self.model.recipe

        def of_table(table: Columns) -> tuple[Array, float] | None:
            if not len(table):
                return None
            size = recipe.outcome.response(recipe.spec, table).size
            weight = np.ones(len(table)) if size is None else size
            table = set_to(table, self.at)
            if self.by_exposure and (offset := recipe.spec.offset(table)) is not None:
                weight = weight * np.exp(offset)
            return np.array([summand(table, weight) for summand in summands]), weight.sum()

        sums, weight = self.tables.total(of_table) or (np.zeros(0), 1)
        return sums / weight

    def means(self, predictor: Predictor, settings: Sequence[Mapping[str, Any]]) -> Array:
        """Return the average prediction at each of these settings of some columns."""
        lines = self.average([partial(at_values, predictor, values) for values in settings])
        return _blanked(self.model, lines) if predictor.can_be_certain and len(lines) else lines


def _blanked(model: Model, lines: Array) -> Array:
    """Blank the gradient of an average that is at an end of the mean's range, such as 3 of 3.

    The delta method would give it, and its share in any effect, no error at all.
    """
    extent = model.likelihood.extent
    by_unit_of_eta = abs(lines[..., 1 : 1 + len(extent)]) @ (1 / extent)
    slack = BARRIER_SLACK * by_unit_of_eta[..., None]
    at_end = np.isclose(lines[..., :1], model.family.mean_range, rtol=1e-12, atol=slack)
    lines[at_end.any(axis=-1), 1:] = np.nan
    return lines


def populations(
    model: Model, by: Any, at: Mapping[str, Any] | None, by_exposure: bool = False
) -> Iterator[Population]:
    if not isinstance(at, Mapping | None):
        raise GlmError(
            "at= maps columns to a value or a list of values, as in at={'age': [40, 60]}."
        )
    at = {name: checked_values(model, name, values) for name, values in (at or {}).items()}
    tables, groups = groups_of(model, column_names("by", by))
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
    if value is None or isinstance(value, str):
        return [] if value is None else [value]
    if not isinstance(value, list | tuple | pd.Index) or not all(isinstance(v, str) for v in value):
        raise GlmError(f"{argument}= takes the name of a column of the data, or a list of names.")
    return list(value)


def present_levels(tables: Source[Columns], name: str) -> tuple[Label, ...]:
    def tally(table: Columns) -> Tally:
        factor = as_factor(table[name])
        return Tally.of(factor[factor.codes >= 0])

    return tables.total(tally).levels()


def groups_of(model: Model, by: list[str]) -> tuple[Source[Columns], dict[str, Sequence[Any]]]:
    """Return the fitted rows with the `by` columns, and the levels of each of those."""
    spec = model.recipe.spec
    tables = model.population.rows.tables
    if set(by) - set(spec.columns):
        dataset = prediction.new_data(model.population.dataset, by)
        tables = dataset.tables(list(dict.fromkeys(spec.columns + by)))
        tables = tables.transform(spec.select).view(attrgetter("table"))

    groups: dict[str, Sequence[Any]] = {name: present_levels(tables, name) for name in by}
    for name, levels in groups.items():
        if not levels:
            raise DataError(f"by={name!r} is missing in every fitted row.")
    if np.prod([len(levels) for levels in groups.values()], dtype=float) > MAX_GROUPS:
        raise DataError(
            f"by= makes more than {MAX_GROUPS:,} groups. Bin the column first, or use at=."
        )
    return tables, groups
