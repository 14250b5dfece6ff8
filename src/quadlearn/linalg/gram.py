"""Weighted Gram matrices, `sum_i w_i z_i z_i'`."""

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, like, namespace, take_rows, to_host

# Below this many columns, one fused product beats gathering rows for a symmetric update.
_FUSED_COLUMNS = 48


def weighted_grams(Z: Array, weights: Array) -> Floats:
    """One Gram matrix of the rows `Z` (m, p) for each row of `weights` (K, m), on the host."""
    xp = namespace(Z)
    n_rows, p = Z.shape
    if p <= _FUSED_COLUMNS:
        scaled = xp.reshape(weights[:, None, :] * Z.T[None, :, :], (-1, n_rows))
        return np.reshape(to_host(scaled @ Z), (-1, p, p))
    host_weights = to_host(weights)
    grams = np.zeros((len(host_weights), p, p), host_weights.dtype)
    for gram, row_weights in zip(grams, host_weights, strict=True):
        # X'X with one array on both sides is half the work, and rows of weight zero cost nothing.
        for sign, accumulate in ((1, np.add), (-1, np.subtract)):
            index = np.flatnonzero(sign * row_weights > 0)
            if len(index):
                chosen = take_rows(Z, index)
                chosen *= like(np.sqrt(sign * row_weights[index, None]), Z)
                accumulate(gram, to_host(chosen.T @ chosen), out=gram)
    return grams
