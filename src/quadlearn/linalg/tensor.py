"""Symmetric tensor powers, and symmetric matrices as vectors of the same length."""

from functools import lru_cache
from math import comb

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, Integers, is_foreign, like, namespace, transposed


def power_size(dimension: int, order: int) -> int:
    """The number of monomials of this order."""
    return comb(dimension + order - 1, order)


@lru_cache(maxsize=64)
def triangle(dimension: int) -> tuple[Integers, Integers, Floats]:
    """Rows and columns of the upper triangle, and the factors that keep the Frobenius norm."""
    first, second = np.triu_indices(dimension)
    return first, second, np.where(first == second, 1.0, np.sqrt(2.0))


def pair_products(Z: Array) -> Array:
    """The products `z_i z_j`, `i <= j`, of each row, of shape (pairs, m)."""
    columns = transposed(Z)
    p, n_rows = columns.shape
    if is_foreign(Z):
        return namespace(Z).concat([columns[i, :] * columns[i:, :] for i in range(p)])
    products, start = np.empty((power_size(p, 2), n_rows), Z.dtype), 0
    for i in range(p):
        np.multiply(columns[i], columns[i:], out=products[start : (start := start + p - i)])
    return products


def symmetric_square(Z: Array) -> Array:
    """The products `z_i z_j`, `i <= j`, of shape (m, pairs), scaled to have the norm `||z||^2`."""
    products = pair_products(Z)
    products *= like(triangle(Z.shape[1])[2][:, None], Z)
    return products.T


def pack(matrices: Floats) -> Floats:
    """Symmetric matrices (K, p, p) as vectors, so that `pack(A) @ symmetric_square(z) = z'Az`."""
    first, second, factors = triangle(matrices.shape[-1])
    return matrices[:, first, second] * factors


def unpack(vectors: Floats, dimension: int) -> Floats:
    """The inverse of `pack`."""
    first, second, factors = triangle(dimension)
    matrices = np.empty((len(vectors), dimension, dimension), vectors.dtype)
    matrices[:, first, second] = matrices[:, second, first] = vectors / factors
    return matrices
