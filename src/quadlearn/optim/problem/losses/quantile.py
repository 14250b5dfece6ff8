"""The pinball loss, whose best prediction is a quantile."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, clip, namespace
from quadlearn.optim.problem.losses.base import FLAT_CURVATURE, Loss
from quadlearn.optim.problem.losses.units import FARTHEST, Quantities, Units, robust_units
from quadlearn.parameters import check_probability


@dataclass(frozen=True)
class Quantile(Loss):
    """`level (y - f)` for a target above the score, and `(1 - level) (f - y)` for one below.

    Solvers see it smoothed about the last dual point, as they do the hinge.
    """

    smooth: ClassVar[bool] = False
    moves_targets_in: ClassVar[bool] = True
    level: float = 0.5
    width: float = 0.5
    least_width: ClassVar[float] = 1e-4

    @classmethod
    def create(cls, n_outputs: int, settings: Mapping[str, Any]) -> Loss:
        check_probability("quantile", settings["quantile"])
        return cls(float(settings["quantile"]))

    def evaluate(self, scores: Array, targets: Array, anchor: Array | None) -> tuple[Array, Array]:
        errors, centre = scores - targets, 0.0 if anchor is None else anchor
        derivatives = clip(centre + errors / self.width, -self.level, 1 - self.level)
        values = derivatives * errors - self.width / 2 * (derivatives - centre) ** 2
        return values[0, :], derivatives

    def value(self, scores: Array, targets: Array) -> Array:
        errors: Array = (scores - targets)[0, :]
        return clip(errors, 0.0, np.inf) - self.level * errors

    def conjugate(self, derivatives: Array, targets: Array) -> Array:
        return (derivatives * targets)[0, :]

    def curvature(self, derivatives: Array, targets: Array) -> Array:
        curved = (derivatives > 1e-6 - self.level) & (derivatives < 1 - self.level - 1e-6)
        return (
            namespace(derivatives).astype(curved, derivatives.dtype) + FLAT_CURVATURE
        ) / self.width

    def units(self, y: Quantities, homogeneous: bool, least: float) -> Units:
        shift = 0.0 if homogeneous else y.quantile_of(lambda v: v, self.level)
        units = robust_units(y, shift, least)
        return replace(units, ridge=1 / units.unit)

    def scaled(self, y: Floats, units: Units) -> Floats:
        return super().scaled(y, units).clip(-FARTHEST, FARTHEST)

    def sharpened(self, fully: bool = False) -> Self:
        return replace(self, width=max(0 if fully else self.width / 2, self.least_width))

    def at_null(self) -> Self:
        return replace(self, width=1e-100)
