"""The affine map that centres, scales and partly decorrelates rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from quadlearn.linalg.arrays import Array, DenseOrSparse, Floats, Precision, cast, is_sparse, like


@dataclass(frozen=True)
class Whitening:
    """`x -> ((x - mean) * scale) @ M`, for the symmetric `M = basis' diag(gains) basis`.

    `basis` (k, d) has orthonormal rows. Outside their span `M` is the identity, so a table with
    few rows and many columns needs no d x d matrix, and an empty basis only scales.
    """

    mean: Floats
    scale: Floats
    basis: Floats
    gains: Floats

    @classmethod
    def scaling(cls, mean: Floats, scale: Floats) -> "Whitening":
        return cls(mean, scale, np.empty((0, len(mean))), np.empty(0))

    @classmethod
    def from_spectrum(
        cls,
        mean: Floats,
        scale: Floats,
        variances: Floats,
        basis: Floats,
        strength: float,
        ridge: float,
    ) -> "Whitening":
        """Multiply by `(C + ridge * mean eigenvalue)^(-strength/2)`, to a mean squared norm of d.

        `variances` and `basis` are the eigenpairs of `C`, the second moment of the scaled rows.
        """
        d = len(mean)
        variances = variances.clip(0)
        if not variances.any():
            return cls.scaling(mean, scale)
        # Eigenvalues under the rounding error of the largest are noise, even with no ridge.
        floor = max(ridge * variances.sum() / d, d * np.finfo(float).eps * variances.max())
        gains = (1 + variances / floor) ** (-strength / 2)
        if len(basis) == d:
            gains /= gains.min()
        return cls(mean, scale * np.sqrt(d / (variances @ gains**2)), basis, gains)

    @property
    def width(self) -> int:
        """The number of coordinates that a row becomes."""
        return len(self.mean)

    @cached_property
    def matrix(self) -> Floats:
        """The (d, width) matrix `T` with `apply(X) = (X - mean) @ T`."""
        return self._mix(np.diag(self.scale))

    def apply(self, X: DenseOrSparse, precision: Precision = "float64") -> DenseOrSparse:
        """The mapped rows. Centring is always in float64, so a far origin costs no digits."""
        X = cast(X, "float64")
        if is_sparse(X):
            if self.mean.any() or len(self.basis):
                raise ValueError(
                    "This whitening was fitted on dense rows and would make sparse rows dense. "
                    "Pass dense rows, or fit on sparse ones."
                )
            return cast(X.multiply(self.scale).tocsr(), precision)
        X = X - like(self.mean, X)
        X *= like(self.scale, X)
        return self._mix(cast(X, precision))

    def fold(self, vectors: Floats) -> Floats:
        """Express directions `V` in the original columns: `apply(X) V' = (X - mean) F'`."""
        return self._mix(vectors) * self.scale

    def unfold(self, loadings: Floats) -> Floats:
        """The inverse of `fold`, less any part that these coordinates cannot express."""
        return replace(self, gains=1 / self.gains)._mix(
            loadings / np.where(self.scale, self.scale, np.inf)
        )

    def by_column(self, vectors: Floats) -> Floats:
        """Directions (r, width), turned so that each coordinate is one whitened column's."""
        return vectors

    @cached_property
    def _mixing_matrix(self) -> Floats:
        return (self.basis.T * self.gains) @ self.basis

    def _mix(self, X: Array) -> Array:
        if not len(self.basis):
            return X
        if len(self.basis) == len(self.mean):
            return X @ like(self._mixing_matrix, X)
        basis = like(self.basis, X)
        mixed: Array = X + ((X @ basis.T) * like(self.gains - 1, X)) @ basis
        return mixed


@dataclass(frozen=True)
class LeadingAxes(Whitening):
    """`M = basis' diag(gains)`: a coordinate for each of the `basis`' axes, and no others."""

    @classmethod
    def of(cls, whole: Whitening, variances: Floats, count: int) -> "LeadingAxes":
        """The `count` axes of `whole` with the most variance, at a mean squared norm of `count`."""
        rank = np.count_nonzero(variances > 1e-12 * variances.max())
        order = np.argsort(-variances, kind="stable")[: min(count, rank)]
        basis, gains = whole.basis[order], whole.gains[order]
        largest = np.take_along_axis(basis, np.abs(basis).argmax(axis=1)[:, None], axis=1)
        squares = variances.clip(0) * whole.gains**2
        kept = squares[order].sum() / squares.sum() * whole.width
        gains = gains * np.sqrt(len(order) / kept)
        return cls(whole.mean, whole.scale, basis * np.sign(largest), gains)

    @property
    def width(self) -> int:
        return len(self.basis)

    def fold(self, vectors: Floats) -> Floats:
        return self.by_column(vectors * self.gains) * self.scale

    def by_column(self, vectors: Floats) -> Floats:
        return vectors @ self.basis

    def _mix(self, X: Array) -> Array:
        return X @ like(self.basis.T * self.gains, X)


def axes_holding(share: float, variances: Floats) -> int:
    """How many of the leading axes hold this share of the variance."""
    held = np.cumsum(np.sort(variances.clip(0))[::-1])
    return int(np.searchsorted(held, share * held[-1])) + 1
