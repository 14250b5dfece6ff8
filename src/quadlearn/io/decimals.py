"""Infer whether each text column uses a point or a comma as its decimal mark."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from quadlearn.io.cells import Text
from quadlearn.io.table import Table
from quadlearn.io.text import fold, missing_words, tidy
from quadlearn.io.written import parse_number

UNSETTLED = "?"
"""The mark of a column that could use either. An ambiguous cell such as `1,234` is an error."""

_UNAMBIGUOUS = {
    mark: re.compile(rf"^-?(?:(?:\d{{4,}}|0)[{mark}]\d+|\d*[{mark}](?:\d\d?|\d{{4,}}))$")
    for mark in ".,"
}
_FIRST_CELLS, _MARK_VOTES, _MARK_SEARCH, _SAMPLE_CELLS = 3, 200, 2000, 20


def settle_decimals(
    table: Table,
    *,
    known: Mapping[str, str] | None = None,
    trained: Mapping[str, str] | None = None,
    delimiter: str = "",
) -> Table:
    """Decide each text column's decimal mark, keeping those already `known`.

    Cells such as `1,5` and `1,234.5` show their mark. A column with only ambiguous cells, such as
    `1,234`, takes the mark that a model was `trained` on, unless the file shows that it was saved
    with the other. In a data frame, a column that contradicts the trained mark is `UNSETTLED`.

    Without a model, an ambiguous column follows the other columns if they agree. Failing that, a
    point is decimal unless the delimiter is a semicolon, and a comma is `UNSETTLED`.
    """
    marks = {name: mark for name, mark in (known or {}).items() if mark != UNSETTLED}
    trained, ambiguous = trained or {}, dict[str, set[str]]()
    for name, column in zip(table.names, table.columns, strict=True):
        if isinstance(column, Text) and name not in marks:
            mark, undecided = _mark_of(column)
            if mark == "," and not _mostly_numbers(column, mark):
                continue
            if mark:
                marks[name] = mark if table.source or trained.get(name, mark) == mark else UNSETTLED
            elif undecided:
                ambiguous[name] = undecided
    shown = {
        mark
        for name, mark in (marks if ambiguous else {}).items()
        if mark != "." or name in (known or ()) or _mostly_numbers(table.column(name), mark)
    }
    switched = table.source and any(trained.get(name, own) != own for name, own in marks.items())
    comma_is_likely = delimiter not in ("", ",")
    for name, undecided in ambiguous.items():
        contradicts_model = delimiter == ";" and "," in undecided and trained.get(name) == "."
        if name in trained and not switched and not contradicts_model:
            marks[name] = trained[name]
        elif shown == {"."} or (shown == {","} and (comma_is_likely or "." not in undecided)):
            marks[name] = next(iter(shown))
        elif "," not in undecided and delimiter != ";" and not shown:
            marks[name] = "."
        else:
            marks[name] = UNSETTLED
    return replace(table, decimals=marks)


def _mostly_numbers(column: Any, mark: str) -> bool:
    """Whether half the sampled cells are numbers. A stray `1,2` among words proves nothing."""
    cells = [fold(tidy(cell)) for cell in column.sample(_SAMPLE_CELLS)]
    cells = [cell for cell in cells if cell not in missing_words(None, among_numbers=True)]
    return 2 * sum(parse_number(cell, mark) is not None for cell in cells) >= len(cells)


def _mark_of(column: Text) -> tuple[str | None, set[str]]:
    """Return the commonest mark of the unambiguous cells, and the marks in ambiguous ones."""
    present = column.may_hold(".,")
    if not present:
        return None, set()
    if column.stored is not None:
        column = column[~column.by_row(column.stored)]
    if len(present) == 1 and _has_unambiguous_cell(column, present[0]):
        return present[0], set()
    votes: Counter[str] = Counter()
    undecided: set[str] = set()
    marked_rows = np.flatnonzero(column.matches("[.,]"))[: 10 * _MARK_SEARCH]
    for cell in column[marked_rows].distinct[0][:_MARK_SEARCH]:
        text = fold(tidy(cell))
        readable = [mark for mark in ".," if parse_number(text, mark)]
        if len(readable) == 1:
            votes[readable[0]] += 1
        elif readable:
            undecided.add("," if "," in text else ".")
        if votes.total() >= _MARK_VOTES:
            break
    return (votes.most_common(1)[0][0] if votes else None), undecided


def _has_unambiguous_cell(column: Text, mark: str) -> bool:
    """Whether some cell is a plain number in which `mark` can only be decimal."""
    if any(_UNAMBIGUOUS[mark].match(column[row]) for row in range(min(_FIRST_CELLS, len(column)))):
        return True
    return bool(column.matches(_UNAMBIGUOUS[mark].pattern).any())
