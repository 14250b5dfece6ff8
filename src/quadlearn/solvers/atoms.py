"""Changing the rank: adding the directions that the gradient asks for, and dropping dying ones."""

from dataclasses import replace

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, Precision, namespace, take_rows
from quadlearn.problem.coefficients import Spectral
from quadlearn.problem.design import Batch
from quadlearn.problem.gap import Problem
from quadlearn.problem.gradient import Gradient
from quadlearn.solvers.curvature import row_curvature

_LEAST_GROWTH = 4
MOST_FACTOR_NUMBERS = 2**23
"""The rank stops growing when the factors hold this many numbers."""


def revise_atoms(
    problem: Problem, model: Spectral, gradient: Gradient, precision: Precision, one: bool = False
) -> Spectral:
    """The model without the directions that a Newton step would empty, and with new ones.

    A new direction is an eigenvector of the gradient whose eigenvalue exceeds alpha in size. The
    rank of an output at most doubles. With `one`, only the strongest of all is added.
    """
    regulariser = problem.regulariser
    alpha = min(regulariser.alpha, regulariser.smooth(model.norm())[1])
    room = (MOST_FACTOR_NUMBERS // model.vectors.shape[1] - len(model.values)) // model.n_outputs
    counts = np.maximum(model.ranks, _LEAST_GROWTH).clip(max=max(room, 0 if model.norm() else 1))
    wanted = gradient.outside(model, alpha).strongest(counts)
    if one:
        wanted = wanted.select(np.argsort(-np.abs(wanted.values), kind="stable")[:1])
    both = np.r_[model.vectors, wanted.vectors], np.r_[model.outputs, wanted.outputs]
    if not len(both[1]):
        return model
    rank = len(model.values)

    def term(batch: Batch) -> tuple[Array, Array]:
        curvature = row_curvature(problem, batch)
        xp = namespace(curvature)
        forms = batch.rows.project(both[0]).forms()
        forms *= take_rows(xp.sqrt(curvature), both[1])
        new = forms[min(rank, len(both[1]) - 1) :, :]
        return xp.sum(forms * forms, axis=1), new @ new.T

    curvatures, new_hessian = problem.design.reduce(term, precision)
    excess_cost = alpha + np.sign(model.values) * gradient.along(model)
    kept = model.select(np.abs(model.values) * curvatures[:rank] > excess_cost)
    return kept.joined(_sized(wanted, new_hessian, alpha)) if len(wanted.values) else kept


def _sized(wanted: Spectral, hessian: Floats, alpha: float) -> Spectral:
    """Each direction's own Newton step, shortened where those of one output add up."""
    gains = np.abs(wanted.values) - alpha
    steps = -np.sign(wanted.values) * gains / np.maximum(np.diag(hessian), 1e-300)
    for own in wanted.slices:
        bend = steps[own] @ hessian[own, own] @ steps[own]
        if bend > 0:
            steps[own] *= min(1.0, float(np.abs(steps[own]) @ gains[own] / bend))
    return replace(wanted, values=steps)
