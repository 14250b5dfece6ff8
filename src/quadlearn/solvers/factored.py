"""The algorithm for the nuclear norm: revise the rank, descend on the factors, polish the span."""

from dataclasses import replace

from quadlearn.problem.coefficients import Spectral
from quadlearn.problem.design import Design
from quadlearn.problem.gap import Coefficients, Problem
from quadlearn.solvers.atoms import revise_atoms
from quadlearn.solvers.curvature import MOST_UNKNOWNS, pass_cost
from quadlearn.solvers.descent import descend
from quadlearn.solvers.driver import Round, Step
from quadlearn.solvers.lbfgs import Effort
from quadlearn.solvers.subspace import newton_in_span, unknowns


class Factored:
    """Its only state is the work done since the last Newton step, which pays for the next one."""

    def __init__(self, one_atom_a_round: bool = False) -> None:
        self.one_atom_a_round = one_atom_a_round
        self.credit = 0.0

    def step(self, problem: Problem, model: Coefficients, state: Round) -> Step:
        assert isinstance(model, Spectral)
        model = revise_atoms(
            problem, model, state.inspection.gradient, state.precision, self.one_atom_a_round
        )
        if not len(model.values):
            return Step(model)
        model, descent = descend(problem, model, _effort(state))
        self.credit += descent.evaluations * pass_cost(problem.design, len(model.values))
        size = int(unknowns(model).sum())
        newton_cost = size**2 * (problem.design.n_rows + 3 * size)
        if not 0 < size <= MOST_UNKNOWNS or newton_cost > self.credit or state.gap > T["coregap"]:
            return Step(model, descent.stalled)
        self.credit = 0.0
        allowance = state.tol * state.inspection.primal
        cutoff = (
            T["cut"] * allowance / model.n_outputs if _cutoff_pays(problem.design, model) else 0.0
        )
        slack = state.inspection.primal * (1e-7 if state.precision == "float32" else 1e-15)
        slack += allowance / 20 if cutoff else 0.0
        model = newton_in_span(replace(problem, cutoff=cutoff), model, state.precision, slack)
        return Step(model, descent.stalled, cutoff)


T = {"s0": 10, "s1": 5, "red": 0.05, "coregap": 2, "cut": 0.5, "fin": 0.3}


def _effort(state: Round) -> Effort:
    reduction = max(T["red"], T["fin"] * state.tol / state.gap)
    return Effort(reduction, int(min(T["s0"] + T["s1"] * state.number, 200)), state.precision)


def _cutoff_pays(design: Design, model: Spectral) -> bool:
    """Whether the full gradient costs several passes."""
    full_cost = design.n_rows * design.n_outputs * design.row_numbers**2
    return not design.wide and full_cost > 4 * pass_cost(design, len(model.values))
