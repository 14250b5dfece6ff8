"""The target column: classes or quantities, and how each label is spelled."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadlearn.tables.limits import MAX_CLASSES
from quadlearn.tables.numbers import read_numbers
from quadlearn.tables.options import TargetKind
from quadlearn.tables.rules import FEW_VALUES, checked_values, is_numeric, usual_unit
from quadlearn.tables.table import TEXT, Column, Table, as_text, cell_text
from quadlearn.tables.text import (
    category_key,
    fold,
    group_spellings,
    listed,
    merged_spellings,
    missing_words,
    quoted,
    tidy,
    usual_spelling,
)

_PLAIN_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}")
_PADDED_CODE = re.compile(r"\s*0\d+\s*")
_AFFIRMATIVE = ("yes", "y", "true", "t", "1", "+1", "positive")
_RARE = 0.4
_ADVICE = "Correct it, declare it with --missing, or give --task classification."


@dataclass(frozen=True)
class TargetColumn:
    """The targets of the rows where `present` is true."""

    values: NDArray[Any]
    present: NDArray[np.bool_]


def recognise_task(table: Table, name: str) -> TargetKind:
    """Numbers are quantities if some are fractions, or if they take many values."""
    j = table.names.index(name)
    column, numbers = table.columns[j], read_numbers(table, j)
    if not is_numeric(table, j, numbers):
        return "classification"
    distinct, counts = np.unique(numbers.values[~np.isnan(numbers.values)], return_counts=True)
    is_code = column.dtype.kind == "T" and any(map(_PADDED_CODE.fullmatch, set(column.tolist())))
    if len(distinct) > 1:
        checked_values(table, j, numbers, usual_unit(numbers), advice=_ADVICE)
    if len(distinct) <= 2 or is_code or _numbers_classes(distinct, counts):
        return "classification"
    many = len(distinct) > min(FEW_VALUES, len(table) / 2)
    return "regression" if many or np.any(distinct % 1) else "classification"


def looks_like_counts(table: Table, name: str) -> bool:
    """Three or more small whole numbers from 0 or 1 up, of which the largest is rare."""
    numbers = read_numbers(table, table.names.index(name))
    distinct, counts = np.unique(numbers.values[~np.isnan(numbers.values)], return_counts=True)
    if numbers.is_word.any() or len(distinct) < 3 or not np.isfinite(distinct).all():
        return False
    return bool(
        distinct[0] in (0, 1) and not np.any(distinct % 1) and counts[-1] < counts.max() / 4
    )


def _numbers_classes(distinct: NDArray[np.float64], counts: NDArray[np.intp]) -> bool:
    """Codes from 0 or 1 up, all about equally common, as when 26 letters are numbered."""
    consecutive = distinct[0] in (0, 1) and np.all(np.diff(distinct) == 1)
    return bool(consecutive and len(distinct) <= 100 and counts.min() >= max(5, counts.max() / 2))


def read_quantities(table: Table, name: str, advice: str = _ADVICE) -> TargetColumn:
    j = table.names.index(name)
    numbers = read_numbers(table, j)
    values = checked_values(table, j, numbers, usual_unit(numbers), advice=advice)
    present = ~np.isnan(values)
    return TargetColumn(values[present], present)


def learn_labels(
    table: Table, name: str, *, case_sensitive: bool, notes: list[str]
) -> NDArray[Any]:
    """The sorted classes, each in its usual spelling; integers if all are spelled as such."""
    missing = missing_words(table.missing, among_numbers=False)
    groups = group_spellings(as_text(table.column(name)), missing, case_sensitive=case_sensitive)
    absent = groups.pop(None, Counter())
    if words := [quoted(word) for word in absent if word]:
        notes.append(f"{quoted(name)}: read {listed(words)} as missing (--missing overrides).")
    if merged := merged_spellings(groups):
        notes.append(f"{quoted(name)}: read {listed(merged)} (--case-sensitive keeps case apart).")
    labels = [usual_spelling(spellings) for spellings in groups.values()]
    if len(labels) < 2:
        found = f"only one class, {quoted(labels[0])}" if labels else "no values"
        lost = f" It has {listed(words)} too, which means missing; see --missing." if words else ""
        raise ValueError(f"The target {quoted(name)} has {found}; it needs two classes.{lost}")
    _check_few(labels, sum(spellings.total() for spellings in groups.values()), name)
    if all(map(_PLAIN_INTEGER.fullmatch, labels)):
        return np.sort(np.array(labels).astype(np.int64))
    return np.sort(np.array(labels))


def _check_few(labels: Sequence[str], rows: int, name: str) -> None:
    if len(labels) > MAX_CLASSES or len(labels) > max(FEW_VALUES, rows / 2):
        raise ValueError(
            f"The target {quoted(name)} has {len(labels):,} different values in {rows:,} rows, "
            f"such as {listed(map(quoted, labels[:3]))}. The limit is {MAX_CLASSES:,} classes, of "
            "two rows each on average. Choose another --target, or give --task regression."
        )


def read_labels(table: Table, name: str, classes: NDArray[Any]) -> tuple[TargetColumn, list[str]]:
    """Each row's position among `classes` and then the other labels, which are returned too."""
    known = [cell_text(label) for label in classes.tolist()]
    exact = {category_key(text, case_sensitive=True): k for k, text in enumerate(known)}
    loose = {category_key(text, case_sensitive=False): k for k, text in enumerate(known)}
    missing = missing_words(table.missing, among_numbers=False)
    others: dict[str, int] = {}

    def position(cell: str) -> int:
        found = exact.get(category_key(cell, case_sensitive=True))
        if found is not None or fold(tidy(cell)) in missing:
            return -1 if found is None else found
        found = loose.get(category_key(cell, case_sensitive=False))
        return others.setdefault(tidy(cell), len(known) + len(others)) if found is None else found

    cells, inverse = np.unique(table.column(name), return_inverse=True)
    codes = np.array([position(cell) for cell in as_text(cells)], dtype=np.int32)[inverse]
    return TargetColumn(codes[codes >= 0], codes >= 0), list(others)


def distinct_cells(column: Column) -> Column:
    """A column's distinct cells as text, but no more than would prove it has too many classes."""
    return np.array(as_text(np.unique(column)[: 2 * MAX_CLASSES]), dtype=TEXT)


def find_class(classes: NDArray[Any], label: Any) -> int:
    """A label's place among the classes, however it is spelled."""
    texts, text = [cell_text(own) for own in classes.tolist()], cell_text(label)
    keys = [category_key(each, case_sensitive=False) for each in (*texts, text)]
    if text in texts or label in classes.tolist():
        return texts.index(text) if text in texts else int(classes.tolist().index(label))
    if keys[-1] not in keys[:-1]:
        raise ValueError(
            f"{quoted(text)} is not among the classes: {listed(map(quoted, texts), 30)}."
        )
    return keys.index(keys[-1])


def positive_class(classes: NDArray[Any], label: Any, y: NDArray[Any]) -> int | None:
    """The place of the class of interest. Of more than two, none unless `label` names one."""
    if label is not None:
        return find_class(classes, label)
    if len(classes) != 2:
        return None
    usual = usual_positive(classes)
    return int(np.mean(y == classes[0]) >= _RARE) if usual is None else usual


def usual_positive(classes: NDArray[Any]) -> int | None:
    """The place of the class of interest, if the labels alone say which it is."""
    first, *_, second = classes.tolist()
    if not isinstance(second, str) or fold(second) in _AFFIRMATIVE:
        return 1
    return 0 if fold(first) in _AFFIRMATIVE else None
