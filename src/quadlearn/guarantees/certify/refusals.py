"""What would make a certificate untrue, caught as early as it can be."""

import inspect
import math
import warnings
from collections.abc import Iterator, Mapping
from functools import partial
from types import FunctionType, MethodType
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.utils import column_or_1d, get_tags

from quadlearn.estimators.fitted import has_term_model
from quadlearn.estimators.inputs import is_missing
from quadlearn.guarantees.splitting import count_rows, group_codes, take_rows
from quadlearn.io.cluster import is_dask
from quadlearn.linalg.arrays import to_host

_BATCH, _PART = 200, 20


def check_task(
    estimator: Any, y_range: Any, coverage: float | None = None
) -> tuple[float, float] | None:
    """Give a regressor's clipping range, if it has one."""
    is_estimator = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    if not (is_estimator and (is_classifier(estimator) or is_regressor(estimator))):
        raise TypeError(f"Expected a scikit-learn classifier or regressor, got {estimator!r}.")
    if is_classifier(estimator):
        if y_range is not None:
            raise ValueError("y_range is for regression, and this estimator is a classifier.")
        return None
    if y_range is None and coverage is not None:
        return None
    if y_range is None:
        raise ValueError(
            "Squared error has no limit, so a guarantee for regression needs y_range=(low, high), "
            "to which predictions and targets are clipped. Take it from what you know of the "
            "target, not from these rows. Or ask for intervals, with coverage=0.9."
        )
    try:
        low, high = map(float, y_range)
    except (TypeError, ValueError):
        raise ValueError(f"y_range must be two numbers, (low, high), got {y_range!r}.") from None
    if not (low < high and math.isfinite((high - low) * (high - low))):
        raise ValueError(f"y_range must be finite, with low < high, got {y_range!r}.")
    return low, high


def check_targets(X: Any, y: Any, *, numeric: bool) -> NDArray[Any]:
    """Give the targets as one column, with one value for each row."""
    if is_dask(X):
        raise ValueError(
            "Dask rows cannot be certified in place. Fit on them, and pass a test set that fits "
            "in memory to certify_fitted."
        )
    targets: NDArray[Any] = column_or_1d(to_host(y), dtype=float if numeric else None)
    if count_rows(X) != len(targets) or len(targets) == 0:
        raise ValueError(
            f"Expected one target for each row, and at least one row; got {count_rows(X)} rows "
            f"and {len(targets)} targets."
        )
    if targets.dtype.kind == "f":
        missing = int(np.count_nonzero(~np.isfinite(targets)))
    else:
        missing = sum(map(is_missing, targets)) if targets.dtype == object else 0
    if missing:
        raise ValueError(f"{missing} of the {len(targets)} targets are missing or infinite.")
    return targets


def check_groups(groups: Any, n_rows: int) -> NDArray[np.intp] | None:
    """Give the groups as numbers."""
    if groups is None:
        return None
    groups = np.asarray(to_host(groups))
    if groups.shape != (n_rows,):
        raise ValueError(f"groups has the shape {groups.shape}, but X has {n_rows} rows.")
    if missing := [row for row, group in enumerate(groups.tolist()) if is_missing(group)]:
        raise ValueError(f"groups needs a value for every row, and row {missing[0]} has none.")
    return group_codes(groups)


def refuse_weights(sample_weight: Any) -> None:
    if sample_weight is not None:
        raise ValueError(
            "Weighted rows cannot be certified: every bound here counts each row as one "
            "independent draw. Leave sample_weight out. An estimator's class_weight is fine."
        )


def check_fresh(estimator: Any, cloned: Any) -> None:
    """Refuse a fit that survives cloning, and warn of one that cloning removes."""
    for path, step in _nested_estimators(cloned, "estimator", set()):
        if isinstance(step, FrozenEstimator) or _is_fitted(step):
            raise ValueError(
                f"{path} ({type(step).__name__}) is frozen: it keeps its fit when cloned, and may "
                "have seen the rows that would certify it. Pass it unfitted, or fit the model "
                "yourself and call certify_fitted with rows that no step has seen."
            )
    if get_tags(cloned).input_tags.pairwise:
        raise ValueError(
            "A precomputed kernel or distance matrix cannot be split by rows. Give the estimator "
            "features, or fit it yourself and call certify_fitted."
        )
    if any(_is_fitted(step) for _, step in _nested_estimators(estimator, "estimator", set())):
        warnings.warn(
            "The estimator arrived fitted. It is fitted afresh, but if its settings were tuned on "
            "these rows the guarantee does not hold. Pass the search itself, such as "
            "QuadraticClassifierCV(), or call certify_fitted with new rows.",
            UserWarning,
            stacklevel=3,
        )


def warn_of_batch_steps(model: Any, X: Any) -> None:
    """Warn if a row's prediction depends on the rows beside it, which makes errors dependent."""
    n = min(count_rows(X), _BATCH)
    if has_term_model(model) or n < 4:
        return
    names = ("decision_function", "predict_proba", "predict")
    respond = next(getattr(model, name) for name in names if hasattr(model, name))
    part = min(n // 2, _PART)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        together, apart, again = (
            np.asarray(respond(take_rows(X, np.arange(count))))[:part] for count in (n, part, part)
        )
    # A model that draws random predictions differs from itself, and its certificate is sound.
    if _agree(apart, again) and not _agree(apart, together):
        warnings.warn(
            "The model's prediction for a row depends on the other rows that are passed with it, "
            "so the guarantee does not hold. A step such as FunctionTransformer(scale) does this: "
            "use one that learns in fit, such as StandardScaler.",
            UserWarning,
            stacklevel=3,
        )


def _agree(first: NDArray[Any], second: NDArray[Any]) -> bool:
    if first.dtype.kind != "f":
        return np.array_equal(first, second)
    size = np.abs(first[np.isfinite(first)]).max(initial=0)
    return np.allclose(first, second, rtol=0, atol=1e-3 * size, equal_nan=True)


def is_own(estimator: Any) -> bool:
    """Whether this is one of this library's estimators, and not a user's subclass of one."""
    return type(estimator).__module__.startswith("quadlearn.")


def _is_fitted(estimator: Any) -> bool:
    if is_own(estimator) and hasattr(estimator, "__sklearn_is_fitted__"):
        return bool(estimator.__sklearn_is_fitted__())
    # check_is_fitted will not do: it calls every stateless transformer fitted.
    state = getattr(estimator, "__dict__", {})
    return any(name.endswith("_") and not name.startswith("__") for name in state)


def _nested_estimators(value: Any, path: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """Walk through parameters, search grids, and functions that have captured an estimator."""
    if id(value) in seen or isinstance(value, type):
        return
    seen.add(id(value))
    children: Mapping[Any, Any] = {}
    if hasattr(value, "get_params"):
        yield path, value
        children = value.get_params(deep=False)
    elif isinstance(value, Mapping):
        children = value
    elif isinstance(value, list | tuple) or (
        isinstance(value, np.ndarray) and value.dtype == object and value.ndim
    ):
        children = dict(enumerate(value))
    elif isinstance(value, MethodType):
        children = {"__self__": value.__self__}
    elif isinstance(value, partial):
        children = {"func": value.func, **dict(enumerate(value.args)), **value.keywords}
    elif isinstance(value, FunctionType):
        children = _captured(value)
    for name, child in children.items():
        step = f"[{name}]" if isinstance(name, int) else f".{name}"
        yield from _nested_estimators(child, path + step, seen)


def _captured(function: FunctionType) -> dict[str, Any]:
    """Give the estimators that a function reaches by name or as a default argument."""
    variables = inspect.getclosurevars(function)
    defaults = {f"default_{at}": value for at, value in enumerate(function.__defaults__ or ())}
    named = {**variables.globals, **variables.nonlocals, **defaults}
    return {name: value for name, value in named.items() if hasattr(value, "get_params")}
