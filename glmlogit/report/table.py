"""The table that users hold."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from glmlogit.compute import files
from glmlogit.errors import GlmError
from glmlogit.report.render import csv, excel, html, latex, markdown, text, word
from glmlogit.report.render.layout import TableLayout

# What writes each kind of file, from a table and its unrounded numbers.
FORMATS: dict[str, Callable[[TableLayout, pd.DataFrame], bytes]] = {
    ".docx": lambda layout, _: word.table(layout),
    ".xlsx": excel.table,
    # Excel reads a file as UTF-8 only if it starts with a byte-order mark.
    ".csv": lambda layout, _: csv.table(layout).encode("utf-8-sig"),
    ".tex": lambda layout, _: f"{latex.table(layout)}\n".encode(),
    ".md": lambda layout, _: f"{markdown.table(layout)}\n".encode(),
    ".html": lambda layout, _: html.page(layout),
    ".txt": lambda layout, _: f"{text.table(layout)}\n".encode(),
}


class Table:
    """Any of the tables. It prints, shows in a notebook, and saves itself in many formats.

    >>> print(fit.summary().to_markdown().splitlines()[0])
    Logistic regression: default ~ student + balance
    """

    __slots__ = ("_layout", "_numbers")

    def __init__(self, layout: TableLayout, numbers: pd.DataFrame) -> None:
        self._layout = layout
        self._numbers = numbers

    def __repr__(self) -> str:
        return text.table(self._layout)

    def _repr_html_(self) -> str:
        return self.to_html()

    def to_markdown(self) -> str:
        """Return a pipe table, between paragraphs for its title and notes.

        >>> "| balance " in fit.summary().to_markdown()
        True
        """
        return markdown.table(self._layout)

    def to_latex(self) -> str:
        r"""Return a `table` environment, which needs the packages booktabs and graphicx.

        >>> print(fit.summary().to_latex().splitlines()[1])
        \begin{table}[htbp]
        """
        return latex.table(self._layout)

    def to_html(self) -> str:
        """Return a fragment of HTML that carries its own styles.

        >>> "<table" in fit.summary().to_html()
        True
        """
        return html.table(self._layout)

    def save(self, path: files.FilePath, *, title: str | None = None) -> None:
        """Write the table with its title and notes, in the format of the path's suffix.

        That is .docx or .xlsx, which need the `office` extra, or .csv, .tex, .md, .html or .txt.

        >>> fit.table().save("table2.docx", title="Table 2. Odds of default")
        """
        target = files.as_path(path)
        write = FORMATS.get(target.suffix.lower())
        if write is None:
            endings = ", ".join(FORMATS)
            raise GlmError(f"A table's path must end in one of {endings}; {target.name!r} doesn't.")
        layout = self._layout if title is None else replace(self._layout, title=[str(title)])
        files.write(target, write(layout, self._numbers))

    def to_frame(self, formatted: bool = False) -> pd.DataFrame:
        """Return all the numbers unrounded, or if `formatted`, the cells as they are printed.

        >>> fit.summary().to_frame(formatted=True)["Estimate"].tolist()
        ['-10.7495', '-0.7149', '0.0057']
        """
        if not formatted:
            return self._numbers.copy()
        layout = self._layout
        stub, *headers = layout.flat_headers()
        labels = pd.Index(["  " * row.indent + row.label for row in layout.rows], name=stub or None)
        return pd.DataFrame([layout.cells(row) for row in layout.rows], labels, headers)
