"""A column read as dates: whether it holds them, and what its cells settle among themselves."""

import re
from contextlib import suppress
from math import nan
from typing import NamedTuple

import numpy as np

from quadlearn.io.cells import Mask, Text
from quadlearn.io.moments import POSIX_FIRST_YEAR, Moment, looks_like_date, midnight, parse_moment
from quadlearn.io.numbers import Floats, read_numbers
from quadlearn.io.options import DateOrder
from quadlearn.io.table import Table
from quadlearn.io.text import fold, missing_words, quoted, tidy
from quadlearn.io.wording import worded

DAY = 86_400.0
NUMBER_RANGES = (
    (25_569, 73_051),
    (190_001, 210_012),
    (19_000_101, 21_000_101),
    (1e8, 4.2e9),
    (1e11, 4.2e12),
)
"""Numbers that can be dates up to 2100: spreadsheet days, YYYYMM, YYYYMMDD, Unix s and ms."""
NO_DATE_NUMBERS = (0, 10_101, 999_912, 2_958_465, 29_991_231, 47_121_231, 99_991_231, 99_999_999)
"""What databases write for "never" and "not yet", in those forms."""

_NO_DATE = re.compile(r"0[-0/.: ]*|-?infinity")
_DOTTED_CLOCK = re.compile(r"([01]\d|2[0-3])\.([0-5]\d)\.([0-5]\d)")
_BIRTH = re.compile(r"(?i)birth|born|(?<![a-z])dob|geb|naiss|nacim|nasc")
_SAMPLE_CELLS = 200


class Dates(NamedTuple):
    """A column's `seconds`, with NaN for a missing cell, and how they were read."""

    seconds: Floats
    unread: int
    """How many filled cells are no dates."""
    order: DateOrder | None
    first_year: int
    has_short_year: Mask
    has_zone: Mask


def holds_dates(table: Table, j: int) -> bool:
    """Whether nine in ten of a text column's filled cells are dates or times."""
    column = table.columns[j]
    if not isinstance(column, Text):
        return False
    cells = [tidy(cell) for cell in column.sample(_SAMPLE_CELLS) if not _is_blank(table, cell)]
    has_dates = sum(map(looks_like_date, cells)) > 0.9 * len(cells)
    return (has_dates and not _only_resemble_months(cells)) or _are_dotted_clocks(cells)


def _is_blank(table: Table, cell: str) -> bool:
    text = fold(tidy(cell))
    return text in missing_words(table.missing, among_numbers=True) or bool(
        _NO_DATE.fullmatch(text)
    )


def _only_resemble_months(cells: list[str]) -> bool:
    """As do the seasons 2009-10 and 2010-11, the numbers 10.1998, and the codes SET10 and SET11."""
    seasons = (re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", cell) for cell in cells)
    return (
        all(found and int(found[2]) == (int(found[1]) + 1) % 100 for found in seasons)
        or all(re.fullmatch(r"1\d\.\d+", cell) for cell in cells)
        or all(re.fullmatch(rf"(?={re.escape(cells[0][:3])})\D+\d\d", cell) for cell in cells)
    )


def _are_dotted_clocks(cells: list[str]) -> bool:
    """10.11.12 is a date, unless all cells could be times, and many could be nothing else."""
    if not all(map(_DOTTED_CLOCK.fullmatch, cells)) or not cells:
        return False
    readings = np.array([parse_moment(cell)[:2] for cell in cells])
    return bool(np.isnan(readings).mean(axis=0).min() >= 0.1)


def learn_order(table: Table, j: int) -> DateOrder | None:
    """Return the order of day and month that the user gave or the cells prove, or else None."""
    return read_dates(table, j).order


def read_dates(
    table: Table,
    j: int,
    order: DateOrder | None = None,
    first_year: int | None = None,
    clocks: bool | None = None,
) -> Dates:
    """Read column `j`. What is None is learned from its cells, whose proof also outranks `order`.

    Years of two digits start at `first_year`. With `clocks`, 10.11.12 is a time of day.
    """
    name = table.names[j]
    readings, unread = _parse_column(table, j, first_year or POSIX_FIRST_YEAR, clocks)
    has_short_year = ~np.isnan(readings[:, 2]) & ~np.isnan(readings[:, :2]).all(axis=1)
    if first_year is None and has_short_year.any():
        first_year = _first_year(np.unique(readings[has_short_year, 2]), name)
        readings, unread = _parse_column(table, j, first_year, clocks)
    day_first, month_first, _, has_zone, _ = readings.T
    earlier = {} if table.date_orders is None else table.date_orders
    order = table.date_order or earlier.get(name) or _order(table, j, readings, order)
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
            f"{table.place(row, name)}: {quoted(table.columns[j][row])} {problem}. "
            f"Say which comes first with {how}, or write dates as YYYY-MM-DD."
        )
    if order and not np.array_equal(day_first, month_first, equal_nan=True):
        earlier[name] = order
    is_zoned = ((has_zone > 0) | (table.kinds.get(name) == "zoned")) & ~np.isnan(seconds)
    return Dates(seconds, unread, order, first_year or POSIX_FIRST_YEAR, has_short_year, is_zoned)


def _order(table: Table, j: int, readings: Floats, usual: DateOrder | None) -> DateOrder | None:
    """The order that the cells prove. One date against the `usual` order may be a slip."""
    not_dmy, not_mdy = np.isnan(readings[:, :2]).T
    only_dmy, only_mdy = not_mdy & ~not_dmy, not_dmy & ~not_mdy
    if len(np.unique(np.fmax(*readings[only_dmy | only_mdy, :2].T))) < (2 if usual else 1):
        return usual
    if only_dmy.any() and only_mdy.any():
        rows = only_dmy.argmax(), only_mdy.argmax()
        first, second = (quoted(table.columns[j][row]) for row in rows)
        raise ValueError(
            f"{table.place(int(rows[1]), table.names[j])}: {second} has the month first, but "
            f"{first} has the day first. Correct the dates, or drop the column."
        )
    return "dmy" if only_dmy.any() else "mdy"


def _first_year(short_years: Floats, name: str) -> int:
    """Start the hundred years where these leave most room, so that they stay in one run.

    Of like gaps, the one nearest to a usual start wins. Today's date plays no part.
    """
    usual, latest = (1930, 1950) if _BIRTH.search(name) else (1960, 1970)
    starts = np.arange(usual - 60, latest + 1)
    room = abs((starts[:, None] - 0.5 - short_years + 50) % 100 - 50).min(axis=1) - 0.49
    return int(starts[np.argmax(room / (10 + abs(starts - usual)))])


def _parse_column(table: Table, j: int, first_year: int, clocks: bool | None) -> tuple[Floats, int]:
    """Return each cell's `Moment` as a row of numbers, and the count of unreadable cells."""
    column = table.columns[j]
    if not isinstance(column, Text):
        numbers = read_numbers(table, j).values
        readings = np.tile(Moment(), (len(numbers), 1))
        readings[:, :2] = _numbers_as_seconds(numbers)[:, None]
        is_filled = ~np.isnan(numbers) & ~np.isin(numbers, NO_DATE_NUMBERS)
        return readings, int(np.sum(np.isnan(readings[:, 0]) & is_filled))
    cells, codes = column.distinct
    if clocks is None:
        clocks = _are_dotted_clocks([tidy(c) for c in cells if not _is_blank(table, c)])
    if clocks:
        cells = [_DOTTED_CLOCK.sub(r"\1:\2:\3", cell) for cell in cells]
    readings = np.array([parse_moment(cell, first_year) for cell in cells]).reshape(-1, 5)
    unparsed = np.flatnonzero(np.isnan(readings[:, :2]).all(axis=1))
    odd = [k for k in unparsed if not _is_blank(table, cells[k])]
    numbers = np.full(len(odd), nan)
    for place, k in enumerate(odd):
        with suppress(ValueError):
            numbers[place] = float(cells[k].replace(",", "."))
    readings[odd, :2] = _numbers_as_seconds(numbers)[:, None]
    is_unread = np.isnan(readings[odd, 0]) & ~np.isin(numbers, NO_DATE_NUMBERS)
    return readings[codes], int(np.isin(codes, np.compress(is_unread, odd)).sum())


def _numbers_as_seconds(numbers: Floats) -> Floats:
    sheet, monthly, packed, seconds, milliseconds = (
        (low <= numbers) & (numbers <= high) for low, high in NUMBER_RANGES
    )
    digits = np.where(monthly, numbers, 0) * 100 + monthly + np.where(packed, numbers, 0)
    days, inverse = np.unique(digits.astype(int), return_inverse=True)
    unpacked = np.array([midnight(day // 10_000, day // 100 % 100, day % 100) for day in days])
    # A spreadsheet's fraction of a day is rounded, and could fall just before a whole hour.
    from_sheet = np.round((np.where(sheet, numbers, 0) - NUMBER_RANGES[0][0]) * DAY, 3)
    choices = [from_sheet, unpacked[inverse], numbers, numbers / 1000]
    return np.asarray(np.select([sheet, monthly | packed, seconds, milliseconds], choices, nan))
