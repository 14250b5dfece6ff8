"""Checking the user's samples, wherever they live, and cutting them into batches."""

import warnings
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.validation import validate_data

from quadlearn.columns.tally import DRIFTED, MANY_ROWS
from quadlearn.io.batches import (
    Batch,
    Inputs,
    batch_rows,
    is_on_disk,
    local_batches,
    local_inputs,
    read,
)
from quadlearn.io.cluster import cluster_batches, is_dask, outline
from quadlearn.io.targets import in_own_type
from quadlearn.io.text import listed, quoted
from quadlearn.io.wording import option, worded
from quadlearn.linalg.arrays import (
    Array,
    Floats,
    as_data,
    checked_numbers,
    is_foreign,
    is_outside,
    row_slices,
    to_host,
)
from quadlearn.linalg.parts import LocalParts
from quadlearn.model.moments import ColumnMoments
from quadlearn.optim.design.moments import far_value
from quadlearn.optim.fitting.defaults import NUCLEAR_ALPHA
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.fitting.task import Task
from quadlearn.optim.problem.gradient import FullGradient

_WATCHED_ROWS = 200
# Rows times the squared dimension.
_LONG_FIT = 2e9


def fit_inputs(estimator: BaseEstimator, batch: Batch, *, matrices: bool = False) -> Inputs:
    """Checked training data. Records the number and names of the estimator's features."""
    if not is_dask(batch.X):
        return local_inputs(*check_local(estimator, batch, matrices=matrices), batch.offsets)
    _require_y(estimator, batch.y)
    X = check_samples(estimator, batch.X, reset=True, matrices=matrices)
    batches = cluster_batches(X, batch.y, batch.weights, batch.offsets).expand(_checked_on_worker)
    totals = batches.reduce(lambda batch: (len(batch.y), float(batch.weights.sum())))
    if totals is None:
        raise ValueError("X has no rows.")
    _require_weight(totals[1])
    return Inputs(batches, totals[0], X.shape[1])


def check_local(
    estimator: BaseEstimator, batch: Batch, *, matrices: bool = False
) -> tuple[Array, Any, Floats]:
    """The samples, targets and weights of a fit in this process."""
    _require_y(estimator, batch.y)
    X = check_samples(estimator, batch.X, reset=True, matrices=matrices)
    y, weights = check_targets(batch.y, X.shape[0]), check_weights(batch.weights, X.shape[0])
    _require_weight(weights.sum())
    if is_dask(batch.offsets):
        raise ValueError("offset is a Dask collection, and X is not. Give offset.compute().")
    return X, y, weights


def _require_y(estimator: BaseEstimator, y: Any) -> None:
    if y is None and estimator.__sklearn_tags__().target_tags.required:
        name = type(estimator).__name__
        raise ValueError(
            f"This {name} estimator requires y to be passed, but the target y is None."
        )


def _require_weight(total: float) -> None:
    if not total:
        raise ValueError("sample_weight is all zero: at least one weight must be positive.")


def check_samples(estimator: BaseEstimator, X: Any, *, reset: bool, matrices: bool = False) -> Any:
    """`X` as finite numbers of the right shape, left on its device, disk or cluster."""
    X = as_data(X)
    in_place = is_dask(X) or is_foreign(X) or is_on_disk(X)
    if not in_place and not matrices:
        X = validate_data(estimator, X, reset=reset, accept_sparse="csr", dtype=["f8", "f4"])
        return csr_array(X) if issparse(X) else X
    if not in_place:
        X = check_array(X, dtype=["f8", "f4"], allow_nd=True, ensure_2d=False, input_name="X")
    if X.ndim != 2 + matrices or (matrices and X.shape[1] != X.shape[2]):
        wanted = "(n_samples, d, d)" if matrices else "(n_samples, n_features)"
        raise ValueError(f"X must have the shape {wanted}; got {tuple(X.shape)}.")
    validate_data(estimator, outline(X) if is_dask(X) else X, reset=reset, skip_check_array=True)
    if not is_dask(X):
        if 0 in X.shape:
            raise ValueError(f"X is empty: its shape is {tuple(X.shape)}.")
        for rows in row_slices(X.shape[0], batch_rows(X)):
            checked_numbers(read(X[rows, ...]))
    return X


def check_weights(sample_weight: Any, n_rows: int) -> Floats:
    """One finite, non-negative weight for each row."""
    if sample_weight is None:
        return np.ones(n_rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights: Floats = check_array(
        to_host(sample_weight), ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, but X has {n_rows} rows.")
    if weights.min() < 0:
        row = int(weights.argmin())
        raise ValueError(f"sample_weight must not be negative; row {row} has {weights[row]:g}.")
    return weights


def check_targets(y: Any, n_rows: int) -> Any:
    if y is None:
        return np.zeros(n_rows)
    y = column_or_1d(to_host(in_own_type(y)), warn=True)
    if len(y) != n_rows:
        raise ValueError(f"X and y have inconsistent numbers of samples: {n_rows} and {len(y)}.")
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        raise ValueError(f"Input y contains {'NaN' if np.isnan(y).any() else 'infinity'}.")
    if y.dtype == object and any(map(is_missing, y)):
        raise ValueError("Input y contains a missing value (None or NaN).")
    return y


def is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas' NA has no truth value.
        return True


def _checked_on_worker(batch: Batch) -> list[Batch]:
    n_rows = batch.X.shape[0]
    if not n_rows:
        return []
    checked_numbers(batch.X)
    batches: LocalParts[Batch] = local_batches(
        batch.X, check_targets(batch.y, n_rows), check_weights(batch.weights, n_rows), batch.offsets
    )
    return list(batches.items)


def warn_of_far_values(estimator: BaseEstimator, task: Task) -> None:
    """A plain model squares its columns, so a few wrong cells can hide all the other rows."""
    if task.features.matrices or (far := far_value(task.targets.batches, task.columns)) is None:
        return
    column, value, factor = far
    whitening = task.features.whitening
    is_scaled = whitening is not None and np.ptp(whitening.scale[whitening.scale > 0]) > 0
    if not is_scaled and task.columns.spread[column] < task.columns.spread.max() / 2:
        return  # As with an image's corner, which is nearly always dark.
    names = getattr(estimator, "feature_names_in_", None)
    feature = f"{column} (from 0, after any encoding)" if names is None else repr(names[column])
    warnings.warn(
        f"A few far values, such as {value:g}, set the scale of the feature {feature}: without "
        f"them its spread is {factor:,.0f} times smaller. Correct them if they are wrong, or use "
        "the GAM " + worded("(--curves).", "(QuadraticGAMClassifier or QuadraticGAMRegressor)."),
        stacklevel=4,
    )


def warn_of_noise(task: Task, spec: Spec) -> None:
    """Before a long fit whose default alpha lets most directions in, though they are noise."""
    design, is_default = task.design, spec.nuclear and spec.alpha is None and spec.radius is None
    if not is_default or design.wide or design.n_rows * design.space.dimension**2 < _LONG_FIT:
        return
    if design.space.linear or not isinstance(gradient := task.null_gradient, FullGradient):
        return
    middle = float(np.median(np.abs(np.linalg.eigvalsh(gradient.array))))
    if (alpha := NUCLEAR_ALPHA * task.alpha_max) < middle / 2:
        unit = task.targets.units.strength(nuclear=True)
        warnings.warn(
            f"The default alpha, {alpha * unit:.2g}, lies under the noise of these rows. The fit "
            f"will be slow, and will keep many directions of noise. Try {option('alpha')}"
            f"{worded(' ', '')}{2 * middle * unit:.2g}, or a search.",
            stacklevel=4,
        )


def warn_of_drift(estimator: BaseEstimator, columns: ColumnMoments | None, X: Any) -> None:
    """Look at a few of the dense rows, so that predicting stays quick."""
    if columns is None or columns.low is None or not isinstance(X, np.ndarray):
        return
    assert columns.high is not None
    rows = X[:: len(X) // _WATCHED_ROWS + 1]
    shares = is_outside(rows, columns.low, columns.high).mean(axis=0)
    if len(drifted := np.flatnonzero(shares > MANY_ROWS)):
        names = getattr(estimator, "feature_names_in_", None)
        shown = listed(f"feature {j}" if names is None else quoted(names[j]) for j in drifted)
        warnings.warn(
            f"Values lie well outside the training range in {shown}. Check their units: {DRIFTED}",
            stacklevel=4,
        )
