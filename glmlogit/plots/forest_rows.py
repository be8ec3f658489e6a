"""What a forest plot says: the rows of a paper's table, with their headers and notes."""

from collections.abc import Iterator
from dataclasses import replace

from glmlogit.errors import GlmError
from glmlogit.model import Model
from glmlogit.plots import captions
from glmlogit.plots.forest import Forest
from glmlogit.report import caveats
from glmlogit.report.description import sentence_case
from glmlogit.report.findings import Finding, Place
from glmlogit.report.outline import Line, lines
from glmlogit.report.panels import EXPLANATIONS
from glmlogit.report.paper import Request, left_out_note
from glmlogit.report.render.layout import shortened
from glmlogit.report.render.text import plain
from glmlogit.report.subgroups import Analysis
from glmlogit.report.tally import Tally, tally_of


def of_model(model: Model, request: Request) -> Forest:
    panel = request.panel(model)
    findings = panel.findings
    if not findings:
        raise GlmError("The model has no terms to put in a forest plot.")
    tally = tally_of(model) if any(found.counts for found in findings.values()) else Tally({})

    def cells(place: Place, finding: Finding) -> list[str]:
        return [panel.estimate(finding), *tally.cells(finding.counts)]

    every = list(lines([findings], cells))
    rows = shortened(every, [line.term for line in every], request.max_rows)
    measure = sentence_case(panel.measure.name)
    scale = "log scale" if panel.measure.is_ratio else model.family.scale_name
    x_label = f"{measure} for {captions.event(model, request.wording)}"
    is_plain = model.family.difference_name or request.style.show == "effects"
    limits = f" ({captions.interval(request.level)})" if panel.measure.has_limits else ""
    kinds = {row.finding.kind for row in rows if isinstance(row, Line) and row.finding}
    return Forest(
        rows,
        headers=[measure + limits, *tally.headers],
        x_label=x_label if is_plain else f"{x_label} ({scale})",
        is_ratio=panel.measure.is_ratio,
        notes=[*left_out_note(panel), *_notes(model, request, kinds, len(rows) < len(every))],
    )


def of_subgroups(analysis: Analysis) -> Forest:
    model, measure = analysis.model, analysis.measure
    name = sentence_case(measure.name)
    outcome = captions.event(model, analysis.request.wording)
    pairs = zip(analysis.spans, analysis.headers, strict=True)
    *counts, _, _ = (f"{plain(arm)}\n{header}".strip() for arm, header in pairs)
    rows = [replace(x, cells=[x.cells[-2], *x.cells[:-2], x.cells[-1]]) for x in analysis.lines()]
    scale = (
        "" if measure.is_ratio or model.family.difference_name else f" ({model.family.scale_name})"
    )
    return Forest(
        rows,
        headers=[
            f"{name}\n({captions.interval(analysis.request.level)})",
            *counts,
            "p for\ninteraction",
        ],
        x_label=f"{name} for {outcome}{scale},\n{plain(analysis.subject)}",
        is_ratio=measure.is_ratio,
        notes=[*analysis.notes(), *analysis.model.caption("estimates")],
    )


def _notes(model: Model, request: Request, kinds: set[str], is_shortened: bool) -> Iterator[str]:
    yield from model.caption("estimates")
    yield from caveats.for_readers(model)
    if model.penalty.shrinks:
        label = sentence_case(model.penalty.label)
        yield f"{label} estimates (λ = {model.penalty.strength:.3g}) have no confidence intervals."
    if model.estimate.limit:
        yield "Where the data are separated, an arrow marks a value with no bound."
    yield from (text for kind, text in EXPLANATIONS.items() if kind in kinds)
    yield from request.conditions(model)
    if is_shortened:
        yield "Rows are left out by position; terms= picks some, and max_rows=None shows all."
