"""Passes over the rows that give the value of the objective."""

from dataclasses import replace

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, Precision, like
from quadlearn.model.coefficients import Coefficients, Spectral
from quadlearn.optim.design.design import CastBlock
from quadlearn.optim.problem.problem import Problem


def true_objective(
    problem: Problem, model: Coefficients, precision: Precision = "float64"
) -> float:
    """The objective of a feasible model."""
    loss = problem.design.reduce(lambda b: problem.true_loss(model.scores(b.rows), b), precision)
    return loss + problem.regulariser.value(model.norm())


def smooth_objectives(
    problem: Problem, model: Spectral, trials: list[Floats], precision: Precision
) -> list[float]:
    """The smooth objective with each trial as the values of these directions, from one pass."""
    combinations = [model.spread(values) for values in trials]

    def term(block: CastBlock) -> Floats:
        forms = block.rows.project(model.vectors).forms()
        return np.array(
            [problem.smooth_loss(like(c, forms) @ forms, block)[0] for c in combinations]
        )

    losses = problem.design.reduce(term, precision)
    sizes = [float(np.abs(values).sum()) for values in trials]
    return [
        loss + problem.regulariser.smooth(size)[0] for loss, size in zip(losses, sizes, strict=True)
    ]


def hold_derivatives(
    problem: Problem, model: Coefficients, precision: Precision
) -> tuple[Problem, float]:
    """Store the loss derivatives at `model` in the design, and give the smoothed objective."""

    def visit(block: CastBlock) -> tuple[Array, float]:
        value, derivatives = problem.smooth_loss(model.scores(block.rows), block)
        return derivatives, value

    design, loss = problem.design.with_derivatives(visit, precision)
    return replace(problem, design=design), loss + problem.regulariser.value(model.norm())
