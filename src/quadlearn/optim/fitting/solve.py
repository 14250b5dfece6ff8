"""The one way to fit: `solve(task, spec)`."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from quadlearn.linalg.threads import threads_for
from quadlearn.model.coefficients import Spectral
from quadlearn.model.features import FeatureMap
from quadlearn.model.term_model import TermModel
from quadlearn.optim.fitting import defaults
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.fitting.task import Task
from quadlearn.optim.problem.gap import GapCheck
from quadlearn.optim.problem.penalties import Ball, Penalty
from quadlearn.optim.problem.problem import Problem
from quadlearn.optim.problem.tempering import Tempering
from quadlearn.optim.solvers.dense import DenseLBFGS
from quadlearn.optim.solvers.driver import Settings, Solution, drive
from quadlearn.optim.solvers.factored import Factored
from quadlearn.optim.solvers.fit import fit_convex
from quadlearn.optim.solvers.refit import find_directions, solve_in_span

if TYPE_CHECKING:
    from quadlearn.optim.fitting.terms import TermProblem

# An objective this far under the null model's is zero for every purpose.
_LEAST_OBJECTIVE = 1e-6
_TIGHTEST, _START_TOL = 1e-6, 1e-2


@dataclass(frozen=True, kw_only=True)
class Fit:
    """A model and the evidence about it, in the user's units, under the estimators' names."""

    model: TermModel
    spec: Spec
    features: "FeatureMap | TermProblem"
    """With `spec`, all that it takes to pose the same problem on other rows."""
    alpha: float
    alpha_max: float
    objective: float
    relative_gap: float
    converged: bool
    gap_is_exact: bool
    gaps: tuple[float, ...]
    convex: Spectral
    """The model before any refit, in the task's coordinates, so that it can start another fit."""
    gain: float = 0.0
    """What that model gains on the empty one, as a share of its own objective."""
    refit_alpha: float | None = None
    stages: tuple[Spectral, ...] = ()


def solve(task: Task, spec: Spec, start: Spectral | None = None) -> Fit:
    """Fit the task, from `start` if given. A fit that falls short only says so."""
    design, units = task.design, task.targets.units
    start = start if start is not None and len(start.values) else None
    nuclear_unit = units.strength(nuclear=True)
    stages: list[Spectral] = []
    with threads_for(design.n_rows, int(design.row_numbers), design.foreign):
        regulariser = _regulariser(task, spec)
        problem = task.problem(regulariser)
        first = _before_refit(spec, start) if spec.rank and not spec.least_gain else spec
        solution = _solve_convex(task, first, problem, start, stages)
        spectral = convex = solution.model.canonical(design.space)
        refit_alpha = None
        if spec.rank is not None:
            norm = solution.gradient.spectral_norm()
            norm = min(norm, regulariser.alpha) if spec.nuclear and first is not spec else norm
            usual = defaults.REFIT_ALPHA * norm * nuclear_unit
            refit_alpha = usual if spec.refit_alpha is None else spec.refit_alpha
            weaker = task.problem(Penalty(refit_alpha / nuclear_unit, nuclear=True))
            spectral = find_directions(
                weaker, convex.strongest(spec.rank), spec.tol, task.precision
            )
            if len(spectral.values) and not spec.least_gain:
                spectral, objective, gaps = solve_in_span(weaker, spectral, spec.tol, spec.max_iter)
                gaps_so_far = (*solution.gaps, *gaps)
                solution = replace(
                    solution, objective=objective, relative_gap=gaps[-1], gaps=gaps_so_far
                )
        model = task.to_model(spectral)
    alpha = regulariser.alpha
    if isinstance(regulariser, Ball):
        alpha = regulariser.multiplier(solution.dual_norm)
    return Fit(
        model=model.with_offsets(spec.offset_names),
        spec=spec,
        features=task.features,
        alpha=alpha * units.strength(spec.nuclear),
        alpha_max=task.alpha_max * nuclear_unit,
        objective=units.objective(solution.objective),
        relative_gap=solution.relative_gap,
        converged=solution.relative_gap <= spec.tol,
        gap_is_exact=problem.gap_is_exact or (refit_alpha is not None and len(spectral.values) > 0),
        gaps=solution.gaps,
        convex=convex,
        gain=task.null_loss / solution.objective - 1 if solution.objective else float("inf"),
        refit_alpha=refit_alpha,
        stages=tuple(task.to_model(stage).low_rank.spectral for stage in stages[1:-1]),
    )


def _before_refit(spec: Spec, start: Spectral | None) -> Spec:
    """The convex fit then only supplies the first directions, and a warm start has them already."""
    gain = _START_TOL * (start is not None)
    return replace(spec, tol=max(spec.tol, _START_TOL), least_gain=gain)


def _regulariser(task: Task, spec: Spec) -> Ball | Penalty:
    units = task.targets.units
    if spec.radius is not None:
        return Ball(spec.radius / units.unit, spec.nuclear)
    if spec.alpha is not None:
        return Penalty(spec.alpha / units.strength(spec.nuclear), spec.nuclear)
    if spec.nuclear:
        return Penalty(defaults.NUCLEAR_ALPHA * task.alpha_max, nuclear=True)
    return Penalty(defaults.EUCLIDEAN_ALPHA * task.sample_size**2, nuclear=False)


def _solve_convex(
    task: Task, spec: Spec, problem: Problem, start: Spectral | None, stages: list[Spectral]
) -> Solution:
    """A staged fit adds the best model so far to `stages` after each gap check."""
    if not task.alpha_max or (spec.nuclear and problem.regulariser.alpha >= task.alpha_max):
        return Solution(task.empty(), task.null_loss, 0.0, task.null_gradient, 0.0, (0.0,))
    is_trial = spec.least_gain and start is not None
    if problem.loss.can_be_tempered and not is_trial:
        tempering = Tempering.if_needed(task.sample_size, task.largest_size, problem.tuning)
        problem = replace(problem, tempering=tempering)
    best, least = task.empty(), task.null_loss

    def on_round(number: int, inspection: GapCheck, gap: float) -> None:
        nonlocal best, least
        if spec.staged:
            assert isinstance(inspection.feasible, Spectral)
            if inspection.primal <= least:
                best, least = inspection.feasible, inspection.primal
            stages.append(best)
        if spec.on_round is not None:
            spec.on_round(number, inspection.primal, gap)

    # In float64 throughout, the best stage is also the model that the driver returns.
    precision = "float64" if spec.staged else task.precision
    floor = _LEAST_OBJECTIVE * task.null_loss
    # Far targets add a near constant to a robust objective, which must not loosen the fit.
    share = task.targets.units.near_share
    tol, gain = max(spec.tol * share, min(spec.tol, _TIGHTEST)), spec.least_gain * share
    settings = Settings(tol, spec.max_iter, precision, floor, not gain, gain, on_round)
    if spec.staged:
        algorithm = Factored(one_atom_a_round=True)
        return drive(problem, algorithm, task.empty(), settings, task.null_gradient)
    machine = None if spec.nuclear or spec.radius else task.kernel_machine
    if machine and (start is None or machine.solved):
        # The driver proves the gap, and goes on if need be.
        found, _ = machine.solve(problem.regulariser.alpha, tol / 2, gain)
        problem, settings = replace(problem, tempering=None), replace(settings, precision="float64")
        return drive(problem, DenseLBFGS(), machine.model(found), settings)
    if start is None:
        return fit_convex(problem, task.empty(), settings, task.null_gradient)
    return fit_convex(problem, start, settings)
