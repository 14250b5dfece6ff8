"""An upper confidence limit on the mean of bounded losses that adapts to their variance."""

import math

import numpy as np
from numpy.typing import ArrayLike

from quadlearn.bounds.result import RiskBound
from quadlearn.parameters import check_probability

_BISECTIONS = 40
_LARGEST_STAKE = 0.75


def betting_bound(losses: ArrayLike, loss_range: float, delta: float = 0.05) -> RiskBound:
    """Bound an expected loss by betting against it (Waudby-Smith and Ramdas, 2024).

    For the losses as shares ``x_i`` of their range, let ``mu_t = (1/2 + sum x_i) / (t + 1)`` and
    ``s_t = (1/4 + sum (x_i - mu_i)^2) / (t + 1)`` over ``i <= t``. With the stakes
    ``l_t = min(sqrt(2 ln(1/delta) / (n s_(t-1))), 0.75 / (1 - u))``, the bound is the least ``u``
    at which ``prod_(i <= t) (1 + l_i (u - x_i))`` reaches ``1 / delta`` for some ``t``. At the true
    mean that product is a martingale, so by Ville's inequality it does with a chance of `delta`.

    Parameters
    ----------
    losses : array-like of shape (n,)
        The losses on rows that the fit never saw, in a random order. Sorted ones void the bound.
    loss_range, delta
        As in `holdout_loss_bound`.

    Returns
    -------
    RiskBound
        With the terms ``holdout_loss`` and ``sampling``.

    Examples
    --------
    >>> round(betting_bound([0.1, 0.3] * 100, loss_range=1.0).value, 3)
    0.22
    """
    check_probability("delta", delta)
    x = np.asarray(losses, dtype=float) / loss_range
    if x.ndim != 1 or x.size == 0 or not np.all((x >= 0) & (x <= 1)):
        raise ValueError(f"Expected at least one loss, and all of them in [0, {loss_range}].")
    counts, goal = np.arange(2, len(x) + 2), -math.log(delta)
    variances = (1 / 4 + np.cumsum((x - (1 / 2 + np.cumsum(x)) / counts) ** 2)) / counts
    stakes = np.sqrt(2 * goal / (len(x) * np.r_[1 / 4, variances[:-1]]))
    low, high = 0.0, 1.0
    for _ in range(_BISECTIONS):  # Every factor grows with u.
        u = (low + high) / 2
        wealth = np.cumsum(np.log1p(np.minimum(stakes, _LARGEST_STAKE / (1 - u)) * (u - x)))
        low, high = (low, u) if wealth.max() >= goal else (u, high)
    mean = float(x.mean())
    # An early run of small losses can put the limit under the mean. Raising it keeps it true.
    terms = {"holdout_loss": loss_range * mean, "sampling": loss_range * max(high - mean, 0)}
    return RiskBound(terms, {})
