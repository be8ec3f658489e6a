"""The fitted mean along one column, with its band, over the observed means."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from glmlogit.columns import Table
from glmlogit.errors import GlmError, check_count, listing
from glmlogit.families.exponential import Exponential
from glmlogit.formula.names import columns_of
from glmlogit.inference import averages
from glmlogit.inference.calibration import wilson
from glmlogit.inference.coefficients import critical_value
from glmlogit.inference.covariance import covariance
from glmlogit.inference.levers import check_column
from glmlogit.inference.model import Model
from glmlogit.linalg import Array
from glmlogit.report.plots import canvas, captions
from glmlogit.report.plots.observed import (
    Along,
    Observed,
    along,
    amounts,
    held_at,
    levels_of,
    observe,
)
from glmlogit.report.plots.thinning import thin
from glmlogit.report.wording import inside
from glmlogit.sums import Source

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POINTS = 81
FEW_POINTS = 12  # so many can each be averaged over all rows
MAX_ROWS, MAX_CELLS = 20_000, 400_000  # of the rows that each point is averaged over


@dataclass(frozen=True)
class Series:
    """One curve. `fitted` holds the estimate and its two limits at each point."""

    label: str
    fitted: Array
    observed: Observed
    is_sampled: bool


def draw(
    model: Model,
    variable: str,
    by: str | None,
    at: Mapping[str, Any] | None,
    bins: int | None,
    level: float,
    ax: Axes | None,
) -> Axes:
    x, fixed = along(model, variable), held_at(model, at, [variable, by])
    size = max(model.census.rows, sum(model.recipe.outcome.totals))  # trials and counts, too
    bins = int(np.clip(size**0.5 / 2, 4, 20)) if bins is None else bins
    check_count("bins", bins, 1)
    grid = np.linspace(x.low, x.high, POINTS) if x.continuous else np.arange(len(x.levels or ()))
    values = grid.tolist() if x.continuous else list(x.levels or ())
    series = [
        one
        for label, tables in _groups(model, variable, by)
        for one in _series(model, label, tables, x, values, fixed, bins, level)
    ]
    if all(np.isfinite(one.fitted[0]).sum() < min(2, len(grid)) for one in series):
        raise GlmError(
            f"The data don't identify a curve in {variable!r}: it needs an aliased coefficient. "
            "Leave the aliased terms out of the formula."
        )
    ax = canvas.axes(ax, variable, _y_label(model, variable))
    if len(series) == 1:
        _draw_single(ax, model, x, grid, series[0], level)
    else:
        _draw_several(ax, x, grid, series, by or model.outcome_name)
    _set_ticks(ax, x)
    canvas.note(ax, *_notes(model, [variable, by], fixed, series, level))
    return ax


def _groups(model: Model, variable: str, by: str | None) -> Iterator[tuple[str, Source[Table]]]:
    tables = model.data.rows.tables
    if by is None:
        yield "", tables
        return
    check_column(model, by)
    if by == variable:
        raise GlmError(f"by= needs another column than {variable!r}, which the curve runs along.")
    if not model.recipe.outcome.binary:
        raise GlmError(
            f"This {model.family.name} fit already has a curve for each class, so it takes no by=. "
            f"Draw a plot for each group, with at={{{by!r}: ...}}."
        )
    for level in levels_of(tables, by):
        yield str(level), tables.view(partial(averages.of_group, {by: level}))


def _series(
    model: Model,
    label: str,
    tables: Source[Table],
    x: Along,
    values: list[Any],
    fixed: Mapping[str, Any],
    bins: int,
    level: float,
) -> Iterator[Series]:
    """Yield a group's curve, or its curve for each class."""
    columns, averaged, is_sampled = model.recipe.spec.columns, tables, False
    if len(values) > FEW_POINTS:
        rows = thin(tables, columns, min(MAX_ROWS, MAX_CELLS // len(columns)))
        averaged, is_sampled = rows.tables, not rows.is_whole
    population = averages.Population(model, averaged, {}, fixed)
    means = population.average([partial(averages.at_values, model, {x.name: v}) for v in values])
    rates = _shows_rates(model, x.name)
    exposure = population.average([partial(_exposure, model)]).item() if rates else 1
    seen = observe(model, tables, x, bins, rates)
    labels = [label] if model.recipe.outcome.binary else model.recipe.outcome.classes
    for k, name in enumerate(labels):
        fitted = _with_limits(model, means[:, k], level) / exposure
        observed = Observed(seen.position, seen.size, seen.events[k])
        yield Series(str(name), fitted, observed, is_sampled)


def _shows_rates(model: Model, variable: str) -> bool:
    """Return whether the offset is a log exposure, without which counts can't be compared."""
    exposures = columns_of(*model.recipe.spec.offsets)
    is_log_count = model.family.is_poisson and model.family.link_name == "log"
    return is_log_count and bool(exposures) and variable not in exposures


def _exposure(model: Model, table: Table, weight: Array) -> Array:
    return amounts(model, table, rates=True)[0].sum()


def _with_limits(model: Model, averages: Array, level: float) -> Array:
    """Return the means with delta-method limits, made on the link scale to stay in range."""
    mean, gradient, z = averages[:, 0], averages[:, 1:], critical_value(model, level)
    if _reason_for_no_band(model):
        return np.stack([mean, mean * np.nan, mean * np.nan])
    family = model.family
    if not isinstance(family, Exponential):
        family = Exponential("binomial", "logit")
    eta = family.link.link(mean)
    se = np.sqrt(np.einsum("ij,ij->i", gradient @ covariance(model), gradient).clip(0))
    half = z * se / abs(family.mean_gradient(eta))
    return np.vstack([mean, family.mean(family.inside(np.stack([eta - half, eta + half])))])


def _reason_for_no_band(model: Model) -> str:
    if model.penalty:
        return "A ridge fit has no confidence limits."
    return "A separated fit is drawn without limits." if model.estimate.limit else ""


def _draw_fitted(ax: Axes, x: Along, grid: Array, fitted: Array, colour: str, shape: str) -> Any:
    """Draw the estimates with their limits, and return what stands for them in a legend."""
    mean, low, high = fitted
    if x.continuous:
        (line,) = ax.plot(grid, mean, color=colour, linewidth=1.8)
        if np.isnan(low).all():
            return line
        return ax.fill_between(grid, low, high, color=colour, alpha=0.18, linewidth=0), line
    ax.vlines(grid, low, high, color=colour, linewidth=1.8)
    return ax.plot(grid, mean, shape, color=colour, markersize=5)[0]


def _draw_observed(ax: Axes, position: Array, seen: Observed, colour: str, shape: str) -> Any:
    style: dict[str, Any] = {
        "color": colour,
        "markerfacecolor": "white",
        "markersize": 4.5,
        "zorder": 3,
    }
    return ax.plot(position, seen.events / seen.size, shape, **style)[0]


def _draw_single(ax: Axes, model: Model, x: Along, grid: Array, one: Series, level: float) -> None:
    seen, shift = one.observed, 0 if x.continuous else 0.08
    fitted = _draw_fitted(ax, x, grid - shift, one.fitted, canvas.BLUE, "s")
    points = _draw_observed(ax, seen.position + shift, seen, canvas.INK, "o")
    limits = f", {captions.interval(level)}"
    # Wilson's interval takes the observations to be independent trials.
    if has_bars := model.family.name == "binomial" and not model.options.robust:
        low, high = wilson(seen.events, seen.size, level)
        ax.vlines(seen.position + shift, low, high, color=canvas.GREY, linewidth=0.9)
    has_band = not _reason_for_no_band(model)
    entries = [(fitted, "Fitted" + limits * has_band), (points, "Observed" + limits * has_bars)]
    canvas.legend(ax, entries, beside=not x.continuous)


def _draw_several(ax: Axes, x: Along, grid: Array, series: list[Series], title: str) -> None:
    entries, step = [], 0 if x.continuous else 0.6 / len(series)
    for k, one in enumerate(series):
        shift, colour = step * (k - (len(series) - 1) / 2), canvas.colour(k)
        fitted = _draw_fitted(ax, x, grid + shift - step / 6, one.fitted, colour, canvas.marker(k))
        position = one.observed.position + shift + step / 6
        points = _draw_observed(ax, position, one.observed, colour, canvas.marker(k))
        entries.append(((fitted, points) if x.continuous else fitted, one.label))
    canvas.legend(ax, entries, title, beside=len(series) > 2 or not x.continuous)


def _set_ticks(ax: Axes, x: Along) -> None:
    canvas.plain_ticks(ax.yaxis)
    if x.continuous:
        return
    labels = [str(level) for level in x.levels or ()]
    crowded = len(labels) * (max(map(len, labels)) + 1) > 55
    slant: dict[str, Any] = {"rotation": 90, "fontsize": "x-small"} if crowded else {}
    ax.set_xticks(range(len(labels)), labels, **slant, **canvas.LITERAL)
    ax.set_xlim(-0.5, len(labels) - 0.5)


def _y_label(model: Model, variable: str) -> str:
    if not model.recipe.outcome.binary:
        return "Probability of each class"
    if model.family.is_binomial:
        return f"Probability of {captions.event(model)}"
    if not _shows_rates(model, variable):
        return f"Mean of {model.outcome_name}"
    offset, *more = (inside(node, "offset") for node in model.recipe.spec.offsets)
    named = offset.calls("log") and not more
    return f"{model.outcome_name} per unit of {offset.args[0].text if named else 'exposure'}"


def _notes(
    model: Model, varied: list[Any], fixed: Mapping[str, Any], series: list[Series], level: float
) -> Iterator[str]:
    reason = _reason_for_no_band(model)
    if len(series) > 1:
        limits = "" if reason else f", with {captions.interval(level)}"
        yield f"Solid marks are fitted{limits}; open marks are observed."
    columns = columns_of(*model.recipe.spec.formula.variables)
    others = [name for name in columns if name not in (*varied, *fixed)]
    if fixed:
        yield f"Fitted at {captions.settings(fixed)}."
    if others:
        sample = ", in a sample of the rows" * any(one.is_sampled for one in series)
        yield f"Fitted values are averaged over {listing(others, 4, quote=False)}{sample}."
    if fixed or others:
        yield "Observed values are not adjusted."
    yield reason
