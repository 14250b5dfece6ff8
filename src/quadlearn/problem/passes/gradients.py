"""Passes that give the smooth loss and its gradient."""

from dataclasses import dataclass, replace

import numpy as np

from quadlearn.design.design import Batch
from quadlearn.linalg.arrays import Array, Floats, Precision, like, take_rows
from quadlearn.model.coefficients import Dense, Spectral
from quadlearn.problem.passes.hessians import PairFeatures, output_sizes
from quadlearn.problem.problem import Problem


@dataclass(frozen=True)
class Slope:
    loss: float
    gradient: Floats
    hat_sums: Floats
    hessians: tuple[Floats, ...] = ()


def entry_gradient(problem: Problem, model: Dense, precision: Precision) -> Slope:
    """The gradient `G`, with the shape of the model."""

    def term(batch: Batch) -> tuple[float, Floats, Array]:
        rows = problem.design.entry_rows(batch)
        value, residuals = problem.smooth_loss(model.scores(rows), batch)
        residuals *= batch.weights
        return value, rows.adjoint(residuals), problem.hat_sums(residuals, batch)

    return Slope(*problem.design.reduce(term, precision))


def direction_gradient(
    problem: Problem, model: Spectral, precision: Precision, pairs: PairFeatures | None = None
) -> Slope:
    """`G u_j` for each direction, of shape (R, p), and the Hessians by `pairs` if given."""
    vectors = model.vectors.astype(precision, copy=False)
    combine = model.spread(model.values).astype(precision, copy=False)
    # A cluster is sent all that `term` names, so the float64 vectors are left behind.
    model = replace(model, vectors=vectors)

    def term(batch: Batch) -> tuple[float, Array, Array, tuple[Array, ...]]:
        projection = batch.rows.project(vectors)
        forms = projection.forms()
        value, residuals = problem.smooth_loss(like(combine, forms) @ forms, batch)
        hessians: tuple[Array, ...] = ()
        if pairs is not None:
            hessians = pairs.hessians(problem, batch, residuals, output_sizes(model, forms))
        del forms
        weights = problem.dual_point(residuals, batch) * batch.weights
        hat_sums = problem.hat_sums(weights, batch)
        if model.n_outputs > 1:
            weights = take_rows(weights, model.outputs)
        return value, projection.adjoint_times(weights), hat_sums, hessians

    return Slope(*problem.design.reduce(term, precision))


def additive_gradient(problem: Problem, precision: Precision) -> Slope:
    """For the additive block alone. The blocks' offsets must hold the rest of the scores."""

    def term(batch: Batch) -> tuple[float, Floats, Array]:
        value, residuals = problem.smooth_loss(0 * batch.targets, batch)
        return value, np.empty(0), problem.hat_sums(residuals * batch.weights, batch)

    return Slope(*problem.design.reduce(term, precision))
