"""An active-set Newton step for a GAM's monotone curves, whose weights may not be negative."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from quadlearn.linalg.arrays import Array, Floats, Precision
from quadlearn.optim.problem.ridge import Hessian, Ridge

_PIVOTS = 30
_BACKTRACKS = 10


def step_within_bounds(
    problem: Ridge, weights: Floats, hessian: Hessian, precision: Precision
) -> Floats:
    """Weights that are no worse, with one output. The bounded ones are all among the leading."""
    at, leading = problem.evaluate(weights, precision), hessian.leading
    matrix = hessian.matrices[0]
    matrix = matrix + np.diag(problem.precisions[leading, 0] + 1e-5 * np.diag(matrix))
    start, slope, bounded = (
        weights[leading, 0],
        at.gradient[leading, 0],
        problem.bounded[leading, 0],
    )
    active = bounded & (start <= 0) & (slope > 0)
    goal = _least_within_bounds(matrix, slope - matrix @ start, bounded, active)
    to_beat = at.value * (1 + 10 * np.finfo(precision).eps)
    for power in range(_BACKTRACKS):
        trial = weights.copy()
        trial[leading, 0] = goal + (start - goal) * (1 - 0.3**power)
        if problem.evaluate(trial, precision).value <= to_beat:
            return trial
    return weights


def _least_within_bounds(hessian: Floats, linear: Floats, bounded: Array, active: Array) -> Floats:
    """Minimise `x'Hx / 2 + linear'x` with the `bounded` entries at least 0, by block pivoting.

    If swapping every violator makes no progress, only the last is swapped, which cannot cycle.
    """
    fewest, patience = len(linear) + 1, 0
    for _ in range(_PIVOTS):
        x = np.zeros(len(linear))
        x[~active] = cho_solve(cho_factor(hessian[np.ix_(~active, ~active)]), -linear[~active])
        violators = np.flatnonzero(bounded & np.where(active, hessian @ x + linear < 0, x < 0))
        if not len(violators):
            break
        patience = 3 if len(violators) < fewest else patience - 1
        fewest = min(fewest, len(violators))
        active[violators if patience >= 0 else violators[-1]] ^= True
    return np.where(bounded, x.clip(0), x)
