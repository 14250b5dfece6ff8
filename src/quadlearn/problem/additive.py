"""A curved model's additive block: the scores `B w_k`, with the penalty `smoothing ||w||^2 / 2`."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from quadlearn.design.axes import Axes
from quadlearn.design.design import Batch
from quadlearn.linalg.arrays import Array, Floats, Integers
from quadlearn.linalg.eigen import inverse_factor


@dataclass(frozen=True)
class AxisCurvature:
    """The loss's Hessian by `w_k`: in full among the `leading` axes, and its diagonal."""

    leading: Integers  # (q,)
    hessians: Floats  # (K, q, q)
    diagonals: Floats  # (K, Q)
    products: "ProductCurvature | None" = None
    _inverses: dict[float, Floats] = field(default_factory=dict, repr=False)

    def inverse_factors(self, smoothing: float) -> Floats:
        """Each `R^-1`, where `R'R` is the Hessian with the penalty."""
        if smoothing not in self._inverses:
            self._inverses[smoothing] = np.stack(
                [inverse_factor(each, smoothing) for each in self.hessians]
            )
        return self._inverses[smoothing]


@dataclass(frozen=True)
class ProductCurvature:
    """The same for the packed entries of `A_k`, with their terms against the leading axes."""

    leading: Integers  # (m,)
    hessians: Floats  # (K, m, m)
    diagonals: Floats  # (K, entries)
    crossed: Floats  # (K, q, m)


@dataclass(frozen=True, eq=False)
class Additive:
    """The block with its current `weights` (K, Q). `curvature` may date from earlier weights."""

    axes: Axes
    smoothing: float
    weights: Floats
    curvature: AxisCurvature | None = None

    @cached_property
    def slopes(self) -> Floats:
        """What each hat adds to each score, of shape (D, K)."""
        slopes: Floats = self.axes.matrix @ self.weights.T
        return slopes

    def scores(self, batch: Batch) -> Array:
        return (batch.hats @ self.slopes.astype(batch.precision)).T

    def penalty(self) -> float:
        return self.smoothing * float(np.vdot(self.weights, self.weights)) / 2

    def gradient(self, hat_sums: Floats) -> Floats:
        """The loss's gradient by `weights`, from the weighted residuals summed over each hat."""
        gradient: Floats = (self.axes.transposed @ hat_sums).T
        return gradient

    def conjugate(self, gradient: Floats) -> float:
        return float(np.vdot(gradient, gradient)) / self.smoothing / 2
