"""The table that users hold."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from glmlogit.report.render import html, latex, markdown, text
from glmlogit.report.render.layout import TableLayout

Labels = Mapping[Any, str]  # by a variable's name, or by a pair of its name and a level
MAX_ROWS = 100  # of a paper's table, unless the user says otherwise


class Table:
    """What `fit.summary`, `fit.table` and `gl.table` return. It prints, and shows in a notebook.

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
