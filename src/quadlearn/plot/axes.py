"""Axes whose ticks are evenly stepped and written alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, Formatter, MaxNLocator, NullLocator

from quadlearn.inspection.scale import MINUS
from quadlearn.linalg.arrays import Floats

# An amount is skewed if half of the rows lie within this share of its range.
_CROWDED = 0.15
# The share of an axis that the label of an amount takes.
_LABEL_ROOM = 0.16


class _Alike(Formatter):
    """With the fewest decimals that give every tick exactly."""

    def __init__(self, as_shares: bool) -> None:
        self._scale, self._unit = (100, "%") if as_shares else (1, "")

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        ticks = self._scale * np.array(values, float)
        largest, gap = np.abs(ticks).max(initial=0), np.diff(np.unique(ticks)).min(initial=np.inf)
        exact = (
            n
            for n in range(9)
            if np.abs(ticks.round(n) - ticks).max(initial=0) <= 1e-6 * min(gap, largest)
        )
        decimals = next(exact, None) if largest < 1e12 else None
        # Years keep their digits together.
        style = ".3g" if decimals is None else f"z{',' * bool(largest >= 1e4)}.{decimals}f"
        return [
            format(tick, style).replace("-", MINUS, int(tick < 0)) + self._unit for tick in ticks
        ]


def number_axis(axis: Axis, *, as_shares: bool = False, whole: bool = False) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole))
    axis.set_major_formatter(_Alike(as_shares))


def stretch_if_skewed(ax: Any, x: Floats, shares: Floats) -> bool:
    """Make the x axis logarithmic away from 0, if the rows crowd there. `x` is in rising order."""
    ranks = np.cumsum(shares) / (shares.sum() or np.nan)
    if len(x) < 20 or np.isnan(ranks).any() or not x[-1] > 0 or x[0] < -x[-1]:
        return False
    positive = np.cumsum(shares * (x > 0))
    low, middle = x[positive.searchsorted(np.array([0.1, 0.5]) * positive[-1])]
    if not 0 < middle < _CROWDED * x[-1]:
        return False
    ax.set_xscale("asinh", linear_width=max(low, middle / 20))
    powers = 10.0 ** np.arange(np.ceil(np.log10(max(low, middle / 20))), np.log10(x[-1]) + 1e-9)
    ticks = (
        powers[:: len(powers) // 5 + 1]
        if len(powers) > 2
        else np.outer(np.r_[powers[:1] / 10, powers], [1, 3]).ravel()[1:]
    )
    place, kept = ax.xaxis.get_transform().transform, list[float]()
    room = _LABEL_ROOM * np.ptp(place(x))
    for tick in np.r_[0, ticks]:
        if x[0] <= tick <= x[-1] and (not kept or np.ptp(place([kept[-1], tick])) > room):
            kept.append(tick)
    ax.xaxis.set_major_locator(FixedLocator(kept))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(_Alike(False))
    return True
