"""Rows `z` of a linear model, where `C` is `z` itself and the coefficients are (K, p)."""

from collections.abc import Callable
from dataclasses import dataclass

from quadlearn.linalg.arrays import Array, Floats, Integers, take_rows, to_host
from quadlearn.linalg.rows.vector import VectorProjection, VectorRows


class _LinearProjection(VectorProjection):
    def forms(self) -> Array:
        return self.inner

    def cross_forms(self, first: Integers, second: Integers) -> Array:
        return take_rows(self.inner, first)


@dataclass(frozen=True)
class LinearRows:
    """Here `forms` gives `u'z` in place of `u'Cu`, and `adjoint` returns (K, p)."""

    vectors: VectorRows

    def project(self, vectors: Floats) -> VectorProjection:
        return _LinearProjection(self.vectors, self.scores(vectors))

    def scores(self, coefficients: Floats) -> Array:
        return self.vectors.project(coefficients).inner

    def adjoint(self, weights: Array) -> Floats:
        adjoint: Floats = to_host(weights @ self.vectors.Z)
        return adjoint

    def squared_norms(self) -> Array:
        return self.vectors.squared_lengths()

    def square_sum(self, weights: Array) -> Floats:
        return self.vectors.adjoint(weights[None, :])[0, :]

    def diagonal(self, weights: Array) -> Array:
        return self.adjoint(weights)

    def psd_surrogate(self) -> VectorRows:
        return self.vectors

    def map(self, function: Callable[[Array], Array]) -> "LinearRows":
        return LinearRows(self.vectors.map(function))
