"""What the generators take."""

from typing import TypeAlias

import numpy as np

Seed: TypeAlias = int | np.random.Generator | None
