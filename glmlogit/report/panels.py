"""A paper's table, laid out from findings alone: variables down the side, and panels across."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass

import pandas as pd

from glmlogit.errors import GlmError
from glmlogit.report import numbers, outline
from glmlogit.report.description import Measure
from glmlogit.report.findings import Finding, Place
from glmlogit.report.render.layout import Row, TableLayout, shortened
from glmlogit.report.tally import Counts, Tally

EXPLANATIONS = {
    "curve": "Curve: it has no single estimate.",
    "varies": "Varies: it changes along a curve that it interacts with, so has no single estimate.",
    "aliased": "Not estimable: the data can't tell this comparison from others (it is aliased).",
    "undetermined": "Undetermined: separation leaves even the direction of the effect open.",
}
FRAME_COLUMNS = ("variable", "level", "kind", "estimate", "conf_low", "conf_high", "p_value")


@dataclass(frozen=True)
class Panel:
    """The columns of one model, or of all the crude ones."""

    name: str
    measure: Measure
    findings: dict[Place, Finding]

    def headers(self, level: float) -> list[str]:
        if self.measure.has_limits:
            return [f"{self.measure.heading} ({numbers.percent(level)} CI)", "p"]
        return [self.measure.heading]

    def cells(self, place: Place) -> list[str]:
        if place not in self.findings:
            return self.padded("")
        return self.padded(self.estimate(place), numbers.p_value(self.findings[place].p_value))

    def padded(self, first: str, p_value: str = "") -> list[str]:
        """Return a cell for each of the panel's columns."""
        return [first, p_value] if self.measure.has_limits else [first]

    def estimate(self, place: Place) -> str:
        """Return an estimate with its interval, or the reason why there is none."""
        found = self.findings[place]
        if found.kind == "aliased":
            return "Not estimable"
        if found.kind != "estimate":
            return found.kind.capitalize()
        value, limits = self.measure.with_limits(found.estimate, found.conf_low, found.conf_high)
        return f"{value} ({limits})" if limits else value


def layout(
    title: str,
    panels: Sequence[Panel],
    tally: Tally,
    footer: list[Row],
    notes: list[str],
    level: float,
    max_rows: int | None,
) -> TableLayout:
    columns = [("", header) for header in ("Variable", *tally.headers)]
    columns += [(panel.name, header) for panel in panels for header in panel.headers(level)]
    spans, headers = zip(*columns, strict=True)

    def cells(place: Place, finding: Finding) -> list[str]:
        estimates = [cell for panel in panels for cell in panel.cells(place)]
        return tally.cells(finding.counts) + estimates

    rows = list(outline.lines((panel.findings for panel in panels), cells))
    if not rows:
        raise GlmError("The model has no terms to put in a table. Use fit.summary().")
    shown = shortened(rows, [row.term for row in rows], max_rows)
    kinds = {finding.kind for panel in panels for finding in panel.findings.values()}
    notes = [_legend([panel.measure for panel in panels], kinds), *notes]
    if shown != rows:
        notes.append("The table is shortened; max_rows=None shows all of it.")
    return TableLayout([title], headers, shown + footer, notes, spans if any(spans) else ())


def frame(panels: Sequence[Panel]) -> pd.DataFrame:
    """Return a row for each finding of each model, without the columns that don't apply."""
    table = pd.DataFrame(
        {"model": panel.name or None, "outcome": place.outcome or None}
        | {name: getattr(finding, name) for name in FRAME_COLUMNS}
        | asdict(finding.counts or Counts())
        for panel in panels
        for place, finding in panel.findings.items()
    )
    optional = ["model", "outcome", "exposure", "mean"]
    if table["mean"].notna().any():
        optional.append("events")
    return table.drop(columns=[name for name in optional if table[name].isna().all()])


def _legend(measures: Sequence[Measure], kinds: Collection[str]) -> str:
    """Return what the headings stand for, and what each word in place of an estimate means."""
    meanings = list(dict.fromkeys(f"{m.heading} = {m.meaning}" for m in measures))
    explanations = dict(EXPLANATIONS)
    if any(measure.has_limits for measure in measures):
        meanings.append("CI = confidence interval")
        explanations["curve"] += " Its p is Wald's test of all its coefficients."
    needed = (text for kind, text in explanations.items() if kind in kinds)
    return " ".join(["; ".join(meanings) + ".", *needed])
