"""Softening the logistic loss of outliers while a fit is far from its optimum.

A score grows with its sample's size, so to the solver the loss of a very large sample is a kink
that stops every step. Solvers therefore see `t loss(score / t)`, with the temperature
`t = max(1, size / ceiling)`, and the ceiling rises until no sample is above it. The residuals stay
dual feasible, so the gap is always that of the true loss.
"""

from dataclasses import dataclass

import numpy as np

from quadlearn.design.design import Batch
from quadlearn.linalg.arrays import Array, clip, namespace

# As multiples of the mean size: a sample that makes tempering pay, and the first ceiling.
_OUTLIER = 100
_FIRST_CEILING = 2
_RISE = 8


@dataclass(frozen=True)
class Tempering:
    ceiling: float
    largest_size: float

    @classmethod
    def if_needed(cls, mean_size: float, largest_size: float) -> "Tempering | None":
        outliers = largest_size > _OUTLIER * mean_size
        return cls(_FIRST_CEILING * mean_size, largest_size) if outliers else None

    def temperatures(self, batch: Batch) -> Array:
        temperatures = clip(batch.samples.sizes / self.ceiling, 1.0, np.inf)
        return namespace(temperatures).astype(temperatures, batch.weights.dtype)

    def cooled(self) -> "Tempering | None":
        ceiling = _RISE * self.ceiling
        return Tempering(ceiling, self.largest_size) if ceiling < self.largest_size else None
