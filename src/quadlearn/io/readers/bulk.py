"""The fast path for CSV: split many well-formed lines into columns with Arrow's parser."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from quadlearn.io.cells import STRING, Text
from quadlearn.io.typed import unchunked

Row = tuple[int, list[Any]]
"""A line's number, and its cells."""


@dataclass(frozen=True)
class Block:
    """Rows with equally many cells, as an Arrow table of text, and their line numbers."""

    cells: Any
    lines: NDArray[np.int64]

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Block":
        lines, cells = zip(*rows, strict=True)
        flat, count = Text.of(list(chain(*zip(*cells, strict=True)))).values, len(rows)
        columns = [flat.slice(start, count) for start in range(0, len(flat), count)]
        return cls(pa.table(columns, list(map(str, range(len(columns))))), np.array(lines))

    @classmethod
    def joined(cls, blocks: Sequence["Block"]) -> "Block":
        if len(blocks) == 1:
            return blocks[0]
        names = blocks[0].cells.column_names
        cells = pa.concat_tables(each.cells.rename_columns(names) for each in blocks)
        return cls(cells.combine_chunks(), np.concatenate([each.lines for each in blocks]))

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice) -> "Block":
        return Block(self.cells[rows], self.lines[rows])

    @property
    def width(self) -> int:
        return int(self.cells.num_columns)

    def column(self, j: int) -> Text:
        return Text(unchunked(self.cells.column(j)))

    def rows(self) -> Iterator[Row]:
        columns = (column.to_pylist() for column in self.cells.columns)
        return zip(self.lines.tolist(), map(list, zip(*columns, strict=True)), strict=True)

    def blank(self, j: int) -> NDArray[np.bool_]:
        spaces = pc.utf8_is_space((column := self.column(j)).values)
        return np.asarray(spaces.to_numpy(zero_copy_only=False) | ~column.is_filled())


def parse_block(text: str, delimiter: str, width: int, first_line: int) -> Block | None:
    """Parse whole lines, or return None if they need the slower `csv` module.

    That is so when a line lacks `width` cells, or the two parsers might read it differently.
    """
    if not text or width < 2 or delimiter == " " or not delimiter.isascii():
        return None
    data = text.encode()
    octets = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(octets == ord("\n"))
    is_quoted = b'"' in data
    if is_quoted and not _has_simple_quoting(data, delimiter):
        return None
    names = list(map(str, range(width)))
    try:
        cells = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            arrow_csv.ParseOptions(delimiter=delimiter),
            arrow_csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, STRING)),
        )
    except pa.ArrowInvalid:
        return None
    if len(cells) != len(ends):
        return None
    if np.diff(ends, prepend=0).max() > (limit := csv.field_size_limit()) and any(
        pc.max(pc.binary_length(column)).as_py() > limit for column in cells.columns
    ):
        return None
    if not is_quoted and b" " in data and _has_padding(octets, delimiter):
        *others, last = (pc.ascii_ltrim(column, " ") for column in cells.columns)
        cells = pa.table([*others, pc.ascii_rtrim(last, " ")], names)
    return Block(cells, first_line + np.arange(len(ends)))


def _has_padding(octets: NDArray[np.uint8], delimiter: str) -> bool:
    """Whether a space starts a cell or ends a line."""
    spaces, edges = np.flatnonzero(octets == ord(" ")), (ord("\n"), ord(delimiter))
    return bool((np.isin(octets[spaces - 1], edges) | (octets[spaces + 1] == edges[0])).any())


def _has_simple_quoting(data: bytes, delimiter: str) -> bool:
    """Whether no cell is padded, spans lines or has text after its closing quote."""
    mark = rf"\x{ord(delimiter):02x}"
    cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n {mark}](?:[^\n{mark}]*[^\n {mark}])?)?'
    pattern = rf"\A(?:{cell}[\n{mark}])*\z"
    return bool(pc.match_substring_regex(pa.scalar(data, pa.large_binary()), pattern).as_py())
