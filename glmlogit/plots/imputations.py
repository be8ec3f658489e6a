"""Imputed beside observed values. They may differ, but not in a way that can't be explained."""

from typing import Any

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Dates, Factor, as_label, as_series
from glmlogit.errors import GlmError, check_choice, counted
from glmlogit.imputation.pooling import completions_of
from glmlogit.imputation.predictors import Predictor
from glmlogit.model import Model
from glmlogit.plots import canvas
from glmlogit.plots.canvas import Axes
from glmlogit.report.wording import Wording

MAX_BARS = 12  # a number with so few values is shown as a factor is
MAX_SHOWN = 20  # imputations
POINTS = 200


def draw(model: Model, column: str | None, wording: Wording, ax: Axes | None) -> Axes:
    completions = completions_of(model)
    if completions is None:
        raise GlmError("This fit imputed no values. Fit incomplete data with missing='impute'.")
    gaps = completions.gaps
    name = max(gaps, key=lambda name: len(gaps[name])) if column is None else column
    check_choice("column", name, gaps)
    x = Predictor.of(name, completions.frame.column(name)[completions.fitted], is_factor=False)
    observed = x.codes[x.codes >= 0]
    imputed = [
        x.codes[completions.fitted.searchsorted(donors[name])]
        for donors in completions.donors[:MAX_SHOWN]
    ]
    by_level = x.is_categorical or len(x.donors) <= MAX_BARS
    ax = canvas.axes(ax, wording.column(name), "Share" if by_level else "Share at or below")
    if by_level:
        artists = _levels(ax, x, observed, imputed, wording)
    else:
        artists = _distributions(ax, x, observed, imputed)
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    labels = f"Observed ({len(observed):,})", f"Imputed ({len(x.gaps):,})"
    canvas.legend(ax, list(zip(artists, labels, strict=True)), beside=by_level)
    mark = "dot" if by_level else "thin line"
    canvas.note(
        ax,
        f"There is a {mark} for each of {counted(len(imputed), 'imputation')}.",
        "They differ from the observed values as far as the incomplete rows differ from the rest.",
    )
    return ax


def _shares(x: Predictor, codes: Array) -> Array:
    return np.bincount(codes, minlength=len(x.donors)) / len(codes)


def _levels(
    ax: Axes, x: Predictor, observed: Array, imputed: list[Array], wording: Wording
) -> tuple[object, object]:
    labels = [as_label(value) for value in as_series(x.values)]
    places = np.arange(len(labels))
    order = places
    if isinstance(x.values, Factor) and x.values.has_own_order:
        order = np.argsort(x.values.codes)
    bars = ax.bar(places, _shares(x, observed)[order], 0.7, color=canvas.BLUE, alpha=0.45)
    for shift, codes in zip(np.linspace(-0.2, 0.2, len(imputed)), imputed, strict=True):
        (dots,) = ax.plot(places + shift, _shares(x, codes)[order], "o", color=canvas.RED, ms=3)
    names = [wording.value(x.name, labels[k]) for k in order]
    slant: dict[str, Any] = {"rotation": 45, "ha": "right"} if sum(map(len, names)) > 40 else {}
    ax.set_xticks(places, names, **slant, **canvas.LITERAL)
    return bars, dots


def _distributions(
    ax: Axes, x: Predictor, observed: Array, imputed: list[Array]
) -> tuple[object, object]:
    """Draw distribution functions, which need no bins or bandwidth."""
    every = np.concatenate([observed, *imputed])
    steps = np.unique(np.quantile(every, np.linspace(0, 1, POINTS), method="nearest"))
    values = x.numbers[steps]
    if isinstance(x.values, Dates) and x.values.values.dtype.kind == "M":
        values = x.values.values.iloc[steps]
    else:
        canvas.plain_ticks(ax.xaxis)

    def line(codes: Array, colour: str, width: float, alpha: float) -> object:
        shares = _shares(x, codes).cumsum()[steps]
        return ax.step(values, shares, where="post", color=colour, lw=width, alpha=alpha)[0]

    thin = [line(codes, canvas.RED, 0.7, 0.55) for codes in imputed]
    return line(observed, canvas.BLUE, 2.2, 1), thin[0]
