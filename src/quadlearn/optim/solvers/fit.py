"""The entry point of the convex solvers, which chooses the algorithm and the starting point."""

from dataclasses import replace

from quadlearn.model.coefficients import Coefficients, Spectral
from quadlearn.optim.problem.gradient import Gradient
from quadlearn.optim.problem.passes.values import true_objective
from quadlearn.optim.problem.problem import Problem
from quadlearn.optim.solvers.dense import DenseLBFGS
from quadlearn.optim.solvers.driver import Algorithm, Settings, Solution, drive
from quadlearn.optim.solvers.factored import Factored


def fit_convex(
    problem: Problem, start: Spectral, settings: Settings, gradient: Gradient | None = None
) -> Solution:
    """Solve the problem from `start`, where the gradient is `gradient` if that is known."""
    model: Coefficients = (
        start if problem.regulariser.nuclear else start.dense(problem.design.space)
    )
    if not len(start.values) and (first := _from_sample(problem, start, settings)) is not None:
        model, gradient = first.model, None
    algorithm: Algorithm = DenseLBFGS()
    if problem.regulariser.nuclear:
        algorithm = Factored(warm=bool(len(start.values)))
    return drive(problem, algorithm, model, settings, gradient)


def _from_sample(problem: Problem, empty: Spectral, settings: Settings) -> Solution | None:
    """A rough fit to a subsample of a large table, unless it does much worse on all the rows."""
    design, tuning = problem.design, problem.tuning
    (in_all, each), (tol, rounds) = tuning.sample_rows, tuning.sample_stopping
    least_rows = max(in_all, each * design.space.dimension * design.n_outputs)
    if design.n_rows < tuning.sample_stride * least_rows:
        return None
    rough = replace(settings, tol=tol, max_rounds=rounds, confirm=False, on_round=None)
    few = design.sample(tuning.sample_stride, settings.precision)
    first = fit_convex(replace(problem, design=few), empty, rough)
    suits = (
        true_objective(problem, first.model, settings.precision)
        < tuning.sample_excess * first.objective
    )
    return first if suits and first.model.norm() else None
