"""How well the probabilities rank the rows (ROC), and how true they are (calibration)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.evaluation import smoothing
from glmlogit.evaluation.calibration import calibration as calibration_table
from glmlogit.evaluation.calibration import judged_risks, table_of_risks
from glmlogit.evaluation.ranking import Ranking
from glmlogit.evaluation.roc import roc as roc_curve
from glmlogit.model import Model
from glmlogit.plots import canvas, captions
from glmlogit.report.wording import Wording

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SQUARE = (4.6, 4.6)
MARGIN = 1.02
BARS = 50
BAR_HEIGHT = 0.08  # of the Axes
RESOLUTION = 1_000  # steps along each axis, which is finer than print


def roc(
    model: Model, data: Any, level: float, label: str | None, wording: Wording, ax: Axes | None
) -> Axes:
    model.binomial("An ROC curve")
    found = roc_curve(model, data, level)
    x = 1 - found.curve["specificity"].to_numpy()
    y = found.curve["sensitivity"].to_numpy()
    ax = canvas.axes(
        ax, "1 − specificity", f"Sensitivity for {captions.event(model, wording)}", SQUARE
    )
    ax.plot([0, 1], [0, 1], **canvas.GUIDE)
    corners = _visible(x + y)
    limits = f"{captions.interval(level)} {found.conf_low:.3f} to {found.conf_high:.3f}"
    area = f"AUC {found.auc:.3f} ({limits})"
    style = canvas.next_overlay(ax, "roc", area if label is None else f"{label}: {area}")
    ax.plot(x[corners], y[corners], linewidth=1.8, **style)
    canvas.legend(ax, canvas.overlaid(ax, "roc"))
    if len(canvas.overlaid(ax, "roc")) == 1:  # a second note would cover the first
        canvas.note(ax, *_of_fitted_rows(model, data))
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    return ax


def _of_fitted_rows(model: Model, data: Any) -> list[str]:
    return model.caption("fitted values") if data is None else []


def _visible(distance: Array) -> Array:
    """Mark the points on both sides of each step that is large enough to see."""
    moved = np.diff(np.floor(distance * RESOLUTION)) != 0
    return np.r_[True, moved] | np.r_[moved, True]


def calibration(
    model: Model,
    data: Any,
    bins: int,
    smooth: bool,
    label: str | None,
    wording: Wording,
    ax: Axes | None,
) -> Axes:
    if model.recipe.outcome.several_classes:
        return _of_classes(model, data, bins, label, wording, ax)
    model.single("A calibration plot")
    if not model.family.predicts_probability:
        return _of_amounts(model, data, bins, label, wording, ax)
    ranking, dependence = judged_risks(model, data)
    table = table_of_risks(ranking, dependence, bins)
    x_label = f"Predicted probability of {captions.event(model, wording)}"
    ax = canvas.axes(ax, x_label, "Observed proportion", SQUARE)
    curve = smoothing.smooth_calibration(ranking) if smooth else np.zeros((2, 0))
    top = min(
        1.0, 1.05 * max(table[["predicted", "conf_high"]].to_numpy().max(), curve.max(initial=0))
    )
    if canvas.overlaid(ax, "calibration"):
        top = max(top, ax.get_xlim()[1] / MARGIN)
    (ideal,) = ax.plot([0, top], [0, top], **canvas.GUIDE)
    colour = _points(ax, table, label or "Observed")
    entries = canvas.overlaid(ax, "calibration")
    if curve.size:
        (line,) = ax.plot(*curve, color=colour, linewidth=1.4)
        entries += [(line, "Smooth curve")] if len(entries) == 1 else []
    canvas.legend(ax, [*entries, (ideal, "Ideal")])
    low = -0.02 * top
    notes = _of_fitted_rows(model, data)
    is_crowded = table["predicted"].median() < top / 20  # into the corner, by rare events
    if is_root := is_crowded or ax.get_xscale() == "function":
        _square_root_axes(ax, top)
        notes.append("Both axes are on a square-root scale.")
        low = -(0.02**2) * top
    if smooth:
        _spread(ax, ranking, np.linspace(0, 1, BARS + 1) ** (2 if is_root else 1), top, colour)
        notes.append("The bars at the foot show the spread of the predictions.")
    for earlier in list(ax.texts):
        if earlier.get_gid() == "calibration-note":
            earlier.remove()
    canvas.note(ax, *notes)
    if notes:
        ax.texts[-1].set_gid("calibration-note")
    ax.set(xlim=(low, MARGIN * top), ylim=(low, MARGIN * top), aspect="equal")
    return ax


def _points(ax: Axes, table: pd.DataFrame, name: str) -> str:
    """Draw the bins with their limits, and return their colour."""
    style = canvas.next_overlay(ax, "calibration", f"{name}, {captions.interval(0.95)}")
    ax.vlines(table["predicted"], table["conf_low"], table["conf_high"], style["color"], lw=1)
    ax.plot(table["predicted"], table["observed"], "o", ms=4.5, **style)
    return str(style["color"])


def _spread(ax: Axes, ranking: Ranking, shares: Array, top: float, colour: str) -> None:
    """Draw a histogram of the predictions along the foot. The last bar takes any beyond it."""
    counts, edges = np.histogram(
        ranking.p.clip(0, top), top * shares, weights=ranking.totals.sum(axis=0)
    )
    heights = BAR_HEIGHT * counts / counts.max()
    place = ax.get_xaxis_transform()
    ax.stairs(heights, edges, fill=True, color=colour, alpha=0.3, transform=place, gid="spread")


def _of_classes(
    model: Model, data: Any, bins: int, label: str | None, wording: Wording, ax: Axes | None
) -> Axes:
    table = calibration_table(model, data, bins)
    x_label = f"Predicted probability of each class of {wording.outcome(model)}"
    ax = canvas.axes(ax, x_label, "Observed proportion", SQUARE)
    for level, name in zip(model.recipe.outcome.classes, wording.classes(model), strict=True):
        _points(ax, table.xs(level), name if label is None else f"{label}: {name}")
    return _with_diagonal(ax, 0, 1)


def _of_amounts(
    model: Model, data: Any, bins: int, label: str | None, wording: Wording, ax: Axes | None
) -> Axes:
    table = calibration_table(model, data, bins)
    what = wording.outcome(model) + (" per unit of exposure" if "exposure" in table else "")
    ax = canvas.axes(ax, f"Predicted mean of {what}", "Observed mean", SQUARE)
    _points(ax, table, label or "Observed")
    corners = ax.dataLim.get_points()
    return _with_diagonal(ax, corners.min(), corners.max())


def _with_diagonal(ax: Axes, low: float, high: float) -> Axes:
    (ideal,) = ax.plot([low, high], [low, high], **canvas.GUIDE)
    canvas.legend(ax, [*canvas.overlaid(ax, "calibration"), (ideal, "Ideal")])
    margin = (MARGIN - 1) * (high - low or 1)
    limits = low - margin, high + margin
    ax.set(xlim=limits, ylim=limits, aspect="equal")
    return ax


def _square_root_axes(ax: Axes, top: float) -> None:
    functions = lambda p: np.sign(p) * abs(p) ** 0.5, lambda root: root * abs(root)
    ticks = [float(f"{top * share**2:.1g}") for share in (0, 0.2, 0.4, 0.6, 0.8, 0.97)]
    ax.set_xscale("function", functions=functions)
    ax.set_yscale("function", functions=functions)
    for axis in ax.xaxis, ax.yaxis:
        axis.set_ticks(ticks)
        canvas.plain_ticks(axis)
