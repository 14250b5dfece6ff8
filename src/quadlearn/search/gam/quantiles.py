"""A smooth stand-in for the pinball loss, under which a GAM's prior is learned.

Laplace's approximation fails at a kink: it lets the prior grow until the fit passes through the
rows. An asymmetric Huber loss follows the same curves of location and spread, and is well behaved.
"""

from dataclasses import dataclass

import numpy as np

from quadlearn.linalg.arrays import Array, Floats
from quadlearn.optim.problem.losses.base import FLAT_CURVATURE, Loss
from quadlearn.optim.problem.losses.quantile import Quantile


@dataclass(frozen=True)
class AsymmetricHuber(Loss):
    """Huber's loss, times `level` for a target above the score and `1 - level` for one below."""

    level: float
    threshold: float

    @classmethod
    def near(cls, level: float, errors: Floats, weights: Floats) -> "AsymmetricHuber":
        """Quadratic for most of these errors."""
        usual = np.average(np.abs(errors).clip(max=3), weights=weights)
        return cls(level, max(2 * float(usual), Quantile.least_width))

    def evaluate(self, scores: Array, targets: Array, anchor: Array | None) -> tuple[Array, Array]:
        errors = scores - targets
        clipped, sides = (
            errors.clip(-self.threshold, self.threshold),
            np.abs((errors > 0) - self.level),
        )
        return (sides * clipped * (errors - clipped / 2))[0], sides * clipped

    def conjugate(self, derivatives: Array, targets: Array) -> Array:
        sides = np.abs((derivatives > 0) - self.level)
        return np.asarray((derivatives * (targets + derivatives / sides / 2))[0])

    def curvature(self, derivatives: Array, targets: Array) -> Array:
        sides = np.abs((derivatives > 0) - self.level)
        is_inside = np.abs(derivatives) < sides * self.threshold * (1 - 1e-6)
        return np.asarray(sides * (is_inside + FLAT_CURVATURE))


def pinball_dispersion(level: float, errors: Floats, weights: Floats) -> float:
    """`level (1 - level)` over the errors' density at their quantile."""
    reach = min(level, 1 - level) / 2
    ends = np.quantile(
        errors, [level - reach, level + reach], weights=weights, method="inverted_cdf"
    )
    # Many equal targets have no density.
    least = reach * np.average(np.abs(errors).clip(max=1), weights=weights)
    return float(level * (1 - level) * max(np.ptp(ends), least, 1e-7) / (2 * reach))
