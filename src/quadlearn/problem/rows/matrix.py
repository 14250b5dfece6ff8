"""Samples that are symmetric matrices."""

from dataclasses import dataclass

import numpy as np

from quadlearn.linalg.arrays import (
    Array,
    Floats,
    Integers,
    Precision,
    cast,
    like,
    namespace,
    take_rows,
    to_host,
)


@dataclass(frozen=True)
class _MatrixProjection:
    vectors: Array  # (r, p)
    images: Array  # (r, m, p): C_i u_j

    def forms(self) -> Array:
        return (self.images @ self.vectors[:, :, None])[:, :, 0]

    def adjoint_times(self, weights: Array) -> Array:
        return (weights[:, None, :] @ self.images)[:, 0, :]

    def cross_forms(self, first: Integers, second: Integers) -> Array:
        rank, n_samples, _ = self.images.shape
        every_pair = self.vectors @ self.images.mT
        flat = namespace(every_pair).reshape(every_pair, (rank * rank, n_samples))
        return take_rows(flat, first * rank + second)


@dataclass(frozen=True)
class MatrixRows:
    """Symmetric matrices `C` (m, p, p)."""

    C: Array

    def project(self, vectors: Floats) -> _MatrixProjection:
        xp = namespace(self.C)
        n_samples, p, _ = self.C.shape
        directions = like(vectors, self.C)
        images = directions @ xp.reshape(self.C, (-1, p)).T
        return _MatrixProjection(directions, xp.reshape(images, (len(vectors), n_samples, p)))

    def scores(self, coefficients: Floats) -> Array:
        return like(coefficients.reshape(len(coefficients), -1), self.C) @ self._flat().T

    def adjoint(self, weights: Array) -> Floats:
        return np.reshape(to_host(weights @ self._flat()), (-1, *self.C.shape[1:]))

    def squared_norms(self) -> Array:
        return namespace(self.C).sum(self.C * self.C, axis=(1, 2))

    def square_sum(self, weights: Array) -> Floats:
        square_sum: Floats = MatrixRows(self.C @ self.C).adjoint(weights[None, :])[0]
        return square_sum

    def diagonal(self, weights: Array) -> Array:
        return weights @ self._flat()[:, :: self.C.shape[1] + 1]

    def envelope(self) -> "MatrixRows":
        """`C^2 / ||C||_F`, which is `C` itself when `C = z z'`."""
        xp = namespace(self.C)
        norms = xp.sqrt(self.squared_norms()) + xp.finfo(self.C.dtype).smallest_normal
        return MatrixRows(self.C @ self.C / norms[:, None, None])

    def take(self, index: Integers) -> "MatrixRows":
        return MatrixRows(take_rows(self.C, index))

    def cast(self, precision: Precision) -> "MatrixRows":
        return MatrixRows(cast(self.C, precision))

    def _flat(self) -> Array:
        return namespace(self.C).reshape(self.C, (self.C.shape[0], -1))
