"""Residuals against the linear predictor, against normal quantiles, and against leverage."""

import numpy as np
import pandas as pd
from scipy import special

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.design.blocks import Block
from glmlogit.errors import GlmError, check_count
from glmlogit.inference import covariance, diagnostics, statistics
from glmlogit.model import Model
from glmlogit.plots import canvas
from glmlogit.plots.canvas import Axes
from glmlogit.plots.thinning import spread
from glmlogit.report.wording import Wording

MAX_POINTS = 2_000
EXTREMES = 200  # rows that thinning keeps in each tail, and for each measure of influence
MAX_BINS = 60
BAND = 0.95  # of the normal quantile plot
SEPARATED = "Rows whose linear predictor is infinite are left out."


def residuals(model: Model, bins: int | None, wording: Wording, ax: Axes | None) -> Axes:
    _check_rows_remain(model, "A plot of residuals")
    if bins is not None:
        check_count("bins", bins, 1)
    # One trial's residual can only fall on one of two curves, which show nothing.
    is_binned = bins or model.recipe.outcome.has_labels or model.row_counts.rows > MAX_POINTS
    eta, residual = _binned(model, bins) if is_binned else _by_row(model)
    x_label = f"Linear predictor of {wording.predicted(model)} ({model.family.scale_name})"
    y_label = "Binned residual (standard errors)" if is_binned else "Deviance residual"
    ax = canvas.axes(ax, x_label, y_label)
    ax.plot(eta, residual, "o", color=canvas.BLUE, markersize=5, alpha=0.8, markeredgewidth=0)
    deviation = 1 if is_binned else _deviation(model)
    top = 1.1 * abs(residual[np.isfinite(residual)]).max(initial=2.2 * deviation)
    ax.set_ylim(-top, top)
    canvas.zero_line(ax)
    notes = []
    if is_binned:
        ax.axhline(-1.96, **canvas.GUIDE)
        ax.axhline(1.96, **canvas.GUIDE)
        notes.append("If the model is right, about 95% of the bins lie between the dashed lines.")
    if model.has_settled_rows:
        notes.append(SEPARATED)
    canvas.note(ax, *notes, *model.caption("fitted values"))
    return ax


def _deviation(model: Model) -> float:
    """Return √φ, the standard deviation of a residual, or the null model's if φ is 0 or unknown."""
    dispersion = statistics.dispersion(model)
    return float(np.sqrt(dispersion if dispersion > 0 else model.family.scale))


def _blocks(model: Model) -> Source[Block]:
    """Return the rows that have a finite η."""
    if not model.estimate.limit:
        return model.data.rows.blocks
    return model.remaining_blocks.view(lambda block: block[np.isfinite(model.eta(block))])


def _rows_left(model: Model) -> int:
    return _blocks(model).total(len) if model.has_settled_rows else model.row_counts.rows


def _check_rows_remain(model: Model, what: str) -> None:
    model.single(what)
    if not _rows_left(model):
        raise GlmError(f"{what} would be empty, as every row is predicted perfectly.")


def _by_row(model: Model) -> Array:
    family = model.single("A residual").family

    def of_block(block: Block) -> list[Array]:
        eta = model.eta(block)
        return [np.stack([eta, family.residuals(eta, block.response, "deviance")])]

    return np.hstack(_blocks(model).total(of_block))


def _binned(model: Model, bins: int | None) -> Array:
    """Return each bin's mean η, and its score over the score's standard error.

    For a canonical link that is (observed − expected) / √variance. Robust standard errors don't
    rely on the family's variance, so a fit that has them gets the rows' observed variance.
    """
    family = model.single("A residual").family
    edges = _edges(model, bins)

    def of_block(block: Block) -> Array:
        eta = model.eta(block)
        weight = family.information(eta, block.response)
        group = edges.searchsorted(eta)
        score = family.score(eta, block.response)
        summands = weight, weight * eta, score, score**2
        return np.array([np.bincount(group, values, len(edges) + 1) for values in summands])

    sums = _blocks(model).total(of_block)
    information, eta, score, variance = sums[:, sums[0] > 0]
    if covariance.kind_of(model).trusts_likelihood:
        variance = statistics.dispersion(model) * information
    return np.stack([eta / information, score / np.sqrt(variance)])


def _edges(model: Model, bins: int | None) -> Array:
    """Return cuts of η into bins of equal information, so that rare events fill every bin."""
    family = model.single("A residual").family
    share = min(10 * MAX_POINTS / _rows_left(model), 1)

    def of_block(block: Block) -> list[Array]:
        block = block[spread(len(block), share)]
        eta = model.eta(block)
        return [np.stack([eta, family.information(eta, block.response)])]

    eta, weight = np.hstack(_blocks(model).total(of_block))
    if bins is None:
        # Rare events count for less than their rows. An amount's information depends on its unit.
        size = min(weight.sum(), len(eta)) if model.recipe.outcome.has_events else len(eta)
        bins = int(np.clip(2 * np.sqrt(size / share), 5, MAX_BINS))
    cuts = np.quantile(eta, np.arange(1, bins) / bins, weights=weight, method="inverted_cdf")
    return np.unique(cuts) + 1e-9 * family.unit  # rounding must not split identical rows


def qq(model: Model, ax: Axes | None) -> Axes:
    residuals = _sorted_residuals(model)
    n = len(residuals)
    ranks = _shown_ranks(n)
    expected = special.ndtri((ranks - 3 / 8) / (n + 1 / 4))  # Blom's plotting positions
    # The k-th of n uniform numbers has the beta distribution with shapes k and n + 1 − k.
    tails = np.array([[1 - BAND], [1 + BAND]]) / 2
    low, high = special.ndtri(special.betaincinv(ranks, n + 1 - ranks, tails))

    kind = "residual" if model.family.has_constant_variance else "quantile residual"
    ax = canvas.axes(ax, "Normal quantile", f"Standardised {kind}")
    ax.fill_between(expected, low, high, color=canvas.INK, alpha=0.12, linewidth=0)
    ax.plot(expected, residuals[ranks - 1], "o", color=canvas.BLUE, markersize=4, markeredgewidth=0)
    ax.axline((0, 0), slope=1, **canvas.GUIDE)
    notes = [f"If the model is right, each point lies in the band {BAND:.0%} of the time or more."]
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
    hat = table["hat"].to_numpy()
    is_free = np.isfinite(residuals) & ((residuals != 0) | (hat > 0))
    if not is_free.any():
        raise GlmError("There are no residuals to plot: the model fits every row exactly.")
    if family.has_constant_variance:
        return np.sort(residuals[is_free])
    # A skewed family's deviance residuals would leave the band even if the model were right.
    return np.sort(diagnostics.quantile_residuals(model)[is_free] / np.sqrt(1 - hat[is_free]))


def _shown_ranks(n: int) -> Array:
    """Return ranks from 1 to n: all of them, or both tails and evenly spaced normal quantiles."""
    if n <= MAX_POINTS:
        return np.arange(1, n + 1)
    edge = special.ndtri(EXTREMES / n)
    middle = n * special.ndtr(np.linspace(edge, -edge, MAX_POINTS - 2 * EXTREMES))
    return np.unique(np.r_[1 : EXTREMES + 1, middle.round().astype(int), n - EXTREMES + 1 : n + 1])


def influence(model: Model, label: int, ax: Axes | None) -> Axes:
    check_count("label", label, 0)
    _check_rows_remain(model, "A plot of influence")
    table = diagnostics.influence(model)
    hat, cook, residual = table.to_numpy().T
    defined = np.flatnonzero(np.isfinite(cook) & (hat > 0))
    if not len(defined):
        raise GlmError("Influence is not defined here: the model fits every row exactly.")
    measures = (pd.Series(values[defined]) for values in (hat, cook, abs(residual)))
    extreme = [values.nlargest(max(EXTREMES, label)).index for values in measures]
    kept = spread(len(defined), MAX_POINTS / len(defined))
    kept[np.concatenate(extreme)] = True
    rows = defined[kept]
    largest = cook[defined].max()

    ax = canvas.axes(ax, "Leverage (hat value)", "Standardised deviance residual")
    canvas.zero_line(ax)
    area = 10 + 200 * np.nan_to_num(cook[rows] / largest)
    ax.scatter(hat[rows], residual[rows], area, color=canvas.BLUE, alpha=0.45, linewidths=0)
    ax.margins(0.1)
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())  # the names are placed within these limits
    named = defined[extreme[1][:label]]
    _name_rows(ax, hat[named], residual[named], [str(name) for name in table.index[named]])
    ax.locator_params(axis="x", nbins=5)
    canvas.plain_ticks(ax.xaxis)
    notes = [f"Area grows with Cook's distance, of which the largest is {largest:.2g}."]
    if not kept.all():
        notes.append(f"Of {len(kept):,} rows, the most extreme and a sample of the rest are shown.")
    if model.has_settled_rows:
        notes.append(SEPARATED)
    if np.isnan(cook).any():
        notes.append("Rows with a leverage of 1 have no residual.")
    canvas.note(ax, *notes)
    return ax


def _name_rows(ax: Axes, x: Array, y: Array, names: list[str]) -> None:
    """Stack the names with a line to each point, as influential rows tend to lie together."""
    to_fraction = (ax.transScale + ax.transLimits).transform
    places = to_fraction(np.c_[x, y])
    height = np.inf
    line = {"arrowstyle": "-", "color": canvas.INK, "linewidth": 0.6, "shrinkB": 0}
    for i in np.argsort(-y, kind="stable"):
        height = min(places[i, 1] + 0.04, height - 0.06)
        side = np.sign(0.7 - places[i, 0])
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
