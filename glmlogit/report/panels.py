"""A paper's table, laid out from findings alone: variables down the side, and panels across."""

import math
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property

import pandas as pd

from glmlogit.errors import GlmError
from glmlogit.report import numbers, outline
from glmlogit.report.description import Measure
from glmlogit.report.findings import Finding, Place
from glmlogit.report.render.layout import Row, TableLayout, shortened
from glmlogit.report.style import Style
from glmlogit.report.tally import Counts, Tally

EXPLANATIONS = {
    "curve": "Curve: it has no single estimate.",
    "varies": "Varies: it changes along a curve that it interacts with, so has no single estimate.",
    "stepped": "Stepped: it has neither a slope nor a few levels, so has no single effect.",
    "aliased": "Not estimable: the data can't tell this comparison from others (it is aliased).",
    "undetermined": "Undetermined: separation leaves even the direction of the effect open.",
}
FRAME_COLUMNS = ("variable", "level", "kind", "estimate", "conf_low", "conf_high", "p_value")


@dataclass(frozen=True)
class Panel:
    """The columns of one model, or of all the crude ones.

    `left_out` names the terms that `terms=` hid, and `overall` has the p-value of each whole term.
    """

    name: str
    measure: Measure
    findings: dict[Place, Finding]
    style: Style = field(default_factory=Style)
    left_out: Sequence[str] = ()
    overall: Mapping[Hashable, float] = field(default_factory=dict)
    least_decimals: int = 0

    @property
    def has_p_values(self) -> bool:
        return self.measure.has_limits and (self.style.overall or not self.style.stars)

    def headers(self, level: float) -> list[str]:
        heading = self.measure.heading
        if self.measure.has_limits:
            heading += " (SE)" if self.style.se else f" ({numbers.percent(level)} CI)"
        return self.padded(heading, "p")

    def cells(self, place: Place) -> list[str]:
        if place not in self.findings:
            return self.padded("")
        found = self.findings[place]
        return self.padded(self.estimate(found), numbers.p_value(found.p_value))

    def heading_cells(self, term: Hashable) -> list[str]:
        return self.padded("", numbers.p_value(self.overall.get(term, math.nan)))

    def padded(self, first: str, p_value: str = "") -> list[str]:
        """Return a cell for each of the panel's columns."""
        return [first, p_value] if self.has_p_values else [first]

    def estimate(self, found: Finding) -> str:
        """Return an estimate with its interval or its error, or the reason why there is none."""
        stars = self.style.stars_for(found.p_value)
        if found.kind == "aliased":
            return "Not estimable"
        if found.kind != "estimate":
            return found.kind.capitalize() + stars
        spread = [found.std_error] if self.style.se else [found.conf_low, found.conf_high]
        decimals = max(self.decimals, self._decimals_needed(found))
        value, *ends = (
            numbers.in_column(x, decimals, self.measure.is_ratio) for x in (found.estimate, *spread)
        )
        if decimals > numbers.MAX_DECIMALS + 1 and self.style.digits is None:
            value, *ends = (numbers.fixed(x, 0) for x in (found.estimate, *spread))
        return f"{value}{stars} ({' to '.join(ends)})" if all(ends) else value + stars

    @cached_property
    def decimals(self) -> int:
        """The column's decimals: one more than is usual, if that lets a row share them."""
        if self.style.digits is not None:
            return self.style.digits
        usual = self.measure.decimals
        needs_more = usual + 1 in map(self._decimals_needed, self.findings.values())
        return max(usual + needs_more, self.least_decimals)

    def _decimals_needed(self, found: Finding) -> int:
        low, high = found.conf_low, found.conf_high
        if self.style.se:
            low, high = found.estimate - found.std_error, found.estimate + found.std_error
        if self.style.digits is not None:
            digits = self.style.digits
            return digits if self.style.se else numbers.decimals_apart(digits, low, high)
        measure = self.measure
        if measure.is_ratio and not low < high:  # without limits, it must still differ from 1
            low = high = found.estimate
        return numbers.decimals_needed(
            found.estimate, low, high, measure.decimals, measure.is_ratio
        )


def layout(
    title: str,
    panels: Sequence[Panel],
    tally: Tally,
    footer: list[Row],
    notes: list[str],
    level: float,
    max_rows: int | None,
) -> TableLayout:
    if len({panel.measure.decimals for panel in panels}) == 1:  # so that they can be compared
        most = max(panel.decimals for panel in panels)
        panels = [replace(panel, least_decimals=most) for panel in panels]
    columns = [("", header) for header in ("Variable", *tally.headers)]
    columns += [(panel.name, header) for panel in panels for header in panel.headers(level)]
    spans, headers = zip(*columns, strict=True)

    def cells(place: Place, finding: Finding) -> list[str]:
        estimates = [cell for panel in panels for cell in panel.cells(place)]
        return tally.cells(finding.counts) + estimates

    def with_overall(line: outline.Line) -> outline.Line:
        if line.finding or not any(line.term in panel.overall for panel in panels):
            return line
        tests = [cell for panel in panels for cell in panel.heading_cells(line.term)]
        return replace(line, cells=tally.cells(None) + tests)

    rows = list(map(with_overall, outline.lines((panel.findings for panel in panels), cells)))
    if not rows:
        raise GlmError("The model has no terms to put in a table. Use fit.summary().")
    shown = shortened(rows, [row.term for row in rows], max_rows)
    kinds = {finding.kind for panel in panels for finding in panel.findings.values()}
    notes = [legend([panel.measure for panel in panels], panels[0].style, kinds), *notes]
    if shown != rows:
        notes.append("The table is shortened; max_rows=None shows all of it.")
    return TableLayout([title], headers, shown + footer, notes, spans if any(spans) else ())


def frame(panels: Sequence[Panel]) -> pd.DataFrame:
    """Return a row for each finding of each model, without the columns that don't apply."""
    table = pd.DataFrame(
        {"model": panel.name or None, "outcome": place.outcome or None}
        | {name: getattr(finding, name) for name in FRAME_COLUMNS}
        | {"std_error": finding.std_error if panel.style.se else math.nan}
        | {"p_overall": panel.overall.get((place.outcome, place.term), math.nan)}
        | asdict(finding.counts or Counts())
        for panel in panels
        for place, finding in panel.findings.items()
    )
    optional = ["model", "outcome", "std_error", "p_overall", "exposure", "mean"]
    if table["mean"].notna().any():
        optional.append("events")
    return table.drop(columns=[name for name in optional if table[name].isna().all()])


def legend(measures: Sequence[Measure], style: Style, kinds: Collection[str]) -> str:
    """Return what the headings stand for, and what each word in place of an estimate means."""
    meanings = list(dict.fromkeys(f"{m.heading} = {m.meaning}" for m in measures))
    explanations = dict(EXPLANATIONS)
    if any(measure.has_limits for measure in measures):
        by_delta = ", a ratio's by the delta method" if any(m.is_ratio for m in measures) else ""
        meanings.append(
            f"SE = standard error{by_delta}" if style.se else "CI = confidence interval"
        )
        meanings += [style.star_legend] if style.stars else []
        explanations["curve"] += " Its p is Wald's test of all its coefficients."
    needed = (text for kind, text in explanations.items() if kind in kinds)
    return " ".join(["; ".join(meanings) + ".", *needed])
