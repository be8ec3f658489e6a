"""How good the predictions are: ROC, gains, net benefit and calibration."""

from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.errors import having
from glmlogit.evaluation import decisions, smoothing
from glmlogit.evaluation.calibration import calibration as calibration_table
from glmlogit.evaluation.calibration import judged_risks, table_of_risks
from glmlogit.evaluation.ranking import Ranking
from glmlogit.evaluation.roc import roc as roc_curve
from glmlogit.model import Model
from glmlogit.plots import canvas
from glmlogit.plots.canvas import Axes
from glmlogit.report import numbers
from glmlogit.report.wording import Wording

SQUARE = (4.6, 4.6)
MARGIN = 0.02  # of an axis, at each end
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
    ax = canvas.axes(ax, "1 − specificity", f"Sensitivity for {wording.predicted(model)}", SQUARE)
    ax.plot([0, 1], [0, 1], **canvas.GUIDE)
    corners = _visible(x + y)
    limits = f"{numbers.ci(level)} {found.conf_low:.3f} to {found.conf_high:.3f}"
    area = f"AUC {found.auc:.3f} ({limits})"
    style = canvas.next_overlay(ax, "roc", area if label is None else f"{label}: {area}")
    ax.plot(x[corners], y[corners], linewidth=1.8, **style)
    canvas.legend(ax, canvas.overlaid(ax, "roc"))
    canvas.note(ax, *_of_fitted_rows(model, data))
    return _square(ax, 0, 1)


def _square(ax: Axes, low: float, high: float) -> Axes:
    margin = MARGIN * (high - low or 1)
    limits = low - margin, high + margin
    ax.set(xlim=limits, ylim=limits, aspect="equal")
    return ax


def _of_fitted_rows(model: Model, data: Any) -> list[str]:
    return model.caption("fitted values") if data is None else []


def _visible(distance: Array) -> Array:
    """Mark the corners of the steps that are large enough to see, given the distance along them."""
    moved = np.diff(np.floor(distance * RESOLUTION)) != 0
    return np.r_[True, moved] | np.r_[moved, True]


def gains(
    model: Model, data: Any, bins: int, label: str | None, wording: Wording, ax: Axes | None
) -> Axes:
    table = decisions.gains(model, data, bins)
    is_weighted = model.family.measures_amount and model.options.weights is not None
    units = "exposure" if "exposure" in table else "weight" if is_weighted else "observations"
    x_label = f"Share of {units}, from the highest prediction"
    y_label = f"Share of total {wording.outcome(model)}"
    if "events" in table:
        y_label = f"Share of all with {wording.predicted(model)}"
    ax = canvas.axes(ax, x_label, y_label, SQUARE)
    (chance,) = ax.plot([0, 1], [0, 1], **canvas.GUIDE)
    style = canvas.next_overlay(ax, "gains", label or "Model")
    x, y = (np.r_[0, table[name]] for name in ("cumulative_share", "cumulative_gain"))
    ax.plot(x, y, linewidth=1.8, marker="o" if len(table) <= 20 else "", ms=3.5, **style)
    canvas.legend(ax, [*canvas.overlaid(ax, "gains"), (chance, "Chance")])
    return _square(ax, 0, 1)


def net_benefit(
    model: Model, data: Any, thresholds: Any, label: str | None, wording: Wording, ax: Axes | None
) -> Axes:
    table = decisions.net_benefit(model, data, thresholds).sort_index()
    ax = canvas.axes(ax, f"Threshold probability of {wording.predicted(model)}", "Net benefit")
    top = max(table.to_numpy().max(), 1e-3)
    if canvas.overlaid(ax, "benefit"):
        top = max(top, ax.get_ylim()[1] / 1.05)
    (everyone,) = ax.plot(table["all"], **canvas.GUIDE)
    nobody = ax.axhline(0, color=canvas.INK, linewidth=0.9, zorder=1)
    style = canvas.next_overlay(ax, "benefit", label or "Model")
    ax.plot(table["model"], linewidth=1.8, marker="o" if len(table) < 10 else "", **style)
    guides = [(everyone, "Treat all"), (nobody, "Treat none")]
    canvas.legend(ax, [*canvas.overlaid(ax, "benefit"), *guides])
    ax.set_ylim(-0.2 * top, 1.05 * top)  # treating all falls without bound
    return ax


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
    x_label = f"Predicted probability of {wording.predicted(model)}"
    ax = canvas.axes(ax, x_label, "Observed proportion", SQUARE)
    curve = smoothing.smooth_calibration(ranking) if smooth else np.zeros((2, 0))
    highest = max(table[["predicted", "conf_high"]].to_numpy().max(), curve.max(initial=0))
    top = min(1.05 * highest, 1.0)
    if canvas.overlaid(ax, "calibration"):
        top = max(top, ax.get_xlim()[1] / (1 + MARGIN))
    (ideal,) = ax.plot([0, top], [0, top], **canvas.GUIDE)
    colour = _points(ax, table, label or "Observed")
    entries = canvas.overlaid(ax, "calibration")
    if curve.size:
        (line,) = ax.plot(*curve, color=colour, linewidth=1.4)
        entries += [(line, "Smooth curve")] if len(entries) == 1 else []
    canvas.legend(ax, [*entries, (ideal, "Ideal")])
    _square(ax, 0, top)
    notes = _of_fitted_rows(model, data)
    is_crowded = table["predicted"].median() < top / 20  # into the corner, by rare events
    if is_root := is_crowded or ax.get_xscale() == "function":
        _square_root_axes(ax, top)
        notes.append("Both axes are on a square-root scale.")
    if smooth:
        _spread(ax, ranking, np.linspace(0, 1, BARS + 1) ** (2 if is_root else 1), top, colour)
        notes.append("The bars at the foot show the spread of the predictions.")
    canvas.note(ax, *notes)
    return ax


def _points(ax: Axes, table: pd.DataFrame, name: str) -> str:
    """Draw the bins with their limits, and return their colour."""
    style = canvas.next_overlay(ax, "calibration", f"{name}, {numbers.ci(0.95)}")
    ax.vlines(table["predicted"], table["conf_low"], table["conf_high"], style["color"], lw=1)
    ax.plot(table["predicted"], table["observed"], "o", ms=4.5, **style)
    return str(style["color"])


def _spread(ax: Axes, ranking: Ranking, shares: Array, top: float, colour: str) -> None:
    """Draw a histogram of the predictions along the foot. The last bar takes any beyond it."""
    sizes = ranking.totals.sum(axis=0)
    counts, edges = np.histogram(ranking.p.clip(0, top), top * shares, weights=sizes)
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
        name = having(wording.outcome(model), name) if name[:1].isdigit() else name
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
    return _square(ax, low, high)


def _square_root_axes(ax: Axes, top: float) -> None:
    functions = lambda p: np.sign(p) * abs(p) ** 0.5, lambda root: root * abs(root)
    ticks = [float(f"{top * share**2:.1g}") for share in (0, 0.2, 0.4, 0.6, 0.8, 0.97)]
    ax.set_xscale("function", functions=functions)
    ax.set_yscale("function", functions=functions)
    for axis in ax.xaxis, ax.yaxis:
        axis.set_ticks(ticks)
        canvas.plain_ticks(axis)
    limits = -(MARGIN**2) * top, (1 + MARGIN) * top
    ax.set(xlim=limits, ylim=limits)
