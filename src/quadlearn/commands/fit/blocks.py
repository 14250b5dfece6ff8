"""A Parquet or .npy file as blocks of rows, each read, split and encoded on its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from quadlearn.columns.encoding import encode
from quadlearn.columns.schema import Schema
from quadlearn.columns.tally import Tally
from quadlearn.commands.fit.options import ModelOptions
from quadlearn.io.batches import Batch
from quadlearn.io.cells import Cells, Text, as_text, joined
from quadlearn.io.limits import MAX_CLASSES
from quadlearn.io.readers.reader import TableReader
from quadlearn.io.roles import read_batch, read_groups, read_times, weighted_rows
from quadlearn.io.table import Origin, Table
from quadlearn.io.targets import read_labels, read_quantities
from quadlearn.linalg.keys import Keys, row_keys
from quadlearn.linalg.streams import stream


@dataclass(frozen=True)
class Survey:
    """What is kept of a block on the first pass."""

    training: Table
    held_out: Table
    target_cells: list[str]
    weightless: int


@dataclass(frozen=True)
class Counts:
    """What happened to a block on the second pass. `keys` and `groups` are of its labelled rows."""

    training: int
    tally: Tally
    keys: Keys
    groups: Keys | None


@dataclass(frozen=True)
class BlockPlan:
    """Everything needed to work on any block, in this process or on a worker.

    Whether a row is held out, or in the sample, depends only on the seed and its position, its
    group or its time.
    """

    reader: TableReader
    origin: Origin
    options: ModelOptions
    seed: int
    test_size: float
    sample_share: float
    schema: Schema = field(default=Schema((), 0))
    last_training_time: float = np.inf
    classes: NDArray[Any] | None = None
    decimals: dict[str, str] = field(default_factory=dict)
    dtype: str = "float32"

    def times(self, rows: range) -> NDArray[np.float64]:
        assert self.origin.time is not None
        return read_times(self.reader.settled(self.reader.block(rows), {}), self.origin.time)

    def held_out(self, table: Table, rows: range) -> NDArray[np.bool_]:
        if (name := self.origin.time) is not None:
            return read_times(self.reader.settled(table, {}), name) > self.last_training_time
        if (name := self.origin.group) is not None:
            salt = stream("split", self.seed).integers(2**63, dtype=np.uint64)
            return np.asarray(row_keys(read_groups(table, name) ^ salt) / 2.0**64 < self.test_size)
        return self._draws("split", rows) < self.test_size

    def weighted(self, table: Table) -> NDArray[np.bool_]:
        return weighted_rows(self.reader.settled(table, self.decimals), self.origin)

    def _draws(self, purpose: str, rows: range) -> NDArray[np.float64]:
        bits = cast(np.random.PCG64, stream(purpose, self.seed).bit_generator)
        return np.random.Generator(bits.advance(rows.start)).random(len(rows))

    def survey(self, rows: range) -> Survey:
        table, draws = self.reader.block(rows), self._draws("sample", rows)
        held_out, kept = self.held_out(table, rows), self.weighted(table)
        return Survey(
            training=table[kept & ~held_out & (draws * (1 - self.test_size) < self.sample_share)],
            held_out=table[kept & held_out & (draws * self.test_size < self.sample_share)],
            target_cells=_some_distinct(table.column(self.origin.target)[kept]),
            weightless=int(np.count_nonzero(~kept)),
        )

    def labelled(self, table: Table) -> tuple[Table, NDArray[Any], NDArray[np.bool_]]:
        """The rows that have a target and a weight, their targets, and which rows they are."""
        table, kept = self.reader.settled(table, self.decimals), self.weighted(table)
        table = table if kept.all() else table[kept]
        if self.classes is None:
            targets = read_quantities(table, self.origin.target)
            y = targets.values
        else:
            targets, _ = read_labels(table, self.origin.target, self.classes)
            y = self.classes[targets.values]
        table = table if targets.present.all() else table[targets.present]
        self.options.check_targets(table, self.origin.target, y)
        kept[kept] = targets.present
        return table, y, kept

    def encoded(self, table: Table, y: NDArray[Any], tally: Tally | None = None) -> Batch:
        batch = read_batch(table, y, self.origin)
        return replace(batch, X=encode(self.schema, batch.X, tally))

    def encode(self, rows: range) -> tuple[Batch, Counts]:
        """The training rows. Held-out ones are encoded too, to find a bad cell before the fit."""
        table, y, present = self.labelled(block := self.reader.block(rows))
        training, every = (
            ~self.held_out(block, rows)[present],
            self.encoded(table, y, tally := Tally()),
        )
        if np.abs(every.X).max(initial=0) > np.finfo(self.dtype).max:
            raise ValueError(f"{table.source} has a value too large to square, near row {rows[0]}.")
        kept = every[training]
        X = np.ascontiguousarray(self.schema.solver_rows(kept.X), self.dtype)
        return replace(kept, X=X), Counts(len(X), tally, row_keys(every.X), every.groups)

    def on_held_out(self, function: Callable[[Batch], Any], rows: range) -> list[Any]:
        """The function's result, unless the block has no held-out row with a target."""
        block = self.reader.block(rows)
        table, y, _ = self.labelled(block[self.held_out(block, rows)])
        return [function(self.encoded(table, y))] if len(y) else []


def every_label(sample: Table, name: str, surveys: Sequence[Survey]) -> Table:
    """The sample's targets, which show the usual spellings, and every label of the whole file."""
    others = Text.of([cell for survey in surveys for cell in survey.target_cells])
    cells = joined([sample.column(name), others])
    return replace(sample, names=(name,), columns=(cells,), lines=np.arange(len(cells)))


def _some_distinct(column: Cells) -> list[str]:
    """No more than would prove that there are too many classes."""
    most = 2 * MAX_CLASSES
    return (
        column.distinct[0][:most] if isinstance(column, Text) else as_text(np.unique(column)[:most])
    )
