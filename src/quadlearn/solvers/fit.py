"""From a problem to its solution: the choice of algorithm and of starting point."""

from dataclasses import replace

from quadlearn.problem.coefficients import Spectral
from quadlearn.problem.gap import Coefficients, Problem
from quadlearn.problem.gradient import Gradient
from quadlearn.solvers.dense import Smooth
from quadlearn.solvers.driver import Algorithm, Settings, Solution, solve
from quadlearn.solvers.factored import Factored

_STRIDE = 6
# Early rounds run on a sample if it has this many rows for each dimension, and is worth drawing.
_SAMPLE_ROWS_PER_DIMENSION = 12
_SAMPLE_ROWS = 9000


def fit_convex(
    problem: Problem, start: Spectral, settings: Settings, gradient: Gradient | None = None
) -> Solution:
    """Solve the problem from `start`, where the gradient is `gradient` if that is known."""
    design = problem.design
    model: Coefficients = start if problem.regulariser.nuclear else start.dense(design.space)
    least_rows = max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_DIMENSION * design.space.dimension)
    if not len(start.values) and design.n_rows >= _STRIDE * least_rows:
        rough = replace(
            settings, tol=T["tol"], max_rounds=int(T["rounds"]), confirm=False, on_round=None
        )
        sampled = replace(problem, design=design.sample(_STRIDE))
        first = fit_convex(sampled, start, rough).model
        model, gradient = (first, None) if first.norm() else (model, gradient)
    algorithm: Algorithm = Factored() if problem.regulariser.nuclear else Smooth()
    return solve(problem, algorithm, model, settings, gradient)


T = {"tol": 0.2, "rounds": 5}
