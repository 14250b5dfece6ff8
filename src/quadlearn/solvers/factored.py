"""The algorithm for the nuclear norm: revise the rank, descend on the factors, polish the span."""

from dataclasses import replace

from quadlearn.design.design import Design
from quadlearn.model.coefficients import Spectral
from quadlearn.problem.gap import Coefficients, Problem
from quadlearn.solvers.atoms import revise_atoms
from quadlearn.solvers.curvature import hessian_cost, pass_cost
from quadlearn.solvers.descent import descend
from quadlearn.solvers.driver import Round, Step
from quadlearn.solvers.kronecker import KroneckerBuilder
from quadlearn.solvers.lbfgs import Effort
from quadlearn.solvers.subspace import Polish, newton_in_span, unknowns

# From a cold start the first runs are short, since the rank is still wrong.
_COLD_STEPS, _WARM_STEPS, _MOST_STEPS = 10, 30, 200
# A fit to a gap this loose ends after a few rounds, so its runs lengthen less and polish sooner.
_LOOSE_TOL = 3e-3
_MORE_STEPS = {"tight": 5, "loose": 2}
# Above this gap the span is still moving, and polishing it is wasted, unless the fit is slow.
_POLISH_GAP = {"tight": 0.2, "loose": 0.7}
_SLOW_ROUNDS = 8


class Factored:
    """`credit` is the work of the passes since the last Newton step, which pays for the next."""

    def __init__(self, *, warm: bool = False, one_atom_a_round: bool = False) -> None:
        self.first_steps = _WARM_STEPS if warm else _COLD_STEPS
        self.one_atom_a_round = one_atom_a_round
        self.credit = 0.0
        self.builder = KroneckerBuilder()

    def step(self, problem: Problem, model: Coefficients, state: Round) -> Step:
        assert isinstance(model, Spectral)
        design, precision, primal = problem.design, state.precision, state.inspection.primal
        gradient = state.inspection.gradient
        model = revise_atoms(problem, model, gradient, precision, self.one_atom_a_round)
        if not len(model.values):
            return Step(model)
        reduction = max(0.05, min(0.3 * state.tol / max(state.gap, 1e-300), 0.5))
        slow = state.number >= _SLOW_ROUNDS
        pace = "loose" if state.tol > _LOOSE_TOL and not slow else "tight"
        steps = min(self.first_steps + _MORE_STEPS[pace] * state.number, _MOST_STEPS)
        model, descent = descend(problem, model, Effort(reduction, steps, precision), self.builder)
        each_pass = pass_cost(design, len(model.values))
        self.credit += descent.evaluations * each_pass

        cutoff, slack = 0.0, primal * (1e-7 if precision == "float32" else 1e-15)
        if _cutoff_pays(design, model):
            # Residuals under this lower the dual value by at most about half of tol. They also
            # bias the gradient, so in a slow fit the cutoff fades.
            allowance = state.tol * primal * 0.5 ** max(0, state.number - _SLOW_ROUNDS)
            cutoff, slack = allowance / model.n_outputs / 2, slack + allowance / 20
        if state.gap > _POLISH_GAP[pace] and not slow:
            # The next look only steers, so it can leave out still more.
            return Step(model, descent.stalled, 30 * cutoff)
        cost = hessian_cost(design, int(unknowns(model).sum()))
        if not 0 < cost <= self.credit:
            return Step(model, descent.stalled)
        error = max(state.tol, state.gap / 30) / 2
        polish = Polish(precision, slack, error, descent.evaluations * each_pass / 4)
        model, passes = newton_in_span(replace(problem, cutoff=cutoff), model, polish)
        self.credit -= cost + passes * each_pass
        return Step(model, descent.stalled, cutoff)


def _cutoff_pays(design: Design, model: Spectral) -> bool:
    """Whether the full gradient costs several passes."""
    width = min(design.row_numbers, design.space.dimension)
    full_cost = design.n_rows * design.n_outputs * width**2
    return not design.wide and full_cost > 4 * pass_cost(design, len(model.values))
