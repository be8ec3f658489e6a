"""Metrics for any family, and their cross-validation.

Each fold repeats all that made the fit: it learns its own terms, penalty and selection.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.progress import tracked
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns, as_factor, in_order
from glmlogit.design.prepare import ModelFrame
from glmlogit.effects import prediction
from glmlogit.errors import (
    DataError,
    DataWarning,
    GlmError,
    SeparationWarning,
    check_count,
    check_probability,
    counted,
    suggestion,
    warn,
)
from glmlogit.evaluation import amounts, classification, labelled, refits
from glmlogit.fitting.folds import Folds, split
from glmlogit.frame.clusters import all_keys
from glmlogit.frame.rows import Selection
from glmlogit.inference.statistics import models_classes
from glmlogit.model import Model

MAX_NAMED_FOLDS = 1_000


def metrics(model: Model, data: Any, threshold: float) -> pd.Series:
    check_probability("threshold", threshold, closed=True)
    return _metrics(model, labelled.rows_of(model, data), threshold)


def _metrics(model: Model, rows: ModelFrame, threshold: float) -> pd.Series:
    if models_classes(model):
        return classification.metrics(model, rows.compact, threshold)
    return amounts.metrics(model, amounts.amounts(model, rows))


def cross_validate(model: Model, given: Any, seed: int, threshold: float) -> pd.DataFrame:
    check_probability("threshold", threshold, closed=True)
    model.check_own_outcome("cross-validation")
    is_named = isinstance(given, str)
    tables, folds, index = (
        _named_folds(model, given) if is_named else _random_folds(model, given, seed)
    )
    rows = []
    unseen = separated = 0
    for fold in tracked(range(len(index)), "Cross-validating", model.options.progress):
        try:
            inner = refits.made_again(model, tables.view(partial(folds.training, fold)))
            held = tables.view(partial(folds.held_out, fold))
            known = _predictable_rows(inner.without_rows, held)
            rows.append(_metrics(inner, known, threshold))
        except GlmError as error:
            place = f"fold {fold + 1} of {given}"
            if is_named:
                place = f"the fold {index.tolist()[fold]!r}"
            raise type(error)(f"In {place}: {error}") from None
        unseen += held.total(len) - known.tables.total(len)
        separated += bool(inner.estimate.limit)
    if unseen:
        warn(
            DataWarning(
                f"The metrics leave out {counted(unseen, 'row')} that the other folds can't "
                "predict, as when a level occurs in one fold only."
            )
        )
    if separated:
        certain, loss = ("0 or 1", "log loss") if models_classes(model) else ("0", "deviance")
        warn(
            SeparationWarning(
                f"The fit was separated in {separated} of {len(index)} folds, and predicted "
                f"{certain} there. If one such prediction is wrong, the {loss} is infinite. "
                "Use penalty=."
            )
        )
    return pd.DataFrame(rows, index)


def _predictable_rows(model: Model, tables: Source[Columns]) -> ModelFrame:
    """Return the held-out rows that need no unseen level and no aliased coefficient."""

    def predictable(table: Columns) -> Selection:
        table = table.take(model.for_groups("own").recipe.scorable(table))
        unknown = prediction.unidentified(model, model.block(table).X)
        return Selection(table.take(~unknown), None, {})

    parts = tables.transform(predictable)
    if not parts.total(lambda part: len(part.table)):
        raise DataError(
            "The other folds can predict none of its rows, since they lack its levels. Drop the "
            "term with those levels or, if cluster= keeps each in one fold, fit without it."
        )
    blocks = parts.transform(lambda part: model.block(part.table))
    return ModelFrame(parts, blocks, blocks)


def _random_folds(model: Model, count: int, seed: int) -> tuple[Source[Columns], Folds, pd.Index]:
    """Return random folds, which keep the model's groups or clusters whole."""
    check_count("folds", count, 2)
    tables = refits.tables_of(model)
    recipe = model.recipe
    if groups := model.group_columns:
        # Of nested groups the outermost has the fewest levels. Crossed ones can't all stay whole.
        levels = {name: len(np.unique(all_keys(tables, name))) for name in groups}
        outermost = min(groups, key=lambda name: (levels[name] < count, levels[name]))
        roles = replace(recipe.spec.roles, cluster=(outermost,))
        recipe = replace(recipe, spec=replace(recipe.spec, roles=roles))
    folds = split(recipe, tables, model.row_counts.rows, count, seed)
    return tables, folds, pd.RangeIndex(1, count + 1, name="fold")


def _named_folds(model: Model, name: str) -> tuple[Source[Columns], Folds, pd.Index]:
    """Return a fold for each value of a column."""
    names = model.data.dataset.names
    if name not in names:
        raise DataError(f"The data has no column {name!r} for folds=.{suggestion(name, names)}")
    tables = refits.tables_of(model, [name])
    tables.check_room(16 * model.row_counts.rows, "Cross-validation")
    parts = dict(tables.map(lambda table: (table.part, as_factor(table[name]))))
    if missing := sum(int((part.codes < 0).sum()) for part in parts.values()):
        raise DataError(
            f"{name!r} is missing in {counted(missing, 'fitted row')}, which need a fold."
        )
    labels = in_order({x.levels[code] for x in parts.values() for code in np.unique(x.codes)})
    if not 2 <= len(labels) <= MAX_NAMED_FOLDS:
        raise DataError(
            f"folds={name!r} needs from 2 to {MAX_NAMED_FOLDS:,} values, and has {len(labels):,}."
        )
    places = {label: place for place, label in enumerate(labels)}
    folds = Folds({key: part.look_up(places, np.int16) for key, part in parts.items()})
    of_row = pd.Series(np.concatenate(list(folds.of_part.values())))
    for cluster in model.recipe.spec.roles.cluster:
        if divided := int((of_row.groupby(all_keys(tables, cluster)).nunique() > 1).sum()):
            warn(
                DataWarning(
                    f"folds={name!r} divides {counted(divided, 'cluster')} of {cluster!r}, so the "
                    "metrics may be better than they would be in new clusters."
                )
            )
    return tables, folds, pd.Index(labels, name=name)
