"""Losses of the scores (K, m), with what the duality gap and the preconditioners need.

A residual is a derivative of the loss by a score. Targets are 0 or 1 for classification.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, clip, namespace

# exp(-60) adds nothing to a sum, and keeps float32 clear of slow subnormal numbers.
_LEAST_EXPONENT = -60.0
# Where a loss is straight, preconditioners take this share of its usual curvature.
_FLAT_CURVATURE = 0.01


class Loss(ABC):
    """A convex, non-negative loss whose least value is 0."""

    smooth: ClassVar[bool] = True

    @abstractmethod
    def evaluate(self, scores: Array, targets: Array, anchor: Array | None) -> tuple[Array, Array]:
        """The smooth values (m,) that solvers minimise, and their residuals (K, m).

        `anchor` holds the residuals of the last gap. Only a loss that is not `smooth` uses it.
        """

    @abstractmethod
    def conjugate(self, residuals: Array, targets: Array) -> Array:
        """`sup_f residuals'f - loss(f)`, of shape (m,), at residuals shrunk by any factor <= 1."""

    @abstractmethod
    def curvature(self, residuals: Array, targets: Array) -> Array:
        """The diagonal of the second derivative (K, m), or a stand-in where it is zero."""

    def coupling(self, residuals: Array, targets: Array) -> Array | None:
        """`c` (K, m) if the second derivative has `-c_k c_l` off its diagonal."""
        return None

    def value(self, scores: Array, targets: Array) -> Array:
        """The true loss (m,)."""
        return self.evaluate(scores, targets, None)[0]

    def offset(self, mean_targets: Floats) -> Floats:
        """The fixed offset `b` of a model that has one."""
        return np.zeros_like(mean_targets)

    def sparsified(self, residuals: Array, targets: Array, cutoff: float) -> Array:
        """Valid residuals that are zero where these are under `cutoff`, if the loss has a tail."""
        return residuals

    def sharpened(self) -> Self:
        """The loss with less smoothing, if it has any."""
        return self


def _x_log_x(values: Array) -> Array:
    xp = namespace(values)
    return values * xp.log(clip(values, float(xp.finfo(values.dtype).smallest_normal), 1.0))


def _logistic_curvature(residuals: Array) -> Array:
    """`p (1 - p)`, kept above zero where `p` has rounded to 1."""
    size = namespace(residuals).abs(residuals)
    return size * (1 + 1e-6 - size)


class Logistic(Loss):
    """`log(1 + exp(-y f))` for one output."""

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
        return _logistic_curvature(residuals)

    def sparsified(self, residuals: Array, targets: Array, cutoff: float) -> Array:
        xp = namespace(residuals)
        return residuals * xp.astype(xp.abs(residuals) > cutoff, residuals.dtype)

    def offset(self, mean_targets: Floats) -> Floats:
        return np.log(mean_targets) - np.log(np.maximum(1 - mean_targets, np.finfo(float).eps))


class Softmax(Loss):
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

    def curvature(self, residuals: Array, targets: Array) -> Array:
        return _logistic_curvature(residuals)

    def coupling(self, residuals: Array, targets: Array) -> Array:
        return residuals + targets

    def sparsified(self, residuals: Array, targets: Array, cutoff: float) -> Array:
        xp = namespace(residuals)
        wrong = residuals * xp.astype(residuals > cutoff, residuals.dtype)
        return wrong - targets * xp.sum(wrong, axis=0)

    def offset(self, mean_targets: Floats) -> Floats:
        return np.log(mean_targets)


class SmoothHinge(Loss):
    """Per output, with margin `m = y f`: `1/2 - m` below 0, `(1 - m)^2 / 2` up to 1, then 0."""

    def evaluate(self, scores: Array, targets: Array, anchor: Array | None) -> tuple[Array, Array]:
        return _smoothed_hinge(scores, targets, 1.0, None)

    def conjugate(self, residuals: Array, targets: Array) -> Array:
        xp = namespace(residuals)
        return xp.sum(residuals * residuals / 2 - xp.abs(residuals), axis=0)

    def curvature(self, residuals: Array, targets: Array) -> Array:
        return _hinge_curvature(residuals, 1.0)


@dataclass(frozen=True)
class Hinge(Loss):
    """`max(0, 1 - y f)` per output.

    Solvers see it smoothed about the last dual point, which is the method of multipliers: the
    smoothing's bias vanishes as that point converges, even while `width` stays put.
    """

    smooth: ClassVar[bool] = False
    width: float = 1.0
    least_width: ClassVar[float] = 1e-3

    def evaluate(self, scores: Array, targets: Array, anchor: Array | None) -> tuple[Array, Array]:
        return _smoothed_hinge(scores, targets, self.width, anchor)

    def value(self, scores: Array, targets: Array) -> Array:
        shortfall = 1 - (2 * targets - 1) * scores
        return namespace(scores).sum(clip(shortfall, 0.0, np.inf), axis=0)

    def conjugate(self, residuals: Array, targets: Array) -> Array:
        xp = namespace(residuals)
        return -xp.sum(xp.abs(residuals), axis=0)

    def curvature(self, residuals: Array, targets: Array) -> Array:
        return _hinge_curvature(residuals, self.width)

    def sharpened(self) -> Self:
        return type(self)(max(self.width / 2, self.least_width))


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


def _hinge_curvature(residuals: Array, width: float) -> Array:
    xp = namespace(residuals)
    size = xp.abs(residuals)
    curved = xp.astype((size > 0) & (size < 1), size.dtype)
    return (curved + _FLAT_CURVATURE) / width


@dataclass(frozen=True)
class Huber(Loss):
    """`r^2 / 2` for an error `r` up to `threshold`, and straight beyond it."""

    threshold: float

    def evaluate(self, scores: Array, targets: Array, anchor: Array | None) -> tuple[Array, Array]:
        errors = scores - targets
        residuals = clip(errors, -self.threshold, self.threshold)
        return (residuals * (errors - residuals / 2))[0, :], residuals

    def conjugate(self, residuals: Array, targets: Array) -> Array:
        return (residuals * (targets + residuals / 2))[0, :]

    def curvature(self, residuals: Array, targets: Array) -> Array:
        xp = namespace(residuals)
        curved = xp.abs(residuals) < self.threshold * (1 - 1e-6)
        return xp.astype(curved, residuals.dtype) + _FLAT_CURVATURE

    def offset(self, mean_targets: Floats) -> Floats:
        return mean_targets


SQUARED_ERROR = Huber(np.inf)
