"""Plain text, and what the other formats share with it."""

import re
import textwrap
from collections.abc import Sequence

from tabulate import TableFormat, tabulate

from glmlogit.report.render.layout import TableLayout

WIDTH = 88  # of the notes under a table
POWER = re.compile(r"e\+?(-?)0*(\d+)")  # of ten, in a number
NUMBER = re.compile(r"-?\d[\d,]*(\.\d+)?(e[-+]\d+)?", re.ASCII)
INFINITY = re.compile(r"\+?inf\b")
MINUS = re.compile(r"(?<![^ (])-")
# Controls, line separators, marks that reverse the writing direction, and halves of characters.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def plain(text: str) -> str:
    """Return the text on one line, with a newline or other control spelt as Python would."""
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], text)


def typeset(cell: str) -> str:
    """Return our own numbers with a true minus sign and infinity. A date keeps its hyphens."""
    return MINUS.sub("−", INFINITY.sub("∞", cell))


def aligned(rows: list[list[str]], headers: Sequence[str], form: str | TableFormat) -> str:
    """Return a grid with its labels flush left and its cells flush right."""
    return tabulate(
        rows,
        headers,
        form,
        colalign=["left", *["right"] * (len(rows[0]) - 1)],
        disable_numparse=True,
        preserve_whitespace=True,
    )


def table(layout: TableLayout) -> str:
    blocks = [map(plain, layout.title), _grid(layout), _notes(layout)]
    paragraphs = ("\n".join(line.rstrip() for line in block) for block in blocks)
    return "\n\n".join(filter(None, paragraphs))


def _grid(layout: TableLayout) -> list[str]:
    rows = [["  " * row.indent + plain(row.label), *layout.cells(row)] for row in layout.rows]
    headers = [plain(header) for header in layout.headers]
    if layout.spans:
        tops = [top for name, size in layout.groups() for top in [name, *[""] * (size - 1)]]
        headers = [f"{plain(top)}\n{header}" for top, header in zip(tops, headers, strict=True)]
    lines = aligned(rows, headers, "simple").split("\n")
    grid = lines[: -len(rows)]
    rule = grid[-1]
    for row, line in zip(layout.rows, lines[-len(rows) :], strict=True):
        if row.ruled:
            grid.append(rule)
        grid.append(line)
    return grid


def _notes(layout: TableLayout) -> list[str]:
    wrapper = textwrap.TextWrapper(WIDTH, break_on_hyphens=False, subsequent_indent="  ")
    return [line for note in layout.notes for line in wrapper.wrap(plain(note))]
