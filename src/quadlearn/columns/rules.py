"""How one column becomes features."""

from collections import Counter
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from quadlearn.io.cells import map_cells
from quadlearn.io.numbers import read_values
from quadlearn.io.spellings import MISSING, UNKNOWN, Spellings, spellings_of
from quadlearn.io.table import Table
from quadlearn.io.text import missing_words
from quadlearn.linalg.arrays import is_outside


class Rule(Protocol):
    """How one column of a table is encoded."""

    @property
    def name(self) -> str: ...

    @property
    def width(self) -> int:
        """How many numbers it writes. A curved rule writes one for many features."""

    def feature_names(self) -> list[str]: ...

    def write(self, table: Table, j: int, out: NDArray[np.float64]) -> Counter[str]:
        """Encode column `j` into an array of that width, and count the cells that needed help."""


@dataclass(frozen=True)
class NumberRule:
    """The number itself, perhaps in a `unit`. A missing cell gets `fill`, unless it is NaN.

    `decimal` is the mark that the training cells were written with, if they had one, and
    `complete` says that none of them was missing.
    """

    name: str
    fill: float
    unit: str = ""
    extremes: tuple[float, float] | None = None
    decimal: str | None = None
    complete: bool | None = None

    @property
    def width(self) -> int:
        return 1

    def feature_names(self) -> list[str]:
        return [self.name]

    def write(self, table: Table, j: int, out: NDArray[np.float64]) -> Counter[str]:
        values = read_values(table, j, self.unit)
        absent = np.isnan(values)
        if np.isnan(self.fill) and absent.any():
            raise ValueError(
                f"{table.place(int(absent.argmax()), table.names[j])} is missing, and this model "
                "was not fitted to fill missing cells."
            )
        out[:, 0] = np.where(absent, self.fill, values)
        outside = is_outside(values, *self.extremes or (0, 0))
        event = "newly filled" if self.complete else "filled"
        return Counter({event: np.count_nonzero(absent), "outside": np.count_nonzero(outside)})


@dataclass(frozen=True)
class CategoryRule:
    """One indicator for each level, one for `pooled` rare and unseen levels, one for missing.

    Where training rows had no rare level or no missing cell, such a cell sets no indicator. With
    `shares`, it takes those instead, and so does a level that is not among the `rare` ones.
    `spellings` are other ways in which training rows wrote those, which ONNX must be told.
    """

    name: str
    levels: tuple[str, ...]
    pooled: bool
    has_missing: bool
    case_sensitive: bool = False
    shares: tuple[float, ...] | None = None
    rare: tuple[str, ...] | None = None
    spellings: tuple[str, ...] | None = None

    @property
    def width(self) -> int:
        return len(self.levels) + self.pooled + self.has_missing

    def feature_names(self) -> list[str]:
        extra = ["(other)"] * self.pooled + ["(missing)"] * self.has_missing
        return [f"{self.name}={level}" for level in (*self.levels, *extra)]

    def write(self, table: Table, j: int, out: NDArray[np.float64]) -> Counter[str]:
        slot, events = self.coded(table, j)
        np.equal(slot.astype(np.int32), np.arange(self.width, dtype=np.int32)[:, None], out=out.T)
        if self.shares is not None:
            out[np.flatnonzero(slot < 0)] = self.shares
        return events

    def coded(self, table: Table, j: int) -> tuple[NDArray[np.intp], Counter[str]]:
        """The indicator that each cell sets, or -1, and the counts that `write` gives."""
        other = len(self.levels) if self.pooled else -1
        absent = len(self.levels) + self.pooled if self.has_missing else -1
        slot = self.slots(table, j, other if self.rare is None else -1, absent)
        unseen = int(np.count_nonzero(slot < 0))
        pooled = int(np.count_nonzero(slot == other)) if self.pooled else 0
        return slot, Counter({"averaged" if self.shares else "unseen": unseen, "pooled": pooled})

    def slots(self, table: Table, j: int, other: int, absent: int) -> NDArray[np.intp]:
        """Each cell's place among the levels, or `absent` if it is missing, or else `other`."""
        missing, find = missing_words(table.missing, among_numbers=False), self.finder.find
        fallbacks = {MISSING: absent, UNKNOWN: other}

        def slot(cell: str) -> int:
            place = find(cell, missing)
            return fallbacks.get(place, min(place, len(self.levels)))

        return map_cells(slot, table.columns[j], np.intp)

    @property
    def finder(self) -> Spellings:
        """Among the levels, and then the rare ones."""
        return spellings_of(self.levels + (self.rare or ()), self.case_sensitive)


@dataclass(frozen=True)
class SetAside:
    """No feature. Later tables need not have this column."""

    name: str
    reason: str

    @property
    def width(self) -> int:
        return 0

    def feature_names(self) -> list[str]:
        return []

    def write(self, table: Table, j: int, out: NDArray[np.float64]) -> Counter[str]:
        return Counter()
