"""Read Parquet files, keeping the column types that pandas, Polars or Arrow stored in them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from quadlearn.io.frames import typed_table
from quadlearn.io.readers.layout import distinct_names
from quadlearn.io.readers.source import Source
from quadlearn.io.table import Table
from quadlearn.io.typed import Kind, from_arrow

# Without a buffer, a whole row group would be read at once.
_BUFFER_BYTES = 2**16
_BATCH_CELLS = 500_000


@contextmanager
def _as_value_errors(source: Source) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(f"{source.name} cannot be read as Parquet. {reason}") from error


def parquet_shape(source: Source) -> tuple[int, int]:
    """The numbers of rows and columns, from the file's footer."""
    with _as_value_errors(source), source.path.open("rb") as stream:
        file = parquet.ParquetFile(stream)
        return file.metadata.num_rows, len(file.schema_arrow)


class ParquetRows:
    """Reads any range of rows. Consecutive ranges are read without seeking again."""

    def __init__(self, source: Source) -> None:
        self._source, self._next = source, -1
        self._batches: Iterator[Any] = iter(())
        self._leftover: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return ParquetRows, (self._source,)

    def read(self, rows: range) -> Table:
        with _as_value_errors(self._source):
            if rows.start != self._next:
                self._seek(rows.start)
            cells, self._next = self._take(len(rows)), rows.stop
            typed = list(map(from_arrow, cells.columns))
        names, renamings = distinct_names(cells.column_names)
        # All text is read dictionary-encoded, so only the schema can say what is a category.
        typed = [
            (column, kind if kind == stored else stored or (None if kind == "category" else kind))
            for stored, (column, kind) in zip(self._kinds, typed, strict=True)
        ]
        lines = np.arange(rows.start, rows.stop) + 1
        return typed_table(names, typed, lines, source=self._source.name, notes=renamings)

    def _seek(self, row: int) -> None:
        """Move to `row` by decoding its row group from the start, which Parquet requires."""
        stream = pa.OSFile(str(self._source.path))
        footer = parquet.ParquetFile(stream)
        self._kinds = _stored_kinds(footer.schema_arrow)
        sizes = [footer.metadata.row_group(k).num_rows for k in range(footer.num_row_groups)]
        first = int(np.searchsorted(np.cumsum(sizes), row, side="right"))
        fields = zip(footer.schema_arrow, self._kinds, strict=True)
        texts = [field.name for field, kind in fields if kind == "string"]
        file = parquet.ParquetFile(
            stream,
            metadata=footer.metadata,
            read_dictionary=texts,
            buffer_size=_BUFFER_BYTES,
            pre_buffer=False,
        )
        step = max(_BATCH_CELLS // len(self._kinds), 1000)
        self._batches = file.iter_batches(step, range(first, len(sizes)), use_threads=False)
        self._leftover = None
        skipped = row - sum(sizes[:first])
        for start in range(0, skipped, step):
            self._take(min(step, skipped - start))

    def _take(self, count: int) -> Any:
        batches = [] if self._leftover is None else self._leftover.to_batches()
        while sum(map(len, batches)) < count:
            if (batch := next(self._batches, None)) is None:
                raise OSError("It has fewer rows than its footer says.")
            batches.append(batch)
        cells = pa.Table.from_batches(batches)
        self._leftover = cells[count:] if len(cells) > count else None
        return cells[:count]


def _stored_kinds(schema: Any) -> list[Kind | None]:
    """Return each column's declared type. Only pandas' metadata marks numbers as categories."""
    try:
        metadata = schema.pandas_metadata
        pandas_types = {each["field_name"]: each["pandas_type"] for each in metadata["columns"]}
        index = metadata["index_columns"]
    except (TypeError, KeyError, ValueError):
        pandas_types, index = {}, []

    def kind(field: Any) -> Kind | None:
        if field.name in index and pa.types.is_integer(field.type):
            return "row names"
        if pa.types.is_dictionary(field.type) or pandas_types.get(field.name) == "categorical":
            return "category"
        is_text = field.type in (pa.string(), pa.large_string(), pa.string_view())
        return "string" if is_text else None

    return list(map(kind, schema))
