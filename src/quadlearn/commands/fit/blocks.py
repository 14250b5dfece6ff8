"""A Parquet or .npy file as blocks of rows, each read, split and encoded on its own."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadlearn.commands.fit.split import Encoded
from quadlearn.estimators.table.encoder import TableEncoder, encoding_of
from quadlearn.tables.encoding import Tally
from quadlearn.tables.labelled import features_of
from quadlearn.tables.readers.reader import TableReader
from quadlearn.tables.table import TEXT, Column, Origin, Table, as_text
from quadlearn.tables.targets import distinct_cells, read_labels, read_quantities, read_weights


@dataclass(frozen=True)
class Survey:
    """What is kept of a block on the first pass."""

    training: Table
    held_out: Table
    target_cells: Column


@dataclass(frozen=True)
class Counts:
    """What happened to a block on the second pass."""

    training: int
    labelled: int
    tally: Tally


@dataclass(frozen=True)
class BlockPlan:
    """Everything needed to work on any block, in this process or on a worker.

    Each row draws a number from 0 to 1 that depends only on the seed and its position. Low draws
    are held out, and the lowest and highest are the samples.
    """

    reader: TableReader
    origin: Origin
    seed: int
    test_size: float
    sample_share: float
    encoder: TableEncoder
    classes: NDArray[Any] | None = None
    decimals: dict[str, str] = field(default_factory=dict)
    dtype: str = "float32"

    def draws(self, rows: range) -> NDArray[np.float64]:
        stream = np.random.PCG64(self.seed).advance(rows.start)
        return np.random.Generator(stream).random(len(rows))

    def survey(self, rows: range) -> Survey:
        table, draws = self.reader.block(rows), self.draws(rows)
        held_out = draws < self.test_size
        return Survey(
            training=table[~held_out & (draws >= 1 - self.sample_share)],
            held_out=table[held_out & (draws < self.sample_share)],
            target_cells=distinct_cells(table.column(self.origin.target)),
        )

    def labelled(self, table: Table) -> tuple[Table, NDArray[Any], NDArray[np.bool_]]:
        """The rows that have a target, their targets, and which rows they are."""
        table = self.reader.settled(table, self.decimals)
        if self.classes is None:
            targets = read_quantities(table, self.origin.target)
            y = targets.values
        else:
            targets, _ = read_labels(table, self.origin.target, self.classes)
            y = self.classes[targets.values]
        return (table if targets.present.all() else table[targets.present]), y, targets.present

    def encode(self, rows: range) -> tuple[Encoded, Counts]:
        """The training rows. Held-out ones are encoded too, to find a bad cell before the fit."""
        table, y, present = self.labelled(self.reader.block(rows))
        training = self.draws(rows)[present] >= self.test_size
        tally = Tally()
        X = encoding_of(self.encoder).encode(features_of(table, self.origin), tally)
        if np.abs(X).max(initial=0) > np.finfo(self.dtype).max:
            raise ValueError(f"{table.source} has a value too large to square, near row {rows[0]}.")
        weight = self.origin.weight
        weights = None if weight is None else read_weights(table, weight)[training]
        encoded = Encoded(
            np.ascontiguousarray(X.astype(self.dtype)[training]), y[training], weights
        )
        return encoded, Counts(len(encoded.y), len(y), tally)

    def predict(self, estimators: Sequence[Any], rows: range) -> list[NDArray[Any]]:
        """The held-out rows' targets, then each estimator's predictions."""
        table, y, _ = self.labelled(self.reader.block(rows)[self.draws(rows) < self.test_size])
        if len(y) == 0:
            return [y] * (1 + len(estimators))
        X = encoding_of(self.encoder).encode(features_of(table, self.origin))
        return [y, *(estimator.predict(X) for estimator in estimators)]


def every_label(sample: Table, name: str, surveys: Sequence[Survey]) -> Table:
    """The sample's targets, which show the usual spellings, and every label of the whole file."""
    sampled = np.array(as_text(sample.column(name)), dtype=TEXT)
    cells = np.concatenate([sampled, *(survey.target_cells for survey in surveys)])
    return replace(sample, names=(name,), columns=(cells,), lines=np.arange(len(cells)))
