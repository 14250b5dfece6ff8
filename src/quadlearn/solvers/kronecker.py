"""A Kronecker model of the Hessian by the factors, as a change of coordinates.

For `A = U' diag(signs) U`, the Hessian by `U` is about `4 R (x) L + 2 alpha I`, where `L` is the
curvature-weighted second moment of the rows and `R` that of their projections.
"""

from dataclasses import dataclass

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, Precision, like, namespace, take_rows
from quadlearn.problem.coefficients import Spectral
from quadlearn.problem.design import Batch
from quadlearn.problem.gap import Problem
from quadlearn.solvers.curvature import block_moments, mean_moments, row_curvature


@dataclass(frozen=True)
class Kronecker:
    """Coordinates `W` (R, p) in which the model Hessian is the identity."""

    among_factors: Floats  # (R, R), block diagonal
    among_features: list[tuple[slice, Floats]]  # empty for a wide design
    scale: Floats  # (R, p)

    @classmethod
    def build(cls, problem: Problem, model: Spectral, precision: Precision) -> "Kronecker":
        design = problem.design
        signed = model.vectors * (np.sign(model.values) * np.sqrt(np.abs(model.values)))[:, None]
        # A moment for each output pays only if its eigenvectors cost less than a few passes.
        pooled = design.n_rows * len(signed) < 10 * design.n_outputs * design.space.dimension**2
        members = model.spread(np.ones(len(signed)))

        def term(batch: Batch) -> tuple[Array, tuple[Array, Array]]:
            curvature, envelope = row_curvature(problem, batch), batch.rows.envelope()
            xp, projection = namespace(curvature), envelope.project(signed)
            images = projection.adjoint_times(take_rows(curvature, model.outputs))
            # Rows with long projections bend the objective most, which `L` would not show.
            weights = curvature * xp.sqrt(xp.abs(like(members, curvature) @ projection.forms()))
            if pooled and not design.wide:
                weights = xp.sum(weights, axis=0, keepdims=True)
            return images, block_moments(design, envelope, weights)

        images, sums = design.reduce(term, precision)
        variances, among_features = mean_moments(*sums), []
        if not design.wide:
            variances, bases = np.linalg.eigh(variances)
            groups = model.slices if len(bases) > 1 else [slice(None)]
            among_features = list(zip(groups, bases.astype(precision), strict=True))
        variances = variances[model.outputs] if len(variances) > 1 else variances
        strengths, among_factors = np.empty(len(signed)), np.zeros((len(signed),) * 2, precision)
        for own in model.slices:
            strengths[own], among_factors[own, own] = np.linalg.eigh(signed[own] @ images[own].T)
        hessian = 4 * strengths.clip(0)[:, None] * variances.clip(0) + 2 * problem.regulariser.alpha
        hessian += 1e-14 * hessian.max()
        return cls(among_factors, among_features, (hessian**-0.5).astype(precision))

    def to_factors(self, coordinates: Floats) -> Floats:
        change: Floats = self.among_factors @ (coordinates.reshape(self.scale.shape) * self.scale)
        for own, basis in self.among_features:
            change[own] = change[own] @ basis.T
        return change

    def from_factors(self, gradient: Floats) -> Floats:
        """The transpose of `to_factors`, which carries a gradient into these coordinates."""
        rotated: Floats = self.among_factors.T @ gradient.astype(self.scale.dtype, copy=False)
        for own, basis in self.among_features:
            rotated[own] = rotated[own] @ basis
        rotated *= self.scale
        return rotated.ravel()
