"""The affine map that centres, scales and partly decorrelates rows."""

from dataclasses import dataclass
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

    @cached_property
    def matrix(self) -> Floats:
        """The (d, d) matrix `T` with `apply(X) = (X - mean) @ T`."""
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
        """Express directions `V` (r, d) in the original columns: `apply(X) V' = (X - mean) F'`."""
        return self._mix(vectors) * self.scale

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
