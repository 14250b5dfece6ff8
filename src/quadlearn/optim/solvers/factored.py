"""The solver for the nuclear norm, which keeps the model in low-rank factors."""

from dataclasses import replace

from quadlearn.model.coefficients import Coefficients, Spectral
from quadlearn.optim.problem.problem import Problem
from quadlearn.optim.solvers.atoms import revise_atoms
from quadlearn.optim.solvers.descent import descend
from quadlearn.optim.solvers.driver import Round, Step
from quadlearn.optim.solvers.hessians import hessian_cost, pass_cost
from quadlearn.optim.solvers.kronecker import KroneckerBuilder
from quadlearn.optim.solvers.subspace import subspace_newton_step, unknowns


class Factored:
    """A step revises the rank, runs L-BFGS on the factors, and may take a subspace Newton step.

    `flop_budget` is the cost of the passes over the rows so far, less that of the Newton steps.
    """

    def __init__(self, *, warm: bool = False, one_atom_a_round: bool = False) -> None:
        self.warm, self.one_atom_a_round = warm, one_atom_a_round
        self.flop_budget = 0.0
        self.builder = KroneckerBuilder()

    def step(self, problem: Problem, model: Coefficients, state: Round) -> Step:
        assert isinstance(model, Spectral)
        design, tuning, precision = problem.design, problem.tuning, state.precision
        gradient, primal = state.check.gradient, state.check.primal
        model = revise_atoms(problem, model, gradient, precision, self.one_atom_a_round)
        if not len(model.values):
            return Step(model)

        slow = state.number >= tuning.slow_rounds
        steps = tuning.warm_steps if self.warm else tuning.cold_steps
        steps += tuning.more_steps * state.number
        stopping = state.stopping_rule(min(steps, tuning.most_steps), tuning.reductions)
        model, descent = descend(problem, model, stopping, self.builder)
        each_pass = pass_cost(design, len(model.values))
        self.flop_budget += descent.evaluations * each_pass

        cutoff, slack = 0.0, primal * (1e-7 if precision == "float32" else 1e-15)
        if _cutoff_pays(problem, model):
            # Derivatives under this lower the dual value by at most about half of tol. They also
            # bias the gradient, so in a slow fit the cutoff fades.
            allowance = state.tol * primal * 0.5 ** max(0, state.number - tuning.slow_rounds)
            cutoff, slack = allowance / model.n_outputs / 2, slack + allowance / 20
        if not slow and state.gap > tuning.subspace_newton_gap:
            steering = tuning.steering_cutoff * cutoff
            if state.needs_gap:
                steering = min(steering, max(cutoff, tuning.most_steering_cutoff))
            return Step(model, descent.stalled, steering)
        cost = hessian_cost(problem, int(unknowns(model).sum()))
        if not 0 < cost <= tuning.subspace_newton_share * self.flop_budget:
            return Step(model, descent.stalled)
        precise = design.wide and state.needs_gap and state.gap < tuning.wide_float32_gap
        for _ in range(tuning.wide_newton_steps if precise else 1):
            model, passes = subspace_newton_step(
                replace(problem, cutoff=cutoff), model, "float64" if precise else precision, slack
            )
            self.flop_budget -= cost + passes * each_pass
            if cost > tuning.subspace_newton_share * self.flop_budget:
                break
        return Step(model, descent.stalled, cutoff, precise)


def _cutoff_pays(problem: Problem, model: Spectral) -> bool:
    """Whether the full gradient costs enough to be worth skipping rows with small derivatives."""
    design = problem.design
    full_cost = (
        design.n_rows * design.n_outputs * min(design.row_numbers, design.space.dimension) ** 2
    )
    limit = problem.tuning.cutoff_passes * pass_cost(design, len(model.values))
    return not design.wide and full_cost > limit
