"""An active-set Newton step for a GAM's monotone curves, whose weights may not be negative."""

from dataclasses import replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from quadlearn.linalg.arrays import Array, Floats, Precision
from quadlearn.optim.problem.passes.gradients import additive_gradient
from quadlearn.optim.problem.problem import Problem

_PIVOTS = 30
_BACKTRACKS = 10


def step_within_bounds(problem: Problem, gap_target: float, precision: Precision) -> Problem | None:
    """Take the step. None if none helps, or the block adds under `gap_target` to the gap."""
    additive, at = problem.additive, additive_gradient(problem, precision)
    assert additive is not None
    assert additive.curvature is not None
    gradient = additive.gradient(at.basis_sums)
    if additive.gap_share(gradient) < gap_target:
        return None
    leading, hessian = additive.curvature.leading, additive.curvature.hessians[0]
    hessian = hessian + np.diag(additive.smoothing + 1e-5 * np.diag(hessian))
    start = additive.weights[0, leading]
    slope = gradient[0, leading] + additive.smoothing * start
    bounded, active = additive.rotated.bounded[leading], additive.active_set[leading] & (slope > 0)
    goal = _least_within_bounds(hessian, slope - hessian @ start, bounded, active)
    to_beat = (at.loss + additive.penalty()) * (1 + 10 * np.finfo(precision).eps)
    for power in range(_BACKTRACKS):
        weights = additive.weights.copy()
        weights[0, leading] = goal + (start - goal) * (1 - 0.3**power)
        trial = replace(additive, weights=weights)
        moved = replace(problem, additive=trial)
        if additive_gradient(moved, precision).loss + trial.penalty() <= to_beat:
            return moved
    return None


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
