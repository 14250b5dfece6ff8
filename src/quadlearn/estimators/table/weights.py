"""The rows that a table model learns from: none of weight 0, and of Dask rows a sample."""

from typing import Any

import numpy as np

from quadlearn.estimators.inputs import check_weights
from quadlearn.io.cluster import is_dask, take_dask_rows
from quadlearn.io.decimals import settle_decimals
from quadlearn.io.frames import unsettled_table
from quadlearn.io.table import Table
from quadlearn.io.targets import in_own_type
from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.streams import stream

# The columns of Dask rows are inferred from a sample of about this many.
_DASK_SAMPLE = 200_000


def without_weightless(X: Any, weights: Any) -> Any:
    """Rows of weight 0 become copies of another, so that no cell of theirs can be an error."""
    if (
        weights is None
        or is_dask(X)
        or np.all(present := np.asarray(weights) != 0)
        or present.ndim != 1
    ):
        return X
    table = X if isinstance(X, Table) else unsettled_table(X)
    rows = table[np.where(present, np.arange(len(present)), present.argmax())]
    return rows if table is X else rows.matrix if rows.matrix is not None else settle_decimals(rows)


def without_weightless_targets(y: Any, weights: Any) -> Any:
    if weights is None or y is None or is_dask(y) or is_dask(weights):
        return y
    present = np.asarray(weights) != 0
    if present.all() or present.shape != (len(y),):
        return y
    rows = np.where(present, np.arange(len(present)), present.argmax())
    kept = y.iloc[rows].infer_objects() if hasattr(y, "iloc") else np.asarray(y)[rows]
    return in_own_type(kept.tolist() if getattr(kept, "dtype", None) == np.dtype(object) else kept)


def weighted_table(X: Any, sample_weight: Any) -> tuple[Table, Floats]:
    """The rows that have a weight, and their weights. Of Dask rows, a sample of those."""
    if is_dask(X):
        X, sample_weight = _sample(X, sample_weight)
    table = X if isinstance(X, Table) else unsettled_table(X)
    weights = _some_positive(sample_weight, len(table))
    rows = table if weights.all() else table[weights > 0]
    return rows if table is X else settle_decimals(rows), weights[weights > 0]


def _sample(X: Any, sample_weight: Any) -> tuple[Any, Floats]:
    drawn = []

    def choose(n_rows: int) -> Any:
        weights = _some_positive(
            sample_weight.compute() if is_dask(sample_weight) else sample_weight, n_rows
        )
        rows = np.sort(stream("knots").permutation(np.flatnonzero(weights))[:_DASK_SAMPLE])
        drawn.append(weights[rows])
        return rows

    return take_dask_rows(X, choose), drawn[0]


def _some_positive(sample_weight: Any, n_rows: int) -> Floats:
    if not (weights := check_weights(sample_weight, n_rows)).any():
        raise ValueError("sample_weight is all zero: at least one weight must be positive.")
    return weights
