"""What acting on the predictions is worth: the decision curve, and cumulative gains."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from glmlogit.evaluation import decisions
from glmlogit.model import Model
from glmlogit.plots import canvas, captions
from glmlogit.plots.performance import SQUARE
from glmlogit.report.wording import Wording

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def net_benefit(
    model: Model, data: Any, thresholds: Any, label: str | None, wording: Wording, ax: Axes | None
) -> Axes:
    table = decisions.net_benefit(model, data, thresholds).sort_index()
    ax = canvas.axes(
        ax, f"Threshold probability of {captions.event(model, wording)}", "Net benefit"
    )
    top = max(table.to_numpy().max(), 1e-3)
    if canvas.overlaid(ax, "benefit"):
        top = max(top, ax.get_ylim()[1] / 1.05)
    (everyone,) = ax.plot(table.index, table["all"], **canvas.GUIDE)
    nobody = ax.axhline(0, color=canvas.INK, linewidth=0.9, zorder=1)
    style = canvas.next_overlay(ax, "benefit", label or "Model")
    ax.plot(
        table.index, table["model"], linewidth=1.8, marker="o" if len(table) < 10 else "", **style
    )
    guides = [(everyone, "Treat all"), (nobody, "Treat none")]
    canvas.legend(ax, [*canvas.overlaid(ax, "benefit"), *guides])
    ax.set_ylim(-0.2 * top, 1.05 * top)  # treating all falls without bound
    return ax


def gains(
    model: Model, data: Any, bins: int, label: str | None, wording: Wording, ax: Axes | None
) -> Axes:
    table = decisions.gains(model, data, bins)
    found = (
        f"all with {captions.event(model, wording)}"
        if "events" in table
        else f"total {wording.outcome(model)}"
    )
    units = "exposure" if "exposure" in table else "observations"
    ax = canvas.axes(
        ax, f"Share of {units}, from the highest prediction", f"Share of {found}", SQUARE
    )
    (chance,) = ax.plot([0, 1], [0, 1], **canvas.GUIDE)
    style = canvas.next_overlay(ax, "gains", label or "Model")
    x, y = (np.r_[0, table[name]] for name in ("cumulative_share", "cumulative_gain"))
    ax.plot(x, y, linewidth=1.8, marker="o" if len(table) <= 20 else "", ms=3.5, **style)
    canvas.legend(ax, [*canvas.overlaid(ax, "gains"), (chance, "Chance")])
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    return ax
