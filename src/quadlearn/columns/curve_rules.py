"""The curved model's rules. Each writes a cell's position among its column's hats."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from quadlearn.columns.rules import CategoryRule, NumberRule, Rule
from quadlearn.io.numbers import read_values
from quadlearn.io.table import Table
from quadlearn.linalg.arrays import is_outside

# The numeric columns share this many knots, within these limits for each.
_ALL_KNOTS, _FEWEST_KNOTS, _MOST_KNOTS = 1200, 24, 200
_LONG_COLUMN = 2000

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False, kw_only=True)
class CurveRule(NumberRule):
    """A hat at each knot, and one for a missing cell. Beyond the outer knots, nothing changes."""

    knots: Floats
    period: float | None = None
    """If so, the last knot is the first, one period on, and every value lies between them."""
    trend: int = 0
    """1 if the curve may only rise, and -1 if it may only fall."""

    def feature_names(self) -> list[str]:
        return [*(f"{self.name}@{knot:.6g}" for knot in self.knots), f"{self.name}=(missing)"]

    def write(self, table: Table, j: int, out: Floats) -> Counter[str]:
        return self.place(read_values(table, j, self.unit), out[:, 0])

    def place(self, values: Floats, out: Floats) -> Counter[str]:
        absent, count = np.isnan(values), len(self.knots)
        if self.period is not None:
            values = values % self.period
            values = np.where(values < self.knots[0], values + self.period, values)
        if (whole := _few_whole_numbers(values)) is None:
            out[:] = np.where(absent, count, self._positions(values))
        else:
            out[:] = self._positions(whole).take((values - whole[0]).astype(np.intp))
        return Counter(
            averaged=int(absent.sum()) if np.isnan(self.fill) else 0,
            outside=int(is_outside(values, self.knots[0], self.knots[-1]).sum()),
        )

    def _positions(self, values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            positions = np.interp(values / 2, self.knots / 2, np.arange(len(self.knots)))
        return np.asarray(np.nan_to_num(positions).clip(0, len(self.knots) - 1))


def _few_whole_numbers(values: Floats) -> Floats | None:
    """Those from the least value to the largest, if each value is one and they are fewer."""
    if len(values) < _LONG_COLUMN or not (high := values.max()) - len(values) < (
        low := values.min()
    ):
        return None
    return low + np.arange(high - low + 1) if (values == np.rint(values)).all() else None


@dataclass(frozen=True)
class LevelRule(CategoryRule):
    """A hat for each level, one for missing cells if there were any, and one for all others."""

    @property
    def width(self) -> int:
        return 1

    def feature_names(self) -> list[str]:
        extra = ["(missing)"] * self.has_missing + ["(other)"]
        return [f"{self.name}={level}" for level in (*self.levels, *extra)]

    def write(self, table: Table, j: int, out: Floats) -> Counter[str]:
        other = len(self.levels) + self.has_missing
        out[:, 0] = slots = self.slots(table, j, other, len(self.levels))
        return Counter({"pooled" if self.pooled else "averaged": int(np.sum(slots == other))})


def curve_rules(
    rules: Sequence[Rule],
    table: Table,
    weights: Floats,
    periods: Mapping[int, float],
    trends: Mapping[int, int],
) -> tuple[Rule, ...]:
    """The curved counterparts of rules that were learned from this table."""
    n_numbers = sum(isinstance(rule, NumberRule) for rule in rules)
    most = min(max(_ALL_KNOTS // max(n_numbers, 1), _FEWEST_KNOTS), _MOST_KNOTS)

    def curved(j: int, rule: Rule) -> Rule:
        if isinstance(rule, CategoryRule):
            return LevelRule(**vars(rule))
        if not isinstance(rule, NumberRule):
            return rule
        values = read_values(table, j, rule.unit)
        curve = curve_rule(rule.name, values, weights, most, periods.get(j), trends.get(j, 0))
        return replace(curve, unit=rule.unit, decimal=rule.decimal)

    return tuple(curved(j, rule) for j, rule in enumerate(rules))


def curve_rule(
    name: str, values: Floats, weights: Floats, most: int, period: float | None, trend: int
) -> CurveRule:
    present = ~np.isnan(values)
    if period is None:
        knots = choose_knots(values[present], weights[present], most)
    else:  # A tiny negative number's remainder rounds up to the period itself.
        knots = choose_knots(values[present] % period % period, weights[present], most)
        knots = np.unique(np.append(knots, knots[0] + period))
    # Here `fill` only records whether training rows had missing cells: NaN if they had none.
    fill = np.nan if present.all() else 0.0
    return CurveRule(name, fill, knots=knots, period=period, trend=trend)


def choose_knots(values: Floats, weights: Floats, most: int) -> Floats:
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
