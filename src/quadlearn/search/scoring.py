"""Scoring a fitted model on validation rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from sklearn import config_context

from quadlearn.linalg.arrays import Floats
from quadlearn.search.folds import Sample


class RowErrors(Protocol):
    def __call__(self, fitted: Any, rows: Sample) -> tuple[Floats, Floats]:
        """Each row's error, which has no unit and moves smoothly with the model, and its weight."""


@dataclass(frozen=True)
class BrierErrors:
    """Half the squared distance from the probabilities to the true class.

    A hinge model has no probabilities, so its scores stand in, mapped from [-1, 1] to [0, 1].
    """

    class_factors: Floats

    def __call__(self, fitted: Any, rows: Sample) -> tuple[Floats, Floats]:
        if fitted.loss == "logistic":
            shares = fitted.predict_proba(rows.X)
        else:
            shares = (fitted.decision_function(rows.X).clip(-1, 1) + 1) / 2
            shares = np.c_[1 - shares, shares] if shares.ndim == 1 else shares
        truth = rows.y[:, None] == fitted.classes_
        errors = ((shares - truth) ** 2).sum(axis=1) + ~truth.any(axis=1)
        return errors / 2, rows.weights * self.class_factors[rows.codes]


@dataclass(frozen=True)
class ResidualErrors:
    """`|residual|^power`, over its mean for a model that predicts the mean of all rows."""

    power: int
    unit: float

    @classmethod
    def of(cls, sample: Sample, power: int) -> "ResidualErrors":
        shares = sample.weights / sample.weights.sum()
        deviations = np.abs(sample.y - shares @ sample.y)[shares > 0]
        largest = deviations.max() or 1.0
        unit = largest * (shares[shares > 0] @ (deviations / largest) ** power) ** (1 / power)
        return cls(power, float(unit) or 1.0)

    def __call__(self, fitted: Any, rows: Sample) -> tuple[Floats, Floats]:
        return np.abs((fitted.predict(rows.X) - rows.y) / self.unit) ** self.power, rows.weights


@dataclass(frozen=True)
class Mark:
    """The user's `score`, which picks the winner, and the `error` that steers and breaks ties."""

    score: float
    error: float
    weight: float = 1.0

    @classmethod
    def mean(cls, marks: list["Mark"]) -> "Mark":
        """Over folds. One that could not be scored counts for the error only."""
        scores, errors, weights = np.array([(m.score, m.error, m.weight) for m in marks]).T
        known = ~np.isnan(scores)
        score = np.average(scores[known], weights=weights[known]) if known.any() else math.nan
        return cls(float(score), float(np.average(errors, weights=weights)))

    @property
    def merit(self) -> tuple[float, float]:
        """Higher is better. Differences as small as rounding errors are ties."""
        score = -math.inf if math.isnan(self.score) else self.score
        return float(f"{score:.10g}"), -round(self.error, 12)

    def gains_on(self, other: "Mark", share: float) -> bool:
        """Whether the error is lower by that share, or a score of the user's own is higher."""
        own_score = not math.isclose(self.score, 1 - self.error, abs_tol=1e-12)
        lower = self.error < (1 - share) * other.error
        return lower or (own_score and self.merit[0] > other.merit[0])


@dataclass(frozen=True)
class Judge:
    errors: RowErrors
    scorer: Callable[..., float] | None
    """None scores one minus the error."""
    weighted: bool

    def mark(self, fitted: Any, rows: Sample) -> Mark:
        errors, weights = self.errors(fitted, rows)
        error = float(np.average(errors, weights=weights))
        score = 1 - error if self.scorer is None else self._score(self.scorer, fitted, rows)
        return Mark(score, error, float(weights.mean()))

    def _score(self, scorer: Callable[..., float], fitted: Any, rows: Sample) -> float:
        weights = {"sample_weight": rows.weights} if self.weighted else {}
        try:
            with config_context(enable_metadata_routing=False):
                score = scorer(fitted, rows.X, rows.y, **weights)
        except ValueError:
            # Many metrics are undefined on a fold that lacks a rare class.
            if rows.codes is None or np.array_equal(np.unique(rows.y), fitted.classes_):
                raise
            return math.nan
        except TypeError as error:
            if not (self.weighted and "sample_weight" in str(error)):
                raise
            raise ValueError(f"scoring={scorer!r} does not take sample_weight.") from error
        if np.ndim(score) or isinstance(score, dict):
            raise ValueError(f"scoring must give one number; got {score!r}.")
        return float(score)
