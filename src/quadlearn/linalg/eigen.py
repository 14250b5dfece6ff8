"""Eigenpairs of symmetric matrices that are given as factors or as products."""

from collections.abc import Callable

import numpy as np

from quadlearn.linalg.arrays import Floats


def diagonalise(vectors: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues and orthonormal eigenvectors (as rows) of `vectors' diag(values) vectors`."""
    basis, triangle = np.linalg.qr(vectors.T)
    eigenvalues, rotation = np.linalg.eigh((triangle * values) @ triangle.T)
    return eigenvalues, rotation.T @ basis.T


def orthonormalise(vectors: Floats, against: Floats) -> Floats:
    """An orthonormal basis of what `vectors` add to the orthonormal rows `against`."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors = vectors / np.where(lengths > 0, lengths, 1)
    noise = 100 * np.finfo(vectors.dtype).eps
    # The second round removes the rounding error that the first one magnifies.
    for _ in range(2):
        vectors = vectors - (vectors @ against.T) @ against
        variances, rotation = np.linalg.eigh(vectors @ vectors.T)
        keep = variances > noise
        vectors = (rotation[:, keep] / np.sqrt(variances[keep])).T @ vectors
    return vectors


Multiply = Callable[[list[Floats]], list[Floats]]
"""Multiplies one set of row vectors by each of several symmetric matrices, in one pass."""
