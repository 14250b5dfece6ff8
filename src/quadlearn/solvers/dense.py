"""The algorithm for the Euclidean norms, which are smooth: preconditioned L-BFGS on every entry."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.linalg import LinAlgError

from quadlearn.design.design import Batch
from quadlearn.design.features import Space
from quadlearn.linalg.arrays import Array, Floats, Precision, cast
from quadlearn.linalg.gram import thinned, weighted_grams
from quadlearn.linalg.tensor import pack, triangle, unpack
from quadlearn.model.coefficients import Dense
from quadlearn.problem.gap import Coefficients, Problem
from quadlearn.problem.losses import Softmax
from quadlearn.solvers.curvature import (
    MOST_UNKNOWNS,
    PairFeatures,
    block_moments,
    hessian_cost,
    joint_hessian,
    mean_moments,
    pass_cost,
    ridged_cholesky,
    row_curvature,
    solve_blocks,
)
from quadlearn.solvers.driver import Round, Step
from quadlearn.solvers.lbfgs import Descent, Effort, minimise

# A Hessian serves for this many steps, and for one more for each pass that it cost.
_LEAST_RUN = 16


class _Coordinates(Protocol):
    """A linear change of variables in which a model of the Hessian is the identity."""

    @property
    def size(self) -> int: ...

    def to_coefficients(self, point: Floats) -> Floats: ...

    def from_coefficients(self, gradient: Floats) -> Floats: ...


class Smooth:
    """Uses the most exact Hessian that the passes made so far have paid for."""

    def __init__(self) -> None:
        self.credit = 0.0

    def step(self, problem: Problem, model: Coefficients, state: Round) -> Step:
        assert isinstance(model, Dense)
        design, precision = problem.design, state.precision
        width = 1 if model.space.linear else model.space.dimension
        each_pass = pass_cost(design, design.n_outputs * width)
        reduction = max(0.03, min(0.3 * (state.tol / max(state.gap, 1e-300)) ** 0.5, 0.5))
        steps = min(8 + 6 * state.number, 200)
        for _ in range(steps):
            coordinates, cost = self._coordinates(problem, model, precision)
            run = steps if cost is None else min(steps, _LEAST_RUN + int(cost / each_pass))
            model, descent = _descend(
                problem, model, coordinates, Effort(reduction, run, precision)
            )
            self.credit += descent.evaluations * each_pass
            steps -= run
            if steps <= 0 or descent.stalled or descent.reduction <= reduction:
                break
        return Step(model, descent.stalled)

    def _coordinates(
        self, problem: Problem, model: Dense, precision: Precision
    ) -> tuple[_Coordinates, float | None]:
        """New coordinates, and their cost if they come from the Hessian itself."""
        design = problem.design
        n_outputs, each = design.n_outputs, design.space.n_entries
        joint, separate = n_outputs * each, _sample_size(each, design.n_rows)
        options = [(False, each, float(n_outputs * each**2 * (separate + 3 * each)))]
        if isinstance(problem.loss, Softmax):
            options.insert(0, (True, joint, hessian_cost(design, joint)))
        for coupled, size, cost in options:
            if size <= MOST_UNKNOWNS and cost <= self.credit and not design.wide:
                self.credit -= cost / 2
                try:
                    return _Newton.build(problem, model, precision, coupled), cost
                except LinAlgError:
                    break
        return _Kronecker.build(problem, precision), None


def _descend(
    problem: Problem, model: Dense, coordinates: _Coordinates, effort: Effort
) -> tuple[Dense, Descent]:
    space, precision = model.space, effort.precision
    stretch, sums_to_zero = space.frobenius_scale**-2, isinstance(problem.loss, Softmax)

    def centre(array: Floats) -> Floats:
        # Adding one matrix to every class changes no probability, so the optimum sums to zero.
        return space.restrict(array - array.mean(axis=0) if sums_to_zero else array)

    def objective(point: Floats) -> tuple[float, Floats]:
        array = centre(model.array + coordinates.to_coefficients(point))

        def term(batch: Batch) -> tuple[float, Floats]:
            value, residuals = problem.smooth_loss(batch.rows.scores(array), batch)
            return value, batch.rows.adjoint(residuals * batch.weights)

        loss, gradient = problem.design.reduce(term, precision)
        penalty, slope = problem.regulariser.smooth(stretch * float(np.vdot(array, array)) / 2)
        gradient += slope * stretch * array
        return loss + penalty, coordinates.from_coefficients(centre(gradient)).astype(precision)

    descent = minimise(objective, coordinates.size, effort)
    return Dense(centre(model.array + coordinates.to_coefficients(descent.point)), space), descent


def _sample_size(entries: int, n_rows: int) -> int:
    return min(20 * entries, n_rows)


@dataclass(frozen=True)
class _Kronecker:
    """`2 h L (x) L + alpha I`, nearly the Hessian for Gaussian rows; `h L + alpha I` if linear."""

    bases: Floats | None  # (K, p, p); None for a wide design
    scale: Floats  # (K, *space.shape)

    @classmethod
    def build(cls, problem: Problem, precision: Precision) -> "_Kronecker":
        design = problem.design

        def term(batch: Batch) -> tuple[Array, Array]:
            return block_moments(design, batch.rows.envelope(), row_curvature(problem, batch))

        totals, sums = design.reduce(term, precision)
        moments = mean_moments(totals, sums)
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
    """The Hessian itself: of each output, or of all at once."""

    factors: list[Floats]  # upper Cholesky factors
    space: Space
    n_outputs: int

    @classmethod
    def build(
        cls, problem: Problem, model: Dense, precision: Precision, coupled: bool
    ) -> "_Newton":
        design, space = problem.design, problem.design.space
        n_outputs, each, identity = design.n_outputs, space.n_entries, np.eye(space.dimension)
        entries = np.arange(each)
        first, second, lengths = (
            (entries, entries, np.ones(each)) if space.linear else triangle(space.dimension)
        )
        share = _sample_size(each, design.n_rows) / design.n_rows
        own = [slice(k * each, (k + 1) * each) for k in range(n_outputs)]
        joint = PairFeatures(identity, np.tile(first, n_outputs), np.tile(second, n_outputs), own)

        def term(batch: Batch) -> tuple[Array, ...]:
            _, residuals = problem.smooth_loss(model.scores(batch.rows), batch)
            sizes = cast(batch.samples.sizes, precision)
            if coupled:
                return joint.hessians(problem, batch, residuals, sizes)
            features = batch.rows.project(identity).cross_forms(first, second)
            curvature = problem.loss.curvature(residuals, batch.targets)
            curvature *= problem.curvature_weights(batch)
            kept = thinned(curvature, share * features.shape[1], sizes)
            return tuple(weighted_grams(features.T, kept))

        hessians = design.reduce(term, precision)
        if coupled:
            hessians = (joint_hessian(hessians, n_outputs),)
            lengths = np.tile(lengths, n_outputs)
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
