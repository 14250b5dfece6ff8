"""Decide whether a row is a header, and parse the type rows that Orange writes below one."""

import re
from collections.abc import Sequence
from itertools import chain, pairwise

from quadlearn.io.moments import looks_like_date
from quadlearn.io.text import fold, missing_words, tidy
from quadlearn.io.typed import Kind
from quadlearn.io.written import is_number

BODY_ROWS = 30
_SAMPLE_COLUMNS = 300
_YEAR = re.compile(r"(?:1[89]|20)\d\d")
_SHORTEST_RUN = 5
_PLAIN_NUMBER = re.compile(r"-?\d{1,9}(?:\.\d{1,20})?")
_ORANGE_TYPE = re.compile(
    r"[cdst]?|continuous|discrete|string|time|text|numeric|basket|\S+(?: \S+)+"
)
_ORANGE_FLAGS = {"class": "class", "meta": "ignored", "ignore": "ignored", "weight": "ignored"}
_ORANGE_FLAGS |= {flag[0]: role for flag, role in _ORANGE_FLAGS.items()}


def is_header(row: list[str], body: Sequence[list[str]], if_all_text: bool = True) -> bool:
    """Whether `row` holds column names, judging by the rows below it.

    A word above numbers votes for a header, and a value like those below it votes for data. With no
    votes, it is a header if `if_all_text` is set and few of its words recur in their columns.
    """
    cells, body = [tidy(cell) for cell in row[:_SAMPLE_COLUMNS]], body[:BODY_ROWS]
    # A word that is also in its own column marks a row of data, whatever its numbers look like.
    words = {j: cell for j, cell in enumerate(cells) if cell and not is_value(cell)}
    recurs = any(word in _column(body, j) for j, word in words.items())
    counting = [cell for cell in cells if is_number(cell)]
    if len(counting) > 2 and counting == [str(j) for j in range(len(counting))] and not recurs:
        return True
    missing = missing_words(None, among_numbers=True)
    header_votes = data_votes = recurring = repeating = 0
    numeric_names = set() if recurs else _numeric_names(cells, body)
    for j, cell in enumerate(cells):
        below = [tidy(other[j]) for other in body if j < len(other)]
        below = [text for text in below if fold(text) not in missing]
        if not cell or fold(cell) in missing:
            continue
        if j in numeric_names:
            header_votes += len(numeric_names) > 1
        elif is_value(cell):
            data_votes += 1
        elif 2 * sum(map(is_value, below)) > len(below):
            header_votes += 1
        else:
            recurring += cell in below
            repeating += cell in below or len(set(below)) < len(below)
    if header_votes or data_votes:
        return header_votes >= data_votes
    return if_all_text and 2 * recurring < max(repeating, 1)


def _column(rows: Sequence[list[str]], j: int) -> list[str]:
    return [row[j].strip() for row in rows if j < len(row)]


def is_value(text: str) -> bool:
    return is_number(text) or looks_like_date(text)


def _numeric_names(cells: list[str], body: Sequence[list[str]]) -> set[int]:
    """Find the numbers and dates in `cells` that are column names, such as 2019, 2020, 2021."""
    if len(body) < 2:
        return set()
    years = {
        j
        for j, cell in enumerate(cells)
        if _YEAR.fullmatch(cell)
        and 3 * sum(bool(_YEAR.fullmatch(below)) for below in _column(body, j)) < len(body)
    }
    found = years if len({cells[j] for j in years}) == len(years) else set()
    values = [j for j, cell in enumerate(cells) if is_number(cell)]
    has_many_rows = len(body) >= 2 * _SHORTEST_RUN
    if has_many_rows and all(_stands_out(cells[j], _column(body, j)) for j in values):
        found |= set(values)
    numbers = [j for j, cell in enumerate(cells) if _PLAIN_NUMBER.fullmatch(cell)]
    dates = [j for j, cell in enumerate(cells) if looks_like_date(cell)]
    is_series = len(numbers) >= _SHORTEST_RUN and _evenly_spaced(cells, numbers)
    if is_series and not any(_evenly_spaced(row, numbers) for row in body):
        found |= set(numbers)
    return found | {j for j in dates if not any(map(looks_like_date, _column(body, j)))}


def _stands_out(cell: str, below: list[str]) -> bool:
    """Whether `cell` is a percentage above plain numbers, or an integer far from the fractions."""
    numbers = [float(each) for each in below if _PLAIN_NUMBER.fullmatch(each)]
    if 2 * len(numbers) <= len(below) or not cell.isdecimal():
        return cell.endswith("%") and 2 * len(numbers) > len(below)
    is_far = abs(float(cell) - numbers[0]) > 10 * (max(numbers) - min(numbers))
    return is_far and 2 * sum(bool(number % 1) for number in numbers) > len(numbers)


def _evenly_spaced(row: Sequence[str], indices: list[int]) -> bool:
    cells = [row[j].strip() if j < len(row) else "" for j in indices]
    if not all(map(_PLAIN_NUMBER.fullmatch, cells)):
        return False
    steps = [float(second) - float(first) for first, second in pairwise(cells)]
    return steps[0] != 0 and all(abs(step - steps[0]) <= abs(steps[0]) / 10 for step in steps)


def orange_lines(below: Sequence[tuple[int, list[str]]]) -> tuple[int, dict[int, Kind], int | None]:
    """Parse the rows of column types and flags that the Orange toolkit writes below a header.

    Return the number of such rows (0 to 2), the types by column index, and the target's index.
    """
    if len(below) < 2:
        return 0, {}, None
    (line, types), (next_line, flags) = below[:2]
    types, flags = [cell.strip() for cell in types], [cell.strip() for cell in flags]
    marks = [[word for word in flag.split() if "=" not in word] for flag in flags]
    has_flags = next_line == line + 1 and all(word in _ORANGE_FLAGS for word in chain(*marks))
    is_spelled_out = {"continuous", "discrete"} & set(types)
    # One-letter types could be data, so they count only above a row of flags or an empty row.
    has_roles = {"class", "meta", "ignore"} & set(flags)
    is_flagged = has_flags and (has_roles or ("" in flags and {*types} & {"c", "d"}))
    is_bare = next_line == line + 2 and set(types) <= {"c", "d", "s", "t"}
    if not all(map(_ORANGE_TYPE.fullmatch, types)) or not (is_spelled_out or is_flagged or is_bare):
        return 0, {}, None
    kinds: dict[int, Kind] = {
        j: "category" for j, word in enumerate(types) if word in ("d", "discrete") or " " in word
    }
    flagged = marks if has_flags else []
    roles = {j: _ORANGE_FLAGS[word] for j, own in enumerate(flagged) for word in own}
    kinds |= {j: "ignored" for j, role in roles.items() if role == "ignored"}
    return 1 + has_flags, kinds, next((j for j, role in roles.items() if role == "class"), None)
