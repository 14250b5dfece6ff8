"""What the generators take."""

from numbers import Integral
from typing import TypeAlias

import numpy as np

Seed: TypeAlias = int | np.random.Generator | None


def check_sizes(**sizes: int) -> None:
    for name, size in sizes.items():
        if isinstance(size, bool) or not isinstance(size, Integral) or int(size) < 1:
            raise ValueError(f"{name} must be a whole number of at least 1, got {size!r}.")
