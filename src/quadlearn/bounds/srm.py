"""Structural risk minimisation (the lecture's Lemma 7 and Proposition 8)."""

import math

from quadlearn.parameters import check_count, check_probability

_LEVELS_PER_DOUBLING = 8


def srm_share(level: int, delta: float = 0.05) -> float:
    """Give level ``k`` of a nested family its share ``delta / (k (k+1))``; they sum to `delta`.

    Parameters
    ----------
    level : int
        ``k``, counted from 1.
    delta : float
        The probability that the bound of any level fails.

    Examples
    --------
    >>> srm_share(1, 0.06), srm_share(2, 0.06)
    (0.03, 0.01)
    """
    check_count("level", level)
    check_probability("delta", delta)
    return delta / (level * (level + 1))


def level_radius(level: int) -> float:
    """Give the radius ``2^((k - 1) / 8)`` of level ``k``. It must not depend on the data."""
    return float(2 ** ((level - 1) / _LEVELS_PER_DOUBLING))


def level_holding(radius: float) -> int:
    """Give the first level whose radius is at least `radius`."""
    level = 1 + math.floor(_LEVELS_PER_DOUBLING * math.log2(max(radius, 1.0)))
    return level if level_radius(level) >= radius else level + 1
