"""Features that are products of a few functions, multiplied by weights without being formed."""

import numpy as np

from quadlearn.linalg.arrays import Floats, Integers


def multiplied(values: Floats, factors: Integers) -> Floats:
    """The features (F, n). Row 0 of `values` is the constant 1, which pads `factors`."""
    products = values[factors[:, 0]]
    for own in factors.T[1:]:
        if own.all():
            products *= values[own]
        elif len(some := np.flatnonzero(own)):
            products[some] *= values[own[some]]
    return products


class Products:
    """Each row of `factors` names two or more rows of `values` (p, n), and is padded with zeros.

    Features that differ only in their last factor share a row of one matrix product.
    """

    def __init__(self, factors: Integers) -> None:
        self.size, self._groups = len(factors), []
        orders, base = np.count_nonzero(factors, axis=1), factors.max(initial=0) + 1
        for order in np.unique(orders):
            own = np.flatnonzero(orders == order)
            heads = factors[own, : order - 1]
            keys = heads @ base ** np.arange(order - 1)
            _, first, rows = np.unique(keys, return_index=True, return_inverse=True)
            lasts, columns = np.unique(factors[own, order - 1], return_inverse=True)
            self._groups.append((own, heads[first], lasts, rows, columns))

    def scores(self, values: Floats, weights: Floats) -> Floats:
        """`weights.T @ features`, of shape (K, n), for weights (F, K)."""
        scores = np.zeros((weights.shape[1], values.shape[1]))
        for own, heads, lasts, rows, columns in self._groups:
            left, right = multiplied(values, heads), values[lasts]
            matrix = np.zeros((len(heads), len(lasts)), values.dtype)
            for out, entries in zip(scores, weights[own].T, strict=True):
                matrix[rows, columns] = entries
                out += np.einsum("ij,ij->j", matrix @ right, left)
        return scores

    def adjoint(self, values: Floats, by_row: Floats) -> Floats:
        """`features @ by_row.T`, of shape (F, K), for numbers (K, n)."""
        sums = np.empty((self.size, len(by_row)))
        for own, heads, lasts, rows, columns in self._groups:
            left, right = multiplied(values, heads), values[lasts]
            for k, numbers in enumerate(by_row.astype(values.dtype)):
                sums[own, k] = (left @ (right * numbers).T)[rows, columns]
        return sums
