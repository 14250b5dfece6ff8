"""The one loop that owns stopping, precision, limits and progress for every convex fit."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

from quadlearn.linalg.arrays import Precision
from quadlearn.problem.gap import Coefficients, Inspection, Problem, inspect
from quadlearn.problem.gradient import Gradient

logger = logging.getLogger("quadlearn")

# Under this gap, rounding in float32 is as large as what is left to gain.
_FLOAT32_GAP = 2e-5
_PATIENCE: dict[Precision, int] = {"float32": 3, "float64": 12}


@dataclass(frozen=True)
class Round:
    """What an algorithm is told before a step."""

    number: int
    gap: float
    tol: float
    precision: Precision
    inspection: Inspection


@dataclass(frozen=True)
class Step:
    model: Coefficients
    stalled: bool = False
    """Whether rounding error ended the step."""
    cutoff: float = 0.0
    """The `Problem.cutoff` for the next look at this model."""


class Algorithm(Protocol):
    def step(self, problem: Problem, model: Coefficients, state: Round) -> Step:
        """A better model. The problem's blocks hold the residuals of `model`."""


@dataclass(frozen=True)
class Settings:
    tol: float
    max_rounds: int
    precision: Precision = "float64"
    """Passes start in this precision. The final gap is proved in float64."""
    least_objective: float = 0.0
    """Gaps are relative to this when the objective is smaller, since the optimum may be 0."""
    confirm: bool = True
    """False if the result is only a starting point, and its gap may stay in `precision`."""
    on_round: Callable[[int, Inspection, float], None] | None = None


@dataclass(frozen=True)
class Solution:
    """The best model seen. No model has an objective under `objective * (1 - relative_gap)`."""

    model: Coefficients
    objective: float
    relative_gap: float
    converged: bool
    gradient: Gradient
    """The loss's gradient at the model, or at the multiple of it that the solver held."""
    dual_norm: float
    gaps: tuple[float, ...]
    """The gap before the first round and after each one."""


def solve(
    problem: Problem,
    algorithm: Algorithm,
    model: Coefficients,
    settings: Settings,
    gradient: Gradient | None = None,
) -> Solution:
    """Step from `model` until the gap is within `tol`. `gradient`, if known, is that at `model`."""
    precision, gaps = settings.precision, list[float]()
    record = _Record(settings.least_objective)
    for number in range(settings.max_rounds + 1):
        exact = gradient is not None or (settings.confirm and _nearly_there(gaps, settings.tol))
        seen_in: Precision = "float64" if exact else precision
        inspection = inspect(problem, model, seen_in, gradient)
        gap, gradient = record.add(model, inspection, seen_in), None
        idle = record.idle_rounds >= _PATIENCE[precision]
        last = number == settings.max_rounds or (idle and precision == "float64")
        if seen_in == "float32" and (gap <= settings.tol or last):
            model = record.best_model if last else model
            if settings.confirm:
                inspection = inspect(problem, model)
            gap = record.add(model, inspection, "float64")
        gaps.append(gap)
        logger.info("round %d: objective %.6g, gap %.1e", number, inspection.primal, gap)
        if settings.on_round is not None:
            settings.on_round(number, inspection, gap)
        # The empty model can be within tol just under alpha_max, yet it is not the answer.
        if last or (record.proved_gap() <= settings.tol and (number or model.norm())):
            break
        # The objective's error is about the gap squared. Gaining far less points to rounding.
        rounding = idle or gap < _FLOAT32_GAP or record.gain < 1e-3 * gap**2
        if precision == "float32" and rounding:
            precision, record.idle_rounds = "float64", 0
        too_smooth = inspection.smoothing_gap > 0.6 * (inspection.primal - inspection.dual)
        if problem.tempering is not None:
            too_smooth |= inspection.smoothing_gap > 0.2 * record.gain * inspection.primal
        problem = replace(
            problem.sharpened() if too_smooth else problem,
            design=inspection.design,
            regulariser=problem.regulariser.updated(model.norm(), inspection.dual_norm),
        )
        step = algorithm.step(
            problem, model, Round(number, gap, settings.tol, precision, inspection)
        )
        model, problem = step.model, replace(problem, cutoff=step.cutoff)
        if step.stalled:
            precision = "float64"
    best, gap = record.proved, record.proved_gap()
    assert best is not None
    return Solution(
        best.feasible,
        best.primal,
        gap,
        gap <= settings.tol,
        best.gradient,
        best.dual_norm,
        tuple(gaps),
    )


def _nearly_there(gaps: list[float], tol: float) -> bool:
    """Whether the last round's gain, repeated, would end the fit, so that one look may serve."""
    return len(gaps) > 1 and gaps[-1] < 0.05 and gaps[-1] ** 2 <= 3 * tol * gaps[-2]


class _Record:
    """The best objective and lower bound so far: those proved in float64, and those estimated."""

    best_model: Coefficients

    def __init__(self, least_objective: float) -> None:
        self.least_objective = least_objective
        self.proved: Inspection | None = None
        self.proved_dual = 0.0
        self.primal, self.gap = float("inf"), float("inf")
        self.idle_rounds = 0
        self.gain = float("inf")

    def add(self, model: Coefficients, inspection: Inspection, precision: Precision) -> float:
        """Take note of an inspection, and return its own gap."""
        gap = self._relative(inspection.primal, inspection.dual)
        progress = inspection.primal < self.primal * (1 - 1e-3 * min(gap, 1e-3)) or gap < self.gap
        self.idle_rounds = 0 if progress else self.idle_rounds + 1
        self.gain = abs(self.primal - inspection.primal) / max(
            inspection.primal, self.least_objective, 1e-300
        )
        if inspection.primal <= self.primal:
            self.best_model = model
        self.primal, self.gap = min(self.primal, inspection.primal), min(self.gap, gap)
        if precision == "float64":
            self.proved_dual = max(self.proved_dual, inspection.dual)
            if self.proved is None or inspection.primal <= self.proved.primal:
                self.proved = inspection
        return gap

    def proved_gap(self) -> float:
        if self.proved is None:
            return float("inf")
        return self._relative(self.proved.primal, self.proved_dual)

    def _relative(self, primal: float, dual: float) -> float:
        return (primal - dual) / max(primal, self.least_objective) if primal > dual else 0.0
