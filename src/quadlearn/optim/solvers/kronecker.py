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
from quadlearn.optim.solvers.hessians import pass_cost


@dataclass(frozen=True)
class Kronecker:
    """Coordinates `W` (R, p) in which that approximate Hessian is the identity."""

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
    """Builds the preconditioner for each L-BFGS run of one fit.

    A separate `L` for each output saves iterations over a shared one. If diagonalising them is
    costly, it waits until `flop_budget`, the cost of the passes so far, covers it, and is reused.
    """

    def __init__(self) -> None:
        self.flop_budget = 0.0
        self._own: tuple[Floats, Floats] | None = None

    def build(self, problem: Problem, model: Spectral, precision: Precision) -> Kronecker:
        design = problem.design
        signed = model.vectors * (np.sign(model.values) * np.sqrt(np.abs(model.values)))[:, None]
        cost = problem.tuning.eigenvector_cost * design.n_outputs * design.space.dimension**3
        renew = design.wide or design.n_outputs == 1 or cost < pass_cost(design, len(signed))
        reuses = 1 if self._own is None else problem.tuning.moment_reuses
        if not renew and self.flop_budget > cost * reuses:
            renew, self.flop_budget = True, 0.0
        reuse = None if renew else self._own

        n_moments = design.n_outputs if renew else int(reuse is None)
        images, moments = factor_moments(
            problem, replace(model, vectors=signed), n_moments, precision
        )
        if design.wide:
            assert moments is not None
            variances, among_features = moments, []
        else:
            variances, bases = reuse or _eigenpairs(moments)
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


def _eigenpairs(matrices: Floats | None) -> tuple[Floats, Floats]:
    assert matrices is not None
    values, vectors = zip(*parallel_map(np.linalg.eigh, list(matrices)), strict=True)
    return np.array(values), np.array(vectors)
