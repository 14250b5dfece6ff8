"""A curved model's additive block: the scores `B w_k`, with the penalty `smoothing ||w||^2 / 2`."""

from dataclasses import dataclass, field, replace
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
    _inverses: dict[tuple[float, bytes], Floats] = field(default_factory=dict, repr=False)

    def inverse_factors(self, smoothing: float, held: Array) -> Floats:
        """Each `R^-1`, where `R'R` is the Hessian with the penalty. It is 0 on the `held` axes."""
        free = ~held[self.leading]
        if (factors := self._inverses.get(key := (smoothing, free.tobytes()))) is None:
            among = np.outer(free, free)
            factors = np.stack(
                [inverse_factor(H * among, smoothing) * among for H in self.hessians]
            )
            if not free.all():  # Such sets rarely come back.
                self._inverses.clear()
            self._inverses[key] = factors
        return factors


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

    @cached_property
    def held(self) -> Array:
        """The axes of monotone curves whose weights are at their bound of 0, of shape (Q,)."""
        return self.axes.bounded & (self.weights[0] <= 0)

    def moved(self, axes: Integers, change: Floats) -> "Additive":
        weights = self.weights.copy()
        weights[:, axes] += change
        return replace(self, weights=weights)

    def inverse_factors(self) -> Floats:
        assert self.curvature is not None
        return self.curvature.inverse_factors(self.smoothing, self.held)

    def conjugate(self, gradient: Floats) -> float:
        """At minus the gradient. A bounded weight gains only from the part that would raise it."""
        useful = np.where(self.axes.bounded, np.minimum(gradient, 0), gradient)
        return float(np.vdot(useful, useful)) / self.smoothing / 2

    def gap_share(self, gradient: Floats) -> float:
        """What this block adds to the gap: `penalty + conjugate + gradient'weights`."""
        idle = np.where(self.axes.bounded, np.maximum(gradient, 0), 0)
        rest = gradient - idle + self.smoothing * self.weights
        return float(np.vdot(rest, rest) / self.smoothing / 2 + np.vdot(idle, self.weights))
