"""Read a training file: find its target, and part the features from the labels."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadlearn.atomic import StrPath
from quadlearn.io.batches import Batch
from quadlearn.io.cells import as_text
from quadlearn.io.frames import as_table
from quadlearn.io.options import ColumnOptions, ReadOptions, TargetKind
from quadlearn.io.readers.reader import TableReader
from quadlearn.io.readers.source import Source, open_source
from quadlearn.io.roles import read_batch, uncounted_note, weighted_rows
from quadlearn.io.table import Origin, Table, locate
from quadlearn.io.targets import (
    find_class,
    learn_labels,
    looks_like_counts,
    read_labels,
    read_quantities,
    recognise_task,
)
from quadlearn.io.text import counted, listed, quoted, tidy
from quadlearn.io.typed import from_objects
from quadlearn.io.wording import option, worded


@dataclass(frozen=True)
class LabelledTable:
    """The rows that have a target. `encoder_settings` are a `TableEncoder`'s, as the user asks."""

    batch: Batch
    task: TargetKind
    origin: Origin
    encoder_settings: dict[str, Any]
    notes: tuple[str, ...]
    skipped: int = 0
    """The rows without a target."""

    @property
    def X(self) -> Table:
        table: Table = self.batch.X
        return table

    @property
    def y(self) -> NDArray[Any]:
        return np.asarray(self.batch.y)

    @property
    def target(self) -> str:
        return self.origin.target

    def speaking_of(self, positive: Any) -> "LabelledTable":
        """With the class that the user named, if any."""
        if self.task != "classification":
            return self
        origin, offsets = (
            with_positive(self.origin, np.unique(self.y), positive),
            self.batch.offsets,
        )
        offsets = None if offsets is None else offsets * origin.offset_sign
        batch = replace(self.batch, X=replace(self.X, origin=origin), offsets=offsets)
        return replace(self, batch=batch, origin=origin)


def with_positive(origin: Origin, classes: NDArray[Any], positive: Any) -> Origin:
    is_named = positive is not None and len(classes) == 2
    return replace(origin, positive=find_class(classes, positive)) if is_named else origin


def read_labelled(
    path: StrPath | Source,
    target: str | None,
    *,
    reading: ReadOptions | None = None,
    columns: ColumnOptions | None = None,
) -> LabelledTable:
    """Read a file whose `target` column is to be predicted from the others."""
    with open_source(path) as source:
        reader = TableReader(source, reading, [target] if target else [])
        return label_rows(reader, target, columns or ColumnOptions())


def label_rows(reader: TableReader, target: str | None, columns: ColumnOptions) -> LabelledTable:
    table = reader.read(lambda rows: weighted_rows(rows, find_origin(rows, target, columns)))
    return label_table(table, target, columns)


def label_table(
    table: Table, target: str | None, columns: ColumnOptions | None = None
) -> LabelledTable:
    columns = columns or ColumnOptions()
    origin = find_origin(table, target, columns)
    notes = list(table.notes)
    if not (kept := weighted_rows(table, origin)).all():
        table = table[kept]
        notes.append(uncounted_note(int(np.sum(~kept)), origin.exposure))
    task = choose_task(table, origin.target, columns, notes)
    if task == "regression":
        targets = read_quantities(table, origin.target)
        y = targets.values
    else:
        classes = learn_labels(
            table, origin.target, case_sensitive=columns.case_sensitive, notes=notes
        )
        targets, _ = read_labels(table, origin.target, classes)
        y = classes[targets.values]
    settings = encoder_settings(table, origin, columns)
    if len(y) == 0:
        raise ValueError(f"The target {quoted(origin.target)} has no values.")
    if skipped := len(table) - len(y):
        where = f"{table.line_word} {listed(map(str, table.lines[~targets.present].tolist()), 5)}"
        notes.append(f"Skipped {counted(skipped, 'row')} without a target ({where}).")
        table = table[targets.present]
    batch = read_batch(table, y, origin)
    return LabelledTable(batch, task, origin, settings, tuple(notes), skipped)


def find_column(table: Table, wanted: str, flag: str) -> str:
    """Resolve a name up to case and spacing, or a position from 1, or from -1 at the end."""
    names = table.names
    j = locate(names, [wanted])[0]
    if j is not None:
        return names[j]
    if re.fullmatch(r"-?[1-9]\d{0,8}", wanted) and abs(int(wanted)) <= len(names):
        return names[int(wanted) - (int(wanted) > 0)]
    close = difflib.get_close_matches(wanted, names, n=1)
    guess = f" Did you mean {quoted(close[0])}?" if close else ""
    headless = "" if table.named else worded(" It has no header; if it does, give --header.", "")
    raise ValueError(
        f"{worded(flag, flag.removeprefix('--'))} {quoted(wanted)} is not a column of "
        f"{table.source}.{guess}{headless} Its columns are {listed(map(quoted, names), 20)}."
    )


def find_origin(table: Table, target: str | None, columns: ColumnOptions) -> Origin:
    target = target if target is not None else table.default_target
    if target is None:
        raise ValueError(
            f"Say which column to predict with --target. {table.source} has "
            f"{listed(map(quoted, table.names), 20)}."
        )
    name = find_column(table, target, "--target")
    roles: dict[str, Any] = {"target": name}
    for role in ("weight", "exposure", "offset", "group", "time"):
        if (given := getattr(columns, role)) is not None:
            found = find_column(table, given, f"--{role}")
            if taken := [other for other in roles if roles[other] == found]:
                raise ValueError(
                    f"{option(role)} and {option(taken[0])} both name {quoted(found)}."
                )
            roles[role] = found
    origin = Origin(table.names, **roles)
    if table.matrix is None and len(table.names) == len(origin.others):
        raise ValueError(
            f"{table.source} has no column to learn from beside {quoted(name)}. If its cells were "
            "not told apart, give --delimiter."
        )
    return origin


def choose_task(table: Table, target: str, columns: ColumnOptions, notes: list[str]) -> TargetKind:
    if columns.task is not None:
        return columns.task
    if target in _resolve(table, columns.categorical, "--categorical"):
        return "classification"
    task = recognise_task(table, target)
    if task == "regression":
        notes.append(f"{quoted(target)} holds quantities: this is regression (--task overrides).")
    elif looks_like_counts(table, target):
        notes.append(
            f"{quoted(target)} has few values, so they were taken as classes. If they are counts, "
            "give --task regression --loss poisson."
        )
    return task


def encoder_settings(table: Table, origin: Origin, columns: ColumnOptions) -> dict[str, Any]:
    drop = _resolve(table, columns.drop, "--drop")
    if origin.target in drop:
        raise ValueError(f"--drop and --target both name {quoted(origin.target)}.")

    def features(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in names if name not in origin.others)

    return {
        "drop": features(drop),
        "categorical": features(_resolve(table, columns.categorical, "--categorical")),
        "numeric": features(_resolve(table, columns.numeric, "--numeric")),
        "case_sensitive": columns.case_sensitive,
    }


def _resolve(table: Table, given: Iterable[str], flag: str) -> list[str]:
    """Each value is one column's name, or else a list of names with commas between."""
    names = []
    for value in given:
        is_one = locate(table.names, [value])[0] is not None
        parts = [value] if is_one else value.split(",")
        names += [find_column(table, part.strip(), flag) for part in parts]
    return names


def row_labels(by: Any, X: Any, n_rows: int) -> Any:
    """Each row's value as text, from a column of `X` or from the values themselves."""
    if isinstance(by, str):
        cells = (table := as_table(X)).column(find_column(table, by, "--by"))
    elif np.shape(by) == (n_rows,):
        cells = from_objects(list(by))[0]
    else:
        raise ValueError(f"by must be a column's name, or one value for each of the {n_rows} rows.")
    texts, places = np.unique(np.array(as_text(cells), str), return_inverse=True)
    return np.array([tidy(text) or "(missing)" for text in texts.tolist()])[places]
