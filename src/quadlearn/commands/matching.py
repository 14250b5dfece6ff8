"""Line up a new file's columns with those that a model was fitted on."""

import math
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags

from quadlearn.atomic import StrPath
from quadlearn.estimators.table.encoder import TableEncoder
from quadlearn.estimators.table.model import TableModel
from quadlearn.tables.options import ReadOptions
from quadlearn.tables.readers.reader import TableReader, read_table
from quadlearn.tables.readers.source import Source
from quadlearn.tables.rules import NumberRule, SetAside
from quadlearn.tables.table import Origin, Table, locate
from quadlearn.tables.text import counted, listed, quoted

# A refusal of rows whose values are all smaller than this keeps its own message.
_HUGE = 1e30


@dataclass(frozen=True)
class MatchedRows:
    """The rows of `table` as the matrix `X` that the estimator takes."""

    X: Any
    table: Table
    encoder: TableEncoder
    estimator: Any

    def apply(self, method: str) -> Any:
        """Call a method of the estimator, such as "predict". An overflow names its cell."""
        with warnings.catch_warnings():
            # The columns were matched by name before they became an array.
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            try:
                return getattr(self.estimator, method)(self.X)
            except ValueError:
                sizes = abs(self.X)
                if sizes.max() < _HUGE:
                    raise
        row, feature = np.unravel_index(sizes.argmax(), sizes.shape)
        cell = self.table.place(int(row), self.encoder.feature_sources_[feature])
        raise ValueError(f"{cell}: {self.X[row, feature]:g} is so large that the score overflows.")


class Matcher:
    """Turns tables into the rows that a model's estimator takes, and keeps count of what it did.

    The model is a `TableModel`, or an estimator that was fitted on numbers in Python.
    """

    def __init__(self, model: Any) -> None:
        if not (is_classifier(model) or is_regressor(model)):
            raise ValueError(f"The saved {type(model).__name__} does not make predictions.")
        self._is_bare = not isinstance(model, TableModel)
        self.estimator = model if self._is_bare else model.estimator_
        if not get_tags(self.estimator).input_tags.two_d_array:
            raise ValueError(f"A {type(self.estimator).__name__} takes matrices, not table rows.")
        self._encoder: TableEncoder = _numbers_only(model) if self._is_bare else model.encoder_
        self._by_name = hasattr(model, "feature_names_in_")
        self._origin: Origin | None = None if self._is_bare else model._origin
        self.target = self._origin and self._origin.target
        self.tally: Counter[tuple[str, str]] = Counter()
        self._notes: list[str] = []

    def reader(self, source: Source, reading: ReadOptions | None) -> TableReader:
        """A reader that expects the model's columns, and its spellings of "missing"."""
        reading = reading or ReadOptions()
        if reading.missing is None:
            reading = replace(reading, missing=self._encoder._missing)
        rules = self._encoder.rules_ if self._by_name else ()
        return TableReader(source, reading, [r.name for r in rules if not isinstance(r, SetAside)])

    def target_in(self, table: Table) -> str | None:
        """The column of `table` that holds what the model predicts, if that can be told."""
        origin = self._origin
        if origin is None or table.matrix is not None:
            return table.default_target
        if self._by_name and table.named:
            j = locate(table.names, [origin.target])[0]
            return table.default_target if j is None else table.names[j]
        same_layout = len(table.names) == len(origin.columns)
        return table.names[origin.columns.index(origin.target)] if same_layout else None

    def _features(self, table: Table, others: Sequence[str]) -> Table:
        if table.matrix is not None or (self._by_name and table.named):
            return table
        if (self._by_name or table.named) and not self._notes:
            self._notes.append("Matched columns by position, as the model or file has no names.")
        others = [*others, table.default_target or ""]
        return _by_position(table, self._encoder._input_names(), self._origin, others)

    def encode(self, table: Table, others: Sequence[str] = ()) -> MatchedRows:
        """Where columns go by position, `others` are known not to be the model's."""
        if table.matrix is not None and self._is_bare and self._encoder.rules_:
            # Only the file can say where its indices start, and its first rows decide.
            first = int(not (table.matrix.indices == 0).any())
            self._encoder.rules_, self._encoder._first_index = (), first
            self._notes.append(f"Took index {first} as the model's first feature.")
        table = self._features(table, others)
        X = self._encoder._encode(table, self.tally)
        return MatchedRows(X, table, self._encoder, self.estimator)

    def notes(self) -> list[str]:
        """What has been assumed, filled in or ignored so far."""
        return self._notes + describe_tally(self.tally)


def describe_tally(tally: Counter[tuple[str, str]], where: str = "") -> list[str]:
    """Put the encoder's counts of cells that needed help into sentences, each ending in `where`."""
    notes = []
    for event, sentence in (
        ("filled", "Filled missing cells with the training median in {}"),
        ("pooled", "Read rare or new categories as (other) in {}"),
        ("unseen", "Ignored categories that the training rows did not have in {}"),
    ):
        found = [
            f"{quoted(name)} ({n:,})" for (name, kind), n in tally.items() if kind == event and n
        ]
        if found:
            notes.append(sentence.format(listed(found)))
    if beyond := tally["", "beyond"]:
        notes.append(f"Ignored {counted(beyond, 'value')} at indices that the model does not have")
    return [f"{note}{where}." for note in notes]


def _by_position(
    table: Table, inputs: Sequence[str], origin: Origin | None, others: Sequence[str]
) -> Table:
    """The table is either the model's inputs alone, or laid out like the training file."""
    for candidate in (table.without(others), table):
        if len(candidate.names) == len(inputs):
            return candidate.renamed(inputs)
        if origin is not None and len(table.names) == len(origin.columns):
            return table.renamed(origin.columns).without([origin.target, origin.weight or ""])
    raise ValueError(
        f"{table.source} cannot be matched to the model by column names, nor by position: it has "
        f"{counted(len(table.names), 'column')}, and the model takes {len(inputs):,} "
        f"({listed(map(quoted, inputs))})."
    )


def _numbers_only(estimator: Any) -> TableEncoder:
    """An encoder that reads the estimator's features as numbers, and fills nothing in."""
    encoder = TableEncoder()
    encoder.n_features_in_ = estimator.n_features_in_
    encoder._first_index, encoder._missing = 0, None
    names = [f"x{j}" for j in range(estimator.n_features_in_)]
    if hasattr(estimator, "feature_names_in_"):
        names = encoder.feature_names_in_ = estimator.feature_names_in_
    encoder.rules_ = tuple(NumberRule(name, math.nan) for name in names)
    return encoder


def read_like(path: StrPath, training: Table, *, reading: ReadOptions | None = None) -> Table:
    """Read more rows of the kind in `training`, with or without a target."""
    table = read_table(path, reading, training.names if training.named else ())
    if table.matrix is not None:
        return table.without(table.names)
    if not (table.named and training.named):
        return _by_position(table, training.names, training.origin, [])
    found = zip(training.names, locate(table.names, training.names), strict=True)
    return table.selected({name: j for name, j in found if j is not None})
