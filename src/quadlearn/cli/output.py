"""Print results to stdout and everything else to stderr, with control characters escaped."""

import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

from rich.cells import cell_len

from quadlearn.printable import printable as printable


def say(text: object = "") -> None:
    """Print a result. Line breaks are kept, so pass users' text through `printable` first."""
    _write(sys.stdout, "\n".join(printable(line) for line in str(text).split("\n")))


def note(text: object) -> None:
    """Print one line to stderr."""
    _write(sys.stderr, printable(text))


def print_notes(notes: Iterable[str]) -> None:
    """Tell the user, on stderr, what was done to their data."""
    for text in notes:
        note(f"note: {text}")


def print_table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    """Print rows as aligned columns. Nothing is wrapped or cut, so the output can be searched."""
    cells = [[printable(cell) for cell in row] for row in ([header, *rows] if header else rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell + " " * (w - cell_len(cell)) for cell, w in zip(row, widths, strict=True))
        say(("  " + "  ".join(padded)).rstrip())


def print_json(result: Mapping[str, Any]) -> None:
    """Print one JSON object."""
    _write(sys.stdout, json_text(result, indent=2))


def json_text(value: object, indent: int | None = None) -> str:
    """Strict JSON in ASCII. NumPy values become plain ones, and NaN and infinity become null."""
    return json.dumps(_plain(value), indent=indent, allow_nan=False)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)


def erase_progress() -> None:
    """Clear the terminal's current line, where progress is drawn."""
    if sys.stderr.isatty():
        sys.stderr.write("\x1b[K")
        sys.stderr.flush()


def _write(stream: TextIO, line: str) -> None:
    erase_progress()
    encoding = stream.encoding or "utf-8"
    print(line.encode(encoding, "backslashreplace").decode(encoding), file=stream)
