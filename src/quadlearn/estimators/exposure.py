"""Checking a regression's targets against its loss, and taking in an exposure.

Under a log link, the loss of `y` at the mean `exposure * rate` is exactly a weight times the loss
of `y / exposure` at the rate. So past this point an exposure is only targets and weights.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from quadlearn.estimators.inputs import check_weights
from quadlearn.io.cluster import as_array, is_dask
from quadlearn.linalg.arrays import Array, clip, like, to_host
from quadlearn.optim.fitting.quantities import as_numbers
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.problem.losses import LOSSES, loss_class
from quadlearn.parameters import contradiction


def as_rates(spec: Spec, y: Any, weights: Any, exposure: Any) -> tuple[Spec, Any, Any]:
    """The spec, targets and weights of the same problem without an exposure."""
    if exposure is not None:
        require_log_link(spec.loss)
    if y is None or loss_class(spec.loss).classifies:
        return spec, y, weights
    loss = spec.make_loss()
    if loss.refused(np.empty(0)) is None and exposure is None:
        return spec, y, weights
    y = _column(y, "y")
    given = _column(weights, "sample_weight", len(y)) if is_dask(weights) else weights
    given = given if is_dask(given) else check_weights(given, len(y))
    if (refusal := loss.refused(y)) is not None:
        _refuse(refusal[0] & (given > 0), y, f'With loss="{spec.loss}", y must be {refusal[1]}')
    if exposure is None:
        return spec, y, given
    exposure = checked_exposure(exposure, len(y), given > 0)
    weights = given * loss.exposure_weights(exposure)
    scale = float(weights.sum()) / (float(given.sum()) or 1)
    return replace(spec, exposure_scale=scale), y / exposure, weights


def require_log_link(loss: str) -> None:
    if not (loss in LOSSES and loss_class(loss).has_log_link):
        able = ", ".join(f'"{name}"' for name in LOSSES if loss_class(name).has_log_link)
        raise contradiction("exposure", f"loss={loss!r}", f"an exposure needs one of {able}")


def checked_exposure(exposure: Any, n_rows: int, used: Any = True) -> Any:
    """One positive number for each row. A row that is not `used` gets 1."""
    exposure = _column(exposure, "exposure", n_rows)
    good = (exposure > 0) & np.isfinite(exposure)
    _refuse(~good & used, exposure, "exposure must be a number above 0")
    return np.where(good, exposure, 1.0)


def times_exposure(rates: Array, exposure: Any) -> Any:
    """The means, of shape (n,), which stay finite."""
    exposure = checked_exposure(exposure, rates.shape[0])
    if is_dask(rates):
        return rates * exposure
    with np.errstate(over="ignore"):
        return clip(rates * like(np.asarray(exposure), rates), 0.0, float(np.finfo(float).max))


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
