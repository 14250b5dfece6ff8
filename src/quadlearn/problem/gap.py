"""The convex problem, and the duality gap that proves how well a model solves it.

For any residuals `t` (K, n), with `G = sum_i w_i t_i C_i`, weak duality gives

    optimum >= sum_i w_i (t_i'b - loss*(t_i)) - regulariser*(-G).

The residuals used are the model's own, shrunk until the last term is finite.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from quadlearn.design.design import Batch, Block, Design
from quadlearn.linalg.arrays import (
    Array,
    Floats,
    Precision,
    cast,
    like,
    namespace,
    weighted_sum,
)
from quadlearn.model.coefficients import Dense, Spectral
from quadlearn.problem.gradient import KRYLOV_DIMENSION, FullGradient, Gradient, KrylovGradient
from quadlearn.problem.losses import Loss
from quadlearn.problem.penalties import Penalty, Regulariser
from quadlearn.problem.tempering import Tempering

Coefficients = Spectral | Dense

# Lanczos block width and steps: enough to steer a round, and enough to report a gap.
_KRYLOV: dict[Precision, tuple[int, int]] = {"float32": (16, 8), "float64": (4, 48)}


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

    @property
    def gap_is_exact(self) -> bool:
        """False if the dual norm is an iterative estimate."""
        return self.design.space.linear or not self.design.wide

    def smooth_loss(self, scores: Array, batch: Batch) -> tuple[float, Array]:
        """A block's share of what solvers minimise, and its residuals."""
        scores = scores + like(self.offset[:, None], scores)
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

    def objective(self, model: Coefficients, precision: Precision = "float64") -> float:
        """The true objective of a feasible model, from one pass."""

        def term(batch: Batch) -> float:
            scores = model.scores(batch.rows)
            scores += like(self.offset[:, None], scores)
            return weighted_sum(self.loss.value(scores, batch.targets), batch.weights)

        return self.design.reduce(term, precision) + self.regulariser.value(model.norm())

    def dual_point(self, residuals: Array, batch: Batch) -> Array:
        if not self.cutoff:
            return residuals
        return self.loss.sparsified(residuals, batch.targets, self.cutoff)


@dataclass(frozen=True)
class Inspection:
    """What one full look at a model shows. The optimum lies between `dual` and `primal`."""

    feasible: Coefficients
    primal: float
    dual: float
    gradient: Gradient
    dual_norm: float
    smoothing_gap: float
    """The part of the gap that is due to smoothing the loss."""
    design: Design
    """The design, with this model's residuals in its blocks."""


def inspect(
    problem: Problem,
    model: Coefficients,
    precision: Precision = "float64",
    gradient: Gradient | None = None,
) -> Inspection:
    """The objective of the model, or of a feasible multiple, and a lower bound on the optimum.

    `gradient` saves work if the gradient at this model is already known.
    """
    loss, regulariser, norm = problem.loss, problem.regulariser, model.norm()
    scales = regulariser.feasible_scales(norm)
    form_gradient = gradient is None and problem.gap_is_exact

    def visit(batch: Batch) -> tuple[Array, tuple[Floats, Any]]:
        scores = model.scores(batch.rows)
        value, residuals = problem.smooth_loss(scores, batch)
        residuals = problem.dual_point(residuals, batch)
        shift = like(problem.offset[:, None], scores)
        values = [
            value
            if not problem.smoothed and scale == 1
            else weighted_sum(loss.value(scale * scores + shift, batch.targets), batch.weights)
            for scale in scales
        ]
        values.append(
            _smoothing_gap(loss, scores + shift, residuals, batch) if problem.smoothed else 0.0
        )
        adjoint = batch.rows.adjoint(residuals * batch.weights) if form_gradient else 0.0
        return residuals, (np.array(values), adjoint)

    design, (losses, adjoint) = problem.design.with_residuals(visit, precision)
    if form_gradient:
        gradient = FullGradient(adjoint, design.space)
        large = design.space.dimension >= KRYLOV_DIMENSION
        if large and precision == "float32" and isinstance(model, Spectral):
            gradient = gradient.compressed(model)
    elif gradient is None:
        assert isinstance(model, Spectral)
        gradient = KrylovGradient.estimate(design, model, precision, *_KRYLOV[precision])
    if regulariser.nuclear:
        dual_norm = gradient.spectral_norm()
    else:
        assert isinstance(gradient, FullGradient)
        dual_norm = gradient.frobenius_norm()
    best = int(np.argmin(losses[:-1]))
    return Inspection(
        feasible=model.scaled(scales[best]),
        primal=float(losses[best]) + regulariser.value(norm),
        dual=_dual_value(replace(problem, design=design), dual_norm, precision),
        gradient=gradient,
        dual_norm=dual_norm,
        smoothing_gap=float(losses[-1]),
        design=design,
    )


def null_gradient(design: Design, loss: Loss, offset: Floats) -> Gradient:
    """The gradient at `A = 0`. Its spectral norm is `alpha_max`."""
    problem = Problem(design, loss, Penalty(1.0, nuclear=True), offset)
    if design.n_outputs == 1 or not problem.gap_is_exact:
        return inspect(problem, Spectral.empty(design.space, design.n_outputs)).gradient
    # Rows of one class share their residuals, so each row is visited for its own class only.
    moments = design.reduce(lambda batch: batch.rows.adjoint(batch.targets * batch.weights))
    classes = np.eye(design.n_outputs)
    _, residuals = loss.evaluate(offset[:, None] + 0 * classes, classes, None)
    return FullGradient(np.tensordot(residuals, moments, 1), design.space)


def _smoothing_gap(loss: Loss, scores: Array, residuals: Array, batch: Batch) -> float:
    """The slack in the Fenchel-Young inequality, which is zero at a true subgradient."""
    slack = loss.value(scores, batch.targets) + loss.conjugate(residuals, batch.targets)
    return weighted_sum(slack - namespace(scores).sum(scores * residuals, axis=0), batch.weights)


def _dual_value(problem: Problem, dual_norm: float, precision: Precision) -> float:
    shrink, regulariser_conjugate = problem.regulariser.dual(dual_norm)
    loss, offset = problem.loss, problem.offset

    def term(block: Block) -> float:
        assert block.residuals is not None
        residuals = shrink * block.residuals
        values = like(offset, residuals) @ residuals
        values -= loss.conjugate(residuals, cast(block.targets, precision))
        return weighted_sum(values, block.weights)

    # Residuals of zero are always feasible, and give 0.
    return max(problem.design.blocks.reduce(term) - regulariser_conjugate, 0.0)
