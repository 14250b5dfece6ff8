"""The units in which solvers see a quantity, so that no rule of theirs depends on the user's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from quadlearn.linalg.arrays import Floats

OfTargets = Callable[[Floats], Floats]

# A target this many median deviations from the median is far, and sets no intercept or unit.
_FAR = 30


class Quantities(Protocol):
    """Weighted summaries of the targets, wherever they are kept."""

    @property
    def mean(self) -> float: ...

    def mean_of(self, function: OfTargets) -> float: ...

    def quantile_of(self, function: OfTargets, level: float) -> float: ...


@dataclass(frozen=True)
class Units:
    """A score is `shift + unit * s` for the solver's `s`. A ridge is `ridge` times the solver's."""

    shift: float = 0.0
    unit: float = 1.0
    ridge: float = 1.0
    near_share: float = 1.0
    """The share of the empty model's loss that is not due to far targets."""

    def strength(self, nuclear: bool) -> float:
        """A penalty's weight in the user's units, over the solver's."""
        return self.ridge * self.unit if nuclear else self.ridge

    def objective(self, value: float) -> float:
        """The solver's objective in the user's units."""
        return value * (self.ridge * self.unit) * self.unit


FARTHEST = 1000.0
"""A robust loss moves a target in to this many units. Further out, it pulls no harder."""


def robust_units(y: Quantities, shift: float | None, least: float) -> Units:
    """The mean, unless `shift` is given, and the mean distance from it, without far targets."""
    median = y.quantile_of(lambda v: v, 0.5)
    # Targets at the median are left out, since they may be most of them.
    ties = y.mean_of(lambda v: 1.0 * (v == median))
    fence = _FAR * y.quantile_of(lambda v: np.abs(v - median), (1 + ties) / 2)

    def mean_of_near(function: OfTargets) -> float:
        return y.mean_of(lambda v: np.where(np.abs(v - median) <= fence, function(v), 0))

    share = mean_of_near(np.ones_like)
    centre = median + mean_of_near(lambda v: v - median) / share if shift is None else shift
    unit = mean_of_near(lambda v: np.abs(v - centre)) / share or 1.0
    near, unit = share * unit, max(unit, least)
    whole = y.mean_of(lambda v: np.abs(v - centre).clip(max=FARTHEST * unit))
    return Units(centre, unit, near_share=min(near / whole, 1.0) if whole else 1.0)
