"""Validate single parameters, with errors that name the parameter and its allowed values."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    plain = value is None or isinstance(value, str | Integral)
    if not plain or isinstance(value, bool) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")


def check_number(
    name: str,
    value: object,
    *,
    whole: bool = False,
    zero: bool = False,
    most: float = math.inf,
    also: Collection[str | None] = (),
) -> None:
    """Require a finite number in (0, `most`], or 0 if `zero` is set, or one of `also`."""
    if (value is None or isinstance(value, str)) and value in also:
        return
    if isinstance(value, Integral if whole else Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and (number > 0 or (zero and number == 0)) and number <= most:
            return
    wanted = f"a {'non-negative' if zero else 'positive'} {'integer' if whole else 'number'}"
    wanted += f" up to {most:g}" if most < math.inf else ""
    wanted += "".join(f" or {option!r}" for option in also)
    raise ValueError(f"{name} must be {wanted}; got {value!r}.")


def contradiction(first: str, second: str, reason: str) -> ValueError:
    return ValueError(f"{first} and {second} contradict each other: {reason}.")


def check_probability(name: str, value: float) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must be a number strictly between 0 and 1, got {value!r}.")


def check_count(name: str, value: int, minimum: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, got {value!r}.")


def check_sizes(**sizes: int) -> None:
    for name, size in sizes.items():
        check_count(name, size)


def check_nonnegative(**values: float) -> None:
    for name, value in values.items():
        check_number(name, value, zero=True)


def given(**arguments: Any) -> dict[str, Any]:
    """Those that are not None."""
    return {name: value for name, value in arguments.items() if value is not None}


def check_components(name: str, value: Any) -> None:
    if value is not None and not (isinstance(value, Real) and 0 < float(value) < 1):
        check_number(f"{name}, unless it is a share under 1,", value, whole=True, also=[None])
