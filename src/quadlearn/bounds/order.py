"""Limits that are order statistics of held-out scores, as split conformal prediction's are."""

import math
from bisect import bisect_right

from quadlearn.bounds.binomial import clopper_pearson

_MOST_ROWS = 10**9


def allowed_misses(n: int, share: float, delta: float) -> int:
    """The most of `n` rows that may fail while `share` of new ones provably pass; -1 if too few.

    A limit at the score that leaves out this many rows passes `share` with a chance of `1 - delta`.
    """
    return bisect_right(range(n), 1 - share, key=lambda k: clopper_pearson(k, n, delta)) - 1


def rows_needed(share: float, delta: float, measured: float = 1.0) -> int:
    """About how many rows prove `share`, if the higher share `measured` of them pass."""
    count = math.ceil(math.log(delta) / math.log(share))
    while (
        count < _MOST_ROWS
        and clopper_pearson(round(count * (1 - measured)), count, delta) > 1 - share
    ):
        count += 1 + count // 20
    return count
