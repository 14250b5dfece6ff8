"""From the user's samples to the rows that solvers and bounds work on."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from quadlearn.linalg.arrays import Array, DenseOrSparse, Floats, Precision, cast, like, namespace
from quadlearn.linalg.rows import LinearRows, MatrixRows, PairRows, Rows, VectorRows, vector_rows
from quadlearn.linalg.tensor import power_size, symmetric_square
from quadlearn.linalg.whitening import LeadingAxes, Whitening


@dataclass(frozen=True)
class Space:
    """Where the coefficients live: symmetric p x p matrices, or vectors when `linear`.

    With `split`, they stand for rectangular matrices `M` of `split` rows (see `PairRows`).
    """

    dimension: int
    linear: bool = False
    split: int | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.dimension,) * (1 if self.linear else 2)

    @property
    def n_entries(self) -> int:
        """The number of free coefficients in one output."""
        return power_size(self.dimension, len(self.shape))

    @property
    def frobenius_scale(self) -> float:
        """`||A||_F / ||M||_F`: the symmetric form of a rectangular model is shorter than it."""
        return 1.0 if self.split is None else 0.5**0.5

    def restrict(self, array: Floats) -> Floats:
        """Zero, in place, the entries that a split space does not have."""
        if (split := self.split) is not None:
            array[:, :split, :split] = array[:, split:, split:] = 0
        return array

    def mirror(self, vectors: Floats) -> Floats:
        """In a split space, the directions whose forms are the negatives of these."""
        mirrored = vectors.copy()
        mirrored[:, self.split :] *= -1
        return mirrored


@dataclass(frozen=True)
class FeatureMap:
    """Whiten, append the constant 1 unless `homogeneous`, and lift to the degree.

    With `matrices`, samples are (d, d) and become `diag(T'CT, 1)`. A GAM has a `projection` of its
    features, of shape (d, p), in place of a whitening.
    """

    n_features: int
    whitening: Whitening | None = None
    homogeneous: bool = False
    degree: int = 2
    matrices: bool = False
    projection: Floats | None = None

    @property
    def width(self) -> int:
        """The length of `z`."""
        coordinates = self.n_features if self.whitening is None else self.whitening.width
        if self.projection is not None:
            coordinates = self.projection.shape[1]
        return coordinates + (not self.homogeneous)

    @property
    def space(self) -> Space:
        if self.degree <= 2:
            return Space(self.width, linear=self.degree == 1)
        squares = power_size(self.width, 2)
        return Space(squares) if self.degree == 4 else Space(self.width + squares, split=self.width)

    def rows(self, X: Array, precision: Precision = "float64") -> Rows:
        return self.lift(self.embed(X, precision))

    def embed(self, X: DenseOrSparse, precision: Precision = "float64") -> DenseOrSparse:
        """`z` for each row, (m, width); for matrices, (m, width, width)."""
        if self.matrices:
            return cast(self._embed_matrices(cast(X, "float64")), precision)
        Z = self.coordinates(X, precision)
        if self.homogeneous:
            return Z
        ones = like(np.ones((Z.shape[0], 1)), Z)
        if sparse.issparse(Z):
            return sparse.hstack([Z, sparse.csr_array(ones)], format="csr")
        return namespace(Z).concat([Z, ones], axis=1)

    def coordinates(self, X: Array, precision: Precision) -> Array:
        """`z` without its constant."""
        if self.projection is not None:
            return cast(X, precision) @ cast(self.projection, precision)
        return cast(X, precision) if self.whitening is None else self.whitening.apply(X, precision)

    @property
    def n_axes(self) -> int | None:
        """How many leading axes are kept, if the others are dropped."""
        return self.whitening.width if isinstance(self.whitening, LeadingAxes) else None

    def lift(self, Z: Array) -> Rows:
        """The samples of this degree, from the output of `embed`."""
        if self.matrices:
            return MatrixRows(Z)
        if self.degree == 1:
            return LinearRows(vector_rows(Z))
        if self.degree == 2:
            return vector_rows(Z)
        squares = symmetric_square(Z)
        return VectorRows(squares) if self.degree == 4 else PairRows(Z, squares)

    def _embed_matrices(self, C: Array) -> Array:
        # One product both whitens and pads with the zero row and column of the constant.
        transform = np.eye(self.n_features) if self.whitening is None else self.whitening.matrix
        transform = transform @ np.eye(transform.shape[1], self.width)
        corner = np.zeros((self.width, self.width))
        corner[-1, -1] = not self.homogeneous
        embedded: Array = like(transform.T, C) @ C @ like(transform, C) + like(corner, C)
        return embedded
