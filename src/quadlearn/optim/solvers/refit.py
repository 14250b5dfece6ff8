"""Refitting a model at a fixed rank, with a weaker nuclear penalty.

The search for the directions is not convex. The problem within their span is, and the gap that is
returned is that problem's: no model whose directions lie in the same span does much better.
"""

from dataclasses import replace

import numpy as np

from quadlearn.linalg.arrays import Precision
from quadlearn.model.coefficients import Spectral
from quadlearn.optim.problem.gap import check_gap
from quadlearn.optim.problem.passes.values import hold_derivatives
from quadlearn.optim.problem.problem import Problem
from quadlearn.optim.solvers.descent import descend
from quadlearn.optim.solvers.hessians import hessian_cost
from quadlearn.optim.solvers.kronecker import KroneckerBuilder
from quadlearn.optim.solvers.lbfgs import StoppingRule
from quadlearn.optim.solvers.subspace import subspace_newton_step, unknowns

_MOST_ROUNDS = 20


def find_directions(
    problem: Problem, model: Spectral, tol: float, precision: Precision
) -> Spectral:
    """Descend to a local minimum, until a round lowers the objective by less than `tol` of it."""
    previous, builder = float("inf"), KroneckerBuilder()
    for number in range(_MOST_ROUNDS if len(model.values) else 0):
        problem, objective = hold_derivatives(problem, model, precision)
        if abs(previous - objective) <= tol * objective:
            break
        previous = objective
        model, _ = descend(problem, model, StoppingRule(0.05, 20 + 5 * number, precision), builder)
        problem = replace(problem, loss=problem.loss.sharpened())
    return model


def solve_in_span(
    problem: Problem, model: Spectral, tol: float, max_rounds: int
) -> tuple[Spectral, float, list[float]]:
    """The model, its objective, and each round's gap in the span of that round's directions."""
    gaps, builder = list[float](), KroneckerBuilder()
    for number in range(max_rounds + 1):
        check = check_gap(problem, model, in_span=True)
        gaps.append(max(1 - check.dual / check.primal, 0.0) if check.primal > 0 else 0.0)
        if gaps[-1] <= tol or number == max_rounds or not len(model.values):
            break
        if check.smoothing_gap > problem.tuning.smoothing_share * (check.primal - check.dual):
            problem = problem.sharpened()
        problem, before = replace(problem, design=check.design), model
        if hessian_cost(problem, int(unknowns(model).sum())) < np.inf:
            model = subspace_newton_step(problem, model, "float64", 1e-15 * check.primal)[0]
        if model is before or (number and gaps[-1] > gaps[-2] / 2):
            model = descend(problem, model, StoppingRule(0.03, 30, "float64"), builder)[0]
    return model, check.primal, gaps
