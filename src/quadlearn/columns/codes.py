"""Noticing numbers that are probably codes, such as -9 for "refused" or 999 for "never"."""

import re

import numpy as np

from quadlearn.io.text import listed
from quadlearn.linalg.arrays import Floats

_CODE = re.compile(r"-[1-9]|-?9+[6-9]")
_MOST_CODES, _FEWEST_ROWS, _FEWEST_OTHERS = 4, 3, 8


def likely_codes(values: Floats) -> list[float]:
    """Such numbers at either end of the values, where they stand apart from the others."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) <= _FEWEST_OTHERS:
        return []
    low = _leading_codes(distinct[:_MOST_CODES])
    # Small negative numbers that follow a far code may be ordinary ones.
    if low < len(distinct) and distinct[low] < 0:
        low = int(np.sum(distinct[:low] < -9))
    high = len(distinct) - _leading_codes(distinct[::-1][:_MOST_CODES])
    rest, found = distinct[low:high] / 2, []
    if len(rest) < _FEWEST_OTHERS:
        return []
    span = rest[-1] - rest[0]
    if low and counts[:low].sum() >= _FEWEST_ROWS:
        gap = rest[0] - distinct[low - 1] / 2
        # Whole numbers may simply run on below 0, so there a code must be far commoner.
        is_spike = counts[:low].max() > 3 * counts[low : low + 3].max()
        if gap > span / 2 or (rest[0] >= 0 and (gap > 1 or is_spike)):
            found += distinct[:low].tolist()
    if counts[high:].sum() >= _FEWEST_ROWS:
        is_far = distinct[high] / 2 - rest[-1] > span / 4
        found += distinct[high:].tolist() * bool(is_far and distinct[high] > 0)
    return found


def listed_codes(codes: list[float]) -> str:
    return listed(f"{code:.0f}" for code in codes)


def _leading_codes(values: Floats) -> int:
    is_code = [value % 1 == 0 and bool(_CODE.fullmatch(f"{value:.0f}")) for value in values]
    return [*is_code, False].index(False)
