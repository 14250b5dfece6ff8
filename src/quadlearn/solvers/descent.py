"""Preconditioned L-BFGS on the factors `U` of `A = U' diag(signs) U`, at a fixed rank and signs."""

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, like, take_rows
from quadlearn.problem.coefficients import Spectral
from quadlearn.problem.design import Batch
from quadlearn.problem.gap import Problem
from quadlearn.solvers.kronecker import Kronecker
from quadlearn.solvers.lbfgs import Descent, Effort, minimise


def descend(problem: Problem, model: Spectral, effort: Effort) -> tuple[Spectral, Descent]:
    """Lower the loss plus the regulariser of `||U||_F^2`, which at its least is `||A||_*`."""
    precision, outputs = effort.precision, model.outputs
    signs = np.sign(model.values)
    start = model.vectors * np.sqrt(np.abs(model.values))[:, None]
    combine = model.spread(signs).astype(precision)
    coordinates = Kronecker.build(problem, model, precision)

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
