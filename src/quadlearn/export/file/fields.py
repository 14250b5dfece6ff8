"""How a type is declared to the model file, and the checks that its fields are made of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Check = Callable[[Any], bool]


@dataclass(frozen=True)
class SavedType:
    """`fields` are a record's, or a fitted estimator's attributes. `params` are its settings.

    A field or a setting that is added to a released type must be optional. A record's optional
    field is written only if it is not None.
    """

    cls: type
    fields: Mapping[str, Check]
    optional: Mapping[str, Check] = field(default_factory=dict)
    params: str = ""
    build: Callable[..., Any] | None = None
    """Called in place of `cls`, with a record's fields or an estimator's settings."""
    restore: Callable[[Any, dict[str, Any]], Any] | None = None
    """Gives a fitted estimator its declared attributes, if they are not simply set."""


def one_of(*types: type | None) -> Check:
    """Exact types, since a bool is no count. An estimator must be fitted."""
    return lambda value: (
        (None if value is None else type(value)) in types
        and (not hasattr(value, "get_params") or hasattr(value, "n_features_in_"))
    )


def array_of(kinds: str, ndim: int) -> Check:
    return lambda a: isinstance(a, np.ndarray) and a.dtype.kind in kinds and a.ndim == ndim


def tuple_of(check: Check) -> Check:
    return lambda items: isinstance(items, tuple) and all(map(check, items))


def each(names: str, check: Check) -> dict[str, Check]:
    return dict.fromkeys(names.split(), check)


def is_count(value: Any) -> bool:
    return type(value) is int and value >= 0


def is_range(value: Any) -> bool:
    return tuple_of(NUMBER)(value) and len(value) == 2


def are_names(value: Any) -> bool:
    """Users set these by hand too, as a list."""
    is_sequence = isinstance(value, np.ndarray | list | tuple)
    return is_sequence and all(isinstance(name, str) for name in value)


FLAG, NUMBER, TEXT = one_of(bool), one_of(float, int), one_of(str)
VECTOR, MATRIX, TEXTS = array_of("f", 1), array_of("f", 2), tuple_of(TEXT)
LABELS = array_of("biufUSMmO", 1)
