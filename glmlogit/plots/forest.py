"""A paper's table as a picture: each ratio with its interval, on a log axis."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.errors import GlmError, sentence_case
from glmlogit.plots import canvas
from glmlogit.plots.canvas import Axes
from glmlogit.report import numbers
from glmlogit.report.render.layout import Row, shortened
from glmlogit.report.render.text import plain, typeset
from glmlogit.report.tables import outline, subgroups
from glmlogit.report.tables.content import Finding, count_cells
from glmlogit.report.tables.outline import Line
from glmlogit.report.tables.panels import EXPLANATIONS
from glmlogit.report.tables.paper import Results

ROW_INCHES = 0.24
NOTE_INCHES = 0.12  # for each line
NOTE_WIDTH = 68  # characters: the columns of text leave the Axes narrower than they start
INDENT_POINTS = 10
GAP_POINTS = 12  # between columns
HINTING = 1.06  # at a low resolution, text is drawn up to this much wider than its outline
MAX_TICKS = 7
MAX_LOG = 14  # an axis that went past a ratio of a million would squeeze every other row


def of_results(results: Results, ax: Axes | None) -> Axes:
    panel = results.panel
    measure = panel.measure
    if not panel.findings:
        raise GlmError("The model has no terms to put in a forest plot.")
    counts = results.count_columns if any(x.counts for x in panel.findings.values()) else {}
    every = [
        replace(line, cells=[panel.estimate(x), *count_cells(counts, x.counts)])
        if (x := line.finding)
        else line
        for line in outline.lines([panel.findings])
    ]
    rows = shortened(every, panel.style.max_rows)
    name = sentence_case(measure.name)
    limits = f" ({numbers.ci(panel.style.level)})" if measure.has_limits else ""
    scale = "log scale" if measure.is_ratio else measure.scale
    x_label = f"{name} for {results.predicted}" + (f" ({scale})" if scale else "")
    kinds = {finding.kind for finding in _findings(rows).values()}
    explanations = [text for kind, text in EXPLANATIONS.items() if kind in kinds]
    notes = [*results.left_out, *results.captions, *explanations, *results.conditions]
    if len(rows) < len(every):
        notes.append(
            "Rows are left out by position; terms= picks some, and max_rows=None shows all."
        )
    return draw(rows, [name + limits, *counts], x_label, measure.is_ratio, notes, ax)


def of_subgroups(analysis: subgroups.Analysis, ax: Axes | None) -> Axes:
    measure, style = analysis.panel.measure, analysis.panel.style
    name = sentence_case(measure.name)
    counts = [f"{plain(arm)}\n{header}".strip() for arm, header in analysis.count_headers]
    headers = [f"{name}\n({numbers.ci(style.level)})", *counts, "p for\ninteraction"]
    lines = subgroups.lines(analysis)  # the estimate moves in front of the counts
    rows = [replace(x, cells=[x.cells[-2], *x.cells[:-2], x.cells[-1]]) for x in lines]
    scale = f" ({measure.scale})" if measure.scale else ""
    x_label = f"{name} for {analysis.predicted}{scale},\n{plain(analysis.subject)}"
    return draw(rows, headers, x_label, measure.is_ratio, analysis.notes + analysis.captions, ax)


def draw(
    rows: Sequence[Row],
    headers: Sequence[str],
    x_label: str,
    is_ratio: bool,
    notes: Sequence[str],
    ax: Axes | None,
) -> Axes:
    """A row has a cell for each header, or none if it is a heading."""
    is_new = ax is None
    ax = canvas.axes(ax, x_label, "", (_width(rows, headers), canvas.SIZE[1]))
    _draw_findings(ax, _findings(rows), is_ratio)
    _write_labels(ax, rows)
    _write_cells(ax, rows, headers)
    canvas.note(ax, *notes, width=NOTE_WIDTH)
    if is_new:
        ax.figure.figure.set_figheight(height(ax))
    return ax


def _findings(rows: Sequence[Row]) -> dict[int, Finding]:
    return {i: row.finding for i, row in enumerate(rows) if isinstance(row, Line) and row.finding}


def _width(rows: Sequence[Row], headers: Sequence[str]) -> float:
    """Return the inches that the plot needs, with the longest text of each column."""
    columns = zip(headers, *(row.cells for row in rows if row.cells), strict=True)
    cells = sum(max(map(len, "\n".join(column).split("\n"))) for column in columns)
    return 3.7 + 0.075 * (max(len(row.label) for row in rows) + cells)


def height(ax: Axes) -> float:
    """Return the inches that a drawn forest needs for its rows and its note."""
    note_lines = sum(text.get_text().count("\n") for text in ax.texts)
    return 1.3 + ROW_INCHES * len(ax.get_yticks()) + NOTE_INCHES * note_lines


def _draw_findings(ax: Axes, findings: dict[int, Finding], is_ratio: bool) -> None:
    y = np.array(list(findings))
    values = np.array([(f.estimate, f.conf_low, f.conf_high) for f in findings.values()]).T
    reference = np.array([finding.kind == "reference" for finding in findings.values()])
    left, right = _limits(np.log(values) if is_ratio else values, is_ratio)
    if is_ratio:
        ax.set_xscale("log")
        left, right = set_ratio_ticks(ax.xaxis, left, right, values[0])
    else:
        ax.locator_params(axis="x", nbins=4)
        canvas.plain_ticks(ax.xaxis, digits=6)
    ax.set_xlim(left, right)
    ax.axvline(1 if is_ratio else 0, **canvas.GUIDE)
    estimate = values[0]
    low, high = values[1:].clip(left, right)
    ax.hlines(y, low, high, color=canvas.BLUE, linewidth=1.5)
    inside = (left < estimate) & (estimate < right)
    for shape, x, marked, fill in [
        ("s", estimate, inside & ~reference, canvas.BLUE),
        ("s", estimate, reference, "white"),
        ("<", np.full(len(y), left), (values < left).any(axis=0), canvas.BLUE),
        (">", np.full(len(y), right), (values > right).any(axis=0), canvas.BLUE),
    ]:
        if marked.any():
            ax.plot(x[marked], y[marked], shape, color=canvas.BLUE, mfc=fill, ms=5, clip_on=False)


def _limits(values: Array, is_ratio: bool) -> Array:
    """Return the ends of an axis around these coefficients, with room for any arrows."""
    beyond = np.isinf(values) | (is_ratio & (abs(values) > MAX_LOG))
    shown = np.r_[0, values[np.isfinite(values) & ~beyond]]
    span = np.ptp(shown) or 10
    arrows = np.array([(values[beyond] < 0).any(), (values[beyond] > 0).any()])
    ends = [shown.min(), shown.max()] + span * np.where(arrows, 0.25, 0.06) * [-1, 1]
    return np.exp(ends) if is_ratio else ends


def set_ratio_ticks(axis: Any, left: float, right: float, estimates: Array) -> tuple[float, float]:
    """Set ticks that enclose the estimates, and return the ends of an axis that holds them."""
    from matplotlib import ticker

    shown = np.r_[1, estimates[(left < estimates) & (estimates < right)]]
    for ticks in _round_ratios(left, right):
        first = min(ticks[ticks <= shown.min()].max(), ticks[ticks >= left].min())
        last = max(ticks[ticks >= shown.max()].min(), ticks[ticks <= right].max())
        chosen = ticks[(first <= ticks) & (ticks <= last)]
        if len(chosen) <= MAX_TICKS:
            break
    axis.set_major_locator(ticker.FixedLocator(chosen.tolist()))
    axis.set_minor_locator(ticker.NullLocator())
    canvas.plain_ticks(axis)
    margin = (right / left) ** 0.02
    return min(left, first / margin), max(right, last * margin)


def _round_ratios(left: float, right: float) -> Iterator[Array]:
    """Yield ever sparser sets of round numbers, each of which reaches past both ends."""
    from matplotlib import ticker

    if right / left < 2:
        yield np.asarray(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(left, right))
    powers = np.arange(-24, 25)
    for steps in (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3):
        yield np.outer(10.0**powers, steps).ravel()
    for stride in 1, 2, 3, 4:
        yield 10.0 ** powers[::stride]


def _write_labels(ax: Axes, rows: Sequence[Row]) -> None:
    """Set the labels flush left, so that the levels can be indented under their variables."""
    labels = [plain(row.label) for row in rows]
    ax.set_yticks(range(len(rows)), labels, ha="left", fontsize=canvas.small(ax), **canvas.LITERAL)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ticks = ax.yaxis.get_major_ticks()
    widths = []
    for tick, row, label in zip(ticks, rows, labels, strict=True):
        tick.label1.set_fontweight("bold" if row.bold else "normal")
        widths.append(_points(label, tick.label1) + INDENT_POINTS * row.indent)
    for tick, row in zip(ticks, rows, strict=True):
        tick.set_pad(max(widths) + GAP_POINTS - INDENT_POINTS * row.indent)


def _points(label: str, like: Any) -> float:
    """Return the width of a label in the font of some text."""
    from matplotlib.textpath import text_to_path

    font = like.get_fontproperties()
    label = canvas.drawable(label, font)  # matplotlib warns of a missing glyph when it draws
    return HINTING * text_to_path.get_text_width_height_descent(label, font, ismath=False)[0]


def _write_cells(ax: Axes, rows: Sequence[Row], headers: Sequence[str]) -> None:
    """Write the columns of text to the right of the plot."""

    def write(text: str, x: float, y: float, coordinates: Any, **style: Any) -> Any:
        style |= {"xycoords": coordinates, "textcoords": "offset points", **canvas.LITERAL}
        return ax.annotate(text, (1, y), (x, 0), fontsize=canvas.small(ax), **style)

    x: float = GAP_POINTS
    for column, header in enumerate(headers):
        texts = [write(header, x, 1, "axes fraction", va="bottom", fontweight="bold")]
        for y, row in enumerate(rows):
            cell = typeset(row.cells[column]) if row.cells else ""
            if cell:
                texts.append(write(cell, x, y, ("axes fraction", "data"), va="center"))
        lines = ((line, text) for text in texts for line in text.get_text().split("\n"))
        x += max(_points(*line) for line in lines) + GAP_POINTS
