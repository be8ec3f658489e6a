"""Rows with known outcomes, fitted or new, on which predictions can be judged."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any

from glmlogit.data.columns import Columns
from glmlogit.design.blocks import Block
from glmlogit.design.prepare import ModelFrame
from glmlogit.design.recipe import Recipe
from glmlogit.effects import prediction
from glmlogit.errors import DataError, DataWarning, counted, warn
from glmlogit.frame.rows import missing_by_column
from glmlogit.frame.specification import Roles, crossed
from glmlogit.frame.survey import Survey
from glmlogit.inference.covariance.design_based import design_of
from glmlogit.inference.sample_design import SampleDesign, SampledRows
from glmlogit.model import Model


def rows_of(model: Model, data: Any, clusters: tuple[str, ...] = ()) -> ModelFrame:
    """Return the fitted rows, or the complete new ones with any weights and these clusters."""
    if data is None:
        return model.data.rows
    model = model.for_groups("own")
    dataset = prediction.new_data(data, [])
    roles = replace(_roles(model.recipe, dataset.names), cluster=clusters)
    spec = replace(model.recipe.spec, roles=roles, required=())
    parts = prediction.new_data(dataset, spec.columns).tables(spec.columns).transform(spec.select)
    dropped, missing = parts.total(lambda part: (part.dropped_count, part.missing))
    if dropped:
        warn(
            DataWarning(
                f"The predictions are judged without {counted(dropped, 'row')} with missing "
                f"values: {missing_by_column(missing)}."
            )
        )
    tables = parts.view(attrgetter("table"))
    recipe = replace(model.recipe, spec=spec)
    blocks = tables.transform(partial(_checked_block, model.without_rows, recipe))
    return ModelFrame(parts, blocks, blocks)


def clusters_of(model: Model, data: Any) -> tuple[str, ...]:
    """Return the fit's dimensions of clustering, less those whose columns new data lacks."""
    roles = model.recipe.spec.roles
    if data is None:
        return roles.cluster
    columns = set(prediction.new_data(data, []).names)
    plain = set(roles.cluster) - set(roles.combined)
    return tuple(name for name in roles.cluster if set(crossed(name, plain)) <= columns)


def sampled_rows(model: Model, data: Any, rows: ModelFrame) -> SampledRows | None:
    """Return the rows' places in a survey's design, unless new data lacks its columns.

    New rows are often a part of a sample, so a stratum that they leave with one cluster is centred.
    """
    if model.options.survey is None:
        return None
    if data is None:
        return design_of(model).place(rows.tables)
    dataset = prediction.new_data(data, [])
    if (survey := _survey_among(model.recipe, dataset.names)) is None:
        return None
    return SampleDesign.of(dataset, replace(survey, lonely="centre")).place(rows.tables)


def _survey_among(recipe: Recipe, columns: Collection[str]) -> Survey | None:
    """Return the fit's survey, if new data has all of its columns."""
    roles = recipe.spec.roles
    needed = {roles.weights, *roles.cluster_columns} - {None}
    return roles.survey if needed <= set(columns) else None


def _roles(recipe: Recipe, columns: Collection[str]) -> Roles:
    """Return the roles for new rows, which need weights only where those are the trials."""
    roles = replace(recipe.spec.roles, survey=_survey_among(recipe, columns))
    if roles.trials == "(trials)" and roles.trials not in columns:
        raise DataError(
            "The trials came as values, so new rows have none. Fit with a column's name."
        )
    weighted = recipe.outcome.weights_are_trials or roles.weights in columns
    return roles if weighted else replace(roles, weights=None)


def _checked_block(model: Model, recipe: Recipe, table: Columns) -> Block:
    X, offset = recipe.predictors(model.basis, table)
    if (unknown := prediction.unidentified(model, X)).any():
        raise DataError(
            f"The fit can't predict {table.cite(unknown, [])}, which need an aliased "
            "coefficient. Leave those rows out, or fit with penalty=."
        )
    return Block(X, recipe.outcome.response(recipe.spec, table), offset)
