"""A fitted estimator as a JSON tree and a list of arrays, and back.

JSON's own values stand for themselves. Everything else is an object with a "type".
"""

import math
import warnings
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from quadlearn.bounds.certificate import Certificate
from quadlearn.export.file.fields import SavedType
from quadlearn.export.file.types import TAGS, TYPES

_ARRAY_KINDS = "biufUSMm"
# Labels may be of these. A datetime is a date too, so it comes first.
_WRITTEN: dict[str, tuple[type, Callable[[str], Any]]] = {
    "decimal": (Decimal, Decimal),
    "datetime": (datetime, datetime.fromisoformat),
    "date": (date, date.fromisoformat),
    "time": (time, time.fromisoformat),
}
_UNSAVED = ("_metadata_request", "_sample", "_problem", "_views", "_write_through")
# These only steer a fit, and may be any object. A fitted model is complete without them.
_DISPENSABLE = ("cv", "scoring", "random_state")


class UnknownTypeError(ValueError):
    """The file holds a type that this version does not have."""


class _UnsupportedError(TypeError):
    pass


def to_tree(value: Any, arrays: list[NDArray[Any]], where: str = "model") -> Any:
    """Describe `value`, appending its arrays to `arrays`. `where` names it in errors."""

    def each(items: Any) -> list[Any]:
        return [to_tree(item, arrays, where) for item in items]

    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"type": "float", "value": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    for name, (kind, _) in _WRITTEN.items():
        if isinstance(value, kind):
            return {"type": name, "value": str(value)}
    if isinstance(value, timedelta):
        return {"type": "timedelta", "value": value // timedelta(microseconds=1)}
    if isinstance(value, list):
        return each(value)
    if isinstance(value, tuple | range):
        return {"type": "tuple", "items": each(value)}
    if isinstance(value, Mapping):
        return {"type": "dict", "keys": each(value), "values": each(value.values())}
    if isinstance(value, np.ndarray) and value.dtype.kind in "OT":
        return {
            "type": "objects",
            "shape": list(value.shape),
            "items": each(value.ravel().tolist()),
        }
    if isinstance(value, np.ndarray) and value.dtype.kind in _ARRAY_KINDS:
        arrays.append(value)
        return {"type": "array", "index": len(arrays) - 1}
    tag = TAGS.get(type(value))
    if tag is None:
        raise _UnsupportedError(
            f"Cannot save {where}: a model file holds quadlearn's own estimators and plain values, "
            f"not a {type(value).__module__}.{type(value).__qualname__}."
        )
    if isinstance(value, BaseEstimator):
        return {"type": tag, **_estimator_tree(value, TYPES[tag], arrays, where)}
    names = [*TYPES[tag].fields, *(n for n in TYPES[tag].optional if getattr(value, n) is not None)]
    fields = {name: to_tree(getattr(value, name), arrays, f"{where}.{name}") for name in names}
    return {"type": tag, "fields": fields}


def _estimator_tree(
    estimator: Any, saved: SavedType, arrays: list[NDArray[Any]], where: str
) -> dict[str, Any]:
    given = estimator.get_params(deep=False)
    params = {}
    for name, value in given.items():
        try:
            params[name] = to_tree(value, arrays, f"{where}.{name}")
        except _UnsupportedError:
            if name not in _DISPENSABLE:
                raise
            warnings.warn(
                f"{where}.{name} is not a plain value, so the saved model has its default. "
                "Predictions are not affected.",
                stacklevel=4,
            )
    held, declared = vars(estimator), [*saved.fields, *saved.optional]
    added = [name for name in held if name not in declared and _is_added(saved.cls, name)]
    names = [name for name in declared if name in held] + added
    state = {name: to_tree(held[name], arrays, f"{where}.{name}") for name in names}
    tree = {"params": params, "state": state}
    if (certificate := getattr(estimator, "certificate_", None)) is not None:
        tree["certificate"] = to_tree(certificate.to_dict(), arrays, where)
    return tree


def _is_added(cls: type, name: str) -> bool:
    """Whether a user may have set this attribute, in the style of a fitted one. It is kept."""
    is_fitted_name = name.endswith("_") or name.startswith("_")
    is_foreign = name.startswith(("__", "_parent_", "_skl_")) or name in _UNSAVED
    return is_fitted_name and not (is_foreign or hasattr(cls, name) or name == "certificate_")


def from_tree(
    tree: Any,
    array: Callable[[int], NDArray[Any]],
    types: Mapping[str, SavedType],
    fitted: bool = True,
) -> Any:
    """Rebuild what `to_tree` described. Only these `types` are ever constructed.

    An estimator among the settings of another need not be `fitted`.
    """

    def read(child: Any, is_setting: bool = False) -> Any:
        return from_tree(child, array, types, fitted and not is_setting)

    def named(section: str) -> dict[str, Any]:
        items = tree[section].items()
        return {
            name: read(item, section == "params" or name == "_settings") for name, item in items
        }

    if isinstance(tree, list):
        return list(map(read, tree))
    if not isinstance(tree, dict):
        return tree
    match tree["type"]:
        case "float":
            return float(tree["value"])
        case name if name in _WRITTEN:
            return _WRITTEN[name][1](tree["value"])
        case "timedelta":
            return timedelta(microseconds=tree["value"])
        case "tuple":
            return tuple(read(tree["items"]))
        case "dict":
            return dict(zip(read(tree["keys"]), read(tree["values"]), strict=True))
        case "objects":
            items = read(tree["items"])
            return np.fromiter(items, dtype=object, count=len(items)).reshape(tree["shape"])
        case "array":
            return array(tree["index"])
    if (saved := types.get(tag := tree["type"])) is None:
        raise UnknownTypeError(repr(tag[:60]))
    if not issubclass(saved.cls, BaseEstimator):
        return (saved.build or saved.cls)(**_checked(tag, saved, named("fields")))
    estimator = _estimator(tag, saved, named("params"), named("state"), fitted)
    if "certificate" in tree:
        estimator.certificate_ = Certificate.from_dict(read(tree["certificate"]), model=estimator)
    return estimator


def _estimator(
    tag: str, saved: SavedType, params: dict[str, Any], state: dict[str, Any], fitted: bool
) -> Any:
    if lacking := [name for name in saved.params.split() if name not in params]:
        raise ValueError(f"the {tag} lacks the setting {lacking[0]}")
    estimator = (saved.build or saved.cls)(**params)
    declared = {name: state.pop(name) for name in (*saved.fields, *saved.optional) if name in state}
    for name in state:
        if not _is_added(saved.cls, name):
            raise ValueError(f"{name[:60]!r} is not a fitted attribute")
    is_whole = declared.keys() >= saved.fields.keys()
    if is_whole or (fitted and declared.keys() - {"_sklearn_output_config"}):
        _checked(tag, saved, declared)
    if is_whole and saved.restore:
        saved.restore(estimator, declared)
    else:
        vars(estimator).update(declared)
    vars(estimator).update(state)
    return estimator


def _checked(tag: str, saved: SavedType, values: dict[str, Any]) -> dict[str, Any]:
    for name, check in {**saved.fields, **saved.optional}.items():
        if name not in values and name in saved.fields:
            raise ValueError(f"the {tag} lacks the field {name}")
        if name in values and not check(values[name]):
            raise ValueError(f"the {tag}'s field {name} has the wrong type")
    return values
