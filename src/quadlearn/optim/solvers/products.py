"""The solver for a GAM whose interactions have the Frobenius penalty.

The features `z` are far from Gaussian, and a product of two from one column is itself a curve, so a
Kronecker preconditioner is poor. L-BFGS uses the joint Hessian of the leading products and curves.
"""

import numpy as np

from quadlearn.linalg.arrays import Floats, Precision
from quadlearn.linalg.eigen import inverse_factor
from quadlearn.linalg.tensor import pack, unpack
from quadlearn.model.coefficients import Coefficients, Dense
from quadlearn.optim.problem.problem import Problem
from quadlearn.optim.solvers.additive import with_curvature
from quadlearn.optim.solvers.dense import descend_entries
from quadlearn.optim.solvers.driver import Round, Step
from quadlearn.optim.solvers.schur import SchurComplement
from quadlearn.optim.solvers.working import with_working_rows


class GAMDenseLBFGS:
    """Keeps its Hessian until a run of L-BFGS fails to shrink the gradient as far as asked."""

    def __init__(self) -> None:
        self.coordinates: _Coordinates | None = None
        self.stale = False

    def step(self, problem: Problem, model: Coefficients, state: Round) -> Step:
        assert isinstance(model, Dense)
        assert problem.additive is not None
        curvature, tuning, design = problem.additive.curvature, problem.tuning, problem.design
        if curvature is None or curvature.products is None or self.stale:
            count = min(
                tuning.hessian_products[design.n_outputs > 1],
                design.n_rows // 2 + 1,
                design.space.n_entries,
            )
            problem, self.coordinates = with_curvature(problem, state.precision, count), None
        assert problem.additive is not None
        active_set = problem.additive.active_set
        if self.coordinates is None or (self.coordinates.active_set != active_set).any():
            self.coordinates = _Coordinates(problem, state.precision)
        first, more = tuning.entry_steps
        steps = min(first + more * state.number, tuning.most_steps)
        stopping = state.stopping_rule(steps, tuning.product_reductions, 0.5)
        model, descent, problem = descend_entries(
            with_working_rows(problem), model, self.coordinates, stopping, self.coordinates.schur
        )
        self.stale = descent.reduction > stopping.reduction and not problem.loss.has_fixed_curvature
        return Step(model, problem.additive, descent.stalled)


class _Coordinates:
    """The leading products, whitened by their Schur complement, then the others, only scaled."""

    def __init__(self, problem: Problem, precision: Precision) -> None:
        additive, space = problem.additive, problem.design.space
        assert additive is not None
        assert additive.curvature is not None
        products = additive.curvature.products
        assert products is not None
        penalty = problem.regulariser.alpha / space.frobenius_scale**2
        self.active_set = additive.active_set
        shared = additive.inverse_factors().mT @ products.crossed
        pairs = zip(products.hessians, shared, strict=True)
        inverses = np.stack([inverse_factor(H - S.T @ S, penalty, np.diag(H)) for H, S in pairs])
        self.inverses = inverses.astype(precision)
        moves = (-additive.inverse_factors() @ shared @ inverses).astype(precision)
        starts = space.n_entries * np.arange(len(moves))
        own = [slice(start, start + len(products.leading)) for start in starts]
        self.schur = SchurComplement(additive.curvature.leading, list(zip(own, moves, strict=True)))
        rest = np.setdiff1d(np.arange(space.n_entries), products.leading, assume_unique=True)
        self.order, self.count = np.r_[products.leading, rest], len(products.leading)
        self.dimension = space.dimension
        self.scale = ((products.diagonals[:, rest] + penalty) ** -0.5).astype(precision)

    @property
    def size(self) -> int:
        return len(self.scale) * len(self.order)

    def to_coefficients(self, point: Floats) -> Floats:
        head, tail = np.split(point.reshape(len(self.scale), -1), [self.count], axis=1)
        entries = np.empty((len(head), len(self.order)))
        head = (self.inverses @ head[:, :, None])[:, :, 0]
        entries[:, self.order] = np.c_[head, tail * self.scale]
        return unpack(entries, self.dimension)

    def from_coefficients(self, gradient: Floats) -> Floats:
        entries = pack(gradient)[:, self.order].astype(self.scale.dtype)
        head, tail = np.split(entries, [self.count], axis=1)
        return np.ravel(np.c_[(head[:, None] @ self.inverses)[:, 0], tail * self.scale])
