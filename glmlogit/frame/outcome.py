"""Reading the outcome of some rows, and refusing values that are impossible."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns, Factor, Label, as_factor, as_label
from glmlogit.data.strings import tidy
from glmlogit.errors import DataError, FormulaError, listing
from glmlogit.families.base import POISSON
from glmlogit.families.response import Response
from glmlogit.formula.names import columns_of
from glmlogit.formula.terms import label
from glmlogit.frame.specification import Specification
from glmlogit.frame.text import folded

WEIGHTINGS = ("counts", "sampling", "exposure", "precision")
_SAME_NUMBER = {"0.0": "0", "1.0": "1", "+1": "1", "-1.0": "-1"}


@dataclass(frozen=True)
class Wanted:
    """What the model asks of its outcome. `family` may be "multinomial", "ordinal" or "classes"."""

    family: str
    event: Any = None
    order: Any = None

    @property
    def is_poisson(self) -> bool:
        return self.family in POISSON


@dataclass(frozen=True)
class Outcome:
    """How to read the outcome, and its weighted totals.

    `form` is "classes" for labels, with `codes` giving each label's class. For two classes the
    event is the second. Otherwise it is "grouped", "proportion" or "count".

    `weighting` says what any weights are: "counts" of observations, the "exposure" of a rate, the
    "precision" of a fractional outcome, or "sampling" weights. The last are divided by
    `weight_unit`, their mean in the fitted rows, and `totals` are on that scale.
    """

    form: str
    totals: tuple[float, ...]  # of each class; or of non-events (of weights, for counts) and events
    classes: tuple[Label, ...] = (0, 1)
    codes: dict[Label, int] = field(default_factory=dict)
    binary: bool = True
    weighting: str = "counts"
    weight_unit: float = 1.0
    unweighted_totals: tuple[float, ...] = ()  # only under sampling weights

    @property
    def has_labels(self) -> bool:
        """Whether each row has one of `classes`, rather than a count or an amount."""
        return self.form == "classes"

    @property
    def several_classes(self) -> bool:
        """Whether each class gets a probability of its own."""
        return not self.binary

    @property
    def has_events(self) -> bool:
        """Whether the outcome marks or counts events, so that a table can show their number."""
        return self.binary and self.form != "amount"

    @property
    def has_trials(self) -> bool:
        """Whether a row holds the successes of several trials, as a count or a proportion."""
        return self.form in ("grouped", "proportion")

    @property
    def is_bounded(self) -> bool:
        """Whether each observation falls in a class, so that `totals` are those of the classes."""
        return self.has_labels or self.has_trials

    @property
    def sampled(self) -> bool:
        return self.weighting == "sampling"

    @property
    def rate(self) -> bool:
        return self.weighting == "exposure"

    @property
    def weights_are_sizes(self) -> bool:
        """Whether each outcome is a mean, and its weight says of how much."""
        return self.form == "proportion" or self.weighting in ("exposure", "precision")

    @property
    def size(self) -> float:
        """The weighted number of observations or trials, or a rate's exposure."""
        return self.totals[0] if self.form == "count" else sum(self.totals)

    @property
    def counts(self) -> tuple[float, ...]:
        """The totals that a table shows, which leave out sampling weights."""
        return self.unweighted_totals or self.totals

    def unweighted(self, response: Response) -> Response:
        """Return the response as a table counts it."""
        return replace(response, weight=None) if self.sampled else response

    def tally(self, response: Response) -> Array:
        """Return `totals` of these rows, as if each had a weight of 1."""
        if self.form == "classes":
            return np.bincount(response.y, minlength=len(self.classes)).astype(float)
        size = len(response.y) if response.trials is None else response.trials.sum()
        events = response.y.sum()
        return np.array([size if self.form == "count" else size - events, events], float)

    def response(self, spec: Specification, table: Columns) -> Response:
        node, weight = spec.formula.outcome, spec.amount("weights", table)
        if weight is not None and self.sampled:
            weight = weight / self.weight_unit
        if self.form == "classes":
            return Response(self._classes(spec.value(node, table), label(node)), weight=weight)
        if self.form == "grouped":
            return Response(*grouped_counts(spec, table), weight)
        y = spec.numbers(node, table)
        refuse(spec, table, ~np.isfinite(y), "must be finite")
        refuse(spec, table, y < 0, "can't be negative")
        if self.form == "proportion":
            refuse(spec, table, y > 1, "is a proportion, and can't be above 1")
        elif not self.rate:
            return Response(y.copy(), weight=weight)
        return Response(y.copy()) if weight is None else Response(y * weight, weight)

    def _classes(self, value: Array | Factor, name: str) -> Array:
        if self.binary and not isinstance(value, Factor):
            no, yes = (value == level for level in self.classes)
            if np.count_nonzero(no) + np.count_nonzero(yes) == len(value):
                return yes
        value = as_factor(value)
        if any(label != tidy(label) for label in self.codes):  # a fit of an earlier release
            value = value.as_typed()
        y = value.look_up(self.codes, np.int16)
        if self.binary and y.min(initial=0) < 0:
            words = {plain_word(level): code for level, code in self.codes.items()}
            codes = [words.get(plain_word(level), -1) for level in value.levels]
            y = np.where(y < 0, value.spread(codes, -1, np.int16), y)
        if y.min(initial=0) < 0:
            raise DataError(
                f"The outcome {name!r} has values that the model was not fitted on: "
                f"{listing(pd.unique(value.labels()[y < 0]))}. It knows {listing(self.classes)}."
            )
        return y == 1 if self.binary else y


def refuse(spec: Specification, table: Columns, bad: Array, rule: str, advice: str = "") -> None:
    if bad.any():
        node, trials = spec.formula.outcome, spec.roles.trials
        where = table.cite(bad, columns_of(node) + ([] if trials is None else [trials]))
        raise DataError(f"The outcome {label(node)!r} {rule}: {where}.{advice}")


def grouped_counts(spec: Specification, table: Columns) -> tuple[Array, Array]:
    """Return successes and trials."""
    y, trials = spec.numbers(spec.formula.outcome, table), spec.amount("trials", table)
    if y.shape[:-1] != ((2,) if trials is None else ()):
        raise FormulaError("Write a grouped outcome as cbind(successes, failures), or use trials=.")
    y, trials = (y[0], y[0] + y[1]) if trials is None else (y.copy(), trials)
    refuse(spec, table, ~np.isfinite(y + trials), "must be finite")
    refuse(spec, table, y < 0, "can't be negative")
    refuse(spec, table, y > trials, "has more successes than trials (negative failures)")
    return y, trials


def plain_word(value: Label) -> str:
    word = folded(as_label(value))
    return _SAME_NUMBER.get(word, word)
