"""Exposures as offsets, and taking offsets into a regression's targets and weights."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from quadlearn.estimators.inputs import check_weights
from quadlearn.io.batches import Batch
from quadlearn.io.cluster import as_array, is_dask
from quadlearn.linalg.arrays import to_host
from quadlearn.optim.fitting.quantities import as_numbers
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.problem.losses import LOSSES, loss_class
from quadlearn.parameters import contradiction


def training_batch(
    loss: str, X: Any, y: Any, weights: Any, groups: Any = None, exposure: Any = None
) -> Batch:
    """The arguments of a `fit`. From here on, an exposure is the offset `log(exposure)`."""
    if exposure is None or y is None:
        return Batch(X, y, weights, None, groups)
    n_rows = len(_column(y, "y"))
    offsets = exposure_offsets(loss, exposure, n_rows, _weights(weights, n_rows) > 0)
    return Batch(X, y, weights, offsets, groups)


def exposure_offsets(loss: str, exposure: Any, n_rows: int, used: Any = True) -> Any:
    """A row that is not `used` may have any exposure."""
    if loss != "auto":
        require_log_link(loss)
    return np.log(checked_exposure(exposure, n_rows, used))


def checked_exposure(exposure: Any, n_rows: int, used: Any = True) -> Any:
    exposure = _column(exposure, "exposure", n_rows)
    good = (exposure > 0) & np.isfinite(exposure)
    _refuse(~good & used, exposure, "exposure must be a number above 0")
    return np.where(good, exposure, 1.0)


def require_log_link(loss: str) -> None:
    if not (loss in LOSSES and loss_class(loss).link == "log"):
        able = ", ".join(f'"{name}"' for name in LOSSES if loss_class(name).link == "log")
        raise contradiction("exposure", f"loss={loss!r}", f"an exposure needs one of {able}")


def absorb_offsets(spec: Spec, batch: Batch) -> tuple[Spec, Batch]:
    """The same problem without offsets, once its targets have been checked against its loss.

    Under the log link, the loss of `y` at `score + offset` is exactly a weight times the loss of
    `y e^-offset` at `score`.
    """
    if batch.y is None or loss_class(spec.loss).classifies:
        return spec, batch
    loss = spec.make_loss()
    if loss.refused(np.empty(0)) is None and batch.offsets is None:
        return spec, batch
    y = _column(batch.y, "y")
    given = _weights(batch.weights, len(y))
    if (refusal := loss.refused(y)) is not None:
        _refuse(refusal[0] & (given > 0), y, f'With loss="{spec.loss}", y must be {refusal[1]}')
    if batch.offsets is None:
        return spec, replace(batch, y=y, weights=given)
    weights = given * loss.offset_weights(batch.offsets)
    spec = replace(spec, offset_scale=float(weights.sum()) / (float(given.sum()) or 1))
    return spec, replace(batch, y=y / np.exp(batch.offsets), weights=weights, offsets=None)


def _weights(weights: Any, n_rows: int) -> Any:
    if is_dask(weights):
        return _column(weights, "sample_weight", n_rows)
    return check_weights(weights, n_rows)


def _column(values: Any, name: str, n_rows: int | None = None) -> Any:
    if is_dask(values):
        values = as_array(values).astype(float)
    elif name == "y":
        values = as_numbers(column_or_1d(to_host(values), warn=True))
    else:
        try:
            values = np.asarray(to_host(values), float)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} must hold numbers: {error}.") from error
        values = np.full(n_rows or 0, values) if values.ndim == 0 else values
    if n_rows is not None and values.shape != (n_rows,):
        raise ValueError(f"{name} has the shape {values.shape}, but there are {n_rows} rows.")
    return values


def _refuse(bad: Any, values: Any, rule: str) -> None:
    if count := int(bad.sum()):
        row = int(bad.argmax())
        others = f", and {count - 1:,} more fail too" if count > 1 else ""
        raise ValueError(f"{rule}; row {row} has {float(values[row]):g}{others}.")
