"""What summaries, tables and reports say of a fit, gathered from the model in one place."""

import math
from dataclasses import dataclass

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.errors import GlmError, counted
from glmlogit.inference import coefficients
from glmlogit.model import Model
from glmlogit.report import caveats, notes, numbers
from glmlogit.report.caveats import Note
from glmlogit.report.style import Show
from glmlogit.report.wording import PLAIN, Wording

MAX_FORMULA = 200  # characters
INITIALS = {"rate ratio": "IRR"}  # where they are not the first letters


@dataclass(frozen=True)
class Measure:
    """What a table's estimates are: exp(β) if `is_ratio`, and otherwise β."""

    name: str
    heading: str
    meaning: str  # of the heading
    is_ratio: bool
    has_limits: bool
    decimals: int  # in a paper's table; a summary has one more

    @classmethod
    def of(cls, model: Model, show: Show = None) -> "Measure":
        family = model.family
        has_limits = not model.penalty.shrinks
        ratio = coefficients.ratio_name(model)
        if show == "ratio" and not ratio:
            raise GlmError(
                f"This {family.label} model has no ratios under the {family.link_name} link. Use "
                "show='coef' or show='effects'."
            )
        if ratio and show in (None, "ratio"):
            name = ratio.replace("_", " ")
            return cls(name, _initials(name), name, True, has_limits, decimals=2)
        decimals = _decimals(family.unit)
        if show == "effects":
            name = "average marginal effect"
            size = 1 if family.predicts_probability else _typical_mean(model)
            meaning = f"{name} on the {family.mean_name}"
            return cls(name, "AME", meaning, False, has_limits, _decimals(size))
        if family.difference_name:
            name = family.difference_name
            return cls(name, _initials(name), name, False, has_limits, decimals)
        meaning = f"coefficient on the {family.link_name} scale"
        return cls("coefficient", "Estimate", meaning, False, has_limits, decimals)

    def with_limits(
        self, value: float, low: float, high: float, more_decimals: int = 0
    ) -> tuple[str, str]:
        return numbers.with_limits(value, low, high, self.decimals + more_decimals, self.is_ratio)


@dataclass(frozen=True)
class Description:
    """All that a table of estimates needs besides the estimates themselves."""

    kind: str  # as in "Firth logistic regression"
    formula: str
    size: str
    converged: bool
    measure: Measure
    headings: dict[int, str]  # by the position of the first coefficient under each
    terms: Array  # the number of each coefficient's term
    aliased: Array
    cutpoints: int  # how many of them end the coefficients
    notes: list[Note]
    caveats: list[Note]
    removed: frozenset[int] = frozenset()  # the positions of those that a lasso has set to 0


def describe(model: Model, method: str | None = None) -> Description:
    """Return the description of a fit whose intervals are made by this `method`."""
    return Description(
        kind=kind(model),
        formula=formula(model),
        size=size(model),
        converged=model.estimate.converged,
        measure=Measure.of(model),
        headings=_headings(model),
        terms=model.term_of_coefficient,
        aliased=model.aliased,
        cutpoints=model.likelihood.cutpoints,
        notes=notes.of(model, method),
        caveats=caveats.of(model),
        removed=frozenset(model.removed.nonzero()[0].tolist()),
    )


def kind(model: Model) -> str:
    words = model.penalty.label, model.likelihood.prefix, model.family.title
    return sentence_case(" ".join(filter(None, words)))


def formula(model: Model) -> str:
    text = " ".join(model.formula.split())
    return text if len(text) <= MAX_FORMULA else f"{text[:MAX_FORMULA]} ..."


def size(model: Model, wording: Wording = PLAIN) -> str:
    """Return how many rows, trials and events were fitted, and which value is the event."""
    outcome = model.recipe.outcome
    is_weighted = model.options.weights is not None
    parts = [counted(model.row_counts.of_data, "row")]
    if outcome.weights_are_trials and not is_weighted:  # proportions of unknown totals
        return parts[0]
    if outcome.has_trials:
        parts.append(counted(sum(outcome.counts), "trial"))
    elif model.recipe.spec.counts_classes:
        parts.append(counted(sum(outcome.counts), "observation"))
    elif is_weighted and not outcome.sampled:
        noun = "exposure" if outcome.rate else "weight"
        parts.append(f"total {noun} {numbers.count(outcome.size)}")
    if outcome.several_classes:
        parts.append(counted(len(outcome.classes), "class", "classes"))
    elif outcome.has_labels:
        parts.append(f"{counted(outcome.counts[1], 'event')} ({wording.event(model)})")
    elif outcome.has_events:
        parts.append(counted(outcome.counts[1], "event"))
    else:
        mean = "weighted mean" if is_weighted else "mean"
        parts.append(f"{mean} {numbers.amount(outcome.totals[1] / outcome.totals[0])}")
    return ", ".join(parts)


def contests(model: Model, wording: Wording = PLAIN) -> list[str]:
    """Return "b vs a" for each class that has slopes of its own."""
    return list(_headings(model, wording).values()) if model.likelihood.compared_classes else []


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def _headings(model: Model, wording: Wording = PLAIN) -> dict[int, str]:
    return model.likelihood.sections(len(model.recipe.coding.names), wording.classes(model))


def _decimals(size: float) -> int:
    """Return the decimals for a difference in something of this size: none, for a salary."""
    return int(np.clip(3 - math.floor(math.log10(size)), 0, 3))


def _typical_mean(model: Model) -> float:
    outcome = model.recipe.outcome
    return 1 if outcome.has_labels else max(abs(outcome.totals[1] / outcome.totals[0]), 1)


def _initials(name: str) -> str:
    return INITIALS.get(name, "".join(word[0] for word in name.split()).upper())
