"""What held-out rows add to a fitted model: a threshold, and the size of its intervals or sets."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from quadlearn.linalg.arrays import Array, Floats, Integers

LEAST_CHANCE = 1e-300
"""Another library's probability of 0 counts as this, so that it has log odds."""


@dataclass(frozen=True)
class Threshold:
    """Of two classes, the one at `positive` is predicted where its score is at least `score`."""

    positive: int
    score: float

    @property
    def probability(self) -> float:
        """The same threshold, for a score in log odds."""
        return 0.0 if self.score < np.log(LEAST_CHANCE) else float(expit(self.score))

    def chosen(self, decisions: Array) -> Array:
        """Whether each row is positive, given the scores of the second class."""
        return (decisions if self.positive else -decisions) >= self.score


@dataclass(frozen=True, eq=False)
class ErrorScale:
    """How large a row's error usually is. Its logarithm is a sum of piecewise linear functions.

    The first is a function of the prediction, and the others of the positions in these `columns`.
    """

    columns: Integers
    knots: tuple[Floats, ...]
    heights: tuple[Floats, ...]

    def of(self, predictions: Floats, rows: Array) -> Floats:
        values = [predictions, *(rows[:, j] for j in self.columns)]
        return np.asarray(np.exp(sum(map(np.interp, values, self.knots, self.heights))))


@dataclass(frozen=True, eq=False)
class Conformal:
    """A conformal calibration, which gives each row an interval or a set of classes.

    An interval reaches `limit` error scales from the prediction, and no lower than `floor`. A set
    holds the classes whose probability is at least `limit`, or their own `class_limits`.
    """

    limit: float
    floor: float = -np.inf
    scale: ErrorScale | None = None
    class_limits: Floats | None = None

    @property
    def least_probabilities(self) -> Any:
        return self.limit if self.class_limits is None else self.class_limits

    def intervals(self, predictions: Floats, rows: Array) -> Floats:
        reach = self.limit * (1 if self.scale is None else self.scale.of(predictions, rows))
        return np.column_stack([np.maximum(predictions - reach, self.floor), predictions + reach])

    def sets(self, probabilities: Floats) -> Array:
        return np.asarray(probabilities >= self.least_probabilities)
