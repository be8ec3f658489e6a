"""A paper's table of one model, with crude estimates if asked, or of several side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from glmlogit.effects.comparisons.sections import compound_ratios
from glmlogit.errors import GlmError
from glmlogit.inference import combinations
from glmlogit.inference.counts import exposure
from glmlogit.model import Model
from glmlogit.report import (
    caveats,
    conditions,
    description,
    goodness,
    notes,
    numbers,
    panels,
    tally,
)
from glmlogit.report.crude import crude_models
from glmlogit.report.description import Measure, describe
from glmlogit.report.findings import Finding, Place, Reader
from glmlogit.report.panels import Panel
from glmlogit.report.render.layout import Row, TableLayout
from glmlogit.report.table import MAX_ROWS, Labels
from glmlogit.report.tally import Tally, tally_of
from glmlogit.report.wording import Wording, inside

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

    @classmethod
    def checked(
        cls,
        models: Sequence[Model],
        labels: Labels | None,
        per: Mapping[str, float] | None,
        level: float,
        method: str | None,
        max_rows: int | None = MAX_ROWS,
    ) -> "Request":
        return cls(Wording.checked(models, labels, per), level, method, max_rows)

    def panel(self, model: Model, name: str = "") -> Panel:
        measure = Measure.of(model)
        profiled = notes.profiled(model, self.method)
        reader = Reader(model, self.wording, measure.is_ratio, self.level, profiled)
        return Panel(name, measure, reader.findings())

    def footnotes(self, model: Model) -> list[str]:
        """Return the notes on one model: its rows, its method, and whatever went wrong."""
        fit = describe(model, self.method)
        found = caveats.readers_text(fit.notes)
        found += conditions.notes(model, self.wording)
        found += caveats.readers_text(fit.caveats)
        if self._lacks_profiles(model):
            found.append(NO_SAVED_PROFILES)
        return found

    def _lacks_profiles(self, model: Model) -> bool:
        if model.training or not len(notes.profiled(model, self.method)):
            return False
        return bool(compound_ratios(model)) and not combinations.stored(model)


def title(model: Model, wording: Wording) -> str:
    return f"{description.kind(model)} of {wording.outcome(model)}"


def one_model(model: Model, crude: bool, request: Request) -> tuple[TableLayout, pd.DataFrame]:
    shown = [request.panel(model, "Adjusted" if crude else "")]
    sentences = [
        f"Fitted to {description.size(model, request.wording)}.",
        *_exposure_note(model, request.wording),
    ]
    sentences += [f"{text}." for text in goodness.explained_variation(model)]
    paragraphs = [" ".join(sentences + request.footnotes(model))]
    if crude:
        panel, crude_notes = _crude_panel(model, request)
        shown.insert(0, panel)
        paragraphs.append(" ".join(crude_notes))
    heading = title(model, request.wording)
    layout = panels.layout(
        heading, shown, tally_of(model), [], paragraphs, request.level, request.max_rows
    )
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
    paragraphs = list(_shared_notes(named, request))
    if any(row.label == "Rows" for row in footer):
        paragraphs.append(
            "Where Rows is given, it is the sample size in BIC; N counts trials or weights."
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
    said = ["Crude: each variable alone, on the same rows. Adjusted: all the variables together."]
    shared = caveats.for_readers(model)
    for alone in crude_models(model):
        found = request.panel(alone).findings
        name = next(iter(found.values())).variable
        own = [note for note in caveats.for_readers(alone) if note not in shared]
        said += [f"Crude model of {name}: {note}" for note in own]
        findings |= found
    return Panel("Crude", Measure.of(model), findings), said


def _shared_notes(models: Mapping[str, Model], request: Request) -> Iterator[str]:
    """Yield a paragraph for what holds for all the models, and one for each set of some."""
    holders: dict[str, list[str]] = {}
    for name, model in models.items():
        subject = request.wording.outcome(model)
        if model.recipe.outcome.has_events and model.recipe.outcome.codes:
            subject = request.wording.event(model)
        for note in f"{description.kind(model)} of {subject}.", *request.footnotes(model):
            holders.setdefault(note, []).append(name)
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
