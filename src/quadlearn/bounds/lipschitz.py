"""The Rademacher bound for any bounded Lipschitz loss (the lecture's Theorems 3 and 4)."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quadlearn.bounds.result import RiskBound
from quadlearn.parameters import check_count, check_nonnegative, check_probability


def lipschitz_bound(
    empirical_risk: float,
    complexity: float,
    n: int,
    *,
    lipschitz: float = 1.0,
    loss_range: float = 1.0,
    delta: float = 0.05,
    worst_case: bool = False,
) -> RiskBound:
    """Give ``empirical risk + 2 L R + 2 c sqrt(ln(1/delta) / 2n)``.

    It holds at once for every function of a class that was fixed without the `n` rows.

    Parameters
    ----------
    empirical_risk : float
        The mean loss on the rows.
    complexity : float
        ``R``, an upper bound on the class's empirical Rademacher complexity. A `Rate` is refused.
    n : int
        The number of rows.
    lipschitz, loss_range : float
        ``L`` and ``c``, fixed in advance: the loss is ``L``-Lipschitz and lies in ``[0, c]``.
    delta : float
        The probability that the bound fails.
    worst_case : bool
        Whether `complexity` holds for every possible sample, which halves the last term.

    Returns
    -------
    RiskBound
        With the terms ``training_loss``, ``complexity`` and ``sampling``.

    Examples
    --------
    >>> round(lipschitz_bound(0.1, complexity=0.02, n=10_000).value, 3)
    0.164
    """
    check_count("n", n)
    check_probability("delta", delta)
    check_nonnegative(empirical_risk=empirical_risk, complexity=complexity)
    check_nonnegative(lipschitz=lipschitz, loss_range=loss_range)
    deviation = loss_range * math.sqrt(-math.log(delta) / (2 * n))
    terms = {
        "training_loss": float(empirical_risk),
        "complexity": float(2 * lipschitz * complexity),
        "sampling": deviation if worst_case else 2 * deviation,
    }
    return RiskBound(terms, {})


def clipped_squared_errors(
    predictions: ArrayLike, y: ArrayLike, y_range: tuple[float, float]
) -> NDArray[np.float64]:
    """Give the squared errors after clipping both sides to `y_range`.

    With ``width = high - low``, this loss lies in ``[0, width^2]`` and is ``2 width``-Lipschitz.
    """
    clipped = np.clip(np.array([predictions, y], dtype=np.float64), *y_range)
    # Rounding could otherwise put a loss just outside its range.
    return np.asarray(np.minimum((clipped[0] - clipped[1]) ** 2, (y_range[1] - y_range[0]) ** 2))
