"""The logistic loss, of two classes and of more."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, clip, namespace
from quadlearn.optim.problem.losses.base import ClassLoss, Loss

# exp(-60) adds nothing to a sum, and keeps float32 clear of slow subnormal numbers.
_LEAST_EXPONENT = -60.0


def _x_log_x(values: Array) -> Array:
    xp = namespace(values)
    return values * xp.log(clip(values, float(xp.finfo(values.dtype).smallest_normal), 1.0))


class Logistic(ClassLoss):
    """`log(1 + exp(-y f))` for one output."""

    has_probabilities = can_be_tempered = True
    link = "logit"

    @classmethod
    def create(cls, n_outputs: int, settings: Mapping[str, Any]) -> Loss:
        return Logistic() if n_outputs == 1 else Softmax()

    def evaluate(self, scores: Array, targets: Array, anchor: Array | None) -> tuple[Array, Array]:
        xp = namespace(scores)
        flip = 1 - 2 * targets
        wrongness = flip * scores
        positive = clip(wrongness, 0.0, np.inf)
        tail = xp.log1p(xp.exp(clip(wrongness - 2 * positive, _LEAST_EXPONENT, 0.0)))
        derivatives = flip * xp.exp(clip(wrongness - positive - tail, _LEAST_EXPONENT, 0.0))
        return (positive + tail)[0, :], derivatives

    def conjugate(self, derivatives: Array, targets: Array) -> Array:
        wrong = namespace(derivatives).abs(derivatives[0, :])
        return _x_log_x(wrong) + _x_log_x(1 - wrong)

    def curvature(self, derivatives: Array, targets: Array) -> Array:
        """`p (1 - p)`, kept above zero where `p` has rounded to 1."""
        size = namespace(derivatives).abs(derivatives)
        return size * (1 + 1e-6 - size)

    def sparsified(self, derivatives: Array, targets: Array, cutoff: float) -> Array:
        xp = namespace(derivatives)
        return derivatives * xp.astype(xp.abs(derivatives) > cutoff, derivatives.dtype)

    def intercept(self, mean_targets: Floats) -> Floats:
        return np.log(mean_targets) - np.log(np.maximum(1 - mean_targets, np.finfo(float).eps))


class Softmax(Logistic):
    """`log sum_k exp(f_k) - f_y`."""

    def evaluate(self, scores: Array, targets: Array, anchor: Array | None) -> tuple[Array, Array]:
        xp = namespace(scores)
        shifted = scores - xp.max(scores, axis=0)
        shares = xp.exp(clip(shifted, _LEAST_EXPONENT, 0.0))
        total = xp.sum(shares, axis=0)
        shifted *= targets
        shares *= 1 / total
        shares -= targets
        return xp.log(total) - xp.sum(shifted, axis=0), shares

    def conjugate(self, derivatives: Array, targets: Array) -> Array:
        return namespace(derivatives).sum(_x_log_x(derivatives + targets), axis=0)

    def coupling(self, derivatives: Array, targets: Array) -> Array:
        return derivatives + targets

    def sparsified(self, derivatives: Array, targets: Array, cutoff: float) -> Array:
        xp = namespace(derivatives)
        wrong = derivatives * xp.astype(derivatives > cutoff, derivatives.dtype)
        wrong -= targets * xp.sum(wrong, axis=0)
        return wrong

    def intercept(self, mean_targets: Floats) -> Floats:
        return np.log(mean_targets)
