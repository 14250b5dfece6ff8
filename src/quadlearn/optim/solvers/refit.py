"""Refitting a model at a fixed rank. This is not convex, so there is no duality gap."""

from dataclasses import replace

from quadlearn.linalg.arrays import Precision
from quadlearn.model.coefficients import Spectral
from quadlearn.optim.problem.additive import Additive
from quadlearn.optim.problem.passes.values import hold_derivatives
from quadlearn.optim.problem.problem import Problem
from quadlearn.optim.solvers.descent import descend
from quadlearn.optim.solvers.kronecker import KroneckerBuilder
from quadlearn.optim.solvers.lbfgs import StoppingRule

_MOST_ROUNDS = 20


def refit(
    problem: Problem, model: Spectral, tol: float, precision: Precision
) -> tuple[Spectral, Additive | None]:
    """Descend to a local minimum, until a round lowers the objective by less than `tol` of it."""
    previous, builder = float("inf"), KroneckerBuilder()
    for number in range(_MOST_ROUNDS if len(model.values) else 0):
        problem, objective = hold_derivatives(problem, model, precision)
        if abs(previous - objective) <= tol * objective:
            break
        previous = objective
        model, _, problem = descend(
            problem, model, StoppingRule(0.05, 20 + 5 * number, precision), builder
        )
        problem = replace(problem, loss=problem.loss.sharpened())
    return model, problem.additive
