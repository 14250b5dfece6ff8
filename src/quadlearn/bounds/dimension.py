"""The intrinsic dimension (effective rank) of a table's second moment."""

from typing import Any

import numpy as np
from scipy.sparse.linalg import svds

from quadlearn.bounds.samples import scaled_samples
from quadlearn.io.batches import batch_rows
from quadlearn.linalg.arrays import is_sparse, row_slices

_DENSE_EIGENVALUES = 2048


def intrinsic_dimension(X: Any) -> float:
    """Give ``tr(S) / ||S||_2`` for the second moment ``S = X'X / n``.

    It runs from 1, when one direction holds all the energy, to d, when all hold the same. The rows
    are not centred. Unless n is many times the result, it underestimates the population's value.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        When both n and d are over 2,048, the norm comes from an iterative solver.

    Examples
    --------
    >>> intrinsic_dimension([[2, 0], [0, 1]])
    1.25
    """
    X, _ = scaled_samples(X)
    tall = X if X.shape[0] >= X.shape[1] else X.T
    if not (X.count_nonzero() if is_sparse(X) else X.any()):
        raise ValueError("Every entry of X is 0, so it has no intrinsic dimension.")
    if tall.shape[1] > _DENSE_EIGENVALUES:
        X = X.astype(np.float64, copy=False)
        trace = (X * X).sum() if is_sparse(X) else np.linalg.norm(X) ** 2
        top = svds(X, k=1, return_singular_vectors=False, random_state=0)[0] ** 2
    else:
        blocks = (tall[rows].astype(float) for rows in row_slices(tall.shape[0], batch_rows(tall)))
        gram: Any = sum(block.T @ block for block in blocks)
        trace = gram.trace()
        top = np.linalg.eigvalsh(gram.toarray() if is_sparse(gram) else gram)[-1]
    return float(np.clip(trace / top, 1, tall.shape[1]))
