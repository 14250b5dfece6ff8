"""Line up a new file's columns with those that a model was fitted on."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from quadlearn.atomic import StrPath
from quadlearn.columns.encoding import encode, places_by_number
from quadlearn.columns.schema import Schema
from quadlearn.columns.tally import Tally, describe_drift, describe_tally
from quadlearn.io.labelled import find_column
from quadlearn.io.options import ReadOptions
from quadlearn.io.readers.reader import TableReader, read_table
from quadlearn.io.readers.source import Source
from quadlearn.io.roles import read_exposures, read_offsets
from quadlearn.io.table import Origin, Table, locate
from quadlearn.io.text import counted, listed, quoted


@dataclass(frozen=True)
class MatchedRows:
    """The rows of `table` as the positions `X`, with any offsets and exposures."""

    X: Any
    table: Table
    schema: Schema
    offsets: Any = None
    exposures: Any = None


class Matcher:
    """Encodes the batches of one file for a model, and keeps count of what it had to assume."""

    def __init__(
        self,
        schema: Schema,
        takes_any_sparse: bool = False,
        offset_columns: Mapping[str, str | None] | None = None,
    ) -> None:
        """`offset_columns` has "exposure" or "offset" if the rows are to have one: with a column's
        name, or None for the one that the model knows."""
        self.schema, self._origin = schema, schema.origin
        self._takes_any_sparse, self._offset_columns = takes_any_sparse, offset_columns or {}
        self.target = schema.origin and schema.origin.target
        self.tally, self.n_rows = Tally(), 0
        self._notes: list[str] = []

    def reader(self, source: Source, reading: ReadOptions | None) -> TableReader:
        """A reader that expects the model's columns, and its spellings of "missing"."""
        reading = reading or ReadOptions()
        if reading.missing is None:
            reading = replace(reading, missing=self.schema.missing)
        expected = list(self.schema.used) if self.schema.named else []
        return TableReader(source, reading, expected, self.schema.decimals)

    def target_in(self, table: Table) -> str | None:
        """The column of `table` that holds what the model predicts, if that can be told."""
        if self._origin is None or table.matrix is not None:
            return table.default_target
        return self.column_in(table, self._origin.target) or table.default_target

    def column_in(self, table: Table, name: str | None) -> str | None:
        """What a column of the training file is called in `table`, if it is there."""
        if name is None or self._origin is None:
            return None
        if self.schema.named and table.named:
            j = locate(table.names, [name], self._origin.columns)[0]
            return None if j is None else table.names[j]
        same_layout = len(table.names) == len(self._origin.columns)
        return table.names[self._origin.columns.index(name)] if same_layout else None

    def offset_column(self, table: Table, role: str) -> str | None:
        if role not in self._offset_columns:
            return None
        if (named := self._offset_columns[role]) is not None:
            return find_column(table, named, f"--{role}")
        if name := self.column_in(table, wanted := getattr(self._origin, role, None)):
            return name
        lack = f"There is no column {quoted(wanted)}" if wanted else f"No --{role} was given"
        if role == "offset":
            raise ValueError(
                f"{lack}, and the model was fitted with an offset. Name its column with --offset."
            )
        if (note := f"{lack}, so predictions are for an exposure of 1.") not in self._notes:
            self._notes.append(note)
        return None

    def _features(self, table: Table, others: Sequence[str]) -> Table:
        if table.matrix is not None or (self.schema.named and table.named):
            return table
        if places_by_number(self.schema, table.without(others)) is not None:
            return table.without(others)
        if (self.schema.named or table.named) and not self._notes:
            self._notes.append("Matched columns by position, as the model or file has no names.")
        others = [*others, table.default_target or ""]
        matched = _by_position(table, self.schema.input_names, self._origin, others)
        return replace(matched, named=self.schema.named)

    def encode(self, table: Table, others: Sequence[str] = ()) -> MatchedRows:
        """Where columns go by position, `others` are known not to be the model's."""
        if table.matrix is not None and self._takes_any_sparse and self.schema.sources:
            # Only the file can say where its indices start, and its first rows decide.
            first = int(not (table.matrix.indices == 0).any())
            self.schema = replace(self.schema, sources=(), first_index=first)
            self._notes.append(f"Took index {first} as the model's first feature.")
        offset, exposure = (self.offset_column(table, role) for role in ("offset", "exposure"))
        offsets = (
            offset and read_offsets(table, offset, self._origin),
            exposure and read_exposures(table, exposure),
        )
        table = self._features(table, [*others, offset or "", exposure or ""])
        self.n_rows += len(table)
        return MatchedRows(encode(self.schema, table, self.tally), table, self.schema, *offsets)

    def notes(self) -> list[str]:
        """What has been assumed, filled in or ignored so far."""
        return self._notes + describe_tally(self.tally)

    def warn_of_drift(self) -> None:
        for text in describe_drift(self.tally, self.n_rows):
            warnings.warn(text, stacklevel=2)


def _by_position(
    table: Table, inputs: Sequence[str], origin: Origin | None, others: Sequence[str]
) -> Table:
    """The table is either the model's inputs alone, or laid out like the training file."""
    for candidate in (table.without(others), table):
        if len(candidate.names) == len(inputs):
            return candidate.renamed(inputs)
        if origin is not None and len(table.names) == len(origin.columns):
            return table.renamed(origin.columns).without(origin.others)
    raise ValueError(
        f"{table.source} cannot be matched to the model by column names, nor by position: it has "
        f"{counted(len(table.names), 'column')}, and the model takes {len(inputs):,} "
        f"({listed(map(quoted, inputs))})."
    )


def read_like(path: StrPath, training: Table, *, reading: ReadOptions | None = None) -> Table:
    """Read more rows of the kind in `training`, with or without a target."""
    table = read_table(path, reading, training.names if training.named else ())
    if table.matrix is not None:
        return table.without(table.names)
    if not (table.named and training.named):
        return _by_position(table, training.names, training.origin, [])
    found = zip(training.names, locate(table.names, training.names), strict=True)
    return table.selected({name: j for name, j in found if j is not None})
