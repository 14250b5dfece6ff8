"""A risk bound on clipped squared error that holds for models of every norm at once."""

import numpy as np
from numpy.typing import ArrayLike

from quadlearn.bounds.lipschitz import clipped_squared_errors, lipschitz_bound
from quadlearn.bounds.result import RiskBound
from quadlearn.bounds.srm import level_holding, level_radius, srm_share
from quadlearn.parameters import check_nonnegative

# The grid of radii starts at this share of the target's range.
_SMALLEST_RADIUS = 2.0**-20


def clipped_loss_bound(
    predictions: ArrayLike,
    y: ArrayLike,
    y_range: tuple[float, float],
    norm: float,
    complexity: float,
    *,
    delta: float = 0.05,
) -> RiskBound:
    """Bound the squared error, clipped to `y_range`, of a model that was fitted on these rows.

    It is `lipschitz_bound` at the first radius of a fixed grid that holds the model, with that
    level's share of `delta`.

    Parameters
    ----------
    predictions, y : array-like of shape (n,)
        The model's predictions and the targets, before clipping.
    y_range : (float, float)
        Fixed without these rows, as the preprocessing and the model's intercept must be.
    norm : float
        The model's norm.
    complexity : float
        An upper bound on the complexity of that norm's unit ball on the same rows.
    delta : float
        The probability that the bound fails.

    Returns
    -------
    RiskBound
        With the terms ``training_loss``, ``complexity`` and ``sampling``.

    Examples
    --------
    >>> y = np.linspace(0, 1, 100_000)
    >>> round(clipped_loss_bound(y, y, (0, 1), norm=1.0, complexity=0.003).value, 3)
    0.028
    """
    check_nonnegative(norm=norm, complexity=complexity)
    width = y_range[1] - y_range[0]
    if not width > 0:
        raise ValueError(f"y_range must have low < high, got {y_range!r}.")
    losses = clipped_squared_errors(predictions, y, y_range)
    level = level_holding(norm / (width * _SMALLEST_RADIUS))
    radius = width * _SMALLEST_RADIUS * level_radius(level)
    risk, n, share = float(np.mean(losses)), len(losses), srm_share(level, delta)
    bound = lipschitz_bound(
        risk, radius * complexity, n, lipschitz=2 * width, loss_range=width**2, delta=share
    )
    return RiskBound(bound.terms, {"norm": float(norm), "radius": radius, "level": level})
