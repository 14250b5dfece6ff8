"""Choose thresholds on held-out rows that guarantee a requested recall, precision or coverage.

Each threshold is slightly looser than the score it comes from, so that rows tied with that score
stay on the same side of it under any rounding, even in float32.
"""

import numpy as np

from quadlearn.bounds.binomial import clopper_pearson
from quadlearn.bounds.order import allowed_misses, rows_needed
from quadlearn.io.cells import Mask
from quadlearn.linalg.arrays import Floats

SLACK = 1e-4
_CANDIDATES = 60


class TooFewRowsError(ValueError):
    """There are too few held-out rows to prove the requested guarantee."""


def deciding_row(nonconformity: Floats, share: float, delta: float, goal: str, rows: str) -> int:
    """Find the row whose value bounds `share` of new rows' values, with probability 1 - delta.

    `goal` and `rows` are phrases for the error message, such as "a recall" and "held-out rows".
    """
    misses = allowed_misses(len(nonconformity), share, delta)
    if misses < 0:
        raise TooFewRowsError(
            f"Promising {goal} of {share:g} takes at least {rows_needed(share, delta):,} {rows}, "
            f"and there are {len(nonconformity):,}. Add rows, hold out more, or ask for less."
        )
    return int(np.argsort(nonconformity, kind="stable")[len(nonconformity) - 1 - misses])


def loosened(scores: Floats) -> Floats:
    return np.asarray(scores - SLACK * np.maximum(np.abs(scores), 1))


def precision_candidates(scores: Floats, positive: Mask, n_held_out: int, delta: float) -> Floats:
    """List decreasing thresholds from training scores, starting at the likeliest to pass."""
    order = np.argsort(-scores, kind="stable")
    most = max(int(positive.sum()), 1)
    ranks = (
        np.linspace(0, min(2 * most, len(scores)), _CANDIDATES)[1:],
        np.geomspace(most, len(scores), _CANDIDATES // 4),
    )
    counts = np.unique(np.ceil(np.concatenate(ranks)).astype(int).clip(1, len(scores)))
    # Adding two imaginary mistakes keeps a few lucky top rows from looking best.
    wrong = 1 - np.cumsum(positive[order])[counts - 1] / (counts + 2)
    expected = np.maximum(counts * n_held_out // len(scores), 1)
    limits = [
        clopper_pearson(round(w * n), int(n), delta) for w, n in zip(wrong, expected, strict=True)
    ]
    # Training scores are optimistic, so the first threshold flags at most 3/4 as many rows as are
    # positive.
    start = int(np.argmin(np.where(counts <= max(0.75 * most, counts[0]), limits, np.inf)))
    return np.unique(loosened(scores[order][counts[start:] - 1]))[::-1]


def precise_threshold(
    candidates: Floats, scores: Floats, positive: Mask, share: float, delta: float
) -> float:
    """Test the candidates in order, and return the last to prove a precision of `share`.

    Testing stops at the first failure. In such a fixed sequence, each test may use the full
    `delta`.
    """
    passed = None
    for threshold in candidates:
        called = positive[scores >= threshold]
        if not len(called) or clopper_pearson(int((~called).sum()), len(called), delta) > 1 - share:
            break
        passed = float(threshold)
    if passed is not None:
        return passed
    start = f"The held-out rows cannot support a precision of {share:g}."
    measured = float(called.mean()) if len(called) else 1.0
    found = f"At the first threshold, {called.sum():,} of {len(called):,} positive calls are right."
    needed = rows_needed(share, delta, measured if measured > share else 1.0)
    in_all = f", or about {-(-needed * len(scores) // max(len(called), 1)):,} held-out rows in all"
    advice = f"No number of rows would do at that rate, and with no mistake it takes {needed:,}."
    if measured > share:
        advice = f"At that rate, the promise takes {needed:,} of them{in_all}."
    raise TooFewRowsError(f"{start} {found} {advice}")
