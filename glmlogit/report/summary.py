"""The summary of a fit: its coefficients, how well it fits, and all that a reader should know."""

import math
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.effects.comparisons.sections import shown_profiles
from glmlogit.errors import having, listing
from glmlogit.inference import anova, coefficients, statistics, wald
from glmlogit.model import Model
from glmlogit.report import caveats, numbers, phrases
from glmlogit.report.render.layout import Row, TableLayout, shortened
from glmlogit.report.render.text import plain

UNEVEN_RANGES = 20  # a column so much narrower than another is penalised 400 times as hard


def brief(model: Model) -> str:
    """Return a few lines that cost nothing to compute."""
    names = model.names.map(lambda name: name if isinstance(name, str) else f"{name[0]}: {name[1]}")
    pairs = zip(names, model.coefficients, strict=True)
    estimates = [f"{name} {numbers.estimate(value) or 'NaN'}" for name, value in pairs]
    lines = [*_title(model), f"Estimates: {listing(estimates, 6, quote=False)}"]
    if model.estimate.limit:
        lines.append("The data are separated: see .separation")
    return "\n".join(map(plain, lines))


def layout(model: Model, level: float, max_rows: int | None) -> tuple[TableLayout, pd.DataFrame]:
    profiled = shown_profiles(model)
    tidy = coefficients.tidy(model, level, profiled)
    columns = _columns(model, tidy, level, profiled)
    rows, terms = _rows(model, list(zip(*columns.values(), strict=True)))
    shown = shortened(rows, terms, max_rows)
    notes = [*_goodness(model), *_references(model), *_method(model, profiled), *_cautions(model)]
    if shown != rows:
        notes.append(f"For all {len(tidy):,} coefficients, use summary(max_rows=None) or tidy().")
    return TableLayout(_title(model), ["", *columns], shown, notes), tidy


def _title(model: Model) -> list[str]:
    alarm = [] if model.estimate.converged else [f"WARNING: {phrases.NOT_CONVERGED}"]
    return [*alarm, phrases.headline(model), phrases.size(model)]


def _columns(
    model: Model, tidy: pd.DataFrame, level: float, profiled: Array
) -> dict[str, list[str]]:
    absent = np.where(model.aliased, "aliased", "undetermined").tolist()
    estimates = zip(tidy["estimate"], absent, strict=True)
    columns = {"Estimate": [numbers.estimate(value) or why for value, why in estimates]}
    if not model.penalty:
        letter = "z" if wald.wald_df(model) == np.inf else "t"
        columns["Std. error"] = [numbers.estimate(se) for se in tidy["std_error"]]
        if not phrases.is_profiled(model, profiled):  # or Wald's z would seem to have given p
            columns[letter] = [numbers.statistic(value) for value in tidy["statistic"]]
        columns["p"] = [numbers.p_value(p) for p in tidy["p_value"]]
    ratio = coefficients.ratio_name(model)
    values = tidy[["estimate", "conf_low", "conf_high"]].to_numpy(copy=True)
    if ratio:
        # A cutpoint compares nothing, so it has no ratio.
        values[(model.term_of_coefficient < 0) & (model.family.name == "ordinal")] = np.nan
        values = np.exp(values)
    shown = [numbers.with_limits(x, a, b, 3 if ratio else 4, bool(ratio)) for x, a, b in values]
    if ratio:
        columns[ratio.replace("_", " ").capitalize()] = [value for value, _ in shown]
    if not model.penalty:
        columns[f"{numbers.percent(level)} CI"] = [limits for _, limits in shown]
    return columns


def _rows(model: Model, cells: list[tuple[str, ...]]) -> tuple[list[Row], list[Any]]:
    """Return the rows, under a heading for each class or for the cutpoints, and their terms."""
    width = len(model.recipe.coding.names)
    headings = {k * width: contest for k, contest in enumerate(phrases.contests(model))}
    if model.family.name == "ordinal":
        headings = {width - 1: "Cutpoints"}
    rows, terms, section = [], list[Any](), ""
    for j, name in enumerate(model.names.get_level_values("term")):
        if j in headings:
            section = headings[j]
            rows.append(Row(section, bold=True))
            terms.append(section)
        rows.append(Row(name, cells[j], indent=int(bool(section))))
        terms.append((section, model.term_of_coefficient[j]))
    return (rows, terms) if rows else ([Row("No coefficients")], [""])


def _goodness(model: Model) -> list[str]:
    def on_df(deviance: float, df: float) -> str:
        return numbers.statistic(deviance) + (
            "" if math.isnan(df) else f" on {numbers.count(df)} df"
        )

    fitted = on_df(statistics.deviance(model), statistics.df_residual(model))
    null = on_df(statistics.null_deviance(model), statistics.df_null(model))
    aic = numbers.statistic(statistics.aic(model))
    return [f"Deviance {fitted} (null: {null})" + f"; AIC {aic}" * bool(aic), *_overall_test(model)]


def _overall_test(model: Model) -> list[str]:
    test = anova.against_null(model)
    if test is None or math.isnan(test[2]):
        return []
    df, statistic, p = test
    name, scale, dfs = "Likelihood-ratio", "chi-square", numbers.count(df)
    if model.options.robust:
        name = "Wald"
    elif model.firth:
        name = "Penalised LR"
    elif model.family.estimates_dispersion:
        name = "F"
    if (denominator := anova.null_denominator(model)) < np.inf:
        scale, dfs = "F", f"{dfs} and {numbers.count(denominator)}"
    return [
        f"{name} test against the null model: {scale} {numbers.statistic(statistic)} on {dfs} df, "
        + numbers.p_clause(p)
    ]


def _references(model: Model) -> list[str]:
    coding = model.recipe.coding
    compared = sorted({v for _, product in coding.products for v, reduced in product if reduced})
    variables = [coding.variables[v] for v in compared]
    levels = [having(x.name, x.reference) for x in variables if x.reference is not None]
    note = f"Reference level{'s' * (len(levels) > 1)}: {listing(levels, 12, quote=False)}."
    return [note] * bool(levels) + phrases.order(model)


def _method(model: Model, profiled: Array) -> list[str]:
    notes = [*phrases.offset(model), *phrases.dropped(model)]
    notes += [*phrases.errors(model), *phrases.ridge(model)]
    if model.penalty:
        return [*notes, *_uneven_penalty(model), "For intervals, use bootstrap()."]
    if model.firth:
        notes.append("Firth's penalty keeps the estimates finite, and lessens their bias.")
    if model.firth or model.options.robust or model.estimate.limit:
        notes.append(phrases.intervals(model, profiled))
    return notes + phrases.skipped(model, profiled, "tidy()")


def _uneven_penalty(model: Model) -> list[str]:
    design, dense = model.design, model.design.layout.dense_raw
    constant = dense[design.raw_extent[dense] <= 1e-6 * abs(design.centre)]
    ranges = np.delete(design.raw_extent, [*constant, *[0] * design.layout.intercept])
    nodes = model.recipe.spec.formula.variables
    if model.options.standardize or all(node.calls("scale", "standardize") for node in nodes):
        return []
    if not len(ranges) or ranges.max() < UNEVEN_RANGES * ranges.min():
        return []
    return [
        "The penalty acts on the columns in their own units. Their ranges differ widely, so the "
        "narrow ones are shrunk most; standardize=True evens that out."
    ]


def _cautions(model: Model) -> list[str]:
    """Return the caveats, but for the one that heads the summary."""
    return [c.for_analyst for c in caveats.of(model) if c.for_reader != phrases.NOT_CONVERGED]
