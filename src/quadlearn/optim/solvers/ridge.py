"""The solver of a GAM's weighted ridge: L-BFGS, preconditioned by the leading features' Hessian."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, Integers, Precision
from quadlearn.linalg.eigen import inverse_factor
from quadlearn.optim.problem import tuning
from quadlearn.optim.problem.losses.logistic import Softmax
from quadlearn.optim.problem.ridge import Evaluation, Hessian, Ridge
from quadlearn.optim.solvers.lbfgs import StoppingRule, minimise
from quadlearn.optim.solvers.monotone import step_within_bounds

# An objective this small, in the solver's units, is zero for every purpose.
_LEAST_OBJECTIVE = 1e-8


@dataclass(frozen=True, eq=False)
class RidgeSolution:
    """No weights have an objective under `objective * (1 - gaps[-1])`."""

    weights: Floats
    objective: float
    gaps: tuple[float, ...]
    hessian: Hessian


class Preconditioner:
    """A change of variables in which the approximate Hessian is the identity.

    `roots[k] @ roots[k].T` is its inverse among the leading features. Weights that are not `free`
    do not move.
    """

    def __init__(self, hessian: Hessian, precisions: Floats, free: Array | bool = True) -> None:
        self.leading, self.shape = hessian.leading, precisions.shape
        self.scale = (hessian.diagonal + precisions) ** -0.5 * free
        self.roots = []
        for matrix, own, moves in zip(
            hessian.matrices,
            precisions[self.leading].T,
            self.scale[self.leading].T > 0,
            strict=True,
        ):
            among = True if moves.all() else np.outer(moves, moves)
            self.roots.append(inverse_factor(matrix * among, own, least_ridge=1e-6) * among)

    def to_weights(self, point: Floats) -> Floats:
        point = point.reshape(self.shape)
        change = point * self.scale
        for k, root in enumerate(self.roots):
            change[self.leading, k] = root @ point[self.leading, k]
        return change

    def from_weights(self, gradient: Floats) -> Floats:
        point = gradient * self.scale
        for k, root in enumerate(self.roots):
            point[self.leading, k] = gradient[self.leading, k] @ root
        return point.ravel()


def solve_ridge(
    problem: Ridge,
    weights: Floats,
    leading: Integers,
    tol: float,
    max_rounds: int,
    on_round: Callable[[int, float, float], None] | None = None,
    steps: int | None = None,
) -> RidgeSolution:
    """Rounds of L-BFGS, until a gap that is proved in float64 is within `tol`.

    A trial limits the `steps` in a round, and its last Hessian may be out of date.
    """
    limits = tuning.SOLVER
    precision: Precision = "float32"
    weights = np.where(problem.bounded, weights.clip(0), weights)
    at = problem.evaluate(weights, "float64")
    best, dual, gaps, idle = (at.objective, weights), 0.0, list[float](), 0
    hessian, made_at = problem.hessian(weights, leading), at.curvature
    for number in range(max_rounds + 1):
        best, dual = (
            min(best, (at.objective, weights), key=lambda pair: pair[0]),
            max(dual, at.objective - at.gap),
        )
        scale = max(best[0], _LEAST_OBJECTIVE)
        gaps.append(max(best[0] - dual, 0) / scale)
        idle = idle + 1 if number and gaps[-1] > 0.99 * gaps[-2] else 0
        if on_round is not None:
            on_round(number, best[0], gaps[-1])
        done = gaps[-1] <= tol or number == max_rounds or idle > limits.idle_rounds[1]
        if not (problem.loss.smooth or done) and number:
            sharpen = at.slack > limits.smoothing_share * at.gap
            problem = problem.anchored(weights)
            problem = replace(problem, loss=problem.loss.sharpened() if sharpen else problem.loss)
        has_moved = abs(at.curvature - made_at) > limits.stale_curvature * made_at
        if (
            number
            and not problem.loss.has_fixed_curvature
            and (not done or (has_moved and not steps))
        ):
            hessian, made_at = problem.hessian(weights, leading), at.curvature
        if done:
            break
        free: Array | bool = True
        if problem.bounded.any():
            weights = step_within_bounds(problem, weights, hessian, precision)
            free = ~problem.bounded | (weights > 0)
        # While a smoothed loss is still far from the true one, its own gap need not be small.
        target = max(tol * scale, 0.1 * at.slack) * 0.8
        change = Preconditioner(hessian, problem.precisions, free)
        weights, stalled = descend(
            problem, weights, change, target, steps or limits.ridge_steps, precision
        )
        precision = "float64" if stalled or number else precision
        at = problem.evaluate(weights, "float64")
    return RidgeSolution(best[1], best[0], tuple(gaps), hessian)


def descend(
    problem: Ridge,
    start: Floats,
    change: Preconditioner,
    target: float,
    steps: int,
    precision: Precision,
    reduction: float = 0.0,
) -> tuple[Floats, bool]:
    """Run L-BFGS until the free weights add under `target` to the gap. Also say if it stalled."""
    floor, moves, gap = np.where(problem.bounded, 0, -np.inf), change.scale > 0, np.inf
    # Adding one function to every class changes no probability, so such weights sum to zero.
    shared = isinstance(problem.loss, Softmax) & (np.ptp(problem.precisions, axis=1) == 0)[:, None]

    def centred(weights: Floats) -> Floats:
        return np.asarray(weights - shared * weights.mean(axis=1, keepdims=True))

    def weights_at(point: Floats) -> Floats:
        return np.maximum(centred(start + change.to_weights(point)), floor)

    def objective(point: Floats) -> tuple[float, Floats]:
        nonlocal gap
        at: Evaluation = problem.evaluate(weights_at(point), precision)
        gap = float(np.sum(at.gradient**2 / problem.precisions, where=moves)) / 2
        return at.value, change.from_weights(centred(at.gradient))

    stopping = StoppingRule(reduction, steps, "float64")
    noise = 20 * float(np.finfo(precision).eps)
    descent = minimise(objective, start.size, stopping, lambda: gap < target, noise)
    return weights_at(descent.point), descent.stalled
