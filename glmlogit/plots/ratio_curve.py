"""The model's ratio along one column, against a reference value, with the test of non-linearity."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns
from glmlogit.effects import averages
from glmlogit.effects.contrasts import interacts
from glmlogit.effects.focal import focal_variable, set_to
from glmlogit.effects.marginal import check_not_exposure
from glmlogit.effects.predictor import LinkScale
from glmlogit.errors import GlmError, check_probability, described, listing, sentence_case
from glmlogit.formula.names import columns_of
from glmlogit.formula.sample import Sample
from glmlogit.inference import linearity, wald
from glmlogit.inference.combinations import is_unbounded
from glmlogit.model import Model
from glmlogit.plots import canvas, curve, forest
from glmlogit.plots.axis import Axis, LogAxis, axis_for, log_shifts
from glmlogit.plots.canvas import Axes
from glmlogit.plots.observed import held_at
from glmlogit.plots.thinning import thin
from glmlogit.report import caveats, description, numbers
from glmlogit.report.wording import Wording

MAX_ROWS = 5_000  # that give the rug and any average
RUG = 200  # marks


def draw(
    model: Model,
    variable: str,
    by: str | None,
    at: Mapping[str, Any] | None,
    reference: Any,
    level: float,
    wording: Wording,
    ax: Axes | None,
    with_caveats: bool = True,
) -> Axes:
    model.check_contrasts("A curve of ratios")
    check_probability("level", level)
    check_not_exposure(model, [focal_variable(model, variable)])
    x = axis_for(model, variable)
    if not x.continuous:
        raise GlmError(f"{variable!r} has levels, not a curve. fit.plot.forest() draws its ratios.")
    fixed = held_at(model, at, [variable, by])
    groups = list(curve.groups_by(model, variable, by))
    if by and not interacts(model, variable, by):
        raise GlmError(f"{variable!r} does not interact with {by!r}, so all groups have one curve.")
    tables = thin(model.population.rows.tables, model.recipe.spec.columns, MAX_ROWS).tables
    seen = tables.concatenated(partial(_positions, x))
    start = _reference(x, model.population.rows.tables, tables, reference)
    # The quantiles put points between the knots, however skewed the column is.
    quantiles = np.quantile(seen, np.linspace(0, 1, curve.POINTS))
    grid = np.unique(np.r_[np.linspace(x.low, x.high, curve.POINTS), quantiles, start])
    columns = columns_of(*model.recipe.spec.formula.variables)
    others = [c for c in columns if c not in (variable, by)]
    averaged = [c for c in others if interacts(model, variable, c) and c not in fixed]
    series = []
    tests = []
    for group in groups:
        population = averages.Population(model, tables, {}, {**group, **fixed})
        population = population if averaged else population.one_row()
        fitted, test = _differences(population, x, grid, start, level)
        series.append((wording.value(by, group[by]) if by else "", fitted))
        if test:
            tests.append(f"{test} where {wording.settings(group)}" if by else test)
    if all(np.isfinite(fitted[0]).sum() < 2 for _, fitted in series):
        raise GlmError(
            f"The data don't identify a curve in {variable!r}: it is aliased or infinite."
        )

    measure = description.measure(model)
    name = f"difference ({measure.scale})" if measure.scale else measure.name
    limits = f" ({numbers.ci(level)})" if measure.has_limits else ""
    y_label = f"{sentence_case(name)} for {wording.predicted(model)}{limits}"
    ax = canvas.axes(ax, x.label(wording), y_label)
    _draw_series(ax, x, grid, series, measure.is_ratio, wording.column(by or ""))
    ax.plot(x.drawn(np.array([start])), [float(measure.is_ratio)], "o", color=canvas.INK, ms=4.5)
    marks = x.drawn(np.quantile(seen, np.linspace(0, 1, min(RUG, len(seen))), method="nearest"))
    edge = ax.get_xaxis_transform()
    ax.plot(marks, np.full(len(marks), 0.012), "|", color=canvas.GREY, alpha=0.5, transform=edge)
    x.set_ticks(ax, wording)
    value = x.values(np.array([start]))[0] if reference is None else reference
    against = f"The reference is {wording.settings({variable: value})}"
    against += ", the median of the rows." if reference is None else "."
    linearity_note = [f"Non-linearity: {'; '.join(tests)}."] if tests else []
    notes = [against, *linearity_note, *_notes(model, fixed, others, averaged, wording)]
    canvas.note(ax, *notes, *(caveats.for_readers(model) if with_caveats else ()))
    return ax


def _positions(x: Axis, table: Columns) -> Array:
    positions = x.positions(table[x.name]) if len(table) else np.zeros(0)
    return positions[np.isfinite(positions)]


def _reference(x: Axis, every: Source[Columns], tables: Source[Columns], reference: Any) -> float:
    """Return the reference's position on the axis: by default, the median's."""
    if reference is None:
        return Sample(every.view(partial(_positions, x))).quantiles([0.5])[0]
    if pd.api.types.is_list_like(reference) or pd.isna(reference):
        raise GlmError(f"reference={described(reference)} must be one value of {x.name!r}.")
    row = next(iter(tables.map(lambda table: table.take(np.arange(1)))))
    column = set_to(row, {x.name: reference})[x.name]
    is_alike = type(column) is type(row[x.name])
    position = float(x.positions(column)[0]) if is_alike else np.nan
    if not np.isfinite(position):
        raise GlmError(f"reference={described(reference)} is not a value that {x.name!r} can have.")
    return position


def _differences(
    population: averages.Population, x: Axis, grid: Array, start: float, level: float
) -> tuple[Array, str]:
    """Return η(grid) − η(start) with its two limits, and the test of non-linearity."""
    model = population.model
    predictor = LinkScale(model).without_offsets()
    values = x.values(np.r_[start, grid])
    changes = population.average([partial(averages.changes, predictor, x.name, values)])[0]
    lines = np.concatenate(changes)
    lines[is_unbounded(model, lines[:, 1:][:, : model.likelihood.size])] = np.nan
    estimate = lines[:, 0]
    gradients = lines[:, 1:]
    half = np.full(len(grid), np.nan)
    test = ""
    if not model.penalty.shrinks:
        half = wald.errors(model, gradients).half_width(level)
        test = _test(model, x, grid, gradients) if np.isfinite(lines).all() else ""
    return np.stack([estimate, estimate - half, estimate + half]), test


def _test(model: Model, x: Axis, grid: Array, gradients: Array) -> str:
    """Test the curve against a straight line in the column, or else against one in its log."""
    values = x.drawn(grid) if isinstance(x, LogAxis) else grid
    shifts = (c for node in model.recipe.spec.formula.variables for c in log_shifts(node, x.name))
    logs = [(", on the log scale", np.log(values + c)) for c in shifts if values[0] + c > 0]
    for scale, positions in [("", values), *logs]:
        found = linearity.test(model, positions, gradients)
        if found and not np.isnan(found[2]):
            return f"{numbers.p_clause(found[2])} (Wald test on {found[0]:g} df{scale})"
    return ""


def _draw_series(
    ax: Axes, x: Axis, grid: Array, series: list[tuple[str, Array]], is_ratio: bool, title: str
) -> None:
    entries = []
    for k, (label, eta) in enumerate(series):
        fitted = np.exp(eta.clip(-50, 50)) if is_ratio else eta
        entries.append((curve.draw_fitted(ax, x, grid, fitted, canvas.colour(k), ""), label))
    ax.axhline(float(is_ratio), **canvas.GUIDE)
    if is_ratio:
        _log_axis(ax, np.hstack([eta for _, eta in series]))
    else:
        canvas.plain_ticks(ax.yaxis, digits=6)
    if len(series) > 1:
        canvas.legend(ax, entries, title, beside=len(series) > 2)


def _log_axis(ax: Axes, fitted: Array) -> None:
    """Set the axis by the estimates. Limits where rows are sparse would flatten the whole curve."""
    estimates = fitted[0][np.isfinite(fitted[0])].clip(-forest.MAX_LOG, forest.MAX_LOG)
    room = max(np.ptp(estimates) / 2, np.log(4))
    shown = fitted[np.isfinite(fitted)].clip(estimates.min() - room, estimates.max() + room)
    low, high = np.exp([shown.min(), shown.max()] + (np.ptp(shown) or 1) * np.array([-0.08, 0.04]))
    ax.set_yscale("log")
    ax.set_ylim(*forest.set_ratio_ticks(ax.yaxis, low, high, np.exp(estimates)))


def _notes(
    model: Model, fixed: Mapping[str, Any], others: list[str], averaged: list[str], wording: Wording
) -> Iterator[str]:
    if others:
        yield f"Adjusted for {listing(list(map(wording.column, others)), 6, quote=False)}."
    if fixed:
        yield f"Fitted at {wording.settings(fixed)}."
    if averaged:
        names = listing(list(map(wording.column, averaged)), 4, quote=False)
        yield f"The curve changes with {names}, and this is its average on the link scale."
    if model.penalty.shrinks:
        yield f"A {model.penalty.label} fit has no confidence limits."
