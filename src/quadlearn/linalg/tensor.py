"""Symmetric tensor powers, and symmetric matrices as vectors of the same length."""

from functools import lru_cache
from math import comb

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, Integers, like, take_rows


def power_size(dimension: int, order: int) -> int:
    """The number of monomials of this order."""
    return comb(dimension + order - 1, order)


@lru_cache(maxsize=64)
def triangle(dimension: int) -> tuple[Integers, Integers, Floats]:
    """Rows and columns of the upper triangle, and the factors that keep the Frobenius norm."""
    first, second = np.triu_indices(dimension)
    return first, second, np.where(first == second, 1.0, np.sqrt(2.0))


def symmetric_square(Z: Array) -> Array:
    """The products `z_i z_j`, `i <= j`, of each row, scaled to have norm `||z||^2`."""
    first, second, factors = triangle(Z.shape[1])
    products = take_rows(Z.T, first)
    products *= take_rows(Z.T, second)
    products *= like(factors[:, None], Z)
    return products.T


def pack(matrices: Floats) -> Floats:
    """Symmetric matrices (K, p, p) as vectors, so that `pack(A) @ symmetric_square(z) = z'Az`."""
    first, second, factors = triangle(matrices.shape[-1])
    packed: Floats = matrices[:, first, second] * factors
    return packed


def unpack(vectors: Floats, dimension: int) -> Floats:
    """The inverse of `pack`."""
    first, second, factors = triangle(dimension)
    matrices = np.empty((len(vectors), dimension, dimension), vectors.dtype)
    matrices[:, first, second] = matrices[:, second, first] = vectors / factors
    return matrices
