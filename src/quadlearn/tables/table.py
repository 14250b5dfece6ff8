"""The table that readers produce and the encoder consumes."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import NDArray

from quadlearn.tables.options import DateOrder
from quadlearn.tables.text import fold, quoted, tidy

Column = NDArray[Any]
TEXT = StringDType()


@dataclass(frozen=True)
class Origin:
    """The training file's columns, kept so that a later file without a header can be matched."""

    columns: tuple[str, ...]
    target: str
    weight: str | None = None
    exposure: str | None = None
    group: str | None = None
    time: str | None = None

    @property
    def others(self) -> list[str]:
        """The columns that are no features."""
        roles = (self.target, self.weight, self.exposure, self.group)
        return [name for name in roles if name is not None]


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of equal length. Text stays as it was written until a rule reads it.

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
    categorical
        Columns whose type declares them categories.
    named
        False if the names were made up, because the source has none.
    """

    names: tuple[str, ...]
    columns: tuple[Column, ...]
    lines: NDArray[np.int64]
    source: str = ""
    line_word: str = "row"
    matrix: Any = None
    decimals: dict[str, str] = field(default_factory=dict)
    missing: tuple[str, ...] | None = None
    date_order: DateOrder | None = None
    categorical: frozenset[str] = frozenset()
    named: bool = True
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

    def column(self, name: str) -> Column:
        return self.columns[self.names.index(name)]

    def selected(self, positions: Mapping[str, int]) -> "Table":
        """The columns at `positions`, each under its new name."""
        old = {name: self.names[j] for name, j in positions.items()}
        return replace(
            self,
            names=tuple(positions),
            columns=tuple(self.columns[j] for j in positions.values()),
            decimals={new: self.decimals[was] for new, was in old.items() if was in self.decimals},
            categorical=frozenset(new for new, was in old.items() if was in self.categorical),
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


def locate(names: Sequence[str], wanted: Iterable[str]) -> list[int | None]:
    """Find each wanted name: as spelled, or else by a unique match up to case and spacing."""
    wanted = list(wanted)
    exact = {name: j for j, name in enumerate(names)}
    if all(name in exact for name in wanted):
        return [exact[name] for name in wanted]
    taken = set(wanted)
    loose: dict[str, int | None] = {}
    for j, name in enumerate(names):
        if name not in taken:
            key = name_key(name)
            loose[key] = None if key in loose else j
    return [exact[name] if name in exact else loose.pop(name_key(name), None) for name in wanted]


def name_key(name: str) -> str:
    return fold(tidy(name.replace("_", " ")))


def as_text(column: Column) -> list[str]:
    """Write a column as text: whole numbers without a point, and missing cells empty."""
    cells: list[Any] = column.tolist()
    if column.dtype.kind == "T":
        return cells
    if column.dtype.kind == "f" and column.dtype.itemsize < 8:
        cells = [float(text) for text in column.astype(str)]
    return [cell_text(cell) for cell in cells]


def cell_text(cell: object) -> str:
    if isinstance(cell, float | np.floating):
        if np.isnan(cell):
            return ""
        return str(int(cell)) if float(cell).is_integer() and abs(float(cell)) < 1e16 else str(cell)
    if isinstance(cell, bytes):
        return cell.decode("utf-8", "backslashreplace")
    return "" if cell is None else str(cell)


def typed_column(values: NDArray[Any], absent: NDArray[np.bool_] | None = None) -> Column:
    """Bring an array of any type, with its mask of missing cells, to numbers or text."""
    kind = values.dtype.kind
    if kind == "c":
        raise ValueError("Complex data not supported")
    if kind in "mM":
        absent = np.isnat(values) if absent is None else absent | np.isnat(values)
    if kind == "m":
        values, kind = values / np.timedelta64(1, "s"), "f"
    if kind in "fiub" and (absent is None or not absent.any()):
        return values
    if kind == "f" or (kind in "iu" and max(int(values.max()), -int(values.min())) < 2**53):
        return np.where(np.asarray(absent), np.nan, values)
    cells = values.astype(str).tolist() if kind == "M" else values.tolist()
    if absent is not None:
        cells = [None if gone else cell for cell, gone in zip(cells, absent.tolist(), strict=True)]
    if all(isinstance(c, float | np.floating | None) for c in cells):
        return np.array(cells, dtype=np.float64)
    return np.array([cell_text(cell) for cell in cells], dtype=TEXT)
