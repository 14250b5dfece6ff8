"""A preconditioner for L-BFGS on the low-rank factors, from their Gauss-Newton Hessian.

It uses each row's own curvature, so it copes with outliers that defeat the Kronecker approximation.
It has a row for each entry of the factors, so it suits few columns and matrix samples.
"""

from dataclasses import dataclass

import numpy as np

from quadlearn.linalg.arrays import Floats, Precision
from quadlearn.model.coefficients import Spectral
from quadlearn.optim.problem.passes.hessians import PairFeatures, pair_hessians
from quadlearn.optim.problem.problem import Problem
from quadlearn.optim.solvers.hessians import ridged_cholesky, solve_blocks


@dataclass(frozen=True)
class GaussNewton:
    """Coordinates in which that Hessian is the identity."""

    factors: list[Floats]  # upper Cholesky factors: of the whole, or of each output
    shape: tuple[int, ...]
    precision: Precision

    @classmethod
    def build(
        cls, problem: Problem, model: Spectral, precision: Precision, coupled: bool = True
    ) -> "GaussNewton":
        """Raises `LinAlgError` if rounding leaves the Hessian indefinite."""
        rank, p = model.vectors.shape
        direction, axis = np.divmod(np.arange(rank * p), p)
        own = [slice(rows.start * p, rows.stop * p) for rows in model.slices]
        vectors = np.r_[model.vectors, np.eye(p)]
        pairs = PairFeatures(vectors, direction, rank + axis, own, coupled=coupled)
        hessians = pair_hessians(problem, model, pairs, precision)
        scales = (2 * np.sign(model.values) * np.sqrt(np.abs(model.values)))[direction]
        factors = [
            ridged_cholesky(hessian, scales[rows], 2 * problem.regulariser.alpha, precision)
            for hessian, rows in zip(hessians, [slice(None)] if coupled else own, strict=True)
        ]
        return cls(factors, (rank, p), precision)

    def to_factors(self, coordinates: Floats) -> Floats:
        return solve_blocks(self.factors, coordinates, "N").reshape(self.shape)

    def from_factors(self, gradient: Floats) -> Floats:
        return solve_blocks(self.factors, gradient, "T").astype(self.precision)
