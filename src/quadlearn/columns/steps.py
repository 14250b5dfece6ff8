"""A number as a step function, and choosing its cuts."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from quadlearn.columns.column import Axis
from quadlearn.columns.numeric import Spline
from quadlearn.linalg.arrays import Floats

_CANDIDATES = 64
# A bin needs this many rows, and this share of their weight.
_FEWEST_ROWS, _LEAST_SHARE = 30, 0.01
# A cut may move by about a quarter of a bin to be ten times rounder.
_ROUNDNESS = 0.15


@dataclass(frozen=True, eq=False, kw_only=True)
class Step(Spline):
    """B-splines of degree 0: the indicator of each bin, which runs from its knot up to the next.

    The first knot is no cut, since the first bin also takes every lower number.
    """

    highest: float
    """The largest training value."""

    @cached_property
    def axis(self) -> Axis:
        return Axis(1.0 * np.arange(len(self.knots)), trend=self.trend)

    @property
    def extremes(self) -> tuple[float, float]:
        return float(self.knots[0]), self.highest

    @cached_property
    def exact_positions(self) -> dict[float, int]:
        """A column of float32 holds a cut such as 0.7 as a slightly lower number."""
        cuts = (
            (k, cut, float(np.float32(cut))) for k, cut in enumerate(self.knots) if k and cut % 1
        )
        return {
            low: k for k, cut, low in cuts if self.knots[k - 1] < low < cut
        } | super().exact_positions

    def positions_on_axis(self, values: Floats) -> Floats:
        return 1.0 * np.searchsorted(self.knots[1:], values, "right")


def bin_names(edges: Floats) -> list[str]:
    """Of the bins that start at these knots."""
    cuts = [f"{cut + 0:,.12g}" if abs(cut) >= 1e5 else f"{cut + 0:.12g}" for cut in edges[1:]]
    if not cuts:
        return ["any number"]
    middle = (f"{low} to under {high}" for low, high in pairwise(cuts))
    return [f"under {cuts[0]}", *middle, f"{cuts[-1]} and over"]


def step_knots(values: Floats, cuts: Floats) -> Floats:
    lowest = values.min()
    if len(cuts) and lowest >= cuts[0]:
        lowest = cuts[0] - max(1, abs(cuts[0]))
    return np.append(lowest, cuts)


def choose_cuts(values: Floats, weights: Floats, most_bins: int) -> Floats:
    """Round numbers that part the rows as evenly as their ties allow. The target plays no part."""
    distinct, inverse = np.unique(values, return_inverse=True)
    shares = np.bincount(inverse, weights) / weights.sum()
    ranks, count = np.cumsum(shares), max(_CANDIDATES, 4 * most_bins)
    common = np.flatnonzero(shares > 1 / count)
    places = np.r_[ranks.searchsorted(np.linspace(0, 1, count + 1)), common - 1, common + 1]
    ends = distinct[np.unique(places.clip(0, len(distinct) - 1))]
    cuts, steps = np.reshape([_roundest(*pair) for pair in pairwise(ends.tolist())], (-1, 2)).T
    if len(distinct) <= min(2, most_bins):
        return np.asarray(cuts)
    below = np.r_[0, distinct.searchsorted(cuts), len(distinct)]
    widths, rows = (
        np.subtract.outer(*[np.r_[0, np.cumsum(each)][below]] * 2)
        for each in (shares, np.bincount(inverse))
    )
    low, high = distinct[ranks.searchsorted([0.25, 0.75])] / 2
    oddness = np.log10((2 * (high - low) / steps).clip(1)) * _ROUNDNESS / most_bins**2
    # Of the bin that ends at each candidate, and starts at each other.
    costs = np.where((rows >= _FEWEST_ROWS) & (widths >= _LEAST_SHARE), widths**2, np.inf)
    costs += np.r_[0, oddness, 0][:, None]
    np.fill_diagonal(costs, 0)
    least, starts = np.where(np.arange(len(below)), np.inf, 0), []
    for _ in range(most_bins):
        starts.append((costs + least).argmin(axis=1))
        least = (costs + least).min(axis=1)
    chosen = [len(below) - 1]
    for own in reversed(starts):
        chosen.append(own[chosen[-1]])
    return np.asarray(cuts[np.setdiff1d(chosen, [0, len(below) - 1]) - 1])


def _roundest(low: float, high: float) -> tuple[float, float]:
    """The number above `low` and up to `high` that is a multiple of the largest round step."""
    top = math.ceil(math.log10(max(abs(low), abs(high))))
    for power in range(min(top, 307), max(top - 15, -300), -1):
        for step in (5 * 10.0**power, 10.0**power):
            nearest = (math.floor(high / step + 1e-9) - k for k in (0, 1))
            for cut in (round(multiple * step, -power) for multiple in nearest):
                if low < cut <= high:
                    return cut, step
    return high, high - low
