"""A table's columns as a model sees them: their features, and the values worth looking at."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, eye_array

from quadlearn.linalg.arrays import Array, Floats
from quadlearn.model.model import Model

_GRID_POINTS = 41
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass(frozen=True)
class Naming:
    """A column's name and, unless it is a number, its levels. A date has one for each `part`."""

    name: str
    levels: tuple[str, ...] | None = None
    part: str | None = None

    @property
    def title(self) -> str:
        return self.name if self.part is None else f"{self.name} ({self.part})"


@dataclass(frozen=True, eq=False)
class Column:
    """`probes[i]` are the column's features at `values[i]`, which that share of the rows is near.

    With `has_missing`, one more probe and share, after those, are of a missing number.
    """

    naming: Naming
    features: slice
    values: Any
    probes: Array
    shares: Floats
    has_missing: bool = False
    knots: Floats | None = None
    cyclic: bool = False

    def probes_at(self, values: Any) -> Array:
        """The features at other values of a number."""
        values = np.asarray(values, float)
        if self.knots is None:
            return np.expand_dims(values, 1)
        if self.cyclic:
            values = self.knots[0] + (values - self.knots[0]) % np.ptp(self.knots)
        steps = np.eye(len(self.knots), len(self.knots) + 1)
        return np.column_stack([np.interp(values, self.knots, step) for step in steps.T])


def grids_of(rows: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """For each feature, of shape (d, points): some quantiles, and the rows' share at each."""
    grids = np.quantile(rows, np.linspace(0, 1, _GRID_POINTS), axis=0, method="nearest").T
    shares = np.empty(grids.shape)
    for grid, values, own in zip(grids, rows.T, shares, strict=True):
        nearest = np.searchsorted(grid[:-1] / 2 + grid[1:] / 2, values)
        own[:] = np.bincount(nearest, weights, _GRID_POINTS) / weights.sum()
    return grids, shares


def columns_of(
    model: Model, namings: Sequence[Naming], means: Floats, grids: Floats, shares: Floats
) -> list[Column]:
    """`grids` and `shares` are those of a plain model's features."""
    if (curves := model.features.curves) is not None:
        basis = curves.basis
        return [
            _curved(naming, own, basis.knots[own], means[own], j in basis.cyclic)
            for j, (naming, own) in enumerate(zip(namings, basis.slices, strict=True))
        ]
    columns, start = [], 0
    for naming in namings:
        own = slice(start, start := start + len(naming.levels or "x"))
        if naming.levels is not None:
            columns.append(_levels(naming, own, means[own]))
            continue
        values, places = np.unique(grids[own.start], return_inverse=True)
        columns.append(
            Column(
                naming, own, values, values[:, None], 1.0 * np.bincount(places, shares[own.start])
            )
        )
    return columns


def _levels(naming: Naming, own: slice, shares: Floats) -> Column:
    seen = np.flatnonzero(shares > 1e-12)
    names = np.array(naming.levels or [str(k) for k in range(len(shares))], object)
    return Column(
        naming, own, names[seen], eye_array(len(shares), format="csr")[seen], shares[seen]
    )


def _curved(naming: Naming, own: slice, knots: Floats, shares: Floats, cyclic: bool) -> Column:
    if np.isnan(knots[0]):
        return _levels(naming, own, shares)
    knots, has_missing = knots[:-1], bool(shares[-1] > 1e-12)
    values: Any = knots
    shown = np.arange(len(knots) + has_missing)
    if naming.part == "day of week":
        values, shown = (
            np.array(_WEEKDAYS, object)[knots[:-1].astype(int)],
            np.delete(shown, len(knots) - 1),
        )
    elif naming.part == "trend":
        values = np.round(knots * 86_400).astype("datetime64[s]")
    probes = csr_array(eye_array(len(shares), format="csr")[shown])
    return Column(naming, own, values, probes, shares[shown], has_missing, knots, cyclic)
