"""Checking offsets and exposures, and taking them into a regression's targets and weights."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from quadlearn.estimators.inputs import check_weights
from quadlearn.io.batches import EXPOSED, Batch
from quadlearn.io.cluster import as_array, is_dask
from quadlearn.linalg.arrays import to_host
from quadlearn.optim.fitting.quantities import as_numbers
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.fitting.targets import offset_shape_rule
from quadlearn.optim.problem.losses import LOSSES, loss_class
from quadlearn.parameters import contradiction

_WIDEST_LOG_ODDS = 20


def training_batch(
    loss: str,
    X: Any,
    y: Any,
    weights: Any,
    groups: Any = None,
    exposure: Any = None,
    offset: Any = None,
) -> Batch:
    """The arguments of a `fit`. A row of weight 0 may have any exposure or offset."""
    if (exposure is None and offset is None) or y is None:
        return Batch(X, y, weights, None, groups)
    n_rows = len(as_array(y) if is_dask(y) else np.atleast_1d(to_host(y)))
    used = _weights(weights, n_rows) > 0
    if exposure is not None and loss != "auto":
        require_log_link(loss)
    exposures = checked_exposure(exposure, n_rows, used)
    if exposures is not None and (exposures == 0).any():
        weights = exposed_weights(_weights(weights, n_rows), exposures, _column(y, "y"))
        exposures = np.where(exposures == 0, 1.0, exposures)
    return Batch(X, y, weights, checked_offset(offset, n_rows, used), groups, None, exposures)


def checked_offset(offset: Any, n_rows: int, used: Any = True, n_outputs: int | None = None) -> Any:
    """One number, one for each row, or with over two classes a row of them for each row."""
    if offset is None:
        return None
    offset = _numbers(offset, "offset")
    if offset.ndim == 0:
        offset = np.full((n_rows, n_outputs or 1), offset)
    offset = offset[:, 0] if offset.shape[1:] == (1,) else offset
    if offset.ndim > 2 or len(offset) != n_rows:
        raise ValueError(f"offset has the shape {offset.shape}, but there are {n_rows} rows.")
    if n_outputs is not None and offset.size != n_rows * n_outputs:
        raise ValueError(offset_shape_rule(n_outputs))
    sums = offset if offset.ndim == 1 else offset.sum(axis=1)
    _refuse(~np.isfinite(sums) & used, sums, "offset must be a finite number")
    return np.where(np.isfinite(offset), offset, 0.0)


def checked_exposure(exposure: Any, n_rows: int, used: Any = True) -> Any:
    if exposure is None:
        return None
    exposure = _column(exposure, "exposure", n_rows)
    good = (exposure >= 0) & np.isfinite(exposure)
    _refuse(~good & used, exposure, "exposure must be a number of 0 or more")
    return np.where(good, exposure, 1.0)


def exposed_weights(weights: Any, exposures: Any, y: Any) -> Any:
    """A row with no exposure and no outcome says nothing, and so has no weight."""
    _refuse((exposures == 0) & (y != 0) & (weights > 0), exposures, EXPOSED.capitalize())
    return weights * (exposures > 0)


def require_log_link(loss: str) -> None:
    if not (loss in LOSSES and loss_class(loss).link == "log"):
        able = ", ".join(f'"{name}"' for name in LOSSES if loss_class(name).link == "log")
        raise contradiction("exposure", f"loss={loss!r}", f"an exposure needs one of {able}")


def absorb_offsets(spec: Spec, batch: Batch) -> tuple[Spec, Batch]:
    """The same problem, once its targets have been checked. Only classes keep their offsets.

    Under the log link, the loss of `y` at `score + offset` is exactly a weight times the loss of
    `y e^-offset` at `score`. Under the identity, it is the loss of `y - offset`.
    """
    spec, offsets = replace(spec, offset_names=tuple(batch.offset_arguments)), batch.total_offsets
    if offsets is not None and loss_class(spec.loss).has_probabilities:
        _warn_of_other_scales(offsets)
    if batch.y is None or loss_class(spec.loss).classifies:
        return spec, batch
    loss = spec.make_loss()
    if loss.refused(np.empty(0)) is None and offsets is None:
        return spec, batch
    y = _column(batch.y, "y")
    given = _weights(batch.weights, len(y))
    if (refusal := loss.refused(y)) is not None:
        _refuse(refusal[0] & (given > 0), y, f'With loss="{spec.loss}", y must be {refusal[1]}')
    batch = replace(batch, y=y, weights=given, offsets=None, exposures=None)
    if offsets is None:
        return spec, batch
    if offsets.ndim > 1:
        raise ValueError(offset_shape_rule(1))
    if loss.link != "log":
        return spec, replace(batch, y=y - offsets)
    rule = "Under a log link an offset is a logarithm, so it must lie between -100 and 100"
    _refuse((abs(offsets) > 100) & (given > 0), offsets, rule)
    offsets = offsets.clip(-100, 100)
    weights = given * loss.offset_weights(offsets)
    spec = replace(spec, offset_scale=float(weights.sum()) / (float(given.sum()) or 1))
    return spec, replace(batch, y=y / np.exp(offsets), weights=weights)


def _warn_of_other_scales(offsets: Any) -> None:
    low, high, spread = float(offsets.min()), float(offsets.max()), float(offsets.std())
    if 0 <= low < high <= 1 or spread > _WIDEST_LOG_ODDS:
        warnings.warn(
            f"A classifier's offset is in log odds, but this one runs from {low:.3g} to "
            f"{high:.3g}, as {'points' if high > 1 else 'probabilities'} do. "
            "For a probability p, give log(p / (1 - p)).",
            stacklevel=5,
        )


def _weights(weights: Any, n_rows: int) -> Any:
    if is_dask(weights):
        return _column(weights, "sample_weight", n_rows)
    return check_weights(weights, n_rows)


def _numbers(values: Any, name: str) -> Any:
    if is_dask(values):
        return as_array(values).astype(float)
    try:
        return np.asarray(to_host(values), float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}.") from error


def _column(values: Any, name: str, n_rows: int | None = None) -> Any:
    if name == "y" and not is_dask(values):
        values = as_numbers(column_or_1d(to_host(values), warn=True))
    elif (values := _numbers(values, name)).ndim == 0:
        values = np.full(n_rows or 0, values)
    if n_rows is not None and values.shape != (n_rows,):
        raise ValueError(f"{name} has the shape {values.shape}, but there are {n_rows} rows.")
    return values


def _refuse(bad: Any, values: Any, rule: str) -> None:
    if count := int(bad.sum()):
        row = int(bad.argmax())
        others = f", and {count - 1:,} more fail too" if count > 1 else ""
        raise ValueError(f"{rule}; row {row} has {float(values[row]):g}{others}.")
