"""Rows made ready for a fit: encoded training rows, and a way to predict the held-out ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from quadlearn.estimators.curved.models import on_bases
from quadlearn.estimators.table.curve_encoder import CurveEncoder
from quadlearn.estimators.table.encoder import TableEncoder, encoding_of
from quadlearn.estimators.table.model import TableModel, is_curved, store_parts
from quadlearn.guarantees.certify.duplicates import warn_of_duplicates
from quadlearn.guarantees.splitting import split_rows
from quadlearn.tables.encoding import Tally, describe_tally
from quadlearn.tables.labelled import LabelledTable
from quadlearn.tables.limits import require_memory
from quadlearn.tables.options import TargetKind
from quadlearn.tables.table import Origin, Table
from quadlearn.tables.text import listed, quoted

# The encoded rows, their whitened copy, and a search's folds.
_COPIES_IN_A_FIT = 3


@dataclass(frozen=True)
class Encoded:
    """Rows as an estimator takes them: in memory, on disk or on a cluster."""

    X: Any
    y: Any
    weights: Any = None

    def fit(self, estimator: Any) -> Any:
        return estimator.fit(self.X, self.y, sample_weight=self.weights)


@dataclass(frozen=True)
class Split:
    """`sample` has training rows and `shown` held-out rows: all of them, if they fit in memory.

    `predict_holdout` gives the targets of all held-out rows, then each estimator's predictions.
    """

    task: TargetKind
    origin: Origin
    rows: int
    encoder: TableEncoder
    training: Encoded
    sample: Encoded
    shown: Table
    shown_encoded: Any
    y_shown: NDArray[Any]
    predict_holdout: Callable[[Sequence[Any]], Sequence[NDArray[Any]]]
    notes: tuple[str, ...]

    def fit(self, estimator: Any) -> TableModel:
        """Fit `estimator` to the training rows, and join it to the encoder."""
        model = TableModel(estimator, encoder=TableEncoder(**self.encoder.get_params()))
        inner = on_bases(estimator, self.encoder) if is_curved(estimator) else clone(estimator)
        return store_parts(model, self.encoder, self.training.fit(inner), self.origin)


def split_table(data: LabelledTable, test_size: float, seed: int, *, curved: bool = False) -> Split:
    """Hold out rows at random. Both parts are encoded now, to find a bad cell before the fit."""
    if len(data.y) < 3:
        raise ValueError(f"{data.X.source} needs at least 3 rows with a target: one is held out.")
    train, test = split_rows(len(data.y), test_size, np.random.default_rng(seed))
    rows, shown = data.X[train], data.X[test]
    weights = None if data.weights is None else data.weights[train]
    settings = data.encoder_settings
    encoder = (
        CurveEncoder(**settings).fit(rows, sample_weight=weights)
        if curved
        else TableEncoder(**settings).fit(rows)
    )
    if rows.matrix is None:
        width = encoding_of(encoder).width
        job = f"Fitting {len(rows):,} rows of {width:,} features"
        require_memory(8 * _COPIES_IN_A_FIT * len(rows) * width, job)
    training = Encoded(encoding_of(encoder).encode(rows), data.y[train], weights)
    tally = Tally()
    held_out = encoding_of(encoder).encode(shown, tally)
    notes = [*data.notes, *encoder.notes_]
    notes += describe_tally(tally, ", among the held-out rows")
    if data.task == "classification":
        notes += _absent_classes(training.y, data.y[test])
        warn_of_duplicates(data.X)

    def predict_holdout(estimators: Sequence[Any]) -> list[NDArray[Any]]:
        return [data.y[test], *(estimator.predict(held_out) for estimator in estimators)]

    return Split(
        task=data.task,
        origin=data.origin,
        rows=len(data.y),
        encoder=encoder,
        training=training,
        sample=training,
        shown=shown,
        shown_encoded=held_out,
        y_shown=data.y[test],
        predict_holdout=predict_holdout,
        notes=tuple(notes),
    )


def _absent_classes(training: NDArray[Any], held_out: NDArray[Any]) -> list[str]:
    absent = listed(map(quoted, np.setdiff1d(held_out, training).tolist()))
    if len(np.unique(training)) < 2:
        raise ValueError(
            f"Every row of {absent} fell among the held-out rows, which leaves one class to "
            "learn from. Add rows, or try another --seed."
        )
    note = f"Every row of {absent} was held out, so only a --refit model can predict it."
    return [note] if absent else []
