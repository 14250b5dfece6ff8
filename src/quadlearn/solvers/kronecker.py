"""A Kronecker model of the Hessian by the factors, as a change of coordinates.

For `A = U' diag(signs) U`, the Hessian by `U` is about `4 R (x) L + 2 alpha I`, where `L` is the
curvature-weighted second moment of the rows and `R` that of their projections.
"""

from dataclasses import dataclass

import numpy as np

from quadlearn.design.design import Batch
from quadlearn.linalg.arrays import Array, Floats, Precision, namespace, take_rows
from quadlearn.linalg.threads import side_by_side
from quadlearn.model.coefficients import Spectral
from quadlearn.problem.gap import Problem
from quadlearn.solvers.curvature import (
    block_moments,
    mean_moments,
    output_sizes,
    pass_cost,
    row_curvature,
)

# Diagonalising a p x p matrix takes as long as this many times p^3 operations of a product.
_EIGENVECTOR_COST = 30


@dataclass(frozen=True)
class Kronecker:
    """Coordinates `W` (R, p) in which the model Hessian is the identity."""

    among_factors: Floats  # (R, R), block diagonal
    among_features: list[tuple[slice, Floats]]  # empty for a wide design
    scale: Floats  # (R, p)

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


class KroneckerBuilder:
    """Builds the coordinates for each run of one fit.

    Each output's own `L` needs fewer passes than one for all. Where their eigenvectors are dear,
    they wait until the passes have cost more, and then serve for several runs.
    """

    def __init__(self) -> None:
        self.credit = 0.0
        self._own: tuple[Floats, Floats] | None = None

    def build(self, problem: Problem, model: Spectral, precision: Precision) -> Kronecker:
        design = problem.design
        signed = model.vectors * (np.sign(model.values) * np.sqrt(np.abs(model.values)))[:, None]
        cost = _EIGENVECTOR_COST * design.n_outputs * design.space.dimension**3
        renew = design.wide or design.n_outputs == 1 or cost < pass_cost(design, len(signed))
        if not renew and self.credit > cost * (1 if self._own is None else 8):
            renew, self.credit = True, 0.0
        reuse = None if renew else self._own

        def term(batch: Batch) -> tuple[Array, tuple[Array, ...]]:
            curvature, envelope = row_curvature(problem, batch), batch.rows.envelope()
            xp, projection = namespace(curvature), envelope.project(signed)
            images = projection.adjoint_times(take_rows(curvature, model.outputs))
            if reuse is not None:
                return images, ()
            # Rows with long projections bend the objective most, which `L` would not show.
            weights = curvature * xp.sqrt(output_sizes(model, projection.forms()))
            weights = weights if renew else xp.sum(weights, axis=0, keepdims=True)
            return images, block_moments(design, envelope, weights)

        images, sums = design.reduce(term, precision)
        if design.wide:
            variances, among_features = mean_moments(*sums), []
        else:
            variances, bases = reuse or _eigenpairs(mean_moments(*sums))
            self._own = (variances, bases) if renew else self._own
            groups = model.slices if len(bases) > 1 else [slice(None)]
            among_features = list(zip(groups, bases.astype(precision), strict=True))
        variances = variances[model.outputs] if len(variances) > 1 else variances
        strengths, among_factors = np.empty(len(signed)), np.zeros((len(signed),) * 2, precision)
        for own in model.slices:
            strengths[own], among_factors[own, own] = np.linalg.eigh(signed[own] @ images[own].T)
        hessian = 4 * strengths.clip(0)[:, None] * variances.clip(0) + 2 * problem.regulariser.alpha
        hessian += 1e-14 * hessian.max()
        return Kronecker(among_factors, among_features, (hessian**-0.5).astype(precision))


def _eigenpairs(matrices: Floats) -> tuple[Floats, Floats]:
    values, vectors = zip(*side_by_side(np.linalg.eigh, list(matrices)), strict=True)
    return np.array(values), np.array(vectors)
