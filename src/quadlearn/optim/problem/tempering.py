"""Softening the logistic loss of outliers while a fit is far from its optimum.

A score grows with its sample's size, so to the solver the loss of a very large sample is a kink
that stops every step. Solvers therefore see `t loss(score / t)`, with the temperature
`t = max(1, size / ceiling)`, and the ceiling rises until no sample is above it. The derivatives
stay dual feasible, so the gap is always that of the true loss.
"""

from dataclasses import dataclass, replace

import numpy as np

from quadlearn.linalg.arrays import Array, clip, namespace
from quadlearn.optim.design.design import CastBlock
from quadlearn.optim.problem.tuning import SolverTuning


@dataclass(frozen=True)
class Tempering:
    ceiling: float
    rise: float
    largest_size: float

    @classmethod
    def if_needed(
        cls, mean_size: float, largest_size: float, tuning: SolverTuning
    ) -> "Tempering | None":
        outliers = largest_size > tuning.outlier_size * mean_size
        first, rise = tuning.ceilings
        return cls(first * mean_size, rise, largest_size) if outliers else None

    def temperatures(self, block: CastBlock) -> Array:
        temperatures = clip(block.samples.sizes / self.ceiling, 1.0, np.inf)
        return namespace(temperatures).astype(temperatures, block.weights.dtype)

    def cooled(self) -> "Tempering | None":
        ceiling = self.rise * self.ceiling
        return replace(self, ceiling=ceiling) if ceiling < self.largest_size else None
