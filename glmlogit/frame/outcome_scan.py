"""Finding the outcome's form: labels, successes out of trials, proportions, counts or amounts.

The family's support chooses a reader, which scans each part and decides from the sum of the scans.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns, Factor, Label, as_label, as_list
from glmlogit.errors import DataError, DataWarning, NoVariationError, listing, with_article
from glmlogit.families.base import Family
from glmlogit.families.response import Response
from glmlogit.formula.sample import Moments, Tally
from glmlogit.formula.terms import label
from glmlogit.frame import classes, text
from glmlogit.frame.outcome import (
    Amounts,
    Counts,
    GroupedCounts,
    Outcome,
    Proportions,
    TwoLabels,
    grouped_counts,
    numeric,
    refuse,
)
from glmlogit.frame.specification import LARGEST, Specification

FRACTIONAL = "has fractional counts"
FOR_RATES = "Or keep the rate as the outcome, and give its exposure as weights=."

Scan = dict[str, Any]  # added key by key, so that a flag is true if it is in any part
Decision = tuple[Outcome, list[Warning]]


@dataclass(frozen=True)
class OutcomeReader(ABC):
    """`event` and `order` are the user's arguments."""

    family: Family
    event: Any = None
    order: Any = None

    def scan(self, spec: Specification, table: Columns, weight: Array | None) -> Scan:
        """Return what one part shows of the outcome."""
        value = spec.value(spec.formula.outcome, table)
        if spec.roles.trials is not None or (isinstance(value, np.ndarray) and value.ndim == 2):
            return self._scan_trials(spec, table, weight)
        return self._scan_column(spec, table, value, weight)

    @abstractmethod
    def decide(self, spec: Specification, scan: Scan) -> Decision:
        """Return the outcome, and what the user should know of it."""

    def equations(self, outcome: Outcome) -> int:
        """Return how many coefficients each column of the design gets."""
        return len(outcome.classes) - 1 if self.family.support.kind == "classes" else 1

    def _scan_trials(self, spec: Specification, table: Columns, weight: Array | None) -> Scan:
        raise DataError(
            f"{with_article(self.family.label, 'A')} model takes no trials and no cbind(). "
            "Give counts of rows as weights=, and exposure as exposure=."
        )

    def _scan_column(
        self, spec: Specification, table: Columns, value: Array | Factor, weight: Array | None
    ) -> Scan:
        if isinstance(value, Factor):
            return {"labels": Tally.of(value, weight)}
        return _scan_numbers(value, *_finite_range(spec, table, value), weight)


class EventReader(OutcomeReader):
    """Reads two labels, successes out of trials, or proportions."""

    def _scan_trials(self, spec: Specification, table: Columns, weight: Array | None) -> Scan:
        y, trials = grouped_counts(spec, table)
        fractional = _fractional(y) | _fractional(trials)
        if self.family.support.whole:
            refuse(spec, table, fractional, FRACTIONAL, self.family.support.advice)
        totals = Response(y, weight=weight).weighted(np.stack([trials - y, y])).sum(axis=1)
        return {"grouped": totals, "fractional": fractional.any()}

    def decide(self, spec: Specification, scan: Scan) -> Decision:
        name = label(spec.formula.outcome)
        if "grouped" in scan:
            if self.event is not None:
                raise DataError(
                    f"event= picks one of two labels, but {name!r} counts the events already."
                )
            totals = _varying(name, scan["grouped"], "non-events")
            weighting = "precision" if scan["fractional"] else "counts"
            return GroupedCounts(totals, weighting=weighting), []
        if self.event is None and _is_proportion(scan):
            notes = self._check_trials(spec, scan) if self.family.support.whole else []
            return Proportions(_varying(name, scan["proportion"], "non-events")), notes
        return classes.two_classes(name, scan["labels"], self.event), []

    def _check_trials(self, spec: Specification, scan: Scan) -> list[Warning]:
        name = label(spec.formula.outcome)
        if spec.roles.weights is None:
            raise DataError(
                f"The outcome {name!r} holds proportions ({listing(scan['labels'].counts, 3)}). "
                "Give the number of trials behind each as weights=, or use family='quasibinomial'. "
                "If they are measurements, use family='gaussian'."
            )
        message = (
            f"The proportions in {name!r} times the weights are not whole numbers of successes. "
            "They are fitted as they are."
        )
        return [DataWarning(message)] if scan["rounded"] else []


class CountReader(OutcomeReader):
    """Reads counts, rates, or two labels, whose mean is a risk."""

    @property
    def _advice(self) -> str:
        return f"{self.family.support.advice} {FOR_RATES}"

    def _scan_column(
        self, spec: Specification, table: Columns, value: Array | Factor, weight: Array | None
    ) -> Scan:
        if isinstance(value, Factor):
            if any(isinstance(level, str) for level in value.levels):
                return {"labels": Tally.of(value, weight)}
            value = spec.numbers(spec.formula.outcome, table)
        low, high = _finite_range(spec, table, value)
        if self.event is not None:
            return _scan_numbers(value, low, high, weight)
        y = numeric(spec, table)
        fractional = _fractional(y) if high >= 0.5 else y > 0  # tiny values are no rounded zeros
        # A rate times its exposure is a count, to within the digits that were saved.
        is_rate = weight is not None and are_counts(y * weight, 1e-3)
        if self.family.support.whole and not is_rate:
            refuse(spec, table, fractional, FRACTIONAL, self._advice)
        return {
            "count": np.array([len(y), y.sum()] if weight is None else [weight.sum(), weight @ y]),
            "not binary": high > 1 or ((y > 0) & (y < 1)).any(),
            "fractional": fractional.any(),
            "no rate": not is_rate,
        }

    def decide(self, spec: Specification, scan: Scan) -> Decision:
        name = label(spec.formula.outcome)
        if "count" not in scan:
            advice = (
                f"{with_article(self.family.label, 'A')} model needs counts; convert text with "
                "pandas.to_numeric."
            )
            return classes.two_classes(name, scan["labels"], self.event, advice), []
        size, events = _varying(name, scan["count"], "zeros")
        if not (scan["not binary"] or spec.offsets) and size > events:
            return TwoLabels((size - events, events), codes={0: 0, 1: 1}), []
        return Counts((size, events), weighting=self._weighting(name, scan)), []

    def _weighting(self, name: str, scan: Scan) -> str:
        """Return what the outcome shows its weights to be. Sampling weights are found later."""
        if scan["not binary"] and not scan["no rate"]:
            return "exposure" if scan["fractional"] or scan["fractional weights"] else "counts"
        if scan["fractional"] and self.family.support.whole:  # only some parts hold rates
            raise DataError(f"The outcome {name!r} {FRACTIONAL}. {self._advice}")
        return "precision" if scan["fractional"] else "counts"


class AmountReader(OutcomeReader):
    """Reads measurements, however few values they take."""

    def _scan_trials(self, spec: Specification, table: Columns, weight: Array | None) -> Scan:
        raise DataError(
            f"The {self.family.label} family takes one number a row, and no trials or cbind()."
        )

    def _scan_column(
        self, spec: Specification, table: Columns, value: Array | Factor, weight: Array | None
    ) -> Scan:
        support = self.family.support
        return {"moments": Moments.of(numeric(spec, table, support.negative, support.zero), weight)}

    def decide(self, spec: Specification, scan: Scan) -> Decision:
        name = label(spec.formula.outcome)
        if self.event is not None:
            raise DataError(
                f"event= picks one of two labels, but the {self.family.label} family takes "
                f"{name!r} as numbers."
            )
        moments = scan["moments"]
        low, high = moments.range
        if low == high:
            raise classes.only_one_value(name, as_label(low))
        if high <= 0 and self.family.link.is_log:
            raise DataError(
                f"The outcome {name!r} is never above 0, and the log link needs a positive mean. "
                "Use link='identity', or change the outcome's sign."
            )
        if high - low < 1 / LARGEST:  # squares would underflow
            raise DataError(f"The values of the outcome {name!r} are too small. Change its unit.")
        totals = moments.size, moments.size * moments.mean, moments.squares(moments.mean)
        return Amounts(totals, support=self.family.support), []


class ClassReader(OutcomeReader):
    """Reads the labels of several classes, in an order if the family ranks them."""

    def decide(self, spec: Specification, scan: Scan) -> Decision:
        name, tally = label(spec.formula.outcome), scan["labels"]
        ranked = self.family.support.kind == "ranks"
        outcome = classes.several_classes(name, tally, self.order, ranked)
        return outcome, text.level_warnings(name, tally, declared=True)


_READERS: dict[str, type[OutcomeReader]] = {
    "events": EventReader,
    "counts": CountReader,
    "amounts": AmountReader,
    "classes": ClassReader,
    "ranks": ClassReader,
}


def reader_for(family: Family, event: Any = None, order: Any = None) -> OutcomeReader:
    return _READERS[family.support.kind](family, event, order)


def _fractional(values: Array, tolerance: float = 1e-6) -> Array:
    return abs(values - np.round(values)) > tolerance


def are_counts(values: Array, tolerance: float = 1e-6) -> bool:
    """Return whether all are whole. A tiny value is no rounded 0: it may be on any scale."""
    return not (_fractional(values, tolerance) | ((values > 0) & (values < 0.5))).any()


def _finite_range(spec: Specification, table: Columns, y: Array) -> tuple[float, float]:
    low, high = as_list(np.array([y.min(), y.max()]))
    if not -np.inf < low <= high < np.inf:
        raise spec.unusable(spec.formula.outcome, table, ~np.isfinite(y))
    return low, high


def _scan_numbers(y: Array, low: float, high: float, weight: Array | None) -> Scan:
    """Return the sums for reading numbers either as labels or as proportions."""
    size = len(y) if weight is None else weight.sum()
    is_high = y == high
    highs = np.count_nonzero(is_high)
    counts: dict[Label, float]
    if low == high or highs + np.count_nonzero(y == low) == len(y):
        sizes = (size - highs, highs) if weight is None else (weight @ ~is_high, weight @ is_high)
        counts = {as_label(low): float(sizes[0]), as_label(high): float(sizes[1])}
        events = low * sizes[0] + high * sizes[1]
    else:
        codes, values = pd.factorize(y)
        shown = slice(classes.MAX_CLASSES + 1)  # enough to know that there are too many
        weights = np.bincount(codes, weight)[shown].tolist()
        counts = dict(zip(as_list(values[shown]), weights, strict=True))
        events = y.sum(dtype=float) if weight is None else weight @ y
    whole = weight is None or y.dtype.kind != "f" or counts.keys() <= {0, 1}
    return {
        "labels": Tally(counts, frozenset(), "numbers"),
        "range": [low, high],
        "proportion": np.array([size - events, events]),
        "rounded": not whole and _fractional(y * weight, 1e-3).any(),
    }


def _is_proportion(scan: Scan) -> bool:
    if "range" not in scan or scan["labels"].counts.keys() <= {0, 1}:
        return False
    return bool(min(scan["range"]) >= 0 and max(scan["range"]) <= 1)


def _varying(name: str, totals: Array, no_events: str) -> tuple[float, float]:
    """Return both totals, or refuse an outcome that has only events or only `no_events`."""
    others, events = totals.tolist()
    if not (others > 0 and events > 0):
        only = "events" if events else no_events
        raise NoVariationError(f"The outcome {name!r} has only {only}: there is nothing to model.")
    return others, events
