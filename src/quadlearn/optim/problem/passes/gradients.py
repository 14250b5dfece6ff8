"""Passes over the rows that give the smoothed loss and its gradient."""

from dataclasses import dataclass, replace

from quadlearn.linalg.arrays import Array, Floats, Precision, like, take_rows
from quadlearn.model.coefficients import Dense, Spectral
from quadlearn.optim.design.design import CastBlock
from quadlearn.optim.problem.passes.hessians import PairFeatures, output_sizes
from quadlearn.optim.problem.problem import Problem


@dataclass(frozen=True)
class ValueAndGradient:
    loss: float
    gradient: Floats
    hessians: tuple[Floats, ...] = ()


def entry_gradient(problem: Problem, model: Dense, precision: Precision) -> ValueAndGradient:
    """The gradient `G`, with the shape of the model."""

    def term(block: CastBlock) -> tuple[float, Floats]:
        rows = problem.design.entry_rows(block)
        value, derivatives = problem.smooth_loss(model.scores(rows), block)
        derivatives *= block.weights
        return value, rows.adjoint(derivatives)

    return ValueAndGradient(*problem.design.reduce(term, precision))


def direction_gradient(
    problem: Problem, model: Spectral, precision: Precision, pairs: PairFeatures | None = None
) -> ValueAndGradient:
    """`G u_j` for each direction, of shape (R, p), and the Hessians by `pairs` if given."""
    vectors = model.vectors.astype(precision, copy=False)
    combine = model.spread(model.values).astype(precision, copy=False)
    # A cluster is sent all that `term` names, so the float64 vectors are left behind.
    model = replace(model, vectors=vectors)

    def term(block: CastBlock) -> tuple[float, Array, tuple[Array, ...]]:
        projection = block.rows.project(vectors)
        forms = projection.forms()
        value, derivatives = problem.smooth_loss(like(combine, forms) @ forms, block)
        hessians: tuple[Array, ...] = ()
        if pairs is not None:
            hessians = pairs.hessians(problem, block, derivatives, output_sizes(model, forms))
        del forms
        weights = problem.dual_point(derivatives, block) * block.weights
        if model.n_outputs > 1:
            weights = take_rows(weights, model.outputs)
        return value, projection.adjoint_times(weights), hessians

    return ValueAndGradient(*problem.design.reduce(term, precision))
