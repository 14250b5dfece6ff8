"""A 64-bit hash of each row, for finding duplicate rows."""

import numpy as np
from numpy.typing import NDArray

from quadlearn.linalg.arrays import Array, DenseOrSparse, Integers, is_sparse, row_slices

Keys = NDArray[np.uint64]
_BLOCK_NUMBERS = 2**18


def row_keys(X: DenseOrSparse, first_column: int = 0) -> Keys:
    """The sum of a hash of each non-zero entry and its column, so the keys of columns add up.

    Among a million distinct rows, two share a key about once in thirty million tables.
    """
    keys = np.zeros(X.shape[0], np.uint64)
    if is_sparse(X):
        entries = X.tocoo(copy=True)
        entries.sum_duplicates()
        np.add.at(keys, entries.row, _hashes(entries.data, first_column + entries.col))
        return keys
    width = int(np.prod(X.shape[1:]))
    for rows in row_slices(len(keys), _BLOCK_NUMBERS // max(width, 1)):
        block = X[rows].reshape(rows.stop - rows.start, width)
        keys[rows] = _hashes(block, first_column + np.arange(width)).sum(axis=1)
    return keys


def _hashes(values: Array, columns: Integers) -> Keys:
    if values.dtype.kind not in "biuf":
        texts = map(str, values.ravel().tolist())
        values = np.fromiter(map(hash, texts), np.int64, values.size).reshape(values.shape) | 1
    numbers = np.where(np.isnan(values), np.nan, values).astype(np.float64)
    bits = numbers.view(np.uint64)
    if values.dtype.kind in "iu":  # A float would merge whole numbers this large.
        bits = np.where(np.abs(numbers) < 2**53, bits, values.astype(np.uint64))
    hashes = _mixed(bits + _mixed(columns.astype(np.uint64) + 1))
    hashes[numbers == 0] = 0
    return hashes


def _mixed(bits: Keys) -> Keys:
    """The finaliser of the SplitMix64 generator."""
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return (bits ^ (bits >> 31)).astype(np.uint64, copy=False)
