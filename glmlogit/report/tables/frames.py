"""A frame of numbers as a paper's table, with each estimate beside its interval."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.report import numbers
from glmlogit.report.render.layout import Row, TableLayout
from glmlogit.report.tables.content import Finding, Measure, Place
from glmlogit.report.tables.panels import EXPLANATIONS, Panel
from glmlogit.report.tables.style import Style

LIMITS = ["conf_low", "conf_high"]
BESIDE_ESTIMATE = ["std_error", "statistic", *LIMITS]  # an interval takes the place of these
STATISTICS = ("statistic", "deviance", "aic", "bic")
SMALL = 0.01  # three decimals would show only one digit of less
NEGLIGIBLE = 1e-4  # of 1, or of a column's largest number if that is less
ROUNDING = 1e-9


@dataclass(frozen=True)
class Words:
    """All the text of a frame's table. Each of `rows` has a label for each level of the index."""

    title: str
    stub: str
    rows: Sequence[Sequence[str]]
    heading: Callable[[Hashable], str]  # of a column
    notes: Sequence[str]
    level: float | None  # of the intervals, if it is known
    is_ratio: bool
    if_missing: str  # the kind of finding that a missing estimate is, if that is known


def layout(frame: pd.DataFrame, words: Words, digits: int | None) -> TableLayout:
    estimate = _estimate_column(frame)
    interval = "CI" if words.level is None else numbers.ci(words.level)
    headers = [words.stub]
    columns = []
    legend = []
    for name, values in frame.items():
        if name == estimate:
            has_limits = frame[LIMITS].notna().any(axis=None)
            headers.append(words.heading(name) + (f" ({interval})" if has_limits else ""))
            columns.append(_with_limits(frame[[name, *LIMITS]], words, digits))
            legend += ["CI = confidence interval."] if has_limits else []
            legend += (
                [EXPLANATIONS[words.if_missing]] if values.hasnans and words.if_missing else []
            )
        elif values.notna().any() and not (estimate and name in BESIDE_ESTIMATE):
            headers.append(words.heading(name))
            columns.append(_cells(name, values.to_numpy(float, na_value=np.nan), digits))
    rows = list(_rows(words.rows, list(zip(*columns, strict=True))))
    notes = [" ".join(paragraph) for paragraph in (legend, words.notes) if paragraph]
    spans = ["", *[str(frame.columns.name)] * len(columns)] if frame.columns.name else []
    return TableLayout([words.title], headers, rows, notes, spans)


def _estimate_column(frame: pd.DataFrame) -> Hashable:
    """Return the column that the limits belong to: the last before them that is not about it."""
    if not set(LIMITS) <= set(frame):
        return None
    before = frame.columns[: list(frame).index("conf_low")]
    return next((x for x in before[::-1] if x not in (*BESIDE_ESTIMATE, "p_value")), None)


def _with_limits(figures: pd.DataFrame, words: Words, digits: int | None) -> list[str]:
    values = figures.to_numpy(float, na_value=np.nan)
    decimals = 2 if words.is_ratio else _decimals(values[:, 0])
    findings = {
        Place("", frozenset(), frozenset([i])): Finding("", None, "estimate").with_figures(
            [*row, np.nan, np.nan], words.if_missing
        )
        for i, row in enumerate(values.tolist())
    }
    panel = Panel(
        Measure("", "", "", words.is_ratio, True, decimals), Style(digits=digits), findings
    )
    return list(map(panel.estimate, findings.values()))


def _cells(name: Hashable, values: Array, digits: int | None) -> list[str]:
    finite = values[np.isfinite(values)]
    if name == "p_value":
        return list(map(numbers.p_value, values))
    if np.allclose(finite, finite.round(), rtol=ROUNDING, atol=0):
        return [numbers.count(x) if np.isfinite(x) else numbers.fixed(x, 0) for x in values]
    if name in STATISTICS and digits is None:
        return list(map(numbers.statistic, values))
    values = np.where(abs(values) < NEGLIGIBLE * min(abs(finite).max(), 1), 0, values)
    decimals = _decimals(values) if digits is None else digits
    return [
        f"{x:#.2g}" if digits is None and 0 < abs(x) < SMALL else numbers.in_column(x, decimals)
        for x in values
    ]


def _decimals(values: Array) -> int:
    """Return the decimals that give the least of the values three digits, but at most three."""
    least = abs(values[np.isfinite(values) & (values != 0)]).min(initial=100)
    return int(np.clip(2 - np.floor(np.log10(least)), 0, 3))


def _rows(labels: Sequence[Sequence[str]], cells: Sequence[Sequence[str]]) -> Iterator[Row]:
    """Yield the rows, under a heading wherever an outer level of the index changes."""
    above: Sequence[str] = ()
    for (*outer, label), row in zip(labels, cells, strict=True):
        for depth, heading in enumerate(outer):
            if outer[: depth + 1] != above[: depth + 1]:
                yield Row(heading, indent=depth)
        yield Row(label, row, indent=len(outer))
        above = outer
