"""A date as features: a trend, and cycles of the week, the year and the day."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from quadlearn.columns.curve_rules import CurveRule, Floats, curve_rule
from quadlearn.columns.rules import Rule, SetAside
from quadlearn.io.dates import DAY, learn_order, read_dates
from quadlearn.io.options import DateOrder
from quadlearn.io.table import Table
from quadlearn.io.text import counted, listed, quoted


@dataclass(frozen=True)
class DatePart:
    """The number `seconds / unit + lead`, rounded down if it is `whole`, and its period."""

    unit: float
    period: float | None = None
    lead: float = 0.0
    whole: bool = False
    most_knots: int = 100

    def of(self, seconds: Floats) -> Floats:
        values = seconds / self.unit + self.lead
        return np.floor(values) if self.whole else values


PARTS = {
    "trend": DatePart(DAY),
    "day of week": DatePart(DAY, 7, lead=3, whole=True),  # 1970 began on a Thursday; Monday is 0.
    "time of year": DatePart(DAY, 365.2425, most_knots=64),
    "hour": DatePart(3600, 24),
}


@dataclass(frozen=True, eq=False)
class DateRule:
    """A curve for each of `kinds`, which are keys of `PARTS`."""

    name: str
    kinds: tuple[str, ...]
    curves: tuple[CurveRule, ...]
    order: DateOrder | None = None

    @property
    def width(self) -> int:
        return len(self.curves)

    def feature_names(self) -> list[str]:
        return [name for curve in self.curves for name in curve.feature_names()]

    def write(self, table: Table, j: int, out: Floats) -> Counter[str]:
        seconds, unread = read_dates(table, j, self.order)
        events = Counter(undated=unread)
        for k, (kind, curve) in enumerate(zip(self.kinds, self.curves, strict=True)):
            events |= curve.place(PARTS[kind].of(seconds), out[:, k])
        events["later"] = events.pop("outside", 0)
        return events


def date_rule(table: Table, j: int, weights: Floats, trend: int, notes: list[str]) -> Rule:
    """With a monotone `trend`, there are no cycles, which would undo it."""
    name, order = table.names[j], learn_order(table, j)
    seconds, unread = read_dates(table, j, order)
    kinds = _supported(np.unique(seconds[~np.isnan(seconds)]))
    if not kinds:
        return SetAside(name, "constant")
    kinds = ["trend"] if trend else kinds
    curves = tuple(
        curve_rule(
            f"{name} ({kind})", part.of(seconds), weights, part.most_knots, part.period, trend
        )
        for kind in kinds
        for part in [PARTS[kind]]
    )
    first = {None: "", "dmy": " with the day first", "mdy": " with the month first"}[order]
    others = f" Read {counted(unread, 'other cell')} as missing." if unread else ""
    notes.append(f"{quoted(name)}: read dates{first}, and used their {listed(kinds)}.{others}")
    return DateRule(name, tuple(kinds), curves, order)


def _supported(seconds: Floats) -> list[str]:
    """A cycle needs dates that go round it, or it could not be told from the trend."""
    if len(seconds) < 2:
        return []
    days = np.unique(np.floor(seconds / DAY)).astype(np.int64)
    dates, span = days.astype("datetime64[D]"), days[-1] - days[0]
    months = dates.astype("datetime64[M]")
    # Dates that only name a month, or its end, fall on weekdays that mean nothing.
    daily = len(np.unique(dates - months)) > 4
    has_clock = len(np.unique(seconds % DAY)) > 1
    only_clock = abs(days).max() <= 1 and has_clock
    found = {
        "trend": not only_clock,
        "day of week": span >= 13 and daily and len(np.unique(days % 7)) > 1,
        "time of year": span >= 360 and len(np.unique(months.astype(int) % 12)) > 1,
        "hour": has_clock and (only_clock or span >= 1),
    }
    return [kind for kind, supported in found.items() if supported]
