"""Upper confidence limits for the mean of independent losses in [0, 1]."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betainccinv, rel_entr

from quadlearn.parameters import check_count, check_probability

_BISECTIONS = 60


def clopper_pearson(errors: int, n: int, delta: float = 0.05) -> float:
    """Give the one-sided Clopper-Pearson limit on an error rate.

    It is the rate ``q`` at which ``P(Binomial(n, q) <= errors) = delta``. The parameters are
    those of `holdout_bound`.

    Examples
    --------
    >>> round(clopper_pearson(0, 300), 4)  # the "rule of three"
    0.0099
    """
    check_count("n", n)
    check_count("errors", errors, minimum=0)
    check_probability("delta", delta)
    if errors > n:
        raise ValueError(f"There cannot be {errors} errors on {n} rows.")
    return 1.0 if errors == n else float(betainccinv(errors + 1, n - errors, delta))


def kl_inverse(mean: float, budget: float) -> float:
    """Give the largest ``q`` with ``kl(mean, q) <= budget``, rounded up.

    ``kl`` is the divergence between two Bernoulli distributions. With
    ``budget = ln(1/delta) / n`` this is Hoeffding's limit for the mean of `n` losses in [0, 1].

    Examples
    --------
    >>> round(kl_inverse(0.1, 0.01), 4)
    0.1477
    """
    if not (0 <= mean <= 1 and budget >= 0):
        raise ValueError(f"Expected a mean in [0, 1] and a budget >= 0, got {mean} and {budget}.")
    return float(kl_inverses(mean, budget))


def kl_inverses(means: ArrayLike, budgets: ArrayLike) -> NDArray[np.float64]:
    """Give `kl_inverse` for each element, by bisection."""
    mean = np.asarray(means, dtype=np.float64)
    low = mean
    high: NDArray[np.float64] = np.minimum(1.0, mean + np.sqrt(np.divide(budgets, 2)))  # Pinsker
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        outside = rel_entr(mean, middle) + rel_entr(1 - mean, 1 - middle) > budgets
        low, high = np.where(outside, low, middle), np.where(outside, middle, high)
    return high
