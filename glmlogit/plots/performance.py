"""How well the probabilities rank the rows (ROC), and how true they are (calibration)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.evaluation.calibration import calibration as calibration_table
from glmlogit.evaluation.roc import roc as roc_curve
from glmlogit.model import Model
from glmlogit.plots import canvas, captions
from glmlogit.report.wording import Wording

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SQUARE = (4.6, 4.6)
MARGIN = 1.02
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
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    return ax


def _visible(distance: Array) -> Array:
    """Mark the points on both sides of each step that is large enough to see."""
    moved = np.diff(np.floor(distance * RESOLUTION)) != 0
    return np.r_[True, moved] | np.r_[moved, True]


def calibration(
    model: Model, data: Any, bins: int, label: str | None, wording: Wording, ax: Axes | None
) -> Axes:
    model.binomial("A calibration plot")
    table = calibration_table(model, data, bins)
    x_label = f"Predicted probability of {captions.event(model, wording)}"
    ax = canvas.axes(ax, x_label, "Observed proportion", SQUARE)
    top = min(1.0, 1.05 * table[["predicted", "conf_high"]].to_numpy().max())
    if canvas.overlaid(ax, "calibration"):
        top = max(top, ax.get_xlim()[1] / MARGIN)
    (ideal,) = ax.plot([0, top], [0, top], **canvas.GUIDE)
    name = f"{'Observed' if label is None else label}, {captions.interval(0.95)}"
    style = canvas.next_overlay(ax, "calibration", name)
    ax.vlines(table["predicted"], table["conf_low"], table["conf_high"], style["color"], lw=1)
    ax.plot(table["predicted"], table["observed"], "o", ms=4.5, **style)
    canvas.legend(ax, [*canvas.overlaid(ax, "calibration"), (ideal, "Ideal")])
    low = -0.02 * top
    is_crowded = table["predicted"].median() < top / 20  # into the corner, by rare events
    if is_crowded or ax.get_xscale() == "function":
        _square_root_axes(ax, top)
        low = -(0.02**2) * top
    ax.set(xlim=(low, MARGIN * top), ylim=(low, MARGIN * top), aspect="equal")
    return ax


def _square_root_axes(ax: Axes, top: float) -> None:
    functions = lambda p: np.sign(p) * abs(p) ** 0.5, lambda root: root * abs(root)
    ticks = [float(f"{top * share**2:.1g}") for share in (0, 0.2, 0.4, 0.6, 0.8, 0.97)]
    ax.set_xscale("function", functions=functions)
    ax.set_yscale("function", functions=functions)
    for axis in ax.xaxis, ax.yaxis:
        axis.set_ticks(ticks)
        canvas.plain_ticks(axis)
    canvas.note(ax, "Both axes are on a square-root scale.")
