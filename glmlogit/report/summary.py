"""The summary of a fit: its coefficients, how well it fits, and all that a reader should know."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from glmlogit.errors import listing
from glmlogit.inference import coefficients
from glmlogit.inference.estimates import estimates_of
from glmlogit.model import Model
from glmlogit.report import description, goodness, notes, numbers
from glmlogit.report.caveats import NOT_CONVERGED
from glmlogit.report.description import Description, describe
from glmlogit.report.render.layout import Row, TableLayout, shortened
from glmlogit.report.render.text import plain


def brief(model: Model) -> str:
    """Return a few lines that cost nothing to compute."""
    names = model.names.map(lambda name: name if isinstance(name, str) else f"{name[0]}: {name[1]}")
    pairs = zip(names[~model.removed], model.coefficients[~model.removed], strict=True)
    estimates = [f"{name} {numbers.estimate(value) or 'NaN'}" for name, value in pairs]
    headline = f"{description.kind(model)}: {description.formula(model)}"
    lines = _title(headline, description.size(model), model.estimate.converged)
    lines.append(f"Estimates: {listing(estimates, 6, quote=False)}")
    if model.estimate.limit:
        lines.append("The data are separated: see .separation")
    return "\n".join(map(plain, lines))


def layout(model: Model, level: float, max_rows: int | None) -> tuple[TableLayout, pd.DataFrame]:
    """Return a model's summary, and the numbers in its table."""
    profiled = notes.profiled(model, None)
    tidy = coefficients.tidy(model, level, profiled)
    if notes.is_profiled(model, profiled):  # Wald's statistic would seem to have given p
        statistic = None
    else:
        statistic = "z" if estimates_of(model).df.overall == np.inf else "t"
    fit = describe(model)
    return of_estimates(tidy, statistic, level, fit, goodness.summary_lines(model), max_rows), tidy


def of_estimates(
    tidy: pd.DataFrame,
    statistic: str | None,
    level: float,
    fit: Description,
    statistics: Sequence[str],
    max_rows: int | None,
) -> TableLayout:
    """Return the summary of a table such as `Estimates.tidy` gives.

    `statistic` is "z" or "t", or None to leave that column out.
    """
    columns = _estimates(tidy, statistic, fit) | _intervals(tidy, level, fit)
    rows, terms = _rows(tidy.index, list(zip(*columns.values(), strict=True)), fit)
    shown = shortened(rows, terms, max_rows)
    said = [note.for_analyst for note in fit.notes + fit.caveats if not note.is_in_title]
    lines = [line for line in (*statistics, *said) if line]
    if shown != rows:
        lines.append(f"For all {len(tidy):,} coefficients, use summary(max_rows=None) or tidy().")
    title = _title(f"{fit.kind}: {fit.formula}", fit.size, fit.converged)
    return TableLayout(title, ["", *columns], shown, lines)


def _title(headline: str, size: str, converged: bool) -> list[str]:
    return [headline, size] if converged else [f"WARNING: {NOT_CONVERGED}", headline, size]


def _estimates(tidy: pd.DataFrame, statistic: str | None, fit: Description) -> dict[str, list[str]]:
    """Return the columns of the coefficients and their tests."""

    def written(value: float) -> str:
        if fit.measure.is_ratio:
            return numbers.estimate(value)
        return numbers.fixed(value, fit.measure.decimals + 1, digits=2)

    reasons = np.where(fit.aliased, "aliased", "undetermined").tolist()
    estimates = zip(tidy["estimate"], reasons, strict=True)
    columns = {"Estimate": [written(value) or reason for value, reason in estimates]}
    if fit.measure.has_limits:
        columns["Std. error"] = [written(se) for se in tidy["std_error"]]
        if statistic:
            columns[statistic] = [numbers.statistic(value) for value in tidy["statistic"]]
        columns["p"] = [numbers.p_value(p) for p in tidy["p_value"]]
    return columns


def _intervals(tidy: pd.DataFrame, level: float, fit: Description) -> dict[str, list[str]]:
    """Return the columns of the ratios, if there are any, and of the intervals."""
    measure = fit.measure
    values = tidy[["estimate", "conf_low", "conf_high"]].to_numpy()
    if measure.is_ratio:
        values = np.exp(values)
        values[len(values) - fit.cutpoints :] = np.nan  # a cutpoint compares nothing
    shown = [measure.with_limits(value, low, high, more_decimals=1) for value, low, high in values]
    columns = {}
    if measure.is_ratio:
        columns[measure.name.capitalize()] = [value for value, _ in shown]
    if measure.has_limits:
        columns[f"{numbers.percent(level)} CI"] = [limits for _, limits in shown]
    return columns


def _rows(
    names: pd.Index, cells: list[tuple[str, ...]], fit: Description
) -> tuple[list[Row], list[Hashable]]:
    """Return the rows under their headings, and the term that each belongs to."""
    if len(names) == len(fit.removed):
        return [Row("No coefficients")], [""]
    rows = []
    terms: list[Hashable] = []
    heading = ""
    for j, name in enumerate(names.get_level_values("term")):
        if j in fit.headings:
            heading = fit.headings[j]
            rows.append(Row(heading, bold=True))
            terms.append(heading)
        if j in fit.removed:
            continue
        rows.append(Row(name, cells[j], indent=1 if heading else 0))
        terms.append((heading, fit.terms[j]))
    return rows, terms
