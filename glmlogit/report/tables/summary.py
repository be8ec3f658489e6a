"""The summary of a fit: its coefficients, how well it fits, and all that a reader should know."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.report import numbers
from glmlogit.report.render.layout import Row, TableLayout, shortened
from glmlogit.report.tables.content import Measure


@dataclass(frozen=True)
class Summary:
    """`tidy` is a table such as `Estimates.tidy` gives. The arrays follow its rows."""

    title: list[str]
    tidy: pd.DataFrame
    level: float
    statistic: str | None  # "z" or "t", or None to leave that column out
    measure: Measure
    headings: dict[int, str]  # by the position of the first coefficient under each
    terms: Array  # the number of each coefficient's term
    aliased: Array
    removed: Array  # by a lasso
    cutpoints: int  # how many of them end the coefficients
    notes: list[str]


def layout(fit: Summary, max_rows: int | None) -> TableLayout:
    columns = _estimates(fit) | _intervals(fit)
    rows = list(_rows(fit, list(zip(*columns.values(), strict=True))))
    shown = shortened(rows, max_rows)
    more = f"For all {len(fit.tidy):,} coefficients, use summary(max_rows=None) or tidy()."
    notes = fit.notes if shown == rows else [*fit.notes, more]
    return TableLayout(fit.title, ["", *columns], shown, notes)


def _estimates(fit: Summary) -> dict[str, list[str]]:
    """Return the columns of the coefficients and their tests."""
    tidy = fit.tidy
    decimals = 4 if fit.measure.is_ratio else fit.measure.decimals + 1
    reasons = np.where(fit.aliased, "aliased", "undetermined").tolist()
    estimates = zip(tidy["estimate"], reasons, strict=True)
    columns = {"Estimate": [numbers.fixed(x, decimals, 2) or reason for x, reason in estimates]}
    if fit.measure.has_limits:
        columns["Std. error"] = [numbers.fixed(se, decimals, 2) for se in tidy["std_error"]]
        if fit.statistic:
            columns[fit.statistic] = [numbers.statistic(value) for value in tidy["statistic"]]
        columns["p"] = [numbers.p_value(p) for p in tidy["p_value"]]
    return columns


def _intervals(fit: Summary) -> dict[str, list[str]]:
    """Return the columns of the ratios, if there are any, and of the intervals."""
    measure = fit.measure
    values = fit.tidy[["estimate", "conf_low", "conf_high"]].to_numpy()
    if measure.is_ratio:
        values = np.exp(values)
        values[len(values) - fit.cutpoints :] = np.nan  # a cutpoint compares nothing
    decimals = measure.decimals + 1
    shown = [
        numbers.with_limits(x, low, high, decimals, measure.is_ratio) for x, low, high in values
    ]
    columns = {}
    if measure.is_ratio:
        columns[measure.name.capitalize()] = [value for value, _ in shown]
    if measure.has_limits:
        columns[numbers.ci(fit.level)] = [limits for _, limits in shown]
    return columns


def _rows(fit: Summary, cells: list[tuple[str, ...]]) -> Iterator[Row]:
    if fit.removed.all():
        yield Row("No coefficients")
        return
    heading = ""
    for j, name in enumerate(fit.tidy.index.get_level_values("term")):
        if j in fit.headings:
            heading = fit.headings[j]
            yield Row(heading, bold=True, term=heading)
        if not fit.removed[j]:
            yield Row(name, cells[j], indent=1 if heading else 0, term=(heading, fit.terms[j]))
