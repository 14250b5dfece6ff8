"""Columns of categories: a GAM's, and the one-hot columns of a plain model."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from quadlearn.columns.column import Axis, Column
from quadlearn.io.cells import map_cells
from quadlearn.io.spellings import Spellings
from quadlearn.io.table import Table
from quadlearn.io.text import missing_words
from quadlearn.linalg.arrays import Floats, Integers


@dataclass(frozen=True, eq=False, kw_only=True)
class Categorical(Column):
    """An indicator of each level, of missing cells if there were any, and of all other cells."""

    levels: tuple[str, ...]
    pooled: bool = False
    """Whether some training levels were too rare to be kept."""
    has_missing: bool = False
    case_sensitive: bool = False
    spellings: tuple[str, ...] | None = None
    """Other ways in which training rows wrote the levels, which an export must be told."""
    trend: int | None = None
    """None unless the levels are in order. Then it is as a spline's."""

    @cached_property
    def axis(self) -> Axis | None:
        points = 1.0 * np.arange(len(self.levels))
        return None if self.trend is None else Axis(points, trend=self.trend)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """What each feature is the indicator of."""
        return (*self.levels, *["(missing)"] * self.has_missing, "(other)")

    @property
    def size(self) -> int:
        return len(self.labels)

    @cached_property
    def finder(self) -> Spellings:
        return Spellings(self.levels, self.case_sensitive)

    @cached_property
    def indices(self) -> Integers:
        """The index of each of the finder's levels, then of an unknown cell and a missing one."""
        return np.array([*range(len(self.levels)), self.size - 1, len(self.levels)])

    @cached_property
    def _counted(self) -> dict[str, int]:
        """The indices at which cells are reported to the user."""
        return {"pooled" if self.pooled else "averaged": self.size - 1}

    def feature_names(self) -> list[str]:
        return [f"{self.name}={label}" for label in self.labels]

    def encode(self, table: Table, j: int, out: Floats) -> Counter[str]:
        missing = missing_words(table.missing, among_numbers=False)
        find, indices, events = self.finder.find, self.indices, Counter[str]()
        found = map_cells(lambda cell: indices[find(cell, missing)], table.columns[j], np.intp)
        out[:, 0] = found
        for event, index in self._counted.items():
            events[event] = int(np.count_nonzero(found == index))
        return events

    def basis(self, positions: Floats) -> list[tuple[Integers, Floats]]:
        return [(positions.astype(np.intp), np.ones(len(positions)))]


@dataclass(frozen=True, eq=False, kw_only=True)
class OneHot(Categorical):
    """A feature for each level, for the pooled ones and for missing cells, where there were such.

    Any other cell is *unseen*. It has a last index of its own, but no feature: it takes the
    features' training `shares`, or zeros without those.
    """

    shares: tuple[float, ...] | None = None
    rare: tuple[str, ...] | None = None
    """The pooled levels. If they were too many to list, every unknown level is pooled."""

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return (*self.levels, *["(other)"] * self.pooled, *["(missing)"] * self.has_missing)

    @property
    def size(self) -> int:
        return len(self.labels) + 1

    @property
    def n_features(self) -> int:
        return len(self.labels)

    @cached_property
    def finder(self) -> Spellings:
        return Spellings(self.levels + (self.rare or ()), self.case_sensitive)

    @cached_property
    def indices(self) -> Integers:
        other, unseen = len(self.levels), self.n_features
        unknown = other if self.pooled and self.rare is None else unseen
        missing = unseen - self.has_missing
        return np.array([*range(other), *[other] * len(self.rare or ()), unknown, missing])

    @cached_property
    def _counted(self) -> dict[str, int]:
        unseen = {"averaged" if self.shares else "unseen": self.n_features}
        return unseen | ({"pooled": len(self.levels)} if self.pooled else {})

    @property
    def unseen(self) -> Floats:
        """The features of an unseen cell."""
        return np.array(self.shares or [0.0] * self.n_features)

    def write_features(self, positions: Floats, out: Floats) -> None:
        np.equal(positions, np.arange(self.n_features)[:, None], out=out.T)
        out[np.flatnonzero(positions == self.n_features)] = self.unseen

    def positions_of(self, features: Floats) -> Floats:
        return 1.0 * np.where(features.max(axis=1) == 1, features.argmax(axis=1), self.n_features)

    def tabulate(self, weights: Floats) -> Floats:
        return np.concatenate([weights, [self.unseen @ weights]])

    def basis_means(self, feature_means: Floats) -> Floats:
        return np.append(feature_means, 0)
