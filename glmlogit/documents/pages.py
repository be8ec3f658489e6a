"""A document of headings, paragraphs, tables, code and figures, as HTML or as Markdown."""

import base64
import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from glmlogit.report import escape, formats
from glmlogit.report.layout import TableLayout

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


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    alert: bool = False


@dataclass(frozen=True)
class Code:
    lines: Sequence[str]

    @property
    def text(self) -> str:
        return "\n".join(map(escape.plain, self.lines))


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    png: bytes
    inches: float  # its width


Part = Heading | Paragraph | Code | Picture | TableLayout


def as_html(title: str, parts: Sequence[Part]) -> str:
    lines = [
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width,initial-scale=1">',
        f"<title>{escape.html(title)}</title>\n<style>{_STYLE}</style>\n</head>\n<body>",
        f"<h1>{escape.html(title)}</h1>",
        *map(_html, parts),
        "</body>\n</html>\n",
    ]
    return "\n".join(lines)


def _html(part: Part) -> str:
    match part:
        case Heading(text):
            return f"<h2>{escape.html(text)}</h2>"
        case Paragraph(text, alert):
            return ('<p class="alert">' if alert else "<p>") + f"{escape.html(text)}</p>"
        case Code():
            return f"<pre><code>{html.escape(part.text)}</code></pre>"
        case Picture(name, caption, png, inches):
            source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
            return (
                f'<figure style="width:{inches:g}in"><img alt="The {name} plot" src="{source}">'
                f"<figcaption>{escape.html(caption)}</figcaption></figure>"
            )
    return formats.html(part)


def as_markdown(title: str, parts: Sequence[Part], folder: str) -> str:
    """Return the text, which looks for each picture as `folder`/name.png."""
    blocks = [f"# {escape.markdown(title)}", *(_markdown(part, folder) for part in parts)]
    return "\n\n".join(blocks) + "\n"


def _markdown(part: Part, folder: str) -> str:
    match part:
        case Heading(text):
            return f"## {escape.markdown(text)}"
        case Paragraph(text, alert):
            return "> " * alert + escape.markdown(text)
        case Code():
            fence = "```" + max(re.findall("`+", part.text), key=len, default="")
            return f"{fence}\n{part.text}\n{fence}"
        case Picture(name, caption):
            return f"![The {name} plot]({quote(folder)}/{name}.png)\n\n{escape.markdown(caption)}"
    return formats.markdown(part)
