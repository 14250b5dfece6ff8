"""The convex problem, and its loss on one block of rows."""

from dataclasses import dataclass, field, replace

from quadlearn.design.design import Batch, Design
from quadlearn.linalg.arrays import Array, Floats, like, weighted_sum
from quadlearn.problem import tuning
from quadlearn.problem.additive import Additive
from quadlearn.problem.losses.base import Loss
from quadlearn.problem.penalties import Regulariser
from quadlearn.problem.tempering import Tempering
from quadlearn.problem.tuning import SolverTuning


@dataclass(frozen=True)
class Problem:
    """Minimise the weighted mean of `loss(<A_k, C> + offset_k)`, with the regulariser."""

    design: Design
    loss: Loss
    regulariser: Regulariser
    offset: Floats
    cutoff: float = 0.0
    """Residuals under this are zero in the dual point. Any dual point gives a true gap, and a
    sparse one gives it sooner."""
    tempering: Tempering | None = None
    additive: Additive | None = None
    """A curved model's other block, at its current weights."""
    working: Design | None = None
    """A few rows whose weighted loss is nearly that of all, which descents then work on."""
    tuning: SolverTuning = field(default_factory=lambda: tuning.SOLVER)

    @property
    def gap_is_exact(self) -> bool:
        """False if the dual norm is an iterative estimate."""
        return self.design.space.linear or not self.design.wide

    def scores(self, forms: Array, batch: Batch) -> Array:
        """A block's whole scores (K, m), from their part `<A_k, C>`. Every pass comes by here."""
        scores = forms + like(self.offset[:, None], forms)
        if batch.offsets is not None:
            scores += batch.offsets
        if self.additive is not None:
            scores += self.additive.scores(batch)
        return scores

    def hat_sums(self, weighted_residuals: Array, batch: Batch) -> Array:
        """A block's share of what the additive block's gradient is made from."""
        return 0.0 if self.additive is None else batch.hats.T @ weighted_residuals.T

    def penalty(self, norm: float) -> float:
        """The objective's terms beside the loss, for a feasible model of this norm."""
        return self.regulariser.value(norm) + (self.additive.penalty() if self.additive else 0.0)

    def true_loss(self, forms: Array, batch: Batch) -> float:
        """A block's share of the objective."""
        values = self.loss.value(self.scores(forms, batch), batch.targets)
        return weighted_sum(values, batch.weights)

    def smooth_loss(self, forms: Array, batch: Batch) -> tuple[float, Array]:
        """A block's share of what solvers minimise, and its residuals."""
        scores = self.scores(forms, batch)
        weights = batch.weights
        if self.tempering is not None:
            temperatures = self.tempering.temperatures(batch)
            scores /= temperatures
            weights = weights * temperatures
        values, residuals = self.loss.evaluate(scores, batch.targets, batch.residuals)
        return weighted_sum(values, weights), residuals

    def curvature_weights(self, batch: Batch) -> Array:
        """What the loss's second derivatives are multiplied by in those of `smooth_loss`."""
        if self.tempering is None:
            return batch.weights
        return batch.weights / self.tempering.temperatures(batch)

    @property
    def smoothed(self) -> bool:
        """Whether solvers see another loss than the true one."""
        return not self.loss.smooth or self.tempering is not None

    def sharpened(self) -> "Problem":
        """The problem with less smoothing."""
        tempering = self.tempering and self.tempering.cooled()
        return replace(self, loss=self.loss.sharpened(), tempering=tempering)

    def dual_point(self, residuals: Array, batch: Batch) -> Array:
        if not self.cutoff:
            return residuals
        return self.loss.sparsified(residuals, batch.targets, self.cutoff)
