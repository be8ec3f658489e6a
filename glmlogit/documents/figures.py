"""The report's pictures, drawn off screen in black on white, whatever the user's style.

matplotlib's settings belong to the whole process, so the style is set on each artist instead.
"""

import io
from collections.abc import Callable
from typing import Any

from glmlogit.plots import canvas, forest
from glmlogit.report.render.layout import Picture

Size = tuple[float, float | None]  # in inches; without a height, that of a forest plot's rows

DPI = 160
HALF_WIDTH = (4.4, 3.9)  # so that two fit side by side
# For the scripts that matplotlib's own font lacks, as Linux, macOS and Windows supply them.
FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "Arial Unicode MS", "Hiragino Sans"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic"),
)
FONT_POINTS = 10


def picture(name: str, caption: str, draw: Callable[..., Any], size: Size = HALF_WIDTH) -> Picture:
    try:
        from matplotlib import font_manager
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure
    except ImportError as error:
        raise ImportError(
            "A report's plots need matplotlib: pip install matplotlib, or pass plots=False."
        ) from error
    installed = font_manager.get_font_names()
    fonts = ["DejaVu Sans", *(font for font in FALLBACK_FONTS if font in installed)]
    width, height = size
    figure = Figure(
        (width, height or 3), dpi=DPI, facecolor="white", frameon=True, layout="constrained"
    )
    ax = draw(ax=_plain_axes(figure, fonts))
    if height is None:
        figure.set_figheight(forest.height(ax))
    has_boxes = _set_text(ax, fonts)
    png = io.BytesIO()
    FigureCanvasAgg(figure).print_png(png, metadata={"Software": None})
    if has_boxes:
        caption += " A box stands for a character that the plot's font lacks."
    return Picture(name, caption, png.getvalue(), width)


def _plain_axes(figure: Any, fonts: list[str]) -> Any:
    ax = figure.add_subplot(facecolor="white")
    ax.grid(False)
    ax.spines[:].set(color="black", linewidth=0.8, visible=True)
    ax.tick_params(colors="black", labelsize=FONT_POINTS, labelfontfamily=fonts)
    ax.tick_params(direction="out", length=3.5, width=0.8, pad=3.5)
    ax.tick_params(left=True, bottom=True, right=False, top=False)
    for axis in ax.xaxis, ax.yaxis:
        axis.label.set(color="black", fontsize=FONT_POINTS)
    return ax


def _set_text(ax: Any, fonts: list[str]) -> bool:
    """Set all text in the report's fonts, and return whether they lack one of its characters."""
    from matplotlib import rcParams
    from matplotlib.font_manager import FontProperties
    from matplotlib.text import Text

    if legend := ax.get_legend():
        legend.get_frame().set_facecolor("white")
    texts = ax.figure.findobj(Text)
    for text in texts:
        text.set(fontfamily=fonts, usetex=False)
        if text.get_color() == rcParams["text.color"]:
            text.set_color("black")
    # matplotlib would warn of each such character, and silencing that would silence every thread.
    font = FontProperties(family=fonts)
    has_boxes = any(canvas.drawable(t.get_text(), font) != t.get_text() for t in texts)
    if has_boxes:
        for text in texts:
            text.set_text(canvas.drawable(text.get_text(), font))
        labels = ax.yaxis.get_major_formatter()  # a forest's rows are named by its ticks
        labels.set_locs(ax.get_yticks())
        ax.yaxis.set_major_formatter(lambda y, place: canvas.drawable(labels(y, place), font))
    return has_boxes
