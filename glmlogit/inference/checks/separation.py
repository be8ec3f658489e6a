"""Telling the user about separation, in their own columns and levels."""

from dataclasses import dataclass
from functools import singledispatch

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import as_label
from glmlogit.design.blocks import Block
from glmlogit.errors import SeparationWarning, counted, having, listing
from glmlogit.inference.separation import diverging
from glmlogit.model import Model, flat_names, remembered

MAX_THRESHOLDS = 6  # numeric columns that are tried as the whole story


@dataclass(frozen=True)
class Cause:
    """Rows that share a simple description, and are all predicted perfectly."""

    where: str
    rows: int
    event: bool


def check(model: Model) -> list[Warning]:
    return [SeparationWarning(diagnosis(model)[2])] if model.estimate.limit else []


@remembered
@singledispatch
def diagnosis(model: Model) -> tuple[str, int, str]:
    """Return the kind of separation, the number of perfectly predicted rows, and the message."""
    settled, causes = find_causes(model)
    left = model.row_counts.rows - settled
    kind = "quasi-complete" if left else "complete"
    why = _why(model, settled, causes)
    facts = f"{kind.capitalize()} separation: {why}, so {estimates_clause(model)}.\n"
    if settled and left and np.isfinite(model.coefficients).any():
        facts += f"The other estimates come from the remaining {counted(left, 'row')}. "
    aim = "finite estimates" if diverging(model).sum() > 1 else "a finite estimate"
    return kind, settled, f"{facts}For {aim}, {remedy(model)}."


def remedy(model: Model) -> str:
    """Return the way to finite estimates that this kind of model offers."""
    firth = model.family.allows_firth
    usual = 'use method="firth"' if firth else "merge sparse levels or use penalty="
    return model.likelihood.remedies.get("separation", usual)


@singledispatch
def find_causes(model: Model) -> tuple[int, list[Cause]]:
    """Return the number of perfectly predicted rows, and the simplest description of them all.

    That is a few cells of some factors, or a threshold on one numeric column. There may be none.
    """
    basis = model.basis
    coding = model.recipe.coding
    if not model.likelihood.has_one_predictor:
        return int(model.data.rows.blocks.total(lambda b: model.settled(b).sum())), []
    layout = basis.layout
    sizes = {piece.grouping: len(piece.columns) for piece in layout.pieces}
    diverges = diverging(model)
    numeric = [i for i, j in enumerate(layout.dense_model) if diverges[j] and layout.dense[i]]
    numeric = numeric[:MAX_THRESHOLDS]

    def of_block(block: Block) -> tuple[object, ...]:
        has_event = (block.response.y > 0) & (not model.family.can_vanish)
        state = model.settled(block) * (1 + has_event)  # 0 uncertain, 1 no event, 2 event
        cells = (
            np.bincount(c * np.intp(3) + state, None, 3 * sizes[g])
            for g, c in enumerate(block.X.cells)
        )
        columns = block.X.dense[numeric]
        values = [columns.compress(state == s, axis=1) for s in range(3)]
        ranges = [[v.min(axis=1, initial=np.inf), v.max(axis=1, initial=-np.inf)] for v in values]
        return np.array([v.shape[1] for v in values]), tuple(cells), [ranges]

    states, by_cell, ranges = model.data.rows.blocks.total(of_block)
    causes = [
        _cells(model, grouping, counts.reshape(-1, 3))
        for grouping, counts in zip(layout.groupings, by_cell, strict=True)
    ]
    lows = np.min(ranges, axis=0)[:, 0]
    highs = np.max(ranges, axis=0)[:, 1]
    for i, low, high in zip(numeric, lows.T, highs.T, strict=True):
        name = coding.names[layout.dense_model[i]]
        centre = basis.centre[i]
        causes.append(_thresholds(name, low + centre, high + centre, states))
    settled = int(states[1:].sum())
    whole = [found for found in causes if sum(cause.rows for cause in found) == settled]
    return settled, min(whole, key=len, default=[])


def _cells(model: Model, grouping: tuple[int, ...], counts: Array) -> list[Cause]:
    """Describe the cells of these factors whose rows are all settled, and all in one way."""
    variables = [model.recipe.coding.variables[v] for v in grouping]
    unsettled, without_event, with_event = counts.T > 0
    causes = []
    for cell in np.flatnonzero(~unsettled & (without_event != with_event)):
        codes = np.unravel_index(cell, [x.size(False) for x in variables], order="F")
        levels = [f"{x.name} = {x.fields(False)[k]}" for x, k in zip(variables, codes, strict=True)]
        causes.append(Cause(" and ".join(levels), int(counts[cell].sum()), bool(with_event[cell])))
    return causes


def _thresholds(name: str, low: Array, high: Array, states: Array) -> list[Cause]:
    """Describe the rows settled each way, if a threshold on this column sets them apart."""
    causes = []
    for state in np.flatnonzero(states[1:]) + 1:
        above = low[state] > np.delete(high, state).max()
        below = high[state] < np.delete(low, state).min()
        if above or below:
            sign = ">=" if above else "<="
            if low[state] == high[state]:
                sign = "="
            edge = low[state] if above else high[state]
            causes.append(Cause(f"{name} {sign} {edge:.12g}", int(states[state]), bool(state == 2)))
    return causes


def _why(model: Model, settled: int, causes: list[Cause]) -> str:
    if causes:
        told = [_sentence(model, cause) for cause in causes[: 2 if len(causes) > 3 else 3]]
        if len(causes) > len(told):
            like = "are like that" if model.family.can_vanish else "have one outcome only"
            told.append(f"{len(causes) - len(told):,} more groups {like}")
        return ", and ".join(told)
    subject, s = diverging_terms(model)
    if not settled:
        return f"{subject} rule{s} out some classes of {model.outcome_name} in some rows"
    rows = counted(settled, "row")
    share = f"all {rows}" if settled == model.row_counts.rows else rows
    if model.family.can_vanish:
        return f"{subject} single{s} out {share} where {model.outcome_name} has no positive mean"
    return f"{subject} predict{s} {model.outcome_name} perfectly in {share}"


def diverging_terms(model: Model) -> tuple[str, str]:
    """Return the terms without finite estimates as a sentence's subject, and its verb's ending."""
    terms = np.unique(model.term_of_coefficient[diverging(model)])
    names = [model.recipe.coding.term_names[term] for term in terms if term >= 0]
    subject = listing(names or ["the intercept"], 4, quote=False)
    return (f"{subject} together", "") if len(names) > 1 else (subject, "s")


def _sentence(model: Model, cause: Cause) -> str:
    outcome = model.recipe.outcome
    if model.family.can_vanish:
        return f"{model.outcome_name} has no positive mean where {cause.where}"
    if not outcome.has_trials:
        result = having(model.outcome_name, as_label(outcome.classes[cause.event]))
    else:
        result = "only events" if cause.event else "no events"
    if cause.rows == 1:
        return f"the one row with {cause.where} has {result}"
    every = "both" if cause.rows == 2 else f"all {cause.rows:,}"
    return f"{every} rows with {cause.where} have {result}"


def estimates_clause(model: Model) -> str:
    names = np.array(flat_names(model), object)
    beta = model.coefficients
    groups = {
        "+inf": beta == np.inf,
        "-inf": beta == -np.inf,
        "undetermined": np.isnan(beta) & ~model.aliased,
    }
    phrases = []
    for value, chosen in groups.items():
        if chosen.any():
            noun, verb = ("estimates", "are") if chosen.sum() > 1 else ("estimate", "is")
            named = listing(names[chosen], 3, quote=False)
            phrases.append(f"the {noun} for {named} {verb} {value}")
    return "; ".join(phrases)
