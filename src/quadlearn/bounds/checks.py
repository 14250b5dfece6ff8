"""Argument checks that the bounds share."""

import math
from numbers import Integral, Real


def check_probability(name: str, value: float) -> None:
    """Refuse anything but a number strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must be a number strictly between 0 and 1, got {value!r}.")


def check_count(name: str, value: int, minimum: int = 1) -> None:
    """Refuse anything but a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, got {value!r}.")


def check_nonnegative(**values: float) -> None:
    """Refuse any value that is not a finite number of at least 0."""
    for name, value in values.items():
        if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
            raise ValueError(f"{name} must be a finite number of at least 0, got {value!r}.")
