"""Tightening the duality gap of a nearly optimal model by finding a better dual point.

Scaling the loss derivatives until no eigenvalue of the gradient `G` exceeds alpha loosens the bound
in proportion to the excess. Only a few eigenvalues are that large, so one Newton step along their
eigenvectors can bring them back. The derivatives there lose only about the excess squared.

The model stays as it was. A correction is tried at most twice a round, when the gap is near `tol`
(within 50 times the default), for a smooth loss under a nuclear penalty, except at degree 3 and on
wide rows, and only if its Hessian costs at most `SolverTuning.correction_passes`.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from quadlearn.linalg.arrays import Precision
from quadlearn.model.coefficients import Coefficients, Spectral
from quadlearn.optim.problem.gap import GapCheck, check_gap
from quadlearn.optim.problem.gradient import FullGradient, Gradient, KrylovGradient
from quadlearn.optim.problem.passes.hessians import pair_hessians
from quadlearn.optim.problem.passes.values import true_objective
from quadlearn.optim.problem.penalties import Penalty
from quadlearn.optim.problem.problem import Problem
from quadlearn.optim.solvers.hessians import hessian_cost, pass_cost
from quadlearn.optim.solvers.subspace import Span, unknowns


def corrected_gap_checks(
    problem: Problem, model: Coefficients, check: GapCheck, tol: float, precision: Precision
) -> Iterator[GapCheck]:
    """Yield `check` with corrected float64 bounds, while a correction may still prove `tol`."""
    if not (isinstance(model, Spectral) and _can_correct(problem)):
        return
    tuning, near = problem.tuning, replace(problem, design=check.design)
    shifted, gradient, primal = model, check.gradient, None
    for share in tuning.correction_shares:
        gap = 1 - check.dual / check.primal
        if share * gap + 2 * gap**2 > tol:
            return
        if (found := _correction(near, model, shifted, gradient, precision)) is None:
            return
        shifted = shifted.joined(found)
        primal, seen = primal or true_objective(problem, model), check_gap(near, shifted)
        check, gradient = replace(check, primal=primal, dual=seen.dual), seen.gradient
        yield check


def _can_correct(problem: Problem) -> bool:
    space, regulariser = problem.design.space, problem.regulariser
    if space.linear or space.split or problem.smoothed or not problem.gap_is_exact:
        return False
    return isinstance(regulariser, Penalty) and regulariser.nuclear


def _correction(
    problem: Problem, model: Spectral, shifted: Spectral, gradient: Gradient, precision: Precision
) -> Spectral | None:
    """The Newton step from `shifted`."""
    design, tuning, alpha = problem.design, problem.tuning, problem.regulariser.alpha
    excess = abs(gradient.spectral_norm() - alpha)
    whole = gradient.whole if isinstance(gradient, KrylovGradient) else gradient
    assert isinstance(whole, FullGradient)
    # Eigenvalues just under alpha are constrained too, or the step would lift them over it.
    leading = whole.leading(alpha - tuning.correction_band * excess)
    leading = leading.strongest(model.ranks + tuning.correction_more)
    count = int(unknowns(leading).sum())
    cost = hessian_cost(problem, count)
    if not count or cost > tuning.correction_passes * pass_cost(design, len(model.values)):
        return None
    span = Span.of(leading)
    [hessian] = pair_hessians(problem, shifted, span.features, precision)
    hessian = span.by_entries(hessian, precision)
    # Where the model has weight, an eigenvalue under alpha loosens the bound too.
    overlaps = (leading.vectors @ model.vectors.T) ** 2
    weights = (overlaps * (leading.outputs[:, None] == model.outputs)) @ model.values
    own, wanted = np.flatnonzero(span.diagonal), np.zeros(len(hessian))
    pulled = leading.values - tuning.correction_pull * weights * hessian[own, own]
    wanted[own] = np.clip(pulled, -alpha, alpha) - leading.values
    try:
        factor = cho_factor(hessian.T, overwrite_a=True, check_finite=False)
        step = cho_solve(factor, wanted, check_finite=False)
    except LinAlgError:
        return None
    return span.spectral(step) if np.isfinite(step).all() else None
