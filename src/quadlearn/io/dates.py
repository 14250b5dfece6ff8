"""Parse dates and times in common written forms, as seconds since 1970-01-01.

Times with a time zone are converted to UTC, as some formats store only that. Others are unchanged.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadlearn.io.cells import Text
from quadlearn.io.numbers import read_numbers
from quadlearn.io.options import DateOrder
from quadlearn.io.table import Table
from quadlearn.io.text import fold, missing_words, quoted, tidy
from quadlearn.io.wording import worded

DAY = 86_400.0
NUMBER_RANGES = ((25_569, 73_051), (19_700_101, 21_000_101), (1e8, 4.2e9), (1e11, 4.2e12))
"""Numbers that can be dates up to 2100: spreadsheet days, YYYYMMDD, Unix seconds, milliseconds."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ISO = re.compile(r"\d{4}-\d\d-\d\d|\d{8}T\d{4}")
_MONTH = rf"(?P<name>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_YEAR = r"(?P<y>\d{4}|\d\d)"
_TIME = (
    r"(?P<H>\d\d?):(?P<M>\d\d)(?::(?P<S>\d\d(?:[.,]\d+)?))?(?: ?(?P<half>[ap])\.?m\.?)?"
    r"(?: ?[a-z]{1,4})?(?: ?(?P<sign>[+-])(?P<zH>\d\d)(?::?(?P<zM>\d\d))?)?"
)
_DAYS = (
    r"(?P<y>\d{4})(?P<mark>[-/.])(?P<m>\d\d?)(?P=mark)(?P<d>\d\d?)",
    rf"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark){_YEAR}",
    rf"(?P<d>\d\d?)\.?[- ]{_MONTH}[- ,]+{_YEAR}",
    rf"{_MONTH} (?P<d>\d\d?),? {_YEAR}",
)
_FORMS = [*(re.compile(rf"{day}(?:(?:t|,? ){_TIME})?") for day in _DAYS), re.compile(_TIME)]
_SAMPLE_CELLS = 200


def holds_dates(table: Table, j: int) -> bool:
    """Whether nine in ten of a text column's filled cells are dates or times."""
    column, missing = table.columns[j], missing_words(table.missing, among_numbers=True)
    if not isinstance(column, Text):
        return False
    cells = [cell for cell in column.sample(_SAMPLE_CELLS) if fold(tidy(cell)) not in missing]
    return sum(not np.isnan(both_ways(cell)).all() for cell in cells) > 0.9 * len(cells)


def learn_order(table: Table, j: int) -> DateOrder | None:
    """Return the order of day and month that the user gave or the cells prove, or else None."""
    if table.date_order is not None:
        return table.date_order
    not_dmy, not_mdy = np.isnan(_parse_column(table, j)[0]).T
    only_dmy, only_mdy = not_mdy & ~not_dmy, not_dmy & ~not_mdy
    if only_dmy.any() and only_mdy.any():
        rows = only_dmy.argmax(), only_mdy.argmax()
        first, second = (quoted(table.columns[j][row]) for row in rows)
        raise ValueError(
            f"{table.place(int(rows[1]), table.names[j])}: {second} has the month first, but "
            f"{first} has the day first. Correct the dates, or drop the column."
        )
    return "dmy" if only_dmy.any() else "mdy" if only_mdy.any() else None


def read_dates(table: Table, j: int, order: DateOrder | None) -> tuple[NDArray[np.float64], int]:
    """Return column `j` as seconds (NaN if missing), and the count of unreadable cells."""
    readings, unread = _parse_column(table, j)
    order, (day_first, month_first) = table.date_order or order, readings.T
    either = np.fmax(day_first, month_first)
    seconds = {"dmy": day_first, "mdy": month_first, None: either}[order]
    ambiguous = np.isnan(seconds) & ~np.isnan(either) if order else abs(day_first - month_first) > 0
    if ambiguous.any():
        row = int(ambiguous.argmax())
        problem = (
            f"is no date in the order {order}" if order else "may have the day or the month first"
        )
        how = worded("--date-order dmy or --date-order mdy", 'date_order="dmy" or "mdy"')
        raise ValueError(
            f"{table.place(row, table.names[j])}: {quoted(table.columns[j][row])} {problem}. "
            f"Say which comes first with {how}, or write dates as YYYY-MM-DD."
        )
    return seconds, unread


def _parse_column(table: Table, j: int) -> tuple[NDArray[np.float64], int]:
    """Return each cell's two readings from `both_ways`, shape (n, 2), and the count unreadable."""
    column, missing = table.columns[j], missing_words(table.missing, among_numbers=True)
    if not isinstance(column, Text):
        numbers = read_numbers(table, j).values
        seconds = _numbers_as_seconds(numbers)
        return np.c_[seconds, seconds], int(np.sum(np.isnan(seconds) & ~np.isnan(numbers)))
    cells, codes = column.distinct
    readings = np.array([both_ways(cell) for cell in cells]).reshape(-1, 2)
    unparsed = np.flatnonzero(np.isnan(readings).all(axis=1))
    odd = [k for k in unparsed if fold(tidy(cells[k])) not in missing]
    for k in odd:
        with suppress(ValueError):
            readings[k] = _numbers_as_seconds(np.array([float(cells[k].replace(",", "."))]))
    unread = [k for k in odd if np.isnan(readings[k, 0])]
    return readings[codes], int(np.isin(codes, unread).sum())


def _numbers_as_seconds(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    sheet, packed, seconds, milliseconds = (
        (low <= numbers) & (numbers <= high) for low, high in NUMBER_RANGES
    )
    days, inverse = np.unique(np.where(packed, numbers, 0).astype(int), return_inverse=True)
    unpacked = np.array([_seconds(day // 10_000, day // 100 % 100, day % 100) for day in days])
    # A spreadsheet's fraction of a day is rounded, and could fall just before a whole hour.
    from_sheet = np.round((np.where(sheet, numbers, 0) - NUMBER_RANGES[0][0]) * DAY, 3)
    choices = [from_sheet, unpacked[inverse], numbers, numbers / 1000]
    return np.asarray(np.select([sheet, packed, seconds, milliseconds], choices, nan))


def both_ways(cell: str) -> tuple[float, float]:
    """Return a cell's seconds if the day comes first, and if the month does. NaN is invalid."""
    if _ISO.match(cell):
        with suppress(ValueError):
            moment = datetime.fromisoformat(cell)
            seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH).total_seconds()
            return seconds, seconds
    text = fold(tidy(cell[:100]))
    if (match := next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)) is None:
        return nan, nan
    parts: dict[str, Any] = {name: part for name, part in match.groupdict().items() if part}
    year, clock = int(parts.get("y", 1970)), _clock(parts)
    if len(parts.get("y", "")) == 2:  # As strptime reads them.
        year += 1900 if year >= 69 else 2000
    if "first" in parts:
        first, second = int(parts["first"]), int(parts["second"])
        return _seconds(year, second, first) + clock, _seconds(year, first, second) + clock
    month = _MONTHS.index(parts["name"]) + 1 if "name" in parts else int(parts.get("m", 1))
    seconds = _seconds(year, month, int(parts.get("d", 1))) + clock
    return seconds, seconds


def _clock(parts: dict[str, str]) -> float:
    hour, minute, second = (float(parts.get(name, "0").replace(",", ".")) for name in "HMS")
    if hour > (12 if "half" in parts else 24) or minute >= 60 or second >= 61:
        return nan
    if "half" in parts:
        hour = hour % 12 + 12 * (parts["half"] == "p")
    zone = timedelta(hours=int(parts.get("zH", 0)), minutes=int(parts.get("zM", 0)))
    ahead = zone.total_seconds() * (-1 if parts.get("sign") == "-" else 1)
    return 3600 * hour + 60 * minute + second - ahead


def _seconds(year: int, month: int, day: int) -> float:
    try:
        return (datetime(year, month, day, tzinfo=UTC) - _EPOCH).total_seconds()
    except ValueError:
        return nan
