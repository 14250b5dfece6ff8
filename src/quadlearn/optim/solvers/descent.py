"""Preconditioned L-BFGS on the factors `U` of `A = U' diag(signs) U`, at a fixed rank and signs."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.linalg import LinAlgError

from quadlearn.linalg.arrays import Floats
from quadlearn.model.coefficients import Spectral
from quadlearn.optim.problem.passes.gradients import direction_gradient
from quadlearn.optim.problem.problem import Problem
from quadlearn.optim.solvers.gauss_newton import GaussNewton
from quadlearn.optim.solvers.hessians import hessian_cost, pass_cost
from quadlearn.optim.solvers.kronecker import Kronecker, KroneckerBuilder
from quadlearn.optim.solvers.lbfgs import Descent, StoppingRule
from quadlearn.optim.solvers.working import (
    minimise_on_working_rows,
    on_working_rows,
    with_working_rows,
)


def descend(
    problem: Problem, model: Spectral, stopping: StoppingRule, builder: KroneckerBuilder
) -> tuple[Spectral, Descent]:
    """Minimise the loss plus the regulariser of `||U||_F^2`, whose least value is `||A||_*`.

    The preconditioner needs the design to store the loss derivatives at or near `model`.
    """
    problem = with_working_rows(problem, stopping.precision)
    design, precision = problem.design, stopping.precision
    each_pass = pass_cost(design, len(model.values))
    if (
        hessian_cost(problem, model.vectors.size) <= problem.tuning.hessian_passes * each_pass
        and not design.wide
    ):
        with suppress(LinAlgError):
            return _renewing(problem, model, stopping)
    few = on_working_rows(problem)
    if not design.wide and _own_hessians_pay(problem, model, stopping.steps):
        with suppress(LinAlgError):
            apart = GaussNewton.build(few, model, precision, coupled=False)
            return _descend(problem, model, apart, stopping)
    coordinates = builder.build(few, model, precision)
    moved, descent = _descend(problem, model, coordinates, stopping)
    builder.flop_budget += descent.evaluations * each_pass
    return moved, descent


def _own_hessians_pay(problem: Problem, model: Spectral, steps: int) -> bool:
    """Whether to precondition matrix samples by output: Kronecker misses their common mean."""
    design, tuning, p = problem.design, problem.tuning, problem.design.space.dimension
    if design.row_numbers < p**2 or steps <= tuning.matrix_hessian_steps:
        return False
    cost = sum(hessian_cost(problem, int(rank) * p) for rank in model.ranks)
    return cost <= tuning.matrix_hessian_share * steps * pass_cost(design, len(model.values))


def _renewing(
    problem: Problem, model: Spectral, stopping: StoppingRule
) -> tuple[Spectral, Descent]:
    """Short L-BFGS runs, each with a new Hessian, since outliers make it change quickly."""
    evaluations, short = 0, replace(stopping, steps=problem.tuning.hessian_steps)
    if problem.working is not None:
        short = replace(stopping, steps=problem.tuning.working_hessian_steps)
    for _ in range(-(-stopping.steps // (short.steps + 2))):
        coordinates = GaussNewton.build(on_working_rows(problem), model, stopping.precision)
        model, descent = _descend(problem, model, coordinates, short)
        evaluations += descent.evaluations
        if descent.stalled or descent.reduction <= stopping.reduction or not len(model.values):
            break
    return model, replace(descent, evaluations=evaluations)


def _descend(
    problem: Problem, model: Spectral, coordinates: Kronecker | GaussNewton, stopping: StoppingRule
) -> tuple[Spectral, Descent]:
    precision = stopping.precision
    signs = np.sign(model.values)
    start = model.vectors * np.sqrt(np.abs(model.values))[:, None]
    signed = replace(model, values=signs)

    def objective(problem: Problem, point: Floats) -> tuple[float, Floats]:
        factors = start + coordinates.to_factors(point)
        at = direction_gradient(
            problem, Spectral(factors, signs, model.outputs, model.n_outputs), precision
        )
        penalty, slope = problem.regulariser.smooth(float(np.vdot(factors, factors)))
        gradient = 2 * (at.gradient * signs[:, None] + slope * factors)
        return at.loss + penalty, coordinates.from_factors(gradient)

    descent = minimise_on_working_rows(
        replace(problem, cutoff=0.0), objective, start.size, stopping
    )
    factors = start + coordinates.to_factors(descent.point)
    return replace(signed, vectors=factors).canonical(problem.design.space), descent
