"""The subspace Newton step: on `M_k` in `A_k = Q_k' M_k Q_k`, with the directions `Q_k` fixed.

The gap is of first order in the gradient's error inside that span, but of second order in its
error outside. Solving the small problem in `M` therefore proves a gap with about half the passes.
It also settles weak directions, which factors move slowly.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from quadlearn.linalg.arrays import Array, Floats, Integers, Precision
from quadlearn.linalg.tensor import triangle
from quadlearn.model.coefficients import Spectral
from quadlearn.optim.problem.passes.gradients import direction_gradient
from quadlearn.optim.problem.passes.hessians import PairFeatures, joint_hessian
from quadlearn.optim.problem.passes.values import smooth_objectives
from quadlearn.optim.problem.problem import Problem
from quadlearn.optim.solvers.hessians import RIDGE

_BACKTRACKS = 8


def unknowns(model: Spectral) -> Integers:
    """The number of entries in each output's `M`."""
    return model.ranks * (model.ranks + 1) // 2


def subspace_newton_step(
    problem: Problem, model: Spectral, precision: Precision, slack: float
) -> tuple[Spectral, int]:
    """A better model in the same span, and the number of passes made.

    The objective may rise by `slack`, which is rounding error or the effect of a cutoff.
    """
    span = Span.of(model)
    at = direction_gradient(problem, model, precision, span.features)
    penalty, slope = problem.regulariser.smooth(model.norm())
    gradient = at.gradient @ model.vectors.T + np.diag(slope * np.sign(model.values))
    gradient = gradient[span.first, span.second] * span.copies
    hessian = span.by_entries(joint_hessian(at.hessians, model.n_outputs), precision)
    hessian += _penalty_hessian(problem, span)
    entries, passes = np.where(span.diagonal, model.values[span.first], 0.0), 1
    with suppress(LinAlgError):
        for step in _trial_steps(problem, span, entries, gradient, hessian):
            trial, passes = span.spectral(entries + step), passes + 1
            value = smooth_objectives(problem, trial, [trial.values], precision)[0]
            if value <= at.loss + penalty + slack:
                return trial.canonical(problem.design.space), passes
    return model, passes


@dataclass(frozen=True)
class Span:
    """The upper triangles of all the `M_k`, as one vector of entries."""

    model: Spectral
    first: Integers
    second: Integers
    own: list[slice]

    @classmethod
    def of(cls, model: Spectral) -> "Span":
        pairs = [np.add(triangle(own.stop - own.start)[:2], own.start) for own in model.slices]
        ends = pairwise([0, *np.cumsum(unknowns(model)).tolist()])
        first, second = np.concatenate(pairs, axis=1)
        return cls(model, first, second, [slice(*pair) for pair in ends])

    @property
    def diagonal(self) -> Array:
        return np.asarray(self.first == self.second)

    @property
    def copies(self) -> Floats:
        """How often each entry stands in its matrix."""
        return np.where(self.diagonal, 1.0, 2.0)

    @property
    def features(self) -> PairFeatures:
        """The features whose coefficients are the entries."""
        return PairFeatures(self.model.vectors, self.first, self.second, self.own)

    def by_entries(self, hessian: Floats, precision: Precision) -> Floats:
        """Rescale the Hessian by `features` in place, and add a ridge."""
        hessian *= self.copies
        hessian *= self.copies[:, None]
        hessian[np.diag_indices_from(hessian)] *= 1 + RIDGE[precision]
        return hessian

    def spectral(self, entries: Floats) -> Spectral:
        """The model whose matrices have these entries."""
        rank = len(self.model.values)
        values, matrix = np.empty(rank), np.zeros((rank, rank))
        matrix[self.second, self.first] = entries
        for own in self.model.slices:
            values[own], matrix[own, own] = np.linalg.eigh(matrix[own, own])
        return replace(self.model, vectors=matrix.T @ self.model.vectors, values=values)


def _penalty_hessian(problem: Problem, span: Span) -> Floats:
    """The nuclear norm's curvature between directions of opposite sign, plus a constraint's."""
    norm, values = span.model.norm(), span.model.values
    slope = problem.regulariser.smooth(norm)[1]
    curvature = (problem.regulariser.smooth(norm * (1 + 1e-6))[1] - slope) / (norm * 1e-6)
    left, right = values[span.first], values[span.second]
    signs = np.sign(left) * span.diagonal
    opposite = np.where(left * right < 0, 4 * slope / (np.abs(left) + np.abs(right)), 0.0)
    return np.asarray(np.diag(opposite) + curvature * np.outer(signs, signs))


def _trial_steps(
    problem: Problem, span: Span, entries: Floats, gradient: Floats, hessian: Floats
) -> Iterator[Floats]:
    """Steps to try in turn.

    The nuclear norm has a kink where a direction's sign would flip. The first step zeroes such
    directions. The rest damp them with the curvature of a quadratic that lies above the kink.
    """
    values = span.model.values
    flipping = np.zeros(len(values), bool)
    for _ in range(problem.tuning.flip_solves):
        free = ~(flipping[span.first] | flipping[span.second])
        step = np.where(free, 0.0, -entries)
        factor = cho_factor(hessian[np.ix_(free, free)], check_finite=False)
        step[free] = -cho_solve(factor, (gradient + hessian @ step)[free], check_finite=False)
        flipped = (entries + step)[span.diagonal] * values < 0
        if not flipped.any():
            break
        flipping |= flipped
    if flipping.any():
        if gradient @ step < 0:
            yield step
        slope = problem.regulariser.smooth(span.model.norm())[1]
        sizes = np.abs(values[span.first]) + np.abs(values[span.second])
        slowed = hessian + np.diag(~free * 2 * slope * span.copies / sizes)
        factor = cho_factor(slowed, check_finite=False)
        step = -cho_solve(factor, gradient, check_finite=False)
    for power in range(_BACKTRACKS):
        yield step * 0.3**power
