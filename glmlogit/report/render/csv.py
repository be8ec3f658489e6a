"""Comma-separated values, in which no cell is one that a spreadsheet would run as a formula."""

import csv
import io

from glmlogit.report.render.layout import TableLayout
from glmlogit.report.render.text import NUMBER, plain, typeset

FORMULA_STARTS = tuple("=+-@＝＋－＠")


def escape(text: str) -> str:
    """Return text with an apostrophe in front, if it starts as a formula does."""
    text = plain(text)
    is_formula = text.lstrip().startswith(FORMULA_STARTS) and not NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text


def number(text: str) -> str:
    """Return a number as it is, and "-0.5 (0.1)" with a true minus, which starts no formula."""
    return text if NUMBER.fullmatch(text) else escape(typeset(text))


def table(layout: TableLayout) -> str:
    padding = [""] * (len(layout.headers) - 1)
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerows([escape(line), *padding] for line in layout.title)
    writer.writerow(map(escape, layout.flat_headers()))
    for row in layout.rows:
        writer.writerow(["  " * row.indent + escape(row.label), *map(number, layout.cells(row))])
    writer.writerows([escape(note), *padding] for note in layout.notes)
    return text.getvalue()
