"""Rows made ready for a fit: encoded training rows, and a way to predict the held-out ones."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from quadlearn.columns.encoding import encode
from quadlearn.columns.inference import ColumnSettings
from quadlearn.columns.schema import Schema
from quadlearn.columns.tally import Tally, describe_tally
from quadlearn.estimators.table.encoder import TableEncoder, learn_schema
from quadlearn.estimators.table.model import TableModel
from quadlearn.guarantees.certify.duplicates import repeats_in
from quadlearn.guarantees.splitting import latest, split_groups, split_rows
from quadlearn.io.batches import Batch
from quadlearn.io.labelled import LabelledTable
from quadlearn.io.limits import require_memory
from quadlearn.io.options import TargetKind
from quadlearn.io.table import Origin, Table
from quadlearn.io.text import listed, quoted
from quadlearn.linalg.keys import row_keys
from quadlearn.linalg.streams import stream

Shapes = Mapping[str, Any] | None
"""The settings that decide a GAM's columns, or None for a plain model."""

# The encoded rows, their whitened copy, and a search's folds.
_COPIES_IN_A_FIT = 3


@dataclass(frozen=True)
class Split:
    """`sample` has training rows and `shown` held-out rows: all of them, if they fit in memory.

    `training` is as a solver takes it, and the other batches hold positions.
    `over_holdout` gives a function's result for each part of all the held-out rows. `repeats` gives
    the share of the table's rows that repeat another.
    """

    task: TargetKind
    origin: Origin
    rows: int
    skipped: int
    settings: ColumnSettings
    schema: Schema
    training: Batch
    sample: Batch
    shown: Table
    shown_encoded: Batch
    over_holdout: Callable[[Callable[[Batch], Any]], list[Any]]
    repeats: Callable[[], float]
    notes: tuple[str, ...]

    def fit(self, estimator: Any) -> TableModel:
        reading = {name: getattr(self.settings, name) for name in TableEncoder().get_params()}
        return self.fit_model(TableModel(estimator, encoder=TableEncoder(**reading)))

    def fit_model(self, model: TableModel) -> TableModel:
        """Fit a copy. A search that looks forward takes times in the place of groups."""
        rows, copy = self.training, clone(model)
        rows = rows if rows.times is None else replace(rows, groups=rows.times)
        return cast(TableModel, copy._fit_encoded(rows, self.schema))


def with_shapes(reading: Mapping[str, Any], shapes: Shapes) -> ColumnSettings:
    return ColumnSettings(**reading, **shapes or {}, model="plain" if shapes is None else "gam")


def split_table(data: LabelledTable, seed: int, test_size: float, shapes: Shapes) -> Split:
    """Both parts are encoded now, to find a bad cell before the fit."""
    if len(data.y) < 3:
        raise ValueError(f"{data.X.source} needs at least 3 rows with a target: one is held out.")
    train, test = _parted(data.batch, test_size, seed)
    rows, shown, tally = data.batch[train], data.batch[test], Tally()
    settings = with_shapes(data.encoder_settings, shapes)
    schema = learn_schema(rows.X, rows.weights, settings)
    if rows.X.matrix is None:
        width = schema.n_columns if schema.is_gam else schema.n_features
        job = f"Fitting {len(train):,} rows of {width:,} features"
        require_memory(8 * _COPIES_IN_A_FIT * len(train) * width, job)
    sample = replace(rows, X=encode(schema, rows.X))
    held_out = replace(shown, X=encode(schema, shown.X, tally))
    notes = [*data.notes, *schema.notes, *describe_tally(tally, ", among the held-out rows")]
    if data.task == "classification":
        notes += _absent_classes(sample.y, held_out.y)

    def repeats() -> float:
        keys = np.empty(len(data.y), np.uint64)
        keys[train], keys[test] = row_keys(sample.X), row_keys(held_out.X)
        return repeats_in(data.X, data.batch.groups, keys, data.batch.total_offsets)

    return Split(
        task=data.task,
        origin=data.origin,
        rows=len(data.y),
        skipped=data.skipped,
        settings=settings,
        schema=schema,
        training=replace(sample, X=schema.solver_rows(sample.X)),
        sample=sample,
        shown=shown.X,
        shown_encoded=held_out,
        over_holdout=lambda function: [function(held_out)],
        repeats=repeats,
        notes=tuple(notes),
    )


def _parted(rows: Batch, test_size: float, seed: int) -> tuple[Any, Any]:
    if not test_size:
        return np.arange(len(rows.y)), np.arange(0)
    if rows.times is not None:
        held = rows.times > latest(rows.times, test_size)
        return np.flatnonzero(~held), np.flatnonzero(held)
    if rows.groups is not None:
        return split_groups(rows.groups, test_size, stream("split", seed))
    return split_rows(len(rows.y), test_size, stream("split", seed))


def _absent_classes(training: NDArray[Any], held_out: NDArray[Any]) -> list[str]:
    absent = listed(map(quoted, np.setdiff1d(held_out, training).tolist()))
    if len(np.unique(training)) < 2:
        raise ValueError(
            f"Every row of {absent} fell among the held-out rows, which leaves one class to "
            "learn from. Add rows of that class."
        )
    note = f"Every row of {absent} was held out, so only a --refit model can predict it."
    return [note] if absent else []
