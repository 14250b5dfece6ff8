"""One column's cells: an array of numbers, in which NaN is missing, or `Text`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

STRING = pa.large_string()
Mask = NDArray[np.bool_]
# Arrow's call costs as much as Python's work on this many cells.
_FEW_CELLS = 16


@dataclass(frozen=True, eq=False)
class Text:
    """Cells as they were written, with "" for an empty one. Each distinct one is read once.

    With `codes`, row i holds `values[codes[i]]`. `stored` marks the values that their source held
    as numbers: those are written as Python writes them, and no decimal mark applies to them.
    """

    values: Any
    codes: NDArray[Any] | None = None
    stored: Mask | None = None

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Text":
        return cls(pa.array(cells, STRING, from_pandas=False))

    def __len__(self) -> int:
        return len(self.values if self.codes is None else self.codes)

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, int | np.integer):
            return self.values[rows if self.codes is None else self.codes[rows]].as_py()
        if self.codes is not None:
            return Text(self.values, self.codes[rows], self.stored)
        if not isinstance(rows, slice):
            rows = np.arange(len(self))[rows]
        values = self.values[rows] if isinstance(rows, slice) else self.values.take(rows)
        return Text(values, None, None if self.stored is None else self.stored[rows])

    def by_row(self, of_values: Any) -> Any:
        """An array with an entry for each of `values`, as one with an entry for each row."""
        return of_values if self.codes is None else of_values[self.codes]

    @cached_property
    def distinct(self) -> tuple[list[str], NDArray[Any]]:
        """The different cells, and each row's place among them."""
        if len(self) <= _FEW_CELLS:
            places: dict[str, int] = {}
            values = self.values if self.codes is None else self.values.take(self.codes)
            codes = [places.setdefault(cell, len(places)) for cell in values.to_pylist()]
            return list(places), np.array(codes, np.intp)
        if self.codes is None:
            encoded = self.values.dictionary_encode()
            return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
        cells, of_values = self.distinct_values()
        return cells, of_values.take(self.codes)

    def distinct_values(self) -> tuple[list[str], NDArray[Any]]:
        """The same cells, and the place of each of `values` that some row holds."""
        assert self.codes is not None
        used = np.zeros(len(self.values), bool)
        used[self.codes] = True
        cells, codes_of_used = Text(self.values.filter(used)).distinct
        return cells, codes_of_used[np.cumsum(used) - 1]

    def is_filled(self) -> Mask:
        return np.asarray(self.by_row(np.diff(self._offsets()) > 0))

    def matches(self, pattern: str) -> Mask:
        """Whether the regular expression is found in each row's cell."""
        return np.asarray(self.by_row(np.asarray(pc.match_substring_regex(self.values, pattern))))

    def sample(self, size: int) -> list[str]:
        """At most this many of the filled cells, evenly spaced."""
        filled = np.flatnonzero(self.is_filled())
        return list(self[filled[:: len(filled) // size + 1]].tolist())

    def _offsets(self) -> NDArray[np.int64]:
        size, start = len(self.values), self.values.offset
        if not size:
            return np.zeros(1, np.int64)
        return np.frombuffer(self.values.buffers()[1], np.int64, size + 1, 8 * start)

    def may_hold(self, characters: str) -> list[str]:
        """Any other of these is in no cell. This looks at the bytes, and is very quick."""
        ends = self._offsets()
        start, stop = int(ends[0]), int(ends[-1])
        data = self.values.buffers()[2][start:stop].to_pybytes() if start < stop else b""
        return [each for each in characters if each.encode() in data]

    def tolist(self) -> list[str]:
        if self.codes is None:
            return list(self.values.to_pylist())
        return list(as_array(self).tolist())


Cells = NDArray[Any] | Text


def distinct_cells(column: Cells) -> tuple[list[str], NDArray[Any]]:
    """A column's different cells as text, and each row's place among them."""
    if isinstance(column, Text):
        return column.distinct
    values, codes = np.unique(column, return_inverse=True)
    return as_text(values), codes


def count_cells(column: Cells) -> dict[str, int]:
    cells, codes = distinct_cells(column)
    return dict(zip(cells, np.bincount(codes).tolist(), strict=True))


def map_cells(function: Callable[[str], Any], column: Cells, dtype: Any) -> NDArray[Any]:
    """The function of each row's cell, called once for each different cell."""
    if isinstance(column, Text) and column.codes is not None and len(column) > len(column.values):
        cells, places = column.distinct_values()
        return np.take(np.array(list(map(function, cells)), dtype)[places], column.codes)
    cells, codes = distinct_cells(column)
    return np.array(list(map(function, cells)), dtype).take(codes)


def as_array(column: Cells) -> NDArray[Any]:
    """Text becomes objects, so that a long cell takes its room once."""
    return map_cells(str, column, object) if isinstance(column, Text) else column


def as_text(column: Cells) -> list[str]:
    """Write a column as text: whole numbers without a point, and missing cells empty."""
    if isinstance(column, Text):
        return column.tolist()
    if column.dtype.kind == "f" and column.dtype.itemsize < 8:
        return [cell_text(float(text)) for text in column.astype(str)]
    return [cell_text(cell) for cell in column.tolist()]


def cell_text(cell: object) -> str:
    if isinstance(cell, float | np.floating):
        if cell != cell:
            return ""
        return str(int(cell)) if float(cell).is_integer() and abs(float(cell)) < 1e16 else str(cell)
    if isinstance(cell, bytes):
        return cell.decode("utf-8", "backslashreplace")
    return "" if cell is None else str(cell)


def joined(parts: Sequence[Cells]) -> Cells:
    """One column of several runs of rows."""
    numbers = [part for part in parts if not isinstance(part, Text)]
    if len(numbers) == len(parts):
        return np.concatenate(numbers)
    texts = [part if isinstance(part, Text) else _written(part) for part in parts]
    codes = stored = None
    if any(text.codes is not None for text in texts):
        starts = np.cumsum([0, *(len(text.values) for text in texts[:-1])])
        places = (text.by_row(np.arange(len(text.values))) for text in texts)
        codes = np.concatenate([own + start for own, start in zip(places, starts, strict=True)])
    if any(text.stored is not None for text in texts):
        marks = [np.zeros(len(t.values), bool) if t.stored is None else t.stored for t in texts]
        stored = np.concatenate(marks)
    return Text(pa.concat_arrays([text.values for text in texts]), codes, stored)


def _written(numbers: NDArray[Any]) -> Text:
    stored = (numbers == numbers) & (numbers.dtype != bool)
    return Text(Text.of(as_text(numbers)).values, None, stored)
