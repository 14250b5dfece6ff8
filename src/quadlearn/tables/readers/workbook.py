"""Excel workbooks."""

import re
from collections.abc import Collection, Iterator
from datetime import timedelta
from typing import IO

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from quadlearn.tables.limits import (
    MAX_SHEET_CELLS,
    MAX_WORKBOOK_BYTES,
    check_unpacked_size,
)
from quadlearn.tables.options import ReadOptions
from quadlearn.tables.readers.grid import Row, grid_tables
from quadlearn.tables.readers.layout import MAX_TITLE_ROWS
from quadlearn.tables.readers.source import Source, open_zip
from quadlearn.tables.table import Table, cell_text, locate, name_key
from quadlearn.tables.text import listed, quoted

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]{0,80}?\br="([A-Z]{1,3})(\d{1,9})"[^>/]{0,80}>')


def workbook_tables(
    source: Source, options: ReadOptions, expected: Collection[str], notes: list[str]
) -> Iterator[Table]:
    if source.head().startswith(b"PK"):
        _check_size(source)
    try:
        with source.path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as workbook:
            sheet = _choose_sheet(workbook, source, options.sheet, expected, notes)
            yield from grid_tables(
                _rows(sheet, options),
                source=source.name,
                line_word="row",
                options=options,
                expected=expected,
                notes=notes,
            )
    except CalamineError as error:
        raise ValueError(f"{source.name} cannot be read as a workbook: {error}.") from error


def _check_size(source: Source) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell could exhaust memory."""
    with open_zip(source) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        check_unpacked_size(source.name, source.path.stat().st_size, unpacked, MAX_WORKBOOK_BYTES)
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
    for about in workbook.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet or about.visible != SheetVisibleEnum.Visible:
            continue
        sheet = workbook.get_sheet_by_name(about.name)
        if sheet.start is None:
            continue
        filled.append(sheet.name)
        top = sheet.to_python(nrows=MAX_TITLE_ROWS)
        hits = max(len(keys & {name_key(cell_text(cell)) for cell in row}) for row in top)
        if (rank := (hits, sheet.height * sheet.width)) > best_rank:
            best, best_rank = sheet, rank
    if best is None:
        raise ValueError(f"{source.name} has no rows.")
    if len(filled) > 1:
        others = listed(quoted(name) for name in filled if name != best.name)
        notes.append(f"Read the sheet {quoted(best.name)}, not {others} (--sheet overrides).")
    return best


def _rows(sheet: CalamineSheet, options: ReadOptions) -> Iterator[Row]:
    if sheet.start is not None:
        for number, cells in enumerate(sheet.iter_rows(), start=1):
            if number > (options.skip_lines or 0):
                yield number, [_text(cell, options.decimal or ".") for cell in cells]


def _text(cell: object, decimal: str) -> str:
    """A true number is written with the mark that it will be read with."""
    cell = cell.total_seconds() if isinstance(cell, timedelta) else cell
    return cell_text(cell).replace(".", decimal) if isinstance(cell, float) else cell_text(cell)
