"""A conditional fit's predictions, each of which depends on the other members of its set."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns
from glmlogit.data.parts import join_labels
from glmlogit.design.blocks import Block
from glmlogit.design.sets import SetBlock, as_sets, gathered, split, within_sets
from glmlogit.effects.prediction import Gaps, new_data
from glmlogit.errors import DataError, check_choice, check_count, warn
from glmlogit.families.response import Response
from glmlogit.formula.evaluate import union
from glmlogit.formula.names import columns_of
from glmlogit.frame.groups import number_groups
from glmlogit.frame.specification import column_node
from glmlogit.inference import matched
from glmlogit.model import Model, fitted_index


def predict(model: Model, data: Any, kind: str, cases: int | None, gaps: Gaps) -> pd.Series:
    """Return each row's probability of being among its set's cases, or η less its set's mean."""
    check_choice("type", kind, ("response", "link"))
    if cases is not None:
        check_count("cases", cases, 1)
    if data is None:
        tables = model.data.rows.tables
        reads_outcome = cases is None
    else:
        columns, reads_outcome = _columns(model, data, cases is None and kind == "response")
        tables = new_data(data, columns).tables(columns)
    parts = tables.transform(partial(_usable, model.without_rows, gaps.unseen))
    marks = list(parts.map(lambda part: part[1:]))
    usable, unscorable, labels = zip(*marks, strict=True)
    rows = np.flatnonzero(np.concatenate(usable))
    index = fitted_index(model) if data is None else join_labels(list(labels))
    values = np.full(len(index), np.nan)
    unknown = sum(unscorable)
    if len(rows):
        chosen = parts.view(lambda part: part[0])
        numbers = number_groups(chosen, model.options.strata)[0]
        blocks = chosen.view(partial(_block, model.without_rows, reads_outcome))
        block = gathered(blocks, len(rows), model.basis.layout.size)
        kept, counts = _cases(block.response.y, numbers, cases)
        found = _within(model, block[kept], numbers[kept], counts, kind)
        values[rows[kept]] = found
        unknown += int(np.isnan(found).sum())
    if warning := gaps.warning(unknown):
        warn(warning)
    return pd.Series(values, index, name=model.outcome_name)


def _columns(model: Model, data: Any, wants_outcome: bool) -> tuple[list[str], bool]:
    """Return the columns to read of new rows, and whether the outcome's are among them."""
    strata = model.options.strata
    if "(strata)" in strata:
        raise DataError(
            "The sets were given as values, so they are not known for new rows. Put them in a "
            "column, and fit with strata='that column'."
        )
    needed = [*model.recipe.predictor_columns, *strata]
    outcome = columns_of(model.recipe.spec.formula.outcome)
    reads_outcome = wants_outcome and set(outcome) <= new_data(data, needed).names.keys()
    return list(dict.fromkeys(needed + outcome if reads_outcome else needed)), reads_outcome


def _usable(model: Model, unseen: str, table: Columns) -> tuple[Columns, Array, int, pd.Index]:
    """Return the rows that can be scored, a mark on them, how many can't, and all rows' labels."""
    evaluator = model.recipe.spec.evaluator
    no_set = (evaluator.missing(column_node(name), table) for name in model.options.strata)
    missing = union([model.recipe.incomplete(table), *no_set])
    complete = np.ones(len(table), bool) if missing is None else ~missing
    usable = complete.copy()
    if unseen == "nan":
        usable[complete] = model.recipe.scorable(table.take(complete))
    return table.take(usable), usable, int(np.sum(complete & ~usable)), table.index


def _block(model: Model, reads_outcome: bool, table: Columns) -> Block:
    """Return the rows with an outcome of 1, 0, or NaN where it is not known."""
    spec = model.recipe.spec
    y = np.full(len(table), np.nan)
    if reads_outcome:
        missing = spec.evaluator.missing(spec.formula.outcome, table)
        known = np.ones(len(table), bool) if missing is None else ~missing
        if known.any():
            y[known] = model.recipe.outcome.response(spec, table.take(known)).y
    X, offset = model.recipe.predictors(model.basis, table)
    return Block(X, Response(y), offset)


def _cases(y: Array, numbers: Array, cases: int | None) -> tuple[Array, Array]:
    """Mark the rows that take part, and return the number of cases in each set.

    A set with outcomes is, as in fitting, its rows that have one. Any other has `cases`, or one.
    """
    known = ~np.isnan(y)
    has_outcomes = np.bincount(numbers, known) > 0
    counts = np.where(has_outcomes, np.bincount(numbers, y == 1), cases or 1)
    return known | ~has_outcomes[numbers], counts


def _within(model: Model, block: Block, numbers: Array, counts: Array, kind: str) -> Array:
    """Return the predictions. A probability is y less its residual, for any choice of cases y."""
    likeliest = _likeliest(model, block, numbers, counts)
    whole = within_sets(Block(block.X, Response(likeliest), block.offset), numbers)
    values = np.empty(len(block))
    if kind == "link":
        values[whole.positions] = _centred_eta(model, whole)
    else:
        values[:] = likeliest
        whole = whole.informative()
        for part in split(whole):
            left = as_sets(model.remaining(part))
            values[left.positions] -= matched.residuals_of(model, left)
    unknown = whole.sets.by_row(whole.sets.max(whole.X.unidentified()))
    values[whole.positions[unknown]] = np.nan
    return values


def _likeliest(model: Model, block: Block, numbers: Array, counts: Array) -> Array:
    """Mark each set's highest η as its cases, a choice that separation can't rule out."""
    limit = model.estimate.limit
    drift = block.X.dot(limit.direction) if limit else np.zeros(len(block))
    order = np.lexsort((-model.eta(block), -drift, numbers))
    ranks = np.empty(len(block), np.intp)
    ranks[order] = np.arange(len(block)) - np.searchsorted(numbers[order], numbers[order])
    return np.asarray(ranks < counts[numbers])


def _centred_eta(model: Model, block: SetBlock) -> Array:
    sets = block.sets

    def centred(values: Array) -> Array:
        return values - sets.by_row(sets.sum(values) / sets.sizes)

    eta = centred(model.eta(block))
    if not (limit := model.estimate.limit):
        return eta
    tolerance = sets.by_row(sets.max(model.likelihood.tolerance(block.X, limit.direction)))
    return model.family.limit(eta, centred(block.X.dot(limit.direction)), tolerance)
