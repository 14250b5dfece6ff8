"""The Gauss-Newton Hessian by the factors, as a change of coordinates.

It sees each row's own curvature, so it copes with outliers that defeat the Kronecker model. Its
side is the number of entries in the factors, so it suits narrow tables only.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from quadlearn.linalg.arrays import Array, Floats, Precision, like
from quadlearn.problem.coefficients import Spectral
from quadlearn.problem.design import Batch
from quadlearn.problem.gap import Problem
from quadlearn.solvers.curvature import RIDGE, PairFeatures, joint_hessian, output_sizes


@dataclass(frozen=True)
class GaussNewton:
    """Coordinates in which that Hessian is the identity."""

    factor: Floats  # upper Cholesky factor
    shape: tuple[int, ...]
    precision: Precision

    @classmethod
    def build(cls, problem: Problem, model: Spectral, precision: Precision) -> "GaussNewton":
        """Raises `LinAlgError` if rounding leaves the Hessian indefinite."""
        rank, p = model.vectors.shape
        direction, axis = np.divmod(np.arange(rank * p), p)
        own = [slice(rows.start * p, rows.stop * p) for rows in model.slices]
        features = PairFeatures(np.r_[model.vectors, np.eye(p)], direction, rank + axis, own)
        combine = model.spread(model.values)

        def term(batch: Batch) -> tuple[Array, ...]:
            forms = batch.rows.project(model.vectors).forms()
            _, residuals = problem.smooth_loss(like(combine, forms) @ forms, batch)
            return features.hessians(problem, batch, residuals, output_sizes(model, forms))

        hessian = joint_hessian(problem.design.reduce(term, precision), model.n_outputs)
        slopes = (2 * np.sign(model.values) * np.sqrt(np.abs(model.values)))[direction]
        hessian *= np.outer(slopes, slopes)
        diagonal = np.diag_indices_from(hessian)
        hessian[diagonal] *= 1 + RIDGE[precision]
        hessian[diagonal] += 2 * problem.regulariser.alpha
        return cls(cholesky(hessian, check_finite=False), (rank, p), precision)

    def to_factors(self, coordinates: Floats) -> Floats:
        change: Floats = solve_triangular(self.factor, coordinates, check_finite=False)
        return change.reshape(self.shape)

    def from_factors(self, gradient: Floats) -> Floats:
        rotated: Floats = solve_triangular(self.factor, gradient.ravel(), "T", check_finite=False)
        return rotated.astype(self.precision)
