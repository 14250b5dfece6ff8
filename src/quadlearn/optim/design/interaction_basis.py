"""The coordinates `z` of a GAM's low-rank block, as coefficients (D, p) on the columns' basis."""

import numpy as np

from quadlearn.io.batches import Batch, read
from quadlearn.linalg.arrays import Array, Floats
from quadlearn.linalg.parts import Parts
from quadlearn.optim.design.rotated_basis import RotatedBasis

_MOST_LEVEL_LINES, _MOST_SMOOTH = 100, 160


def smooth_coordinates(batches: Parts[Batch], rotated: RotatedBasis, gains: Floats) -> Floats:
    """The functions of largest variance, once each is multiplied by its column's gain."""
    leading = _leading(rotated, np.append(gains, 0)[rotated.owners], _MOST_SMOOTH)
    return _principal(batches, rotated, leading, whitening=0)


def line_coordinates(batches: Parts[Batch], rotated: RotatedBasis, allowed: Array) -> Floats:
    """The `allowed` numbers' clipped lines and categories' leading functions, half whitened."""
    places, basis, owners = np.arange(len(allowed)), rotated.basis, rotated.owners
    cyclic = np.isin(places, [j for j, axis in basis.axes.items() if axis.period])
    numeric = np.isin(places, list(basis.axes)) & ~cyclic
    lines = rotated.lines[:, None] * (basis.owners[:, None] == np.flatnonzero(allowed & numeric))
    # Twice an even indicator has the unit variance of a line.
    gains = 2.0 * np.append(allowed & ~numeric, False)[owners]
    # A cycle has no line, so its first two functions stand in.
    gains[cyclic[owners] & (np.arange(len(owners)) > rotated.starts[owners] + 1)] = 0
    levels = _leading(rotated, gains, _MOST_LEVEL_LINES)
    return _principal(batches, rotated, np.c_[lines, levels], whitening=0.5)


def _leading(rotated: RotatedBasis, gains: Floats, count: int) -> Floats:
    variances = (rotated.variances * gains**2)[: rotated.starts[-1]]
    chosen = np.argsort(-variances, kind="stable")[: min(count, np.count_nonzero(variances))]
    return rotated.matrix(chosen) * gains[chosen]


def _principal(
    batches: Parts[Batch], rotated: RotatedBasis, raw: Floats, whitening: float
) -> Floats:
    """Rotated to principal axes, which changes no norm, and scaled to a mean `||z||^2` of 1."""
    basis, raw = rotated.basis, np.ascontiguousarray(raw)

    def moment(batch: Batch) -> tuple[float, Floats]:
        Z = (basis.matrix(read(batch.X)) @ raw) * np.sqrt(batch.weights)[:, None]
        return batch.weights.sum(), Z.T @ Z

    weight, sums = batches.reduce(moment)
    values, vectors = np.linalg.eigh(sums / weight)
    kept = np.flatnonzero(values > 1e-8 * values.max(initial=1e-12))[::-1]
    gains = values[kept] ** (-whitening / 2)
    principal: Floats = raw @ vectors[:, kept] * gains / (np.sqrt(values[kept] @ gains**2) or 1)
    return principal
