"""The normal quantile plot of the residuals."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from glmlogit.compute.linalg import Array
from glmlogit.errors import GlmError
from glmlogit.inference import diagnostics
from glmlogit.model import Model
from glmlogit.plots import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_POINTS = 2_000
TAIL = 200  # rows at each end that thinning keeps
BAND = 0.95


def draw(model: Model, ax: Axes | None) -> Axes:
    residuals = _sorted_residuals(model)
    n = len(residuals)
    ranks = _shown_ranks(n)
    expected = special.ndtri((ranks - 3 / 8) / (n + 1 / 4))  # Blom's plotting positions
    # The k-th of n uniform numbers has the beta distribution with shapes k and n + 1 − k.
    tails = np.array([[1 - BAND], [1 + BAND]]) / 2
    low, high = special.ndtri(special.betaincinv(ranks, n + 1 - ranks, tails))

    kind = "residual" if model.family.has_constant_variance else "deviance residual"
    ax = canvas.axes(ax, "Normal quantile", f"Standardised {kind}")
    ax.fill_between(expected, low, high, color=canvas.INK, alpha=0.12, linewidth=0)
    ax.plot(expected, residuals[ranks - 1], "o", color=canvas.BLUE, markersize=4, markeredgewidth=0)
    ax.axline((0, 0), slope=1, **canvas.GUIDE)
    notes = [f"If the residuals are normal, each lies in the band {BAND:.0%} of the time or more."]
    if len(ranks) < n:
        notes.append(f"Of {n:,} rows, both tails and a sample of the rest are shown.")
    if n < model.row_counts.rows:
        notes.append("Rows that the model fits exactly are left out.")
    canvas.note(ax, *notes)
    return ax


def _sorted_residuals(model: Model) -> Array:
    family = model.single("A normal quantile plot").family
    if not family.measures_amount:
        raise GlmError(
            f"A {family.label} model's residuals are not normal even if the model is right, so it "
            "has no normal quantile plot. Use plot.residuals()."
        )
    table = diagnostics.influence(model)
    residuals = table["std_residual"].to_numpy()
    is_free = np.isfinite(residuals) & ((residuals != 0) | (table["hat"].to_numpy() > 0))
    if not is_free.any():
        raise GlmError("There are no residuals to plot: the model fits every row exactly.")
    return np.sort(residuals[is_free])


def _shown_ranks(n: int) -> Array:
    """Return ranks from 1 to n: all of them, or both tails and evenly spaced normal quantiles."""
    if n <= MAX_POINTS:
        return np.arange(1, n + 1)
    edge = special.ndtri(TAIL / n)
    middle = n * special.ndtr(np.linspace(edge, -edge, MAX_POINTS - 2 * TAIL))
    return np.unique(np.r_[1 : TAIL + 1, middle.round().astype(int), n - TAIL + 1 : n + 1])
