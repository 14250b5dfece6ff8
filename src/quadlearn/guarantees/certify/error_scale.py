"""Learning how large each row's error usually is. It sets intervals' widths, never their truth."""

import warnings
from typing import Any

import numpy as np

from quadlearn.columns.categorical import Categorical
from quadlearn.columns.column import Column
from quadlearn.columns.numeric import Spline
from quadlearn.columns.schema import Schema
from quadlearn.estimators.gam.estimators import QuadraticGAMRegressor
from quadlearn.io.batches import Batch
from quadlearn.linalg.arrays import Floats
from quadlearn.model.conformal import ErrorScale

MOST_ROWS = 20_000
_FEWEST_ROWS = 100
_KNOTS = 16
# Wider rows, and categories of more levels, leave the prediction alone to tell the scale.
_MOST_COLUMNS = _MOST_LEVELS = 200
# Errors on training rows can be 0, and one wild error would set a whole curve.
_LEAST_ERROR, _LARGEST_ERROR = 0.1, 30.0


def learn_error_scale(
    predictions: Floats, y: Floats, rows: Any, schema: Schema | None
) -> ErrorScale | None:
    """Additive curves, fitted to the sizes of the training rows' errors under the gamma loss.

    `rows` are the positions of the schema's columns or, without one, plain numbers.
    """
    errors = np.abs(y - predictions)
    usual = float(np.mean(errors.clip(max=np.quantile(errors, 0.99))))
    if len(y) < _FEWEST_ROWS or not 0 < usual < np.inf:
        return None
    knots, levels = {-1: _knots(predictions)}, set[int]()
    if isinstance(rows, np.ndarray) and rows.ndim == 2 and rows.shape[1] <= _MOST_COLUMNS:
        for j, column in enumerate(schema.columns if schema else [None] * rows.shape[1]):
            if not isinstance(column, Categorical):
                # Special and missing cells have the positions after the last knot.
                ends: Any = (
                    np.arange(len(column.knots) - 1, column.size)
                    if isinstance(column, Spline)
                    else []
                )
                knots[j] = np.union1d(_knots(rows[:, j]), ends)
            elif column.size <= _MOST_LEVELS:
                knots[j] = np.arange(column.size, dtype=float)
                levels.add(j)
    columns: list[Column] = [
        Categorical(str(j), levels=tuple(map(str, own)))
        if j in levels
        else Spline(str(j), knots=own)
        for j, own in knots.items()
    ]
    positions = [
        np.interp(predictions if j < 0 else rows[:, j], own, np.arange(len(own)))
        for j, own in knots.items()
    ]
    batch = Batch(
        np.column_stack(positions), (errors / usual).clip(max=_LARGEST_ERROR) + _LEAST_ERROR
    )
    with warnings.catch_warnings(action="ignore"):
        gam = QuadraticGAMRegressor(degree=1, loss="gamma", tol=1e-3)
        terms = gam._fit_encoded(batch, Schema.of(columns))._model.terms
    heights = tuple(term.coefficients[:-1, 0] for term in terms)
    return ErrorScale(np.array(list(knots))[1:], tuple(knots.values()), heights)


def _knots(values: Floats) -> Floats:
    ranks = np.linspace(0.002, 0.998, _KNOTS)
    return np.unique(np.quantile(values, ranks, method="nearest").astype(float))
