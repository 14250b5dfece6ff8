"""The rows that a table model learns from: none of weight 0, and of Dask rows a sample."""

from typing import Any

import numpy as np

from quadlearn.io.cluster import as_array, is_dask
from quadlearn.io.decimals import settle_decimals
from quadlearn.io.frames import unsettled_table
from quadlearn.io.table import Table
from quadlearn.io.targets import in_own_type
from quadlearn.linalg.streams import stream

# The rules for Dask rows are learned from a sample of about this many.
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


def sample_of(X: Any, weights: Any) -> Any:
    """Some of the Dask rows that have a weight, in memory."""
    if not hasattr(X, "map_partitions"):
        X = as_array(X)
        present = np.arange(X.shape[0]) if weights is None else np.flatnonzero(np.asarray(weights))
        return X[np.sort(stream("knots").permutation(present)[:_DASK_SAMPLE])].compute()
    X = X[weights > 0] if hasattr(weights, "map_partitions") else X
    share = min(_DASK_SAMPLE / max(len(X), 1), 1.0)
    return X.sample(frac=share, random_state=int(stream("knots").integers(2**32))).compute()
