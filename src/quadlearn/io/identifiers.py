"""Recognise numeric columns that are not quantities: row numbers, identifiers, codes and dates."""

import re

import numpy as np

from quadlearn.io.cells import Text, distinct_cells
from quadlearn.io.dates import NO_DATE_NUMBERS, NUMBER_RANGES
from quadlearn.io.numbers import FEW_VALUES, KNOWN_UNITS, Numbers
from quadlearn.io.table import Table
from quadlearn.io.text import quoted
from quadlearn.io.typed import EXACT_INTEGERS
from quadlearn.io.wording import encoder_option, worded
from quadlearn.linalg.arrays import Floats

_ROW_NAMES = re.compile(r"(?i)unnamed: [\d.]+|__index_level_\d+__|level_0|row[ _.]?names?|\.\.\.1|")
_THINGS = "row|obs|record|case|user|customer|client|patient|passenger|order|invoice|account|serial"
_IDENTIFIER = re.compile(
    r"(?i:(?:.*[ _.-])?(?:id|uuid|key)|id(?:[ _.-].*|\d*)|#|idx|index|seq"
    rf"|(?:{_THINGS})[ _.]?(?:id|#|no\.?|nr\.?|num|number)?)|.*[a-z](?:I[dD]|Key)"
)
_PERHAPS_IDENTIFIER = re.compile(r"(?i).*(?:id|#|[ _.-](?:no\.?|nr\.?|num|number|idx))|no\.?")
_CODE = re.compile(r"(?i)(?:.*[ _.-])?(?:zip|(?:zip|post|postal)?code|plz)")
_TIME = re.compile(r"(?i)(?:.*[ _.-])?(?:year|month|week|day|hour|time|age)s?")
_DATE_NAME = re.compile(
    r"(?i:(?!.*to[ _.-]?date))"  # `spend_to_date` is an amount.
    r"(?:(?i:(?:.*[ _.-])?(?:date|datetime|timestamp)(?:[ _.-].*)?|.*ed_at"
    r"|(?:year[ _.-]?)?month|period|yyyymm(?:dd)?)|.*[a-z](?:Date|dAt))"
)
_SHORT_UNITS = re.compile(r"[dghklmstxyKLMVW]|mn|bn|[kmM][AVJ]|[hkmM]?Pa|dB|px|pt|cc|pcs|bar|ha")
# If this many ties are expected, independent draws have none in about 1 column of 20,000.
_EXPECTED_TIES = 10


def _whole_numbers(values: Floats) -> Floats | None:
    present = values[~np.isnan(values)]
    is_whole = np.isfinite(present).all() and np.all(present == np.round(present))
    return present if len(present) >= max(5, len(values) / 2) and is_whole else None


def is_identifier(table: Table, j: int, values: Floats) -> bool:
    """Whether column `j` holds integer identifiers, judging by its name and distinct values."""
    name = table.names[j]
    if (whole := _whole_numbers(values)) is None:
        return False
    distinct, n = np.unique(whole), len(whole)
    if table.kinds.get(name) == "row names" or _ROW_NAMES.fullmatch(name):
        return len(distinct) > min(FEW_VALUES, 0.9 * n)
    if _IDENTIFIER.fullmatch(name):
        return len(distinct) > 0.9 * n
    if not len(distinct) == n > FEW_VALUES:
        return False
    # A row counter still covers most of its range after some rows have been held out.
    if 0 <= distinct[0] <= 10 and distinct[-1] < 1.5 * n:
        return True
    # In independent draws, values 1 apart are about twice as common as ties. Many such pairs with
    # no tie mean that the values were assigned to be unique.
    return int(np.sum(np.diff(distinct) == 1)) > 2 * _EXPECTED_TIES and not _TIME.fullmatch(name)


def doubts(table: Table, j: int, values: Floats) -> list[str]:
    """Return warnings for a column that is used as a quantity but may be an identifier or code."""
    name = table.names[j]
    if (whole := _whole_numbers(values[np.argsort(table.lines, kind="stable")])) is None:
        return []
    distinct, start = np.unique(whole), f"{quoted(name)} was read as a quantity, though it"
    if len(distinct) == len(whole) > FEW_VALUES:
        steps, gaps = np.sign(np.diff(whole)), np.diff(distinct)
        if abs(steps.mean()) > 0.9 or np.mean(gaps == gaps.min()) > 0.3:
            return [
                f"{start} runs like a row number or an identifier. If it is one, it may give the "
                f"target away: leave it out with {encoder_option('drop')}."
            ]
    if len(distinct) > 2 and (
        _CODE.fullmatch(name)
        or _IDENTIFIER.fullmatch(name)
        or (len(distinct) > 0.9 * len(whole) and _PERHAPS_IDENTIFIER.fullmatch(name))
    ):
        return [
            f"{start} is named like a code. See {encoder_option('categorical')}, or "
            f"{worded('--group', 'groups=')} if its rows belong together."
        ]
    return []


def why_codes(table: Table, j: int, values: Floats, share: float = 0.01) -> str | None:
    """Return a reason to treat these numbers as labels, or None if there is none.

    Either more than `share` of them have a leading zero, or float64 would merge distinct values.
    """
    column = table.columns[j]
    if isinstance(column, Text):
        if column.matches(r"^\s*0[0-9]+(?:\.[0-9]+)?\s*$").sum() > share * len(column):
            return "some start with 0"
    elif column.dtype.kind not in "iu":
        return None
    huge = (np.abs(values) >= EXACT_INTEGERS) & np.isfinite(values)
    if huge.any() and len(np.unique(values[huge])) < len(distinct_cells(column[huge])[0]):
        return "a quantity would round some together"
    return None


def why_lettered_codes(table: Table, j: int, values: Floats, unit: str) -> str | None:
    """The same for whole numbers with letters, such as 12A or 1E5, that also read as quantities."""
    name, column, present = table.names[j], table.columns[j], values[~np.isnan(values)]
    if not isinstance(column, Text) or np.any(present != np.round(present)):
        return None
    if not unit.isalpha():
        # Programs write a quantity as 1e5, 1E+05 or 1.0E5.
        shape = r"^\s*(?:\d+E|\d\d+e)\d+\s*$"
        is_code = bool(column.may_hold("Ee")) and 2 * column.matches(shape).sum() > len(present)
        return "their E looks like a letter" if is_code else None
    if KNOWN_UNITS.fullmatch(unit.lower()):
        return None
    if _CODE.fullmatch(name) or _IDENTIFIER.fullmatch(name) or column.matches(r"^0\d").any():
        return "they have letters, and a code's name or a leading 0"
    endings = (cell.strip().lstrip("-+0123456789.,'") for cell in column.sample(FEW_VALUES))
    is_unit = any(ending[:1].isspace() or _SHORT_UNITS.fullmatch(ending) for ending in endings)
    return None if is_unit else "their letters are no common unit"


def is_date_name(name: str) -> bool:
    return _DATE_NAME.fullmatch(name) is not None


def counts_time(name: str, numbers: Numbers) -> bool:
    """Whether a column is named like a date, and all its numbers fit one numeric date format."""
    if numbers.unit_of is not None or not is_date_name(name):
        return False
    present = numbers.values[~np.isnan(numbers.values) & ~np.isin(numbers.values, NO_DATE_NUMBERS)]
    return len(present) > 0 and any(
        low <= present.min() and present.max() <= high for low, high in NUMBER_RANGES
    )
