"""Apply a saved model to the rows of a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from quadlearn.atomic import StrPath
from quadlearn.columns.matching import MatchedRows, Matcher
from quadlearn.columns.numeric import Linear
from quadlearn.columns.schema import Schema
from quadlearn.estimators.certified import certified_conformal
from quadlearn.estimators.offsets import require_log_link
from quadlearn.estimators.table.model import TableModel
from quadlearn.io.batches import Batch, total_offsets
from quadlearn.io.labelled import find_column
from quadlearn.io.options import ReadOptions
from quadlearn.io.readers.source import open_source
from quadlearn.io.roles import counted_rows, read_groups, read_weights
from quadlearn.io.table import Table
from quadlearn.io.targets import read_labels, read_quantities
from quadlearn.io.text import counted, listed, quoted
from quadlearn.model.conformal import Conformal
from quadlearn.parameters import given

SHIFTED = (
    "Class weights have shifted the probabilities: they are those of a table whose classes were "
    "reweighted, and overstate the rare ones."
)
ONE_OFFSET = (
    "--offset needs a quantity or two classes. With more classes an offset has a column for each, "
    "which Python's offset= takes."
)
# A refusal of rows whose values are all smaller than this keeps its own message.
_HUGE = 1e30


def matcher_for(model: Any, exposure: str | None = None, offset: str | None = None) -> Matcher:
    """For a `TableModel`, or for an estimator that was fitted on numbers in Python."""
    if not (is_classifier(model) or is_regressor(model)):
        raise ValueError(f"The saved {type(model).__name__} does not make predictions.")
    fitted = model._named_model()
    if fitted.low_rank.features.matrices:
        raise ValueError(f"A {type(model).__name__} takes matrices, not table rows.")
    if exposure is not None:
        require_log_link(model._settings["loss"])
    schema, moments, is_table = fitted.schema, fitted.moments, isinstance(model, TableModel)
    if not is_table:
        columns = [Linear(name) for name in schema.input_names]
        if moments is not None and moments.low is not None:
            ends = zip(columns, moments.low, moments.high, strict=True)
            columns = [replace(column, extremes=(low, high)) for column, low, high in ends]
        schema = Schema.of(columns, schema.named)
    named = dict.fromkeys(fitted.offset_inputs) | given(exposure=exposure, offset=offset)
    if "offset" in named and len(fitted.intercept) > 1:
        raise ValueError(ONE_OFFSET)
    return Matcher(schema, not is_table, named)


def target_column(table: Table, target: str | None, matcher: Matcher) -> str:
    name = matcher.target_in(table) if target is None else find_column(table, target, "--target")
    if name is None:
        fitted = f" The model predicts {quoted(matcher.target)}." if matcher.target else ""
        raise ValueError(
            f"Cannot tell which column of {table.source} is the target; give --target.{fitted} "
            f"The columns are {listed(map(quoted, table.names), 20)}."
        )
    return name


def read_labelled_for(
    model: Any, path: StrPath, target: str | None, reading: ReadOptions | None, notes: list[str]
) -> Batch:
    """A file's rows that have a target, still as cells. Columns keep their roles from training."""
    matcher = matcher_for(model)
    with open_source(path) as source:
        table = matcher.reader(source, reading).read()
    name, origin = target_column(table, target, matcher), matcher.schema.origin
    weight, group = (
        matcher.column_in(table, getattr(origin, role, None)) for role in ("weight", "group")
    )
    table = table[counted_rows(table, name, weight, matcher.offset_column(table, "exposure"))]
    if is_classifier(model):
        targets, others = read_labels(table, name, model.classes_)
        if others:
            raise ValueError(
                f"{table.source} has labels that the model lacks: {listed(map(quoted, others))}."
            )
        y = model.classes_[targets.values]
    else:
        y = (targets := read_quantities(table, name, advice="The model predicts numbers.")).values
    if not len(y):
        raise ValueError(f"{table.source} has no row with a target.")
    notes += table.notes
    if skipped := len(table) - len(y):
        notes.append(f"Skipped {counted(skipped, 'row')} without a target.")
    rows = matcher.encode(table := table[targets.present], [name])
    notes += matcher.notes()
    weights, groups = weight and read_weights(table, weight), group and read_groups(table, group)
    return Batch(rows.table, y, weights, rows.offsets, groups, exposures=rows.exposures)


def apply(model: Any, method: str, rows: MatchedRows) -> Any:
    """Call a method of the `TermModel`, such as "predict"."""
    with naming_overflow(rows):
        return getattr(model._model, method)(rows.X, total_offsets(rows.offsets, rows.exposures))


@contextmanager
def naming_overflow(rows: MatchedRows) -> Iterator[None]:
    try:
        yield
    except ValueError:
        if (sizes := abs(rows.X)).max() < _HUGE:
            raise
        row, j = np.unravel_index(sizes.argmax(), sizes.shape)
        cell = rows.table.place(int(row), rows.schema.columns[j].name)
        raise ValueError(
            f"{cell}: {rows.X[row, j]:g} is so large that the score overflows."
        ) from None


def conformal_for(model: Any, flag: str) -> Conformal:
    """The intervals or sets that the flag asks for."""
    if is_classifier(model) != (flag == "--set"):
        raise ValueError("--set is for classes, and --interval for a regression.")
    if model._conformal is None:
        raise ValueError(
            f"{flag} needs a model with a certified coverage. Fit it with --coverage 0.9, and "
            "without --refit or --time."
        )
    return certified_conformal(model)


def has_class_weights(model: Any) -> bool:
    weighted = model._settings.get("class_weight") is not None
    return weighted and hasattr(model, "predict_proba")
