"""L-BFGS on a working set: the rows near the decision boundary, and a sample of the others.

A confidently classified row has almost no derivative or curvature. As in SVRG, a linear term is
added to the working set's objective so that its gradient at the start is that of all the rows.
A pass over all rows checks the result, and every gap is from all rows.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from quadlearn.linalg.arrays import Floats, Precision
from quadlearn.linalg.parts import LocalParts
from quadlearn.optim.design.design import Block
from quadlearn.optim.problem.problem import Problem
from quadlearn.optim.solvers.lbfgs import Descent, StoppingRule, minimise

Objective = Callable[[Problem, Floats], tuple[float, Floats]]
_BACKTRACKS = 4


def with_working_rows(problem: Problem, precision: Precision) -> Problem:
    """Choose the working set from the stored loss derivatives, unless it would be too large."""
    design, tuning, loss = problem.design, problem.tuning, problem.loss
    problem = replace(problem, working=None)
    numbers = design.n_rows * design.n_outputs * (design.row_numbers + 20)
    if numbers < tuning.working_numbers or not (
        loss.has_probabilities and isinstance(design.blocks, LocalParts)
    ):
        return problem
    blocks: Any = design.blocks.items
    if (
        not isinstance(blocks[0].samples.X, np.ndarray)
        or blocks[0].offsets is not None
        or "float32" not in blocks[0].samples.kept_precisions
    ):
        return problem
    usual = sum(float(block.samples.sizes @ block.weights) for block in blocks)

    def chances(block: Block) -> Floats:
        assert block.derivatives is not None
        unsettled = (np.abs(block.derivatives).max(axis=0) / tuning.settled_derivative) ** 0.5
        # A large row's score moves far, so it is kept more often.
        sizes = np.maximum(block.samples.sizes / usual, 1)
        return np.asarray(np.minimum((unsettled + tuning.settled_share) * sizes**2, 1))

    every = list(map(chances, blocks))
    if sum(map(np.sum, every)) > tuning.working_share * design.n_rows:
        return problem
    return replace(problem, working=design.thinned(every, precision))


def on_working_rows(problem: Problem) -> Problem:
    return replace(problem, design=problem.working or problem.design, working=None)


def minimise_on_working_rows(
    problem: Problem,
    objective: Objective,
    size: int,
    stopping: StoppingRule,
) -> Descent:
    """`minimise` on the working set, if there is one, with a pass over all rows at each end."""
    if problem.working is None:
        return minimise(lambda point: objective(problem, point), size, stopping)
    few, origin = on_working_rows(problem), np.zeros(size, stopping.precision)
    value, gradient = objective(problem, origin)
    own_value, own_gradient = objective(few, origin)
    tilt = gradient - own_gradient

    def tilted(point: Floats) -> tuple[float, Floats]:
        if not point.any():
            return value, gradient
        found, new_gradient = objective(few, point)
        return found - own_value + value + float(tilt @ point), new_gradient + tilt

    descent = minimise(tilted, size, stopping)
    point, noise = descent.point, 20 * float(np.finfo(stopping.precision).eps) * abs(value)
    for _ in range(_BACKTRACKS):
        reached, new_gradient = objective(problem, point)
        if reached <= value + noise:
            reduction = float(np.linalg.norm(new_gradient) / (np.linalg.norm(gradient) or 1))
            return replace(descent, point=point, reduction=reduction, stalled=False)
        point = point / 2
    return minimise(lambda point: objective(problem, point), size, stopping)
