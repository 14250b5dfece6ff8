"""What every kind of column offers.

A column turns each cell into one number, its *position*. For a spline, 2.25 is a quarter of the way
from knot 2 to knot 3; for a category, it is the level's index; for a linear column, it is the value
itself. A function of the column is a table of coefficients, looked up at a position.
"""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from quadlearn.io.table import Table
from quadlearn.linalg.arrays import Floats, Integers


class Source(Protocol):
    """How one column of a table is read. A date gives several of the model's columns."""

    @property
    def name(self) -> str: ...

    @property
    def parts(self) -> "tuple[Column, ...]":
        """The model's columns that come from it."""

    def encode(self, table: Table, j: int, out: Floats) -> Counter[str]:
        """Write the positions of column `j` to `out`, and count the cells that needed help."""


@dataclass(frozen=True, eq=False)
class Axis:
    """The places of a column's first basis functions, where those have an order."""

    points: Floats
    period: float | None = None
    trend: int = 0


@dataclass(frozen=True, eq=False)
class Column(ABC):
    """One of a model's columns. By default each of its basis functions is also a feature."""

    name: str

    @property
    def title(self) -> str:
        """The name under which its terms are shown."""
        return self.name

    @property
    def parts(self) -> "tuple[Column, ...]":
        return (self,)

    @cached_property
    def axis(self) -> Axis | None:
        return None

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of basis functions, which is the length of a table of coefficients."""

    @abstractmethod
    def encode(self, table: Table, j: int, out: Floats) -> Counter[str]: ...

    @abstractmethod
    def basis(self, positions: Floats) -> list[tuple[Integers, Floats]]:
        """The index and the value of each basis function that may not be 0 at these positions."""

    @abstractmethod
    def feature_names(self) -> list[str]:
        """Features are the numbers that the low-rank block multiplies."""

    @property
    def n_features(self) -> int:
        return self.size

    def write_features(self, positions: Floats, out: Floats) -> None:
        """Fill the zeros of `out`, of shape (rows, n_features)."""
        for index, values in self.basis(positions):
            out[np.arange(len(out)), index] += values

    def positions_of(self, features: Floats) -> Floats:
        """The inverse of `write_features`."""
        return np.asarray(features @ np.arange(self.size, dtype=float)).clip(0, self.size - 1)

    def tabulate(self, weights: Floats) -> Floats:
        """The table of coefficients of the function `features @ weights`."""
        return weights

    def lookup(self, positions: Floats, table: Floats) -> Floats:
        """The values (n, m) of the m functions whose coefficients are `table`, (size, m)."""
        return np.asarray(sum(table[at] * values[:, None] for at, values in self.basis(positions)))

    def project(self, positions: Floats, weights: Floats, origin: Floats) -> Floats:
        """`(features - origin) @ weights`, without the features being formed."""
        return self.lookup(positions, self.tabulate(weights)) - origin @ weights

    def basis_means(self, feature_means: Floats) -> Floats:
        """The training rows' mean of each basis function."""
        return feature_means


@dataclass(frozen=True)
class SetAside:
    """A column that the model does not use. Later tables need not have it."""

    name: str
    reason: str

    @property
    def parts(self) -> tuple[Column, ...]:
        return ()

    def encode(self, table: Table, j: int, out: Floats) -> Counter[str]:
        return Counter()
