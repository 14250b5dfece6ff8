"""The mean and spread of the training columns, which explanations take as origin and unit."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import issparse

from quadlearn.design.chunks import Chunk, read
from quadlearn.linalg.arrays import Array, Floats, cast, like, namespace, take_rows, to_host
from quadlearn.linalg.parts import Parts


@dataclass(frozen=True)
class ColumnMoments:
    """Weighted means and standard deviations, each of shape (d,).

    For matrix samples the mean is zero, and the spread is the root of the mean diagonal.
    """

    mean: Floats
    spread: Floats


def measure_columns(chunks: Parts[Chunk]) -> ColumnMoments:
    """One pass. A constant column gets its exact value and a spread of exactly zero."""
    weights, means, spreads = map(np.array, zip(*chunks.reduce(_measure), strict=True))
    shares = weights / weights.sum()
    mean = means[0] + shares @ (means - means[0])
    roots = np.sqrt(shares)[:, None]
    return ColumnMoments(mean, np.hypot.reduce(roots * np.hypot(spreads, means - mean), axis=0))


def _measure(chunk: Chunk) -> list[tuple[float, Floats, Floats]]:
    X, used = read(chunk.X), np.flatnonzero(chunk.weights)
    if not len(used):
        return []
    if len(used) < len(chunk.weights):
        X = take_rows(X, used)
    weight = float(chunk.weights.sum())
    moments = _of_sparse if issparse(X) else _of_matrices if X.ndim == 3 else _of_dense
    return [(weight, *moments(cast(X, "float64"), chunk.weights[used] / weight))]


def _of_dense(X: Array, shares: Floats) -> tuple[Floats, Floats]:
    xp = namespace(X)
    low, high = to_host(xp.min(X, axis=0)), to_host(xp.max(X, axis=0))
    mean = np.clip(to_host(like(shares, X) @ X), low, high)
    # Dividing by the range first keeps squares of very large or small numbers finite.
    reach = np.maximum(np.maximum(high - mean, mean - low), 1e-300)
    squares = X - like(mean, X)
    squares /= like(reach, X)
    squares *= squares
    return mean, reach * np.sqrt(to_host(like(shares, X) @ squares))


def _of_sparse(X: Array, shares: Floats) -> tuple[Floats, Floats]:
    reach = np.maximum(abs(X).max(axis=0).toarray().ravel(), 1e-300)
    X = X.multiply(1 / reach).tocsr()
    mean, square = shares @ X, shares @ X.multiply(X)
    variance = square - mean**2
    return reach * mean, reach * np.sqrt(np.where(variance > 1e-12 * square, variance, 0))


def _of_matrices(C: Array, shares: Floats) -> tuple[Floats, Floats]:
    powers = shares @ to_host(namespace(C).linalg.diagonal(C))
    return np.zeros(len(powers)), np.sqrt(np.abs(powers))
