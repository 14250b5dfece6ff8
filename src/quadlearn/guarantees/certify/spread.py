"""Learning how large each row's error usually is. It sets intervals' widths, never their truth."""

import warnings
from typing import Any

import numpy as np

from quadlearn.columns.basis import Basis
from quadlearn.estimators.curved.models import QuadraticGAMRegressor
from quadlearn.estimators.curved.on_bases import RegressorOnBases
from quadlearn.linalg.arrays import Floats
from quadlearn.model.calibration import Spread

MOST_ROWS = 20_000
_FEWEST_ROWS = 100
_KNOTS = 16
# Wider rows, and categories of more levels, leave the prediction alone to tell the spread.
_MOST_COLUMNS = _MOST_LEVELS = 200
# Errors on training rows can be 0, and one wild error would set a whole curve.
_LEAST_ERROR, _LARGEST_ERROR = 0.1, 30.0


def learn_spread(predictions: Floats, y: Floats, rows: Any, basis: Basis | None) -> Spread | None:
    """Additive curves, fitted to the sizes of the training rows' errors under the gamma loss.

    `rows` are encoded: with a `basis`, they are positions among its hats.
    """
    errors = np.abs(y - predictions)
    usual = float(np.mean(errors.clip(max=np.quantile(errors, 0.99))))
    if len(y) < _FEWEST_ROWS or not 0 < usual < np.inf:
        return None
    curves = {-1: (_knots(predictions), False)}
    if isinstance(rows, np.ndarray) and rows.ndim == 2 and rows.shape[1] <= _MOST_COLUMNS:
        for j in range(rows.shape[1]):
            if basis is None:
                curves[j] = _knots(rows[:, j]), False
            elif j in basis.numeric:  # A missing cell has the position after the last knot.
                curves[j] = (
                    np.union1d(_knots(rows[:, j]), basis.sizes[j] - np.array([2.0, 1])),
                    False,
                )
            elif basis.sizes[j] <= _MOST_LEVELS:
                curves[j] = np.arange(basis.sizes[j], dtype=float), True
    own = Basis(
        np.array([len(knots) + 1 for knots, _ in curves.values()]),
        np.concatenate(
            [
                np.append(knots * (np.nan if levels else 1), np.nan)
                for knots, levels in curves.values()
            ]
        ),
    )
    positions = np.column_stack(
        [
            np.interp(predictions if j < 0 else rows[:, j], knots, np.arange(len(knots)))
            for j, (knots, _) in curves.items()
        ]
    )
    settings = QuadraticGAMRegressor(degree=1, loss="gamma", tol=1e-3)
    with warnings.catch_warnings(action="ignore"):
        sizes = (errors / usual).clip(max=_LARGEST_ERROR) + _LEAST_ERROR
        slopes = RegressorOnBases(settings, own).fit(positions, sizes)._model.slopes
    assert slopes is not None
    heights = tuple(slopes[0, hats][:-1] for hats in own.slices)
    return Spread(np.array(list(curves))[1:], tuple(knots for knots, _ in curves.values()), heights)


def _knots(values: Floats) -> Floats:
    ranks = np.linspace(0.002, 0.998, _KNOTS)
    return np.unique(np.quantile(values, ranks, method="nearest").astype(float))
