"""A preconditioner for L-BFGS on the low-rank factors, from a Kronecker-product Hessian.

For `A = U' diag(signs) U`, the Hessian by `U` is about `4 R (x) L + 2 alpha I`, where `L` is the
curvature-weighted second moment of the rows and `R` that of their projections.
"""

from dataclasses import dataclass, replace

import numpy as np

from quadlearn.linalg.arrays import Floats, Precision
from quadlearn.linalg.threads import parallel_map
from quadlearn.model.coefficients import Spectral
from quadlearn.optim.problem.passes.curvature import factor_moments
from quadlearn.optim.problem.problem import Problem


@dataclass(frozen=True)
class Kronecker:
    """Coordinates `W` (R, p) in which that approximate Hessian is the identity."""

    among_factors: Floats  # (R, R), block diagonal
    among_features: list[tuple[slice, Floats]]  # empty for a wide design
    scale: Floats  # (R, p)

    @classmethod
    def build(cls, problem: Problem, model: Spectral, precision: Precision) -> "Kronecker":
        """Each output has its own `L`, which saves iterations over a shared one."""
        signed = model.vectors * (np.sign(model.values) * np.sqrt(np.abs(model.values)))[:, None]
        images, variances = factor_moments(problem, replace(model, vectors=signed), precision)
        among_features = []
        if not problem.design.wide:
            values, bases = zip(*parallel_map(np.linalg.eigh, list(variances)), strict=True)
            variances = np.array(values)
            among_features = list(zip(model.slices, np.array(bases, precision), strict=True))
        strengths, among_factors = np.empty(len(signed)), np.zeros((len(signed),) * 2, precision)
        for own in model.slices:
            strengths[own], among_factors[own, own] = np.linalg.eigh(signed[own] @ images[own].T)
        hessian = 4 * strengths.clip(0)[:, None] * variances[model.outputs].clip(0)
        hessian += 2 * problem.regulariser.alpha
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
