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
from glmlogit.plots.axis import Axis

MIN_IN_BIN = 10  # a mean of fewer observations is mostly noise
MIN_EXPECTED = 3  # events, at the overall rate, in the exposure behind an observed rate


def held_at(model: Model, at: Mapping[str, Any] | None, varied: list[Any]) -> Mapping[str, Any]:
    """Return the user's one value for each of some other columns."""
    population, *more = populations(model, None, at)
    if more or population.at.keys() & varied:
        raise GlmError("at= takes one value for each column that the plot doesn't vary.")
    return population.at


def _level_numbers(table: Columns, name: str, levels: tuple[Any, ...]) -> Array:
    """Return the place of each row's value among the levels, or −1 if it is missing."""
    factor = as_factor(table[name])
    places = {level: i for i, level in enumerate(levels)}
    return factor.spread([places.get(level, -1) for level in factor.levels], -1)


def _summands(model: Model, table: Columns, rates: bool) -> Array:
    """Return each row's weight (its exposure, for `rates`), then its weighted outcomes."""
    recipe = model.recipe
    response = recipe.outcome.response(recipe.spec, table)
    size = np.ones(len(table)) if response.size is None else response.size
    if rates:
        size = size * np.exp(np.asarray(recipe.spec.offset(table)))
    if not recipe.outcome.several_classes:
        return np.vstack([size, response.weighted(response.y)])
    return np.vstack([size, response.class_counts(len(recipe.outcome.classes))])


@dataclass(frozen=True)
class Observed:
    """Groups of rows: where each lies, its size, and the total of the outcome or each class."""

    position: Array
    size: Array
    totals: Array


def observe(model: Model, tables: Source[Columns], x: Axis, bins: int, rates: bool) -> Observed:
    """Return the sums at each level, or in equal bins of the axis, each at its rows' mean."""
    count = len(x.levels) if x.levels else bins

    def of_table(table: Columns) -> Array:
        if x.levels:
            group = _level_numbers(table, x.name, x.levels)
            position = x.positions(table[x.name]) if x.continuous else group
        else:
            position = x.positions(table[x.name])
            group = np.nan_to_num((position - x.low) / (x.high - x.low) * bins, nan=-1)
            group = np.minimum(group, bins - 1).astype(int)
        lines = _summands(model, table, rates)
        # The first place of each count takes the rows that lack the column.
        return np.array(
            [np.bincount(group + 1, v, count + 1)[1:] for v in (position * lines[0], *lines)]
        )

    sums = tables.total(lambda table: of_table(table) if len(table) else None)
    sums = sums[:, sums[1] > 0] / len(model.completed)  # `tables` has every completed data set
    if not x.levels and not rates:
        least = min(MIN_IN_BIN * _observation_weight(model), sums[1].mean())
        sums = np.add.reduceat(sums, _starts(sums[1], least), axis=1)
    elif x.continuous and rates and counts_observations(model):
        # One early event in a row by itself would have a rate that dwarfs the curve.
        least = min(MIN_EXPECTED * sums[1].sum() / sums[2].sum(), sums[1].mean() / 2)
        sums = np.add.reduceat(sums, _starts(sums[1], least), axis=1)
    return Observed(sums[0] / sums[1], sums[1], sums[2:])


def counts_observations(model: Model) -> bool:
    """Return whether weights and trials count observations. An amount's weights have a unit."""
    outcome = model.recipe.outcome
    return outcome.has_events or outcome.several_classes


def _observation_weight(model: Model) -> float:
    return 1 if counts_observations(model) else model.recipe.outcome.size / model.row_counts.rows


def _starts(sizes: Array, least: float) -> list[int]:
    """Return the first bin of each group, when neighbours are merged up to a size of `least`."""
    starts = [0]
    held = 0.0
    for i, size in enumerate(sizes):
        held += size
        if held >= least and sizes[i + 1 :].sum() >= least:
            starts.append(i + 1)
            held = 0.0
    return starts
