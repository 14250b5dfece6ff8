"""The duality gap, which bounds how far a model's objective is above the optimum.

For any dual point `t` (K, n), with `G = sum_i w_i t_i C_i`, weak duality gives

    optimum >= sum_i w_i (t_i'b - loss*(t_i)) - regulariser*(-G).

`b` holds the row's offset too. `t` is the loss's derivative by the scores,
scaled down until the last term is finite.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, Precision, cast, like, namespace, weighted_sum
from quadlearn.model.coefficients import Coefficients, Spectral
from quadlearn.optim.design.design import Block, CastBlock, Design
from quadlearn.optim.problem.gradient import FullGradient, Gradient, KrylovGradient
from quadlearn.optim.problem.losses.logistic import Softmax
from quadlearn.optim.problem.problem import Problem

# Lanczos block width and steps: a rough estimate in float32, and a reported one in float64.
_KRYLOV: dict[Precision, tuple[int, int]] = {"float32": (16, 8), "float64": (4, 48)}


@dataclass(frozen=True)
class GapCheck:
    """The result of `check_gap`. The optimal objective lies between `dual` and `primal`."""

    feasible: Coefficients
    primal: float
    dual: float
    gradient: Gradient
    dual_norm: float
    smoothing_gap: float
    """The part of the gap that is due to smoothing the loss."""
    design: Design
    """The design, with the loss derivatives at this model stored in its blocks."""


def check_gap(
    problem: Problem,
    model: Coefficients,
    precision: Precision = "float64",
    gradient: Gradient | None = None,
    *,
    in_span: bool = False,
) -> GapCheck:
    """The objective of the model, or of a feasible multiple, and a lower bound on the optimum.

    `gradient` saves work if the gradient at this model is already known. With `in_span`, the
    optimum is that of the models whose directions lie in this one's span.
    """
    regulariser, norm = problem.regulariser, model.norm()
    scales = regulariser.feasible_scales(norm)
    form_gradient = gradient is None and problem.gap_is_exact and not in_span

    def visit(block: CastBlock) -> tuple[Array, tuple[Floats, Any]]:
        scores = model.scores(block.rows)
        value, derivatives = problem.smooth_loss(scores, block)
        derivatives = problem.dual_point(derivatives, block)
        values = [
            value
            if not problem.smoothed and scale == 1
            else problem.true_loss(scale * scores, block)
            for scale in scales
        ]
        values.append(
            _smoothing_gap(problem, scores, derivatives, block) if problem.smoothed else 0.0
        )
        weighted = derivatives * block.weights
        adjoint = _adjoint(problem, block, weighted) if form_gradient else 0.0
        return derivatives, (np.array(values), adjoint)

    design, (losses, adjoint) = problem.design.with_derivatives(visit, precision)
    if form_gradient:
        gradient = FullGradient(adjoint, design.space)
        if gradient.is_large and precision == "float32" and isinstance(model, Spectral):
            gradient = gradient.compressed(model)
    elif gradient is None:
        assert isinstance(model, Spectral)
        gradient = KrylovGradient.estimate(
            design, model, precision, *((0, 0) if in_span else _KRYLOV[precision])
        )
    if regulariser.nuclear:
        dual_norm = gradient.spectral_norm()
    else:
        assert isinstance(gradient, FullGradient)
        dual_norm = gradient.frobenius_norm()
    best = int(np.argmin(losses[:-1]))
    return GapCheck(
        feasible=model.scaled(scales[best]),
        primal=float(losses[best]) + problem.regulariser.value(norm),
        dual=_dual_value(replace(problem, design=design), dual_norm, precision),
        gradient=gradient,
        dual_norm=dual_norm,
        smoothing_gap=float(losses[-1]),
        design=design,
    )


def _adjoint(problem: Problem, block: CastBlock, weighted: Array) -> Floats:
    """A block's part of `G`. Softmax derivatives sum to 0, so the costliest class comes free."""
    design = problem.design
    if not isinstance(problem.loss, Softmax) or design.foreign or design.shares_pairs:
        return design.entry_rows(block).adjoint(weighted)
    densest = int(np.count_nonzero(weighted, axis=1).argmax())
    sums = block.rows.adjoint(weighted * (np.arange(len(weighted)) != densest)[:, None])
    sums[densest] = -sums.sum(axis=0)
    return sums


def _smoothing_gap(problem: Problem, forms: Array, derivatives: Array, block: CastBlock) -> float:
    """The slack in the Fenchel-Young inequality, which is zero at a true subgradient."""
    loss, scores = problem.loss, problem.scores(forms, block)
    slack = loss.value(scores, block.targets) + loss.conjugate(derivatives, block.targets)
    return weighted_sum(slack - namespace(scores).sum(scores * derivatives, axis=0), block.weights)


def _dual_value(problem: Problem, dual_norm: float, precision: Precision) -> float:
    shrink, regulariser_conjugate = problem.regulariser.dual(dual_norm)
    loss, intercept = problem.loss, problem.intercept

    def term(block: Block) -> float:
        assert block.derivatives is not None
        derivatives = shrink * block.derivatives
        values = like(intercept, derivatives) @ derivatives
        if block.offsets is not None:
            values += namespace(values).sum(derivatives * cast(block.offsets, precision), axis=0)
        values -= loss.conjugate(derivatives, cast(block.targets, precision))
        return weighted_sum(values, block.weights)

    # Derivatives of zero are always feasible, and give 0.
    return max(problem.design.blocks.reduce(term) - regulariser_conjugate, 0.0)
