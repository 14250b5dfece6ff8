"""The mean and spread of the training columns, which explanations take as origin and unit."""

import numpy as np
from scipy.sparse import csr_array, issparse

from quadlearn.io.batches import Batch, read
from quadlearn.linalg.arrays import Array, Floats, cast, like, namespace, take_rows, to_host
from quadlearn.linalg.parts import Parts
from quadlearn.model.moments import ColumnMoments

# A value this many spreads out is far, and matters if the others' spread is this much smaller.
_FAR, _SHRINKAGE = 4, 20
_SCREENED_ROWS = 200


def measure_columns(batches: Parts[Batch]) -> ColumnMoments:
    """One pass. A constant column gets its exact value and a spread of exactly zero."""
    weights, means, spreads, *ends = map(np.array, zip(*batches.reduce(_measure), strict=True))
    shares = weights / weights.sum()
    mean = means[0] + shares @ (means - means[0])
    roots = np.sqrt(shares)[:, None]
    spread = np.hypot.reduce(roots * np.hypot(spreads, means - mean), axis=0)
    if not ends:
        return ColumnMoments(mean, spread)
    return ColumnMoments(mean, spread, ends[0].min(axis=0), ends[1].max(axis=0))


def far_value(batches: Parts[Batch], columns: ColumnMoments) -> tuple[int, float, float] | None:
    """A dense column whose few far values are nearly all of its spread, if there is one.

    Gives the column, its farthest value, and how many times smaller its spread is without them.
    """
    units = np.where(columns.spread > 0, columns.spread, 1)

    def near(batch: Batch) -> list[tuple[int, float, float]]:
        if not isinstance(X := read(batch.X), np.ndarray):
            return []
        X, found = X if batch.weights.all() else X[batch.weights > 0], []
        if not len(X):
            return []
        # A few rows show that most columns have a spread of their own.
        few = (X[:: len(X) // _SCREENED_ROWS + 1] - columns.mean) / units
        few = np.where(np.abs(few) <= _FAR, few, np.median(few, axis=0))
        for j in np.flatnonzero((few.std(axis=0) < 3 / _SHRINKAGE) & (columns.spread > 0)):
            distances = (X[:, j] - columns.mean[j]) / units[j]
            rest = distances[np.abs(distances) <= _FAR]
            if 0 < len(rest) < len(X) and np.ptp(rest) > 0 and rest.std() < 1 / _SHRINKAGE:
                found.append((int(j), float(X[np.abs(distances).argmax(), j]), 1 / rest.std()))
        return found

    return max(batches.reduce(near), key=lambda found: found[2], default=None)


def _measure(batch: Batch) -> list[tuple[float | Floats, ...]]:
    X, used = read(batch.X), np.flatnonzero(batch.weights)
    if not len(used):
        return []
    if len(used) < len(batch.weights):
        X = take_rows(X, used)
    weight = float(batch.weights.sum())
    moments = _of_sparse if issparse(X) else _of_matrices if X.ndim == 3 else _of_dense
    return [(weight, *moments(cast(X, "float64"), batch.weights[used] / weight))]


def _of_dense(X: Array, shares: Floats) -> tuple[Floats, ...]:
    xp = namespace(X)
    low, high = to_host(xp.min(X, axis=0)), to_host(xp.max(X, axis=0))
    mean = np.clip(to_host(like(shares, X) @ X), low, high)
    # Dividing by the range first keeps squares of very large or small numbers finite.
    reach = np.maximum(np.maximum(high - mean, mean - low), 1e-300)
    squares = X - like(mean, X)
    squares /= like(reach, X)
    squares *= squares
    return mean, reach * np.sqrt(to_host(like(shares, X) @ squares)), low, high


def _of_sparse(X: csr_array, shares: Floats) -> tuple[Floats, Floats]:
    reach = np.maximum(abs(X).max(axis=0).toarray().ravel(), 1e-300)
    X = X.multiply(1 / reach).tocsr()
    mean, square = shares @ X, shares @ X.multiply(X)
    variance = square - mean**2
    return reach * mean, reach * np.sqrt(np.where(variance > 1e-12 * square, variance, 0))


def _of_matrices(C: Array, shares: Floats) -> tuple[Floats, Floats]:
    powers = shares @ to_host(namespace(C).linalg.diagonal(C))
    return np.zeros(len(powers)), np.sqrt(np.abs(powers))
