"""A digest of all that decides a fitted model's predictions."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from hashlib import sha256
from types import ModuleType
from typing import Any

import numpy as np

_PREDICTING = (
    *("_model", "_schema", "_threshold", "_conformal", "_whitening"),
    *("estimator_", "steps", "n_features_in_", "feature_names_in_"),
)
_NOT_PREDICTING = (
    "certificate_",
    "_statistics",
    "_sample",
    "_problem",
    "_views",
    "_metadata_request",
)
_DEEPEST = 24


def digest(model: Any) -> str:
    """Inside a tree or a booster, only arrays and text count, since numbers may be tallies."""
    hasher, seen = sha256(), dict[int, Any]()

    def add(value: Any, depth: int, inside: bool) -> None:
        if isinstance(value, np.ndarray) and value.dtype.kind in "biufmM":
            hasher.update(f"{value.dtype.kind}{value.shape}".encode())
            hasher.update(np.ascontiguousarray(value).view(np.uint8).data)
        elif isinstance(value, np.generic | bool | int | float | str | bytes | None):
            if not inside or isinstance(value, str | bytes):
                hasher.update(
                    ascii(value.item() if isinstance(value, np.generic) else value).encode()
                )
        elif depth < _DEEPEST and not (inside and id(value) in seen):
            seen[id(value)] = value
            hasher.update(b"(")
            parts = _parts(value)
            for part in _state(value) if parts is None else parts:
                add(part, depth + 1, inside or parts is None)
                hasher.update(b",")

    add(model, 0, False)
    return hasher.hexdigest()


def _state(value: Any) -> list[Any]:
    """What a tree or a booster would be pickled as."""
    if callable(value) or isinstance(
        value, np.random.RandomState | np.random.Generator | ModuleType
    ):
        return []
    try:
        return [value.__getstate__()]
    except TypeError:  # A lock or a handle.
        return []


def _parts(value: Any) -> list[Any] | None:
    """None for an object of unknown make."""
    if isinstance(value, np.ndarray):
        return [value[name] for name in value.dtype.names or ()] or list(value.ravel())
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, type):
        return []
    if is_dataclass(value):
        return [getattr(value, field.name) for field in fields(value) if field.compare]
    if not hasattr(value, "get_params"):
        return None
    own = type(value).__module__.startswith("quadlearn.")
    return [
        (name, part)
        for name, part in sorted(vars(value).items())
        if name in _PREDICTING
        or (not own and "_" in name[0] + name[-1] and name not in _NOT_PREDICTING)
    ]
