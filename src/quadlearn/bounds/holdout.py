"""Risk bounds from held-out rows, which the fit never saw."""

import math

import numpy as np
from numpy.typing import ArrayLike

from quadlearn.bounds.binomial import clopper_pearson, kl_inverse
from quadlearn.bounds.result import RiskBound
from quadlearn.parameters import check_probability


def holdout_bound(errors: int, n: int, delta: float = 0.05) -> RiskBound:
    """Bound the error of a classifier that made `errors` mistakes on `n` rows it never saw.

    It is the one-sided Clopper-Pearson limit: the rate ``q`` at which
    ``P(Binomial(n, q) <= errors) = delta``.

    Parameters
    ----------
    errors : int
        The mistakes.
    n : int
        Independent rows that had no part in fitting or choosing the model.
    delta : float
        The probability that the bound fails.

    Returns
    -------
    RiskBound
        With the terms ``holdout_error`` and ``sampling``.

    Examples
    --------
    >>> round(holdout_bound(10, 200).value, 3)
    0.083
    """
    limit = clopper_pearson(errors, n, delta)
    terms = {"holdout_error": errors / n, "sampling": limit - errors / n}
    return RiskBound(terms, {"errors": errors})


def holdout_loss_bound(losses: ArrayLike, loss_range: float, delta: float = 0.05) -> RiskBound:
    """Bound an expected loss by ``c klinv(mean / c, ln(1/delta) / n)`` (Hoeffding, 1963).

    ``klinv(a, b)`` is the largest ``q`` whose Bernoulli divergence ``kl(a, q)`` is at most ``b``.

    Parameters
    ----------
    losses : array-like of shape (n,)
        The losses on rows that the fit never saw.
    loss_range : float
        ``c``, fixed in advance: every possible loss lies in ``[0, c]``.
    delta : float
        The probability that the bound fails.

    Returns
    -------
    RiskBound
        With the terms ``holdout_loss`` and ``sampling``.

    Examples
    --------
    >>> round(holdout_loss_bound([0.1, 0.3] * 100, loss_range=1.0).value, 3)
    0.275
    """
    check_probability("delta", delta)
    shares = np.asarray(losses, dtype=float) / loss_range
    if shares.size == 0 or not np.all((shares >= 0) & (shares <= 1)):
        raise ValueError(f"Expected at least one loss, and all of them in [0, {loss_range}].")
    mean = float(shares.mean())
    limit = kl_inverse(mean, -math.log(delta) / shares.size)
    terms = {"holdout_loss": loss_range * mean, "sampling": loss_range * (limit - mean)}
    return RiskBound(terms, {})
