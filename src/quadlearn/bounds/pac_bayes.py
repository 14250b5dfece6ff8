"""PAC-Bayes-kl with a threshold, which bounds the ordinary, deterministic classifier."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from quadlearn.bounds.binomial import kl_inverses
from quadlearn.bounds.margin import check_margins
from quadlearn.bounds.result import RiskBound
from quadlearn.parameters import check_count, check_nonnegative, check_probability

# The grid of priors and thresholds is covered by a union bound, so it must not depend on the data.
THRESHOLDS = (0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0)
PRIOR_WIDTHS = (1.0, 1.02, 1.05, 1.1, 1.2, 1.4, 1.7, 2.0, 3.0, 5.0, 10.0, 30.0)
PRIOR_LENGTHS = (0.0, *(2 ** (step / 3) for step in range(54)))
# The posterior is free: the theorem holds for all of them at once.
_POSTERIOR_LENGTHS = 2 ** (np.arange(-12, 108) / 6)


def pac_bayes_bound(
    margins: ArrayLike,
    norm: float,
    dimension: int,
    *,
    prior_cosine: float | None = None,
    delta: float = 0.05,
) -> RiskBound:
    """Bound the error of a two-class model that was fitted on these rows.

    With posterior ``N(mu A, I)`` and prior ``N(A0, tau^2 I)``, it minimises
    ``klinv(mean Phi(theta - mu m), (KL + ln(2 G sqrt(n) / delta)) / n) / Phi(theta)`` over ``mu``
    and a fixed grid of ``G`` triples: the threshold ``theta``, ``tau``, and the length of ``A0``.

    Parameters
    ----------
    margins : array-like of shape (n,)
        ``m = y z'Az`` on rows scaled to ``||z|| = 1``, with any intercept folded into ``A``.
    norm : float
        ``||A||_F``.
    dimension : int
        The free entries of ``A``: ``p (p + 1) / 2`` for a symmetric matrix.
    prior_cosine : float, optional
        The cosine between ``A`` and the direction of ``A0``, which is chosen without these rows,
        as the preprocessing is. Without it, ``A0 = 0``.
    delta : float
        The probability that the bound fails.

    Returns
    -------
    RiskBound
        With the terms ``training_loss`` and ``complexity``, and the best settings as details.

    Examples
    --------
    >>> round(pac_bayes_bound([0.5] * 1000, norm=1.0, dimension=3, prior_cosine=1.0).value, 3)
    0.016
    """
    values = check_margins(margins)
    check_probability("delta", delta)
    check_count("dimension", dimension)
    check_nonnegative(norm=norm)
    lengths, cosine = ((0.0,), 0.0) if prior_cosine is None else (PRIOR_LENGTHS, prior_cosine)
    if not -1 <= cosine <= 1:
        raise ValueError(f"prior_cosine must be between -1 and 1, got {prior_cosine!r}.")
    unit_margins = values / norm if norm > 0 else np.zeros_like(values)
    n, grid_size = len(values), len(THRESHOLDS) * len(PRIOR_WIDTHS) * len(lengths)
    confidence = math.log(2 * grid_size * math.sqrt(n) / delta)

    # For each posterior, the nearest centre and then the best width.
    mus, centers = _POSTERIOR_LENGTHS[:, None], np.array(lengths)
    distances = (mus - centers) ** 2 + 2 * mus * centers * (1 - cosine)
    divergences = gaussian_divergence(distances.min(axis=1, keepdims=True), PRIOR_WIDTHS, dimension)
    thresholds = np.array(THRESHOLDS)
    # One row for each posterior, one column for each threshold.
    losses = np.array(
        [ndtr(thresholds[:, None] - mu * unit_margins).mean(axis=1) for mu in _POSTERIOR_LENGTHS]
    )
    budgets = (divergences.min(axis=1, keepdims=True) + confidence) / n
    bounds = kl_inverses(losses, budgets) / ndtr(thresholds)
    row, column = np.unravel_index(bounds.argmin(), bounds.shape)
    training_loss = float(losses[row, column] / ndtr(thresholds[column]))
    return RiskBound(
        {"training_loss": training_loss, "complexity": float(bounds[row, column]) - training_loss},
        {
            "kl": float(divergences[row].min()),
            "threshold": THRESHOLDS[column],
            "posterior_length": float(_POSTERIOR_LENGTHS[row]),
            "prior_length": lengths[distances[row].argmin()],
            "prior_width": PRIOR_WIDTHS[divergences[row].argmin()],
            "grid_size": grid_size,
        },
    )


def gaussian_divergence(
    squared_distance: ArrayLike, width: ArrayLike, dimension: int
) -> NDArray[np.float64]:
    """Give ``KL(N(a, I) || N(b, width^2 I))`` from ``||a - b||^2``."""
    variance = np.square(width, dtype=np.float64)
    spread = dimension * (1 / variance - 1 + np.log(variance))
    divergence: NDArray[np.float64] = (np.asarray(squared_distance) / variance + spread) / 2
    return divergence
