"""Numbers as people write them: decimal commas, thousands separators, signs and units."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from quadlearn.tables.table import Column, Table
from quadlearn.tables.text import fold, missing_words, quoted, tidy

UNSETTLED = "?"
_CURRENCY = "[$€£¥₹₩₽]"
_WRITTEN = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?P<currency>{_CURRENCY})? ?(?P<late_sign>-)?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]{0,400}\d)?\.?)(?P<exponent>e[-+]?\d+)?"
    rf"(?P<minus>-)? ?(?P<unit>%|{_CURRENCY}|°?[^\W\d_]{{1,4}}(?:/[^\W\d_]{{1,3}})?)?(?P<close>\))?"
)
_DIGITS = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}([{other}' ])(?:\d\d\2)*\d{{3}}(?:\2\d{{3}})*)(?:[{mark}](\d*))?"
    )
    for mark, other in (".,", ",.")
}
_INFINITY = re.compile(r"[-+]?(?:inf|infinity|∞)")
_NEEDS_CARE = {".": re.compile("[,_]"), ",": re.compile("[._]"), UNSETTLED: re.compile("[.,_]")}
_MARK_VOTES = 200
_MARK_SEARCH = 20_000


@dataclass(frozen=True)
class Numbers:
    """A column read as numbers: NaN where a cell is missing or is a word.

    `units` has each written number's unit, by row, wherever the unit is not empty.
    """

    values: NDArray[np.float64]
    is_word: NDArray[np.bool_]
    units: Mapping[int, str]


def parse_number(text: str, mark: str) -> tuple[float, str] | None:
    """Read folded text as a value and its unit, with `mark` as the decimal mark."""
    written = _WRITTEN.fullmatch(text)
    if written is None:
        return (np.inf, "") if _INFINITY.fullmatch(text) else None
    digits = _DIGITS[mark].fullmatch(written["digits"])
    signs = [written[part] for part in ("open", "sign", "late_sign", "minus") if written[part]]
    if digits is None or len(signs) > 1 or bool(written["open"]) != bool(written["close"]):
        return None
    whole = digits[1].replace(digits[2], "") if digits[2] else digits[1]
    value = float(f"{whole or 0}.{digits[3] or 0}{written['exponent'] or ''}")
    unit = (written["currency"] or "") + (written["unit"] or "")
    return (-value if signs and signs != ["+"] else value) / (100 if unit == "%" else 1), unit


def is_number(cell: str) -> bool:
    """Whether a cell is a number without a worded unit, under either decimal mark."""
    text = fold(tidy(cell))
    number = parse_number(text, ".") or parse_number(text, ",")
    return number is not None and not any(map(str.isalpha, number[1]))


def missing_codes(words: Iterable[str] | None) -> list[float]:
    """The user's spellings of "missing" that are numbers, such as -999."""
    return [number[0] for word in words or () if (number := parse_number(fold(word), "."))]


def read_numbers(table: Table, j: int) -> Numbers:
    """Read column `j` as numbers, without deciding whether it ought to be numeric."""
    column, name = table.columns[j], table.names[j]
    no_words = np.zeros(len(column), dtype=bool)
    missing = missing_words(table.missing, among_numbers=True)
    codes = missing_codes(table.missing)
    if column.dtype.kind != "T":
        values = np.asarray(column, dtype=np.float64)
        return Numbers(np.where(np.isin(values, codes), np.nan, values), no_words, {})
    mark = table.decimals.get(name, ".")
    cells: list[str] = column.tolist()
    plain = None if codes else _plain_numbers(cells, mark)
    if plain is not None:
        return Numbers(plain, no_words, {})

    readings: dict[str, tuple[float, str] | None] = {}
    for cell in dict.fromkeys(cells):
        text = fold(tidy(cell))
        if text in missing:
            readings[cell] = (np.nan, "")
            continue
        if mark == UNSETTLED and _is_ambiguous(text):
            raise ValueError(
                f"{table.place(cells.index(cell), name)}: {quoted(cell)} may have a decimal mark "
                "or a thousands separator. Say which mark is the decimal one: --decimal , or "
                "--decimal ."
            )
        number = parse_number(text, "," if mark == "," else ".")
        readings[cell] = (np.nan, "") if number and number[0] in codes else number
    read = [readings[cell] for cell in cells]
    return Numbers(
        values=np.array([np.nan if number is None else number[0] for number in read]),
        is_word=np.array([number is None for number in read], dtype=bool),
        units={row: number[1] for row, number in enumerate(read) if number and number[1]},
    )


def _plain_numbers(cells: list[str], mark: str) -> NDArray[np.float64] | None:
    """The usual case, at the speed of `float`, which alone would also accept `1_000`."""
    if _NEEDS_CARE[mark].search("".join(cells)):
        return None
    if mark == ",":
        cells = [cell.replace(",", ".") for cell in cells]
    try:
        return np.array([float(cell) if cell else np.nan for cell in cells], dtype=np.float64)
    except ValueError:
        return None


def _is_ambiguous(text: str) -> bool:
    with_point, with_comma = parse_number(text, "."), parse_number(text, ",")
    return with_point is not None and with_comma is not None and with_point != with_comma


def settle_decimals(
    table: Table, *, known: Mapping[str, str], point_is_usual: bool, comma_is_likely: bool
) -> Table:
    """Decide each text column's decimal mark, keeping those already `known`.

    `1,5` and `1,234.5` speak for themselves. A column of nothing but the likes of `1,234` follows
    the other columns if they agree. Failing that a point is decimal if `point_is_usual`, and
    otherwise the column is unsettled: reading it as numbers is an error. `comma_is_likely` says
    whether the format lets other columns' decimal commas turn `1.234` into thousands.
    """
    marks = {name: mark for name, mark in known.items() if mark != UNSETTLED}
    doubtful: dict[str, set[str]] = {}
    for name, column in zip(table.names, table.columns, strict=True):
        if column.dtype.kind == "T" and name not in marks:
            mark, undecided = _mark_of(column)
            if mark:
                marks[name] = mark
            elif undecided:
                doubtful[name] = undecided
    shown = set(marks.values())
    for name, undecided in doubtful.items():
        only_points = "," not in undecided
        if shown == {"."} or (shown == {","} and (comma_is_likely or "." not in undecided)):
            marks[name] = next(iter(shown))
        elif only_points and point_is_usual and not shown:
            marks[name] = "."
        else:
            marks[name] = UNSETTLED
    return replace(table, decimals=marks)


def _mark_of(column: Column) -> tuple[str | None, set[str]]:
    """The mark that most telling cells have, and the marks of cells that could go either way."""
    votes: Counter[str] = Counter()
    undecided: set[str] = set()
    marked = column[(np.strings.find(column, ".") >= 0) | (np.strings.find(column, ",") >= 0)]
    words = 0
    for cell in marked[:_MARK_SEARCH]:
        text = fold(tidy(cell))
        readable = [mark for mark in ".," if parse_number(text, mark)]
        if len(readable) == 1:
            votes[readable[0]] += 1
        elif readable:
            undecided.add("," if "," in text else ".")
        else:
            words += 1
        if votes.total() >= _MARK_VOTES or words >= _MARK_SEARCH // 10:
            break
    return (votes.most_common(1)[0][0] if votes else None), undecided
