"""The outcomes that were observed along the axis of a curve."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns, as_factor
from glmlogit.effects.averages import populations
from glmlogit.errors import GlmError
from glmlogit.model import Model
from glmlogit.plots.axis import Along

MIN_IN_BIN = 10  # a proportion of fewer observations is mostly noise


def held_at(model: Model, at: Mapping[str, Any] | None, varied: list[Any]) -> Mapping[str, Any]:
    """Return the user's one value for each of some other columns."""
    population, *more = populations(model, None, at)
    if more or population.at.keys() & varied:
        raise GlmError("at= takes one value for each column that the plot doesn't vary.")
    return population.at


def extremes(values: Array) -> Array:
    """Return the smallest and largest of the values that are there, or nothing."""
    values = values[np.isfinite(values)]
    return np.array([values.min(), values.max()] if len(values) else [], float)


def level_numbers(table: Columns, name: str, levels: tuple[Any, ...]) -> Array:
    """Return the place of each row's value among the levels, or −1 if it is missing."""
    factor, places = as_factor(table[name]), {level: i for i, level in enumerate(levels)}
    return factor.spread([places.get(level, -1) for level in factor.levels], -1)


def amounts(model: Model, table: Columns, rates: bool) -> Array:
    """Return each row's observations (its exposure, for `rates`), then its events by outcome."""
    recipe = model.recipe
    response = recipe.outcome.response(recipe.spec, table)
    size = np.ones(len(table)) if response.size is None else response.size
    if rates:
        size = size * np.exp(np.asarray(recipe.spec.offset(table)))
    if recipe.outcome.binary:
        return np.vstack([size, response.weighted(response.y)])
    return np.vstack([size, response.class_counts(len(recipe.outcome.classes))])


@dataclass(frozen=True)
class Observed:
    """Groups of rows: where each lies, its size, and a line of events for each outcome."""

    position: Array
    size: Array
    events: Array


def observe(model: Model, tables: Source[Columns], x: Along, bins: int, rates: bool) -> Observed:
    """Return the sums at each level, or in equal bins of the axis, each at its rows' mean."""
    count = len(x.levels) if x.levels else bins

    def of_table(table: Columns) -> Array:
        if x.levels:
            group = level_numbers(table, x.name, x.levels)
            position = x.positions(table[x.name]) if x.continuous else group
        else:
            position = x.positions(table[x.name])
            group = np.nan_to_num((position - x.low) / (x.high - x.low) * bins, nan=-1)
            group = np.minimum(group, bins - 1).astype(int)
        lines = amounts(model, table, rates)
        # The first place of each count takes the rows that lack the column.
        return np.array(
            [np.bincount(group + 1, v, count + 1)[1:] for v in (position * lines[0], *lines)]
        )

    sums = tables.total(lambda table: of_table(table) if len(table) else None)
    sums = sums[:, sums[1] > 0]
    if not x.levels and not rates:
        sums = np.add.reduceat(sums, _starts(sums[1], min(MIN_IN_BIN, sums[1].mean())), axis=1)
    return Observed(sums[0] / sums[1], sums[1], sums[2:])


def _starts(sizes: Array, least: float) -> list[int]:
    """Return where each run of bins starts, if bins are joined until they hold enough."""
    starts, held = [0], 0.0
    for i, size in enumerate(sizes):
        held += size
        if held >= least and sizes[i + 1 :].sum() >= least:
            starts, held = [*starts, i + 1], 0.0
    return starts
