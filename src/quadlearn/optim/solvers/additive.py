"""Optimising a GAM's additive block, jointly with the quadratic block or on its own.

Its Hessian is taken to be full among the basis functions of largest variance, and diagonal for the
others. Under the nuclear norm with one output, those functions also join the subspace Newton step
and the correction of the dual point. Rows are sampled for these Hessians with a preference for rare
values, whose basis functions would otherwise look flat.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from quadlearn.linalg.arrays import Floats, Precision
from quadlearn.model.coefficients import Coefficients
from quadlearn.optim.problem.additive import Additive
from quadlearn.optim.problem.losses.logistic import Softmax
from quadlearn.optim.problem.passes.curvature import basis_curvature
from quadlearn.optim.problem.passes.gradients import ValueAndGradient, additive_gradient
from quadlearn.optim.problem.problem import Problem
from quadlearn.optim.solvers.lbfgs import Descent, StoppingRule
from quadlearn.optim.solvers.monotone import step_within_bounds
from quadlearn.optim.solvers.schur import SchurComplement
from quadlearn.optim.solvers.working import minimise_on_working_rows

Objective = Callable[[Problem, Floats], tuple[float, Floats, ValueAndGradient]]
"""Gives the value and gradient in an algorithm's own coordinates, and those of the loss alone."""


def minimise_jointly(
    problem: Problem,
    objective: Objective,
    size: int,
    stopping: StoppingRule,
    gap_target: float = 0.0,
    schur: SchurComplement | None = None,
) -> tuple[Descent, Problem]:
    """Run L-BFGS on an algorithm's `size` variables and on the additive block, if there is one.

    It also stops once that block adds less than `gap_target` to the duality gap.
    """
    if (start := problem.additive) is None:
        descent = minimise_on_working_rows(problem, lambda *a: objective(*a)[:2], size, stopping)
        return descent, problem
    coordinates = BasisCoordinates(start)
    share, floor = np.inf, np.where(start.rotated.bounded, 0, -np.inf)

    def centred(weights: Floats) -> Floats:
        # Adding one curve to every class changes no probability, so the optimum sums to zero.
        return weights - weights.mean(axis=0) if isinstance(problem.loss, Softmax) else weights

    def at(point: Floats) -> Additive:
        """Weights in the active set stay at 0, and a monotone curve's others are clipped at 0."""
        change = coordinates.to_weights(point[size:].reshape(start.weights.shape))
        if schur is not None:
            schur.add_to_weights(point, change)
        return replace(start, weights=np.maximum(start.weights + centred(change), floor))

    def joint(rows: Problem, point: Floats) -> tuple[float, Floats]:
        nonlocal share
        additive = at(point)
        value, gradient, result = objective(replace(rows, additive=additive), point[:size])
        own = additive.gradient(result.basis_sums) + additive.smoothing * additive.weights
        own[:, additive.active_set] = 0
        share = float(np.vdot(own, own)) / additive.smoothing / 2
        own = centred(own)
        if schur is not None:
            schur.add_to_gradient(own, gradient)
        own = coordinates.from_weights(own)
        gradient = np.concatenate([gradient, own.ravel()], dtype=stopping.precision)
        return value + additive.penalty(), gradient

    descent = minimise_on_working_rows(
        problem, joint, size + start.weights.size, stopping, lambda: share < gap_target
    )
    moved = replace(problem, additive=at(descent.point))
    return replace(descent, point=descent.point[:size]), moved


def with_curvature(problem: Problem, precision: Precision, n_products: int = 0) -> Problem:
    """Recompute the additive block's Hessian from the loss derivatives stored in the design."""
    assert problem.additive is not None
    curvature = basis_curvature(problem, problem.additive.rotated, precision, n_products)
    return replace(problem, additive=replace(problem.additive, curvature=curvature))


def finish_additive(
    problem: Problem, model: Coefficients, gap_target: float, precision: Precision
) -> Additive | None:
    """Optimise the additive block with `model` fixed, which cheaply tightens the duality gap."""

    def objective(trial: Problem, point: Floats) -> tuple[float, Floats, ValueAndGradient]:
        result = additive_gradient(trial, precision)
        return result.loss, point, result

    if model.norm():
        design = problem.design.with_offsets(lambda block: model.scores(block.rows), precision)
        problem = replace(problem, design=design)
    stopping = StoppingRule(0.0, problem.tuning.additive_steps, precision)
    assert problem.additive is not None
    if not problem.additive.rotated.bounded.any():
        return minimise_jointly(problem, objective, 0, stopping, gap_target)[1].additive
    # Newton steps choose the active set, and L-BFGS optimises the weights outside it.
    for _ in range(problem.tuning.bound_steps):
        if (stepped := step_within_bounds(problem, gap_target, precision)) is None:
            break
        problem = minimise_jointly(stepped, objective, 0, stopping, gap_target)[1]
    return problem.additive


class BasisCoordinates:
    """A change of variables in which the additive block's penalised Hessian is the identity."""

    def __init__(self, additive: Additive) -> None:
        curvature, smoothing = additive.curvature, additive.smoothing
        assert curvature is not None
        self.leading = curvature.leading
        self.scale = (curvature.diagonals + smoothing) ** -0.5
        self.inverses = additive.inverse_factors()

    def to_weights(self, point: Floats) -> Floats:
        change = point * self.scale
        change[:, self.leading] = (self.inverses @ point[:, self.leading, None])[:, :, 0]
        return change

    def from_weights(self, gradient: Floats) -> Floats:
        point = gradient * self.scale
        point[:, self.leading] = (gradient[:, None, self.leading] @ self.inverses)[:, 0]
        return point
