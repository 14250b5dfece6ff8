"""Checking the user's samples, wherever they live, and cutting them into chunks."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.validation import validate_data

from quadlearn.design.cluster import cluster_chunks, is_dask, outline
from quadlearn.design.design import Chunk, chunk_rows, is_on_disk, local_chunks, read
from quadlearn.linalg.arrays import Array, Floats, cast, is_foreign, namespace, row_slices, to_host
from quadlearn.linalg.parts import LocalParts, Parts

# Up to this many numbers, rows are sorted and equal ones merged.
_MERGED_NUMBERS = 20_000


@dataclass(frozen=True)
class Inputs:
    chunks: Parts[Chunk]
    n_rows: int
    n_features: int
    sparse: bool


def fit_inputs(
    estimator: BaseEstimator, X: Any, y: Any, sample_weight: Any, *, matrices: bool = False
) -> Inputs:
    """Checked chunks of training data. Records the number and names of the estimator's features."""
    if y is None and estimator.__sklearn_tags__().target_tags.required:
        name = type(estimator).__name__
        raise ValueError(
            f"This {name} estimator requires y to be passed, but the target y is None."
        )
    X = check_samples(estimator, X, reset=True, matrices=matrices)
    chunks: Parts[Chunk]
    if is_dask(X):
        chunks = cluster_chunks(X, y, sample_weight).expand(_checked_on_worker)
    else:
        y, weights = _targets(y, X.shape[0]), check_weights(sample_weight, X.shape[0])
        if not is_foreign(X) and max(X.size, X.shape[0]) <= _MERGED_NUMBERS:
            X, y, weights = _merged(X, y, weights)
        chunks = local_chunks(X, y, weights)
    n_rows, weight = chunks.reduce(lambda chunk: (len(chunk.y), float(chunk.weights.sum()))) or (
        0,
        0,
    )
    if not n_rows:
        raise ValueError("X has no rows.")
    if not weight:
        raise ValueError("sample_weight is all zero: at least one weight must be positive.")
    return Inputs(chunks, n_rows, X.shape[1], issparse(X))


def check_samples(
    estimator: BaseEstimator, X: Any, *, reset: bool, matrices: bool = False
) -> Array:
    """`X` as finite numbers of the right shape, left on its device, disk or cluster."""
    in_place = is_dask(X) or is_foreign(X) or is_on_disk(X)
    if not in_place and not matrices:
        X = validate_data(estimator, X, reset=reset, accept_sparse="csr", dtype=["f8", "f4"])
        return csr_array(X) if issparse(X) else X
    if not in_place:
        X = check_array(X, dtype=["f8", "f4"], allow_nd=True, ensure_2d=False, input_name="X")
    if X.ndim != 2 + matrices or (matrices and X.shape[1] != X.shape[2]):
        wanted = "(n_samples, d, d)" if matrices else "(n_samples, n_features)"
        raise ValueError(f"X must have the shape {wanted}; got {tuple(X.shape)}.")
    validate_data(estimator, outline(X) if is_dask(X) else X, reset=reset, skip_check_array=True)
    if not is_dask(X):
        if 0 in X.shape:
            raise ValueError(f"X is empty: its shape is {tuple(X.shape)}.")
        for rows in row_slices(X.shape[0], chunk_rows(X)):
            checked_values(read(X[rows, ...]))
    return X


def check_weights(sample_weight: Any, n_rows: int) -> Floats:
    """One finite, non-negative weight for each row."""
    if sample_weight is None:
        return np.ones(n_rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights: Floats = check_array(
        to_host(sample_weight), ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, but X has {n_rows} rows.")
    if weights.min() < 0:
        row = int(weights.argmin())
        raise ValueError(f"sample_weight must not be negative; row {row} has {weights[row]:g}.")
    return weights


def _targets(y: Any, n_rows: int) -> Any:
    if y is None:
        return np.zeros(n_rows)
    y = column_or_1d(to_host(y), warn=True)
    if len(y) != n_rows:
        raise ValueError(f"X and y have inconsistent numbers of samples: {n_rows} and {len(y)}.")
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        raise ValueError(f"Input y contains {'NaN' if np.isnan(y).any() else 'infinity'}.")
    if y.dtype == object and any(map(_is_missing, y)):
        raise ValueError("Input y contains a missing value (None or NaN).")
    return y


def _is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas' NA has no truth value.
        return True


def checked_values(X: Array) -> Array:
    """`X` itself, if it is real and finite, and symmetric where it holds matrices."""
    xp = namespace(X)
    if not xp.isdtype(X.dtype, ("real floating", "integral", "bool")):
        raise ValueError(f"X must hold real numbers; it has the type {X.dtype}.")
    if not xp.all(xp.isfinite(X if xp.isdtype(X.dtype, "real floating") else cast(X, "float32"))):
        raise ValueError(f"Input X contains {'NaN' if xp.any(xp.isnan(X)) else 'infinity'}.")
    if X.ndim == 3:
        C = cast(X, "float64")
        skew, size = xp.max(xp.abs(C - C.mT), axis=(1, 2)), xp.max(xp.abs(C), axis=(1, 2))
        if xp.any(skew > 1e-5 * size):
            raise ValueError("X holds a matrix that is not symmetric.")
    return X


def _checked_on_worker(chunk: Chunk) -> list[Chunk]:
    n_rows = chunk.X.shape[0]
    if not n_rows:
        return []
    checked_values(chunk.X)
    chunks: LocalParts[Chunk] = local_chunks(
        chunk.X, _targets(chunk.y, n_rows), check_weights(chunk.weights, n_rows)
    )
    return list(chunks.items)


def _merged(X: Array, y: Any, weights: Floats) -> tuple[Array, Any, Floats]:
    """Distinct rows in a fixed order, so that neither order nor repetition changes a small fit."""
    used = np.flatnonzero(weights)
    try:
        codes = np.unique(y[used], return_inverse=True)[1]
    except TypeError:  # Labels that cannot be sorted are refused later, by name.
        return X, y, weights
    if not len(used):
        return X, y, weights
    _, first, group = np.unique(_row_keys(X[used], codes), return_index=True, return_inverse=True)
    return X[used[first]], y[used[first]], np.bincount(group, weights[used]).astype(float)


def _row_keys(X: Array, codes: Any) -> Any:
    """Values that are equal where both the rows and their codes are."""
    if issparse(X):
        X.sum_duplicates()
        rows = zip(codes, pairwise(X.indptr), strict=True)
        keys = [np.r_[code, X.indices[a:b], X.data[a:b]].tobytes() for code, (a, b) in rows]
        return np.array(keys, object)
    table = np.ascontiguousarray(np.c_[X.reshape(len(X), -1), codes])
    return table.view(np.dtype((np.void, table.itemsize * table.shape[1]))).ravel()
