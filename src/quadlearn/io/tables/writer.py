"""CSV that a spreadsheet opens as text and numbers, never as formulas."""

import csv
import io
import re
from collections.abc import Iterable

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
