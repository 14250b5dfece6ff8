"""Making a cell that no training row had score as the average of those that they had."""

from collections.abc import Iterable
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


def with_average_levels(model: Model, columns: Iterable[tuple[slice, Floats]]) -> Model:
    """For a plain model, whose encoder gives an unseen level the shares of the column's levels.

    That averages every term but the column's products with itself. A multiple of `x - x^2` makes up
    for those, and changes no row that has a level.
    """
    if model.features.degree != 2:
        return model
    combine, bends = (
        model.spectral.spread(model.spectral.values),
        np.zeros((len(model.offset), model.features.n_features)),
    )
    for own, shares in columns:
        loadings = model.folded.loadings[:, own]
        variances = (loadings - (loadings @ shares)[:, None]) ** 2 @ shares
        bends[:, own] = (combine @ variances / (shares @ (1 - shares)))[:, None]
    return replace(model, level_bends=bends) if bends.any() else model
