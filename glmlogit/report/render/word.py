"""Word, through python-docx: tables with a journal's three rules, and the report."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from glmlogit.report.render.layout import Code, Heading, Paragraph, Part, Picture, TableLayout
from glmlogit.report.render.text import plain, typeset

# Lengths are in points.
PAGE = (595, 842)  # A4
MARGIN = 57
FONT = "Times New Roman"
TEXT = 10
LEAST_TEXT = 7
CHARACTER = 0.52  # the width of a digit, with some to spare, in units of the font's size
WIDE_CHARACTER = 0.7  # in a font that stands in for ours, so that no word is ever broken
PADDING = 12  # on both sides of a cell together
INDENT = 10
WRAP = 32  # characters; a longer cell may break into lines


def table(layout: TableLayout) -> bytes:
    return _file("", [layout])


def document(title: str, parts: Sequence[Part], path: Path) -> dict[Path, bytes]:
    return {path: _file(title, parts)}


def _file(title: str, parts: Sequence[Part]) -> bytes:
    try:
        import docx
        from docx.shared import Pt
    except ImportError as error:
        raise ImportError("A Word file needs python-docx: pip install python-docx") from error
    file = docx.Document()
    file.core_properties.author = file.core_properties.comments = ""
    file.styles["Normal"].font.name = FONT
    tables = [part for part in parts if isinstance(part, TableLayout)]
    room = _set_page(file, max((sum(_widths(part, TEXT - 1)) for part in tables), default=0))
    if title:
        file.add_heading(plain(title), 1)
    for part in parts:
        match part:
            case Heading(text):
                file.add_heading(plain(text), 2)
            case Paragraph(text, alert):
                file.add_paragraph().add_run(plain(text)).bold = alert
            case Code(lines):
                run = file.add_paragraph().add_run("\n".join(map(plain, lines)))
                run.font.name = "Courier New"
                run.font.size = Pt(TEXT - 1)
            case Picture(_, caption, png, inches):
                file.add_picture(io.BytesIO(png), width=Pt(min(72 * inches, room)))
                file.paragraphs[-1].paragraph_format.keep_with_next = True
                _write(file.add_paragraph(), caption, TEXT - 1, after=TEXT)
            case _:
                _add_table(file, part, room)
    saved = io.BytesIO()
    file.save(saved)
    return _without_times(saved)


def _without_times(archive: io.BytesIO) -> bytes:
    """Return the archive with its members undated, so the same content gives the same bytes."""
    copy = io.BytesIO()
    with zipfile.ZipFile(archive) as old, zipfile.ZipFile(copy, "w") as new:
        for name in old.namelist():
            new.writestr(zipfile.ZipInfo(name), old.read(name), zipfile.ZIP_DEFLATED)
    return copy.getvalue()


def _set_page(file: Any, needed: float) -> float:
    """Turn the page on its side if a table needs that, and return the width of the text."""
    from docx.enum.section import WD_ORIENT
    from docx.shared import Pt

    page = file.sections[0]
    width, height = PAGE
    if needed > width - 2 * MARGIN:
        page.orientation = WD_ORIENT.LANDSCAPE
        width, height = height, width
    page.page_width = Pt(width)
    page.page_height = Pt(height)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Pt(MARGIN)
    return width - 2 * MARGIN


def _widths(layout: TableLayout, size: float) -> list[float]:
    """Return the least width of each column at which its cells stay on one line."""
    labels = ["  " * row.indent + row.label for row in layout.rows]
    columns = [labels, *zip(*map(layout.cells, layout.rows), strict=True)]
    widths = []
    for header, cells in zip(layout.headers, columns, strict=True):
        word = max((len(word) for text in (header, *cells) for word in text.split()), default=0)
        line = max(map(len, cells))
        widths.append(max(WIDE_CHARACTER * min(word, WRAP), CHARACTER * min(line, WRAP)))
    return [PADDING + size * width for width in widths]


def _add_table(file: Any, layout: TableLayout, room: float) -> None:
    from docx.shared import Pt

    fitting = (size for size in range(TEXT, LEAST_TEXT, -1) if sum(_widths(layout, size)) <= room)
    size = next(fitting, LEAST_TEXT)
    widths = _widths(layout, size)
    for line in layout.title:
        _write(file.add_paragraph(), line, TEXT + 1, bold=True, after=4, keep=True)
    grid = file.add_table(0, len(widths))
    grid.autofit = False
    xml = file.element.body.tbl_lst[-1]  # python-docx has no call for borders or repeated headers
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = Pt(width * min(room / sum(widths), 1.5))
    _add_headers(grid, xml, layout, size)
    for number, row in enumerate(layout.rows, 1):
        label, *cells = grid.add_row().cells
        _write(label.paragraphs[0], row.label, size, bold=row.bold, keep=not row.cells)
        label.paragraphs[0].paragraph_format.left_indent = Pt(INDENT * row.indent)
        for cell, text in zip(cells, layout.cells(row), strict=True):
            _write(cell.paragraphs[0], typeset(text), size, align="RIGHT")
        _rule(xml.tr_lst[-1].tc_lst, top=row.ruled, bottom=number == len(layout.rows))
    for note in layout.notes:
        _write(file.add_paragraph(), note, TEXT - 1)


def _add_headers(grid: Any, xml: Any, layout: TableLayout, size: int) -> None:
    from docx.oxml import OxmlElement

    if layout.spans:
        cells = grid.add_row().cells
        start = 0
        for k, (name, columns) in enumerate(layout.groups()):
            span = cells[start].merge(cells[start + columns - 1])
            _write(span.paragraphs[0], name, size, bold=True, align="CENTER", keep=True)
            _rule([xml.tr_lst[-1].tc_lst[k]], top=True, bottom=bool(name))
            start += columns
    cells = grid.add_row().cells
    for j, (cell, header) in enumerate(zip(cells, layout.headers, strict=True)):
        align = "RIGHT" if j else "LEFT"
        _write(cell.paragraphs[0], header, size, bold=True, align=align, keep=True)
    _rule(xml.tr_lst[-1].tc_lst, top=not layout.spans, bottom=True)
    for row in xml.tr_lst:  # repeated on every page
        row.get_or_add_trPr().append(OxmlElement("w:tblHeader"))


def _write(
    paragraph: Any,
    text: str,
    size: float,
    bold: bool = False,
    align: str = "LEFT",
    after: float = 1.5,
    keep: bool = False,
) -> None:
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.shared import Pt

    run = paragraph.add_run(plain(text))
    run.bold = bold
    run.font.size = Pt(size)
    style = paragraph.paragraph_format
    style.alignment = getattr(WD_ALIGN_PARAGRAPH, align)
    style.space_before = Pt(1.5)
    style.space_after = Pt(after)
    style.line_spacing = 1
    style.keep_with_next = keep


def _rule(cells: Sequence[Any], top: bool, bottom: bool) -> None:
    """Draw lines along cells, given as their XML elements."""
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls

    sides = [side for side, is_ruled in (("top", top), ("bottom", bottom)) if is_ruled]
    lines = "".join(f'<w:{side} w:val="single" w:sz="6" w:color="000000"/>' for side in sides)
    for cell in cells if sides else ():
        borders = parse_xml(f"<w:tcBorders {nsdecls('w')}>{lines}</w:tcBorders>")
        cell.get_or_add_tcPr().append(borders)
