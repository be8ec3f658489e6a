"""The kinds of file that a table can be saved as, by suffix."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from glmlogit.report.render import csv, excel, html, latex, markdown, text, word
from glmlogit.report.render.layout import TableLayout

Writer = Callable[[TableLayout, pd.DataFrame], bytes]  # from a table and its unrounded numbers


def _as_text(render: Callable[[TableLayout], str]) -> Writer:
    return lambda layout, _: f"{render(layout)}\n".encode()


def _page(layout: TableLayout, _: pd.DataFrame) -> bytes:
    title, *subtitles = layout.title
    return html.document(title, [replace(layout, title=subtitles)], Path())[Path()]


FORMATS: dict[str, Writer] = {
    ".docx": lambda layout, _: word.table(layout),
    ".xlsx": excel.table,
    # Excel reads a file as UTF-8 only if it starts with a byte-order mark.
    ".csv": lambda layout, _: csv.table(layout).encode("utf-8-sig"),
    ".tex": _as_text(latex.table),
    ".md": _as_text(markdown.table),
    ".html": _page,
    ".txt": _as_text(text.table),
}
