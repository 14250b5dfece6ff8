"""Scoring a fit on validation rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.stats import entropy
from sklearn import config_context

from quadlearn.design.chunks import local_chunks
from quadlearn.fitting.solve import Fit
from quadlearn.fitting.spec import Spec
from quadlearn.fitting.targets import Targets, as_numbers, class_factors, learn_targets
from quadlearn.linalg.arrays import Floats
from quadlearn.search.folds import Sample

# A class that a fold's training rows lack has no probability at all.
_LEAST_SHARE = 1e-9


@dataclass(frozen=True)
class Score:
    """The user's `value`, which picks the winner, and the `error` that steers and breaks ties."""

    value: float
    error: float
    weight: float = 1.0
    rows: Any = field(default=None, compare=False)
    """On one fold: each row's error and weight, of shape (2, n)."""

    @classmethod
    def mean(cls, scores: list["Score"]) -> "Score":
        """Over folds. One that could not be scored counts for the error only."""
        values, errors, weights = np.array([(m.value, m.error, m.weight) for m in scores]).T
        known = ~np.isnan(values)
        score = np.average(values[known], weights=weights[known]) if known.any() else math.nan
        return cls(float(score), float(np.average(errors, weights=weights)))

    @property
    def merit(self) -> tuple[float, float]:
        """Higher is better. Differences as small as rounding errors are ties."""
        score = -math.inf if math.isnan(self.value) else self.value
        return float(f"{score:.10g}"), -round(self.error, 12)

    def gains_on(self, other: "Score", share: float, least: float = 0.0) -> bool:
        """Whether the error is lower by that share and by `least`, or a user's score higher."""
        own_score = not math.isclose(self.value, 1 - self.error, abs_tol=1e-12)
        lower = self.error < other.error - max(share * other.error, least)
        return lower or (own_score and self.merit[0] > other.merit[0])


class Validation:
    """How the fits of one search are scored: by the loss's own error, and by the user's scorer.

    Without a scorer, a score's value is one minus its error. With `log_loss`, probabilities are
    judged by that, as a share of the classes' entropy.
    """

    def __init__(
        self,
        sample: Sample,
        spec: Spec,
        scorer: Callable[..., float] | None,
        log_loss: bool = False,
    ) -> None:
        # The error of a quantity is measured against its mean, even for a model without an offset.
        self.used = sample.weights > 0
        """Which rows count at all."""
        y, weights = sample.y[self.used], sample.weights[self.used]
        chunks = local_chunks(np.empty((len(y), 1)), y, weights)
        targets = learn_targets(chunks, replace(spec, homogeneous=False))
        self.loss, self.shift, self.unit = targets.loss, targets.shift, targets.unit
        self.scorer, self.n_outputs, self.null_error = scorer, len(targets.offset), 1.0
        self.log_loss = log_loss and self.loss.has_probabilities
        if self.loss.classifies:
            classes, codes = np.unique(sample.y, return_inverse=True)
            totals = np.bincount(codes, sample.weights).astype(float)
            self.class_factors = class_factors(spec.class_weight, classes, totals)
            self.sample = replace(sample, codes=codes)
            self.used &= self.class_factors[codes] > 0
            if self.log_loss:
                self.null_error = float(entropy(totals * self.class_factors))
        else:
            self.sample = replace(sample, y=as_numbers(sample.y))
            self.null_error = self._null_error(targets) or 1.0
        self.weighted = bool(np.ptp(sample.weights[self.used]))

    def score(self, fit: Fit, rows: Sample, estimator: Callable[[], Any]) -> Score:
        """`estimator` makes what the user's scorer is given."""
        scores, weights = fit.model.scores(rows.X), rows.weights
        if rows.codes is None:
            errors = self._quantity_errors(scores, rows.y) / self.null_error
        else:
            truth = rows.y[:, None] == fit.classes
            errors = self.loss.validation_errors(scores, truth)
            if self.log_loss:
                errors = (
                    -np.log((self.loss.link(scores) * truth).sum(axis=1).clip(_LEAST_SHARE))
                    / self.null_error
                )
            weights = weights * self.class_factors[rows.codes]
        error = float(np.average(errors, weights=weights))
        value = 1 - error if self.scorer is None else self._score(self.scorer, estimator(), rows)
        return Score(value, error, float(weights.mean()), np.array([errors, weights]))

    def _quantity_errors(self, scores: Floats, y: Floats) -> Floats:
        scaled = ((each - self.shift) / self.unit for each in (scores, y[:, None]))
        return self.loss.validation_errors(*scaled)

    def _null_error(self, targets: Targets) -> float:
        y, weights = self.sample.y[self.used], self.sample.weights[self.used]
        scores = np.full((len(y), 1), self.shift + self.unit * targets.offset)
        return float(np.average(self._quantity_errors(scores, y), weights=weights))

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
