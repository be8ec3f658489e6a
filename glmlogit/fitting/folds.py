"""Splitting the fitted rows for cross-validation."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns
from glmlogit.design.recipe import Recipe
from glmlogit.errors import DataError, check_count
from glmlogit.frame.clusters import keys_of


@dataclass(frozen=True)
class Folds:
    """The fold of each row, part by part."""

    of_part: dict[Hashable, Array]

    def held_out(self, fold: int, table: Columns) -> Columns:
        return table.take(self.of_part[table.part] == fold)

    def training(self, fold: int, table: Columns) -> Columns:
        return table.take(self.of_part[table.part] != fold)


def units(recipe: Recipe, keys: list[list[Array]]) -> Array:
    """Number the clusters from 0. Rows that share a cluster in any dimension share a number."""
    codes = [
        np.unique(np.concatenate(parts), return_inverse=True)[1]
        for parts in zip(*keys, strict=True)
    ]
    unit = codes[0]
    for other in codes[1:]:
        size = unit.max() + other.max() + 2
        links = coo_array((np.ones(len(unit)), (unit, other + unit.max() + 1)), (size, size))
        unit = connected_components(links, directed=False)[1][unit]
    if not unit.any():
        raise DataError(
            f"The clusters of {' and '.join(recipe.spec.roles.cluster)} link all rows together, so "
            "they can't be resampled whole. Fit with one of them as cluster=."
        )
    return unit


def split(recipe: Recipe, tables: Source[Columns], rows: int, count: int, seed: int) -> Folds:
    """Deal the rows, or whole clusters, to the folds in turn: shuffled, and sorted by outcome."""
    check_count("folds", count, 2)
    check_count("seed", seed, 0)
    tables.check_room(40 * rows, "Cross-validation")
    recipe.spec.check_rows_are_units("Folds")
    clusters = recipe.spec.roles.cluster

    def of_table(table: Columns) -> tuple[Hashable, Array, list[Array]]:
        response = recipe.outcome.response(recipe.spec, table)
        outcome = response.y if response.trials is None else response.y / response.trials
        return table.part, outcome, [keys_of(table, name) for name in clusters]

    parts, outcomes, keys = zip(*tables.map(of_table), strict=True)
    outcome = np.concatenate(outcomes)
    unit = units(recipe, list(keys)) if clusters else np.arange(rows)
    strata = np.bincount(unit, outcome) / np.bincount(unit) if clusters else outcome
    if len(strata) < count:
        raise DataError(
            f"{count} folds need as many {'clusters' if clusters else 'rows'}, not {len(strata)}."
        )
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    fold = np.empty(len(strata), np.min_scalar_type(count))
    fold[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(strata)) % count
    pieces = np.split(fold[unit], np.cumsum(list(map(len, outcomes)))[:-1])
    return Folds(dict(zip(parts, pieces, strict=True)))
