"""Residuals along the linear predictor, and the rows that move the fit most."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.design.blocks import Block
from glmlogit.errors import GlmError, check_count
from glmlogit.inference import diagnostics, statistics
from glmlogit.model import Model
from glmlogit.plots import canvas, captions
from glmlogit.plots.thinning import spread

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_POINTS = 2_000
EXTREMES = 200  # rows that thinning keeps for each measure of influence
MAX_BINS = 60
SETTLED = "Perfectly predicted rows are left out."


def residuals(model: Model, bins: int | None, ax: Axes | None) -> Axes:
    _check_rows_remain(model, "A plot of residuals")
    # One trial's residual can only fall on one of two curves, which show nothing.
    binned = model.recipe.outcome.form == "classes" or model.census.rows > MAX_POINTS
    if bins is not None:
        check_count("bins", bins, 1)
    if binned or bins:
        (eta, residual), y_label = _binned(model, bins), "Binned residual (standard errors)"
        advice = "If the model is right, about 95% of the bins lie between the dashed lines."
    else:
        (eta, residual), y_label, advice = _by_row(model), "Deviance residual", ""
    x_label = f"Linear predictor of {captions.event(model)} ({captions.scale(model)})"
    ax = canvas.axes(ax, x_label, y_label)
    ax.plot(eta, residual, "o", color=canvas.BLUE, markersize=5, alpha=0.8, markeredgewidth=0)
    reach = 1.1 * max(2.2, abs(residual[np.isfinite(residual)]).max(initial=0))
    ax.set_ylim(-reach, reach)
    ax.axhline(0, color=canvas.GREY, linewidth=0.9, zorder=1)
    for limit in (-1.96, 1.96) * bool(advice):
        ax.axhline(limit, **canvas.GUIDE)
    canvas.note(ax, advice, SETTLED * bool(model.estimate.limit))
    return ax


def _rows_left(model: Model) -> int:
    return model.remaining_blocks.total(len) if model.estimate.limit else model.census.rows


def _check_rows_remain(model: Model, what: str) -> None:
    model.single(what)
    if not _rows_left(model):
        raise GlmError(f"{what} would be empty, as every row is predicted perfectly.")


def _by_row(model: Model) -> Array:
    family = model.single("A residual").family

    def of_block(block: Block) -> list[Array]:
        eta = model.eta(block)
        return [np.stack([eta, family.residuals(eta, block.response, "deviance")])]

    return np.hstack(model.remaining_blocks.total(of_block))


def _binned(model: Model, bins: int | None) -> Array:
    """Return each bin's mean η, and its score over the score's standard error.

    For a canonical link that is (observed − expected) / √variance.
    """
    family, edges = model.single("A residual").family, _edges(model, bins)

    def of_block(block: Block) -> Array:
        eta = model.eta(block)
        weight, group = family.information(eta, block.response), edges.searchsorted(eta)
        summands = weight, weight * eta, family.score(eta, block.response)
        return np.array([np.bincount(group, values, len(edges) + 1) for values in summands])

    sums = model.remaining_blocks.total(of_block)
    information, eta, score = sums[:, sums[0] > 0]
    return np.stack(
        [eta / information, score / np.sqrt(statistics.dispersion(model) * information)]
    )


def _edges(model: Model, bins: int | None) -> Array:
    """Return cuts of η into bins of equal information, so that rare events fill every bin."""
    family, blocks = model.single("A residual").family, model.remaining_blocks
    share = min(10 * MAX_POINTS / _rows_left(model), 1)

    def of_block(block: Block) -> list[Array]:
        block = block[spread(len(block), share)]
        eta = model.eta(block)
        return [np.stack([eta, family.information(eta, block.response)])]

    eta, weight = np.hstack(blocks.total(of_block))
    bins = bins or int(np.clip(2 * np.sqrt(min(weight.sum(), len(eta)) / share), 5, MAX_BINS))
    cuts = np.quantile(eta, np.arange(1, bins) / bins, weights=weight, method="inverted_cdf")
    return np.unique(cuts) + 1e-9 * family.unit  # rounding must not split identical rows


def influence(model: Model, label: int, ax: Axes | None) -> Axes:
    check_count("label", label, 0)
    _check_rows_remain(model, "A plot of influence")
    table = diagnostics.influence(model)
    hat, cook, residual = table.to_numpy().T
    defined = np.flatnonzero(np.isfinite(cook) & (hat > 0))
    if not len(defined):
        raise GlmError("Influence is not defined here: the model fits every row exactly.")
    extreme = [_largest(v[defined], max(EXTREMES, label)) for v in (hat, cook, abs(residual))]
    kept = spread(len(defined), MAX_POINTS / len(defined))
    kept[np.concatenate(extreme)] = True
    rows, largest = defined[kept], cook[defined].max()

    ax = canvas.axes(ax, "Leverage (hat value)", "Standardised deviance residual")
    ax.axhline(0, color=canvas.GREY, linewidth=0.9, zorder=1)
    area = 10 + 200 * np.nan_to_num(cook[rows] / largest)
    ax.scatter(hat[rows], residual[rows], area, color=canvas.BLUE, alpha=0.45, linewidths=0)
    ax.margins(0.1)
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())  # the names are placed within these limits
    named = defined[extreme[1][:label]]
    _name_rows(ax, hat[named], residual[named], [str(name) for name in table.index[named]])
    ax.locator_params(axis="x", nbins=5)
    canvas.plain_ticks(ax.xaxis)
    thinned = f"Of {len(defined):,} rows, the most extreme and a sample of the rest are shown."
    canvas.note(
        ax,
        f"Area grows with Cook's distance, of which the largest is {largest:.2g}.",
        thinned * (not kept.all()),
        SETTLED * bool(model.estimate.limit),
        "Rows with a leverage of 1 have no residual." * bool(np.isnan(cook).any()),
    )
    return ax


def _largest(values: Array, count: int) -> Array:
    """Return the positions of the largest values, in falling order."""
    count = min(count, len(values))
    top = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return top[np.argsort(-values[top], kind="stable")[:count]]


def _name_rows(ax: Axes, x: Array, y: Array, names: list[str]) -> None:
    """Stack the names with a line to each point, as influential rows tend to lie together."""
    to_fraction = (ax.transScale + ax.transLimits).transform
    places, height = to_fraction(np.c_[x, y]), np.inf
    line = {"arrowstyle": "-", "color": canvas.INK, "linewidth": 0.6, "shrinkB": 0}
    for i in np.argsort(-y, kind="stable"):
        height, side = min(places[i, 1] + 0.04, height - 0.06), np.sign(0.7 - places[i, 0])
        ax.annotate(
            names[i],
            (x[i], y[i]),
            (places[i, 0] + 0.06 * side, height),
            textcoords="axes fraction",
            ha="left" if side > 0 else "right",
            va="center",
            fontsize="small",
            arrowprops=line,
            **canvas.LITERAL,
        )
