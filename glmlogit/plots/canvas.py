"""What all plots share: the Axes, the colours, and text that is shown as it was written."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from glmlogit.errors import GlmError

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:
    Axes = Any  # matplotlib is imported only when a plot is drawn

# Okabe and Ito's colours, then three of Paul Tol's. Both sets were made for colour-blind readers.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00"),
    *("#56B4E9", "#000000", "#882255", "#999933", "#332288"),
)
MARKERS = "o^sDvPX<>*h"  # one more than the colours, so that the pairs differ for 110 classes
BLUE, RED = COLOURS[:2]
INK = "#222222"
GREY = "#8A8A8A"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.9, "linestyle": "--", "zorder": 1}
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # $x_1$ is a name, not maths
SIZE = (6.0, 4.0)
BOX = "□"

Entry = tuple[Any, str]  # a legend's artist and its label


def colour(k: int) -> str:
    return COLOURS[k % len(COLOURS)]


def marker(k: int) -> str:
    return MARKERS[k % len(MARKERS)]


def axes(ax: Axes | None, x_label: str, y_label: str, size: tuple[float, float] = SIZE) -> Axes:
    """Return the given Axes, or those of a new figure, with their labels set."""
    if ax is None:
        try:
            from matplotlib import pyplot
        except ImportError as error:
            raise ImportError("Plots need matplotlib: pip install matplotlib") from error
        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    elif not hasattr(ax, "set_xlabel"):
        raise GlmError(f"ax= must be one matplotlib Axes, not {type(ax).__name__}.")
    # To wrap a label, matplotlib reads any $...$ in it as mathematics, whatever `parse_math` is.
    ax.set_xlabel(x_label, wrap=x_label.count("$") < 2, **LITERAL)
    ax.set_ylabel(y_label, wrap=y_label.count("$") < 2, **LITERAL)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def small(ax: Axes, steps: int = 1) -> float:
    """Return a font size so many of matplotlib's steps below that of the Axes' own labels."""
    return float(ax.xaxis.label.get_fontsize()) / 1.2**steps


def overlaid(ax: Axes, plot: str) -> list[Entry]:
    """Return the lines that calls of this plot have left on the Axes, with their labels."""
    lines = (line for line in ax.lines if str(line.get_gid()).startswith(f"{plot}-"))
    return [(line, str(line.get_label())) for line in lines]


def next_overlay(ax: Axes, plot: str, label: str) -> dict[str, Any]:
    """Return the style of one more such line: a colour of its own, and a mark to find it by."""
    k = len(overlaid(ax, plot))
    return {"color": colour(k), "gid": f"{plot}-{k}", "label": label}


def legend(ax: Axes, entries: Sequence[Entry], title: str = "", beside: bool = False) -> None:
    """Add a legend where it hides least, or `beside` the Axes."""
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if beside else {}
    # The labels are filled in afterwards, as matplotlib skips one that starts with an underscore.
    box = ax.legend(
        [artist for artist, _ in entries],
        ["-"] * len(entries),
        title=title,
        fontsize=small(ax),
        title_fontsize=small(ax),
        alignment="left",
        frameon=not beside,
        edgecolor="#DDDDDD",
        framealpha=0.9,
        **place,
    )
    box.get_title().set(**LITERAL)
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set(text=label, **LITERAL)


def note(ax: Axes, *sentences: str, width: int | None = None) -> None:
    """Say under the plot what a reader must know to read it. The title stays the user's.

    It continues the note of an earlier plot on the same Axes, which it would otherwise cover.
    """
    if not sentences:
        return
    for earlier in [text for text in ax.texts if text.get_gid() == "note"]:
        said = str(earlier.get_label())
        sentences = said, *(sentence for sentence in sentences if sentence not in said)
        earlier.remove()
    width = width or max(int(ax.bbox.width / ax.figure.dpi * 17), 60)  # 17 characters an inch
    ax.annotate(
        textwrap.fill(" ".join(sentences), width),
        (0.5, 0),
        (0, -5),
        xycoords=ax.xaxis.label,
        textcoords="offset points",
        ha="center",
        va="top",
        fontsize=small(ax, steps=2),
        color="#555555",
        gid="note",
        label=" ".join(sentences),
        **LITERAL,
    )


def zero_line(ax: Axes) -> None:
    ax.axhline(0, color=GREY, linewidth=0.9, zorder=1)


def drawable(text: str, font: Any) -> str:
    """Return the text with a box for each character that none of the font's families has."""
    from matplotlib import font_manager

    if text.isascii():
        return text
    faces = []
    for family in font.get_family():
        one = font.copy()
        one.set_family(family)
        faces.append(font_manager.get_font(font_manager.findfont(one)))
    known = {c for c in set(text) if c == "\n" or any(f.get_char_index(ord(c)) for f in faces)}
    return "".join(c if c in known else BOX for c in text)


def plain_ticks(axis: Any, digits: int = 12) -> None:
    """Write each tick's own number, with no offset or power of ten in a corner."""

    def text(value: float, _: int) -> str:
        largest = max(abs(axis.get_view_interval()))
        if axis.get_scale() == "linear" and abs(value) < 1e-10 * largest:  # 0, but for rounding
            return "0"
        return f"{value:,.{digits}g}".replace("-", "−")

    axis.set_major_formatter(text)
