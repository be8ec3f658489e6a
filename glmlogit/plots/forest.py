"""A paper's table as a picture: each ratio with its interval, on a log axis."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.effects.comparisons.terms import effects_of
from glmlogit.errors import GlmError, suggestion
from glmlogit.formula.names import columns_of
from glmlogit.inference import coefficients
from glmlogit.inference.counts import level_counts
from glmlogit.model import Model
from glmlogit.plots import canvas, captions
from glmlogit.report import caveats, conditions, phrases
from glmlogit.report.findings import Finding, Place
from glmlogit.report.outline import Line, lines
from glmlogit.report.paper import Panel, Request
from glmlogit.report.render.layout import Row, shortened
from glmlogit.report.render.text import plain
from glmlogit.report.tally import tally_of
from glmlogit.report.wording import Wording, variables_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Text

ROW_INCHES, NOTE_INCHES, INDENT_POINTS = 0.24, 0.12, 10
GAP_POINTS = 12  # between columns
MAX_TICKS = 7
MAX_LOG = 14  # an axis that went past a ratio of a million would squeeze every other row


def draw(model: Model, request: Request, terms: Sequence[str] | None, ax: Axes | None) -> Axes:
    findings = request.findings(model)
    panel = Panel("", model, _chosen(model, request, findings, terms))
    if not panel.findings:
        raise GlmError("The model has no terms to put in a forest plot.")
    is_counted = not all(np.isnan(found.counts[1]) for found in panel.findings.values())
    tally = tally_of(model) if is_counted else None

    def cells(place: Place, finding: Finding) -> list[str]:
        return panel.cells(place)[:1] + ([tally.cell(finding)] if tally else [])

    every = list(lines([panel.findings], cells))
    rows = shortened(every, [line.term for line in every], request.max_rows)
    ratio = coefficients.ratio_name(model)
    measure = phrases.sentence_case((ratio or "coefficient").replace("_", " "))
    scale = "log scale" if ratio else captions.scale(model)
    x_label = f"{measure} for {_subject(model, request.wording)} ({scale})"

    headers = [measure + f" ({captions.interval(request.level)})" * (not model.penalty)]
    headers += [tally.header] if tally else []
    counts = [cell for row in rows for cell in row.cells[1:]] + headers[1:]
    characters = max(len(row.label) for row in rows) + max(map(len, counts), default=0)
    is_new, width = ax is None, 5.2 + 0.075 * characters
    ax = canvas.axes(ax, x_label, "", (width, canvas.SIZE[1]))
    drawn = {i: row.finding for i, row in enumerate(rows) if isinstance(row, Line) and row.finding}
    _draw_findings(ax, drawn, bool(ratio))
    _write_labels(ax, rows)
    _write_cells(ax, rows, headers)
    kinds = {finding.kind for finding in drawn.values()}
    canvas.note(ax, *_notes(model, request.wording, kinds, len(rows) < len(every)))
    if is_new:
        ax.figure.figure.set_figheight(height(ax))
    return ax


def height(ax: Axes) -> float:
    """Return the inches that a drawn forest needs for its rows and its note."""
    note_lines = sum(text.get_text().count("\n") for text in ax.texts)
    return 1.3 + ROW_INCHES * len(ax.get_yticks()) + NOTE_INCHES * note_lines


def _subject(model: Model, wording: Wording) -> str:
    if model.recipe.outcome.binary:
        return captions.event(model, wording)
    return "higher " * (model.family.name == "ordinal") + wording.outcome(model)


def _chosen(
    model: Model, request: Request, findings: dict[Place, Finding], terms: Sequence[str] | None
) -> dict[Place, Finding]:
    """Return the findings of the named terms. A column names every term that is only of it."""
    if terms is None:
        return findings
    coding, pairs, titles = model.recipe.coding, variables_of(model), dict[str, set[str]]()
    names = coding.term_names
    for effect in effects_of(model, level_counts(model)):
        columns = columns_of(*(pairs[v][0] for v in effect.variables))
        for key in *(names[term] for term in effect.terms), ":".join(columns):
            titles.setdefault(key, set()).add(request.wording.effect(model, effect))
    wanted = set()
    for name in [terms] if isinstance(terms, str) else terms:
        if name not in titles:
            raise GlmError(f"{name!r} is not a term of the model.{suggestion(name, titles)}")
        wanted |= titles[name]
    return {place: found for place, found in findings.items() if found.variable in wanted}


def _draw_findings(ax: Axes, findings: dict[int, Finding], is_ratio: bool) -> None:
    y, null = np.array(list(findings)), float(is_ratio)
    values = np.array([(f.estimate, f.conf_low, f.conf_high) for f in findings.values()]).T
    reference = np.array([finding.kind == "reference" for finding in findings.values()])
    left, right = _limits(np.log(values) if is_ratio else values, is_ratio)
    if is_ratio:
        left, right = _log_axis(ax, left, right, values[0])
    ax.set_xlim(left, right)
    ax.axvline(null, **canvas.GUIDE)
    estimate, (low, high) = values[0], values[1:].clip(left, right)
    ax.hlines(y, low, high, color=canvas.BLUE, linewidth=1.5)
    inside = (left < estimate) & (estimate < right)
    for shape, x, marked, fill in [
        ("s", estimate, inside & ~reference, canvas.BLUE),
        ("s", estimate, reference, "white"),
        ("<", np.full(len(y), left), (values < left).any(axis=0), canvas.BLUE),
        (">", np.full(len(y), right), (values > right).any(axis=0), canvas.BLUE),
    ]:
        style: dict[str, Any] = {"color": canvas.BLUE, "markerfacecolor": fill, "markersize": 5}
        if marked.any():
            ax.plot(x[marked], y[marked], shape, clip_on=False, **style)


def _limits(values: Array, is_ratio: bool) -> Array:
    """Return the ends of an axis around these coefficients, with room for any arrows."""
    beyond = np.isinf(values) | (is_ratio & (abs(values) > MAX_LOG))
    shown = np.r_[0, values[np.isfinite(values) & ~beyond]]
    span = np.ptp(shown) or 10
    arrows = np.array([(values[beyond] < 0).any(), (values[beyond] > 0).any()])
    ends = [shown.min(), shown.max()] + span * np.where(arrows, 0.25, 0.06) * [-1, 1]
    return np.exp(ends) if is_ratio else ends


def _log_axis(ax: Axes, left: float, right: float, estimates: Array) -> tuple[float, float]:
    """Set ticks that enclose the estimates, and return the ends of an axis that holds them."""
    from matplotlib import ticker

    shown = np.r_[1, estimates[(left < estimates) & (estimates < right)]]
    for ticks in _round_ratios(left, right):
        first = min(ticks[ticks <= shown.min()].max(), ticks[ticks >= left].min())
        last = max(ticks[ticks >= shown.max()].min(), ticks[ticks <= right].max())
        chosen = ticks[(first <= ticks) & (ticks <= last)]
        if len(chosen) <= MAX_TICKS:
            break
    ax.set_xscale("log")
    ax.xaxis.set_major_locator(ticker.FixedLocator(chosen.tolist()))
    ax.xaxis.set_minor_locator(ticker.NullLocator())
    canvas.plain_ticks(ax.xaxis)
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
    ticks, widths = ax.yaxis.get_major_ticks(), []
    for tick, row, label in zip(ticks, rows, labels, strict=True):
        tick.label1.set_fontweight("bold" if row.bold else "normal")
        widths.append(_points(label, tick.label1) + INDENT_POINTS * row.indent)
    for tick, row in zip(ticks, rows, strict=True):
        tick.set_pad(max(widths) + GAP_POINTS - INDENT_POINTS * row.indent)


def _points(label: str, like: Text) -> float:
    """Return the width of a label in the font of some text."""
    from matplotlib.textpath import text_to_path

    font = like.get_fontproperties()
    label = canvas.drawable(label, font)  # matplotlib warns of a missing glyph when it draws
    return text_to_path.get_text_width_height_descent(label, font, ismath=False)[0]


def _write_cells(ax: Axes, rows: Sequence[Row], headers: Sequence[str]) -> None:
    """Write the columns of text to the right of the plot."""

    def write(text: str, x: float, y: float, coordinates: Any, **style: Any) -> Text:
        style |= {"xycoords": coordinates, "textcoords": "offset points", **canvas.LITERAL}
        return ax.annotate(text, (1, y), (x, 0), fontsize=canvas.small(ax), **style)

    x: float = GAP_POINTS
    for column, header in enumerate(headers):
        texts = [write(header, x, 1, "axes fraction", va="bottom", fontweight="bold")]
        for y, row in enumerate(rows):
            if row.cells and (cell := captions.typeset(row.cells[column])):
                texts.append(write(cell, x, y, ("axes fraction", "data"), va="center"))
        x += max(_points(text.get_text(), text) for text in texts) + GAP_POINTS


def _notes(model: Model, wording: Wording, kinds: set[str], is_shortened: bool) -> Iterator[str]:
    yield from caveats.for_readers(model)
    if model.penalty:
        yield f"Ridge estimates (λ = {model.penalty.strength:.3g}) have no confidence intervals."
    if model.estimate.limit:
        yield "Where the data are separated, an arrow marks a value with no bound."
    if "aliased" in kinds:
        yield "Not estimable: the data don't hold that comparison."
    if "curve" in kinds:
        yield "A curve has no single estimate."
    if "varies" in kinds:
        yield "What interacts with a curve varies along it."
    yield from conditions.notes(model, wording)
    if is_shortened:
        yield "Rows are left out by position; terms= picks some, and max_rows=None shows all."
