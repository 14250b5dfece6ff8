"""Half the Tweedie deviance with a log link, from Poisson's (power 1) to the gamma's (power 2).

With `a = 2 - power` and `b = power - 1`, the derivative of a score `f` is `e^(a f) - y e^(-b f)`.
The work is in float64, since a small deviance is a difference of large terms.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, cast, clip, namespace
from quadlearn.model.links import Link
from quadlearn.optim.problem.losses.base import Loss
from quadlearn.optim.problem.losses.units import Quantities, Units

# Past this exponent the exponential goes on as a line, so that a wild step cannot overflow.
_STEEPEST = 30.0
_TINY = 1e-300
_NEWTON_STEPS = 40


@dataclass(frozen=True)
class Tweedie(Loss):
    power: float = 1.5
    link: ClassVar[Link] = "log"

    @classmethod
    def create(cls, n_outputs: int, settings: Mapping[str, Any]) -> Loss:
        power = settings["power"]
        if isinstance(power, bool) or not (isinstance(power, Real) and 1 <= float(power) <= 2):
            raise ValueError(f"power must be from 1 (Poisson) to 2 (gamma); got {power!r}.")
        return cls(float(power))

    def evaluate(self, scores: Array, targets: Array, anchor: Array | None) -> tuple[Array, Array]:
        values, derivatives = self._deviance(cast(scores, "float64"), cast(targets, "float64"))
        return values[0, :], namespace(scores).astype(derivatives, scores.dtype)

    def conjugate(self, derivatives: Array, targets: Array) -> Array:
        t, y = cast(derivatives, "float64"), cast(targets, "float64")
        scores = self._scores(t, y)
        values: Array = t * scores - self._deviance(scores, y)[0]
        return values[0, :]

    def curvature(self, derivatives: Array, targets: Array) -> Array:
        a, b, xp = 2 - self.power, self.power - 1, namespace(derivatives)
        t, y = cast(derivatives, "float64"), cast(targets, "float64")
        rising = _exp(a * self._scores(t, y))[1]
        return xp.astype(clip(rising - b * t, 1e-6, np.inf), derivatives.dtype)

    def refused(self, y: Array) -> tuple[Array, str]:
        return (y <= 0, "above 0") if self.power == 2 else (y < 0, "0 or more")

    def units(self, y: Quantities, homogeneous: bool, least: float) -> Units:
        if not y.mean > 0:
            raise ValueError("Every target is 0, and a log link needs one above 0.")
        return Units() if homogeneous else Units(np.log(y.mean), 1.0, y.mean ** (2 - self.power))

    def scaled(self, y: Floats, units: Units) -> Floats:
        return np.asarray(y.clip(0) / np.exp(units.shift))

    def offset_weights(self, offsets: Array) -> Array:
        return np.exp((2 - self.power) * offsets)

    def _deviance(self, scores: Array, y: Array) -> tuple[Array, Array]:
        a, b, xp = 2 - self.power, self.power - 1, namespace(scores)
        logs = _log(y)
        if not b:
            means, slopes = _exp(scores)
            return means - y + y * (logs - scores), slopes - y
        falling, falling_slopes = _exp(logs - b * scores)
        if not a:
            return falling - 1 + scores - logs, 1 - falling_slopes
        (rising, rising_slopes), least = _exp(a * scores), y**a
        falling_slopes *= xp.astype(y > 0, y.dtype)
        return (rising - least) / a + (falling - least) / b, rising_slopes - falling_slopes

    def _scores(self, t: Array, y: Array) -> Array:
        """The scores whose derivatives are `t`."""
        a, b, xp = 2 - self.power, self.power - 1, namespace(t)
        if not b:
            return _log(t + y)
        scores = logs = _log(y)
        if not a:
            return logs - _log(1 - t)
        above, below = _log(t), _log(-t)
        logs = xp.where(y > 0, logs, logs - np.inf)
        # The two sides' logarithms differ by a function that is nearly straight and bends one way,
        # so Newton's method closes in on its root from one side.
        for _ in range(_NEWTON_STEPS):
            rising, falling = a * scores, logs - b * scores
            left, right = xp.logaddexp(rising, below), xp.logaddexp(falling, above)
            slopes = a * xp.exp(rising - left) + b * xp.exp(falling - right)
            steps = xp.where(y > 0, (left - right) / clip(slopes, _TINY, 1.0), scores - above / a)
            scores = scores - steps
            if xp.max(xp.abs(steps)) < 1e-9:
                break
        return scores


class Poisson(Tweedie):
    @classmethod
    def create(cls, n_outputs: int, settings: Mapping[str, Any]) -> Loss:
        return cls(1.0)


class Gamma(Tweedie):
    @classmethod
    def create(cls, n_outputs: int, settings: Mapping[str, Any]) -> Loss:
        return cls(2.0)


def _exp(x: Array) -> tuple[Array, Array]:
    """The value and the slope."""
    slopes = namespace(x).exp(clip(x, -2 * _STEEPEST, _STEEPEST))
    return slopes * (1 + clip(x - _STEEPEST, 0.0, np.inf)), slopes


def _log(x: Array) -> Array:
    return namespace(x).log(clip(x, _TINY, np.inf))
