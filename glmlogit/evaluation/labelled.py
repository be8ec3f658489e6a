"""Rows with known outcomes, fitted or new, on which predictions can be judged."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any

from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns
from glmlogit.design.blocks import Block
from glmlogit.design.recipe import Recipe
from glmlogit.effects import prediction
from glmlogit.errors import DataError, DataWarning, counted, warn
from glmlogit.frame.rows import missing_by_column
from glmlogit.frame.specification import Roles, crossed
from glmlogit.model import Model


@dataclass(frozen=True)
class Labelled:
    """Rows as tables, as blocks part for part, and as compactly as possible."""

    tables: Source[Columns]
    blocks: Source[Block]
    compact: Source[Block]
    clusters: tuple[str, ...]


def rows_of(model: Model, data: Any, clustered: bool = True) -> Labelled:
    """Return the fitted rows, or the complete new ones with any weights and clusters they have."""
    spec = model.recipe.spec
    if data is None:
        rows = model.data.rows
        return Labelled(rows.tables, rows.blocks, rows.compact, spec.roles.cluster)
    dataset = prediction.new_data(data, [])
    spec = replace(spec, roles=_roles(model.recipe, dataset.names, clustered))
    parts = prediction.new_data(dataset, spec.columns).tables(spec.columns).transform(spec.select)
    dropped, missing = parts.total(lambda part: (part.dropped_count, part.missing))
    if dropped:
        warn(
            DataWarning(
                f"The predictions are judged without {counted(dropped, 'row')} with missing "
                f"values: {missing_by_column(missing)}."
            )
        )
    tables, recipe = parts.view(attrgetter("table")), replace(model.recipe, spec=spec)
    blocks = tables.transform(partial(_checked_block, model.without_rows, recipe))
    return Labelled(tables, blocks, blocks, spec.roles.cluster)


def _roles(recipe: Recipe, columns: Collection[str], clustered: bool) -> Roles:
    roles = recipe.spec.roles
    if roles.trials == "(trials)" and roles.trials not in columns:
        raise DataError(
            "The trials came as values, so new rows have none. Fit with a column's name."
        )
    weighted = recipe.outcome.form == "proportion" or roles.weights in columns
    plain = set(roles.cluster) - set(roles.combined)
    present = (name for name in roles.cluster if set(crossed(name, plain)) <= set(columns))
    cluster = tuple(present) if clustered else ()
    return replace(roles, cluster=cluster, weights=roles.weights if weighted else None)


def _checked_block(model: Model, recipe: Recipe, table: Columns) -> Block:
    X, offset = recipe.predictors(model.basis, table)
    if (unknown := prediction.unidentified(model, X)).any():
        raise DataError(
            f"The fit can't predict {table.cite(unknown, [])}, which need an aliased "
            "coefficient. Leave those rows out, or fit with penalty=."
        )
    return Block(X, recipe.outcome.response(recipe.spec, table), offset)


def blocks_of(model: Model, data: Any) -> Source[Block]:
    return rows_of(model, data, clustered=False).compact
