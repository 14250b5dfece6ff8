"""Giving a model its curves, so that a cell that no training row had scores as the average."""

from dataclasses import replace

import numpy as np

from quadlearn.linalg.arrays import Floats
from quadlearn.model.model import Model


def with_curves(model: Model, slopes: Floats) -> Model:
    """A column's last hat, if no row has it, gets the mean score of the column's other hats.

    Its modes are zero, which is their mean, so products with other columns average out. Its slope
    takes the mean of the rest: the column's curve and, at degree 2, its products with itself.
    """
    curves, spectral, slopes = model.features.curves, model.spectral, slopes.copy()
    assert curves is not None
    assert model.columns is not None
    means, combine = model.columns.mean, spectral.spread(spectral.values)
    for own in curves.basis.slices:
        if not means[own][-1]:
            slopes[:, own.stop - 1] = slopes[:, own] @ means[own]
            if model.features.degree == 2:
                used = np.flatnonzero(curves.modes[own].any(axis=0))
                forms = (spectral.vectors[:, used] @ curves.modes[own][:, used].T) ** 2
                slopes[:, own.stop - 1] += combine @ forms @ means[own]
    return replace(model, slopes=slopes)
