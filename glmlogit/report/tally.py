"""The counts beside the estimates of a table or a forest plot, and those at a table's foot."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from glmlogit.data.columns import Label
from glmlogit.effects.marginal import check_rate
from glmlogit.errors import GlmError
from glmlogit.inference import statistics
from glmlogit.inference.counts import (
    BINARY,
    Totals,
    exposure,
    level_counts,
    shows_weighted_shares,
    weighted_shares,
)
from glmlogit.model import Model
from glmlogit.report import numbers
from glmlogit.report.tables.content import CountColumns, Counts


def _counts(model: Model, totals: Sequence[float], equation: int = 0) -> Counts:
    """Read a row of `level_counts`, for one of the model's sets of slopes."""
    if model.family.measures_amount:
        return Counts(n=totals[0], mean=totals[1])
    if not model.recipe.outcome.is_bounded:
        return Counts(events=totals[1], n=totals[0])
    if model.likelihood.cutpoints:  # no one class is the event
        return Counts(n=sum(totals))
    event_classes = model.likelihood.compared_classes or [1]
    return Counts(events=totals[event_classes[equation]], n=sum(totals))


def of_totals(model: Model, totals: Totals) -> Counts:
    counts = replace(_counts(model, totals.counted.tolist()), exposure=totals.exposure)
    if shows_weighted_shares(model):
        counts = replace(counts, mean=totals.weighted[1] / totals.weighted.sum())
    return counts


def at_level(model: Model, v: int, level: Label, equation: int = 0) -> Counts | None:
    """Return the counts at one level of a variable, if it is a main effect."""
    x = model.recipe.coding.variables[v]
    if x.name not in level_counts(model):
        return None
    i = x.places[level] if x.levels else BINARY.index(level)
    counts = _counts(model, level_counts(model)[x.name][i], equation)
    if shows_weighted_shares(model):
        shares = _counts(model, weighted_shares(model)[x.name][i], equation)
        counts = replace(counts, mean=shares.events)
    summed = exposure(model)
    return replace(counts, exposure=summed.by_level[x.name][i]) if summed else counts


def columns(model: Model, rate: float = False) -> CountColumns:
    """Return the columns of counts that suit the outcome, with its `rate` per so much exposure."""
    outcome = model.recipe.outcome
    check_rate(rate)
    if rate:
        if model.family.measures_amount or not (exposure(model) or outcome.rate):
            raise GlmError("rate= is for a model of counts with an exposure or a log offset.")
        return columns(model) | {f"Rate per {numbers.count(rate)}": partial(_rate_per, rate)}
    if model.family.measures_amount:
        mean = "Mean" if model.options.weights is None else "Weighted mean"
        return {"N": _size, mean: lambda counts: numbers.amount(counts.mean)}
    if model.likelihood.cutpoints:
        return {"N": _size}
    if model.options.strata:  # the matching, and not the risk, sets the share of cases
        return {"Cases/controls": _matched}
    if exposure(model) or outcome.rate:
        return {"Events/exposure": _rate}
    if shows_weighted_shares(model):
        return {"Events/N (weighted %)": _share}
    return {"Events/N": _share} if outcome.is_bounded else {"Events/rows": _rate}


def totals(model: Model) -> dict[str, str]:
    """Return the counts of the whole fit, with "" for one that doesn't apply or repeats N."""
    outcome = model.recipe.outcome
    rows = statistics.observations(model)
    counts = _counts(model, outcome.counts)
    size = rows if outcome.rate or model.family.measures_amount else counts.n
    summed = exposure(model)
    total_exposure = summed.total if summed else counts.n
    return {
        "N": numbers.count(size),
        "Rows": "" if math.isclose(rows, size) else numbers.count(rows),
        "Events": numbers.count(counts.events) if outcome.has_events else "",
        "Exposure": numbers.count(total_exposure) if summed or outcome.rate else "",
    }


def _size(counts: Counts) -> str:
    return numbers.count(counts.n)


def _at_risk(counts: Counts) -> float:
    return counts.n if math.isnan(counts.exposure) else counts.exposure


def _rate(counts: Counts) -> str:
    return f"{numbers.count(counts.events)}/{numbers.count(_at_risk(counts))}"


def _rate_per(unit: float, counts: Counts) -> str:
    return numbers.fixed(unit * counts.events / (_at_risk(counts) or math.nan), 1, digits=2)


def _matched(counts: Counts) -> str:
    return f"{numbers.count(counts.events)}/{numbers.count(counts.n - counts.events)}"


def _share(counts: Counts) -> str:
    if not counts.n:
        return _rate(counts)
    share = counts.events / counts.n if math.isnan(counts.mean) else counts.mean
    return f"{_rate(counts)} ({numbers.share(share)})"
