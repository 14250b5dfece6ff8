"""Weighted Gram matrices, `sum_i w_i z_i z_i'`."""

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, like, namespace, take_rows, to_host, transposed
from quadlearn.linalg.tensor import pair_products, triangle, unpack

# Below this many columns, one fused product beats gathering rows for a symmetric update.
_FUSED_COLUMNS = 24
_NEGLIGIBLE = 0.01


def weighted_grams(Z: Array, weights: Array) -> Floats:
    """One Gram matrix of the rows `Z` (m, p) for each row of `weights` (K, m), on the host."""
    xp = namespace(Z)
    n_rows, p = Z.shape
    if p <= _FUSED_COLUMNS and 2 * weights.shape[0] >= p:
        return unpack(to_host(weights @ pair_products(Z).T) * triangle(p)[2], p)
    if p <= _FUSED_COLUMNS:
        scaled = xp.reshape(weights[:, None, :] * transposed(Z), (-1, n_rows))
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


def row_grams(features: Floats, weights: Floats) -> Floats:
    """The same for `features` (p, m) on the host, leaving out rows of negligible weight."""
    grams = np.empty((len(weights), len(features), len(features)), features.dtype)
    for gram, own in zip(grams, weights, strict=True):
        kept = own > _NEGLIGIBLE * own.mean()
        if not np.ptp(own):
            np.multiply(features @ features.T, own[0], out=gram, casting="unsafe")
            continue
        if kept.mean() > 0.8:
            scaled = features * np.sqrt(own).astype(features.dtype)
        else:
            scaled = features.compress(kept, axis=1)
            scaled *= np.sqrt(own[kept]).astype(features.dtype)
        np.matmul(scaled, scaled.T, out=gram)
    return grams


def thinned(weights: Array, keep: float, sizes: Array | None = None) -> Array:
    """Zero all but about `keep` in each row of weights (K, m), and rescale to stay unbiased.

    Systematic sampling keeps a weight with a chance in proportion to it, times its row's size.
    """
    if keep >= weights.shape[1]:
        return weights
    host = to_host(weights)
    importance = np.abs(host) if sizes is None else np.abs(host) * to_host(sizes)
    total = importance.sum(axis=1, keepdims=True, dtype=np.float64) + 1e-300
    chances = np.minimum(importance * (keep / total), 1)
    chosen = np.diff(np.floor(np.cumsum(chances, axis=1) + 0.5), prepend=0) > 0
    return like(np.divide(host, chances, out=np.zeros(host.shape), where=chosen), weights)
