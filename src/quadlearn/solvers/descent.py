"""Preconditioned L-BFGS on the factors `U` of `A = U' diag(signs) U`, at a fixed rank and signs."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.linalg import LinAlgError

from quadlearn.design.design import Batch, Design
from quadlearn.linalg.arrays import Array, Floats, like, take_rows
from quadlearn.model.coefficients import Spectral
from quadlearn.problem.gap import Problem
from quadlearn.solvers.curvature import hessian_cost, pass_cost
from quadlearn.solvers.gauss_newton import GaussNewton
from quadlearn.solvers.kronecker import Kronecker, KroneckerBuilder
from quadlearn.solvers.lbfgs import Descent, Effort, minimise

# The Gauss-Newton Hessian is used if it costs at most this many passes, for this many steps.
_HESSIAN_PASSES = 4
_HESSIAN_STEPS = 4
# Only a run of more steps than this may use a Hessian for each output.
_LONG_RUN = 15


def descend(
    problem: Problem, model: Spectral, effort: Effort, builder: KroneckerBuilder
) -> tuple[Spectral, Descent]:
    """Lower the loss plus the regulariser of `||U||_F^2`, which at its least is `||A||_*`.

    The blocks must hold the residuals of the model or of one near it, for the preconditioner.
    """
    design, precision = problem.design, effort.precision
    each_pass = pass_cost(design, len(model.values))
    if hessian_cost(design, model.vectors.size) <= _HESSIAN_PASSES * each_pass and not design.wide:
        with suppress(LinAlgError):
            return _renewing(problem, model, effort)
    if effort.steps > _LONG_RUN and _own_hessians_pay(design, model, effort.steps * each_pass):
        with suppress(LinAlgError):
            coordinates = GaussNewton.build(problem, model, precision, coupled=False)
            return _descend(problem, model, coordinates, effort)
    moved, descent = _descend(problem, model, builder.build(problem, model, precision), effort)
    builder.credit += descent.evaluations * each_pass
    return moved, descent


def _own_hessians_pay(design: Design, model: Spectral, run_cost: float) -> bool:
    """Matrix samples vary little about their mean, which the Kronecker model does not know."""
    p = design.space.dimension
    cost = sum(hessian_cost(design, int(rank) * p) for rank in model.ranks)
    return design.row_numbers >= p**2 and cost <= run_cost / 2


def _renewing(problem: Problem, model: Spectral, effort: Effort) -> tuple[Spectral, Descent]:
    """Short runs, each with a new Hessian: with outliers, curvature changes at every step."""
    evaluations, short = 0, replace(effort, steps=_HESSIAN_STEPS)
    for _ in range(-(-effort.steps // (_HESSIAN_STEPS + 2))):
        coordinates = GaussNewton.build(problem, model, effort.precision, coupled=True)
        model, descent = _descend(problem, model, coordinates, short)
        evaluations += descent.evaluations
        if descent.stalled or descent.reduction <= effort.reduction or not len(model.values):
            break
    return model, replace(descent, evaluations=evaluations)


def _descend(
    problem: Problem, model: Spectral, coordinates: Kronecker | GaussNewton, effort: Effort
) -> tuple[Spectral, Descent]:
    precision, outputs = effort.precision, model.outputs
    signs = np.sign(model.values)
    start = model.vectors * np.sqrt(np.abs(model.values))[:, None]
    combine = model.spread(signs).astype(precision)

    def objective(point: Floats) -> tuple[float, Floats]:
        factors = start + coordinates.to_factors(point)
        rounded = factors.astype(precision, copy=False)

        def term(batch: Batch) -> tuple[float, Array]:
            projection = batch.rows.project(rounded)
            forms = projection.forms()
            value, residuals = problem.smooth_loss(like(combine, forms) @ forms, batch)
            del forms
            residuals *= batch.weights
            weights = residuals if len(combine) == 1 else take_rows(residuals, outputs)
            return value, projection.adjoint_times(weights)

        loss, gradient = problem.design.reduce(term, precision)
        penalty, slope = problem.regulariser.smooth(float(np.vdot(factors, factors)))
        gradient *= 2 * signs[:, None]
        gradient += 2 * slope * factors
        return loss + penalty, coordinates.from_factors(gradient)

    descent = minimise(objective, start.size, effort)
    factors = start + coordinates.to_factors(descent.point)
    moved = Spectral(factors, signs, outputs, model.n_outputs)
    return moved.canonical(problem.design.space), descent
