"""Eigenpairs of symmetric matrices that are given as factors or as products."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.threads import parallel_map

Multiply = Callable[[list[Floats]], list[Floats]]
"""Multiplies one set of row vectors by each of several symmetric matrices, in one pass."""


def diagonalise(vectors: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues and orthonormal eigenvectors (as rows) of `vectors' diag(values) vectors`."""
    basis, triangle = np.linalg.qr(vectors.T)
    eigenvalues, rotation = np.linalg.eigh((triangle * values) @ triangle.T)
    return eigenvalues, rotation.T @ basis.T


def factorise(hessian: Floats, penalty: Floats, least_ridge: float) -> Floats:
    """The upper `R` whose `R'R` is the Hessian plus a diagonal penalty, in the Hessian's precision.

    Against rounding error, the diagonal grows by `least_ridge` of itself, or by more if need be.
    """
    cholesky = lapack.get_lapack_funcs("potrf", (hessian,))
    for ridge in np.geomspace(least_ridge, 100, 12):
        matrix = hessian.copy()
        np.fill_diagonal(matrix, np.diag(hessian) * (1 + ridge) + penalty)
        factor, failed = cholesky(matrix.T, overwrite_a=True)
        if not failed:
            return np.asarray(factor)
    raise np.linalg.LinAlgError("The Hessian is not finite.")


def inverse_factor(hessian: Floats, penalty: Floats, least_ridge: float) -> Floats:
    """`R^-1`, for the `R` of `factorise`."""
    invert = lapack.get_lapack_funcs("trtri", (hessian,))
    return np.asarray(invert(factorise(hessian, penalty, least_ridge), overwrite_c=True)[0])


def largest_norm(matrices: Sequence[Floats]) -> float:
    """The largest spectral norm among symmetric matrices."""
    return max(
        float(np.abs(values).max(initial=0))
        for values in parallel_map(np.linalg.eigvalsh, matrices)
    )


def orthonormalise(vectors: Floats, against: Floats) -> Floats:
    """An orthonormal basis of what `vectors` add to the orthonormal rows `against`."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors = vectors / np.where(lengths > 0, lengths, 1)
    # The second round removes the rounding error that the first one magnifies.
    for _ in range(2):
        vectors = vectors - (vectors @ against.T) @ against
        variances, rotation = np.linalg.eigh(vectors @ vectors.T)
        keep = variances > 1e-13
        vectors = (rotation[:, keep] / np.sqrt(variances[keep])).T @ vectors
    return vectors


@dataclass(frozen=True)
class Compression:
    """A symmetric matrix `G` projected on a subspace: `matrix = basis @ G @ basis.T`."""

    basis: Floats
    matrix: Floats


def block_lanczos(
    multiply: Multiply, known: list[Floats], starts: Sequence[Floats], steps: int
) -> list[Compression]:
    """Compress each matrix to the span of its `known` rows and of a Krylov space outside them.

    `known` must be orthonormal, and comes first in the basis. Eigenvalues of a compression lie
    inside the true spectrum, so its norm is an estimate from below.
    """
    sizes = [len(own) + steps * len(start) for own, start in zip(known, starts, strict=True)]
    bases = [np.empty((size, starts[0].shape[1])) for size in sizes]
    matrices = [np.zeros((size, size)) for size in sizes]
    filled = [0] * len(known)
    newest = known
    for step in range(steps + 1):
        images = multiply(newest)
        for k, (vectors, image) in enumerate(zip(newest, images, strict=True)):
            added = slice(filled[k], filled[k] + len(vectors))
            filled[k] = added.stop
            bases[k][added] = vectors
            matrices[k][added, : added.stop] = image @ bases[k][: added.stop].T
        if step < steps:
            pending = zip(images if step else starts, bases, filled, strict=True)
            newest = [orthonormalise(vectors, basis[:count]) for vectors, basis, count in pending]
    compressions = []
    for basis, matrix, count in zip(bases, matrices, filled, strict=True):
        lower = np.tril(matrix[:count, :count])
        compressions.append(Compression(basis[:count], lower + np.tril(lower, -1).T))
    return compressions
