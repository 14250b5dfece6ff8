"""The table that readers produce, and that a model's columns are read from."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadlearn.io.cells import Cells
from quadlearn.io.options import DateOrder
from quadlearn.io.text import fold, quoted, tidy
from quadlearn.io.typed import Kind


@dataclass(frozen=True)
class Origin:
    """The training file's columns, kept so that a later file without a header can be matched."""

    columns: tuple[str, ...]
    target: str
    weight: str | None = None
    exposure: str | None = None
    group: str | None = None
    time: str | None = None
    offset: str | None = None
    positive: int | None = None
    """Of two classes, the place of the one that the user named. The offset column speaks of it."""

    @property
    def offset_sign(self) -> int:
        """A model's one score is the second class's."""
        return -1 if self.positive == 0 else 1

    @property
    def others(self) -> list[str]:
        """The columns that are no features."""
        roles = (self.target, self.weight, self.exposure, self.group, self.offset)
        return [name for name in roles if name is not None]


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of equal length. Text stays as it was written until a model reads it.

    Attributes
    ----------
    names, columns
        A column holds numbers (NaN is missing) or text.
    lines
        Where each row stands in its source, for messages; `line_word` says in what unit.
    matrix
        Sparse features, whose column j is the file's index j. They are never densified.
    decimals
        Decimal marks by column name. A column that is absent has shown none.
    missing, date_order
        The user's own spellings of "missing", and order of day and month.
    date_orders
        A file's batches share this, so that each column keeps the order it was first read in.
    kinds
        What the source says of some columns, such as that they are categories.
    counts_days
        Whether a plain number in a column of durations is days, as in a spreadsheet.
    named
        False if the names were made up, because the source has none. A frame's default labels, from
        0, are no names either, but such a table is `numbered`.
    """

    names: tuple[str, ...]
    columns: tuple[Cells, ...]
    lines: NDArray[np.int64]
    source: str = ""
    line_word: str = "row"
    matrix: Any = None
    decimals: dict[str, str] = field(default_factory=dict)
    missing: tuple[str, ...] | None = None
    date_order: DateOrder | None = None
    date_orders: dict[str, DateOrder] | None = None
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    counts_days: bool = False
    named: bool = True
    numbered: bool = False
    default_target: str | None = None
    origin: Origin | None = None
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.names) if self.matrix is None else self.matrix.shape[1]

    def __getitem__(self, rows: Any) -> "Table":
        """Select rows. scikit-learn's splitters ask for `table[rows, ...]`."""
        rows = rows[0] if isinstance(rows, tuple) else rows
        return replace(
            self,
            columns=tuple(column[rows] for column in self.columns),
            lines=self.lines[rows],
            matrix=None if self.matrix is None else self.matrix[rows],
        )

    def column(self, name: str) -> Cells:
        return self.columns[self.names.index(name)]

    def selected(self, positions: Mapping[str, int]) -> "Table":
        """The columns at `positions`, each under its new name."""
        old = {name: self.names[j] for name, j in positions.items()}
        return replace(
            self,
            names=tuple(positions),
            columns=tuple(self.columns[j] for j in positions.values()),
            decimals={new: self.decimals[was] for new, was in old.items() if was in self.decimals},
            kinds={new: self.kinds[was] for new, was in old.items() if was in self.kinds},
        )

    def without(self, unwanted: Collection[str]) -> "Table":
        return self.selected({name: j for j, name in enumerate(self.names) if name not in unwanted})

    def renamed(self, names: Sequence[str]) -> "Table":
        return replace(self.selected({name: j for j, name in enumerate(names)}), named=True)

    def place(self, row: int, name: str) -> str:
        """Name one cell, for a message."""
        source = f"{self.source}, " if self.source else ""
        return f"{source}{self.line_word} {self.lines[row]}, column {quoted(name)}"


def numbered_names(count: int) -> tuple[str, ...]:
    """Names for the columns of a file that gives none."""
    return tuple(f"column{j}" for j in range(1, count + 1))


def locate(
    names: Sequence[str], wanted: Iterable[str], others: Iterable[str] = ()
) -> list[int | None]:
    """Find each wanted name: as spelled, or else by a unique match up to case and spacing.

    `others` are known to be different columns, as `T` may be beside `t`.
    """
    wanted = list(wanted)
    exact = dict(zip(names, range(len(names)), strict=True))
    if exact.keys() >= set(wanted):
        return list(map(exact.get, wanted))
    taken = {*wanted, *others}
    loose: dict[str, int | None] = {}
    for j, name in enumerate(names):
        if name not in taken:
            key = name_key(name)
            loose[key] = None if key in loose else j
    return [exact[name] if name in exact else loose.pop(name_key(name), None) for name in wanted]


def name_key(name: str) -> str:
    return fold(tidy(name.replace("_", " ")))
