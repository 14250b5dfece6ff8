"""Read a worksheet of an Excel workbook as a table."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import IO, Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from quadlearn.io.cells import cell_text
from quadlearn.io.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from quadlearn.io.options import ReadOptions
from quadlearn.io.readers.bulk import Row
from quadlearn.io.readers.grid import MergedHeading, grid_tables
from quadlearn.io.readers.layout import MAX_TITLE_ROWS
from quadlearn.io.readers.source import Source, open_zip, unpacked_size
from quadlearn.io.table import Table, locate, name_key
from quadlearn.io.text import listed, quoted
from quadlearn.io.typed import Typed, from_objects, object_text

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]{0,80}?\br="([A-Z]{1,3})(\d{1,9})"[^>/]{0,80}>')


def workbook_tables(
    source: Source, options: ReadOptions, expected: Collection[str], notes: list[str]
) -> Iterator[Table]:
    if source.head().startswith(b"PK"):
        _check_size(source)
    try:
        with source.path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as workbook:
            sheet = _choose_sheet(workbook, source, options.sheet, expected, notes)
            rows = _rows(sheet, source, options)
            tables = grid_tables(rows, source.name, options, expected, notes, column_of=_column)
            yield from (replace(table, counts_days=True) for table in tables)
    except CalamineError as error:
        raise ValueError(f"{source.name} cannot be read as a workbook: {error}.") from error


def _check_size(source: Source) -> None:
    """Refuse a huge sheet. It loads as a full rectangle, so one stray cell can exhaust memory."""
    with open_zip(source) as archive:
        unpacked_size(source, archive, MAX_WORKBOOK_BYTES)
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                with archive.open(name) as sheet:
                    column, row = _last_cell(sheet)
                width = sum((ord(c) - 64) * 26**k for k, c in enumerate(reversed(column)))
                if width * row > MAX_SHEET_CELLS:
                    raise ValueError(
                        f"{source.name} has a sheet that reaches cell {column}{row}, past the "
                        f"limit of {MAX_SHEET_CELLS:,} cells. Clear stray cells, or save it as CSV."
                    )


def _last_cell(sheet: IO[bytes]) -> tuple[str, int]:
    columns, last_row, overlap = {b"A"}, 1, b""
    while chunk := sheet.read(2**20):
        if cells := _FILLED_CELL.findall(overlap + chunk):
            letters, rows = zip(*cells, strict=True)
            columns.update(letters)
            last_row = max(last_row, *map(int, set(rows)))
        overlap = chunk[-200:]
    return max(columns, key=lambda letters: (len(letters), letters)).decode(), last_row


def _choose_sheet(
    workbook: CalamineWorkbook,
    source: Source,
    wanted: str | None,
    expected: Collection[str],
    notes: list[str],
) -> CalamineSheet:
    """The sheet asked for, or else the largest of those that best match the expected names."""
    names = workbook.sheet_names
    if wanted is not None:
        position = locate(names, [wanted])[0]
        if position is None:
            raise ValueError(
                f"{source.name} has no sheet {quoted(wanted)}. It has {listed(map(quoted, names))}."
            )
        return workbook.get_sheet_by_index(position)
    keys = {name_key(name) for name in expected}
    best, best_rank, filled = None, (-1, 0), []
    for metadata in workbook.sheets_metadata:
        if metadata.typ != SheetTypeEnum.WorkSheet or metadata.visible != SheetVisibleEnum.Visible:
            continue
        sheet = workbook.get_sheet_by_name(metadata.name)
        if sheet.start is None:
            continue
        filled.append(sheet.name)
        top = islice(_values(sheet, source), sheet.start[0] + MAX_TITLE_ROWS)
        hits = max(len(keys & {name_key(cell_text(cell)) for cell in row}) for row in top)
        if (rank := (hits, sheet.height * sheet.width)) > best_rank:
            best, best_rank = sheet, rank
    if best is None:
        raise ValueError(f"{source.name} has no rows.")
    if len(filled) > 1:
        others = listed(quoted(name) for name in filled if name != best.name)
        notes.append(f"Read the sheet {quoted(best.name)}, not {others} (--sheet overrides).")
    return best


class _Cell(str):
    """A cell as text, for finding the layout, with its typed `value`, for building the column."""

    __slots__ = ("value",)
    value: object

    def __new__(cls, text: str, value: object) -> "_Cell":
        cell = super().__new__(cls, text)
        cell.value = value
        return cell


def _values(sheet: CalamineSheet, source: Source) -> Iterator[list[Any]]:
    row = 1
    try:
        for values in sheet.iter_rows():
            yield values
            row += 1
    except BaseException as error:
        # A panic of Rust's is no `Exception`, and its class cannot be imported.
        if type(error).__name__ not in ("OverflowError", "PanicException"):
            raise
        raise ValueError(
            f"{source.name}, sheet {quoted(sheet.name)}, row {row} has a number that is too large "
            "for its cell's date or duration format. Correct it, or format the cell as a number."
        ) from None


def _rows(sheet: CalamineSheet, source: Source, options: ReadOptions) -> Iterator[Row]:
    """Yield the numbered rows of a sheet, copying a merged cell's value to each cell it covers.

    Only its leftmost cells get the text too, so that a title is not mistaken for a full row.
    """
    if sheet.start is None:
        return
    waiting = sorted(sheet.merged_cell_ranges or (), reverse=True)
    spans: list[tuple[int, int, int, Any]] = []
    for row, values in enumerate(_values(sheet, source)):
        shift = (sheet.end or (0, 0))[1] + 1 - len(values)
        cells = [
            value if type(value) is str else _Cell(object_text(value), value) for value in values
        ]
        spans = [span for span in spans if span[0] >= row]
        while waiting and waiting[-1][0][0] <= row:
            (_, first), (bottom, last) = waiting.pop()
            start, stop = first - shift, min(last - shift + 1, len(cells))
            if 0 <= start < len(cells) and len(spans) < len(cells):
                spans.append((bottom, start, stop, cells[start]))
        for _, start, stop, cell in spans:
            filler = _Cell("", getattr(cell, "value", cell))
            cells[start:stop] = [cell] + [filler] * (stop - start - 1)
        for bottom, start, stop, cell in spans:
            is_across = stop == len(cells) and stop - start > max(len(cells) / 2, 1)
            if is_across and bottom == row and type(cell) is str and not any(cells[:start]):
                cells = [MergedHeading(cell)] + [""] * (len(cells) - 1)
        if row >= (options.skip_lines or 0):
            yield row + 1, cells


def _column(cells: Sequence[Any]) -> Typed:
    values = [cell.value if type(cell) is _Cell else cell or None for cell in cells]
    column, kind = from_objects(values)
    return column, kind if kind == "boolean" else None
