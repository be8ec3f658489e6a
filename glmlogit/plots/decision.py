"""Which class is predicted where, in the plane of two columns, over the rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmlogit import ensembles
from glmlogit.compute.linalg import Array
from glmlogit.design.prepare import FitData
from glmlogit.effects import prediction
from glmlogit.effects.focal import check_column
from glmlogit.ensembles import Ensemble
from glmlogit.errors import GlmError, check_probability
from glmlogit.model import Model
from glmlogit.plots import canvas
from glmlogit.plots.canvas import Axes
from glmlogit.plots.observed import held_at
from glmlogit.plots.thinning import Thinned, thin
from glmlogit.report.wording import Wording

MAX_POINTS = 10_000
SIDE = 300  # points on each side of the grid
MAX_CELLS = 5_000_000  # in the grid's data, so a model of many columns gets a coarser grid
SIZE = (6.6, 4.2)
TINT = 0.13
LEAST_KNOWN = 0.05  # share of the grid; with an aliased column, only a line has predictions
NAMED = 4  # of the columns that are held, in the note
DASHES = ("-", "--", ":", "-.")
# A warning would count the points of the grid as if they were the user's rows.
ON_GRID = prediction.Gaps(warns=False)


@dataclass(frozen=True)
class Plane:
    """A grid over two columns with the others held, and the rows to draw on it."""

    x: str
    y: str
    xs: Array
    ys: Array
    held: dict[str, Any]
    rows: Thinned
    classes: Sequence[Any]
    counts: Array  # each row's observations in each class

    @property
    def is_weighted(self) -> bool:
        return bool(np.ptp(self.counts[self.counts > 0]))

    def evaluate(self, function: Callable[[pd.DataFrame], Any]) -> Array:
        x, y = np.meshgrid(self.xs, self.ys)
        grid = pd.DataFrame({self.x: x.ravel(), self.y: y.ravel(), **self.held})
        values = np.reshape(np.asarray(function(grid), float), x.shape)
        if np.mean(~np.isnan(values)) < LEAST_KNOWN:
            raise GlmError(
                f"The data don't identify predictions over {self.x!r} and {self.y!r}: they need an "
                "aliased coefficient. Leave the aliased terms out of the formula."
            )
        return values


def of_model(
    model: Model,
    x: str,
    y: str,
    threshold: float | Sequence[float],
    at: Mapping[str, Any] | None,
    wording: Wording,
    ax: Axes | None,
) -> Axes:
    outcome = model.recipe.outcome
    if outcome.several_classes:
        plane = _plane(model, model.data, x, y, at)
        return _regions(plane, partial(prediction.predict, model), model.outcome_name, wording, ax)
    link = model.binomial("A decision plot").link
    thresholds = np.atleast_1d(threshold).tolist()
    for p in thresholds or [threshold]:
        check_probability("threshold", p)
    plane = _plane(model, model.data, x, y, at)
    eta = plane.evaluate(lambda grid: prediction.predict(model, grid, "link", gaps=ON_GRID))
    cuts = link.link(np.array(thresholds))

    event = wording.predicted(model)
    names = wording.classes(model) if outcome.has_labels else [f"not {event}", event]
    ax = _shaded(plane, np.where(np.isnan(eta), np.nan, eta > cuts[0]), wording, ax)
    entries = _points(ax, plane, names)
    for k, (p, cut) in enumerate(zip(thresholds, cuts, strict=True)):
        label = f"p = {p:g}" + ("" if np.nanmin(eta) < cut < np.nanmax(eta) else " (out of view)")
        height = _blurred(eta > cut) if np.isinf(eta).any() else eta - cut
        entries.append((_boundary(ax, plane, height, DASHES[k % len(DASHES)]), label))
    canvas.legend(ax, entries, wording.outcome(model) if outcome.has_labels else "", beside=True)
    return ax


def of_ensemble(
    fits: Ensemble, x: str, y: str, at: Mapping[str, Any] | None, wording: Wording, ax: Axes | None
) -> Axes:
    first = next(iter(fits.models.values()))
    plane = _plane(first, fits.prepared, x, y, at)
    return _regions(plane, partial(ensembles.predict, fits), first.outcome_name, wording, ax)


def _regions(plane: Plane, predict: Any, outcome: str, wording: Wording, ax: Axes | None) -> Axes:
    numbers = {label: k for k, label in enumerate(plane.classes)}
    winner = plane.evaluate(lambda grid: predict(grid, "class", gaps=ON_GRID).map(numbers))
    ax = _shaded(plane, winner, wording, ax)
    for k in numbers.values():
        _boundary(ax, plane, _blurred(winner == k), "-").set(color=canvas.GREY, linewidth=0.6)
    entries = _points(ax, plane, [wording.value(outcome, name) for name in plane.classes])
    canvas.legend(ax, entries, wording.column(outcome), beside=True)
    return ax


def _plane(model: Model, data: FitData, x: str, y: str, at: Mapping[str, Any] | None) -> Plane:
    recipe = data.recipe
    for name in x, y:
        check_column(model, name)
    if x == y:
        raise GlmError(f"A decision plot needs two different columns, not {x!r} twice.")
    fixed = dict(held_at(model, at, [x, y]))
    sample = thin(data.rows.tables, recipe.spec.columns, MAX_POINTS)
    for name in x, y:
        if sample.frame[name].dtype != float:
            raise GlmError(
                f"A decision plot needs two columns of numbers, and {name!r} is not one. Try "
                f"fit.plot.curve(..., by={name!r})."
            )
    classes = recipe.outcome.classes
    responses = sample.tables.map(partial(recipe.outcome.response, recipe.spec))
    counts = np.hstack([response.class_counts(len(classes)) for response in responses])
    others = [name for name in recipe.predictor_columns if name not in (x, y)]
    held = {name: _typical(sample.frame[name], counts.sum(axis=0)) for name in others} | fixed
    side = min(SIDE, int((MAX_CELLS / (len(held) + 2)) ** 0.5))
    xs, ys = (_steps(sample.frame[name].to_numpy(), side) for name in (x, y))
    return Plane(x, y, xs, ys, held, sample, classes, counts)


def _steps(values: Array, count: int) -> Array:
    """Return even steps over the values, and no further: a term such as log(x) may end there."""
    values = values[np.isfinite(values)]
    low, high = values.min(), values.max()
    return np.linspace(low, high, count) if low < high else low + np.linspace(-0.5, 0.5, count)


def _typical(column: pd.Series, weight: Array) -> Any:
    """Return the median of numbers or dates, or the commonest level."""
    totals = pd.Series(weight).groupby(column, observed=True).sum()
    if column.dtype.kind in "fMm":
        return (totals.cumsum() >= totals.sum() / 2).idxmax()
    return totals.idxmax()


def _shaded(plane: Plane, winner: Array, wording: Wording, ax: Axes | None) -> Axes:
    """Return Axes on which each point of the grid has the tint of its predicted class."""
    ax = canvas.axes(ax, wording.column(plane.x), wording.column(plane.y), SIZE)

    from matplotlib.colors import ListedColormap

    classes = len(plane.classes)
    ax.imshow(
        winner,
        ListedColormap([canvas.colour(k) for k in range(classes)]),
        vmin=-0.5,
        vmax=classes - 0.5,
        alpha=TINT,
        extent=(plane.xs[0], plane.xs[-1], plane.ys[0], plane.ys[-1]),
        origin="lower",
        aspect="auto",
        interpolation="nearest",
    )
    ax.set(xlim=plane.xs[[0, -1]], ylim=plane.ys[[0, -1]])
    ax.spines[["left", "bottom"]].set_position(("outward", 5))
    canvas.note(ax, *_notes(plane, wording))
    return ax


def _blurred(region: Array) -> Array:
    """Return a smoothed indicator less 1/2, whose contour at 0 is the region's edge."""
    from scipy.ndimage import gaussian_filter

    return gaussian_filter(region - 0.5, 1.2, mode="nearest")


def _boundary(ax: Axes, plane: Plane, height: Array, dashes: str) -> Any:
    """Draw the contour at 0 as one ordinary line, which a legend can show."""
    from contourpy import contour_generator

    pieces: Any = contour_generator(plane.xs, plane.ys, height, line_type="Separate").lines(0)
    gap = np.full((1, 2), np.nan)
    x, y = np.vstack([gap, *(part for piece in pieces for part in (piece, gap))]).T
    return ax.plot(x, y, linestyle=dashes, color=canvas.INK, linewidth=1.4, zorder=4)[0]


def _points(ax: Axes, plane: Plane, classes: Sequence[Any]) -> list[canvas.Entry]:
    """Draw the rows of each class, the rarer classes on top, with areas that follow the counts."""
    x, y = (plane.rows.frame[name].to_numpy() for name in (plane.x, plane.y))
    area = np.clip(700 / len(x) ** 0.5, 5, 24) * (5 if plane.is_weighted else 1)
    entries = []
    for k, counts in enumerate(plane.counts):
        style: dict[str, Any] = {"color": canvas.colour(k), "marker": canvas.marker(k)}
        rows = counts > 0
        ax.scatter(
            x[rows],
            y[rows],
            area * counts[rows] / plane.counts.max(),
            alpha=0.35 if rows.sum() > 2_000 else 0.75,
            linewidths=0,
            zorder=3 - counts.sum() / plane.counts.sum(),
            clip_on=False,
            rasterized=len(x) > 1_000,
            **style,
        )
        entries.append((ax.plot([], [], linestyle="", markersize=5, **style)[0], str(classes[k])))
    return entries


def _notes(plane: Plane, wording: Wording) -> Iterator[str]:
    named = dict(list(plane.held.items())[:NAMED])
    unnamed = len(plane.held) - len(named)
    where = f" at {wording.settings(named)}" if named else ""
    more = f", with {unnamed:,} more held fixed" if unnamed else ""
    yield f"Shading shows the predicted class{where}{more}."
    if not plane.rows.is_whole:
        yield f"The points are {plane.rows}."
    if plane.is_weighted:
        yield "Areas follow the counts."
