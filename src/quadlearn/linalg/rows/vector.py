"""Rows `z`, dense or sparse, as the samples `C = z z'`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse

from quadlearn.linalg.arrays import (
    Array,
    DenseOrSparse,
    Floats,
    Integers,
    like,
    namespace,
    take_rows,
    to_host,
    transposed,
)
from quadlearn.linalg.gram import weighted_grams
from quadlearn.linalg.tensor import pack, pair_products, triangle, unpack

# From this length, a dot product for each row is quicker than transposing the rows.
_LONG_ROW = 48


@dataclass(frozen=True)
class VectorProjection:
    rows: "VectorRows"
    inner: Array  # (r, m): u_j' z_i

    def forms(self) -> Array:
        return self.inner * self.inner

    def adjoint_times(self, weights: Array) -> Array:
        scaled: Array = self.inner * weights
        return scaled @ self.rows.Z

    def cross_forms(self, first: Integers, second: Integers) -> Array:
        products = take_rows(self.inner, first)
        products *= take_rows(self.inner, second)
        return products


@dataclass(frozen=True)
class VectorRows:
    """Dense rows `Z` (m, p), in any array library."""

    Z: Array

    def project(self, vectors: Floats) -> VectorProjection:
        return VectorProjection(self, like(vectors, self.Z) @ self.Z.T)

    def scores(self, coefficients: Floats) -> Array:
        xp = namespace(self.Z)
        n_outputs, p, _ = coefficients.shape
        if 2 * n_outputs >= p:  # Forming every z_i z_j is then cheaper than every A_k z.
            return like(pack(coefficients) * triangle(p)[2], self.Z) @ pair_products(self.Z)
        if p >= _LONG_ROW:
            return xp.stack([xp.vecdot(self.Z @ like(A, self.Z), self.Z) for A in coefficients])
        images = xp.reshape(self.project(coefficients.reshape(-1, p)).inner, (n_outputs, p, -1))
        images *= transposed(self.Z)
        return xp.sum(images, axis=1)

    def adjoint(self, weights: Array) -> Floats:
        return weighted_grams(self.Z, weights)

    def squared_lengths(self) -> Array:
        """`||z_i||^2`."""
        return namespace(self.Z).sum(self.Z * self.Z, axis=1)

    def squared_norms(self) -> Array:
        return self.squared_lengths() ** 2

    def square_sum(self, weights: Array) -> Floats:
        return self.adjoint((weights * self.squared_lengths())[None, :])[0, :]

    def diagonal(self, weights: Array) -> Array:
        squares: Array = self.Z * self.Z
        return weights @ squares

    def psd_surrogate(self) -> Self:
        return self

    def map(self, function: Callable[[Array], Array]) -> Self:
        return type(self)(function(self.Z))


@dataclass(frozen=True)
class PairedRows(VectorRows):
    """Short rows with their products `z_i z_j` precomputed, for many outputs to share."""

    pairs: Array  # (p (p + 1) / 2, m)

    def scores(self, coefficients: Floats) -> Array:
        return like(pack(coefficients) * triangle(self.Z.shape[1])[2], self.Z) @ self.pairs

    def adjoint(self, weights: Array) -> Floats:
        p = self.Z.shape[1]
        return unpack(to_host(weights @ self.pairs.T) * triangle(p)[2], p)

    def map(self, function: Callable[[Array], Array]) -> Any:
        return VectorRows(function(self.Z))


class SparseRows(VectorRows):
    """Rows in a SciPy CSR array. Every product costs in proportion to the stored entries."""

    Z: csr_array

    def scores(self, coefficients: Floats) -> Array:
        return np.stack([self.Z.multiply(self.Z @ A).sum(1) for A in like(coefficients, self.Z)])

    def adjoint(self, weights: Array) -> Floats:
        return np.stack([(self.Z.T.multiply(row) @ self.Z).toarray() for row in weights])

    def squared_lengths(self) -> Array:
        return np.asarray((self.Z * self.Z).sum(axis=1))


def vector_rows(Z: DenseOrSparse) -> VectorRows:
    """The layout that suits these rows."""
    return SparseRows(csr_array(Z)) if issparse(Z) else VectorRows(Z)
