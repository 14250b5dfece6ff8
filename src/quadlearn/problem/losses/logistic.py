"""The logistic loss, of two classes and of more."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import expit

from quadlearn.linalg.arrays import Array, Floats, clip, namespace
from quadlearn.problem.losses.base import ClassLoss, Loss, per_class

# exp(-60) adds nothing to a sum, and keeps float32 clear of slow subnormal numbers.
_LEAST_EXPONENT = -60.0


def _x_log_x(values: Array) -> Array:
    xp = namespace(values)
    return values * xp.log(clip(values, float(xp.finfo(values.dtype).smallest_normal), 1.0))


class Logistic(ClassLoss):
    """`log(1 + exp(-y f))` for one output."""

    has_probabilities = can_be_tempered = True
    onnx_link = "Softmax"

    @classmethod
    def create(cls, n_outputs: int, settings: Mapping[str, Any]) -> Loss:
        return Logistic() if n_outputs == 1 else Softmax()

    @classmethod
    def link(cls, scores: Array) -> Array:
        if isinstance(scores, np.ndarray) and scores.shape[1] == 1:
            return expit(np.column_stack([-scores, scores]))
        return namespace(scores).exp(cls.log_link(scores))

    @classmethod
    def log_link(cls, scores: Array) -> Array:
        xp, scores = namespace(scores), per_class(scores)
        shifted = scores - xp.max(scores, axis=1, keepdims=True)
        return shifted - xp.log(xp.sum(xp.exp(shifted), axis=1, keepdims=True))

    def evaluate(self, scores: Array, targets: Array, anchor: Array | None) -> tuple[Array, Array]:
        xp = namespace(scores)
        flip = 1 - 2 * targets
        wrongness = flip * scores
        positive = clip(wrongness, 0.0, np.inf)
        tail = xp.log1p(xp.exp(clip(wrongness - 2 * positive, _LEAST_EXPONENT, 0.0)))
        residuals = flip * xp.exp(clip(wrongness - positive - tail, _LEAST_EXPONENT, 0.0))
        return (positive + tail)[0, :], residuals

    def conjugate(self, residuals: Array, targets: Array) -> Array:
        wrong = namespace(residuals).abs(residuals[0, :])
        return _x_log_x(wrong) + _x_log_x(1 - wrong)

    def curvature(self, residuals: Array, targets: Array) -> Array:
        """`p (1 - p)`, kept above zero where `p` has rounded to 1."""
        size = namespace(residuals).abs(residuals)
        return size * (1 + 1e-6 - size)

    def sparsified(self, residuals: Array, targets: Array, cutoff: float) -> Array:
        xp = namespace(residuals)
        return residuals * xp.astype(xp.abs(residuals) > cutoff, residuals.dtype)

    def offset(self, mean_targets: Floats) -> Floats:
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

    def conjugate(self, residuals: Array, targets: Array) -> Array:
        return namespace(residuals).sum(_x_log_x(residuals + targets), axis=0)

    def coupling(self, residuals: Array, targets: Array) -> Array:
        return residuals + targets

    def sparsified(self, residuals: Array, targets: Array, cutoff: float) -> Array:
        xp = namespace(residuals)
        wrong = residuals * xp.astype(residuals > cutoff, residuals.dtype)
        return wrong - targets * xp.sum(wrong, axis=0)

    def offset(self, mean_targets: Floats) -> Floats:
        return np.log(mean_targets)
