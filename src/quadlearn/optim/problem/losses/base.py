"""What a loss is: all that solvers, the gap, predictions and the search need to know of it.

Solvers pass scores and targets of shape (K, m). Targets are 0 or 1 for classes. `derivatives` are
the loss's gradient by the scores.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from quadlearn.linalg.arrays import Array, Floats
from quadlearn.model.links import Link, inverse_link
from quadlearn.optim.problem.losses.units import Quantities, Units

FLAT_CURVATURE = 0.01
"""Where a loss is straight, preconditioners take this share of its usual curvature."""


class Loss(ABC):
    """A convex, non-negative loss whose least value is 0. The defaults suit a regression."""

    classifies: ClassVar[bool] = False
    has_probabilities: ClassVar[bool] = False
    smooth: ClassVar[bool] = True
    takes_curves: ClassVar[bool] = True
    moves_targets_in: ClassVar[bool] = False
    has_fixed_curvature: ClassVar[bool] = False
    can_be_tempered: ClassVar[bool] = False
    """Whether derivatives stay dual feasible when a row's scores are divided by a temperature."""
    link: ClassVar[Link] = "identity"
    """With the log link, the loss has `offset_weights`."""

    @classmethod
    def create(cls, n_outputs: int, settings: Mapping[str, Any]) -> "Loss":
        """The loss for this many outputs. `settings` are the estimator's parameters."""
        return cls()

    @abstractmethod
    def evaluate(self, scores: Array, targets: Array, anchor: Array | None) -> tuple[Array, Array]:
        """The smooth values (m,) that solvers minimise, and their derivatives (K, m).

        `anchor` holds the derivatives of the last gap. Only a loss that is not `smooth` uses it.
        """

    @abstractmethod
    def conjugate(self, derivatives: Array, targets: Array) -> Array:
        """`sup_f t'f - loss(f)`, of shape (m,), at derivatives `t` shrunk by any factor <= 1."""

    @abstractmethod
    def curvature(self, derivatives: Array, targets: Array) -> Array:
        """The diagonal of the second derivative (K, m), or a stand-in where it is zero."""

    def exact_curvature(self, derivatives: Array, targets: Array) -> Array:
        """The same, without a stand-in if the curvature is constant."""
        return (
            np.ones_like(targets)
            if self.has_fixed_curvature
            else self.curvature(derivatives, targets)
        )

    def coupling(self, derivatives: Array, targets: Array) -> Array | None:
        """`c` (K, m) if the second derivative has `-c_k c_l` off its diagonal."""
        return None

    def value(self, scores: Array, targets: Array) -> Array:
        """The true loss (m,)."""
        return self.evaluate(scores, targets, None)[0]

    def refused(self, y: Array) -> tuple[Array, str] | None:
        """Which of these finite targets the loss cannot take, and what it asks of them."""
        return None

    def units(self, y: Quantities, homogeneous: bool, least: float) -> Units:
        """`shift` is the model's fixed intercept, so it is 0 for a `homogeneous` model.

        A loss that `moves_targets_in` takes no unit under `least`.
        """
        shift = 0.0 if homogeneous else y.mean
        return Units(shift, y.mean_of(lambda v: np.abs(v - shift)) or 1.0)

    def scaled(self, y: Floats, units: Units) -> Floats:
        """The targets as solvers see them."""
        return (y - units.shift) / units.unit

    def offset_weights(self, offsets: Array) -> Array:
        """The weights that make the loss of `y e^-offset` equal that of `y` with the offset."""
        raise NotImplementedError

    def validation_errors(self, scores: Floats, targets: Floats) -> Floats:
        """What a search minimises, for each row of scores (n, K) and targets."""
        return self.value(scores.T, targets.T)

    def sparsified(self, derivatives: Array, targets: Array, cutoff: float) -> Array:
        """A feasible dual point that is zero where these derivatives are under `cutoff`."""
        return derivatives

    def sharpened(self, fully: bool = False) -> Self:
        """The loss with less smoothing, or with the least, if it has any."""
        return self

    def at_null(self) -> Self:
        """The loss whose derivatives at the empty model are a subgradient of the true one."""
        return self


class ClassLoss(Loss):
    """A loss of classes. Two classes have one output, and more have one each."""

    classifies = True
    link: ClassVar[Link] = "margin"

    def intercept(self, mean_targets: Floats) -> Floats:
        """The fixed intercept `b`, from the shares of the classes that have an output."""
        return np.zeros_like(mean_targets)

    def validation_errors(self, scores: Floats, targets: Floats) -> Floats:
        """Half the Brier score. `targets` has a column for each class that the model knows."""
        shares = inverse_link(self.link, scores)
        errors: Floats = ((shares - targets) ** 2).sum(axis=1) + 1 - targets.sum(axis=1)
        return errors / 2
