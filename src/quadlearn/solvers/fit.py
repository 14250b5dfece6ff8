"""From a problem to its solution: the choice of algorithm and of starting point."""

from dataclasses import replace

from quadlearn.model.coefficients import Spectral
from quadlearn.problem.gap import Coefficients, Problem
from quadlearn.problem.gradient import Gradient
from quadlearn.solvers.dense import Smooth
from quadlearn.solvers.driver import Algorithm, Settings, Solution, solve
from quadlearn.solvers.factored import Factored

_STRIDE = 6
# Early rounds run on a sample if it has this many rows for each dimension, and is worth drawing.
_SAMPLE_ROWS_PER_DIMENSION = 60
_SAMPLE_ROWS = 9000
_SAMPLE_GAP, _SAMPLE_ROUNDS = 0.2, 5
# A sample that missed the outliers gives a model that is harder to mend than to start again.
_WORSE_ON_ALL_ROWS = 1.3


def fit_convex(
    problem: Problem, start: Spectral, settings: Settings, gradient: Gradient | None = None
) -> Solution:
    """Solve the problem from `start`, where the gradient is `gradient` if that is known."""
    model: Coefficients = (
        start if problem.regulariser.nuclear else start.dense(problem.design.space)
    )
    if not len(start.values) and (first := _from_sample(problem, start, settings)) is not None:
        model, gradient = first, None
    algorithm: Algorithm = (
        Factored(warm=bool(len(start.values))) if problem.regulariser.nuclear else Smooth()
    )
    return solve(problem, algorithm, model, settings, gradient)


def _from_sample(problem: Problem, empty: Spectral, settings: Settings) -> Coefficients | None:
    """A rough fit to a sample of the rows, if there are enough and it suits the others too."""
    design = problem.design
    least_rows = max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_DIMENSION * design.space.dimension)
    if design.n_rows < _STRIDE * least_rows:
        return None
    rough = replace(
        settings, tol=_SAMPLE_GAP, max_rounds=_SAMPLE_ROUNDS, confirm=False, on_round=None
    )
    first = fit_convex(replace(problem, design=design.sample(_STRIDE)), empty, rough)
    suits = (
        problem.objective(first.model, settings.precision) < _WORSE_ON_ALL_ROWS * first.objective
    )
    return first.model if suits and first.model.norm() else None
