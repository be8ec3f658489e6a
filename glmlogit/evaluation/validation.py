"""Cross-validation of the whole recipe: each fold learns its own terms, and its own penalty."""

from dataclasses import replace
from functools import partial

import pandas as pd

from glmlogit.compute.progress import tracked
from glmlogit.data.columns import Columns, as_factor
from glmlogit.design.blocks import Block
from glmlogit.effects import prediction
from glmlogit.errors import DataError, DataWarning, SeparationWarning, counted, warn
from glmlogit.evaluation import classification
from glmlogit.fitting.folds import split
from glmlogit.formula.evaluate import Evaluator
from glmlogit.model import Model
from glmlogit.pipeline import fit_rows


def cross_validate(model: Model, count: int, seed: int, threshold: float) -> pd.DataFrame:
    prediction.classifier(model, threshold)
    model.check_own_outcome("cross-validation")
    tables = model.data.rows.tables
    recipe = model.recipe
    folds = split(recipe, tables, model.row_counts.rows, count, seed)
    options = replace(model.options, progress=False)
    rows = []
    unseen = separated = 0
    for fold in tracked(range(count), "Cross-validating", model.options.progress):
        evaluator = Evaluator(fallback=recipe.spec.evaluator.learnt)
        spec = replace(recipe.spec, evaluator=evaluator, fallback=recipe.coding.variables)
        training = tables.view(partial(folds.training, fold))
        try:
            inner = fit_rows(
                replace(model.call, spec=spec, options=options), training, inference=False
            )
            held = tables.view(partial(folds.held_out, fold))
            blocks = held.transform(partial(_predictable, inner.without_rows))
            rows.append(classification.metrics(inner, blocks, threshold))
        except DataError as error:
            raise DataError(f"In fold {fold + 1} of {count}: {error}") from None
        unseen += held.total(len) - blocks.total(len)
        separated += bool(inner.estimate.limit)
    if unseen:
        warn(
            DataWarning(
                f"The metrics leave out {counted(unseen, 'row')} that the other folds can't "
                "predict, as when a level occurs in one fold only."
            )
        )
    if separated:
        warn(
            SeparationWarning(
                f"The fit was separated in {separated} of {count} folds, and predicted 0 or 1 "
                "there. One wrong certainty makes the log loss infinite; use penalty=."
            )
        )
    return pd.DataFrame(rows, pd.RangeIndex(1, count + 1, name="fold"))


def _predictable(model: Model, table: Columns) -> Block:
    """Return the held-out rows that need no unseen level and no aliased coefficient."""
    recipe = model.recipe
    for node, variable in zip(recipe.spec.formula.variables, recipe.coding.variables, strict=True):
        if variable.levels:
            factor = as_factor(recipe.spec.evaluator.value(node, table))
            table = table.take(
                factor.spread([level in variable.places for level in factor.levels], False)
            )
    block = model.block(table)
    return block[~prediction.unidentified(model, block.X)]
