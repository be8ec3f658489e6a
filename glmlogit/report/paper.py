"""A paper's table of one model, with crude estimates if asked, or of several side by side."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from glmlogit.effects.comparisons.sections import compound_ratios
from glmlogit.errors import GlmError, listing, suggestion
from glmlogit.inference import anova, combinations
from glmlogit.inference.counts import exposure
from glmlogit.model import Model
from glmlogit.report import (
    caveats,
    conditions,
    description,
    effects,
    goodness,
    notes,
    numbers,
    panels,
    tally,
)
from glmlogit.report.crude import crude_models
from glmlogit.report.description import Measure, describe
from glmlogit.report.findings import Finding, Place, Reader, term_names
from glmlogit.report.panels import Panel
from glmlogit.report.render.layout import Row, TableLayout
from glmlogit.report.style import Style
from glmlogit.report.table import MAX_ROWS, Labels
from glmlogit.report.tally import Tally, tally_of
from glmlogit.report.wording import Wording, inside

MAX_NAMED = 30  # of the terms that a table leaves out
NO_SAVED_PROFILES = (
    "This saved fit holds no profile of a ratio that combines coefficients, so such a ratio has "
    "Wald's interval, or none if it is unbounded."
)


@dataclass(frozen=True)
class Request:
    """What the user asked of a table."""

    wording: Wording
    level: float
    method: str | None
    max_rows: int | None
    style: Style
    states_caveats: bool = True  # a report has stated them at its top

    @classmethod
    def checked(
        cls,
        models: Sequence[Model],
        labels: Labels | None,
        per: Mapping[str, float] | None,
        level: float,
        method: str | None,
        max_rows: int | None = MAX_ROWS,
        style: Style | None = None,
    ) -> "Request":
        style = style or Style()
        if style.show is None and not all(Measure.of(model).is_ratio for model in models):
            style = replace(style, show="coef")  # models side by side share one scale
        if style.show == "effects":
            if method not in (None, "wald"):
                raise GlmError("Marginal effects have only Wald's limits. Leave out method=.")
            method = "wald"
        _check_terms(models, style)
        return cls(Wording.checked(models, labels, per), level, method, max_rows, style)

    def panel(self, model: Model, name: str = "") -> Panel:
        measure = Measure.of(model, self.style.show)
        if self.style.show == "effects":
            every = effects.findings(model, self.wording, self.style, self.level)
        else:
            profiled = notes.profiled(model, self.method)
            reader = Reader(
                model, self.wording, measure.is_ratio, self.level, profiled, self.style.se
            )
            every = reader.findings()
        kept = {place: x for place, x in every.items() if self.style.keeps(x.names)}
        left_out = dict.fromkeys(x.variable for place, x in every.items() if place not in kept)
        overall = _overall(model, kept) if self.style.overall else {}
        return Panel(name, measure, kept, self.style, list(left_out), overall)

    def footnotes(self, model: Model, panel: Panel) -> list[str]:
        """Return the notes on one model: its rows, its method, and whatever went wrong."""
        fit = describe(model, self.method)
        found = [*left_out_note(panel), *caveats.readers_text(fit.notes), *self.conditions(model)]
        if panel.overall:
            test = goodness.test_name(model).replace("Likelihood", "likelihood")
            classes = ", in all classes" if model.likelihood.compared_classes else ""
            found.append(
                f"A heading's p is the {test} test of the whole term{classes}, "
                "after all the terms that do not contain it."
            )
        if self.states_caveats:
            found += caveats.readers_text(fit.caveats)
        elif fit.caveats:
            found.append("The cautions at the top of this report apply.")
        if self._lacks_profiles(model):
            found.append(NO_SAVED_PROFILES)
        return list(map(self.wording.in_note, found))

    def conditions(self, model: Model) -> list[str]:
        """Return the notes on where the estimates hold."""
        if self.style.show == "effects":
            return [effects.NOTE]
        return conditions.notes(model, self.wording, Measure.of(model, self.style.show).is_ratio)

    def _lacks_profiles(self, model: Model) -> bool:
        if model.training or not len(notes.profiled(model, self.method)):
            return False
        return bool(compound_ratios(model)) and not combinations.stored(model)


def _check_terms(models: Sequence[Model], style: Style) -> None:
    """Refuse a name in `terms=` that none of the models has."""
    if style.terms is None:
        return
    names_of = effects.term_names if style.show == "effects" else term_names
    known = sorted({name for model in models for name in names_of(model)})
    for name in style.terms:
        if name not in known:
            what = "column that has an effect" if style.show == "effects" else "term of the model"
            raise GlmError(f"{name!r} is not a {what}.{suggestion(name, known)}")


def _overall(model: Model, findings: Mapping[Place, Finding]) -> dict[Hashable, float]:
    """Return the p-value of each term that has levels, under its outcome and its term."""
    factors = {
        (place.outcome, place.term): found.terms[0]
        for place, found in findings.items()
        if found.level is not None and len(found.terms) == 1
    }
    if not factors or model.penalty.shrinks:
        return {}
    p_values = anova.anova(model, 2, None)["p_value"].tolist()
    return {key: p_values[term] for key, term in factors.items()}


def left_out_note(panel: Panel) -> Iterator[str]:
    if panel.left_out:
        yield f"Also in the model, but not shown: {listing(panel.left_out, MAX_NAMED, False)}."


def title(model: Model, wording: Wording) -> str:
    return f"{description.kind(model)} of {wording.outcome(model)}"


def one_model(model: Model, crude: bool, request: Request) -> tuple[TableLayout, pd.DataFrame]:
    shown = [request.panel(model, "Adjusted" if crude else "")]
    sentences = [
        f"Fitted to {description.size(model, request.wording)}.",
        *_exposure_note(model, request.wording),
    ]
    sentences += [f"{text}." for text in goodness.explained_variation(model)]
    paragraphs = [" ".join(sentences + request.footnotes(model, shown[0]))]
    if crude:
        panel, crude_notes = _crude_panel(model, request)
        shown.insert(0, panel)
        paragraphs.append(" ".join(crude_notes))
    heading = title(model, request.wording)
    has_counts = any(found.counts for panel in shown for found in panel.findings.values())
    counts = tally_of(model) if has_counts else Tally({})
    layout = panels.layout(heading, shown, counts, [], paragraphs, request.level, request.max_rows)
    return layout, panels.frame(shown)


def side_by_side(
    models: Sequence[Model], names: Sequence[str] | None, request: Request
) -> tuple[TableLayout, pd.DataFrame]:
    if names is None:
        names = [f"Model {i + 1}" for i in range(len(models))]
    if isinstance(names, str) or not len(models) == len(names) == len(set(map(str, names))):
        raise GlmError(f"names= must list a different name for each of the {len(models)} fits.")
    named = dict(zip(map(str, names), models, strict=True))
    shown = [request.panel(model, name) for name, model in named.items()]
    footer = _footer(models, shown)
    paragraphs = list(_shared_notes(models, shown, request))
    if any(row.label == "Rows" for row in footer):
        paragraphs.append(
            "Where Rows is given, it is the sample size in BIC; N counts trials or weights."
        )
    if len({model.likelihood.sums_over_rows for model in models}) > 1:
        paragraphs.append(
            "A conditional model's deviance, AIC and BIC can't be compared with the other models'."
        )
    heading = "Models of " + " and ".join(dict.fromkeys(map(request.wording.outcome, models)))
    layout = panels.layout(
        heading, shown, Tally({}), footer, paragraphs, request.level, request.max_rows
    )
    return layout, panels.frame(shown)


def _exposure_note(model: Model, wording: Wording) -> Iterator[str]:
    if found := exposure(model):
        offset, *others = (inside(node, "offset") for node in model.recipe.spec.offsets)
        is_logged = offset.calls("log") and len(offset.args) == 1 and not others
        name = wording.expression(offset.args[0]) if is_logged else "the exponential of the offset"
        yield f"Exposure ({name}) totals {numbers.count(found.total)}."


def _crude_panel(model: Model, request: Request) -> tuple[Panel, list[str]]:
    findings: dict[Place, Finding] = {}
    overall: dict[Hashable, float] = {}
    alone_in = " with the fixed effects" if model.recipe.spec.formula.absorbed else ""
    said = [
        f"Crude: each variable alone{alone_in}, on the same rows. Adjusted: all the variables "
        "together."
    ]
    shared = caveats.for_readers(model)
    for alone in crude_models(model):
        panel = request.panel(alone)
        found = panel.findings
        if not found:
            continue
        overall |= panel.overall
        name = next(iter(found.values())).variable
        own = [note for note in caveats.for_readers(alone) if note not in shared]
        said += [f"Crude model of {name}: {note}" for note in own]
        findings |= found
    measure = Measure.of(model, request.style.show)
    return Panel("Crude", measure, findings, request.style, overall=overall), said


def _shared_notes(
    models: Sequence[Model], shown: Sequence[Panel], request: Request
) -> Iterator[str]:
    """Yield a paragraph for what holds for all the models, and one for each set of some."""
    holders: dict[str, list[str]] = {}
    for model, panel in zip(models, shown, strict=True):
        subject = request.wording.outcome(model)
        if model.recipe.outcome.has_events and model.recipe.outcome.codes:
            subject = request.wording.event(model)
        for note in f"{description.kind(model)} of {subject}.", *request.footnotes(model, panel):
            holders.setdefault(note, []).append(panel.name)
    paragraphs: dict[str, list[str]] = {"": []}
    for note, names in holders.items():
        prefix = "" if len(names) == len(models) else f"{', '.join(names)}: "
        paragraphs.setdefault(prefix, []).append(note)
    yield from (prefix + " ".join(said) for prefix, said in paragraphs.items() if said)


def _footer(models: Sequence[Model], shown: Sequence[Panel]) -> list[Row]:
    """Return a row for each count or measure of fit that any of the models has."""
    facts = [tally.totals(model) | goodness.for_comparison(model) for model in models]
    present = dict.fromkeys(name for values in facts for name in values if values[name])
    first = [name for name in ("N", "Rows", "Events", "Exposure") if name in present]
    last = [name for name in ("AIC", "BIC") if name in present]
    rows: list[Row] = []
    for name in *first, *(name for name in present if name not in first + last), *last:
        pairs = zip(shown, facts, strict=True)
        cells = [cell for panel, values in pairs for cell in panel.padded(values.get(name, ""))]
        rows.append(Row(name, cells, ruled=not rows))
    return rows
