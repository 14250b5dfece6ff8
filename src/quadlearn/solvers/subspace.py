"""Newton steps on `A_k = Q_k' M_k Q_k`, with the span `Q_k` of each output's directions fixed.

The gap is of first order in the gradient's error inside that span, but of second order in its
error outside. Solving the small problem in `M` therefore proves a gap with about half the passes.
It also settles weak directions, which factors move slowly.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from quadlearn.design.design import Batch
from quadlearn.linalg.arrays import (
    Array,
    Floats,
    Integers,
    Precision,
    like,
    take_rows,
)
from quadlearn.linalg.tensor import triangle
from quadlearn.model.coefficients import Spectral
from quadlearn.problem.gap import Problem
from quadlearn.solvers.curvature import RIDGE, PairFeatures, joint_hessian, output_sizes

_BACKTRACKS = 8
_CHORD_STEPS = 4


def unknowns(model: Spectral) -> Integers:
    """The number of entries in each output's `M`."""
    return model.ranks * (model.ranks + 1) // 2


@dataclass(frozen=True)
class Polish:
    """How far to go."""

    precision: Precision
    slack: float
    """The objective may rise by this much, which is rounding error or the effect of a cutoff."""
    error: float
    """An entry of the gradient under this share of alpha is small enough."""
    budget: float
    """The work that a more exact Hessian is worth."""


def newton_in_span(problem: Problem, model: Spectral, polish: Polish) -> tuple[Spectral, int]:
    """A better model in the same span, and the number of passes made."""
    precision, slack = polish.precision, polish.slack
    span = _Span.of(model)
    entries = np.where(span.diagonal, model.values[span.first], 0.0)
    value, gradient, hessian = _evaluate(
        problem, span, entries, precision, hessian_budget=polish.budget
    )
    hessian += _penalty_hessian(problem, span)
    hessian[np.diag_indices_from(hessian)] *= 1 + RIDGE[precision]
    passes = 1
    try:
        for step, free, factor in _trial_steps(problem, span, entries, gradient, hessian):  # noqa: B007
            new_value, new_gradient, _ = _evaluate(problem, span, entries + step, precision)
            passes += 1
            if new_value <= value + slack:
                break
        else:
            return model, passes
    except LinAlgError:
        return model, passes
    entries = entries + step
    first, last = (np.linalg.norm(g[free]) for g in (gradient, new_gradient))
    # While the Hessian stays good, further steps reuse its factorisation and cost one pass each.
    for _ in range(_CHORD_STEPS if last < first / 2 else 0):
        if np.abs(new_gradient[free]).max(initial=0) <= polish.error * problem.regulariser.alpha:
            break
        trial = entries.copy()
        trial[free] -= cho_solve(factor, new_gradient[free], check_finite=False)
        trial_value, new_gradient, _ = _evaluate(problem, span, trial, precision)
        passes += 1
        if not trial_value <= new_value + slack:
            break
        entries, new_value, last = trial, trial_value, np.linalg.norm(new_gradient[free])
    return span.spectral(entries).canonical(problem.design.space), passes


@dataclass(frozen=True)
class _Span:
    """The upper triangles of all the `M_k`, as one vector of entries."""

    model: Spectral
    first: Integers
    second: Integers
    own: list[slice]

    @classmethod
    def of(cls, model: Spectral) -> "_Span":
        pairs = [np.add(triangle(own.stop - own.start)[:2], own.start) for own in model.slices]
        ends = pairwise([0, *np.cumsum(unknowns(model)).tolist()])
        first, second = np.concatenate(pairs, axis=1)
        return cls(model, first, second, [slice(*pair) for pair in ends])

    @property
    def diagonal(self) -> Array:
        return self.first == self.second

    @property
    def copies(self) -> Floats:
        """How often each entry stands in its matrix."""
        return np.where(self.diagonal, 1.0, 2.0)

    def eigen(self, entries: Floats) -> tuple[Floats, Floats]:
        """Eigenvalues (R,) and block-diagonal eigenvectors (R, R) of the matrices."""
        rank = len(self.model.values)
        values, matrix = np.empty(rank), np.zeros((rank, rank))
        matrix[self.second, self.first] = entries
        for own in self.model.slices:
            values[own], matrix[own, own] = np.linalg.eigh(matrix[own, own])
        return values, matrix

    def spectral(self, entries: Floats) -> Spectral:
        values, rotation = self.eigen(entries)
        model = self.model
        return Spectral(rotation.T @ model.vectors, values, model.outputs, model.n_outputs)


def _evaluate(
    problem: Problem,
    span: _Span,
    entries: Floats,
    precision: Precision,
    hessian_budget: float | None = None,
) -> tuple[float, Floats, Floats]:
    """The objective, its gradient by the entries, and the loss's Hessian if asked."""
    with_hessian = hessian_budget is not None
    # The Hessian is taken where the matrices are diagonal, so one projection serves both.
    diagonal = span.model.values, np.eye(len(span.model.values))
    values, rotation = diagonal if with_hessian else span.eigen(entries)
    model = span.model
    vectors, combine = rotation.T @ model.vectors, model.spread(values)
    features = PairFeatures(vectors, span.first, span.second, span.own, hessian_budget or 0.0)

    def term(batch: Batch) -> tuple[float, Array, tuple[Array, ...]]:
        projection = batch.rows.project(vectors)
        forms = projection.forms()
        value, residuals = problem.smooth_loss(like(combine, forms) @ forms, batch)
        weights = take_rows(problem.dual_point(residuals, batch) * batch.weights, model.outputs)
        hessians: tuple[Array, ...] = ()
        if with_hessian:
            hessians = features.hessians(problem, batch, residuals, output_sizes(model, forms))
        return value, projection.adjoint_times(weights), hessians

    value, images, hessians = problem.design.reduce(term, precision)
    penalty, slope = problem.regulariser.smooth(float(np.abs(values).sum()))
    gradient = rotation @ (images @ model.vectors.T + slope * np.sign(values)[:, None] * rotation.T)
    hessian: Floats = np.empty((0, 0))
    if with_hessian:
        hessian = joint_hessian(hessians, model.n_outputs)
        hessian *= np.outer(span.copies, span.copies)
    return value + penalty, gradient[span.first, span.second] * span.copies, hessian


def _penalty_hessian(problem: Problem, span: _Span) -> Floats:
    """The nuclear norm bends only between directions of opposite sign; a constraint bends too."""
    norm, values = span.model.norm(), span.model.values
    slope = problem.regulariser.smooth(norm)[1]
    bend = (problem.regulariser.smooth(norm * (1 + 1e-6))[1] - slope) / (norm * 1e-6)
    left, right = values[span.first], values[span.second]
    signs = np.sign(left) * span.diagonal
    opposite = np.where(left * right < 0, 4 * slope / (np.abs(left) + np.abs(right)), 0.0)
    return np.asarray(np.diag(opposite) + bend * np.outer(signs, signs))


def _trial_steps(
    problem: Problem, span: _Span, entries: Floats, gradient: Floats, hessian: Floats
) -> Iterator[tuple[Floats, Array, Any]]:
    """Steps to try in turn, each with the entries that it solved for and their factorisation.

    The nuclear norm has a kink where a direction's sign would flip. The first step empties such
    directions. The rest slow them with the curvature of a quadratic that lies above the kink.
    """
    values = span.model.values
    flipping = np.zeros(len(values), bool)
    for _ in range(4):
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
            yield step, free, factor
        slope = problem.regulariser.smooth(span.model.norm())[1]
        sizes = np.abs(values[span.first]) + np.abs(values[span.second])
        slowed = hessian + np.diag(~free * 2 * slope * span.copies / sizes)
        free, factor = np.ones_like(free), cho_factor(slowed, check_finite=False)
        step = -cho_solve(factor, gradient, check_finite=False)
    for power in range(_BACKTRACKS):
        yield step * 0.3**power, free, factor
