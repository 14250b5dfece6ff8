"""Changing the rank of a nuclear-norm model, by adding and dropping rank-one terms (atoms)."""

from dataclasses import replace

import numpy as np

from quadlearn.linalg.arrays import Floats, Precision
from quadlearn.model.coefficients import Spectral
from quadlearn.optim.problem.gradient import Gradient
from quadlearn.optim.problem.passes.curvature import value_curvatures
from quadlearn.optim.problem.passes.values import smooth_objectives
from quadlearn.optim.problem.problem import Problem

# The rank stops growing when the factors hold this many numbers.
_MOST_FACTOR_NUMBERS = 2**23
_BACKTRACKS = 12


def revise_atoms(
    problem: Problem, model: Spectral, gradient: Gradient, precision: Precision, one: bool = False
) -> Spectral:
    """Drop the directions that a Newton step would zero and add new ones, if that is no worse.

    A new direction is an eigenvector of the gradient whose eigenvalue exceeds alpha in size. Past
    the first few, the rank of an output at most doubles. With `one`, only the strongest is added.
    """
    regulariser, rank = problem.regulariser, len(model.values)
    alpha = min(regulariser.alpha, regulariser.smooth(model.norm())[1])
    spare_rank = (_MOST_FACTOR_NUMBERS // model.vectors.shape[1] - rank) // model.n_outputs
    counts = np.maximum(
        model.ranks, problem.tuning.least_growth * (1 + (model.n_outputs == 1))
    ).clip(max=max(spare_rank, 0 if rank else 1))
    wanted = gradient.outside(model, alpha).strongest(counts)
    if one:
        wanted = wanted.select(np.argsort(-np.abs(wanted.values), kind="stable")[:1])
    excess_cost = alpha + np.sign(model.values) * gradient.along(model)
    if not len(wanted.values) and (excess_cost < 1e-3 * alpha).all():
        return model
    vectors, outputs = np.r_[model.vectors, wanted.vectors], np.r_[model.outputs, wanted.outputs]

    curvatures, new_hessian = value_curvatures(problem, vectors, outputs, rank, precision)
    emptying_cost = np.abs(model.values) * curvatures[:rank]
    alive = emptying_cost > excess_cost
    # Signs flip here: L-BFGS keeps them fixed, and new directions lie outside the model's span.
    beyond = np.maximum(excess_cost - emptying_cost - 2 * alpha, 0)
    turned = (
        -np.sign(model.values) * beyond / np.maximum(curvatures[:rank], 1e-15 * beyond**2 + 1e-300)
    )
    steps = _newton_steps(wanted, new_hessian, alpha) if len(wanted.values) else wanted.values
    if alive.all() and not len(steps):
        return model

    # The curvature is only a guess at a kink or far from the optimum, so the objective decides.
    both = Spectral(vectors, np.r_[model.values, 0 * steps], outputs, model.n_outputs)
    trials = [both.values, np.r_[model.values * alive + turned, steps]]
    to_beat, *values = smooth_objectives(problem, both, trials, precision)
    if not values[0] <= to_beat:
        trials[1:] = [np.r_[model.values, steps * 0.2**power] for power in range(_BACKTRACKS)]
        values = smooth_objectives(problem, both, trials[1:], precision)
    best = trials[1 + int(np.argmin(values))]
    kept = replace(model, values=best[:rank]).select(best[:rank] != 0)
    return kept.joined(replace(wanted, values=best[rank:]))


def _newton_steps(wanted: Spectral, hessian: Floats, alpha: float) -> Floats:
    """The Newton step of each new direction alone, scaled back if together they overshoot."""
    gains = np.abs(wanted.values) - alpha
    least_curvature = 1e-15 * wanted.values**2
    steps: Floats = -np.sign(wanted.values) * gains / np.maximum(np.diag(hessian), least_curvature)
    for own in wanted.slices:
        curvature = steps[own] @ hessian[own, own] @ steps[own]
        if curvature > 0:
            steps[own] *= min(1.0, float(np.abs(steps[own]) @ gains[own] / curvature))
    return steps
