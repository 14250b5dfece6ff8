"""Read a table from a file of any supported format, whole or in batches."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from quadlearn.atomic import StrPath
from quadlearn.io.cells import joined
from quadlearn.io.decimals import settle_decimals
from quadlearn.io.limits import check_column_count, require_memory
from quadlearn.io.options import DateOrder, Format, ReadOptions
from quadlearn.io.readers.arrays import npy_rows, npy_shape, npz_table
from quadlearn.io.readers.delimited import DelimitedFile
from quadlearn.io.readers.libsvm import libsvm_tables
from quadlearn.io.readers.lines import check_encoding
from quadlearn.io.readers.parquet import ParquetRows, parquet_shape
from quadlearn.io.readers.source import Source, detect_format, open_source
from quadlearn.io.table import Table, locate
from quadlearn.io.text import listed, quoted

BLOCK_CELLS = 4_000_000
# Joining batches holds each twice, and a cell of text takes 16 bytes.
_BYTES_PER_CELL = 32
_FLAG_FORMATS = {
    "delimiter": ("csv",),
    "encoding": ("csv", "libsvm"),
    "header": ("csv", "xlsx"),
    "skip_lines": ("csv", "xlsx", "libsvm"),
    "sheet": ("xlsx",),
}


class TableReader:
    """Reads one file. `expected` column names help to find the header and the worksheet.

    `trained` maps column names to the decimal marks of a model's training file. `notes` lists what
    the latest read skipped or assumed, and is complete once that read has ended.
    """

    def __init__(
        self,
        source: Source,
        options: ReadOptions | None = None,
        expected: Collection[str] = (),
        trained: Mapping[str, str] | None = None,
    ) -> None:
        self._trained, self._parquet = trained or {}, ParquetRows(source)
        self.source, self.options, self.expected = source, options or ReadOptions(), expected
        check_encoding(self.options.encoding)
        self.format: Format = self.options.format or detect_format(source, self.options.encoding)
        self.notes: list[str] = []
        self._delimiter = ""
        for flag, formats in _FLAG_FORMATS.items():
            if getattr(self.options, flag) is not None and self.format not in formats:
                raise ValueError(
                    f"--{flag.replace('_', '-')} does not apply to {source.name}, which is read "
                    f"as {self.format}."
                )

    def shape(self) -> tuple[int, int] | None:
        """Return the numbers of rows and columns, if the format stores them (Parquet and .npy)."""
        if self.format == "parquet":
            return parquet_shape(self.source)
        return npy_shape(self.source) if self.format == "npy" else None

    def blocks(self, encoded_width: int = 1) -> list[range]:
        """Divide a file that has a `shape` into ranges of rows, to be read in any order."""
        rows, width = self.shape() or (0, 0)
        check_column_count(self.source.name, width)
        step = max(BLOCK_CELLS // max(width, encoded_width), 1)
        return [range(start, min(start + step, rows)) for start in range(0, rows, step)]

    def batches(self) -> Iterator[Table]:
        """The rows in order, a few megabytes at a time."""
        marks: Mapping[str, str] = {}
        orders: dict[str, DateOrder] = {}
        for batch in self._raw_batches():
            batch = replace(self.settled(batch, marks), date_orders=orders)
            marks = batch.decimals
            yield batch
        self._note_commas(marks)

    def read(self, counted: Callable[[Table], Any] | None = None) -> Table:
        """Read all the rows, failing early if they cannot fit in memory.

        `counted` returns a mask of the rows from which to infer decimal marks. The default is all.
        """
        job = f"Reading {self.source.name}"
        if shape := self.shape():
            require_memory(16 * shape[0] * shape[1], job)
        batches, cells = [], 0
        for batch in self._raw_batches():
            batches.append(batch)
            cells += len(batch) * len(batch.names) + getattr(batch.matrix, "nnz", 0)
            require_memory(0 if shape else _BYTES_PER_CELL * cells, job)
        table = self.settled(concatenate(batches), {})
        if counted is not None and not (rows := counted(table)).all():
            table = replace(table, decimals=table.decimals | self.settled(table[rows], {}).decimals)
        self._note_commas(table.decimals)
        return replace(table, notes=tuple(self.notes))

    def _raw_batches(self) -> Iterator[Table]:
        self.notes = []
        is_empty = True
        for batch in self._open():
            if len(batch):
                is_empty = False
                yield self._with_options(batch)
        if is_empty:
            raise ValueError(f"{self.source.name} has no data rows.")

    def block(self, rows: range) -> Table:
        """Read one range from `blocks`. Pass the result to `settled` to infer decimal marks."""
        is_parquet = self.format == "parquet"
        table = self._parquet.read(rows) if is_parquet else npy_rows(self.source, rows)
        self.notes = list(table.notes)
        return self._with_options(table)

    def _with_options(self, table: Table) -> Table:
        return replace(table, missing=self.options.missing, date_order=self.options.date_order)

    def _open(self) -> Iterator[Table]:
        match self.format:
            case "parquet" | "npy":
                return map(self.block, self.blocks())
            case "xlsx":
                from quadlearn.io.readers.workbook import workbook_tables

                return workbook_tables(self.source, self.options, self.expected, self.notes)
            case "libsvm":
                return libsvm_tables(self.source, self.options, self.notes)
            case "npz":
                return iter([npz_table(self.source)])
            case "csv":
                text = DelimitedFile(self.source, self.options, self.notes)
                self._delimiter = text.delimiter
                return text.tables(self.expected)

    def settled(self, table: Table, known: Mapping[str, str]) -> Table:
        """Set the decimal marks of `table`: from the options, else `known`, else its cells."""
        if self.options.decimal is not None:
            return replace(table, decimals=dict.fromkeys(table.names, self.options.decimal))
        places = zip(locate(table.names, self._trained), self._trained.values(), strict=True)
        trained = {table.names[j]: mark for j, mark in places if j is not None}
        return settle_decimals(table, known=known, trained=trained, delimiter=self._delimiter)

    def _note_commas(self, marks: Mapping[str, str]) -> None:
        names = [quoted(name) for name, mark in marks.items() if mark == ","]
        if names and self.options.decimal is None:
            self.notes.append(f"Read decimal commas in {listed(names)} (--decimal overrides).")


def read_table(
    path: StrPath | Source, options: ReadOptions | None = None, expected: Collection[str] = ()
) -> Table:
    """Read a whole table from a file, or from stdin if `path` is "-"."""
    with open_source(path) as source:
        return TableReader(source, options, expected).read()


def concatenate(batches: Sequence[Table]) -> Table:
    """Stack batches of one source."""
    if len(batches) == 1:
        return batches[0]
    matrix = None
    if batches[0].matrix is not None:
        width = max(batch.shape[1] for batch in batches)
        for batch in batches:
            batch.matrix.resize((len(batch), width))
        matrix = sparse.vstack([batch.matrix for batch in batches], format="csr")
    parts = zip(*(batch.columns for batch in batches), strict=True)
    lines = np.concatenate([batch.lines for batch in batches])
    columns = tuple(map(joined, parts))
    kinds = dict(set.intersection(*(set(batch.kinds.items()) for batch in batches)))
    return replace(batches[-1], columns=columns, lines=lines, matrix=matrix, kinds=kinds)
