"""Second derivatives of the loss, summed over the rows in the forms that the algorithms need."""

from collections.abc import Sequence

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, Precision, like, namespace, take_rows, to_host
from quadlearn.problem.design import Batch, Design
from quadlearn.problem.gap import Problem

MOST_UNKNOWNS = 2500
"""The side of the largest Hessian that is ever formed."""
RIDGE: dict[Precision, float] = {"float32": 1e-5, "float64": 1e-11}
"""Added in proportion to a Hessian's diagonal, to outweigh its rounding error."""
# A pass does elementwise work on each projection that is worth this many multiplications.
_ELEMENTWISE_COST = 60


def pass_cost(design: Design, directions: int) -> float:
    """The cost of one pass with this many directions, in operations of a large matrix product."""
    return design.n_rows * directions * 4 * (design.row_numbers + _ELEMENTWISE_COST)


def row_curvature(problem: Problem, batch: Batch) -> Array:
    """The weighted curvature (K, m) at the residuals that the block holds."""
    return problem.loss.curvature(batch.residuals, batch.targets) * batch.weights


def thinned(weights: Array, keep: float, sizes: Array | None = None) -> Array:
    """Unbiased stand-ins for non-negative weights (K, m), with about `keep` in each row not zero.

    Systematic sampling keeps a weight with a chance in proportion to it, times its row's size.
    """
    if keep >= weights.shape[1]:
        return weights
    host = to_host(weights)
    importance = host if sizes is None else host * np.sqrt(to_host(sizes))
    total = importance.sum(axis=1, keepdims=True, dtype=np.float64) + 1e-300
    chances = np.minimum(importance * (keep / total), 1)
    chosen = np.diff(np.floor(np.cumsum(chances, axis=1) + 0.5), prepend=0) > 0
    return like(np.divide(host, chances, out=np.zeros(host.shape), where=chosen), weights)


def curved_moments(problem: Problem, precision: Precision, pooled: bool) -> tuple[Floats, Floats]:
    """Each output's total curvature `h`, and its second moments `sum_i h_i z_i z_i' / h`.

    There is one moment for all outputs if `pooled`, and only its diagonal for a wide design.
    """
    design = problem.design
    wide, share = design.wide, max(4000, 8 * design.space.dimension) / design.n_rows

    def term(batch: Batch) -> tuple[Array, Array]:
        curvature, envelope = row_curvature(problem, batch), batch.rows.envelope()
        xp = namespace(curvature)
        totals = xp.sum(curvature, axis=1)
        if pooled:
            curvature = xp.sum(curvature, axis=0, keepdims=True)
        if wide:
            return totals, envelope.diagonal(curvature)
        return totals, envelope.adjoint(thinned(curvature, share * curvature.shape[1]))

    totals, moments = design.reduce(term, precision)
    divisors = np.maximum(totals.sum(keepdims=True) if pooled else totals, np.finfo(float).tiny)
    return totals, (moments.T / divisors).T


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
