"""A column read as numbers: whether it is one of quantities, and their values in one unit."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from quadlearn.io.cells import Mask, Text
from quadlearn.io.decimals import UNSETTLED
from quadlearn.io.table import Table
from quadlearn.io.text import MILLI_OR_MEGA, counted, fold, missing_words, quoted, tidy
from quadlearn.io.wording import encoder_option, worded
from quadlearn.io.written import (
    BOOLEAN,
    CURRENCIES,
    IN_SECONDS,
    SECONDS,
    missing_codes,
    parse_duration,
    parse_number,
)

STRAY_SHARE = 0.05
FEW_VALUES = 20
# SAS exports its missing values as the letters A to Z, and _.
_MOST_TAGS = 27

Floats = NDArray[np.float64]

_PLAIN = {
    mark: re.compile(rf"^[-+]?[0-9]+{fraction}(?:[eE][-+]?[0-9]+)?$")
    for mark, fraction in ((".", r"(?:\.[0-9]*)?"), (",", "(?:,[0-9]+)?"), (UNSETTLED, ""))
}
# Beside 12% or 12k, a bare 12 could be meant either way.
_MULTIPLIERS = ("%", "k", "mn", "bn")
KNOWN_UNITS = re.compile(
    r"[kmμ]g|lbs?|oz|[kcmn]m|mi|ft|in|ml|[kmgt]b|[kmg]?hz|[km]?wh|[km]w|kcal|hp|mph|rpm|psi|ppm|yrs?"
    r"|ms|secs?|mins?|hrs?|hour|days?|seconds|usd|eur|gbp|chf|°.*|.*/.*"
)
_ORDINALS = ("st", "nd", "rd", "th")


@dataclass(frozen=True)
class Numbers:
    """NaN where a cell is missing or is a word. Row i has the unit `units[unit_of[i]]`.

    The first unit is "", which is none. Without `is_word` or `unit_of`, no row has such a thing.
    """

    values: Floats
    is_word: Mask | None = None
    units: tuple[str, ...] = ("",)
    unit_of: Any = None


def read_numbers(table: Table, j: int, *, clocks: bool = False) -> Numbers:
    """Read column `j`, without deciding whether it ought to be numeric.

    With `clocks`, `01:30:00` is a duration.
    """
    column, name = table.columns[j], table.names[j]
    if isinstance(column, Text):
        plain = _plain_numbers(column, table.decimals.get(name, "."))
        numbers = _written_numbers(table, j, clocks) if plain is None else Numbers(plain)
    elif table.kinds.get(name) == "duration":
        numbers = Numbers(column, None, ("", SECONDS), 1 * ~np.isnan(column))
    else:
        numbers = Numbers(np.asarray(column, dtype=np.float64))
    if table.missing is None or not (codes := missing_codes(table.missing)):
        return numbers
    kept = ~np.isin(numbers.values, codes)
    unit_of = None if numbers.unit_of is None else numbers.unit_of * kept
    return Numbers(np.where(kept, numbers.values, np.nan), numbers.is_word, numbers.units, unit_of)


def _plain_numbers(column: Text, mark: str) -> Floats | None:
    """The usual case, in one call. Arrow is slow to refuse a column, so a first cell is tried."""
    if len(column) and _PLAIN["."].match(column[0]) and (mark == "." or not column.may_hold(".")):
        with suppress(pa.ArrowInvalid):
            return np.asarray(column.by_row(column.values.cast(pa.float64()).to_numpy()))
    return None


def _written_numbers(table: Table, j: int, clocks: bool) -> Numbers:
    """Arrow reads the plain cells, and Python each of the different others."""
    column, mark = table.columns[j], table.decimals.get(table.names[j], ".")
    assert isinstance(column, Text)
    is_plain = Text(column.values).matches(_PLAIN[mark].pattern)
    is_plain = is_plain if column.stored is None else is_plain | column.stored
    values, plain = np.full(len(is_plain), np.nan), column.values.filter(is_plain)
    values[is_plain] = pc.replace_substring(plain, ",", ".").cast(pa.float64()).to_numpy()
    values, rest = column.by_row(values), np.flatnonzero(~column.by_row(is_plain))
    missing = missing_words(table.missing, among_numbers=True)
    cells, codes = column[rest].distinct
    marks = ".," if mark == UNSETTLED else mark
    readings: list[tuple[float, str] | None] = []
    for k, text in enumerate(fold(tidy(cell)) for cell in cells):
        found = {parse_number(text, each) for each in marks} - {None}
        if len(found) > 1 and text not in missing:
            advice = worded(
                "Say which mark is the decimal one: --decimal , or --decimal .",
                "Convert the column to numbers.",
            )
            raise ValueError(
                f"{table.place(rest[np.argmax(codes == k)], table.names[j])}: {quoted(cells[k])} "
                f"may have a decimal mark or a thousands separator. {advice}"
            )
        reading = (np.nan, "") if text in missing else next(iter(found), _other(text, clocks))
        if reading and reading[1] and (cased := MILLI_OR_MEGA.search(tidy(cells[k]))):
            reading = reading[0], cased[1]
        readings.append(reading)
    units = {"": 0}
    is_word, unit_of = np.zeros(len(values), bool), np.zeros(len(values), np.intp)
    values[rest] = np.array([each[0] if each else np.nan for each in readings])[codes]
    is_word[rest] = np.array([each is None for each in readings], bool)[codes]
    places = [units.setdefault(each[1] if each else "", len(units)) for each in readings]
    unit_of[rest] = np.array(places, np.intp)[codes]
    return Numbers(values, is_word, tuple(units), unit_of if len(units) > 1 else None)


def _other(text: str, clocks: bool) -> tuple[float, str] | None:
    if text in ("true", "false"):
        return float(text == "true"), BOOLEAN
    seconds = parse_duration(text, clocks=clocks)
    return None if seconds is None else (seconds, SECONDS)


def usual_unit(numbers: Numbers) -> str:
    """The unit of most numbers; a currency sign counts even if most numbers go without."""
    if numbers.unit_of is None:
        return ""
    counts = np.bincount(numbers.unit_of, minlength=len(numbers.units))
    counts[[unit in ("", BOOLEAN) for unit in numbers.units]] = 0
    unit = numbers.units[int(counts.argmax())]
    alike = counts[
        [own.lower() == unit.lower() or {own, unit} <= IN_SECONDS.keys() for own in numbers.units]
    ]
    is_majority = 2 * alike.sum() > np.count_nonzero(~np.isnan(numbers.values))
    return unit if is_majority or unit in CURRENCIES else ""


def is_numeric(table: Table, j: int, numbers: Numbers) -> bool:
    """Whether these are quantities and a few strays, rather than labels such as `5more` or `4G`."""
    unit = usual_unit(numbers)
    if not unit and numbers.is_word is None:
        return True
    odd = _odd_cells(numbers, unit) | _has_unit(numbers, BOOLEAN)
    good, n_odd = numbers.values[~odd & ~np.isnan(numbers.values)], int(odd.sum())
    many_numbers = bool(unit or n_odd) and len(np.unique(good)) > FEW_VALUES
    if unit.isalpha() and not KNOWN_UNITS.fullmatch(unit.lower()):
        letters = len({own.lower() for own in numbers.units if own.isalpha()})
        is_graded = many_numbers or bool(np.any(good != np.round(good)))
        if unit in _ORDINALS or not is_graded or (letters > 1 and n_odd > 1):
            return False
    if n_odd == 0 or len(good) <= n_odd:
        return n_odd == 0
    words = set(table.columns[j][odd].tolist())
    are_tags = not any(re.search(r"\d", str(word)) for word in words)
    few_words = len(words) <= (_MOST_TAGS if are_tags else 3)
    return n_odd <= max(1, STRAY_SHARE * len(good)) or (few_words and many_numbers)


def _has_unit(numbers: Numbers, unit: str) -> Mask:
    if unit not in numbers.units or numbers.unit_of is None:
        return np.full(len(numbers.values), not unit)
    return np.asarray(numbers.unit_of == numbers.units.index(unit))


def _factors(numbers: Numbers, unit: str) -> Floats:
    """What turns each of the column's units into `unit`, or NaN."""

    def factor(own: str) -> float:
        is_alike = own in ("", unit, unit.lower()) or own.lower() == unit
        if is_alike or (own in (BOOLEAN, SECONDS) and not unit):
            return 1.0
        return IN_SECONDS.get(own, np.nan) / IN_SECONDS.get(unit, np.nan)

    return np.array(list(map(factor, numbers.units)))


def _odd_cells(numbers: Numbers, unit: str) -> Mask:
    odd = np.zeros(len(numbers.values), bool) if numbers.is_word is None else numbers.is_word
    if numbers.unit_of is None:
        return odd
    odd = odd | np.isnan(_factors(numbers, unit))[numbers.unit_of]
    if unit in _MULTIPLIERS:
        odd |= _has_unit(numbers, "") & (np.abs(numbers.values) > 0)
    return np.asarray(odd)


def checked_values(
    table: Table, j: int, numbers: Numbers, unit: str, *, advice: str = ""
) -> Floats:
    """The numbers in that unit, or an error that names the first cell that is not a finite one."""
    column, values = table.columns[j], numbers.values
    is_plain = numbers.is_word is None and numbers.unit_of is None
    odd = np.zeros(len(values), bool) if is_plain else _odd_cells(numbers, unit)
    if isinstance(column, Text) and column.stored is not None:
        odd = odd & ~column.by_row(column.stored)
    if (bad := odd | np.isinf(values)).any():
        raise _bad_cell(table, j, np.flatnonzero(bad), odd, unit, advice)
    if numbers.unit_of is not None:
        values = values * _factors(numbers, unit)[numbers.unit_of]
    if unit == SECONDS and table.counts_days:
        values = np.where(_has_unit(numbers, ""), values * IN_SECONDS["days"], values)
    return values


def _bad_cell(table: Table, j: int, bad: Any, odd: Mask, unit: str, advice: str) -> ValueError:
    row = int(bad[np.argmin(table.lines[bad])])
    cell, place = str(table.columns[j][row]), table.place(row, table.names[j])
    others = f" ({counted(len(bad) - 1, 'more cell')} like it)" if len(bad) > 1 else ""
    problem = f"{place}: {quoted(cell)} is"
    if not odd[row]:
        return ValueError(f"{problem} infinite{others}. Correct or empty the cell.")
    readings = [found for mark in ".," if (found := parse_number(fold(tidy(cell)), mark))]
    if readings and readings[0][1] and not unit:
        advice = advice or "It has a unit, and the column has none. Remove the unit."
    elif len(readings) == 1 and not unit:
        how = worded("give --decimal", "convert the column to numbers")
        advice = f"Its decimal mark differs from the column's: correct it, or {how}."
    advice = advice or worded(
        "Correct it, declare it with --missing, or fit with the column in --categorical or --drop.",
        f"Correct or empty it, or fit with the column in {encoder_option('categorical')} or drop=.",
    )
    kind = f"a number in {unit}" if unit else "a number"
    return ValueError(f"{problem} not {kind}{others}. {advice}")


def read_values(table: Table, j: int, unit: str) -> Floats:
    """Column `j` as finite numbers in that unit, with NaN for missing cells."""
    return checked_values(table, j, read_numbers(table, j, clocks=unit in IN_SECONDS), unit)
