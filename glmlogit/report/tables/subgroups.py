"""A paper's table of subgroups: a ratio and its counts in each, and the test of interaction."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass

import pandas as pd

from glmlogit.errors import sentence_case
from glmlogit.report import numbers
from glmlogit.report.render.layout import TableLayout
from glmlogit.report.tables.content import CountColumns, Counts, Finding, count_cells
from glmlogit.report.tables.outline import Line
from glmlogit.report.tables.panels import Panel, legend

FIGURES = ("estimate", "conf_low", "conf_high", "p_value")


@dataclass(frozen=True)
class Subgroup:
    """`findings` has one entry for each comparison, and `counts` one for each arm."""

    variable: str
    level: str | None
    findings: list[Finding]
    counts: list[Counts]
    p_interaction: float = math.nan


@dataclass(frozen=True)
class Analysis:
    """All that a table or a forest plot says of one variable's ratio in subgroups."""

    splits: list[list[Subgroup]]  # by each variable in turn, after one group of all rows
    panel: Panel  # with the findings of them all
    count_columns: CountColumns
    arms: list[str]  # the reference first; a slope has one, without a name
    comparisons: list[str]  # of each other arm with the reference
    subject: str  # as in "drug (new vs old)"
    outcome: str
    predicted: str  # the outcome or its event, for an axis
    methods: list[str]  # for a table
    captions: list[str]  # for a plot
    notes: list[str]

    @property
    def count_headers(self) -> list[tuple[str, str]]:
        return [(arm, header) for arm in self.arms for header in self.count_columns]


def table(analysis: Analysis) -> tuple[TableLayout, pd.DataFrame]:
    measure, style = analysis.panel.measure, analysis.panel.style
    name = sentence_case(measure.name)
    title = f"{name} of {analysis.outcome} for {analysis.subject}, by subgroup"
    arms, counts = zip(*analysis.count_headers, strict=True)
    interval = f"{measure.heading} ({numbers.ci(style.level)})"
    headers = ["Subgroup", *counts, interval, "p for interaction"]
    notes = [legend([measure], style, ()), " ".join(analysis.methods + analysis.notes)]
    spans = ["", *arms, "", ""] if any(arms) else []
    layout = TableLayout([title], headers, list(lines(analysis)), notes, spans)
    return layout, _frame(analysis)


def lines(analysis: Analysis) -> Iterator[Line]:
    """Yield rows whose cells are each arm's counts, the estimate, and the test of interaction."""
    blank = [""] * len(analysis.count_headers)
    estimate = analysis.panel.estimate
    for groups in analysis.splits:
        first = groups[0]
        if first.level is not None:
            test = numbers.p_value(first.p_interaction)
            yield Line(first.variable, [*blank, "", test], bold=True)
        for group in groups:
            depth = int(group.level is not None)
            label = group.variable if group.level is None else group.level
            counts = [x for arm in group.counts for x in count_cells(analysis.count_columns, arm)]
            found, *others = group.findings
            if not others:
                yield Line(label, [*counts, estimate(found), ""], depth, not depth, finding=found)
                continue
            yield Line(label, [*counts, "", ""], depth, not depth)
            for name, found in zip(analysis.comparisons, group.findings, strict=True):
                yield Line(name, [*blank, estimate(found), ""], depth + 1, finding=found)


def _frame(analysis: Analysis) -> pd.DataFrame:
    """Return a row for each subgroup and comparison, with the counts of both its arms."""
    records = []
    for group in (group for groups in analysis.splits for group in groups):
        reference, *arms = map(asdict, group.counts)
        against = {f"reference_{key}": value for key, value in reference.items()} if arms else {}
        compared = zip(analysis.comparisons, group.findings, arms or [reference], strict=True)
        for name, x, arm in compared:
            place = {"variable": x.variable, "level": x.level, "comparison": name or None}
            figures = {key: getattr(x, key) for key in FIGURES}
            records.append(place | figures | {"p_interaction": group.p_interaction} | arm | against)
    frame = pd.DataFrame(records)
    optional = ["comparison", *frame.loc[:, "events":]]
    return frame.drop(columns=[name for name in optional if frame[name].isna().all()])
