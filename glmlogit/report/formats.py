"""One layout as text, Markdown, LaTeX and HTML."""

import textwrap
from collections.abc import Sequence
from itertools import accumulate

from tabulate import DataRow, TableFormat, tabulate

from glmlogit.report import escape
from glmlogit.report.layout import Row, TableLayout

WIDTH = 88  # of the notes under a table of text
_LATEX_ROWS = TableFormat(None, None, None, None, None, DataRow("", " & ", r" \\"), 0, None)
# Styles are inline, so that a table keeps them in a notebook, an email or a word processor.
_CELL = "padding:.2em .7em;border:0;vertical-align:bottom;"
_HEADER = f"{_CELL}white-space:nowrap;"
_THICK, _THIN = "2px solid currentColor", "1px solid currentColor"


def _aligned(rows: list[list[str]], headers: Sequence[str], form: str | TableFormat) -> str:
    return tabulate(
        rows,
        headers,
        form,
        colalign=["left", *["right"] * (len(rows[0]) - 1)],
        disable_numparse=True,
        preserve_whitespace=True,
    )


def text(table: TableLayout) -> str:
    rows = [["  " * r.indent + escape.plain(r.label), *table.cells(r)] for r in table.rows]
    headers = [escape.plain(header) for header in table.headers]
    if table.spans:
        tops = [top for name, size in table.groups() for top in [name, *[""] * (size - 1)]]
        headers = [f"{escape.plain(a)}\n{b}" for a, b in zip(tops, headers, strict=True)]
    lines = _aligned(rows, headers, "simple").split("\n")
    head, body = lines[: -len(rows)], []
    for row, line in zip(table.rows, lines[-len(rows) :], strict=True):
        body += [head[-1]] * row.ruled + [line]
    notes = [
        line
        for note in table.notes
        for line in textwrap.wrap(
            escape.plain(note), WIDTH, break_on_hyphens=False, subsequent_indent="  "
        )
    ]
    parts = map(escape.plain, table.title), head + body, notes
    return "\n\n".join(filter(None, ("\n".join(map(str.rstrip, part)) for part in parts)))


def markdown(table: TableLayout) -> str:
    def label(row: Row) -> str:
        name = escape.markdown(row.label)
        return "&emsp;" * row.indent + (f"**{name.strip()}**" if row.bold and name else name)

    rows = [[label(row), *table.cells(row)] for row in table.rows]
    grid = _aligned(rows, [escape.markdown(header) for header in table.flat_headers()], "pipe")
    paragraphs = *map(escape.markdown, table.title), grid, *map(escape.markdown, table.notes)
    return "\n\n".join(paragraphs)


def latex(table: TableLayout) -> str:
    caption = ". ".join(escape.latex(line).rstrip(".") for line in table.title)
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}[htbp]",
        r"\centering\small",
        rf"\caption{{{caption}.}}\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * (len(table.headers) - 1)}}}",
        r"\toprule",
        *_latex_spans(table),
        *_latex_rows(table),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\par\smallskip",
        r"\begin{minipage}{\linewidth}\footnotesize",
        *(escape.latex(note) + r"\par" for note in table.notes),
        r"\end{minipage}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _latex_spans(table: TableLayout) -> list[str]:
    if not (groups := table.groups()):
        return []
    names = [rf"\multicolumn{{{size}}}{{c}}{{{escape.latex(name)}}}" for name, size in groups]
    ends = accumulate(size for _, size in groups)
    rules = [
        rf"\cmidrule(lr){{{end - size + 1}-{end}}}"
        for (name, size), end in zip(groups, ends, strict=True)
        if name
    ]
    return [" & ".join(names) + r" \\", " ".join(rules)]


def _latex_rows(table: TableLayout) -> list[str]:
    def label(row: Row) -> str:
        name = escape.latex(row.label)
        return r"\quad " * row.indent + (rf"\textbf{{{name}}}" if row.bold else name)

    rows = [[label(row), *map(escape.latex_number, table.cells(row))] for row in table.rows]
    headers = [escape.latex(header) for header in table.headers]
    head, *body = _aligned([headers, *rows], (), _LATEX_ROWS).split("\n")
    lines = [head, r"\midrule"]
    for row, line in zip(table.rows, body, strict=True):
        lines += [r"\midrule"] * row.ruled + [line]
    return lines


def html(table: TableLayout) -> str:
    def paragraph(lines: Sequence[str], style: str) -> list[str]:
        joined = "<br>\n".join(map(escape.html, lines))
        return [f'<p style="margin:.5em 0;max-width:52em;{style}">{joined}</p>'] if lines else []

    frame = f"border-collapse:collapse;margin:0;border-top:{_THICK};border-bottom:{_THICK};"
    lines = [
        # The classes stop a notebook from reading the user's dollar signs as mathematics.
        '<div class="glmlogit tex2jax_ignore mathjax_ignore" style="overflow-x:auto">',
        *paragraph(table.title, "font-weight:600"),
        f'<table style="{frame}font-variant-numeric:tabular-nums">',
        f'<thead style="border-bottom:{_THIN}">',
        *_html_headers(table),
        "</thead>\n<tbody>",
        *(_html_row(table, row) for row in table.rows),
        "</tbody>\n</table>",
        *paragraph(table.notes, "font-size:.88em"),
        "</div>",
    ]
    return "\n".join(lines)


def _html_headers(table: TableLayout) -> list[str]:
    spans = "".join(
        f'<th colspan="{size}" style="{_CELL}text-align:center">'
        + (f'<div style="border-bottom:{_THIN}">{escape.html(name)}</div>' if name else "")
        + "</th>"
        for name, size in table.groups()
    )
    headers = "".join(
        f'<th scope="col" style="{_HEADER}text-align:{"right" if i else "left"}">'
        f"{escape.html(header)}</th>"
        for i, header in enumerate(table.headers)
    )
    return [f"<tr>{cells}</tr>" for cells in (spans, headers) if cells]


def _html_row(table: TableLayout, row: Row) -> str:
    style = f"padding-left:{0.7 + 1.2 * row.indent:g}em;font-weight:{600 if row.bold else 400}"
    label = f'<th scope="row" style="{_CELL}text-align:left;{style}">{escape.html(row.label)}</th>'
    cells = "".join(
        f'<td style="{_CELL}text-align:right;white-space:nowrap">{escape.html_number(cell)}</td>'
        for cell in table.cells(row)
    )
    rule = f";border-top:{_THIN}" * row.ruled
    return f'<tr style="background:none{rule}">{label}{cells}</tr>'
