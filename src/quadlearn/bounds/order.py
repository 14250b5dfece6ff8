"""Sample sizes and ranks for tolerance limits, as in split conformal prediction."""

import math
from bisect import bisect_right

from quadlearn.bounds.binomial import clopper_pearson

_MOST_ROWS = 10**9


def allowed_misses(n: int, share: float, delta: float) -> int:
    """The most of `n` held-out rows that a threshold may miss, or -1 if `n` is too small.

    Such a threshold covers at least `share` of new rows, with probability `1 - delta`.
    """
    return bisect_right(range(n), 1 - share, key=lambda k: clopper_pearson(k, n, delta)) - 1


def rows_needed(share: float, delta: float, measured: float = 1.0) -> int:
    """About how many rows prove a rate of `share`, if the observed rate is `measured`."""
    count = math.ceil(math.log(delta) / math.log(share))
    while (
        count < _MOST_ROWS
        and clopper_pearson(round(count * (1 - measured)), count, delta) > 1 - share
    ):
        count += 1 + count // 20
    return count
