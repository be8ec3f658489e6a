"""Markdown, with pipe tables."""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from glmlogit.report.render.layout import Code, Heading, Paragraph, Part, Picture, Row, TableLayout
from glmlogit.report.render.text import aligned, plain

_SPECIAL = re.compile(
    r"""[\\`\[\]<>|$&#@^]
    | (?<!\ )[*~] | [*~](?!\ )          # between spaces they mean nothing
    | (?<![^\W_])_ | _(?![^\W_])        # nor does an underscore inside a word
    | ^[-+=]""",
    re.VERBOSE,
)


def escape(text: str) -> str:
    escaped = _SPECIAL.sub(r"\\\g<0>", plain(text))
    return re.sub(r"^(\d+)([.)] )", r"\1\\\2", escaped)  # it would start a list


def table(layout: TableLayout) -> str:
    def label(row: Row) -> str:
        name = escape(row.label)
        return "&emsp;" * row.indent + (f"**{name.strip()}**" if row.bold and name else name)

    rows = [[label(row), *layout.cells(row)] for row in layout.rows]
    grid = aligned(rows, [escape(header) for header in layout.flat_headers()], "pipe")
    paragraphs = *map(escape, layout.title), grid, *map(escape, layout.notes)
    return "\n\n".join(paragraphs)


def document(title: str, parts: Sequence[Part], path: Path) -> dict[Path, bytes]:
    """Return the pictures, in a folder beside the text, and then the text."""
    folder = path.with_name(f"{path.stem}_files")
    files = {folder / f"{part.name}.png": part.png for part in parts if isinstance(part, Picture)}
    blocks = [f"# {escape(title)}", *(_part(part, folder.name) for part in parts)]
    files[path] = ("\n\n".join(blocks) + "\n").encode()
    return files


def _part(part: Part, folder: str) -> str:
    match part:
        case Heading(text):
            return f"## {escape(text)}"
        case Paragraph(text, alert):
            return f"> {escape(text)}" if alert else escape(text)
        case Code(lines):
            code = "\n".join(map(plain, lines))
            fence = "```" + max(re.findall("`+", code), key=len, default="")
            return f"{fence}\n{code}\n{fence}"
        case Picture(name, caption):
            return f"![The {name} plot]({quote(folder)}/{name}.png)\n\n{escape(caption)}"
    return table(part)
