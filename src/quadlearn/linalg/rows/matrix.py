"""Samples that are symmetric matrices."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, Integers, like, namespace, to_host


@dataclass(frozen=True)
class _MatrixProjection:
    rows: "MatrixRows"
    vectors: Floats  # (r, p)

    def forms(self) -> Array:
        return self.rows.scores(self.vectors[:, :, None] * self.vectors[:, None, :])

    def adjoint_times(self, weights: Array) -> Array:
        images = self.rows.adjoint(weights) @ self.vectors[:, :, None]
        return like(images[:, :, 0], weights)

    def cross_forms(self, first: Integers, second: Integers) -> Array:
        return self.rows.scores(self.vectors[first, :, None] * self.vectors[second, None, :])


@dataclass(frozen=True)
class MatrixRows:
    """Symmetric matrices `C` (m, p, p)."""

    C: Array

    def project(self, vectors: Floats) -> _MatrixProjection:
        return _MatrixProjection(self, vectors)

    def scores(self, coefficients: Floats) -> Array:
        return like(coefficients.reshape(-1, self.C.shape[1] ** 2), self.C) @ self._flat().T

    def adjoint(self, weights: Array) -> Floats:
        return np.reshape(to_host(weights @ self._flat()), (-1, *self.C.shape[1:]))

    def squared_norms(self) -> Array:
        return namespace(self.C).sum(self.C * self.C, axis=(1, 2))

    def square_sum(self, weights: Array) -> Floats:
        return MatrixRows(self.C @ self.C).adjoint(weights[None, :])[0, :]

    def diagonal(self, weights: Array) -> Array:
        return weights @ self._flat()[:, :: self.C.shape[1] + 1]

    def psd_surrogate(self) -> "MatrixRows":
        """`C^2 / ||C||_F`, which is `C` itself when `C = z z'`."""
        xp = namespace(self.C)
        norms = xp.sqrt(self.squared_norms()) + xp.finfo(self.C.dtype).smallest_normal
        return MatrixRows(self.C @ self.C / norms[:, None, None])

    def map(self, function: Callable[[Array], Array]) -> "MatrixRows":
        return MatrixRows(function(self.C))

    def _flat(self) -> Array:
        return namespace(self.C).reshape(self.C, (self.C.shape[0], -1))
