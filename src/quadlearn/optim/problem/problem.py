"""The convex problem, and its loss on one block of rows."""

from dataclasses import dataclass, field, replace

from quadlearn.linalg.arrays import Array, Floats, like, weighted_sum
from quadlearn.optim.design.design import CastBlock, Design
from quadlearn.optim.problem import tuning
from quadlearn.optim.problem.losses.base import Loss
from quadlearn.optim.problem.penalties import Regulariser
from quadlearn.optim.problem.tempering import Tempering
from quadlearn.optim.problem.tuning import SolverTuning


@dataclass(frozen=True)
class Problem:
    """Minimise the weighted mean of `loss(<A_k, C> + intercept_k)`, with the regulariser."""

    design: Design
    loss: Loss
    regulariser: Regulariser
    intercept: Floats
    cutoff: float = 0.0
    """Smaller loss derivatives are zeroed in the dual point, for a cheaper but still valid gap."""
    tempering: Tempering | None = None
    working: Design | None = None
    """A weighted subsample with nearly the loss of all rows, on which L-BFGS then runs."""
    tuning: SolverTuning = field(default_factory=lambda: tuning.SOLVER)

    @property
    def gap_is_exact(self) -> bool:
        """False if the dual norm is an iterative estimate."""
        return self.design.space.linear or not self.design.wide

    def scores(self, forms: Array, block: CastBlock) -> Array:
        """A block's scores (K, m): `forms`, which is `<A_k, C>`, plus all the other terms."""
        scores = forms + like(self.intercept[:, None], forms)
        if block.offsets is not None:
            scores += block.offsets
        return scores

    def true_loss(self, forms: Array, block: CastBlock) -> float:
        """A block's share of the objective."""
        values = self.loss.value(self.scores(forms, block), block.targets)
        return weighted_sum(values, block.weights)

    def smooth_loss(self, forms: Array, block: CastBlock) -> tuple[float, Array]:
        """A block's part of the smoothed loss, and its derivatives by the scores."""
        scores = self.scores(forms, block)
        weights = block.weights
        if self.tempering is not None:
            temperatures = self.tempering.temperatures(block)
            scores /= temperatures
            weights = weights * temperatures
        values, derivatives = self.loss.evaluate(scores, block.targets, block.derivatives)
        return weighted_sum(values, weights), derivatives

    def curvature_weights(self, block: CastBlock) -> Array:
        """The row weights that multiply the loss's second derivatives in `smooth_loss`."""
        if self.tempering is None:
            return block.weights
        return block.weights / self.tempering.temperatures(block)

    @property
    def smoothed(self) -> bool:
        """Whether solvers see another loss than the true one."""
        return not self.loss.smooth or self.tempering is not None

    def sharpened(self) -> "Problem":
        """The problem with less smoothing."""
        tempering = self.tempering and self.tempering.cooled()
        return replace(self, loss=self.loss.sharpened(), tempering=tempering)

    def dual_point(self, derivatives: Array, block: CastBlock) -> Array:
        if not self.cutoff:
            return derivatives
        return self.loss.sparsified(derivatives, block.targets, self.cutoff)
