"""Read the target column as classes or quantities, and match labels to classes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadlearn.io.cells import cell_text, count_cells, map_cells
from quadlearn.io.identifiers import why_codes
from quadlearn.io.limits import MAX_CLASSES
from quadlearn.io.numbers import FEW_VALUES, checked_values, is_numeric, read_numbers, usual_unit
from quadlearn.io.options import TargetKind
from quadlearn.io.spellings import MISSING, UNKNOWN, Spellings
from quadlearn.io.table import Table
from quadlearn.io.text import (
    fold,
    group_spellings,
    listed,
    merged_spellings,
    missing_words,
    quoted,
    tidy,
    usual_spelling,
)
from quadlearn.io.typed import object_text, plain_labels
from quadlearn.io.wording import worded
from quadlearn.io.written import IN_SECONDS, parse_duration, parse_number

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
# NumPy pads strings to the longest one, so labels longer than this are stored as objects.
_LONG_LABEL = 64
_AFFIRMATIVE = ("yes", "y", "true", "t", "1", "+1", "positive")
_RARE = 0.4


@dataclass(frozen=True)
class TargetColumn:
    """The targets of the rows where `present` is true."""

    values: NDArray[Any]
    present: NDArray[np.bool_]


def recognise_task(table: Table, name: str) -> TargetKind:
    """Guess the task. Numbers mean regression if some are fractions or there are many values."""
    j = table.names.index(name)
    numbers = read_numbers(table, j)
    if table.kinds.get(name) == "category" or not is_numeric(table, j, numbers):
        return "classification"
    distinct, counts = np.unique(numbers.values[~np.isnan(numbers.values)], return_counts=True)
    is_code = why_codes(table, j, numbers.values, share=0) is not None
    if len(distinct) > 1:
        checked_values(table, j, numbers, usual_unit(numbers), advice=_advice())
    if len(distinct) <= 2 or is_code or _are_class_codes(distinct, counts):
        return "classification"
    many = len(distinct) > min(FEW_VALUES, len(table) / 2)
    return "regression" if many or np.any(distinct % 1) else "classification"


def _advice() -> str:
    return worded(
        "Correct it, declare it with --missing, or give --task classification.",
        "Correct it, or use a classifier.",
    )


def looks_like_counts(table: Table, name: str) -> bool:
    """Whether there are three or more integer values from 0 or 1 up, and the largest is rare."""
    numbers = read_numbers(table, table.names.index(name))
    distinct, counts = np.unique(numbers.values[~np.isnan(numbers.values)], return_counts=True)
    if np.any(numbers.is_word) or len(distinct) < 3 or not np.isfinite(distinct).all():
        return False
    largest_is_rare = counts[-1] < counts.max() / 4
    return bool(distinct[0] in (0, 1) and not np.any(distinct % 1) and largest_is_rare)


def _are_class_codes(distinct: NDArray[np.float64], counts: NDArray[np.intp]) -> bool:
    """Whether the values are consecutive from 0 or 1 and about equally common, like class codes."""
    consecutive = distinct[0] in (0, 1) and np.all(np.diff(distinct) == 1)
    return bool(consecutive and len(distinct) <= 100 and counts.min() >= max(5, counts.max() / 2))


def read_quantities(table: Table, name: str, advice: str = "") -> TargetColumn:
    j = table.names.index(name)
    numbers = read_numbers(table, j)
    values = checked_values(table, j, numbers, usual_unit(numbers), advice=advice or _advice())
    present = ~np.isnan(values)
    return TargetColumn(values[present], present)


def learn_labels(
    table: Table, name: str, *, case_sensitive: bool, notes: list[str]
) -> NDArray[Any]:
    """Return the sorted classes, each in its commonest spelling and in the type of its column.

    If the file declares no type, the classes are integers when all are written as integers.
    """
    missing = missing_words(table.missing, among_numbers=False)
    counts = count_cells(table.column(name))
    groups = group_spellings(counts, missing, case_sensitive=case_sensitive)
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
    rows = sum(spellings.total() for spellings in groups.values())
    if len(labels) > MAX_CLASSES or len(labels) > max(FEW_VALUES, rows / 2):
        raise ValueError(
            f"The target {quoted(name)} has {len(labels):,} different values in {rows:,} rows, "
            f"such as {listed(map(quoted, labels[:3]))}. The limit is {MAX_CLASSES:,} classes, of "
            "two rows each on average. Choose another "
            + worded("--target, or give --task regression.", "target, or use a regressor.")
        )
    if (kind := table.kinds.get(name)) == "boolean":
        return np.array([False, True])
    if kind == "duration":  # Write them as a text file would.
        labels = [object_text(timedelta(seconds=float(each))) for each in labels]
    are_integers = all(_PLAIN_INTEGER.fullmatch(each) and abs(int(each)) < 2**63 for each in labels)
    if kind != "string" and are_integers:
        return np.sort(np.array(labels).astype(np.int64))
    return np.sort(label_array(labels))


def in_own_type(y: Any) -> Any:
    """Convert `y` so that scikit-learn neither casts nullable labels nor pads long ones."""
    if isinstance(y, list | tuple) and set(map(type, y)) == {str}:
        return label_array(y)
    if getattr(getattr(y, "dtype", None), "name", "") == "category":
        return np.asarray(y)
    own = getattr(getattr(y, "dtype", None), "numpy_dtype", None)
    return y.to_numpy(own) if own is not None and own.kind in "biu" and not y.isna().any() else y


def label_array(labels: Sequence[str]) -> NDArray[Any]:
    return np.array(labels, object if max(map(len, labels)) > _LONG_LABEL else str)


def label_texts(classes: NDArray[Any]) -> tuple[str, ...]:
    return tuple(map(cell_text, plain_labels(classes)))


def read_labels(table: Table, name: str, classes: NDArray[Any]) -> tuple[TargetColumn, list[str]]:
    """Return each row's class index, and the unknown labels, whose indices follow `classes`."""
    known = label_texts(classes)
    exact, loose = Spellings(known, case_sensitive=True), Spellings(known, case_sensitive=False)
    missing = missing_words(table.missing, among_numbers=False)
    others: dict[str, int] = {}
    are_durations = all(parse_duration(label) is not None for label in known)

    def position(cell: str) -> int:
        if (found := exact.find(cell, missing)) == UNKNOWN:
            found = loose.find(cell, missing)
        if found == UNKNOWN and table.counts_days and are_durations:
            days = parse_number(cell, ".")  # A worksheet's bare number counts days.
            found = loose.find(f"{days[0] * IN_SECONDS['days']:.4f}", missing) if days else found
        if found != UNKNOWN:
            return found
        return others.setdefault(tidy(cell), len(known) + len(others))

    codes = map_cells(position, table.column(name), np.int32)
    return TargetColumn(codes[codes != MISSING], codes != MISSING), list(others)


def as_classes(y: Any, classes: NDArray[Any]) -> Any:
    """Convert labels to the type of `classes`, such as `True` to "True", if all of them match."""
    labels = np.asarray(y, object).ravel().tolist()
    if len(labels) != len(y) or _are_among(labels, classes):
        return y
    finder = Spellings(label_texts(classes), case_sensitive=False)
    indices = {label: finder.find(object_text(label), frozenset()) for label in set(labels)}
    if {UNKNOWN, MISSING} & set(indices.values()):
        return y
    return classes[[indices[label] for label in labels]]


def _are_among(labels: list[Any], classes: NDArray[Any]) -> bool:
    """Whether all labels are classes. `Decimal(1)` equals 1, but metrics reject it."""
    return set(labels) <= set(classes.tolist()) and Decimal not in map(type, labels[:1])


def comparable(labels: Any, classes: NDArray[Any]) -> Any:
    """Prepare labels for scikit-learn's metrics: dates and non-string objects become indices."""
    labels = np.asarray(in_own_type(labels))
    if classes.dtype.kind not in "mMO" or isinstance(classes[0], str):
        return labels
    finder = Spellings(label_texts(classes), case_sensitive=True)
    texts = label_texts(labels.ravel())
    indices = {text: finder.find(text, frozenset()) for text in set(texts)}
    return list(map(indices.get, texts))


def find_class(classes: NDArray[Any], label: Any) -> int:
    """Return the index of `label` among the classes, allowing for differences of spelling."""
    texts, text = label_texts(classes), object_text(label)
    if text in texts or label in classes.tolist():
        return texts.index(text) if text in texts else int(classes.tolist().index(label))
    if (index := Spellings(texts, case_sensitive=False).find(text, frozenset())) == UNKNOWN:
        known = listed(map(quoted, texts), 30)
        raise ValueError(f"{quoted(text)} is not among the classes: {known}.")
    return index


def positive_class(classes: NDArray[Any], label: Any, y: NDArray[Any]) -> int | None:
    """Return the index of the positive class. With over two classes and no `label`, it is None."""
    if label is not None:
        return find_class(classes, label)
    if len(classes) != 2:
        return None
    usual = usual_positive(classes)
    return int(np.mean(y == classes[0]) >= _RARE) if usual is None else usual


def usual_positive(classes: NDArray[Any]) -> int | None:
    """Return the index of the positive class if the labels show it, as "yes" does, or else None."""
    first, *_, second = classes.tolist()
    if not isinstance(second, str) or fold(second) in _AFFIRMATIVE:
        return 1
    return 0 if fold(first) in _AFFIRMATIVE else None
