"""Rectangular samples `a b'`, made symmetric as `C = [[0, a b'], [b a', 0]]`.

A rectangular model `a' M b` is then `<A, C>` for `A = [[0, M/2], [M'/2, 0]]`, which has the same
nuclear norm as `M`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, Integers, like, namespace, take_rows, to_host
from quadlearn.linalg.gram import weighted_grams
from quadlearn.linalg.rows.vector import VectorRows


@dataclass(frozen=True)
class _PairProjection:
    rows: "PairRows"
    with_a: Array  # (r, m)
    with_b: Array

    def forms(self) -> Array:
        forms: Array = 2 * self.with_a * self.with_b
        return forms

    def adjoint_times(self, weights: Array) -> Array:
        halves = [(self.with_b * weights) @ self.rows.a, (self.with_a * weights) @ self.rows.b]
        return namespace(weights).concat(halves, axis=1)

    def cross_forms(self, first: Integers, second: Integers) -> Array:
        products: Array = take_rows(self.with_a, first) * take_rows(self.with_b, second)
        products += take_rows(self.with_a, second) * take_rows(self.with_b, first)
        return products


@dataclass(frozen=True)
class PairRows:
    """Rows `a` (m, p_a) and `b` (m, p_b); the dimension is `p_a + p_b`."""

    a: Array
    b: Array

    def project(self, vectors: Floats) -> _PairProjection:
        split, directions = self.a.shape[1], like(vectors, self.a)
        with_a, with_b = directions[:, :split] @ self.a.T, directions[:, split:] @ self.b.T
        return _PairProjection(self, with_a, with_b)

    def scores(self, coefficients: Floats) -> Array:
        split = self.a.shape[1]
        images = like(2 * coefficients[:, :split, split:], self.a) @ self.b.T
        return namespace(images).sum(images * self.a.T, axis=1)

    def adjoint(self, weights: Array) -> Floats:
        split, p = self.a.shape[1], self.a.shape[1] + self.b.shape[1]
        corner = to_host((weights[:, None, :] * self.a.T) @ self.b)
        adjoint = np.zeros((len(corner), p, p), corner.dtype)
        adjoint[:, :split, split:], adjoint[:, split:, :split] = corner, corner.mT
        return adjoint

    def squared_norms(self) -> Array:
        doubled: Array = 2 * VectorRows(self.a).squared_lengths()
        return doubled * VectorRows(self.b).squared_lengths()

    def square_sum(self, weights: Array) -> Floats:
        split, p = self.a.shape[1], self.a.shape[1] + self.b.shape[1]
        square_sum = np.zeros((p, p))
        for own, rows, other in ((np.s_[:split], self.a, self.b), (np.s_[split:], self.b, self.a)):
            scaled = weights * VectorRows(other).squared_lengths()
            square_sum[own, own] = weighted_grams(rows, scaled[None, :])[0]
        return square_sum

    def diagonal(self, weights: Array) -> Array:
        return like(np.zeros((weights.shape[0], self.a.shape[1] + self.b.shape[1])), weights)

    def psd_surrogate(self) -> VectorRows:
        return VectorRows(namespace(self.a).concat([self.a, self.b], axis=1))

    def map(self, function: Callable[[Array], Array]) -> "PairRows":
        return PairRows(function(self.a), function(self.b))
