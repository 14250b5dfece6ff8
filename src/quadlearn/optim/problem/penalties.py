"""The regularisers: a penalty on the model's norm, or a constraint on it.

Solvers see each as a smooth function of the model's *size*: `norm` for the nuclear norm, which is
`||U||_F^2` in factors, and `norm^2 / 2` for the Euclidean norms.
"""

from dataclasses import dataclass, replace
from typing import Protocol


class Regulariser(Protocol):
    @property
    def alpha(self) -> float:
        """The weight of the size in the objective, or the current guess of that weight."""

    @property
    def nuclear(self) -> bool: ...

    def value(self, norm: float) -> float:
        """The term in the true objective, for a feasible model."""

    def feasible_scales(self, norm: float) -> tuple[float, ...]:
        """Multiples of the model that are feasible and worth trying."""

    def dual(self, dual_norm: float) -> tuple[float, float]:
        """The factor that makes the loss derivatives dual feasible, and the conjugate there."""

    def smooth(self, size: float) -> tuple[float, float]:
        """The value and derivative, at this size, of the term that solvers minimise."""

    def updated(self, norm: float, dual_norm: float) -> "Regulariser":
        """The regulariser for a round that starts at a model and a gradient of these norms."""


@dataclass(frozen=True)
class Penalty:
    """`alpha * ||A||_*`, or `alpha * ||A||_F^2 / 2`."""

    alpha: float
    nuclear: bool

    def value(self, norm: float) -> float:
        return self.alpha * _size(norm, self.nuclear)

    def feasible_scales(self, norm: float) -> tuple[float, ...]:
        return (1.0,)

    def dual(self, dual_norm: float) -> tuple[float, float]:
        if self.nuclear:
            return (1.0 if dual_norm <= self.alpha else self.alpha / dual_norm), 0.0
        return 1.0, dual_norm / self.alpha * dual_norm / 2

    def smooth(self, size: float) -> tuple[float, float]:
        return self.alpha * size, self.alpha

    def updated(self, norm: float, dual_norm: float) -> "Penalty":
        return self


@dataclass(frozen=True)
class Ball:
    """The constraint `norm <= radius`, met by a method of multipliers.

    Solvers see a penalty whose slope is `alpha` on the sphere and rises as a high power of the
    size. Setting `alpha` to the slope reached converges to the constraint's Lagrange multiplier.
    A power has no units, so nothing here depends on the scale of the problem.
    """

    radius: float
    nuclear: bool
    alpha: float = 0.0  # Unknown until the first round.
    power: float = 8.0

    def value(self, norm: float) -> float:
        return 0.0

    def feasible_scales(self, norm: float) -> tuple[float, ...]:
        if norm >= self.radius:
            return (self.radius / norm * _JUST_INSIDE,)
        return (1.0, self.radius / norm * _JUST_INSIDE) if norm > self.radius / 2 else (1.0,)

    def dual(self, dual_norm: float) -> tuple[float, float]:
        return 1.0, self.radius * dual_norm

    def smooth(self, size: float) -> tuple[float, float]:
        limit = _size(self.radius, self.nuclear)
        ratio = size / limit
        # Far outside the ball the slope stops rising, so that a wild step cannot overflow.
        capped = min(ratio, _STEEPEST ** (1 / self.power))
        rise = (1 - _LEAST_SLOPE) * capped**self.power
        area = _LEAST_SLOPE * ratio + rise * (capped / (self.power + 1) + ratio - capped)
        return self.alpha * limit * area, self.alpha * (_LEAST_SLOPE + rise)

    def multiplier(self, dual_norm: float) -> float:
        """The `alpha` whose penalised solution would have a gradient of this dual norm."""
        return dual_norm if self.nuclear else dual_norm / self.radius

    def updated(self, norm: float, dual_norm: float) -> "Ball":
        if not self.alpha:
            return replace(self, alpha=self.multiplier(dual_norm))
        slope = self.smooth(_size(norm, self.nuclear))[1]
        # After an unfinished round the slope can overshoot; the gradient's norm caps it.
        alpha = min(slope, self.multiplier(dual_norm), self.alpha / _LEAST_SLOPE)
        alpha = max(alpha, self.alpha * _LEAST_SLOPE, _SMALLEST_MULTIPLIER)
        return replace(self, alpha=alpha, power=min(1.5 * self.power, _HIGHEST_POWER))


_JUST_INSIDE = 1 - 1e-14
# The multiplier changes by at most a factor of five a round, so each round starts near its answer.
_LEAST_SLOPE = 0.2
_STEEPEST = 1e6
_HIGHEST_POWER = 64.0
_SMALLEST_MULTIPLIER = 1e-200


def _size(norm: float, nuclear: bool) -> float:
    return norm if nuclear else norm * norm / 2
