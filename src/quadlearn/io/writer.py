"""Write CSV whose cells a spreadsheet will never run as formulas."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from typing import IO

from quadlearn.printable import printable

# `-1` and `+1` are everyday labels, and a spreadsheet reads them as numbers.
_HARMLESS = re.compile(r"[-+](?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)?")
_OTHER_DELIMITERS = re.compile("[;\t\r]")
_BATCH_CHARACTERS = 2**22
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def spreadsheet_safe(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would evaluate."""
    is_formula = text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r"))
    return f"'{text}" if is_formula and not _HARMLESS.fullmatch(text) else text


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Format rows as CSV, with text made safe and floats at full precision."""
    return _formatted(
        [spreadsheet_safe(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )


def _has_other_delimiter(cell: object) -> bool:
    """Whether a cell needs quotes, in case a spreadsheet splits on semicolons or tabs."""
    return isinstance(cell, str) and _OTHER_DELIMITERS.search(cell) is not None


def _formatted(rows: Iterable[Sequence[object]], *, may_split: bool = True) -> str:
    buffer = io.StringIO()
    plain = csv.writer(buffer, lineterminator="\n")
    quoting = csv.writer(buffer, lineterminator="\n", quoting=csv.QUOTE_ALL)
    if may_split:
        for row in rows:
            (quoting if any(map(_has_other_delimiter, row)) else plain).writerow(row)
    else:
        plain.writerows(rows)
    return buffer.getvalue()


class CsvWriter:
    """Writes UTF-8 in batches, and counts the cells that it had to change."""

    def __init__(self, stream: IO[bytes], *, on_screen: bool = False) -> None:
        self._stream, self._on_screen, self._n_escaped = stream, on_screen, 0

    def write(self, rows: Sequence[Sequence[object]]) -> None:
        self.write_columns(list(zip(*rows, strict=True)))

    def write_columns(self, columns: Sequence[Sequence[object]]) -> None:
        """Write a batch of rows given as columns. Each distinct string is checked only once."""
        safe, may_split, length = [], False, 1
        for column in columns:
            texts = {cell for cell in set(column) if isinstance(cell, str)}
            changed = {text: new for text in texts if (new := spreadsheet_safe(text)) != text}
            may_split |= any(map(_has_other_delimiter, texts))
            length += max(map(len, texts), default=20)
            self._n_escaped += sum(cell in changed for cell in column) if changed else 0
            safe.append([changed.get(cell, cell) for cell in column] if changed else column)  # type: ignore[call-overload]
        if len(safe) == 1 and texts:  # One column of labels: format each distinct line once.
            lines = {cell: _formatted([[cell]]) for cell in set(safe[0])}
            rows, written = map(lines.get, safe[0]), "".join
        else:
            rows, written = zip(*safe, strict=True), partial(_formatted, may_split=may_split)  # type: ignore[assignment]
        while text := written(islice(rows, _BATCH_CHARACTERS // length + 1)):  # type: ignore[arg-type]
            if self._on_screen:
                text = "\n".join(map(printable, text.split("\n")))
            self._stream.write(text.encode("utf-8", "backslashreplace"))

    def notes(self) -> list[str]:
        note = (
            f"Put an apostrophe before {self._n_escaped:,} of the cells, which a spreadsheet would "
            "run as formulas. With --json and no -o they are printed unchanged."
        )
        return [note] if self._n_escaped else []
