"""The fitted mean along one column, with its band, over the observed means."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import as_label
from glmlogit.effects import averages
from glmlogit.effects.focal import check_column, focal_variable
from glmlogit.effects.marginal import check_rate
from glmlogit.effects.predictor import predictor_of
from glmlogit.errors import GlmError, check_count, check_probability, listing, with_article
from glmlogit.evaluation.measures import score_limits
from glmlogit.families.links import Link
from glmlogit.formula.names import columns_of
from glmlogit.inference import covariance, wald
from glmlogit.model import Model
from glmlogit.plots import canvas
from glmlogit.plots.axis import Axis, axis_for, values_of
from glmlogit.plots.canvas import Axes
from glmlogit.plots.observed import Observed, counts_observations, held_at, observe
from glmlogit.plots.thinning import thin
from glmlogit.report import meanings, numbers
from glmlogit.report.wording import Wording

POINTS = 81
FEW_POINTS = 12  # a curve with more points is averaged over a sample of the rows
MAX_ROWS = 20_000  # in that sample
MAX_CELLS = 400_000


@dataclass(frozen=True)
class Series:
    """One curve. `fitted` holds the estimate and its two limits at each point."""

    label: str
    fitted: Array
    observed: Observed
    is_sampled: bool

    @property
    def has_limits(self) -> bool:
        return not np.isnan(self.fitted[1]).all()

    def times(self, factor: float) -> "Series":
        observed = replace(self.observed, totals=factor * self.observed.totals)
        return replace(self, fitted=factor * self.fitted, observed=observed)


def draw(
    model: Model,
    variable: str,
    by: str | None,
    at: Mapping[str, Any] | None,
    bins: int | None,
    level: float,
    rate: float,
    wording: Wording,
    ax: Axes | None,
) -> Axes:
    x = axis_for(model, variable)
    _check_rate(model, variable, rate)
    fixed = held_at(model, at, [variable, by])
    bins = _default_bins(model) if bins is None else bins
    check_count("bins", bins, 1)
    grid = np.linspace(x.low, x.high, POINTS) if x.continuous else np.arange(len(x.levels or ()))
    series = [
        one.times(rate or 1)
        for group in groups_by(model, variable, by)
        for one in _series(model, group, x, x.values(grid), fixed, bins, level, wording)
    ]
    if all(np.isfinite(one.fitted[0]).sum() < min(2, len(grid)) for one in series):
        groups = f", or draw it without setting {by!r}" if by else ""
        raise GlmError(
            f"The data don't identify a curve in {variable!r}: it needs an aliased coefficient. "
            f"Leave the aliased terms out of the formula{groups}."
        )
    ax = canvas.axes(ax, x.label(wording), _y_label(model, variable, rate, wording))
    if len(series) == 1:
        _draw_single(ax, model, x, grid, series[0], level)
    else:
        _draw_several(ax, x, grid, series, wording.column(by) if by else wording.outcome(model))
    canvas.plain_ticks(ax.yaxis)
    x.set_ticks(ax, wording)
    canvas.note(ax, *_notes(model, [variable, by], fixed, series, level, wording))
    return ax


def _default_bins(model: Model) -> int:
    """Return half the root of the number of rows, or of trials or events if they are more."""
    counted = sum(model.recipe.outcome.totals) if counts_observations(model) else 0
    return int(np.clip(max(model.row_counts.rows, counted) ** 0.5 / 2, 4, 20))


def groups_by(model: Model, variable: str, by: str | None) -> Iterator[dict[str, Any]]:
    if by is None:
        yield {}
        return
    check_column(model, by)
    if by == variable:
        raise GlmError(f"by= needs another column than {variable!r}, which the curve runs along.")
    if model.recipe.outcome.several_classes:
        raise GlmError(
            f"This {model.family.label} fit already has a curve for each class, so it takes no "
            f"by=. Draw a plot for each group, with at={{{by!r}: ...}}."
        )
    for value in values_of(model.population.rows.tables, focal_variable(model, by)):
        yield {by: value}


def _series(
    model: Model,
    group: Mapping[str, Any],
    x: Axis,
    values: list[Any],
    fixed: Mapping[str, Any],
    bins: int,
    level: float,
    wording: Wording,
) -> Iterator[Series]:
    """Yield a group's curve, or its curve for each class.

    Every row is set to the group, so that the gap between curves is adjusted for other columns.
    """
    tables = model.population.rows.tables
    rates = _shows_rates(model, x.name)
    population = averages.Population(model, tables, {}, {**group, **fixed}, rates)
    curves, is_sampled = _curves(population, x.name, values, level)
    own = {name: as_label(value) for name, value in group.items()}
    seen = observe(model, tables.view(partial(averages.of_group, own)), x, bins, rates)
    outcome = model.recipe.outcome
    labels = [wording.value(name, value) for name, value in own.items()] or [""]
    if outcome.several_classes:
        labels = wording.classes(model)
    for name, fitted, totals in zip(labels, curves, seen.totals, strict=True):
        observed = Observed(seen.position, seen.size, totals)
        yield Series(name, fitted, observed, is_sampled)


def _curves(
    population: averages.Population, name: str, values: list[Any], level: float
) -> tuple[list[Array], bool]:
    """Return each outcome's means with their limits, and whether a sample of the rows gave them."""
    model = population.model
    columns = model.recipe.spec.columns
    if len(values) <= FEW_POINTS:
        return _averaged(population, name, values, level), False
    rows = thin(population.tables, columns, min(MAX_ROWS, MAX_CELLS // len(columns)))
    curves = _averaged(replace(population, tables=rows.tables), name, values, level)
    if rows.is_whole:
        return curves, False
    anchors = [0, len(values) // 2, len(values) - 1]
    exact = _averaged(population, name, [values[i] for i in anchors], level)
    return [_corrected(model, *pair, anchors) for pair in zip(curves, exact, strict=True)], True


def _averaged(
    population: averages.Population, name: str, values: list[Any], level: float
) -> list[Array]:
    model = population.model
    about = [name, *population.at]
    predictor = predictor_of(model)
    if population.by_exposure:
        predictor = predictor.without_offsets()
    means = population.means(predictor, [{name: value} for value in values])
    return [_with_limits(model, outcome, about, level) for outcome in means.swapaxes(0, 1)]


def _corrected(model: Model, sampled: Array, exact: Array, anchors: list[int]) -> Array:
    """Shift a sample's curve and limits, on the link scale, to meet those of all rows.

    With skewed weights or exposures a sample can be far off, but by much the same at every point.
    """
    link = _band_link(model)
    eta = link.link(sampled)
    shifts = link.link(exact) - eta[:, anchors]
    shifts[~np.isfinite(shifts)] = 0
    points = np.arange(eta.shape[1])
    eta += [np.interp(points, anchors, shift) for shift in shifts]
    return np.where(np.isfinite(eta), _means(model, eta), sampled)


def _band_link(model: Model) -> Link:
    """Return the link that keeps a curve in range: the logit, for a class's probability."""
    family = model.family
    return family.link if model.likelihood.has_one_predictor else family.range_link


def _means(model: Model, eta: Array) -> Array:
    """Return the means for rows of η: the estimates, then their limits, which stay in range."""
    link = _band_link(model)
    low, high = model.family.bounds
    return link.inverse(link.on_branch(eta, eta[0]).clip(-np.inf if low is None else low, high))


def _shows_rates(model: Model, variable: str) -> bool:
    """Return whether the offset is a log exposure, without which counts can't be compared."""
    is_exposure = variable in columns_of(*model.recipe.spec.offsets)
    return model.family.takes_exposure and bool(model.recipe.spec.offsets) and not is_exposure


def _check_rate(model: Model, variable: str, rate: float) -> None:
    check_rate(rate)
    is_rate = model.recipe.outcome.rate and not model.recipe.spec.offsets  # weighted by exposure
    if rate and not (is_rate or _shows_rates(model, variable)):
        raise GlmError(
            f"rate={rate} needs a model of counts or amounts with the log link and an exposure, "
            "and a curve along another column than the exposure."
        )


def _with_limits(model: Model, averages: Array, about: list[str], level: float) -> Array:
    """Return the means with delta-method limits, made on the link scale to stay in range."""
    check_probability("level", level)
    mean, gradient = averages[:, 0], averages[:, 1:]
    if _reason_for_no_band(model):
        return np.stack([mean, mean * np.nan, mean * np.nan])
    link = _band_link(model)
    eta = link.link(mean)
    # A falling link has a negative derivative, which keeps the lower limit first.
    half = wald.errors(model, gradient, about).half_width(level) / link.derivative(eta)
    _, low, high = _means(model, np.stack([eta, eta - half, eta + half]))
    return np.stack([mean, low, high])


def _reason_for_no_band(model: Model) -> str:
    if model.penalty.shrinks:
        return f"{with_article(model.penalty.label, 'A')} fit has no confidence limits."
    return "A separated fit is drawn without limits." if model.estimate.limit else ""


def draw_fitted(ax: Axes, x: Axis, grid: Array, fitted: Array, colour: str, shape: str) -> Any:
    """Draw the estimates with their limits, and return what stands for them in a legend."""
    mean, low, high = fitted
    grid = x.drawn(grid)
    if x.continuous:
        (line,) = ax.plot(grid, mean, color=colour, linewidth=1.8)
        if np.isnan(low).all():
            return line
        return ax.fill_between(grid, low, high, color=colour, alpha=0.18, linewidth=0), line
    ax.vlines(grid, low, high, color=colour, linewidth=1.8)
    return ax.plot(grid, mean, shape, color=colour, markersize=5)[0]


def _draw_observed(ax: Axes, position: Array, seen: Observed, colour: str, shape: str) -> Any:
    means = seen.totals / seen.size
    return ax.plot(position, means, shape, color=colour, mfc="white", ms=4.5, zorder=3)[0]


def _draw_single(ax: Axes, model: Model, x: Axis, grid: Array, one: Series, level: float) -> None:
    seen = one.observed
    shift = 0 if x.continuous else 0.08
    position = x.drawn(seen.position + shift)
    fitted = draw_fitted(ax, x, grid - shift, one.fitted, canvas.BLUE, "s")
    points = _draw_observed(ax, position, seen, canvas.INK, "o")
    limits = f", {numbers.ci(level)}"
    has_bars = _has_independent_trials(model)
    if has_bars:
        low, high = score_limits(seen.totals, seen.size, level=level) / seen.size
        ax.vlines(position, low, high, color=canvas.GREY, linewidth=0.9)
    entries = [
        (fitted, f"Fitted{limits}" if one.has_limits else "Fitted"),
        (points, f"Observed{limits}" if has_bars else "Observed"),
    ]
    canvas.legend(ax, entries, beside=not x.continuous)


def _has_independent_trials(model: Model) -> bool:
    """Return whether Wilson's interval holds for the observed proportions."""
    family = model.family
    is_binomial = family.predicts_probability and family.has_likelihood
    return is_binomial and covariance.kind_of(model).trusts_likelihood


def _draw_several(ax: Axes, x: Axis, grid: Array, series: list[Series], title: str) -> None:
    entries = []
    step = 0 if x.continuous else 0.6 / len(series)
    for k, one in enumerate(series):
        shift = step * (k - (len(series) - 1) / 2)
        colour = canvas.colour(k)
        fitted = draw_fitted(ax, x, grid + shift - step / 6, one.fitted, colour, canvas.marker(k))
        position = x.drawn(one.observed.position + shift + step / 6)
        points = _draw_observed(ax, position, one.observed, colour, canvas.marker(k))
        entries.append(((fitted, points) if x.continuous else fitted, one.label))
    canvas.legend(ax, entries, title, beside=len(series) > 2 or not x.continuous)


def _y_label(model: Model, variable: str, rate: float, wording: Wording) -> str:
    if model.recipe.outcome.several_classes:
        return "Probability of each class"
    if model.family.predicts_probability:
        return f"Probability of {wording.predicted(model)}"
    if rate or _shows_rates(model, variable):
        return f"{wording.outcome(model)} {wording.per_exposure(model, rate)}"
    return f"Mean of {wording.outcome(model)}"


def _notes(
    model: Model,
    varied: list[Any],
    fixed: Mapping[str, Any],
    series: list[Series],
    level: float,
    wording: Wording,
) -> Iterator[str]:
    if len(series) > 1:
        limits = f", with {numbers.ci(level)}" if any(one.has_limits for one in series) else ""
        yield f"Solid marks are fitted{limits}; open marks are observed."
    formula = model.recipe.spec.formula
    absorbed = [name for factor in formula.absorbed for name in factor]
    columns = dict.fromkeys([*absorbed, *columns_of(*formula.variables)])
    others = [wording.column(name) for name in columns if name not in (*varied, *fixed)]
    if fixed:
        yield f"Fitted at {wording.settings(fixed)}."
    if others:
        sample = ", in a sample of the rows" if any(one.is_sampled for one in series) else ""
        alike = ", alike for every group" if varied[1] else ""
        yield f"Fitted values are averaged over {listing(others, 4, quote=False)}{sample}{alike}."
    if formula.random:
        yield "Fitted values are averaged over the random effects."
    if absorbed and model.options.cluster and any(one.has_limits for one in series):
        yield meanings.ABSORBED
    if fixed or others:
        yield "Observed values are not adjusted."
    if gaps := [one.label for one in series if one.label and np.isnan(one.fitted[0]).all()]:
        yield f"The data don't identify an adjusted curve for {listing(gaps, quote=False)}."
    if reason := _reason_for_no_band(model):
        yield reason
