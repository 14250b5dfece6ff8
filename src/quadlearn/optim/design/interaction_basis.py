"""The coordinates `z` of a GAM, as functions of the B-splines."""

import numpy as np

from quadlearn.columns.basis import Basis
from quadlearn.io.batches import Batch, read
from quadlearn.linalg.arrays import Array, Floats
from quadlearn.linalg.parts import Parts
from quadlearn.optim.design.rotated_basis import RotatedBasis, centred

_MOST_LEVEL_LINES = 100


def leading_modes(
    batches: Parts[Batch], basis: Basis, axes: RotatedBasis, gains: Floats, count: int
) -> Floats:
    """The `count` axes of largest variance, once each is multiplied by its gain."""
    return _principal(batches, basis, _leading(basis, axes, gains, count), whitening=0)


def line_modes(batches: Parts[Batch], basis: Basis, axes: RotatedBasis, allowed: Array) -> Floats:
    """The `allowed` numbers' clipped lines and categories' leading axes, half whitened."""
    places = np.arange(len(allowed))
    cyclic = np.isin(places, [j for j, spline in basis.splines.items() if spline.period])
    numeric = np.isin(places, list(basis.splines)) & ~cyclic
    lines = axes.lines[:, None] * (basis.owners[:, None] == np.flatnonzero(allowed & numeric))
    # Twice an even indicator has the unit variance of a line.
    gains = 2.0 * np.append(allowed & ~numeric, False)[axes.owners]
    # A cycle has no line, so its first two axes stand in.
    gains[np.append(cyclic, False)[axes.owners] & (axes.places > 1)] = 0
    levels = _leading(basis, axes, gains, _MOST_LEVEL_LINES)
    return _principal(batches, basis, np.c_[lines, levels], whitening=0.5)


def no_modes(basis: Basis) -> Floats:
    """One coordinate that is always 0, so that one solver also fits the curves alone."""
    return np.zeros((basis.size, 1))


def _leading(basis: Basis, axes: RotatedBasis, gains: Floats, count: int) -> Floats:
    variances = axes.variances * gains**2
    chosen = np.argsort(-variances, kind="stable")[: min(count, np.count_nonzero(variances))]
    modes, owners = axes.matrix[:, chosen].toarray() * gains[chosen], axes.owners[chosen]
    for j in np.unique(owners):
        own = basis.slices[j]
        modes[own, owners == j] = centred(modes[own, owners == j], axes.means[own])
    return np.asarray(modes)


def _principal(batches: Parts[Batch], basis: Basis, modes: Floats, whitening: float) -> Floats:
    """Rotated to principal axes, which changes no norm, and scaled to a mean `||z||^2` of 1."""
    if not modes.any():
        return no_modes(basis)
    modes = np.ascontiguousarray(modes)

    def moment(batch: Batch) -> tuple[float, Floats]:
        Z = (basis.matrix(read(batch.X)) @ modes) * np.sqrt(batch.weights)[:, None]
        return batch.weights.sum(), Z.T @ Z

    weight, sums = batches.reduce(moment)
    values, vectors = np.linalg.eigh(sums / weight)
    if not values[-1] > 1e-20:
        return no_modes(basis)
    kept = np.flatnonzero(values > 1e-8 * values[-1])[::-1]
    gains = values[kept] ** (-whitening / 2)
    principal: Floats = modes @ vectors[:, kept] * gains / np.sqrt(values[kept] @ gains**2)
    return principal
