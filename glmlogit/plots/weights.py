"""Coefficients as a picture, for models of pixels."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.ensembles import Ensemble
from glmlogit.errors import GlmError, check_count
from glmlogit.model import Model
from glmlogit.plots import canvas
from glmlogit.plots.canvas import Axes
from glmlogit.report.wording import Wording

TILES_A_ROW = 5


def of_model(model: Model, shape: Sequence[int], wording: Wording, ax: Axes | None) -> Axes:
    slopes = _slopes(model)
    compared = model.likelihood.compared_classes
    if not compared:
        return _draw({"": slopes}, shape, f"Coefficient ({model.family.scale_name})", ax)
    # Centring over the classes gives the reference class, whose slopes are 0, a picture too.
    classes = wording.classes(model)
    own = dict(zip(compared, slopes.reshape(len(compared), -1), strict=True))
    mean = np.sum(list(own.values()), axis=0) / len(classes)
    tiles = {
        f"{wording.outcome(model)} = {name}": own.get(k, 0) - mean for k, name in enumerate(classes)
    }
    return _draw(tiles, shape, "Coefficient less the mean of the classes", ax)


def of_ensemble(
    ensemble: Ensemble, shape: Sequence[int], wording: Wording, ax: Axes | None
) -> Axes:
    pairs = {key: key if ensemble.pairwise else ("rest", key) for key in ensemble.models}
    name = partial(wording.value, next(iter(ensemble.models.values())).outcome_name)
    tiles = {
        f"{name(b)} vs {name(a)}": _slopes(ensemble.models[key]) for key, (a, b) in pairs.items()
    }
    return _draw(tiles, shape, "Coefficient (log-odds)", ax)


def _slopes(model: Model) -> Array:
    return model.coefficients[model.term_of_coefficient >= 0]


def _draw(tiles: dict[str, Array], shape: Sequence[int], label: str, ax: Axes | None) -> Axes:
    values = np.array(list(tiles.values()))
    height, width = _checked(shape, values.shape[1])
    finite = np.isfinite(values)
    if not finite.any():
        raise GlmError("No coefficient is finite, so there is nothing to draw. Use penalty=.")
    across = min(len(tiles), max(TILES_A_ROW, math.isqrt(2 * len(tiles))))
    down = math.ceil(len(tiles) / across)
    largest = abs(values[finite]).max() or 1.0
    size = (4.8, 4) if len(tiles) == 1 else (1.3 * across + 1.3, 1.5 * down + 0.7)
    ax = canvas.axes(ax, "Column", "Row", size)

    from matplotlib import colormaps

    colours = colormaps["RdBu_r"].with_extremes(bad=canvas.GREY)
    for k, (title, tile) in enumerate(tiles.items()):
        left = k % across * 1.1 * width - 0.5
        top = k // across * 1.3 * height - 0.5
        image = ax.imshow(
            tile.reshape(height, width).clip(-largest, largest),
            colours,
            vmin=-largest,
            vmax=largest,
            extent=(left, left + width, top + height, top),
            interpolation="nearest",
        )
        style: dict[str, Any] = {"ha": "center", "va": "bottom", "fontsize": "small"}
        ax.text(left + width / 2, top - 0.02 * height, title, **style, **canvas.LITERAL)
    ax.set_xlim(-0.5, (1.1 * across - 0.1) * width - 0.5)
    ax.set_ylim((1.3 * down - 0.3) * height - 0.5, -0.5)
    ax.spines[:].set_visible(len(tiles) == 1)
    ax.locator_params(integer=True)
    if len(tiles) > 1:
        ax.set(xticks=[], yticks=[])
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.04, 0, 0.05 / across**0.5, 1)))
    bar.set_label(label, fontsize="small")
    canvas.note(ax, *_notes(values))
    return ax


def _notes(values: Array) -> Iterator[str]:
    if np.isnan(values).any():
        yield "Grey cells have no estimate."
    if np.isinf(values).any():
        yield "Infinite estimates take the darkest colours."


def _checked(shape: Any, size: int) -> tuple[int, int]:
    if np.shape(shape) != (2,):
        raise GlmError(f"shape={shape!r} must be the picture's rows and columns, as in (8, 8).")
    for side in shape:
        check_count("shape", side, 1)
    if math.prod(shape) != size:
        raise GlmError(
            f"shape={shape!r} has {math.prod(shape):,} cells, but the model has {size:,} "
            "coefficients besides the intercept."
        )
    return shape[0], shape[1]
