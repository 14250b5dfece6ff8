"""A date as a model's columns: a trend, and cycles of the week, the year and the day."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from quadlearn.columns.column import SetAside, Source
from quadlearn.columns.numeric import Spline, choose_knots
from quadlearn.io.dates import DAY, Dates, read_dates
from quadlearn.io.moments import POSIX_FIRST_YEAR
from quadlearn.io.options import DateOrder
from quadlearn.io.table import Table
from quadlearn.io.text import Assumed, counted, listed, quoted
from quadlearn.linalg.arrays import Floats, Integers

YEAR = 365.2425
"""In days."""
_MOST_OPEN_ENDS = 6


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
    "time of year": Clock(DAY, YEAR, most_knots=64),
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
    first_year: int | None = None
    """The first of the hundred years that two digits name."""
    zoned: bool | None = None
    """Whether the training times had a time zone, if that is known and they agreed."""
    limits: tuple[float, float] | None = None
    """Seconds beyond which a date is an open end, such as 9999-12-31, and counts as missing."""

    @property
    def kinds(self) -> tuple[str, ...]:
        return tuple(part.kind for part in self.parts)

    def encode(self, table: Table, j: int, out: Floats) -> Counter[str]:
        first_year, clocks = self.first_year or POSIX_FIRST_YEAR, self.kinds == ("hour",)
        dates = read_dates(table, j, self.order, first_year, clocks)
        seconds, events = _within(dates.seconds, self.limits), Counter(undated=dates.unread)
        is_dated = ~np.isnan(seconds)
        if self.zoned is not None:
            unlike = is_dated & (dates.has_zone != self.zoned)
            events["unzoned" if self.zoned else "zoned"] = int(unlike.sum())
        if self.order and dates.order != self.order and not table.date_order:
            events["reordered"] = int(is_dated.sum())
        if np.ptp(self.parts[0].knots) > 100 * YEAR:  # Only a trend can be so long.
            events["century"] = int(dates.has_short_year.sum())
        for k, part in enumerate(self.parts):
            events |= part.place(CLOCKS[part.kind].of(seconds), out[:, k])
        if self.kinds[0] == "trend":
            events["past"] = int(np.sum(CLOCKS["trend"].of(seconds) > self.parts[0].knots[-1]))
        events["later"] = events.pop("outside", 0)
        return events


def infer_date(table: Table, j: int, weights: Floats, trend: int, notes: list[str]) -> Source:
    """With a monotone `trend`, there are no cycles, which would undo it."""
    name, dates = table.names[j], read_dates(table, j)
    limits = _limits(dates.seconds)
    seconds, order, unread = _within(dates.seconds, limits), dates.order, dates.unread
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
    notes += _assumptions(table, j, dates, seconds)
    first_year, zones = dates.first_year, set(dates.has_zone[~np.isnan(seconds)].tolist())
    if not dates.has_short_year.any():
        first_year = int(_years(seconds).mean()) - 50
    parts = tuple(part(kind, CLOCKS[kind]) for kind in kinds)
    return Date(name, parts, order, first_year, zones.pop() if len(zones) == 1 else None, limits)


def _assumptions(table: Table, j: int, dates: Dates, seconds: Floats) -> list[str]:
    """Notes on what the cells left open. `seconds` are the dates without their open ends."""
    name, is_dated, notes = quoted(table.names[j]), ~np.isnan(seconds), list[str]()
    if (is_open := ~is_dated & ~np.isnan(dates.seconds)).any():
        ends, example = counted(int(is_open.sum()), "open end"), table.columns[j][is_open.argmax()]
        notes.append(f"{name}: read {ends}, such as {quoted(example)}, as missing.")
    if (is_short := dates.has_short_year & is_dated).any():
        low, high = _years(seconds[is_short])
        note = f"{name}: read two-digit years, written last, as {low} to {high}."
        # A day that is mistaken for the year reaches 31.
        is_doubtful = low < 1970 or high >= 2030
        advice = " If the century is wrong, or the year comes first, write all four digits."
        notes.append(Assumed(note + advice) if is_doubtful else note)
    if 0 < dates.has_zone[is_dated].mean() < 1:
        notes.append(Assumed(f"{name}: only some times have a time zone. Read the rest as UTC."))
    return notes


def _years(seconds: Floats) -> Integers:
    """The first and the last."""
    ends = np.array([np.nanmin(seconds), np.nanmax(seconds)]).astype("datetime64[s]")
    return ends.astype("datetime64[Y]").astype(np.intp) + 1970


def _within(seconds: Floats, limits: tuple[float, float] | None) -> Floats:
    low, high = limits or (-np.inf, np.inf)
    return np.where((low <= seconds) & (seconds <= high), seconds, np.nan)


def _limits(seconds: Floats) -> tuple[float, float] | None:
    """Limits that shut out the open ends, if there are any.

    Those lie over ten years from all other dates. They are the year 0001 or 9999 and the like, or
    a few favourites of databases: the turn of a year such as 1900 or 2099, and 1970-01-01.
    """
    days = np.unique(np.floor(seconds[~np.isnan(seconds)] / DAY))
    years = 1970 + days / YEAR
    is_remote = (years < 1000) | (years > 2200)
    is_turn = (abs(years - np.round(years)) < 0.01) & (abs(years - 2000) > 98.9)
    for is_suspect in (is_remote | is_turn | (days == 0), is_remote):
        if len(usual := days[~is_suspect]):
            is_open = (days < usual[0] - 11 * YEAR) | (days > usual[-1] + 11 * YEAR)
            if is_open.any() and np.sum(is_open & ~is_remote) <= _MOST_OPEN_ENDS:
                low = days[is_open & (days < usual[0])].max(initial=usual[0] - 100 * YEAR)
                high = days[is_open & (days > usual[0])].min(initial=usual[-1] + 100 * YEAR)
                # Two days' room, since a time zone may move an open end.
                return float((low + 2) * DAY), float((high - 2) * DAY)
    return None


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
