"""Passes over the rows that summarise the loss's curvature, at the stored loss derivatives."""

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, Integers, Precision, namespace, take_rows
from quadlearn.linalg.gram import thinned, weighted_grams
from quadlearn.linalg.rows import Rows
from quadlearn.linalg.tensor import triangle
from quadlearn.model.coefficients import Spectral
from quadlearn.optim.design.design import CastBlock
from quadlearn.optim.design.rotated_basis import RotatedBasis
from quadlearn.optim.problem.additive import BasisCurvature, ProductCurvature
from quadlearn.optim.problem.passes.hessians import boost_rare_splines, hessian_rows, output_sizes
from quadlearn.optim.problem.problem import Problem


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


def basis_curvature(
    problem: Problem, rotated: RotatedBasis, precision: Precision, n_products: int = 0
) -> BasisCurvature:
    """The Hessian of a GAM's additive block, and of the `n_products` leading entries of `A`.

    Basis functions and products of small variance are nearly uncorrelated, so they get only a
    diagonal. Those of monotone curves always get the full Hessian.
    """
    design, order = problem.design, np.lexsort((-rotated.variances[:-1], ~rotated.bounded[:-1]))
    count = problem.tuning.hessian_basis_functions + rotated.bounded.sum()
    leading = np.r_[order[:count], len(order)]
    matrix, q = rotated.matrix[:, leading].toarray(order="C").astype(precision), len(leading)
    identity = np.eye(design.space.dimension)
    first, second, lengths = triangle(design.space.dimension)
    diagonals, products = np.empty((design.n_outputs, 0)), np.empty(0, np.intp)
    if n_products:

        def squares(block: CastBlock) -> Floats:
            forms = block.rows.psd_surrogate().project(identity).forms()
            return weighted_grams(forms.T, row_curvature(problem, block))

        diagonals = (
            design.space.restrict(design.reduce(squares, precision))[:, first, second] * lengths**2
        )
        products = np.argsort(-diagonals.sum(axis=0), kind="stable")[:n_products]
    share = hessian_rows(problem, q + n_products, in_span=False) / design.n_rows

    def term(block: CastBlock) -> tuple[Floats, Array]:
        curvature = row_curvature(problem, block)
        kept = _sampled_curvature(problem, block, curvature, share)
        rows = np.flatnonzero(kept.any(axis=0))
        features = (block.basis_matrix[rows] @ matrix).T
        if n_products:
            projection = block.rows.map(lambda Z: Z[rows]).project(identity)
            features = np.r_[features, projection.cross_forms(first[products], second[products])]
        roots = np.sqrt(kept[:, rows])
        scaled = (
            features * root if root.all() else features[:, root > 0] * root[root > 0]
            for root in roots
        )
        return np.stack([each @ each.T for each in scaled]), block.basis_matrix.T @ curvature.T

    hessians, masses = design.reduce(term, precision)
    scale = np.r_[np.ones(q), lengths[products]]
    hessians *= np.outer(scale, scale)
    pairs, own_diagonals = None, (rotated.matrix.power(2).T @ masses).T
    if n_products:
        pairs = ProductCurvature(products, hessians[:, q:, q:], diagonals, hessians[:, :q, q:])
    return BasisCurvature(leading, hessians[:, :q, :q], own_diagonals, pairs)


def _sampled_curvature(problem: Problem, block: CastBlock, curvature: Array, share: float) -> Array:
    if share >= 1:
        return curvature
    totals = curvature.sum(axis=0)
    sizes = boost_rare_splines(problem, block, totals, 1 + 0 * totals)
    return thinned(curvature, share * len(totals), sizes)


def _moment_sums(problem: Problem, surrogate: Rows, weights: Array) -> tuple[Array, Array]:
    """The total weights and the weighted second moments, or only their diagonals if wide."""
    sums = surrogate.diagonal(weights) if problem.design.wide else surrogate.adjoint(weights)
    return namespace(weights).sum(weights, axis=1), sums


def _means(totals: Floats, sums: Floats) -> Floats:
    return (sums.T / np.maximum(totals, np.finfo(float).tiny)).T
