"""Columns of numbers: used as they are, or through linear B-splines."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from quadlearn.columns.column import Axis, Column
from quadlearn.io.cells import Text
from quadlearn.io.numbers import read_values
from quadlearn.io.table import Table
from quadlearn.io.written import SECONDS
from quadlearn.linalg.arrays import Array, Floats, Integers, is_outside

_LONG_COLUMN = 2000


@dataclass(frozen=True, eq=False, kw_only=True)
class Numeric(Column):
    """Cells are read in `unit`. `decimal` is the mark that training cells had, if they had one."""

    unit: str = ""
    decimal: str | None = None

    def encode(self, table: Table, j: int, out: Floats) -> Counter[str]:
        events = self.place(read_values(table, j, self.unit), out[:, 0])
        if events.pop("refused", 0):
            raise ValueError(
                f"{table.place(int(np.isnan(out[:, 0]).argmax()), table.names[j])} is missing, and "
                "this model was not fitted to fill missing cells."
            )
        # Count the cells whose unit had to be assumed.
        if table.kinds.get(table.names[j]) == "duration":
            events["seconds"] = len(out) * (not self.unit)
        elif self.unit == SECONDS and not isinstance(table.columns[j], Text):
            events["days" if table.counts_days else "plain seconds"] = len(out)
        return events

    def place(self, values: Floats, out: Floats) -> Counter[str]:
        """Write the positions of these numbers, among which NaN is missing."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False, kw_only=True)
class Linear(Numeric):
    """The number itself. A missing cell gets `fill`, and is an error if that is NaN.

    `extremes` are the least and largest training values, and `complete` says that none was missing.
    """

    fill: float = np.nan
    extremes: tuple[float, float] | None = None
    complete: bool | None = None

    @property
    def size(self) -> int:
        return 1

    def feature_names(self) -> list[str]:
        return [self.name]

    def place(self, values: Floats, out: Floats) -> Counter[str]:
        absent = np.isnan(values)
        out[:] = np.where(absent, self.fill, values)
        event = "refused" if np.isnan(self.fill) else "newly filled" if self.complete else "filled"
        outside = is_outside(values, *self.extremes or (0, 0))
        return Counter({event: np.count_nonzero(absent), "outside": np.count_nonzero(outside)})

    def basis(self, positions: Floats) -> list[tuple[Integers, Floats]]:
        return [(np.zeros(len(positions), np.intp), positions)]

    def write_features(self, positions: Floats, out: Floats) -> None:
        out[:, 0] = positions

    def positions_of(self, features: Floats) -> Floats:
        return features[:, 0]

    def project(self, positions: Floats, weights: Floats, origin: Floats) -> Floats:
        return (positions - origin)[:, None] * weights


class Indicator(Linear):
    """One feature of a `OneHot` column, as a column of its own.

    Its basis function is `x - x^2`, which is 0 except where `x` is the share of an unseen level.
    """

    def basis(self, positions: Floats) -> list[tuple[Integers, Floats]]:
        return super().basis(positions - positions**2)

    def basis_means(self, feature_means: Floats) -> Floats:
        return np.zeros(1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Spline(Numeric):
    """A linear B-spline at each knot, then an indicator of each special value and of no value.

    Beyond the outer knots, nothing changes.
    """

    knots: Floats
    has_missing: bool = False
    """Whether any training cell was missing."""
    period: float | None = None
    """If there is one, the last knot is the first, one period on."""
    trend: int = 0
    """1 if the curve may only rise, and -1 if it may only fall."""
    special: tuple[float, ...] | None = None
    """Numbers with a score of their own, outside the curve and its order."""

    @property
    def size(self) -> int:
        return len(self.knots) + len(self.special or ()) + 1

    @cached_property
    def axis(self) -> Axis:
        return Axis(self.knots, self.period, self.trend)

    @property
    def extremes(self) -> tuple[float, float]:
        return float(self.knots[0]), float(self.knots[-1])

    @cached_property
    def exact_positions(self) -> dict[float, int]:
        """The numbers whose positions do not follow from the knots."""
        special = enumerate(self.special or (), len(self.knots))
        return {value: position for position, code in special for value in _same_values(code)}

    def feature_names(self) -> list[str]:
        others = (*(f"{value:.12g}" for value in self.special or ()), "(missing)")
        knots = [f"{self.title}@{knot:.6g}" for knot in self.knots]
        return [*knots, *(f"{self.title}={name}" for name in others)]

    def place(self, values: Floats, out: Floats) -> Counter[str]:
        given, knots, absent = values, self.knots, np.isnan(values)
        if self.period is not None:
            values = values % self.period
            values = np.where(values < knots[0], values + self.period, values)
        out[:], outside = (
            self.positions_on_axis(values),
            is_outside(values, *np.array(self.extremes)),
        )
        out[absent] = self.size - 1
        for value, position in self.exact_positions.items():
            out[is_special := given == value] = position
            outside &= ~is_special
        return Counter(
            averaged=0 if self.has_missing else int(absent.sum()), outside=int(outside.sum())
        )

    def positions_on_axis(self, values: Floats) -> Floats:
        # A long column of few whole numbers is interpolated once for each of them.
        is_long = len(values) >= _LONG_COLUMN and values.max() - len(values) < values.min()
        is_whole = is_long and (values == np.rint(values)).all()
        at = values.min() + np.arange(np.ptp(values) + 1) if is_whole else values
        with np.errstate(all="ignore"):
            positions = np.interp(at / 2, self.knots / 2, np.arange(len(self.knots)))
        positions = np.nan_to_num(positions).clip(0, len(self.knots) - 1)
        return np.asarray(
            positions.take((values - at[0]).astype(np.intp)) if is_whole else positions
        )

    def basis(self, positions: Floats) -> list[tuple[Integers, Floats]]:
        index = positions.astype(np.intp)
        fraction = positions - index
        return [(index, 1 - fraction), (np.minimum(index + 1, self.size - 1), fraction)]


def is_value(values: Floats, value: float) -> Array:
    """Also where a column of float32 has rounded a fraction, such as -99.9."""
    return np.isin(values, _same_values(value))


def _same_values(value: float) -> list[float]:
    return sorted({value, float(np.float32(value)) if value % 1 else value})


def choose_knots(values: Floats, weights: Floats, most: int, period: float | None) -> Floats:
    """The knots of a column with these training values, among which NaN is missing."""
    values, weights = values[present := ~np.isnan(values)], weights[present]
    if period is None:
        return _spaced(values, weights, most)
    # A tiny negative number's remainder rounds up to the period itself.
    knots = _spaced(values % period % period, weights, most)
    return np.unique(np.append(knots, knots[0] + period))


def _spaced(values: Floats, weights: Floats, most: int) -> Floats:
    """Every distinct value, if they are few. Otherwise about `most` of them.

    Those are quantiles of the rows and of the distinct values; the values that most rows share,
    with their neighbours, so that each can have a step; and ever closer ranks at both ends, so that
    a far outlier stretches no ramp that other rows lie on.
    """
    distinct, inverse = np.unique(values, return_inverse=True)
    count, shares = len(distinct), np.bincount(inverse, weights) / weights.sum()
    if count <= most:
        return distinct
    by_rows = np.searchsorted(np.cumsum(shares), (np.arange(most // 2) + 0.4142) / (most // 2))
    by_values = np.linspace(0, count - 1, most // 4).astype(int)
    common = np.argsort(-shares, kind="stable")[: most // 8]
    common = common[shares[common] > 4 * np.median(shares)]
    ends = 3 ** np.arange(int(np.log(count / most) / np.log(3)) + 2)
    places = np.r_[by_rows, by_values, common - 1, common, common + 1, ends, count - 1 - ends]
    knots: Floats = distinct[np.unique(places.clip(0, count - 1))]
    return knots
