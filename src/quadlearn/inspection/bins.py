"""A few bins for each column, which part its training rows about evenly."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from quadlearn.columns.numeric import Linear
from quadlearn.columns.steps import bin_names
from quadlearn.inspection.grids import Grid
from quadlearn.inspection.scale import MINUS, value_text
from quadlearn.linalg.arrays import Floats, Integers

_RANGES, _MOST_LEVELS = 10, 15


@dataclass(frozen=True, eq=False)
class Bins:
    grid: Grid
    names: list[str]
    of_point: Integers
    """The bin of each of the grid's positions, and last that of any cell that no row had."""
    n_ordered: int
    """How many of the first bins are in order."""

    @classmethod
    def of(cls, grid: Grid) -> "Bins":
        count, title = len(grid.values), grid.column.title
        shares, texts = (
            grid.shares[:count],
            [value_text(v, title).replace(MINUS, "-") for v in grid.values],
        )
        if any("," in text for text in texts) and grid.values.dtype.kind == "f":  # One format.
            texts = [
                f"{v:,.0f}" if 1e3 <= abs(v) < 1e4 else t
                for v, t in zip(grid.values, texts, strict=True)
            ]
        if grid.kind == "levels":
            kept = np.sort(np.argsort(-shares, kind="stable")[:_MOST_LEVELS])
            bins = np.where(np.isin(range(count), kept), kept.searchsorted(range(count)), len(kept))
            names = [texts[k] for k in kept] + ["(rarer levels)"] * (len(kept) < count)
        elif count <= _MOST_LEVELS or (grid.kind == "steps" and count <= 2 * _MOST_LEVELS):
            bins, names = (
                np.arange(count),
                bin_names(grid.values) if grid.kind == "steps" else texts,
            )
        else:
            ranks = (np.cumsum(shares) - shares / 2) / shares.sum()
            _, firsts, bins = np.unique(
                (_RANGES * ranks).astype(int).clip(max=_RANGES - 1),
                return_index=True,
                return_inverse=True,
            )
            ends = pairwise([*firsts.tolist(), count])
            names = [" to ".join(dict.fromkeys([texts[a], texts[b - 1]])) for a, b in ends]
        others = [
            *(f"{value:.12g}" for value in grid.special),
            *["(missing)"] * grid.has_missing,
            "(unseen)",
        ]
        of_point = np.r_[bins, len(names) + np.arange(len(others))].astype(np.intp)
        return cls(grid, [*names, *others], of_point, len(names) * (grid.kind != "levels"))

    @property
    def shares(self) -> Floats:
        """Of the training rows."""
        totals = np.bincount(self.of_point[:-1], self.grid.shares, len(self.names))
        return np.asarray(totals / totals.sum())

    def codes(self, positions: Floats) -> Integers:
        """The bin of each cell's nearest knot."""
        if isinstance(self.grid.column, Linear):
            points = self.grid.positions
            return self.of_point[np.searchsorted(points[:-1] / 2 + points[1:] / 2, positions)]
        return self._of_basis[np.rint(positions).astype(np.intp)]

    def shares_of(self, positions: Floats, weights: Floats) -> Floats:
        """As `shares` were measured: a cell between two knots counts in part for each."""
        if isinstance(column := self.grid.column, Linear):
            parts = [(self.codes(positions), weights)]
        else:
            parts = [
                (self._of_basis[at], weights * values) for at, values in column.basis(positions)
            ]
        return np.asarray(
            sum(np.bincount(*part, len(self.names)) for part in parts) / weights.sum()
        )

    @property
    def _of_basis(self) -> Integers:
        found = np.full(self.grid.column.size, self.of_point[-1])
        found[self.grid.positions.astype(np.intp)] = self.of_point[:-1]
        return found
