"""The hinge losses. More than two classes are each set against the rest."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from quadlearn.linalg.arrays import Array, clip, namespace
from quadlearn.optim.problem.losses.base import FLAT_CURVATURE, ClassLoss


class SmoothHinge(ClassLoss):
    """Per output, with margin `m = y f`: `1/2 - m` below 0, `(1 - m)^2 / 2` up to 1, then 0."""

    def evaluate(self, scores: Array, targets: Array, anchor: Array | None) -> tuple[Array, Array]:
        return _smoothed_hinge(scores, targets, 1.0, None)

    def conjugate(self, derivatives: Array, targets: Array) -> Array:
        xp = namespace(derivatives)
        return xp.sum(derivatives * derivatives / 2 - xp.abs(derivatives), axis=0)

    def curvature(self, derivatives: Array, targets: Array) -> Array:
        return _hinge_curvature(derivatives, 1.0)


@dataclass(frozen=True)
class Hinge(ClassLoss):
    """`max(0, 1 - y f)` per output.

    Solvers see it smoothed about the last dual point, which is the method of multipliers: the
    smoothing's bias vanishes as that point converges, even while `width` stays put.
    """

    smooth: ClassVar[bool] = False
    takes_curves: ClassVar[bool] = False
    width: float = 1.0
    least_width: ClassVar[float] = 1e-3

    def evaluate(self, scores: Array, targets: Array, anchor: Array | None) -> tuple[Array, Array]:
        return _smoothed_hinge(scores, targets, self.width, anchor)

    def value(self, scores: Array, targets: Array) -> Array:
        shortfall = 1 - (2 * targets - 1) * scores
        return namespace(scores).sum(clip(shortfall, 0.0, np.inf), axis=0)

    def conjugate(self, derivatives: Array, targets: Array) -> Array:
        xp = namespace(derivatives)
        return -xp.sum(xp.abs(derivatives), axis=0)

    def curvature(self, derivatives: Array, targets: Array) -> Array:
        return _hinge_curvature(derivatives, self.width)

    def sharpened(self, fully: bool = False) -> Self:
        return type(self)(max(0 if fully else self.width / 2, self.least_width))


def _smoothed_hinge(
    scores: Array, targets: Array, width: float, anchor: Array | None
) -> tuple[Array, Array]:
    """`max over 0 <= t <= 1 of t (1 - y f) - width (t - |anchor|)^2 / 2`."""
    xp = namespace(scores)
    flip = 1 - 2 * targets
    shortfall = 1 + flip * scores
    centre = 0.0 if anchor is None else xp.abs(anchor)
    dual = clip(centre + shortfall / width, 0.0, 1.0)
    return xp.sum(dual * shortfall - width / 2 * (dual - centre) ** 2, axis=0), flip * dual


def _hinge_curvature(derivatives: Array, width: float) -> Array:
    xp = namespace(derivatives)
    size = xp.abs(derivatives)
    curved = xp.astype((size > 0) & (size < 1), size.dtype)
    return (curved + FLAT_CURVATURE) / width
