"""Flop counts of passes over the rows and of Hessians, and Cholesky solves with Hessians."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from quadlearn.linalg.arrays import Floats, Precision
from quadlearn.optim.design.design import Design
from quadlearn.optim.problem.passes.hessians import hessian_rows
from quadlearn.optim.problem.problem import Problem

ELEMENTWISE_COST = 60
"""A pass's elementwise work on a projection is worth this many multiplications."""
MOST_UNKNOWNS = 2500
"""The number of rows of the largest Hessian that is ever formed."""
RIDGE: dict[Precision, float] = {"float32": 1e-5, "float64": 1e-11}
"""Added in proportion to a Hessian's diagonal, to outweigh its rounding error."""


def pass_cost(design: Design, directions: int) -> float:
    """The cost of one pass with this many directions, in operations of a large matrix product."""
    return design.n_rows * directions * 4 * (design.row_numbers + ELEMENTWISE_COST)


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


def hessian_cost(problem: Problem, side: int) -> float:
    """The cost of forming and factoring a Hessian of `PairFeatures`, in `pass_cost`'s units."""
    if side > MOST_UNKNOWNS:
        return float("inf")
    return side**2 * (hessian_rows(problem, side) + 3 * side)
