"""What a forest plot says: the rows of a paper's table, with their headers and notes."""

from collections.abc import Iterator, Sequence

from glmlogit.effects.comparisons.terms import effects_of
from glmlogit.errors import GlmError, suggestion
from glmlogit.formula.names import columns_of
from glmlogit.inference.counts import level_counts
from glmlogit.model import Model
from glmlogit.plots import captions
from glmlogit.plots.forest import Forest
from glmlogit.report import caveats, conditions
from glmlogit.report.description import sentence_case
from glmlogit.report.findings import Finding, Place
from glmlogit.report.outline import Line, lines
from glmlogit.report.panels import EXPLANATIONS
from glmlogit.report.paper import Request
from glmlogit.report.render.layout import shortened
from glmlogit.report.tally import Tally, tally_of
from glmlogit.report.wording import Wording, variables_of


def of_model(model: Model, request: Request, terms: Sequence[str] | None) -> Forest:
    panel = request.panel(model)
    findings = _chosen(model, request, panel.findings, terms)
    if not findings:
        raise GlmError("The model has no terms to put in a forest plot.")
    tally = tally_of(model) if any(found.counts for found in findings.values()) else Tally({})

    def cells(place: Place, finding: Finding) -> list[str]:
        return [panel.estimate(place), *tally.cells(finding.counts)]

    every = list(lines([findings], cells))
    rows = shortened(every, [line.term for line in every], request.max_rows)
    measure = sentence_case(panel.measure.name)
    scale = "log scale" if panel.measure.is_ratio else model.family.scale_name
    x_label = f"{measure} for {_subject(model, request.wording)}"
    limits = f" ({captions.interval(request.level)})" if panel.measure.has_limits else ""
    kinds = {row.finding.kind for row in rows if isinstance(row, Line) and row.finding}
    return Forest(
        rows,
        headers=[measure + limits, *tally.headers],
        x_label=x_label if model.family.difference_name else f"{x_label} ({scale})",
        is_ratio=panel.measure.is_ratio,
        notes=list(_notes(model, request.wording, kinds, len(rows) < len(every))),
    )


def _subject(model: Model, wording: Wording) -> str:
    if model.likelihood.cutpoints:
        return f"higher {wording.outcome(model)}"
    if model.recipe.outcome.several_classes:
        return wording.outcome(model)
    return captions.event(model, wording)


def _chosen(
    model: Model, request: Request, findings: dict[Place, Finding], terms: Sequence[str] | None
) -> dict[Place, Finding]:
    """Return the findings of the named terms. A column names every term that is only of it."""
    if terms is None:
        return findings
    pairs = variables_of(model)
    names = model.recipe.coding.term_names
    titles: dict[str, set[str]] = {}
    for effect in effects_of(model, level_counts(model)):
        columns = columns_of(*(pairs[v][0] for v in effect.variables))
        for key in *(names[term] for term in effect.terms), ":".join(columns):
            titles.setdefault(key, set()).add(request.wording.effect(model, effect))
    wanted = set()
    for name in [terms] if isinstance(terms, str) else terms:
        if name not in titles:
            raise GlmError(f"{name!r} is not a term of the model.{suggestion(name, titles)}")
        wanted |= titles[name]
    return {place: found for place, found in findings.items() if found.variable in wanted}


def _notes(model: Model, wording: Wording, kinds: set[str], is_shortened: bool) -> Iterator[str]:
    yield from caveats.for_readers(model)
    if model.penalty.shrinks:
        label = sentence_case(model.penalty.label)
        yield f"{label} estimates (λ = {model.penalty.strength:.3g}) have no confidence intervals."
    if model.estimate.limit:
        yield "Where the data are separated, an arrow marks a value with no bound."
    yield from (text for kind, text in EXPLANATIONS.items() if kind in kinds)
    yield from conditions.notes(model, wording)
    if is_shortened:
        yield "Rows are left out by position; terms= picks some, and max_rows=None shows all."
