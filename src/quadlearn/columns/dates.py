"""A date as a model's columns: a trend, and cycles of the week, the year and the day."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from quadlearn.columns.column import SetAside, Source
from quadlearn.columns.numeric import Spline, choose_knots
from quadlearn.io.dates import DAY, learn_order, read_dates
from quadlearn.io.options import DateOrder
from quadlearn.io.table import Table
from quadlearn.io.text import counted, listed, quoted
from quadlearn.linalg.arrays import Floats


@dataclass(frozen=True)
class Clock:
    """Measures a moment as `seconds / unit + lead`, rounded down if it is `whole`."""

    unit: float
    period: float | None = None
    lead: float = 0.0
    whole: bool = False
    most_knots: int = 100

    def of(self, seconds: Floats) -> Floats:
        values = seconds / self.unit + self.lead
        return np.floor(values) if self.whole else values


CLOCKS = {
    "trend": Clock(DAY),
    "day of week": Clock(DAY, 7, lead=3, whole=True),  # 1970 began on a Thursday; Monday is 0.
    "time of year": Clock(DAY, 365.2425, most_knots=64),
    "hour": Clock(3600, 24),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class DatePart(Spline):
    """A spline of a date, as measured by `CLOCKS[kind]`."""

    kind: str

    @property
    def title(self) -> str:
        return f"{self.name} ({self.kind})"


@dataclass(frozen=True, eq=False)
class Date:
    """A column of dates. Its cells are parsed once for all of its parts."""

    name: str
    parts: tuple[DatePart, ...]
    order: DateOrder | None = None

    @property
    def kinds(self) -> tuple[str, ...]:
        return tuple(part.kind for part in self.parts)

    def encode(self, table: Table, j: int, out: Floats) -> Counter[str]:
        seconds, unread = read_dates(table, j, self.order)
        events = Counter(undated=unread)
        for k, part in enumerate(self.parts):
            events |= part.place(CLOCKS[part.kind].of(seconds), out[:, k])
        events["later"] = events.pop("outside", 0)
        return events


def infer_date(table: Table, j: int, weights: Floats, trend: int, notes: list[str]) -> Source:
    """With a monotone `trend`, there are no cycles, which would undo it."""
    name, order = table.names[j], learn_order(table, j)
    seconds, unread = read_dates(table, j, order)
    kinds = _supported(np.unique(seconds[~np.isnan(seconds)]))
    has_missing = bool(np.isnan(seconds).any())
    if not kinds:
        return SetAside(name, "constant")

    def part(kind: str, clock: Clock) -> DatePart:
        knots = choose_knots(clock.of(seconds), weights, clock.most_knots, clock.period)
        return DatePart(
            name, kind=kind, knots=knots, has_missing=has_missing, period=clock.period, trend=trend
        )

    kinds = ["trend"] if trend else kinds
    first = {None: "", "dmy": " with the day first", "mdy": " with the month first"}[order]
    others = f" Read {counted(unread, 'other cell')} as missing." if unread else ""
    notes.append(f"{quoted(name)}: read dates{first}, and used their {listed(kinds)}.{others}")
    return Date(name, tuple(part(kind, CLOCKS[kind]) for kind in kinds), order)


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
