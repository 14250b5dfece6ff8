"""Moving the curves with the quadratic block, to undo the part of its step that is a curve too.

A product of two coordinates of one column is itself a curve, and others nearly are. A descent that
treats the two blocks apart zigzags between them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from quadlearn.linalg.arrays import Floats, Integers
from quadlearn.linalg.eigen import inverse_factor
from quadlearn.model.coefficients import Spectral
from quadlearn.problem.passes.curvature import factor_overlaps
from quadlearn.problem.problem import Problem
from quadlearn.solvers.hessians import pass_cost
from quadlearn.solvers.kronecker import Kronecker
from quadlearn.solvers.lbfgs import Effort


@dataclass(frozen=True)
class Following:
    """For each output, some of an algorithm's coordinates, and how they move these axes."""

    axes: Integers
    moves: Sequence[tuple[slice, Floats]]

    def add_to_weights(self, point: Floats, weights: Floats) -> None:
        weights[:, self.axes] += [matrix @ point[own] for own, matrix in self.moves]

    def add_to_gradient(self, by_weights: Floats, gradient: Floats) -> None:
        for pull, (own, matrix) in zip(by_weights[:, self.axes], self.moves, strict=True):
            gradient[own] += pull.astype(matrix.dtype) @ matrix


def following_factors(
    problem: Problem, model: Spectral, coordinates: Kronecker, effort: Effort
) -> Following | None:
    """The regression of each factor's effect on the leading axes, if the descent can pay for it."""
    design, additive, tuning = problem.design, problem.additive, problem.tuning
    if additive is None or design.space.split is not None or effort.steps < tuning.following_steps:
        return None
    (most_axes, most_rows), p = tuning.following_sample, design.space.dimension
    free = np.flatnonzero(~additive.axes.bounded[:-1])
    order = np.argsort(-additive.axes.variances[free], kind="stable")
    axes = np.r_[free[order[:most_axes]], len(additive.axes.owners) - 1]
    cost = len(axes) * min(most_rows, design.n_rows) * model.vectors.size
    if cost > tuning.following_share * effort.steps * pass_cost(design, len(model.values)):
        return None
    matrix = additive.axes.matrix[:, axes].toarray(order="C").astype(effort.precision)
    hessians, crossed = factor_overlaps(problem, model, matrix, effort.precision)
    crossed *= -2 * (np.sign(model.values) * np.sqrt(np.abs(model.values)))[:, None]
    whitened, moves = np.array([coordinates.from_factors(each) for each in crossed]), []
    for own, hessian in zip(model.slices, hessians, strict=True):
        inverse = inverse_factor(hessian, additive.smoothing)
        entries = slice(p * own.start, p * own.stop)
        move = inverse @ (inverse.T @ whitened[:, entries])
        moves.append((entries, move.astype(effort.precision)))
    return Following(axes, moves)
