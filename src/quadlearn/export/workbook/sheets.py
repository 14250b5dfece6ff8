"""A workbook's sheets, on which a user's text is only ever written as text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter, quote_sheetname

_HEADER = {"font": Font(name="Calibri", bold=True), "border": Border(bottom=Side("thin"))}
_INPUT = {"fill": PatternFill("solid", "FFF8E1"), "alignment": Alignment("left")}
_STYLES: dict[str | None, dict[str, Any]] = {
    None: {},
    "title": {"font": Font(name="Calibri", bold=True, size=14)},
    "help": {"font": Font(name="Calibri", color="5B6470")},
    "header": _HEADER,
    "heading": _HEADER | {"alignment": Alignment("right")},
    "input": _INPUT,
    "date": _INPUT | {"number_format": "yyyy-mm-dd hh:mm"},
    "answer": {"font": _HEADER["font"], "alignment": Alignment("left")},
    "score": {"number_format": "#,##0.000"},
    "rate": {"number_format": "#,##0.0###"},
    "count": {"number_format": "#,##0"},
    "share": {"number_format": "0.0%"},
}
_LONGEST_FORMULA, _MOST_COLUMNS, _MOST_CELLS = 8192, 16_384, 1_000_000
_SMALLER = "Fit it with bins or with fewer interactions, or export it as SQL or ONNX."


@dataclass(frozen=True)
class Formula:
    """Made by this package, from references and numbers alone."""

    text: str


class Book:
    def __init__(self) -> None:
        self.workbook, self.cells = Workbook(), 0
        self.workbook.remove(self.workbook.active)

    def sheet(self, title: str) -> "Sheet":
        """Named as nearly as Excel allows."""
        taken = {name.lower() for name in self.workbook.sheetnames} | {"history"}
        name = stem = (
            " ".join(re.sub(r"[^\w ()\u00d7.-]", " ", title).split())[:26].strip() or "term"
        )
        for count in range(2, len(taken) + 2):
            name = f"{stem} {count}" if name.lower() in taken else name
        return Sheet(self, self.workbook.create_sheet(name))


@dataclass(frozen=True)
class Sheet:
    """Rows and columns count from 0."""

    book: Book
    cells: Any

    def put(self, row: int, column: int, value: Any, style: str | None = None) -> None:
        self.book.cells += 1
        if self.book.cells > _MOST_CELLS or column >= _MOST_COLUMNS:
            raise ValueError(f"This model has too many numbers for a workbook. {_SMALLER}")
        cell = self.cells.cell(row + 1, column + 1)
        if isinstance(value, Formula):
            if len(value.text) >= _LONGEST_FORMULA:
                raise ValueError(f"This model needs a longer formula than Excel takes. {_SMALLER}")
            cell.value = f"={value.text}"
        elif isinstance(value, str):
            cell.value = ILLEGAL_CHARACTERS_RE.sub("\N{REPLACEMENT CHARACTER}", value)
            cell.data_type = "s"
            if value.startswith(tuple("=+-@")):  # It stays text even if someone edits the cell.
                cell.quotePrefix = True
        elif value is not None and not np.isnan(value):
            cell.value = float(value)
        for name, look in _STYLES[style].items():
            setattr(cell, name, look)

    def put_column(
        self, row: int, column: int, header: str, values: Iterable[Any], style: str | None = None
    ) -> str:
        """The header goes in `row`. It gives the range of the values."""
        values = list(values)
        self.put(row, column, header, "header" if isinstance(values[0], str) else "heading")
        for k, value in enumerate(values, row + 1):
            self.put(k, column, value, style)
        return self.range(row + 1, column, len(values), 1)

    def put_table(self, row: int, column: int, table: Any, style: str | None = None) -> str:
        for (i, j), value in np.ndenumerate(table):
            self.put(row + i, column + j, value, style)
        return self.range(row, column, *table.shape)

    def heading(self, title: str, help_text: str) -> None:
        self.put(0, 0, title, "title")
        self.put(1, 0, help_text, "help")
        self.cells.sheet_view.showGridLines = False
        self.cells.sheet_properties.pageSetUpPr.fitToPage = True
        self.cells.page_setup.orientation, self.cells.page_setup.fitToHeight = "landscape", 0

    def set_widths(self, columns: Iterable[int], width: float) -> None:
        for column in columns:
            self.cells.column_dimensions[get_column_letter(column + 1)].width = width

    def range(self, row: int, column: int, height: int, width: int) -> str:
        first, last = get_column_letter(column + 1), get_column_letter(column + width)
        return f"{quote_sheetname(self.cells.title)}!${first}${row + 1}:${last}${row + height}"


def cell_name(row: int, column: int) -> str:
    return f"{get_column_letter(column + 1)}{row + 1}"
