"""The second moments that `diagnose` needs, at the cost of about five products ``X'X``."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from quadlearn.bounds.closed_form import Variance
from quadlearn.bounds.norm_ball import variance_of
from quadlearn.bounds.samples import span_coordinates
from quadlearn.io.batches import BATCH_NUMBERS
from quadlearn.linalg.arrays import DenseOrSparse, Floats, Precision, is_sparse, row_slices
from quadlearn.linalg.parts import total
from quadlearn.linalg.rows import VectorRows
from quadlearn.linalg.whitening import Whitening

# Smaller tables take no time in float64.
_FLOAT32_COST = 1e9
_FLOAT32_RANGE = 1e4


@dataclass(frozen=True)
class Eigenpairs:
    """A second moment's eigenvalues, largest first, and its eigenvectors as rows."""

    values: Floats
    vectors: Floats


@dataclass(frozen=True)
class RowMoments:
    """Each preprocessed row's ``||z||^2``, and the matrix variance of the samples ``zz'``."""

    squared_lengths: Floats
    variance: Variance


@dataclass(frozen=True)
class Moments:
    """Moments of the rows `X` (n, d), read in blocks. Wide rows never get a d x d matrix."""

    X: DenseOrSparse

    @cached_property
    def mean(self) -> Floats:
        mean = total(block.sum(axis=0, dtype=np.float64) for block in self._blocks())
        low, high = self._extremes
        # A constant column's mean must be exact, or rounding would give it a variance.
        return np.where(low == high, low, mean / self.X.shape[0])

    @cached_property
    def scale(self) -> Floats:
        """One over each column's standard deviation, or 1 for a constant column."""
        variances = self._centered().var(axis=0) if self._is_wide else self._covariance.diagonal()
        varies = np.sqrt(variances) > 4 * np.finfo(float).eps * np.abs(self.mean)
        return 1 / np.sqrt(np.where(varies, variances, 1))

    @cached_property
    def raw(self) -> Eigenpairs:
        return self._eigenpairs(self.mean, np.ones_like(self.mean))

    @cached_property
    def centered(self) -> Eigenpairs:
        return self._eigenpairs(np.zeros_like(self.mean), np.ones_like(self.mean))

    @cached_property
    def standardized(self) -> Eigenpairs:
        return self._eigenpairs(np.zeros_like(self.mean), self.scale)

    def whitening(self, strength: float, ridge: float) -> Whitening:
        pairs = self.standardized
        return Whitening.from_spectrum(
            self.mean, self.scale, pairs.values, pairs.vectors, strength, ridge
        )

    def rows(self, whitening: Whitening | None) -> Iterator[Floats]:
        """The rows in blocks, whitened or as given."""
        for block in self._blocks():
            if whitening is None:
                yield block.astype(self._precision, copy=False)
            else:
                yield whitening.apply(block, self._precision)

    def row_moments(self, whitening: Whitening | None) -> RowMoments:
        blocks = self.rows(whitening)
        if self._is_wide:
            blocks = iter([span_coordinates(np.concatenate(list(blocks)))])
        lengths, V = total(map(_row_sums, blocks))
        return RowMoments(np.concatenate(lengths), variance_of(V / self.X.shape[0] ** 2))

    def project(self, direction: Floats) -> Floats:
        vector = direction.astype(self._precision)
        return np.concatenate([block @ vector for block in self.rows(None)], dtype=np.float64)

    @property
    def _is_wide(self) -> bool:
        return bool(self.X.shape[1] > self.X.shape[0])

    @cached_property
    def _extremes(self) -> tuple[Floats, Floats]:
        ends = np.array([(block.min(axis=0), block.max(axis=0)) for block in self._blocks()])
        return ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)

    @cached_property
    def _precision(self) -> Precision:
        """Large float32 tables stay float32, unless fourth powers could leave its range."""
        n, d = self.X.shape
        low, high = self._extremes
        is_large = n * d * d > _FLOAT32_COST and not self._is_wide
        is_tame = np.abs([low, high]).max() < _FLOAT32_RANGE and np.all(
            (high == low) | (high - low > 1 / _FLOAT32_RANGE)
        )
        return "float32" if self.X.dtype == np.float32 and is_large and is_tame else "float64"

    @cached_property
    def _covariance(self) -> Floats:
        mean = self.mean.astype(self._precision)
        centered = (block - mean for block in self.rows(None))
        covariance: Floats = total(block.T @ block for block in centered) / self.X.shape[0]
        return covariance

    def _centered(self) -> Floats:
        return np.concatenate([block - self.mean for block in self.rows(None)])

    def _eigenpairs(self, mean: Floats, scale: Floats) -> Eigenpairs:
        """Diagonalise the second moment of the rows, shifted to this mean and then scaled."""
        if self._is_wide:
            _, singular, vectors = np.linalg.svd((self._centered() + mean) * scale, False)
            return Eigenpairs(singular**2 / self.X.shape[0], vectors)
        moment = (self._covariance + np.outer(mean, mean)) * np.outer(scale, scale)
        values, columns = np.linalg.eigh(moment)
        return Eigenpairs(values[::-1].clip(0), np.ascontiguousarray(columns.T[::-1]))

    def _blocks(self) -> Iterator[Floats]:
        most = max(64, BATCH_NUMBERS // self.X.shape[1])
        for rows in row_slices(self.X.shape[0], most):
            yield self.X[rows].toarray() if is_sparse(self.X) else self.X[rows]


def _row_sums(block: Floats) -> tuple[list[Floats], Floats]:
    lengths = np.einsum("ij,ij->i", block, block)
    return [lengths], VectorRows(block).adjoint(lengths[None, :])[0]
