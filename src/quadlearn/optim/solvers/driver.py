"""The outer loop of every convex fit. A round checks the duality gap, then takes one step."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

from quadlearn.linalg.arrays import Precision
from quadlearn.model.coefficients import Coefficients
from quadlearn.optim.design.design import Design
from quadlearn.optim.problem.gap import GapCheck, check_gap
from quadlearn.optim.problem.gradient import Gradient
from quadlearn.optim.problem.problem import Problem
from quadlearn.optim.solvers.correction import corrected_gap_checks
from quadlearn.optim.solvers.lbfgs import StoppingRule


@dataclass(frozen=True)
class Round:
    """What the outer loop tells an algorithm before a step."""

    number: int
    gap: float
    tol: float
    precision: Precision
    check: GapCheck
    needs_gap: bool = True
    """False if the caller ignores the gap, so that work which only tightens it is wasted."""

    def stopping_rule(
        self, steps: int, reductions: tuple[float, float], power: float = 1
    ) -> StoppingRule:
        """Ask L-BFGS to shrink its gradient by about `(tol / gap)^power`, within `reductions`."""
        least, most = reductions
        wanted = 0.3 * (self.tol / max(self.gap, 1e-300)) ** power
        return StoppingRule(max(least, min(wanted, most)), steps, self.precision)


@dataclass(frozen=True)
class Step:
    model: Coefficients
    stalled: bool = False
    """Whether rounding error ended the step."""
    cutoff: float = 0.0
    """The `Problem.cutoff` for the next gap check."""
    precise: bool = False
    """Whether that check needs float64 to see what the step has gained."""


class Algorithm(Protocol):
    def step(self, problem: Problem, model: Coefficients, state: Round) -> Step:
        """Improve `model`. The problem's design stores the loss derivatives at it."""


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
    least_gain: float = 0.0
    """Also stop once a round changes the objective by less than this fraction."""
    on_round: Callable[[int, GapCheck, float], None] | None = None


@dataclass(frozen=True)
class Solution:
    """The best model seen. No model has an objective under `objective * (1 - relative_gap)`."""

    model: Coefficients
    objective: float
    relative_gap: float
    gradient: Gradient
    """The loss's gradient at the solver's iterate, of which `model` is a feasible multiple."""
    dual_norm: float
    gaps: tuple[float, ...]
    """The gap before the first round and after each one."""


def drive(
    problem: Problem,
    algorithm: Algorithm,
    model: Coefficients,
    settings: Settings,
    gradient: Gradient | None = None,
) -> Solution:
    """Step from `model` until the gap is within `tol`. `gradient`, if known, is that at `model`."""
    precision, gaps = settings.precision, list[float]()
    record, tuning, precise = (
        _Record(settings.least_objective, problem.design),
        problem.tuning,
        False,
    )
    for number in range(settings.max_rounds + 1):
        seen_in: Precision = precision if gradient is None and not precise else "float64"
        check = check_gap(problem, model, seen_in, gradient)
        gap, gradient = record.add(model, check, seen_in), None
        idle = record.idle_rounds >= tuning.idle_rounds[precision == "float64"]
        last = number == settings.max_rounds or (idle and precision == "float64")
        last |= record.gain < settings.least_gain and problem.tempering is None
        if seen_in == "float32" and (gap <= settings.tol or last):
            if last:
                model, check = record.best
            if settings.confirm:
                check = check_gap(problem, model)
            gap = record.add(model, check, "float64")
        if model.norm() and settings.confirm and record.proved_gap() > settings.tol:
            for corrected in corrected_gap_checks(problem, model, check, settings.tol, precision):
                record.prove(corrected)
                if record.proved_gap() <= settings.tol:
                    gap = record.proved_gap()
                    break
        gaps.append(gap)
        if settings.on_round is not None:
            settings.on_round(number, check, gap)
        # The empty model can be within tol just under alpha_max, yet it is not the answer.
        if last or (record.proved_gap() <= settings.tol and (number or model.norm())):
            break
        # The objective's error is about the gap squared. Gaining far less points to rounding.
        rounding = idle or gap < tuning.float32_gap or record.gain < 1e-3 * gap**2
        if precision == "float32" and rounding:
            precision, record.idle_rounds = "float64", 0
        too_smooth = check.smoothing_gap > tuning.smoothing_share * (check.primal - check.dual)
        if problem.tempering is not None:
            too_smooth |= check.smoothing_gap > tuning.tempering_share * record.gain * check.primal
        problem = replace(
            problem.sharpened() if too_smooth else problem,
            design=check.design,
            regulariser=problem.regulariser.updated(model.norm(), check.dual_norm),
        )
        step = algorithm.step(
            problem, model, Round(number, gap, settings.tol, precision, check, settings.confirm)
        )
        model, problem = step.model, replace(problem, cutoff=step.cutoff)
        precise = step.precise
        if step.stalled:
            precision = "float64"
    best, gap = record.proved, record.proved_gap()
    assert best is not None
    return Solution(best.feasible, best.primal, gap, best.gradient, best.dual_norm, tuple(gaps))


class _Record:
    """The best objective and lower bound so far: those proved in float64, and those estimated.

    Gap checks are kept with the starting `design`, so that their (K, n) loss derivatives are freed.
    """

    best: tuple[Coefficients, GapCheck]

    def __init__(self, least_objective: float, design: Design) -> None:
        self.least_objective, self.design = least_objective, design
        self.proved: GapCheck | None = None
        self.proved_dual = 0.0
        self.primal, self.gap = float("inf"), float("inf")
        self.idle_rounds = 0
        self.gain = float("inf")

    def add(self, model: Coefficients, check: GapCheck, precision: Precision) -> float:
        """Record a gap check, and return its own relative gap."""
        gap = self._relative(check.primal, check.dual)
        progress = check.primal < self.primal * (1 - 1e-3 * min(gap, 1e-3)) or gap < self.gap
        self.idle_rounds = 0 if progress else self.idle_rounds + 1
        scale = max(check.primal, self.least_objective, 1e-300)
        self.gain = abs(self.primal - check.primal) / scale
        if check.primal <= self.primal:
            self.best = model, replace(check, design=self.design)
        self.primal, self.gap = min(self.primal, check.primal), min(self.gap, gap)
        if precision == "float64":
            self.prove(check)
        return gap

    def prove(self, check: GapCheck) -> None:
        self.proved_dual = max(self.proved_dual, check.dual)
        if self.proved is None or check.primal <= self.proved.primal:
            self.proved = replace(check, design=self.design)

    def proved_gap(self) -> float:
        if self.proved is None:
            return float("inf")
        return self._relative(self.proved.primal, self.proved_dual)

    def _relative(self, primal: float, dual: float) -> float:
        return (primal - dual) / max(primal, self.least_objective) if primal > dual else 0.0
