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

T = {
    "s0": 10,
    "s1": 5,
    "red": 0.05,
    "cut": 0.5,
    "fin": 0.3,
    "credit": 1,
    "bonus": 3,
    "bad": 0.3,
    "ngap": 2,
    "nmax": 30,
}


class Factored:
    """Its only state is the work of the passes since the last Newton step, which pays for more."""

    def __init__(self, one_atom_a_round: bool = False) -> None:
        self.one_atom_a_round = one_atom_a_round
        self.credit = 0.0

    def step(self, problem: Problem, model: Coefficients, state: Round) -> Step:
        assert isinstance(model, Spectral)
        design, precision, primal = problem.design, state.precision, state.inspection.primal
        gradient = state.inspection.gradient
        model = revise_atoms(problem, model, gradient, precision, self.one_atom_a_round)
        if not len(model.values):
            return Step(model)
        reduction = max(T["red"], min(T["fin"] * state.tol / max(state.gap, 1e-300), 0.5))
        effort = Effort(reduction, int(min(T["s0"] + T["s1"] * state.number, 200)), precision)
        model, descent = descend(problem, model, effort)
        struggling = descent.reduction > T["bad"]
        self.credit += (
            T["credit"]
            * descent.evaluations
            * pass_cost(design, len(model.values))
            * (T["bonus"] if struggling else 1)
        )

        cutoff, slack = 0.0, primal * (1e-7 if precision == "float32" else 1e-15)
        if _cutoff_pays(design, model):
            cutoff = T["cut"] * state.tol * primal / model.n_outputs
            slack += state.tol * primal / 20
        balanced_for = 0.0
        for _ in range(T["nmax"] if struggling else 1):
            size = int(unknowns(model).sum())
            cost = size**2 * (design.n_rows + 3 * size)
            if not 0 < size <= MOST_UNKNOWNS or cost > self.credit or state.gap > T["ngap"]:
                break
            polish = newton_in_span(
                replace(problem, cutoff=cutoff), model, "float64" if _ else precision, slack
            )
            self.credit -= cost + polish.passes * pass_cost(design, len(model.values))
            model, balanced_for = polish.model, cutoff
            if polish.settled:
                break
        return Step(model, descent.stalled, balanced_for)


def _cutoff_pays(design: Design, model: Spectral) -> bool:
    """Whether the full gradient costs several passes."""
    full_cost = design.n_rows * design.n_outputs * design.row_numbers**2
    return not design.wide and full_cost > 4 * pass_cost(design, len(model.values))
