"""The Rademacher complexity of the linear, quadratic and higher classes on a user's rows."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from quadlearn.bounds.closed_form import Norm
from quadlearn.bounds.norm_ball import NormBalls
from quadlearn.bounds.samples import scaled_samples, span_coordinates
from quadlearn.bounds.signs import Complexity, Method, check_method
from quadlearn.linalg.streams import stream
from quadlearn.model.features import FeatureMap
from quadlearn.parameters import check_choice, check_count, check_nonnegative

# Few rows with many columns are rotated into their own span.
_FEW_ROWS, _MANY_COLUMNS = 2048, 1024
_MOST_LIFTED_COLUMNS = 8192
_EXACT_COST = 2e11


def rademacher_complexity(
    X: Any,
    penalty: Norm = "nuclear",
    radius: float = 1.0,
    degree: int = 2,
    method: Method = "closed_form",
    n_draws: int = 200,
    random_state: int | np.random.Generator | None = None,
) -> Complexity:
    """Give ``E sup_f (1/n) sum sigma_i f(x_i)`` over a norm's ball, for signs of +1 and -1.

    The rows are used exactly as given: nothing is whitened and no constant is appended.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d), or array of shape (n, d, d)
        Rows, for ``f(x) = x'Ax``, or symmetric matrices, for ``f(C) = <A, C>``.
    penalty : {"nuclear", "frobenius"}
        The norm.
    radius : float
        The limit on the norm.
    degree : {1, 2, 3, 4}
        Degree 1 is ``w'x`` with ``||w|| <= radius``, whatever the penalty. Degrees 3 and 4 limit
        the norm of the tensor's squarest flattening, and take dense rows of up to 126 columns.
    method : {"closed_form", "monte_carlo", "exact"}
        An upper bound, an unbiased estimate, or the truth for at most 20 rows. Over 2,048 rows
        with over 4,097 dense or 1,024 sparse columns get only the closed form at degree 2, and for
        the nuclear class it is the Frobenius bound, which is valid but looser.
    n_draws, random_state
        For ``"monte_carlo"``.

    Returns
    -------
    Complexity
        With ``value``, ``standard_error`` and ``upper_bound(eta)``.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(1000, 50))
    >>> nuclear = rademacher_complexity(X, method="monte_carlo", random_state=0)
    >>> round(nuclear.value, 1), round(rademacher_complexity(X, "frobenius").value, 1)
    (0.5, 1.6)
    """
    check_choice("penalty", penalty, ("nuclear", "frobenius"))
    check_nonnegative(radius=radius)
    check_count("degree", degree)
    X, unit = scaled_samples(X, matrices=True)
    (n, d), matrices = X.shape[:2], X.ndim == 3
    check_method(method, n, n_draws)
    if degree > 4 or (matrices and degree != 2):
        raise ValueError(f"degree is 1, 2, 3 or 4 for rows and 2 for matrices, got {degree}.")
    if not matrices and n < d and (method == "exact" or (n <= _FEW_ROWS and d > _MANY_COLUMNS)):
        X = span_coordinates(X)
    features = FeatureMap(X.shape[1], homogeneous=True, degree=degree, matrices=matrices)
    if degree > 2 and sparse.issparse(X):
        raise ValueError(f"Degree {degree} needs dense rows.")
    if degree > 2 and (p := features.space.dimension) > _MOST_LIFTED_COLUMNS:
        raise ValueError(
            f"Degree {degree} on {d:,} columns needs matrices of {p:,} x {p:,} "
            f"({8e-9 * p * p:,.1f} GB each), and the limit is {_MOST_LIFTED_COLUMNS:,} a side. "
            "bounds.worst_case_bound takes any size."
        )

    balls = NormBalls(X, features)
    if method == "closed_form":
        result = balls.closed_form(penalty)
    elif method == "monte_carlo":
        result = balls.monte_carlo(penalty, n_draws, stream("complexity", random_state))
    elif 2 ** (n - 1) * balls.draw_cost > _EXACT_COST:
        raise ValueError(
            f'Trying all 2^{n} signs on samples this large is too slow. Use "monte_carlo".'
        )
    else:
        result = balls.exact(penalty)
    return result.scaled(radius * math.prod([unit] * (1 if matrices else degree)))
