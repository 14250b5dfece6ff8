"""The values at which each column's curve is shown, and the share of training rows near each."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from quadlearn.columns.categorical import Categorical
from quadlearn.columns.column import Column
from quadlearn.columns.dates import DatePart
from quadlearn.columns.numeric import Numeric, Spline
from quadlearn.columns.schema import Schema
from quadlearn.columns.steps import Step
from quadlearn.inspection.term_records import CurveKind
from quadlearn.io.dates import DAY
from quadlearn.linalg.arrays import Floats

_QUANTILES = 41
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass(frozen=True, eq=False)
class Grid:
    """`values` are numbers, dates or levels. Special and missing cells' positions follow theirs."""

    column: Column
    values: Any
    positions: Floats
    shares: Floats
    kind: CurveKind = "line"

    @property
    def special(self) -> Floats:
        return np.array(getattr(self.column, "special", None) or (), float)

    @property
    def has_missing(self) -> bool:
        return len(self.positions) > len(self.values) + len(self.special)

    def positions_at(self, values: Any) -> Floats:
        """Of other numbers or dates."""
        assert isinstance(self.column, Numeric)
        numbers, positions = as_numbers(values), np.empty(len(values))
        self.column.place(numbers, positions)
        return positions


def as_numbers(values: Any) -> Floats:
    """Dates become days, which is the unit of a trend's knots."""
    return np.asarray(values.astype(float) / (DAY if values.dtype.kind == "M" else 1))


def quantile_grids(numbers: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Some quantiles of each column, and the share of the rows near each, as (d, points)."""
    points = np.quantile(numbers, np.linspace(0, 1, _QUANTILES), axis=0, method="nearest").T
    shares = np.empty(points.shape)
    for grid, values, own in zip(points, numbers.T, shares, strict=True):
        nearest = np.searchsorted(grid[:-1] / 2 + grid[1:] / 2, values)
        own[:] = np.bincount(nearest, weights, _QUANTILES) / weights.sum()
    return points, shares


def grids_of(schema: Schema, means: Floats, points: Any = (), shares: Any = ()) -> list[Grid]:
    """`means` are the features'. `points` and `shares` are the linear columns' quantile grids."""
    grids, quantiles = [], zip(points, shares, strict=True)
    for column, own in zip(schema.columns, schema.slices, strict=True):
        if isinstance(column, Spline):
            grids.append(_of_knots(column, means[own]))
        elif isinstance(column, Categorical):
            is_shown = means[own] > 1e-12
            is_shown[: len(column.levels)] |= column.axis is not None
            seen = np.flatnonzero(is_shown)
            kind: CurveKind = "ordered" if column.axis else "levels"
            levels = np.array(column.labels, object)[seen]
            grids.append(Grid(column, levels, 1.0 * seen, means[own][seen], kind))
        else:
            repeated, near = next(quantiles)
            values, places = np.unique(repeated, return_inverse=True)
            grids.append(Grid(column, values, values, 1.0 * np.bincount(places, near)))
    return grids


def _of_knots(column: Spline, shares: Floats) -> Grid:
    values: Any = column.knots
    shown = np.arange(column.size - (shares[-1] <= 1e-12))
    kind: CurveKind = "steps" if isinstance(column, Step) else "line"
    if isinstance(column, DatePart) and column.kind == "day of week":
        # The last knot is the first again, a week on.
        shown = np.delete(shown, len(values) - 1)
        values, kind = np.array(WEEKDAYS, object)[values[:-1].astype(int)], "ordered"
    elif isinstance(column, DatePart) and column.kind == "trend":
        values = np.round(values * DAY).astype("datetime64[s]")
    return Grid(column, values, 1.0 * shown, shares[shown], kind)
