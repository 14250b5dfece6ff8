"""Checking and rescaling the rows passed to the complexity functions."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from quadlearn.linalg.arrays import DenseOrSparse, Floats, checked_numbers, is_sparse, to_host

# Eighth powers of numbers up to this size, and sums of them, fit in float64.
_SAFE_MAGNITUDE = 2.0**60


def scaled_samples(X: Any, *, matrices: bool = False) -> tuple[DenseOrSparse, float]:
    """Give finite floats of a safe size, and the power of two that they were divided by.

    Sparse rows stay sparse. With `matrices`, symmetric samples (n, d, d) pass too.
    """
    X = sparse.csr_array(X) if is_sparse(X) else np.asarray(to_host(X))
    if X.dtype.kind in "cmM":
        raise ValueError(f"X must hold real numbers, not {X.dtype}.")
    if X.dtype not in (np.float32, np.float64):
        try:
            X = X.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"X must hold numbers ({error}). TableEncoder encodes text.") from None
    square = matrices and X.ndim == 3 and X.shape[1] == X.shape[2]
    if not (X.ndim == 2 or square) or 0 in X.shape:
        shapes = "(n, d) or (n, d, d)" if matrices else "(n, d)"
        raise ValueError(f"X must have the shape {shapes} and not be empty, got {X.shape}.")
    extremes = np.array([X.min(), X.max()])
    checked_numbers(X if square else extremes)
    largest = float(np.abs(extremes).max())
    if largest == 0 or 1 / _SAFE_MAGNITUDE < largest < _SAFE_MAGNITUDE:
        return X, 1.0
    unit = 2.0 ** math.floor(math.log2(largest))
    return X.astype(np.float64) / unit, unit


def span_coordinates(X: DenseOrSparse) -> Floats:
    """Rotate n rows into n columns. Lengths and angles, and so every complexity, are kept."""
    X = X.astype(np.float64, copy=False)
    gram = X @ X.T
    values, vectors = np.linalg.eigh(gram.toarray() if is_sparse(gram) else gram)
    coordinates: Floats = vectors * np.sqrt(values.clip(0))
    return coordinates
