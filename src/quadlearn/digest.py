"""Noticing that a fitted model has changed: by a digest if it is ours, or by its predictions."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from hashlib import sha256
from typing import Any

import numpy as np

from quadlearn.linalg.arrays import to_host

PROBE_ROWS = 256
_PREDICTING = (
    *("_model", "_schema", "_threshold", "_conformal", "_whitening"),
    *("estimator_", "n_features_in_", "feature_names_in_"),
)


def digest(model: Any) -> str:
    """Of all that decides the predictions of this library's estimators. Others add nothing."""
    hasher = sha256()

    def add(value: Any) -> None:
        if isinstance(value, np.ndarray) and value.dtype.kind in "biufmM":
            hasher.update(f"{value.dtype.kind}{value.shape}".encode())
            hasher.update(np.ascontiguousarray(value).view(np.uint8).data)
        elif isinstance(value, np.generic | bool | int | float | str | bytes | None):
            hasher.update(ascii(value.item() if isinstance(value, np.generic) else value).encode())
        else:
            hasher.update(b"(")
            for part in _parts(value):
                add(part)
                hasher.update(b",")

    add(model)
    return hasher.hexdigest()


def _parts(value: Any) -> list[Any]:
    if isinstance(value, np.ndarray):
        return list(value.ravel())
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, Mapping):
        return list(value.items())
    if not any(each.__module__.startswith("quadlearn.") for each in type(value).__mro__):
        return []
    if is_dataclass(value):
        return [getattr(value, field.name) for field in fields(value) if field.compare]
    return [(name, part) for name, part in sorted(vars(value).items()) if name in _PREDICTING]


@dataclass(frozen=True, eq=False)
class Probe:
    """A few rows, and what each of a model's methods answered for them."""

    rows: Any
    answers: dict[str, Any]

    @classmethod
    def of(cls, model: Any, rows: Any) -> "Probe":
        """A method that answers at random is left out."""
        names = ("predict", "predict_proba", "decision_function")
        answers = {name: _answer(model, name, rows) for name in names if hasattr(model, name)}
        steady = (name for name, own in answers.items() if _agree(own, _answer(model, name, rows)))
        return cls(rows, {name: answers[name] for name in steady})

    def fits(self, model: Any) -> bool:
        try:
            return all(_agree(own, _answer(model, n, self.rows)) for n, own in self.answers.items())
        except Exception:  # Each library has its own error for a model of other columns.
            return False


def _answer(model: Any, method: str, rows: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return np.array(to_host(getattr(model, method)(rows)))


def _agree(first: Any, second: Any) -> bool:
    """Up to rounding, since threads may add in any order."""
    if first.dtype.kind != "f" or first.shape != second.shape:
        return np.array_equal(first, second)
    known = first[np.isfinite(first)]
    spread = 1e-5 * np.ptp(known) if len(known) else 0
    return np.allclose(second, first, 16 * np.finfo(first.dtype).eps, spread, equal_nan=True)
