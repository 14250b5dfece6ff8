"""A GAM's additive block: the scores `B w_k`, with the penalty `smoothing ||w||^2 / 2`."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, Integers
from quadlearn.linalg.eigen import inverse_factor
from quadlearn.optim.design.design import CastBlock
from quadlearn.optim.design.rotated_basis import RotatedBasis


@dataclass(frozen=True)
class BasisCurvature:
    """The loss's Hessian by `w_k`: in full for the `leading` basis functions, and its diagonal."""

    leading: Integers  # (q,)
    hessians: Floats  # (K, q, q)
    diagonals: Floats  # (K, Q)
    products: "ProductCurvature | None" = None
    _inverses: dict[tuple[float, bytes], Floats] = field(default_factory=dict, repr=False)

    def inverse_factors(self, smoothing: float, active_set: Array) -> Floats:
        """Each `R^-1`, where `R'R` is the penalised Hessian. It is 0 on the active set."""
        free = ~active_set[self.leading]
        if (factors := self._inverses.get(key := (smoothing, free.tobytes()))) is None:
            among = np.outer(free, free)
            factors = np.stack(
                [inverse_factor(H * among, smoothing) * among for H in self.hessians]
            )
            if not free.all():  # An active set rarely recurs.
                self._inverses.clear()
            self._inverses[key] = factors
        return factors


@dataclass(frozen=True)
class ProductCurvature:
    """The loss's Hessian by the packed entries of `A_k`. `crossed` is its block with `w_k`."""

    leading: Integers  # (m,)
    hessians: Floats  # (K, m, m)
    diagonals: Floats  # (K, entries)
    crossed: Floats  # (K, q, m)


@dataclass(frozen=True, eq=False)
class Additive:
    """The block with its current `weights` (K, Q). `curvature` may date from earlier weights."""

    rotated: RotatedBasis
    smoothing: float
    weights: Floats
    curvature: BasisCurvature | None = None

    @cached_property
    def coefficients(self) -> Floats:
        """The coefficient of each B-spline in each output's score, of shape (D, K)."""
        coefficients: Floats = self.rotated.matrix @ self.weights.T
        return coefficients

    def scores(self, block: CastBlock) -> Array:
        scores: Array = block.basis_matrix @ self.coefficients.astype(block.precision)
        return scores.T

    def penalty(self) -> float:
        return self.smoothing * float(np.vdot(self.weights, self.weights)) / 2

    def gradient(self, basis_sums: Floats) -> Floats:
        """The loss's gradient by `weights`, from its gradient by the B-spline coefficients."""
        gradient: Floats = (self.rotated.transposed @ basis_sums).T
        return gradient

    @cached_property
    def active_set(self) -> Array:
        """Which weights of monotone curves are at their bound of 0, of shape (Q,)."""
        return np.asarray(self.rotated.bounded & (self.weights[0] <= 0))

    def moved(self, indices: Integers, change: Floats) -> "Additive":
        weights = self.weights.copy()
        weights[:, indices] += change
        return replace(self, weights=weights)

    def inverse_factors(self) -> Floats:
        assert self.curvature is not None
        return self.curvature.inverse_factors(self.smoothing, self.active_set)

    def conjugate(self, gradient: Floats) -> float:
        """The penalty's convex conjugate at `-gradient`, with monotone weights at least 0."""
        useful = np.where(self.rotated.bounded, np.minimum(gradient, 0), gradient)
        return float(np.vdot(useful, useful)) / self.smoothing / 2

    def gap_share(self, gradient: Floats) -> float:
        """What this block adds to the gap: `penalty + conjugate + gradient'weights`."""
        idle = np.where(self.rotated.bounded, np.maximum(gradient, 0), 0)
        rest = gradient - idle + self.smoothing * self.weights
        return float(np.vdot(rest, rest) / self.smoothing / 2 + np.vdot(idle, self.weights))
