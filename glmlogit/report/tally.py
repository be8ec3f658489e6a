"""The counts beside the estimates of a table or a forest plot, and those at a table's foot."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from glmlogit.inference import coefficients, statistics
from glmlogit.inference.counts import (
    Totals,
    exposure,
    level_counts,
    shows_weighted_shares,
    weighted_shares,
)
from glmlogit.model import Model
from glmlogit.report import goodness, numbers


@dataclass(frozen=True)
class Counts:
    """The outcome in some rows. What does not apply to it is NaN.

    Under a survey's weights, `mean` is also the weighted share of events.
    """

    events: float = math.nan
    n: float = math.nan
    exposure: float = math.nan
    mean: float = math.nan

    @classmethod
    def of(cls, model: Model, totals: Sequence[float], equation: int = 0) -> "Counts":
        """Read a row of `level_counts`, for one of the model's sets of slopes."""
        if goodness.is_amount(model):
            return cls(n=totals[0], mean=totals[1])
        if not model.recipe.outcome.is_bounded:
            return cls(events=totals[1], n=totals[0])
        if model.likelihood.cutpoints:  # no one class is the event
            return cls(n=sum(totals))
        event_classes = model.likelihood.compared_classes or [1]
        return cls(events=totals[event_classes[equation]], n=sum(totals))

    @classmethod
    def of_totals(cls, model: Model, totals: Totals) -> "Counts":
        counts = replace(cls.of(model, totals.counted.tolist()), exposure=totals.exposure)
        if not shows_weighted_shares(model):
            return counts
        return replace(counts, mean=totals.weighted[1] / totals.weighted.sum())

    @classmethod
    def at_level(cls, model: Model, name: str, level: int, equation: int) -> "Counts":
        """Return the counts at a level of one of the variables of `level_counts`."""
        counts = cls.of(model, level_counts(model)[name][level], equation)
        if not shows_weighted_shares(model):
            return counts
        shares = cls.of(model, weighted_shares(model)[name][level], equation)
        return replace(counts, mean=shares.events)


@dataclass(frozen=True)
class Tally:
    """The columns of counts: each header, with the function that writes its cells."""

    columns: dict[str, Callable[[Counts], str]]

    @property
    def headers(self) -> list[str]:
        return list(self.columns)

    def cells(self, counts: Counts | None) -> list[str]:
        return [write(counts) if counts else "" for write in self.columns.values()]


def tally_of(model: Model) -> Tally:
    """Return the columns that suit the outcome: none, if no variable has levels to count."""
    return columns_for(model) if level_counts(model) else Tally({})


def columns_for(model: Model) -> Tally:
    outcome = model.recipe.outcome
    if goodness.is_amount(model):
        mean = "Mean" if model.options.weights is None else "Weighted mean"
        return Tally({"N": _size, mean: lambda counts: numbers.amount(counts.mean)})
    if model.likelihood.cutpoints:
        return Tally({"N": _size})
    if exposure(model) or outcome.rate:
        return Tally({"Events/exposure": _rate})
    if shows_weighted_shares(model):
        return Tally({"Events/N (weighted %)": _weighted_share})
    if outcome.is_bounded or coefficients.ratio_name(model) == "risk_ratio":
        return Tally({"Events/N": _share})
    return Tally({"Events/rows": _rate})


def totals(model: Model) -> dict[str, str]:
    """Return the counts of the whole fit. "Rows" is given only where it differs from N."""
    outcome = model.recipe.outcome
    rows = statistics.observations(model)
    if goodness.is_amount(model):
        return {"N": numbers.count(rows)}
    counts = Counts.of(model, outcome.counts)
    size = rows if outcome.rate else counts.n
    shown = {"N": size}
    if not math.isclose(rows, size):
        shown["Rows"] = rows
    if outcome.has_events:
        shown["Events"] = counts.events
    if summed := exposure(model):
        shown["Exposure"] = summed.total
    elif outcome.rate:
        shown["Exposure"] = counts.n
    return {name: numbers.count(value) for name, value in shown.items()}


def _size(counts: Counts) -> str:
    return numbers.count(counts.n)


def _rate(counts: Counts) -> str:
    size = counts.n if math.isnan(counts.exposure) else counts.exposure
    return f"{numbers.count(counts.events)}/{numbers.count(size)}"


def _share(counts: Counts) -> str:
    if not counts.n:
        return _rate(counts)
    return f"{_rate(counts)} ({numbers.share(counts.events / counts.n)})"


def _weighted_share(counts: Counts) -> str:
    if not counts.n:
        return _rate(counts)
    return f"{_rate(counts)} ({numbers.share(counts.mean)})"
