"""L-BFGS for a function that is already well scaled, starting from zero."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from quadlearn.linalg.arrays import Floats, Precision

Objective = Callable[[Floats], tuple[float, Floats]]

_MOST_PAIRS = 30
_HISTORY_BYTES = 2**28
_LINE_SEARCH_TRIALS = 25


@dataclass(frozen=True)
class StoppingRule:
    """Stop once the gradient's norm is `reduction` times what it was, or after `steps`."""

    reduction: float
    steps: int
    precision: Precision


@dataclass(frozen=True)
class Descent:
    """The result of one run of L-BFGS."""

    point: Floats
    evaluations: int
    reduction: float
    """The gradient's norm at the end over its norm at the start."""
    stalled: bool
    """Whether rounding error stopped the line search."""


class _History:
    """The last steps and gradient changes. The two-loop recursion is four matrix products."""

    def __init__(self, size: int, pairs: int, precision: Precision) -> None:
        self.steps = np.zeros((pairs, size), precision)
        self.changes = np.zeros((pairs, size), precision)
        # The inverse of the matrix of s_i'y_j for i no later than j.
        self.inverse = np.zeros((pairs, pairs), precision)
        self.count = 0
        self.scale = 1.0

    def add(self, step: Floats, change: Floats) -> None:
        curvature, squared_change = float(step @ change), float(change @ change)
        if curvature <= 1e-8 * (float(step @ step) * squared_change) ** 0.5:
            return
        slot, used = self.count % len(self.steps), slice(self.count + 1)
        # Pairs of unit curvature stay in range in float32, however small the steps become.
        self.steps[slot], self.changes[slot] = step / curvature**0.5, change / curvature**0.5
        self.inverse[slot] = self.inverse[:, slot] = 0
        self.inverse[used, slot] = -self.inverse[used, used] @ (
            self.steps[used] @ self.changes[slot]
        )
        self.inverse[slot, slot] = 1
        self.count += 1
        self.scale = curvature / squared_change

    def direction(self, gradient: Floats) -> Floats:
        used = slice(self.count)
        steps, changes, inverse = self.steps[used], self.changes[used], self.inverse[used, used]
        along = inverse @ (steps @ gradient)
        rest = self.scale * (gradient - along @ changes)
        return -rest - ((along - changes @ rest) @ inverse) @ steps


def minimise(
    objective: Objective,
    size: int,
    stopping: StoppingRule,
    done: Callable[[], bool] = bool,
    noise: float = 0.0,
) -> Descent:
    """Descend from the origin. `objective` returns a value and a gradient in `stopping.precision`.

    `done` may end the descent early, from what the last evaluation showed. `noise` is the
    values' relative rounding error, if that is more than their precision suggests.
    """
    point: Floats = np.zeros(size, stopping.precision)
    value, gradient = objective(point)
    pairs = max(3, min(_MOST_PAIRS, stopping.steps, _HISTORY_BYTES // (2 * point.nbytes + 1)))
    history = _History(size, pairs, stopping.precision)
    noise = max(noise, 20 * float(np.finfo(stopping.precision).eps))
    first_norm = norm = float(np.linalg.norm(gradient))
    evaluations, stalled = 1, False
    for taken in range(stopping.steps):
        if norm <= stopping.reduction * first_norm or done():
            break
        direction = history.direction(gradient)
        slope = float(direction @ gradient)
        # A non-negative function cannot fall by much more than its value.
        length = min(1.0, 2 * abs(value) / -slope) if slope < 0 and value else 1.0
        accepted = None
        for _ in range(_LINE_SEARCH_TRIALS if slope < 0 else 0):
            trial_value, trial_gradient = objective(point + length * direction)
            evaluations += 1
            trial_slope, fall = float(direction @ trial_gradient), value - trial_value
            in_noise = abs(fall) <= noise * abs(value)
            # Where values differ by rounding only, slopes still tell whether the step was good.
            if trial_slope <= -0.9 * slope if in_noise else fall >= -1e-4 * length * slope:
                accepted = length, trial_value, trial_gradient
                if trial_slope >= 0.9 * slope or -slope * length > abs(value):
                    break
                length *= 4
            elif accepted is not None:
                break
            else:
                length *= _backtrack(slope * length, trial_slope * length, fall, in_noise)
        if accepted is None:
            stalled = True
            break
        length, value, new_gradient = accepted
        history.add(length * direction, new_gradient - gradient)
        point, gradient = point + length * direction, new_gradient
        norm = float(np.linalg.norm(gradient))
        # Line searches that keep failing are chasing rounding error.
        if stalled := evaluations > 2 * taken + _LINE_SEARCH_TRIALS:
            break
    return Descent(point, evaluations, norm / first_norm if first_norm else 0.0, stalled)


def _backtrack(slope: float, end_slope: float, fall: float, in_noise: bool) -> float:
    """The fraction of a rejected step to try next, by quadratic interpolation."""
    curvature = end_slope - slope if in_noise else -2 * (fall + slope)
    return min(max(-slope / curvature, 0.1), 0.7) if curvature > 0 else 0.1
