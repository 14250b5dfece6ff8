"""Rows made ready for a fit: encoded training rows, and a way to predict the held-out ones."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from quadlearn.columns.tally import Tally, describe_tally
from quadlearn.estimators.curved.models import curve_encoder, on_bases
from quadlearn.estimators.table.encoder import TableEncoder, averaging, encoding_of
from quadlearn.estimators.table.model import TableModel, is_curved, store_parts
from quadlearn.guarantees.certify.duplicates import repeats_in
from quadlearn.guarantees.splitting import latest, split_groups, split_rows
from quadlearn.io.labelled import LabelledTable
from quadlearn.io.limits import require_memory
from quadlearn.io.options import TargetKind
from quadlearn.io.roles import Roles
from quadlearn.io.table import Origin, Table
from quadlearn.io.text import listed, quoted
from quadlearn.linalg.keys import row_keys
from quadlearn.linalg.streams import stream

Shapes = Mapping[str, Any] | None
"""The curved encoder's settings, or None for the plain encoder."""

# The encoded rows, their whitened copy, and a search's folds.
_COPIES_IN_A_FIT = 3


@dataclass(frozen=True)
class Encoded:
    """Rows as an estimator takes them: in memory, on disk or on a cluster."""

    X: Any
    y: Any
    roles: Roles = field(default_factory=Roles)

    def fit(self, estimator: Any) -> Any:
        roles, more = self.roles, {}
        if has_fit_parameter(estimator, "groups"):
            more["groups"] = roles.groups if roles.times is None else roles.times
        if roles.exposure is not None:
            more["exposure"] = roles.exposure
        return estimator.fit(self.X, self.y, sample_weight=roles.weights, **more)


@dataclass(frozen=True)
class Split:
    """`sample` has training rows and `shown` held-out rows: all of them, if they fit in memory.

    `over_holdout` gives a function's result for each part of all the held-out rows. `repeats` gives
    the share of the table's rows that repeat another.
    """

    task: TargetKind
    origin: Origin
    rows: int
    skipped: int
    encoder: TableEncoder
    training: Encoded
    sample: Encoded
    shown: Table
    shown_encoded: Encoded
    over_holdout: Callable[[Callable[[Encoded], Any]], list[Any]]
    repeats: Callable[[], float]
    notes: tuple[str, ...]

    def fit(self, estimator: Any) -> TableModel:
        """Fit `estimator` to the training rows, and join it to the encoder."""
        reading = {name: getattr(self.encoder, name) for name in TableEncoder().get_params()}
        model = TableModel(estimator, encoder=TableEncoder(**reading))
        inner = on_bases(estimator, self.encoder) if is_curved(estimator) else clone(estimator)
        return store_parts(model, self.encoder, self.training.fit(inner), self.origin)


def split_table(data: LabelledTable, seed: int, test_size: float, shapes: Shapes) -> Split:
    """Both parts are encoded now, to find a bad cell before the fit."""
    if len(data.y) < 3:
        raise ValueError(f"{data.X.source} needs at least 3 rows with a target: one is held out.")
    train, test = _parted(data.roles, len(data.y), test_size, seed)
    rows, shown, roles = data.X[train], data.X[test], data.roles[train]
    encoder = TableEncoder(**data.encoder_settings)
    if shapes is None:
        encoder = averaging(encoder).fit(rows)
    else:
        encoder = curve_encoder(encoder, shapes).fit(rows, sample_weight=roles.weights)
    encoding, tally = encoding_of(encoder), Tally()
    if rows.matrix is None:
        job = f"Fitting {len(rows):,} rows of {encoding.width:,} features"
        require_memory(8 * _COPIES_IN_A_FIT * len(rows) * encoding.width, job)
    training = Encoded(encoding.encode(rows), data.y[train], roles)
    held_out = Encoded(encoding.encode(shown, tally), data.y[test], data.roles[test])
    notes = [*data.notes, *encoder.notes_, *describe_tally(tally, ", among the held-out rows")]
    if data.task == "classification":
        notes += _absent_classes(training.y, held_out.y)

    def repeats() -> float:
        keys = np.empty(len(data.y), np.uint64)
        keys[train], keys[test] = row_keys(training.X), row_keys(held_out.X)
        return repeats_in(data.X, data.roles.groups, keys, data.roles.exposure)

    return Split(
        task=data.task,
        origin=data.origin,
        rows=len(data.y),
        skipped=data.skipped,
        encoder=encoder,
        training=training,
        sample=training,
        shown=shown,
        shown_encoded=held_out,
        over_holdout=lambda function: [function(held_out)],
        repeats=repeats,
        notes=tuple(notes),
    )


def _parted(roles: Roles, n_rows: int, test_size: float, seed: int) -> tuple[Any, Any]:
    if not test_size:
        return np.arange(n_rows), np.arange(0)
    if roles.times is not None:
        held = roles.times > latest(roles.times, test_size)
        return np.flatnonzero(~held), np.flatnonzero(held)
    if roles.groups is not None:
        return split_groups(roles.groups, test_size, stream("split", seed))
    return split_rows(n_rows, test_size, stream("split", seed))


def _absent_classes(training: NDArray[Any], held_out: NDArray[Any]) -> list[str]:
    absent = listed(map(quoted, np.setdiff1d(held_out, training).tolist()))
    if len(np.unique(training)) < 2:
        raise ValueError(
            f"Every row of {absent} fell among the held-out rows, which leaves one class to "
            "learn from. Add rows of that class."
        )
    note = f"Every row of {absent} was held out, so only a --refit model can predict it."
    return [note] if absent else []
