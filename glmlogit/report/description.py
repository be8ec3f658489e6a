"""What is said of a fit as a whole: its kind, its size, what its estimates are, and its summary."""

import math
from collections.abc import Iterator

import numpy as np

from glmlogit.errors import GlmError, counted, listing, sentence_case
from glmlogit.inference import coefficients
from glmlogit.inference.counts import exposure
from glmlogit.inference.estimates import estimates_of
from glmlogit.model import Model
from glmlogit.report import caveats, goodness, notes, numbers
from glmlogit.report.render.text import plain
from glmlogit.report.tables.content import Measure
from glmlogit.report.tables.style import Show
from glmlogit.report.tables.summary import Summary
from glmlogit.report.wording import PLAIN, Wording

MAX_FORMULA = 200  # characters
INITIALS = {"rate ratio": "IRR"}  # where they are not the first letters


def summary(model: Model, level: float, with_caveats: bool = True) -> Summary:
    """Gather a summary. A report states the caveats and the dropped rows at its top instead."""
    profiled = notes.profiled(model, None)
    tidy = coefficients.tidy(model, level, profiled)
    statistic = "z" if estimates_of(model).df.overall == np.inf else "t"
    said = notes.of(model, None, with_dropped=with_caveats)
    if with_caveats:
        said += caveats.of(model)
    texts = [note.for_analyst for note in said if note.for_analyst and not note.is_in_title]
    return Summary(
        _title(model),
        tidy,
        level,
        # Beside a profile's p-value, Wald's statistic would seem to have given it.
        statistic=None if np.isfinite(model.coefficients[profiled]).any() else statistic,
        measure=measure(model),
        headings=PLAIN.headings(model),
        terms=model.term_of_coefficient,
        aliased=model.aliased,
        removed=model.removed,
        cutpoints=model.likelihood.cutpoints,
        notes=[*goodness.summary_lines(model), *texts],
    )


def brief(model: Model) -> str:
    """Return a few lines that cost nothing to compute."""
    names = model.names.map(lambda name: name if isinstance(name, str) else f"{name[0]}: {name[1]}")
    pairs = zip(names[~model.removed], model.coefficients[~model.removed], strict=True)
    estimates = [f"{name} {numbers.estimate(value) or 'NaN'}" for name, value in pairs]
    lines = [*_title(model), f"Estimates: {listing(estimates, 6, quote=False)}"]
    if model.estimate.limit:
        lines.append("The data are separated: see .separation")
    return "\n".join(map(plain, lines))


def _title(model: Model) -> list[str]:
    lines = [f"{kind(model)}: {formula(model)}", size(model)]
    return lines if model.estimate.converged else [f"WARNING: {caveats.NOT_CONVERGED}", *lines]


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


def sample(model: Model, wording: Wording) -> Iterator[str]:
    """Yield the sentences that open a table's footnote."""
    yield f"Fitted to {size(model, wording)}."
    if found := exposure(model):
        name = wording.exposure(model) or "the exponential of the offset"
        yield f"Exposure ({name}) totals {numbers.count(found.total)}."
    yield from (f"{text}." for text in goodness.explained_variation(model))


def measure(model: Model, show: Show = None) -> Measure:
    family = model.family
    outcome = model.recipe.outcome
    has_limits = not model.penalty.shrinks
    ratio = coefficients.ratio_name(model)
    if show == "ratio" and not ratio:
        raise GlmError(
            f"This {family.label} model has no ratios under the {family.link_name} link. Use "
            "show='coef' or show='effects'."
        )
    if ratio and show in (None, "ratio"):
        name = ratio.replace("_", " ")
        return Measure(name, _initials(name), name, True, has_limits, decimals=2)
    if show == "effects":
        name = "average marginal effect"
        is_probability = family.predicts_probability or outcome.has_labels
        mean = 1 if is_probability else max(abs(outcome.totals[1] / outcome.totals[0]), 1)
        meaning = f"{name} on the {family.mean_name}"
        return Measure(name, "AME", meaning, False, has_limits, _decimals(mean))
    decimals = _decimals(family.unit)
    if difference := family.difference_name:
        return Measure(difference, _initials(difference), difference, False, has_limits, decimals)
    meaning = f"coefficient on the {family.link_name} scale"
    scale = family.scale_name
    return Measure("coefficient", "Estimate", meaning, False, has_limits, decimals, scale)


def _decimals(size: float) -> int:
    """Return the decimals for a difference in something of this size: none, for a salary."""
    return int(np.clip(3 - math.floor(math.log10(size)), 0, 3))


def _initials(name: str) -> str:
    return INITIALS.get(name, "".join(word[0] for word in name.split()).upper())
