"""Second derivatives of the loss, summed over the rows in the forms that the algorithms need."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, cholesky, solve_triangular

from quadlearn.design.design import Batch, Design
from quadlearn.design.rows import Rows
from quadlearn.linalg.arrays import (
    Array,
    Floats,
    Integers,
    Precision,
    like,
    namespace,
    take_rows,
    to_host,
)
from quadlearn.linalg.gram import thinned
from quadlearn.model.coefficients import Spectral
from quadlearn.problem.gap import Problem

MOST_UNKNOWNS = 2500
"""The side of the largest Hessian that is ever formed."""
RIDGE: dict[Precision, float] = {"float32": 1e-5, "float64": 1e-11}
"""Added in proportion to a Hessian's diagonal, to outweigh its rounding error."""
# A pass does elementwise work on each projection that is worth this many multiplications.
_ELEMENTWISE_COST = 60
# With fewer sampled rows than this, Newton steps stop closing the gap at one go.
_ROWS_PER_UNKNOWN = 20
_LEAST_HESSIAN_ROWS = 5000


def pass_cost(design: Design, directions: int) -> float:
    """The cost of one pass with this many directions, in operations of a large matrix product."""
    return design.n_rows * directions * 4 * (design.row_numbers + _ELEMENTWISE_COST)


def row_curvature(problem: Problem, batch: Batch) -> Array:
    """The weighted curvature (K, m) at the residuals that the block holds."""
    return problem.loss.curvature(batch.residuals, batch.targets) * problem.curvature_weights(batch)


def output_sizes(model: Spectral, forms: Array) -> Array:
    """The squared length (K, m) of each row's projection on each output's directions."""
    return like(model.spread(np.ones(len(model.values))), forms) @ namespace(forms).abs(forms)


def block_moments(design: Design, envelope: Rows, weights: Array) -> tuple[Array, Array]:
    """A block's share of the totals (K,) of `weights`, and of the second moments under them.

    The moments come from a sample of the rows, and are only diagonals for a wide design.
    """
    totals = namespace(weights).sum(weights, axis=1)
    if design.wide:
        return totals, envelope.diagonal(weights)
    share = max(4000, 8 * design.space.dimension) / design.n_rows
    return totals, envelope.adjoint(thinned(weights, share * weights.shape[1]))


def mean_moments(totals: Floats, moments: Floats) -> Floats:
    """The sums of `block_moments` as weighted means."""
    means: Floats = (moments.T / np.maximum(totals, np.finfo(float).tiny)).T
    return means


def feature_hessians(
    features: Array, own: Sequence[slice], curvature: Array, coupling: Array | None, weights: Array
) -> tuple[Array, ...]:
    """A block's Hessian by coefficients of `features` (D, m), where output k uses `own[k]`.

    Returns one matrix for each output, then, if outputs are coupled, the term to subtract from the
    whole. `curvature` is weighted, and includes the diagonal of that term.
    """
    xp = namespace(features)
    if coupling is not None:
        curvature = curvature + coupling * coupling * weights
    roots = xp.sqrt(curvature)
    scaled = [features[rows, :] * roots[k, :] for k, rows in enumerate(own)]
    hessians = [part @ part.T for part in scaled]
    if coupling is not None:
        outputs = np.repeat(np.arange(len(own)), [rows.stop - rows.start for rows in own])
        coupled = features * take_rows(coupling * xp.sqrt(weights), outputs)
        hessians.append(coupled @ coupled.T)
    return tuple(hessians)


def joint_hessian(hessians: Sequence[Floats], n_outputs: int) -> Floats:
    """The one matrix that the sums of `feature_hessians` stand for."""
    joint: Floats = block_diag(*hessians[:n_outputs]) - sum(hessians[n_outputs:])
    return joint


def ridged_cholesky(
    hessian: Floats, scales: Floats, penalty: float, precision: Precision
) -> Floats:
    """The upper factor of `diag(scales) hessian diag(scales) + penalty I`. Overwrites `hessian`."""
    hessian *= np.outer(scales, scales)
    diagonal = np.diag_indices_from(hessian)
    hessian[diagonal] = hessian[diagonal] * (1 + RIDGE[precision]) + penalty
    factor: Floats = cholesky(hessian, check_finite=False)
    return factor


def solve_blocks(factors: Sequence[Floats], vector: Floats, transpose: str) -> Floats:
    """Divide by the block-diagonal matrix of these upper factors ("N"), or its transpose ("T")."""
    parts = np.split(vector.ravel(), np.cumsum([len(factor) for factor in factors])[:-1])
    pairs = zip(factors, parts, strict=True)
    return np.concatenate(
        [solve_triangular(*pair, transpose, check_finite=False) for pair in pairs]
    )


def hessian_cost(design: Design, side: int) -> float:
    """The cost of forming and factoring a Hessian of `PairFeatures`, in `pass_cost`'s units."""
    if side > MOST_UNKNOWNS:
        return float("inf")
    return side**2 * (_hessian_rows(design, side) + 3 * side)


def _hessian_rows(design: Design, side: int) -> int:
    return min(design.n_rows, max(_ROWS_PER_UNKNOWN * side, _LEAST_HESSIAN_ROWS))


@dataclass(frozen=True)
class PairFeatures:
    """The features `u_a' C u_b`, for pairs of `vectors`. Output k uses the pairs `own[k]`."""

    vectors: Floats
    first: Integers
    second: Integers
    own: Sequence[slice]
    budget: float = 0.0
    """Work that may go on more rows than `hessian_cost` counts."""
    coupled: bool = True
    """False leaves out the terms between outputs."""

    def hessians(
        self, problem: Problem, batch: Batch, residuals: Array, sizes: Array
    ) -> tuple[Array, ...]:
        """`feature_hessians` from a sample of the rows, by their curvature and `sizes` (K, m)."""
        design, loss, xp = problem.design, problem.loss, namespace(residuals)
        rows, weights, targets = batch.rows, problem.curvature_weights(batch), batch.targets
        side = len(self.first)
        share = max(_hessian_rows(design, side), self.budget / side**2) / design.n_rows
        if share < 1:
            bends = to_host(xp.sum(loss.curvature(residuals, targets) * sizes, axis=0) * weights)
            kept = thinned(bends[None, :], share * len(bends))[0]
            index = np.flatnonzero(kept)
            rows, weights = rows.take(index), take_rows(weights, index)
            weights = weights * like(kept[index] / bends[index], weights)
            residuals, targets = (take_rows(each.T, index).T for each in (residuals, targets))
        return feature_hessians(
            rows.project(self.vectors).cross_forms(self.first, self.second),
            self.own,
            loss.curvature(residuals, targets) * weights,
            loss.coupling(residuals, targets) if self.coupled else None,
            weights,
        )
