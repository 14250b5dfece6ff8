"""The Frobenius norm beside an additive block: L-BFGS with the Hessian of the largest products.

A curved model's coordinates are far from Gaussian, and a product of two of one column is itself a
curve. The Kronecker model knows neither. So the leading products and axes get their joint Hessian.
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
    """The Hessian is renewed after a descent that it did not serve."""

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
        if (
            self.coordinates is None
            or (self.coordinates.active_set != problem.additive.active_set).any()
        ):
            self.coordinates = _Coordinates(problem, state.precision)
        first, more = tuning.entry_steps
        stopping = state.stopping_rule(
            min(first + more * state.number, tuning.most_steps), tuning.product_reductions, 0.5
        )
        model, descent, problem = descend_entries(
            with_working_rows(problem), model, self.coordinates, stopping, self.coordinates.schur
        )
        self.stale = descent.reduction > stopping.reduction and not problem.loss.has_fixed_curvature
        return Step(model, problem.additive, descent.stalled)


class _Coordinates:
    """The leading entries come first, whitened by the Hessian that the curves leave them."""

    def __init__(self, problem: Problem, precision: Precision) -> None:
        additive, space = problem.additive, problem.design.space
        assert additive is not None
        assert additive.curvature is not None
        products = additive.curvature.products
        assert products is not None
        penalty = problem.regulariser.alpha / space.frobenius_scale**2
        self.active_set, shared = (
            additive.active_set,
            additive.inverse_factors().mT @ products.crossed,
        )
        pairs = zip(products.hessians, shared, strict=True)
        inverses = np.stack([inverse_factor(H - S.T @ S, penalty, np.diag(H)) for H, S in pairs])
        self.inverses = inverses.astype(precision)
        moves = (-additive.inverse_factors() @ shared @ inverses).astype(precision)
        starts = space.n_entries * np.arange(len(moves))
        own = [slice(start, start + len(products.leading)) for start in starts]
        self.schur = SchurComplement(additive.curvature.leading, list(zip(own, moves, strict=True)))
        rest = np.setdiff1d(np.arange(space.n_entries), products.leading, assume_unique=True)
        self.order, self.count, self.dimension = (
            np.r_[products.leading, rest],
            len(products.leading),
            space.dimension,
        )
        self.scale = ((products.diagonals[:, rest] + penalty) ** -0.5).astype(precision)

    @property
    def size(self) -> int:
        return len(self.scale) * len(self.order)

    def to_coefficients(self, point: Floats) -> Floats:
        head, tail = np.split(point.reshape(len(self.scale), -1), [self.count], axis=1)
        entries = np.empty((len(head), len(self.order)))
        entries[:, self.order] = np.c_[
            (self.inverses @ head[:, :, None])[:, :, 0], tail * self.scale
        ]
        return unpack(entries, self.dimension)

    def from_coefficients(self, gradient: Floats) -> Floats:
        head, tail = np.split(
            pack(gradient)[:, self.order].astype(self.scale.dtype), [self.count], axis=1
        )
        return np.ravel(np.c_[(head[:, None] @ self.inverses)[:, 0], tail * self.scale])
