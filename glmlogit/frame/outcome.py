"""The forms that an outcome can have. Each reads its rows, and refuses impossible values."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns, Factor, Label, as_factor, as_label, tidy
from glmlogit.errors import DataError, FormulaError, listing
from glmlogit.families.base import Family, Support, Totals
from glmlogit.families.response import Response
from glmlogit.formula.names import columns_of
from glmlogit.formula.terms import label
from glmlogit.frame.specification import Specification
from glmlogit.frame.text import folded

WEIGHTINGS = ("counts", "sampling", "exposure", "precision")
FOR_TEXT = "For two labels use family='binomial', and for more gl.multinomial or gl.ordinal."
FOR_NEGATIVE = (
    "If such values are real, use family='gaussian'. If they stand for missing, set them to NaN."
)
FOR_ZERO = "For amounts that can be 0, use family='tweedie' with a power= such as 1.5."
_SAME_NUMBER = {"0.0": "0", "1.0": "1", "+1": "1", "-1.0": "-1"}


@dataclass(frozen=True)
class Outcome(ABC):
    """How to read the outcome, and its weighted totals.

    `codes` gives each label's place in `classes`, and is empty for an outcome of numbers.

    `weighting` says what any weights are: "counts" of observations, the "exposure" of a rate, the
    "precision" of a mean, or "sampling" weights. The last are divided by `weight_unit`, their mean
    in the fitted rows, and `totals` are on that scale.
    """

    totals: Totals
    classes: tuple[Label, ...] = (0, 1)
    codes: dict[Label, int] = field(default_factory=dict)
    weighting: str = "counts"
    weight_unit: float = 1.0
    unweighted_totals: Totals = ()  # only under sampling weights

    has_labels: ClassVar[bool] = False  # each row has one of `classes`, rather than a number
    several_classes: ClassVar[bool] = False  # each class gets a probability of its own
    has_events: ClassVar[bool] = True  # rows mark or count events, whose number a table can show
    has_trials: ClassVar[bool] = False  # a row holds the successes of several trials
    can_collapse: ClassVar[bool] = True  # rows with equal predictors can be fitted as their sum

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
    def weights_are_trials(self) -> bool:
        """Whether each outcome is a proportion, and its weight the number of trials."""
        return False

    @property
    def weights_are_sizes(self) -> bool:
        """Whether each outcome is a mean, and its weight the trials, exposure or precision."""
        return self.weights_are_trials or self.weighting in ("exposure", "precision")

    @property
    def size(self) -> float:
        """The weighted number of observations or trials, or a rate's exposure."""
        return sum(self.totals) if self.is_bounded else self.totals[0]

    @property
    def counts(self) -> Totals:
        """The totals that a table shows, which leave out sampling weights."""
        return self.unweighted_totals or self.totals

    def totals_for(self, family: Family) -> Totals:
        """Return the totals as this family's null model reads them."""
        return self.totals

    def unweighted(self, response: Response) -> Response:
        """Return the response as a table counts it."""
        return replace(response, weight=None) if self.sampled else response

    def tally(self, response: Response) -> Array:
        """Return the `counts` of these rows, as if each had a weight of 1."""
        size = len(response.y) if response.trials is None else response.trials.sum()
        events = response.y.sum()
        return np.array([size - events if self.is_bounded else size, events], float)

    def response(self, spec: Specification, table: Columns) -> Response:
        """Return the outcome and the weights of these rows."""
        weight = spec.amount("weights", table)
        if weight is not None and self.sampled:
            weight = weight / self.weight_unit
        return self._read(spec, table, weight)

    @abstractmethod
    def _read(self, spec: Specification, table: Columns, weight: Array | None) -> Response: ...


class Labels(Outcome):
    """Each row has one of `classes`, and `totals` has the weight of each."""

    has_labels = True

    def _look_up(self, factor: Factor) -> Array:
        return factor.look_up(self.codes, np.int16)

    def _known_classes(self, value: Array | Factor, name: str) -> Array:
        factor = as_factor(value)
        if any(label != tidy(label) for label in self.codes):  # saved in format 1 or 2
            factor = factor.as_typed()
        y = self._look_up(factor)
        if y.min(initial=0) < 0:
            raise DataError(
                f"The outcome {name!r} has values that the model was not fitted on: "
                f"{listing(pd.unique(factor.labels()[y < 0]))}. It knows {listing(self.classes)}."
            )
        return y


class TwoLabels(Labels):
    """Labels of two classes, of which the second is the event."""

    def totals_for(self, family: Family) -> Totals:
        """In a model of counts, every row is exposed, whether or not it has the event."""
        return self.totals if family.predicts_probability else (self.size, self.totals[1])

    def _read(self, spec: Specification, table: Columns, weight: Array | None) -> Response:
        node = spec.formula.outcome
        value = spec.value(node, table)
        if not isinstance(value, Factor):
            no, yes = (value == level for level in self.classes)
            if np.count_nonzero(no) + np.count_nonzero(yes) == len(value):
                return Response(yes, weight=weight)
        return Response(self._known_classes(value, label(node)) == 1, weight=weight)

    def _look_up(self, factor: Factor) -> Array:
        """New rows may spell a class differently, as "Yes" for "yes" or "1.0" for 1."""
        y = super()._look_up(factor)
        if y.min(initial=0) >= 0:
            return y
        words = {plain_word(level): code for level, code in self.codes.items()}
        codes = [words.get(plain_word(level), -1) for level in factor.levels]
        return np.where(y < 0, factor.spread(codes, -1, np.int16), y)


class SeveralLabels(Labels):
    """The labels of a multinomial or ordinal model, even if there are only two."""

    several_classes = True
    has_events = False

    def tally(self, response: Response) -> Array:
        return np.bincount(response.y, minlength=len(self.classes)).astype(float)

    def _read(self, spec: Specification, table: Columns, weight: Array | None) -> Response:
        node = spec.formula.outcome
        return Response(self._known_classes(spec.value(node, table), label(node)), weight=weight)


class GroupedCounts(Outcome):
    """Successes out of trials. `totals` are the failures and the successes."""

    has_trials = True

    def _read(self, spec: Specification, table: Columns, weight: Array | None) -> Response:
        return Response(*grouped_counts(spec, table), weight)


class Proportions(Outcome):
    """Shares of successes, weighted by their trials. `totals` are the failures and successes."""

    has_trials = True

    @property
    def weights_are_trials(self) -> bool:
        return not self.sampled

    def _read(self, spec: Specification, table: Columns, weight: Array | None) -> Response:
        y = numeric(spec, table)
        refuse(spec, table, y > 1, "is a proportion, and can't be above 1")
        if self.sampled:
            return Response(y.copy(), np.ones(len(y)), weight)
        return _times_size(y, weight)


class Counts(Outcome):
    """Counts of events, or rates weighted by their exposure. `totals` are Σw and Σwy."""

    def _read(self, spec: Specification, table: Columns, weight: Array | None) -> Response:
        y = numeric(spec, table)
        return _times_size(y, weight) if self.rate else Response(y.copy(), weight=weight)


@dataclass(frozen=True)
class Amounts(Outcome):
    """Measurements within the family's `support`. `totals` are Σw, Σwy and Σw(y − ȳ)²."""

    weighting: str = "precision"
    support: Support = field(kw_only=True)

    has_events = False
    can_collapse = False  # the dispersion needs the spread within each pattern

    def _read(self, spec: Specification, table: Columns, weight: Array | None) -> Response:
        y = numeric(spec, table, self.support.negative, self.support.zero)
        return Response(y.copy(), weight=weight)


def _times_size(mean: Array, size: Array | None) -> Response:
    """Return the events and the trials or exposure behind each proportion or rate."""
    return Response(mean.copy()) if size is None else Response(mean * size, size)


def numeric(
    spec: Specification, table: Columns, negative: bool = False, zero: bool = True
) -> Array:
    """Return an outcome of finite numbers, which may be `negative` or `zero` only if so asked."""
    node = spec.formula.outcome
    try:
        y = spec.numbers(node, table)
    except DataError as error:
        raise DataError(f"{error} {FOR_TEXT}") from None
    spec.check_finite(node, table, y)
    if not negative:
        refuse(spec, table, y < 0, "can't be negative", FOR_NEGATIVE)
    if not zero:
        refuse(spec, table, y == 0, "must be above 0", FOR_ZERO)
    return y


def refuse(spec: Specification, table: Columns, bad: Array, rule: str, advice: str = "") -> None:
    if bad.any():
        node = spec.formula.outcome
        trials = spec.roles.trials
        where = table.cite(bad, columns_of(node) + ([] if trials is None else [trials]))
        raise DataError(f"The outcome {label(node)!r} {rule}: {where}. {advice}".rstrip())


def grouped_counts(spec: Specification, table: Columns) -> tuple[Array, Array]:
    """Return successes and trials."""
    y = spec.numbers(spec.formula.outcome, table)
    trials = spec.amount("trials", table)
    if y.shape[:-1] != ((2,) if trials is None else ()):
        raise FormulaError("Write a grouped outcome as cbind(successes, failures), or use trials=.")
    y, trials = (y[0], y[0] + y[1]) if trials is None else (y.copy(), trials)
    refuse(spec, table, ~np.isfinite(y + trials), "must be finite")
    refuse(spec, table, y < 0, "can't be negative")
    refuse(spec, table, y > trials, "has more successes than trials (negative failures)")
    return y, trials


def plain_word(value: Label) -> str:
    """Return one spelling for "Yes" and "yes", and for 1, "1.0" and "+1"."""
    word = folded(as_label(value))
    return _SAME_NUMBER.get(word, word)
