"""The solver for the Frobenius and ridge penalties: preconditioned L-BFGS on every coefficient."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.linalg import LinAlgError

from quadlearn.linalg.arrays import Floats, Precision
from quadlearn.linalg.tensor import pack, triangle, unpack
from quadlearn.model.coefficients import Coefficients, Dense
from quadlearn.model.features import Space
from quadlearn.optim.problem.losses.logistic import Softmax
from quadlearn.optim.problem.passes.curvature import row_moments
from quadlearn.optim.problem.passes.gradients import entry_gradient
from quadlearn.optim.problem.passes.hessians import PairFeatures, output_hessians
from quadlearn.optim.problem.problem import Problem
from quadlearn.optim.solvers.driver import Round, Step
from quadlearn.optim.solvers.hessians import MOST_UNKNOWNS, pass_cost, ridged_cholesky, solve_blocks
from quadlearn.optim.solvers.lbfgs import Descent, StoppingRule
from quadlearn.optim.solvers.working import (
    minimise_on_working_rows,
    on_working_rows,
    with_working_rows,
)


class EntryCoordinates(Protocol):
    """A linear change of variables in which an approximate Hessian is the identity."""

    @property
    def size(self) -> int: ...

    def to_coefficients(self, point: Floats) -> Floats: ...

    def from_coefficients(self, gradient: Floats) -> Floats: ...


class DenseLBFGS:
    """Preconditions with a Kronecker approximation until `flop_budget` covers the true Hessian."""

    def __init__(self) -> None:
        self.flop_budget = 0.0

    def step(self, problem: Problem, model: Coefficients, state: Round) -> Step:
        assert isinstance(model, Dense)
        problem = with_working_rows(problem, state.precision)
        design, tuning = problem.design, problem.tuning
        width = 1 if model.space.linear else model.space.dimension
        each_pass = pass_cost(design, design.n_outputs * width)
        first, more = tuning.entry_steps
        steps = min(first + more * state.number, tuning.most_steps)
        stopping = state.stopping_rule(steps, tuning.entry_reductions, power=0.5)
        for _ in range(steps):
            coordinates, cost = self._coordinates(on_working_rows(problem), model, state.precision)
            # A Hessian is kept for one more iteration for each pass over the rows that it cost.
            run = min(steps, tuning.entry_hessian_steps + int(cost / each_pass)) if cost else steps
            model, descent = descend_entries(
                problem, model, coordinates, replace(stopping, steps=run)
            )
            self.flop_budget += descent.evaluations * each_pass
            steps -= run
            if steps <= 0 or descent.stalled or descent.reduction <= stopping.reduction:
                break
        return Step(model, descent.stalled)

    def _coordinates(
        self, problem: Problem, model: Dense, precision: Precision
    ) -> tuple[EntryCoordinates, float]:
        """A new preconditioner, and its cost in flops if it is the true Hessian (otherwise 0)."""
        design, tuning, each = problem.design, problem.tuning, problem.design.space.n_entries
        rows = min(tuning.rows_per_unknown * each, design.n_rows)
        cost = design.n_outputs * each**2 * (rows + 3 * each)
        if (
            each <= MOST_UNKNOWNS
            and cost <= tuning.entry_hessian_share * self.flop_budget
            and not design.wide
        ):
            self.flop_budget -= cost / 2
            with suppress(LinAlgError):
                return _Newton.build(problem, model, precision), cost
        return _Kronecker.build(problem, precision), 0


def descend_entries(
    problem: Problem,
    model: Dense,
    coordinates: EntryCoordinates,
    stopping: StoppingRule,
) -> tuple[Dense, Descent]:
    """Run L-BFGS once."""
    space, precision = model.space, stopping.precision
    stretch, sums_to_zero = space.frobenius_scale**-2, isinstance(problem.loss, Softmax)

    def centre(array: Floats) -> Floats:
        # Adding one matrix to every class changes no probability, so the optimum sums to zero.
        return space.restrict(array - array.mean(axis=0) if sums_to_zero else array)

    def objective(problem: Problem, point: Floats) -> tuple[float, Floats]:
        array = centre(model.array + coordinates.to_coefficients(point))
        at = entry_gradient(problem, Dense(array, space), precision)
        penalty, slope = problem.regulariser.smooth(stretch * float(np.vdot(array, array)) / 2)
        gradient = at.gradient + slope * stretch * array
        gradient = coordinates.from_coefficients(centre(gradient)).astype(precision)
        return at.loss + penalty, gradient

    descent = minimise_on_working_rows(problem, objective, coordinates.size, stopping)
    array = centre(model.array + coordinates.to_coefficients(descent.point))
    return Dense(array, space), descent


@dataclass(frozen=True)
class _Kronecker:
    """`2 h L (x) L + alpha I`, nearly the Hessian for Gaussian rows; `h L + alpha I` if linear."""

    bases: Floats | None  # (K, p, p); None for a wide design
    scale: Floats  # (K, *space.shape)

    @classmethod
    def build(cls, problem: Problem, precision: Precision) -> "_Kronecker":
        design = problem.design
        totals, moments = row_moments(problem, precision)
        variances, bases = (moments, None) if design.wide else np.linalg.eigh(moments)
        hessian = totals[:, None] * variances.clip(0)
        if not design.space.linear:
            hessian = 2 * hessian[:, :, None] * variances.clip(0)[:, None, :]
        hessian += problem.regulariser.alpha + 1e-15 * hessian.max()
        return cls(bases, hessian**-0.5)

    @property
    def size(self) -> int:
        return self.scale.size

    def to_coefficients(self, point: Floats) -> Floats:
        scaled = point.reshape(self.scale.shape) * self.scale
        return scaled if self.bases is None else _rotate(scaled, self.bases)

    def from_coefficients(self, gradient: Floats) -> Floats:
        rotated = gradient if self.bases is None else _rotate(gradient, self.bases.mT)
        return np.ravel(rotated * self.scale)


def _rotate(array: Floats, bases: Floats) -> Floats:
    if array.ndim == 2:
        return np.asarray(bases @ array[:, :, None])[:, :, 0]
    rotated: Floats = bases @ array @ bases.mT
    return (rotated + rotated.mT) / 2


@dataclass(frozen=True)
class _Newton:
    """Coordinates from the Cholesky factor of each output's own Hessian."""

    factors: list[Floats]  # upper Cholesky factors
    space: Space
    n_outputs: int

    @classmethod
    def build(cls, problem: Problem, model: Dense, precision: Precision) -> "_Newton":
        design, space = problem.design, problem.design.space
        n_outputs, each, identity = design.n_outputs, space.n_entries, np.eye(space.dimension)
        entries = np.arange(each)
        first, second, lengths = (
            (entries, entries, np.ones(each)) if space.linear else triangle(space.dimension)
        )
        hessians = output_hessians(
            problem, model, PairFeatures(identity, first, second, []), precision
        )
        penalty = problem.regulariser.alpha / space.frobenius_scale**2
        factors = [ridged_cholesky(hessian, lengths, penalty, precision) for hessian in hessians]
        return cls(factors, space, n_outputs)

    @property
    def size(self) -> int:
        return self.n_outputs * self.space.n_entries

    def to_coefficients(self, point: Floats) -> Floats:
        entries = solve_blocks(self.factors, point, "N").reshape(self.n_outputs, -1)
        return entries if self.space.linear else unpack(entries, self.space.dimension)

    def from_coefficients(self, gradient: Floats) -> Floats:
        return solve_blocks(self.factors, gradient if self.space.linear else pack(gradient), "T")
