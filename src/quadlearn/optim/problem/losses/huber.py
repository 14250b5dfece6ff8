"""The squared error, and Huber's robust form of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, clip, namespace
from quadlearn.optim.problem.losses.base import FLAT_CURVATURE, Loss
from quadlearn.optim.problem.losses.units import FARTHEST, Quantities, Units, robust_units
from quadlearn.parameters import check_number


@dataclass(frozen=True)
class SquaredError(Loss):
    """`r^2 / 2` for an error `r` up to `threshold`, and straight beyond it."""

    threshold: float = np.inf
    has_fixed_curvature: ClassVar[bool] = True

    def evaluate(self, scores: Array, targets: Array, anchor: Array | None) -> tuple[Array, Array]:
        errors = scores - targets
        derivatives = clip(errors, -self.threshold, self.threshold)
        return (derivatives * (errors - derivatives / 2))[0, :], derivatives

    def conjugate(self, derivatives: Array, targets: Array) -> Array:
        return (derivatives * (targets + derivatives / 2))[0, :]

    def curvature(self, derivatives: Array, targets: Array) -> Array:
        xp = namespace(derivatives)
        curved = xp.abs(derivatives) < self.threshold * (1 - 1e-6)
        return xp.astype(curved, derivatives.dtype) + FLAT_CURVATURE


class Huber(SquaredError):
    has_fixed_curvature = False
    moves_targets_in = True

    @classmethod
    def create(cls, n_outputs: int, settings: Mapping[str, Any]) -> Loss:
        check_number("huber_threshold", settings["huber_threshold"])
        return cls(settings["huber_threshold"])

    def units(self, y: Quantities, homogeneous: bool, least: float) -> Units:
        return robust_units(y, 0.0 if homogeneous else None, least)

    def scaled(self, y: Floats, units: Units) -> Floats:
        farthest = max(FARTHEST, 10 * self.threshold)
        return super().scaled(y, units).clip(-farthest, farthest)

    def validation_errors(self, scores: Floats, targets: Floats) -> Floats:
        return np.abs(scores - targets)[:, 0]
