"""A paper's table of one model, with crude estimates if asked, or of several side by side."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

import pandas as pd

from glmlogit.errors import GlmError, listing
from glmlogit.report.render.layout import Row, TableLayout, shortened
from glmlogit.report.tables import outline
from glmlogit.report.tables.content import CountColumns, Counts, count_cells
from glmlogit.report.tables.panels import Panel, legend

MAX_NAMED = 30  # of the terms that a table leaves out
FRAME_COLUMNS = ("variable", "level", "kind", "estimate", "conf_low", "conf_high", "p_value")


@dataclass(frozen=True)
class Results:
    """All that a paper's table or a forest plot says of one fit."""

    panel: Panel
    count_columns: CountColumns
    kind: str  # as in "Firth logistic regression"
    outcome: str
    event: str  # as in "default = Yes", or else the outcome again
    predicted: str  # the same for an axis
    captions: list[str]  # for a plot, with the caveats
    conditions: list[str]  # on where the estimates hold
    # The rest is only for a table.
    sample: Sequence[str] = ()  # sentences on the rows that were fitted
    methods: Sequence[str] = ()  # with the conditions
    caveats: Sequence[str] = ()

    @property
    def left_out(self) -> list[str]:
        names = listing(self.panel.left_out, MAX_NAMED, quote=False)
        return [f"Also in the model, but not shown: {names}."] if names else []

    @property
    def footnotes(self) -> list[str]:
        return [*self.left_out, *self.methods, *self.caveats]


@dataclass(frozen=True)
class Foot:
    """The counts and measures of fit under one of several models."""

    totals: dict[str, str]
    measures: dict[str, str]
    criteria: dict[str, str]
    is_conditional: bool  # whether its likelihood is conditional on matched sets


def one_model(
    results: Results, crude: tuple[Panel, str] | None = None
) -> tuple[TableLayout, pd.DataFrame]:
    """`crude` holds the one-variable models' estimates, and the note on them."""
    panels = {"": results.panel}
    notes = [" ".join([*results.sample, *results.footnotes])]
    if crude:
        panels = {"Crude": crude[0], "Adjusted": results.panel}
        notes.append(crude[1])
    title = f"{results.kind} of {results.outcome}"
    return _table(title, panels, results.count_columns, [], notes)


def side_by_side(
    models: Sequence[Results], feet: Sequence[Foot], names: Sequence[str] | None
) -> tuple[TableLayout, pd.DataFrame]:
    if names is None:
        names = [f"Model {i + 1}" for i in range(len(models))]
    if isinstance(names, str) or not len(models) == len(names) == len(set(map(str, names))):
        raise GlmError(f"names= must list a different name for each of the {len(models)} fits.")
    named = dict(zip(map(str, names), models, strict=True))
    outcomes = list(dict.fromkeys(x.outcome for x in models))
    notes = [*_shared_notes(named), *_foot_notes(feet, outcomes)]
    title = "Models of " + (" and " if len(outcomes) < 3 else "; ").join(outcomes)
    panels = {name: x.panel for name, x in named.items()}
    return _table(title, panels, {}, _footer(models, feet), notes)


def _foot_notes(feet: Sequence[Foot], outcomes: Sequence[str]) -> Iterator[str]:
    if any(x.totals["Rows"] for x in feet):
        yield "Where Rows is given, it is the sample size in BIC; N counts trials or weights."
    if len({x.is_conditional for x in feet}) > 1:
        yield "A conditional model's deviance, AIC and BIC can't be compared with the others'."
    if len(outcomes) > 1 or len({x.totals["N"] for x in feet}) > 1:
        yield "Measures of fit can be compared only between models of the same outcome and rows."


def _shared_notes(models: dict[str, Results]) -> Iterator[str]:
    """Yield a paragraph for what holds for all the models, and one for each subset of them."""
    holders: dict[str, list[str]] = {}
    for name, results in models.items():
        for note in f"{results.kind} of {results.event}.", *results.footnotes:
            holders.setdefault(note, []).append(name)
    paragraphs: dict[str, list[str]] = {"": []}
    for note, names in holders.items():
        prefix = "" if len(names) == len(models) else f"{', '.join(names)}: "
        paragraphs.setdefault(prefix, []).append(note)
    yield from (prefix + " ".join(said) for prefix, said in paragraphs.items() if said)


def _footer(models: Sequence[Results], feet: Sequence[Foot]) -> list[Row]:
    """Return a row for each count or measure of fit that any of the models has."""
    rows: list[Row] = []
    for group in zip(*((x.totals, x.measures, x.criteria) for x in feet), strict=True):
        for name in dict.fromkeys(name for values in group for name in values):
            pairs = zip(models, group, strict=True)
            cells = [cell for x, values in pairs for cell in x.panel.padded(values.get(name, ""))]
            if any(cells):
                rows.append(Row(name, cells, ruled=not rows))
    return rows


def _table(
    title: str, named: dict[str, Panel], counts: CountColumns, footer: list[Row], notes: list[str]
) -> tuple[TableLayout, pd.DataFrame]:
    panels = list(named.values())
    style = panels[0].style
    findings = [finding for panel in panels for finding in panel.findings.values()]
    if not findings:
        raise GlmError("The model has no terms to put in a table. Use fit.summary().")
    if not any(finding.counts for finding in findings):
        counts = {}
    if len({panel.measure.decimals for panel in panels}) == 1:  # so that they can be compared
        most = max(panel.decimals for panel in panels)
        panels = [replace(panel, least_decimals=most) for panel in panels]
    columns = [("", header) for header in ("Variable", *counts)]
    columns += [(name, header) for name, panel in named.items() for header in panel.headers()]
    spans, headers = zip(*columns, strict=True)
    lines = outline.lines([panel.findings for panel in panels])
    rows = [replace(line, cells=_cells(line, panels, counts)) for line in lines]
    shown = shortened(rows, style.max_rows)
    notes = [legend([panel.measure for panel in panels], style, findings), *notes]
    if shown != rows:
        notes.append("The table is shortened; max_rows=None shows all of it.")
    layout = TableLayout([title], headers, [*shown, *footer], notes, spans if any(spans) else ())
    return layout, _frame(named)


def _cells(line: outline.Line, panels: list[Panel], counts: CountColumns) -> list[str]:
    if line.finding and line.place:
        estimates = [cell for panel in panels for cell in panel.cells(line.place)]
        return count_cells(counts, line.finding.counts) + estimates
    tests = [cell for panel in panels for cell in panel.heading_cells(line.term)]
    return count_cells(counts, None) + tests if any(tests) else []


def _frame(panels: dict[str, Panel]) -> pd.DataFrame:
    """Return a row for each finding of each model, without the columns that don't apply."""
    table = pd.DataFrame(
        {"model": name or None, "outcome": place.outcome or None}
        | {column: getattr(finding, column) for column in FRAME_COLUMNS}
        | {"std_error": finding.std_error if panel.style.se else math.nan}
        | {"p_overall": panel.overall.get((place.outcome, place.term), math.nan)}
        | asdict(finding.counts or Counts())
        for name, panel in panels.items()
        for place, finding in panel.findings.items()
    )
    optional = ["model", "outcome", "std_error", "p_overall", "exposure", "mean"]
    if table["mean"].notna().any():
        optional.append("events")
    return table.drop(columns=[name for name in optional if table[name].isna().all()])
