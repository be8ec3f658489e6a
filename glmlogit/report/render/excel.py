"""Excel, through openpyxl: the table as it is printed, and a sheet of its unrounded numbers."""

import io
import math
import textwrap
from collections.abc import Sequence
from typing import Any

import pandas as pd

from glmlogit.data.columns import as_label
from glmlogit.report.render.layout import TableLayout
from glmlogit.report.render.text import NUMBER, plain, typeset

MAX_WIDTH = 60  # characters, of a column
LEAST_TABLE_WIDTH = 60  # so that the notes have room
LINE_POINTS = 15


def table(layout: TableLayout, numbers: pd.DataFrame) -> bytes:
    try:
        import openpyxl
    except ImportError as error:
        raise ImportError("An Excel file needs openpyxl: pip install openpyxl") from error
    book = openpyxl.Workbook()
    book.properties.creator = ""
    book.active.title = "Table"
    _printed(book.active, layout)
    _unrounded(book.create_sheet("Numbers"), numbers)
    for sheet in book:
        sheet.sheet_properties.pageSetUpPr.fitToPage = True
        sheet.page_setup.fitToHeight = 0  # one page across, and as many down as it takes
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def _printed(sheet: Any, layout: TableLayout) -> None:
    sheet.sheet_view.showGridLines = False
    body = [["  " * row.indent + row.label, *layout.cells(row)] for row in layout.rows]
    width = _set_widths(sheet, [layout.headers, *body], LEAST_TABLE_WIDTH)
    columns = len(layout.headers)
    for i, line in enumerate(layout.title, 1):
        _paragraph(sheet, i, line, columns, width, bold=True)
    i = _headers(sheet, len(layout.title) + 1, layout)
    for row in layout.rows:
        i += 1
        _text(sheet.cell(i, 1), row.label, row.bold, indent=row.indent)
        for j, text in enumerate(layout.cells(row), 2):
            _figure(sheet.cell(i, j), text)
        if row.ruled:
            _rule(sheet, i - 1, columns)
    _rule(sheet, i, columns)
    for below, note in enumerate(layout.notes, i + 1):
        _paragraph(sheet, below, note, columns, width)


def _headers(sheet: Any, i: int, layout: TableLayout) -> int:
    """Write the headers from row i on, and return their last row."""
    start = 1
    for name, size in layout.groups():
        _text(sheet.cell(i, start), name, True, horizontal="center" if size > 1 else "right")
        if size > 1:
            sheet.merge_cells(None, i, start, i, start + size - 1)
        start += size
    i += bool(layout.spans)
    for j, header in enumerate(layout.headers):
        _text(sheet.cell(i, j + 1), header, True, horizontal="right" if j else "left")
    _rule(sheet, i, len(layout.headers))
    return i


def _unrounded(sheet: Any, numbers: pd.DataFrame) -> None:
    frame = numbers.reset_index(
        drop=isinstance(numbers.index, pd.RangeIndex) and not numbers.index.name,
        allow_duplicates=True,
    )
    headers = [str(name) for name in frame]
    rows = frame.to_numpy(object).tolist()
    texts = ([x if isinstance(x, str) else 10 * "0" for x in row] for row in rows)
    _set_widths(sheet, [headers, *texts])
    for j, header in enumerate(headers, 1):
        side = "right" if frame.dtypes.iloc[j - 1].kind in "fi" else "left"
        _text(sheet.cell(1, j), header, True, horizontal=side)
    for i, row in enumerate(rows, 2):
        for j, value in enumerate(row, 1):
            if pd.isna(value):
                continue
            value = value if isinstance(value, float) else as_label(value)
            if isinstance(value, str) or math.isinf(value):  # Excel has no infinity
                _text(sheet.cell(i, j), str(value))
            else:
                sheet.cell(i, j, value)


def _set_widths(sheet: Any, rows: Sequence[Sequence[str]], least_total: int = 0) -> int:
    """Fit each column to its longest text, and return their total width in characters."""
    from openpyxl.utils import get_column_letter

    widths = [min(max(map(len, column)) + 3, MAX_WIDTH) for column in zip(*rows, strict=True)]
    widths[0] += max(least_total - sum(widths), 0)
    for j, width in enumerate(widths, 1):
        sheet.column_dimensions[get_column_letter(j)].width = width
    return sum(widths)


def _text(cell: Any, text: str, bold: bool = False, **alignment: Any) -> None:
    from openpyxl.styles import Alignment, Font

    if not text:
        return
    cell.value = plain(text)
    cell.data_type = "s"  # openpyxl takes "=1+1" for a formula, and "#N/A" for an error
    cell.quotePrefix = True  # so would Excel, once the cell is edited
    cell.font = Font("Calibri", 11, bold=bold)
    cell.alignment = Alignment(**{"horizontal": "left", **alignment})


def _figure(cell: Any, text: str) -> None:
    """Write a cell that is one number as that number, with the decimals that it is printed with."""
    if not NUMBER.fullmatch(text):
        _text(cell, typeset(text), horizontal="right")
        return
    cell.value = float(text.replace(",", ""))
    digits, _, power = text.partition("e")
    decimals = "0" * len(digits.partition(".")[2])
    whole = "#,##0" if "," in text else "0"
    cell.number_format = f"{whole}.{decimals}".rstrip(".") + ("E+00" if power else "")


def _paragraph(sheet: Any, i: int, text: str, columns: int, width: int, bold: bool = False) -> None:
    _text(sheet.cell(i, 1), text, bold, wrap_text=True, vertical="top")
    sheet.merge_cells(None, i, 1, i, columns)
    # Excel doesn't fit a merged cell's height to its text.
    sheet.row_dimensions[i].height = LINE_POINTS * len(textwrap.wrap(text, width)) + 2


def _rule(sheet: Any, i: int, columns: int) -> None:
    from openpyxl.styles import Border, Side

    for j in range(1, columns + 1):
        sheet.cell(i, j).border = Border(bottom=Side("thin"))
