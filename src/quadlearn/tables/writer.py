"""CSV that a spreadsheet opens as text and numbers, never as formulas."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import IO

from quadlearn.printable import printable

# `-1` and `+1` are everyday labels, and a spreadsheet reads them as numbers.
_HARMLESS = re.compile(r"[-+](?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)?")
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def spreadsheet_safe(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would evaluate."""
    is_formula = text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r"))
    return f"'{text}" if is_formula and not _HARMLESS.fullmatch(text) else text


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Format rows as CSV, with text made safe and floats at full precision."""
    buffer = io.StringIO()
    plain = csv.writer(buffer, lineterminator="\n")
    quoting = csv.writer(buffer, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = [spreadsheet_safe(cell) if isinstance(cell, str) else cell for cell in row]
        # Where a spreadsheet splits on semicolons or tabs, they could start a new cell.
        splits = any(isinstance(cell, str) and re.search("[;\t\r]", cell) for cell in cells)
        (quoting if splits else plain).writerow(cells)
    return buffer.getvalue()


class CsvWriter:
    """Writes UTF-8 in batches, and counts the cells that it had to change."""

    def __init__(self, stream: IO[bytes], *, on_screen: bool = False) -> None:
        self._stream, self._on_screen, self._guarded = stream, on_screen, 0

    def write(self, rows: Sequence[Sequence[object]]) -> None:
        text = csv_text(rows)
        if self._on_screen:
            text = "\n".join(map(printable, text.split("\n")))
        self._stream.write(text.encode("utf-8", "backslashreplace"))
        cells = (cell for row in rows for cell in row if isinstance(cell, str))
        self._guarded += sum(spreadsheet_safe(cell) != cell for cell in cells)

    def notes(self) -> list[str]:
        note = (
            f"Put an apostrophe before {self._guarded:,} of the cells, which a spreadsheet would "
            "run as formulas. With --json and no -o they are printed unchanged."
        )
        return [note] if self._guarded else []
