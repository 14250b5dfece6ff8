"""A digest of all that decides a fitted model's predictions."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from hashlib import sha256
from typing import Any

import numpy as np

_PREDICTING = (
    *("_model", "classes_", "loss", "loss_", "_threshold", "_region", "_whitening"),
    *("estimator_", "best_estimator_", "encoder_", "steps"),
    *("rules_", "_missing", "_first_index", "_origin", "n_features_in_", "feature_names_in_"),
)
_DEEPEST = 24


def digest(model: Any) -> str:
    """Of another library's estimator, it sees the fitted arrays and numbers, not compiled parts."""
    hasher = sha256()

    def add(value: Any, depth: int) -> None:
        if isinstance(value, np.ndarray) and value.dtype.kind in "biufmM":
            hasher.update(f"{value.dtype.kind}{value.shape}".encode())
            hasher.update(np.ascontiguousarray(value).view(np.uint8).data)
        elif isinstance(value, np.generic | bool | int | float | str | bytes | None):
            hasher.update(ascii(value.item() if isinstance(value, np.generic) else value).encode())
        elif depth < _DEEPEST:
            hasher.update(b"(")
            for part in _parts(value):
                add(part, depth + 1)
                hasher.update(b",")

    add(model, 0)
    return hasher.hexdigest()


def _parts(value: Any) -> list[Any]:
    if isinstance(value, np.ndarray):
        return list(value.ravel())
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, type):
        return []
    if is_dataclass(value):
        return [getattr(value, field.name) for field in fields(value) if field.compare]
    if not hasattr(value, "get_params"):
        return []
    own = type(value).__module__.startswith("quadlearn.")
    return [
        (name, part)
        for name, part in sorted(vars(value).items())
        if name in _PREDICTING or (not own and name.endswith("_") and name != "certificate_")
    ]
