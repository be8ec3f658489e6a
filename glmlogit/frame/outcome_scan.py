"""Which spelling the outcome has, decided from sums over all parts of the data."""

from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns, Factor, Label, as_label, as_list
from glmlogit.errors import DataError, DataWarning, NoVariationError, listing
from glmlogit.families.base import BINOMIAL, QUASI
from glmlogit.families.response import Response
from glmlogit.formula.sample import Tally
from glmlogit.formula.terms import label
from glmlogit.frame import text
from glmlogit.frame.classes import MAX_CLASSES, several_classes, two_classes
from glmlogit.frame.outcome import Outcome, Wanted, grouped_counts, refuse
from glmlogit.frame.specification import Specification

FRACTIONAL = "has fractional counts"
FOR_RATES = (
    " For a rate, give its exposure as weights=, so that their product is whole, or fit the count "
    "with offset(log(exposure)). Otherwise use family='quasipoisson'."
)


def _fractional(values: Array, tolerance: float = 1e-6) -> Array:
    return abs(values - np.round(values)) > tolerance


def _not_counts(values: Array, tolerance: float = 1e-6) -> Array:
    """Mark the values that aren't whole. A tiny one is no rounded 0: it may be on any scale."""
    return _fractional(values, tolerance) | ((values > 0) & (values < 0.5))


def survey(spec: Specification, wanted: Wanted, table: Columns) -> dict[str, Any]:
    """Return what one part shows of the outcome, as sums."""
    node, weight = spec.formula.outcome, spec.amount("weights", table)
    found: dict[str, Any] = {"fractional weights": weight is not None and _not_counts(weight).any()}
    value = spec.value(node, table)
    strict = wanted.family not in QUASI
    if spec.roles.trials is not None or (isinstance(value, np.ndarray) and value.ndim == 2):
        if wanted.family not in BINOMIAL:
            raise DataError(
                f"A {wanted.family} model takes no trials and no cbind(). Give counts of rows as "
                "weights=, and exposure as offset(log(exposure))."
            )
        y, trials = grouped_counts(spec, table)
        advice = " For a proportion, give the trials as weights=; or use family='quasibinomial'."
        fractional = _fractional(y) | _fractional(trials)
        refuse(spec, table, strict & fractional, FRACTIONAL, advice)
        totals = Response(y, weight=weight).weighted(np.stack([trials - y, y])).sum(axis=1)
        return found | {"grouped": totals, "fractional outcome": fractional.any()}
    if isinstance(value, Factor):
        words = any(isinstance(level, str) for level in value.levels)
        if words or not wanted.is_poisson:
            return found | {"labels": Tally.of(value, weight)}
        value = spec.numbers(node, table)
    low, high = as_list(np.array([value.min(), value.max()]))
    if not -np.inf < low <= high < np.inf:
        raise spec.unusable(node, table, ~np.isfinite(value))
    if wanted.is_poisson and wanted.event is None:
        y = Outcome("count", ()).response(spec, table).y
        fractional = _fractional(y)
        # A rate times its exposure is a count, to within the digits that were saved.
        is_rate = weight is not None and not _not_counts(y * weight, 1e-3).any()
        refuse(spec, table, fractional & (strict and not is_rate), FRACTIONAL, FOR_RATES)
        sums = np.array([len(y), y.sum()] if weight is None else [weight.sum(), weight @ y])
        return found | {
            "count": sums,
            "other counts": high > 1 or fractional.any(),
            "fractional outcome": fractional.any(),
            "no rate": not is_rate,
        }
    return found | _survey_numbers(value, low, high, weight)


def _survey_numbers(y: Array, low: float, high: float, weight: Array | None) -> dict[str, Any]:
    size = len(y) if weight is None else weight.sum()
    is_high = y == high
    highs = np.count_nonzero(is_high)
    if low == high or highs + np.count_nonzero(y == low) == len(y):
        sizes = (size - highs, highs) if weight is None else (weight @ ~is_high, weight @ is_high)
        counts: dict[Label, float] = dict(
            zip(map(as_label, [low, high]), map(float, sizes), strict=True)
        )
        events = low * sizes[0] + high * sizes[1]
    else:
        codes, values = pd.factorize(y)
        shown = slice(MAX_CLASSES + 1)  # enough to know that there are too many
        counts = dict(
            zip(as_list(values[shown]), np.bincount(codes, weight)[shown].tolist(), strict=True)
        )
        events = y.sum(dtype=float) if weight is None else weight @ y
    whole = weight is None or (y.dtype.kind != "f") or counts.keys() <= {0, 1}
    return {
        "labels": Tally(counts, frozenset(), "numbers"),
        "range": [low, high],
        "proportion": np.array([size - events, events]),
        "rounded": not whole and _fractional(y * weight, 1e-3).any(),
    }


def decide(
    spec: Specification, wanted: Wanted, found: dict[str, Any]
) -> tuple[Outcome, list[Warning]]:
    """Return how to read the outcome, from the sum of `survey` over all parts."""
    name, notes = label(spec.formula.outcome), list[Warning]()
    if wanted.family in ("multinomial", "ordinal", "classes"):
        tally = found["labels"]
        return several_classes(name, wanted, tally), text.doubts(name, tally, declared=True)
    form = next((form for form in ("grouped", "count") if form in found), "classes")
    if form == "classes" and wanted.event is None and _is_proportion(found):
        form, quasi = "proportion", wanted.family in QUASI
        if spec.roles.weights is None and not quasi:
            raise DataError(
                f"The outcome {name!r} holds proportions ({listing(found['labels'].counts, 3)}). "
                "Give the number of trials behind each as weights=, or use family='quasibinomial'."
            )
        if found["rounded"] and not quasi:
            message = (
                f"The proportions in {name!r} times the weights are not whole numbers of successes."
            )
            notes.append(DataWarning(message + " They are fitted as they are."))
    if form == "classes":
        return two_classes(name, wanted, found["labels"]), notes
    if wanted.event is not None:
        raise DataError(f"event= picks one of two labels, but {name!r} counts the events already.")
    others, events = found[form].tolist()
    if not (others > 0 and events > 0):
        only = "events" if events else "zeros" if form == "count" else "non-events"
        raise NoVariationError(f"The outcome {name!r} has only {only}: there is nothing to model.")
    if form == "count" and not (found["other counts"] or spec.offsets) and others > events:
        return Outcome("classes", (others - events, events), codes={0: 0, 1: 1}), notes  # risks
    return Outcome(form, (others, events), weighting=_weighting(name, wanted, found)), notes


def _weighting(name: str, wanted: Wanted, found: dict[str, Any]) -> str:
    """Return what the outcome shows its weights to be. Sampling weights are found later."""
    fractional = found.get("fractional outcome")
    if found.get("other counts") and not found["no rate"]:
        return "exposure" if fractional or found["fractional weights"] else "counts"
    if fractional and wanted.family not in QUASI:  # only some parts of the data hold rates
        raise DataError(f"The outcome {name!r} {FRACTIONAL}.{FOR_RATES}")
    return "precision" if fractional else "counts"


def _is_proportion(found: dict[str, Any]) -> bool:
    if "range" not in found or found["labels"].counts.keys() <= {0, 1}:
        return False
    return bool(min(found["range"]) >= 0 and max(found["range"]) <= 1)
