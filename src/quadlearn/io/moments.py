"""Parse one written date or time, as seconds since 1970-01-01.

Times with an offset are converted to UTC, as some formats store only that. Others are unchanged.
A month, a quarter or a week is its first day.
"""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime
from math import isnan, nan
from typing import NamedTuple

from quadlearn.io.text import fold, tidy

POSIX_FIRST_YEAR = 1969
"""Where `strptime` starts the hundred years that two digits can name."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# `fromisoformat` would take 13.45 for a fraction of an hour.
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?!.\d\d\.)|\d{8}T\d{4}")
_MONTH_NAMES = (
    "january januari janner janvier janeiro enero gennaio styczen stycznia",
    "february februari fevrier fevereiro febrero febbraio luty lutego",
    "march marz maerz mrz mars marts marzo marco maart mrt marzec marca",
    "april aprile avril abril kwiecien kwietnia",
    "may mayo maio maggio mei maja",
    "june juni juin junio junho giugno czerwiec czerwca",
    "july juli juillet julio julho luglio lipiec lipca",
    "august augustus augusti aout agosto sierpien sierpnia",
    "september septembre septiembre settembre setembro wrzesien wrzesnia",
    "october oktober octobre octubre ottobre outubro pazdziernika",
    "november novembre noviembre novembro listopada",
    "december dezember desember decembre diciembre dicembre dezembro grudzien grudnia",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"  # Juin or juillet.
}
_ACCENTS = dict.fromkeys(range(0x300, 0x370))
_PARTS = {
    "year": r"(?P<y>\d{4}|\d\d)",
    # Without a day, little else tells a date from a code.
    "near_year": r"(?P<y>(?:1[89]|2[01])\d\d|9999)",
    "month": r"(?P<m>\d\d?)",
    "name": r"(?P<name>[a-z]{3,12})\.?",
    "day": r"(?P<d>\d\d?)(?:st|nd|rd|th|er|o|\.)?",
    "gap": r"(?: de | of |[-/., ]{0,2})",
    "weekday": r"(?:(?:[a-z-]{2,13}\.?,|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?"
    r"|[a-z]{3,6}di|dimanche) )?",
    "clock": r"(?P<H>\d\d?)(?:(?:[:.]| ?h ?|[時时])(?P<M>\d\d?)分?"
    r"(?:[:.m]?(?P<S>\d\d(?:[.,:]\d+)?)秒?)?|h|(?= ?[ap]\.?m))(?: ?(?P<half>[ap])\.? ?m\.?)?",
    "zone": r"(?: ?(?P<zone>[a-z]{1,4}))?(?: ?(?P<sign>[+-])(?P<zH>\d\d?)(?::?(?P<zM>\d\d))?)?"
    r"(?: ?[(\[][\w/ ]+[)\]]| [a-z]{3,4})?",
}
_DAYS = (
    r"(?P<y>\d\d\d\d)(?P<mark>[-/.]|\. ){month}(?P=mark)(?P<d>\d\d?)\.?",
    r"(?P<first>\d\d?)(?P<mark>[-/.]|\. )(?P<second>\d\d?)(?P=mark){year}\.?",
    r"{day}{gap}{name}{gap}{year}",
    r"{name}[-/ ]?{day}(?:,? |[-/,]){year}",
    r"{near_year}{gap}{name}{gap}(?P<d>\d\d?)",
    r"{year} ?[年년] ?{month} ?[月월] ?(?P<d>\d\d?) ?[日일]",
    r"{near_year}(?P<m>\d\d)(?P<d>\d\d)(?=[ t_]\d\d:)",
)
_MOMENTS = (
    *(
        rf"{{weekday}}{day}(?:(?:[-t:_]|,? | (?:at|um|a|-) |(?<=日)){{clock}}{{zone}})?"
        for day in _DAYS
    ),
    r"{weekday}{name} {day} {clock}{zone} {near_year}",
    r"(?=\d\d?(?::\d\d|h\d\d| ?[ap]m$)){clock}{zone}",
)
_PERIODS = (
    r"{near_year}(?:[-/]|[- ]?m){month}",
    r"(?=\d\d\.|\d+[-/]){month}[-/.]{near_year}",
    r"{name}{gap}'?(?P<y>(?:1[89]|2[01])?\d\d)",
    r"{near_year}{gap}{name}",
    r"{year} ?[年년] ?{month} ?[月월]",
    r"{near_year}[-/: ]?(?:[qt](?P<q>[1-4])|[hs](?P<h>[12]))",
    r"(?:[qt](?P<q>[1-4])|[hs](?P<h>[12]))[-/ ]{near_year}",
    r"q(?P<q>[1-4])[-/ ']{year}",
    r"(?P<q>[1-4])(?:q[- ]?| q ){year}",
    r"(?P<week>\d\d?) wk {near_year}",
    r"{near_year}[- ]?w(?P<week>\d\d?)(?:-?(?P<weekday>[1-7]))?",
    r"{near_year}-{month}-(?P<d>\d\d)/\d\d\d\d-\d\d-\d\d",  # A week of pandas.
)
_FORMS = {re.compile(form.format_map(_PARTS)): form in _PERIODS for form in _MOMENTS + _PERIODS}


class Moment(NamedTuple):
    """A cell's seconds if the day comes first, and if the month does. NaN is invalid."""

    day_first: float = nan
    month_first: float = nan
    short_year: float = nan
    """The year as it was written, if that was with two digits."""
    has_zone: bool = False
    is_period: bool = False


def looks_like_date(cell: str) -> bool:
    return not all(map(isnan, parse_moment(cell)[:2]))


def parse_moment(cell: str, first_year: int = POSIX_FIRST_YEAR) -> Moment:
    """A year of two digits is one of the hundred from `first_year` on."""
    if _ISO.match(cell):
        with suppress(ValueError):
            moment = datetime.fromisoformat(cell)
            seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH).total_seconds()
            return Moment(seconds, seconds, nan, moment.tzinfo is not None)
    text = fold(tidy(cell[:100]))
    if not text.isascii():
        text = unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).translate(_ACCENTS))
    if (match := next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)) is None:
        return Moment()
    parts = {name: part for name, part in match.groupdict().items() if part}
    numbers = {name: int(part) for name, part in parts.items() if part.isdecimal()}
    year, short_year, clock = numbers.get("y", 1970), nan, _clock(parts)
    if len(parts.get("y", "")) == 2:
        year, short_year = first_year + (year - first_year) % 100, year
    month = numbers.get("m", 3 * numbers.get("q", 1) + 6 * numbers.get("h", 1) - 8)
    month, day = _MONTHS.get(parts["name"], 0) if "name" in parts else month, numbers.get("d", 1)
    if "week" in parts:
        try:
            year, month, day, *_ = datetime.fromisocalendar(
                year, numbers["week"], numbers.get("weekday", 1)
            ).timetuple()
        except ValueError:
            return Moment()
    return Moment(
        midnight(year, numbers.get("second", month), numbers.get("first", day)) + clock,
        midnight(year, numbers.get("first", month), numbers.get("second", day)) + clock,
        short_year,
        "sign" in parts or parts.get("zone") in ("z", "utc", "gmt"),
        _FORMS[match.re],
    )


def _clock(parts: dict[str, str]) -> float:
    hour, minute, second = (float(re.sub("[,:]", ".", parts.get(name, "0"))) for name in "HMS")
    if hour > (12 if "half" in parts else 24) or minute >= 60 or second >= 61:
        return nan
    if "half" in parts:
        hour = hour % 12 + 12 * (parts["half"] == "p")
    ahead = 3600 * int(parts.get("zH", 0)) + 60 * int(parts.get("zM", 0))
    return 3600 * hour + 60 * minute + second - ahead * (-1 if parts.get("sign") == "-" else 1)


def midnight(year: int, month: int, day: int) -> float:
    """The seconds at which that day starts, or NaN if there is no such day."""
    try:
        return (datetime(year, month, day, tzinfo=UTC) - _EPOCH).total_seconds()
    except ValueError:
        return nan
