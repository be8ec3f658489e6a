"""Telling the user about separation, in their own columns and levels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns, as_label
from glmlogit.design.blocks import Block
from glmlogit.design.prepare import join_labels
from glmlogit.errors import counted, having, listing
from glmlogit.likelihoods.glm import GlmLikelihood
from glmlogit.model import Model, flat_names, remembered

MAX_THRESHOLDS = 6  # numeric columns that are tried as the whole story


@dataclass(frozen=True)
class _Cause:
    """Rows that share a simple description, and are all predicted perfectly."""

    where: str
    rows: int
    event: bool


def _settled(model: Model, block: Block) -> Array:
    assert model.estimate.limit
    return model.family.settled(
        model.estimate.limit.certain(model.likelihood, block), block.response
    )


def rows(model: Model) -> pd.Index:
    """Return the labels of the perfectly predicted rows."""

    def of_table(table: Columns) -> pd.Index:
        return table.index[_settled(model, model.block(table))]

    return join_labels(list(model.data.rows.tables.map(of_table)))


def diverging(model: Model) -> Array:
    """Mark the coefficients that are infinite, or of either sign."""
    return ~np.isfinite(model.coefficients) & ~model.aliased


def direction(model: Model) -> pd.Series:
    assert model.estimate.limit
    beta = np.where(
        diverging(model), model.likelihood.coefficients(model.estimate.limit.direction), 0
    )
    return pd.Series(beta / abs(beta).max(), model.names.view(), name="direction")


@remembered
def diagnosis(model: Model) -> tuple[str, int, str]:
    """Return the kind of separation, the number of perfectly predicted rows, and the message."""
    settled, causes = _survey(model)
    left = model.census.rows - settled
    kind = "quasi-complete" if left else "complete"
    several = "s" * int(diverging(model).sum() > 1)
    message = (
        f"{kind.capitalize()} separation: {_why(model, settled, causes)}, so {_what(model)}.\n"
    )
    if settled and left and np.isfinite(model.coefficients).any():
        message += f"The other estimates come from the remaining {counted(left, 'row')}. "
    firth = model.family.name == "binomial" and model.family.link_name == "logit"
    remedy = 'use method="firth"' if firth else "merge sparse levels or use penalty="
    return (
        kind,
        settled,
        message + f"For {'finite estimates' if several else 'a finite estimate'}, {remedy}.",
    )


def _survey(model: Model) -> tuple[int, list[_Cause]]:
    """Count the settled rows: in all, in each cell of the factors, and along some columns."""
    design, coding = model.design, model.recipe.coding
    if not isinstance(model.likelihood, GlmLikelihood):
        return int(model.data.rows.blocks.total(lambda b: _settled(model, b).sum())), []
    layout = design.layout
    sizes = {piece.grouping: len(piece.columns) for piece in layout.pieces}
    numeric = [
        i for i, j in enumerate(layout.dense_model) if diverging(model)[j] and layout.dense[i]
    ]
    numeric = numeric[:MAX_THRESHOLDS]

    def of_block(block: Block) -> tuple[object, ...]:
        state = _settled(model, block) * (1 + (block.response.y > 0))  # 0 open, 1 no event, 2 event
        cells = (
            np.bincount(c * np.intp(3) + state, None, 3 * sizes[g])
            for g, c in enumerate(block.X.cells)
        )
        columns = block.X.dense[numeric]
        values = [columns.compress(state == s, axis=1) for s in range(3)]
        ranges = [[v.min(axis=1, initial=np.inf), v.max(axis=1, initial=-np.inf)] for v in values]
        return np.array([v.shape[1] for v in values]), tuple(cells), [ranges]

    states, by_cell, ranges = model.data.rows.blocks.total(of_block)
    causes = []
    for grouping, counts in zip(layout.groupings, by_cell, strict=True):
        variables, counts = [coding.variables[v] for v in grouping], counts.reshape(-1, 3)
        found = []
        for cell in np.flatnonzero(
            (counts[:, 0] == 0) & ((counts[:, 1] > 0) != (counts[:, 2] > 0))
        ):
            codes = np.unravel_index(cell, [x.size(False) for x in variables], order="F")
            levels = (
                f"{x.name} = {x.fields(False)[code]}"
                for x, code in zip(variables, codes, strict=True)
            )
            found.append(
                _Cause(" and ".join(levels), int(counts[cell].sum()), bool(counts[cell, 2]))
            )
        causes.append(found)
    lows, highs = np.min(ranges, axis=0)[:, 0], np.max(ranges, axis=0)[:, 1]
    for i, low, high in zip(numeric, lows.T, highs.T, strict=True):
        name, centre = coding.names[layout.dense_model[i]], design.centre[i]
        causes.append(_thresholds(name, low + centre, high + centre, states))
    settled = int(states[1:].sum())
    whole = [found for found in causes if sum(cause.rows for cause in found) == settled]
    return settled, min(whole, key=len, default=[])


def _thresholds(name: str, low: Array, high: Array, states: Array) -> list[_Cause]:
    """Describe the rows settled each way, if a threshold on this column sets them apart."""
    causes = []
    for state in np.flatnonzero(states[1:]) + 1:
        above, below = (
            low[state] > np.delete(high, state).max(),
            high[state] < np.delete(low, state).min(),
        )
        if above or below:
            sign = "=" if low[state] == high[state] else ">=" if above else "<="
            edge = low[state] if above else high[state]
            causes.append(
                _Cause(f"{name} {sign} {edge:.12g}", int(states[state]), bool(state == 2))
            )
    return causes


def _why(model: Model, settled: int, causes: list[_Cause]) -> str:
    if causes:
        told = [_sentence(model, cause) for cause in causes[: 2 if len(causes) > 3 else 3]]
        if len(causes) > len(told):
            told.append(f"{len(causes) - len(told):,} more groups have one outcome only")
        return ", and ".join(told)
    terms = np.unique(model.term_of_coefficient[diverging(model)])
    names = [model.recipe.coding.term_names[term] for term in terms if term >= 0] or [
        "the intercept"
    ]
    subject = listing(names, 4, quote=False) + (" together" if len(names) > 1 else "")
    s = "s" * (len(names) == 1)
    if not settled:
        return f"{subject} rule{s} out some classes of {model.outcome_name} in some rows"
    share = "all " * (settled == model.census.rows) + counted(settled, "row")
    return f"{subject} predict{s} {model.outcome_name} perfectly in {share}"


def _sentence(model: Model, cause: _Cause) -> str:
    outcome = model.recipe.outcome
    if outcome.form in ("classes", "count"):
        result = having(model.outcome_name, as_label(outcome.classes[cause.event]))
    else:
        result = "only events" if cause.event else "no events"
    if cause.rows == 1:
        return f"the one row with {cause.where} has {result}"
    every = "both" if cause.rows == 2 else f"all {cause.rows:,}"
    return f"{every} rows with {cause.where} have {result}"


def _what(model: Model) -> str:
    names, beta = np.array(flat_names(model), object), model.coefficients
    groups = {
        "+inf": beta == np.inf,
        "-inf": beta == -np.inf,
        "undetermined": np.isnan(beta) & ~model.aliased,
    }
    phrases = [
        f"the estimate{'s' * int(chosen.sum() > 1)} for {listing(names[chosen], 3, quote=False)} "
        f"{'are' if chosen.sum() > 1 else 'is'} {value}"
        for value, chosen in groups.items()
        if chosen.any()
    ]
    return "; ".join(phrases)
