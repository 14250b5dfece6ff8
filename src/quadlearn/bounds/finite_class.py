"""The complexity of a finite class, and so of its convex hull (the lecture's Theorem 10)."""

import math
from typing import Any

import numpy as np

from quadlearn.bounds.samples import scaled_samples
from quadlearn.bounds.signs import (
    Complexity,
    Method,
    Signs,
    average,
    check_method,
    draw,
    enumerate_signs,
)
from quadlearn.io.batches import BATCH_NUMBERS
from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.streams import stream


def finite_class_complexity(
    outputs: Any,
    *,
    method: Method = "closed_form",
    n_draws: int = 200,
    random_state: int | np.random.Generator | None = None,
) -> Complexity:
    """Give the Rademacher complexity of N functions, which is also that of their convex hull.

    Parameters
    ----------
    outputs : array-like of shape (n, N)
        Each function's values on the rows, as a column. If the class holds ``-f``, include it.
    method : {"closed_form", "monte_carlo", "exact"}
        The closed form is Massart's bound, ``max ||f|| sqrt(2 ln N) / n``.
    n_draws, random_state
        For ``"monte_carlo"``.

    Returns
    -------
    Complexity
        With ``value``, ``standard_error`` and ``upper_bound(eta)``.

    Examples
    --------
    >>> finite_class_complexity([[1, -1], [1, -1]], method="exact").value
    0.5
    """
    values, unit = scaled_samples(outputs)
    n, n_functions = values.shape
    check_method(method, n, n_draws)
    values = values.astype(np.float64) / n
    weak_variance = float((values * values).sum(axis=0).max())
    batch = BATCH_NUMBERS // (n + n_functions)

    def suprema(signs: Signs) -> Floats:
        largest: Floats = (signs(np.arange(n)) @ values).max(axis=1)
        return largest

    if method == "closed_form":
        result = Complexity(math.sqrt(2 * weak_variance * math.log(n_functions)), method)
    elif method == "exact":
        result = enumerate_signs(suprema, n, batch)
    else:
        rng = stream("finite class", random_state)
        result = average(draw(suprema, n_draws, batch, rng), weak_variance)
    return result.scaled(unit)
