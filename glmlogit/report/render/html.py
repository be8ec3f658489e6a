"""HTML: a table that carries its own styles, and a page that holds its own pictures."""

import base64
import html
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from glmlogit.report.render.layout import Code, Heading, Paragraph, Part, Picture, Row, TableLayout
from glmlogit.report.render.text import POWER, plain, typeset

# Styles are inline, so that a table keeps them in a notebook, an email or a word processor.
_CELL = "padding:.2em .7em;border:0;vertical-align:bottom;"
_HEADER = f"{_CELL}white-space:nowrap;"
_THICK = "2px solid currentColor"
_THIN = "1px solid currentColor"
_STYLE = """
body{font:16px/1.5 system-ui,"Segoe UI",Helvetica,Arial,sans-serif;color:#1a1a1a;background:#fff;
max-width:56rem;margin:2.5rem auto;padding:0 1.2rem}
h1{font-size:1.7rem;line-height:1.2}
h2{font-size:1.2rem;margin-top:2.2rem;border-bottom:1px solid #ccc;break-after:avoid}
pre{background:#f4f4f4;padding:.7rem 1rem;white-space:pre-wrap;overflow-wrap:anywhere}
.glmlogit{font-size:.92rem;margin:1rem 0}
.alert{background:#fff4e5;border-left:4px solid #d55e00;padding:.6rem 1rem}
figure{display:inline-block;vertical-align:top;margin:.8rem .6rem .8rem 0;max-width:100%;
break-inside:avoid}
figcaption{font-size:.85rem;color:#444}
img{width:100%}
"""


def escape(text: str) -> str:
    return html.escape(plain(text))


def number(text: str) -> str:
    """Return a cell with true minus signs, powers of ten and infinity."""
    return POWER.sub(r"×10<sup>\1\2</sup>", escape(typeset(text))).replace(">-", ">−")


def table(layout: TableLayout) -> str:
    def paragraph(lines: Sequence[str], style: str) -> list[str]:
        joined = "<br>\n".join(map(escape, lines))
        return [f'<p style="margin:.5em 0;max-width:52em;{style}">{joined}</p>'] if lines else []

    frame = f"border-collapse:collapse;margin:0;border-top:{_THICK};border-bottom:{_THICK};"
    lines = [
        # The classes stop a notebook from reading the user's dollar signs as mathematics.
        '<div class="glmlogit tex2jax_ignore mathjax_ignore" style="overflow-x:auto">',
        *paragraph(layout.title, "font-weight:600"),
        f'<table style="{frame}font-variant-numeric:tabular-nums">',
        f'<thead style="border-bottom:{_THIN}">',
        *_headers(layout),
        "</thead>\n<tbody>",
        *(_row(layout, row) for row in layout.rows),
        "</tbody>\n</table>",
        *paragraph(layout.notes, "font-size:.88em"),
        "</div>",
    ]
    return "\n".join(lines)


def _headers(layout: TableLayout) -> list[str]:
    spans = "".join(
        f'<th colspan="{size}" style="{_CELL}text-align:center">'
        + (f'<div style="border-bottom:{_THIN}">{escape(name)}</div>' if name else "")
        + "</th>"
        for name, size in layout.groups()
    )
    headers = "".join(
        f'<th scope="col" style="{_HEADER}text-align:{"right" if i else "left"}">'
        f"{escape(header)}</th>"
        for i, header in enumerate(layout.headers)
    )
    return [f"<tr>{cells}</tr>" for cells in (spans, headers) if cells]


def _row(layout: TableLayout, row: Row) -> str:
    style = f"padding-left:{0.7 + 1.2 * row.indent:g}em;font-weight:{600 if row.bold else 400}"
    label = f'<th scope="row" style="{_CELL}text-align:left;{style}">{escape(row.label)}</th>'
    cells = "".join(
        f'<td style="{_CELL}text-align:right;white-space:nowrap">{number(cell)}</td>'
        for cell in layout.cells(row)
    )
    rule = f";border-top:{_THIN}" if row.ruled else ""
    return f'<tr style="background:none{rule}">{label}{cells}</tr>'


def page(layout: TableLayout) -> bytes:
    title, *subtitles = layout.title
    return document(title, [replace(layout, title=subtitles)], Path())[Path()]


def document(title: str, parts: Sequence[Part], path: Path) -> dict[Path, bytes]:
    lines = [
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width,initial-scale=1">',
        f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>\n</head>\n<body>",
        f"<h1>{escape(title)}</h1>",
        *map(_part, parts),
        "</body>\n</html>\n",
    ]
    return {path: "\n".join(lines).encode()}


def _part(part: Part) -> str:
    match part:
        case Heading(text):
            return f"<h2>{escape(text)}</h2>"
        case Paragraph(text, alert):
            return ('<p class="alert">' if alert else "<p>") + f"{escape(text)}</p>"
        case Code(lines):
            return "<pre><code>" + "\n".join(map(escape, lines)) + "</code></pre>"
        case Picture(name, caption, png, inches):
            source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
            return (
                f'<figure style="width:{inches:g}in"><img alt="The {name} plot" src="{source}">'
                f"<figcaption>{escape(caption)}</figcaption></figure>"
            )
    return table(part)
