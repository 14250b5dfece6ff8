"""A classifier's margin bound, which holds for every norm and margin at once."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quadlearn.bounds.lipschitz import lipschitz_bound
from quadlearn.bounds.result import RiskBound
from quadlearn.bounds.srm import level_holding, level_radius, srm_share
from quadlearn.parameters import check_count, check_nonnegative


def margin_bound(
    margins: ArrayLike, norm: float, complexity: float, *, outputs: int = 1, delta: float = 0.05
) -> RiskBound:
    """Give ``min_k ramp loss + 2 rho_k R + 2 sqrt(ln(k (k+1) / delta) / 2n)``.

    The ramp loss is the mean of ``clip(1 - margin / gamma, 0, 1)`` at ``gamma = norm / rho_k``,
    over the fixed grid ``rho_k = 2^((k - 1) / 8)``, which suits rows of length 1. With several
    outputs the middle term doubles (Maurer's vector contraction). The bound holds for all models
    at once, so the fit may use these rows; the preprocessing may not.

    Parameters
    ----------
    margins : array-like of shape (n,)
        ``y f(z)`` for two classes, or ``f_y(z) - max_{k != y} f_k(z)``. The model has no intercept.
    norm : float
        The model's norm.
    complexity : float
        ``R``, an upper bound on the complexity of that norm's unit ball, with as many outputs, on
        the same rows. A `Rate` is refused.
    outputs : int
        1 for two classes, or else the number of classes.
    delta : float
        The probability that the bound fails.

    Returns
    -------
    RiskBound
        With the terms ``training_loss``, ``complexity`` and ``sampling``.

    Examples
    --------
    >>> bound = margin_bound([1.0] * 10_000, norm=4.0, complexity=0.01)
    >>> round(bound.value, 3), bound.details["margin"]
    (0.122, 1.0)
    """
    values = check_margins(margins)
    check_count("outputs", outputs)
    check_nonnegative(norm=norm, complexity=complexity)

    def at(level: int) -> RiskBound:
        rho = level_radius(level)
        ramp = np.clip(1 - values * (rho / norm), 0, 1).mean() if norm > 0 else 1.0
        lipschitz, share = rho if outputs == 1 else 2 * rho, srm_share(level, delta)
        bound = lipschitz_bound(ramp, complexity, len(values), lipschitz=lipschitz, delta=share)
        return replace(bound, details={"norm": float(norm), "margin": norm / rho, "level": level})

    # Past this level the complexity term alone is above 1.
    last = level_holding(1 / max(2 * complexity, 1e-30))
    return min(map(at, range(1, last + 1)), key=lambda bound: bound.value)


def check_margins(margins: ArrayLike) -> NDArray[np.float64]:
    """Give the margins as a vector of floats."""
    values = np.asarray(margins, dtype=np.float64)
    if values.ndim != 1 or values.size == 0 or np.isnan(values).any():
        raise ValueError("Expected one margin for each row, at least one row, and no NaN.")
    return values
