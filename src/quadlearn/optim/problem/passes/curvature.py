"""Passes over the rows that summarise the loss's curvature, at the stored loss derivatives."""

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, Integers, Precision, namespace, take_rows
from quadlearn.linalg.gram import thinned
from quadlearn.linalg.rows import Rows
from quadlearn.model.coefficients import Spectral
from quadlearn.optim.design.design import CastBlock
from quadlearn.optim.problem.passes.hessians import hessian_rows, output_sizes
from quadlearn.optim.problem.problem import Problem

# A sample blurs the moments, which pays only if it saves most of the rows.
_SAMPLED_SHARE = 0.25


def row_curvature(problem: Problem, block: CastBlock) -> Array:
    """Each row's weighted curvature, of shape (K, m)."""
    assert block.derivatives is not None
    weights = problem.curvature_weights(block)
    return problem.loss.curvature(block.derivatives, block.targets) * weights


def value_curvatures(
    problem: Problem, vectors: Floats, outputs: Integers, first_new: int, precision: Precision
) -> tuple[Floats, Floats]:
    """The Hessian by the directions' values: its diagonal, and its block from `first_new` on."""

    def term(block: CastBlock) -> tuple[Array, Array]:
        curvature = row_curvature(problem, block)
        xp = namespace(curvature)
        forms = block.rows.project(vectors).forms()
        forms *= take_rows(xp.sqrt(curvature), outputs)
        new = forms[min(first_new, len(outputs) - 1) :, :]
        return xp.sum(forms * forms, axis=1), new @ new.T

    return problem.design.reduce(term, precision)


def row_moments(problem: Problem, precision: Precision) -> tuple[Floats, Floats]:
    """Each output's total curvature, and the rows' second moment when weighted by it."""
    totals, sums = problem.design.reduce(
        lambda b: _moment_sums(problem, b.rows.psd_surrogate(), row_curvature(problem, b)),
        precision,
    )
    return totals, _means(totals, sums)


def factor_moments(
    problem: Problem, factors: Spectral, n_moments: int, precision: Precision
) -> tuple[Floats, Floats | None]:
    """Each factor times its output's curvature-weighted moment, and some moments themselves.

    `n_moments` is 0, 1 for one that serves all outputs, or the number of outputs.
    """

    def term(block: CastBlock) -> tuple[Array, tuple[Array, ...]]:
        curvature, surrogate = row_curvature(problem, block), block.rows.psd_surrogate()
        xp, projection = namespace(curvature), surrogate.project(factors.vectors)
        images = projection.adjoint_times(take_rows(curvature, factors.outputs))
        if not n_moments:
            return images, ()
        weights = curvature * output_sizes(factors, projection.forms()) ** problem.tuning.size_power
        weights = weights if n_moments > 1 else xp.sum(weights, axis=0, keepdims=True)
        return images, _moment_sums(problem, surrogate, weights)

    images, sums = problem.design.reduce(term, precision)
    return images, _means(*sums) if sums else None


def _moment_sums(problem: Problem, surrogate: Rows, weights: Array) -> tuple[Array, Array]:
    """The total weights and the weighted second moments, or only their diagonals if wide."""
    design = problem.design
    share = hessian_rows(problem, design.space.dimension) / design.n_rows
    if share < _SAMPLED_SHARE and not design.wide:
        weights = thinned(weights, share * weights.shape[1])
    sums = surrogate.diagonal(weights) if design.wide else surrogate.adjoint(weights)
    return namespace(weights).sum(weights, axis=1), sums


def _means(totals: Floats, sums: Floats) -> Floats:
    return (sums.T / np.maximum(totals, np.finfo(float).tiny)).T
