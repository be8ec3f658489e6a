"""A paper's table: a heading for each variable, its levels below it, and models side by side."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.effects.comparisons.sections import compound_ratios, shown_profiles
from glmlogit.errors import GlmError
from glmlogit.inference import coefficients, combinations, statistics
from glmlogit.inference.counts import exposure, level_counts
from glmlogit.model import Model
from glmlogit.report import caveats, footnotes, numbers, outline, phrases
from glmlogit.report.crude import crude_models
from glmlogit.report.findings import Finding, Place, Reader, events_among
from glmlogit.report.render.layout import Row, TableLayout, shortened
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

    def profiled(self, model: Model) -> Array:
        if self.method is None:
            return shown_profiles(model)
        return coefficients.profiled(model, self.method)

    def findings(self, model: Model) -> dict[Place, Finding]:
        counts, profiled = level_counts(model), self.profiled(model)
        return Reader(model, self.wording, counts, exposure(model), self.level, profiled).findings()

    def notes(self, model: Model) -> list[str]:
        profiled = self.profiled(model)
        skipped = phrases.skipped(model, profiled, "method='profile'") * (self.method is None)
        if not model.training and len(profiled) and compound_ratios(model):
            skipped += [] if combinations.stored(model) else [NO_SAVED_PROFILES]
        return footnotes.method(model, profiled, self.wording) + skipped


@dataclass(frozen=True)
class Panel:
    """The columns of one model, or of all the crude ones."""

    name: str
    model: Model
    findings: dict[Place, Finding]

    def headers(self, level: float) -> list[str]:
        measure = footnotes.measure(self.model)[0]
        return (
            [measure] if self.model.penalty else [f"{measure} ({numbers.percent(level)} CI)", "p"]
        )

    def cells(self, place: Place) -> list[str]:
        found = self.findings.get(place)
        cells = [self._estimate(found), numbers.p_value(found.p_value)] if found else ["", ""]
        return cells[:1] if self.model.penalty else cells

    def _estimate(self, found: Finding) -> str:
        if found.kind == "aliased":
            return "Not estimable"
        if found.kind != "estimate":
            return found.kind.capitalize()
        is_ratio = bool(coefficients.ratio_name(self.model))
        value, limits = numbers.with_limits(
            found.estimate, found.conf_low, found.conf_high, 2 if is_ratio else 3, is_ratio
        )
        return f"{value} ({limits})" if limits else value


def title(model: Model, wording: Wording) -> str:
    return f"{phrases.sentence_case(phrases.kind(model))} of {wording.outcome(model)}"


def one_model(model: Model, crude: bool, request: Request) -> tuple[TableLayout, pd.DataFrame]:
    size = f"Fitted to {phrases.size(model)}."
    notes = [" ".join([size, *_exposure_note(model, request.wording), *request.notes(model)])]
    panels = [Panel("Adjusted" * crude, model, request.findings(model))]
    if crude:
        panel, crude_notes = _crude_panel(model, request)
        panels, notes = [panel, *panels], [*notes, " ".join(crude_notes)]
    tally = tally_of(model)
    layout = _layout(title(model, request.wording), panels, tally, [], notes, request)
    return layout, _frame(panels)


def _exposure_note(model: Model, wording: Wording) -> Iterator[str]:
    if found := exposure(model):
        offset, *others = (inside(node, "offset") for node in model.recipe.spec.offsets)
        is_logged = offset.calls("log") and len(offset.args) == 1 and not others
        name = wording.expression(offset.args[0]) if is_logged else "the exponential of the offset"
        yield f"Exposure ({name}) totals {numbers.count(found.total)}."


def _crude_panel(model: Model, request: Request) -> tuple[Panel, list[str]]:
    findings: dict[Place, Finding] = {}
    notes = ["Crude: each variable alone, on the same rows. Adjusted: all the variables together."]
    shared = caveats.for_readers(model)
    for alone in crude_models(model):
        found = request.findings(alone)
        name = next(iter(found.values())).variable
        own = [note for note in caveats.for_readers(alone) if note not in shared]
        notes += [f"Crude model of {name}: {note}" for note in own]
        findings |= found
    return Panel("Crude", model, findings), notes


def side_by_side(
    models: Sequence[Model], names: Sequence[str] | None, request: Request
) -> tuple[TableLayout, pd.DataFrame]:
    names = [f"Model {i + 1}" for i in range(len(models))] if names is None else names
    if isinstance(names, str) or not len(models) == len(names) == len(set(map(str, names))):
        raise GlmError(f"names= must list a different name for each of the {len(models)} fits.")
    panels = [
        Panel(str(name), model, request.findings(model))
        for name, model in zip(names, models, strict=True)
    ]
    outcomes = " and ".join(dict.fromkeys(map(request.wording.outcome, models)))
    footer, notes = list(_footer(panels)), list(_shared_notes(panels, request))
    if any(row.label == "Rows" for row in footer):
        notes.append(
            "Where Rows is given, it is the sample size in BIC; N counts trials or weights."
        )
    return _layout(f"Models of {outcomes}", panels, None, footer, notes, request), _frame(panels)


def _shared_notes(panels: list[Panel], request: Request) -> Iterator[str]:
    """Yield a paragraph for what holds for all the models, and one for each set of some."""
    holders: dict[str, list[str]] = {}
    for panel in panels:
        model, outcome = panel.model, panel.model.recipe.outcome
        name = request.wording.outcome(model)
        subject = phrases.event(model, name) if outcome.binary and outcome.codes else name
        kind = f"{phrases.sentence_case(phrases.kind(model))} of {subject}."
        for note in kind, *request.notes(model):
            holders.setdefault(note, []).append(panel.name)
    paragraphs: dict[str, list[str]] = {"": []}
    for note, names in holders.items():
        prefix = "" if len(names) == len(panels) else f"{', '.join(names)}: "
        paragraphs.setdefault(prefix, []).append(note)
    yield from (prefix + " ".join(notes) for prefix, notes in paragraphs.items() if notes)


def _footer(panels: list[Panel]) -> Iterator[Row]:
    def facts(model: Model) -> dict[str, str]:
        outcome, rows = model.recipe.outcome, statistics.observations(model)
        events, size = events_among(model, outcome.counts, 0)
        summed = exposure(model)
        at_risk = summed.total if summed else size if outcome.rate else math.nan
        size = rows if outcome.rate else size
        return {
            "N": numbers.count(size),
            "Rows": "" if math.isclose(rows, size) else numbers.count(rows),
            "Events": numbers.count(events) if outcome.binary else "",
            "Exposure": "" if math.isnan(at_risk) else numbers.count(at_risk),
            "Deviance": numbers.statistic(statistics.deviance(model)),
            "AIC": numbers.statistic(statistics.aic(model)),
            "BIC": numbers.statistic(statistics.bic(model)),
        }

    known = [(facts(panel.model), [] if panel.model.penalty else [""]) for panel in panels]
    for name in known[0][0]:
        if any(cells := [cell for values, under_p in known for cell in (values[name], *under_p)]):
            yield Row(name, cells, ruled=name == "N")


def _layout(
    title: str,
    panels: list[Panel],
    tally: Tally | None,
    footer: list[Row],
    notes: list[str],
    request: Request,
) -> TableLayout:
    columns = [("", header) for header in ("Variable", tally and tally.header) if header]
    columns += [(panel.name, header) for panel in panels for header in panel.headers(request.level)]
    spans, headers = zip(*columns, strict=True)

    def cells(place: Place, finding: Finding) -> list[str]:
        counts = [tally.cell(finding)] if tally else []
        return counts + [cell for panel in panels for cell in panel.cells(place)]

    rows = list(outline.lines((panel.findings for panel in panels), cells))
    if not rows:
        raise GlmError("The model has no terms to put in a table. Use fit.summary().")
    shown = shortened(rows, [row.term for row in rows], request.max_rows)
    kinds = {finding.kind for panel in panels for finding in panel.findings.values()}
    notes = footnotes.abbreviations([panel.model for panel in panels], kinds) + notes
    notes += ["The table is shortened; max_rows=None shows all of it."] * (shown != rows)
    return TableLayout([title], headers, shown + footer, notes, spans if any(spans) else ())


def _frame(panels: list[Panel]) -> pd.DataFrame:
    """Return a row for each finding of each model."""
    records = [
        {"model": panel.name or None, "outcome": place.outcome or None} | vars(finding)
        for panel in panels
        for place, finding in panel.findings.items()
    ]
    frame = pd.DataFrame(records)
    frame[["events", "n"]] = np.array(frame.pop("counts").tolist())
    frame["exposure"] = frame.pop("exposure")
    empty = [name for name in ("model", "outcome", "exposure") if frame[name].isna().all()]
    return frame.drop(columns=[*empty, "remark", "labels"])
