"""Scoring a fit on validation rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.stats import entropy
from sklearn import config_context

from quadlearn.io.batches import local_batches
from quadlearn.linalg.arrays import Floats
from quadlearn.model.links import inverse_link
from quadlearn.model.term_model import TermModel
from quadlearn.optim.fitting.quantities import as_numbers
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.fitting.targets import Targets, class_factors, learn_targets
from quadlearn.search import tuning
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
    """On one fold: each row's error, weight and first score, of shape (3, n)."""

    @classmethod
    def mean(cls, scores: list["Score"]) -> "Score":
        """Over folds. One that could not be scored counts for the error only."""
        known = [each for each in scores if not math.isnan(each.value)]
        total = sum(each.weight for each in known) or math.nan
        error = sum(each.error * each.weight for each in scores) / sum(s.weight for s in scores)
        return cls(sum(each.value * each.weight for each in known) / total, error)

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


def damped(errors: Floats, weights: Floats) -> Floats:
    """Errors that grow only as a logarithm past a cap, so that no one row decides a search.

    As in Catoni's estimate of a mean, the cap grows with the root of the number of distinct rows.
    """
    reach, capped = tuning.SEARCH.row_cap * distinct_count(errors) ** 0.5, errors
    for _ in range(2):  # The first mean is swollen by the very rows that the cap is for.
        if not 0 < (cap := reach * np.average(capped, weights=weights)) < errors.max():
            break
        capped = np.minimum(errors, cap) + cap * np.log(np.maximum(errors / cap, 1))
    return capped


def distinct_count(values: Floats) -> int:
    """Equal rows count once, so that a weight is the same as repeating the row."""
    return len(np.unique(values.clip(-1e38, 1e38).astype(np.float32)))


class Validation:
    """How the fits of one search are scored: by the loss's own error, and by the user's scorer.

    Without a scorer, a score's value is one minus its error. For a GAM, a quantity's
    errors are `damped`, and probabilities are judged by the log loss over the classes' entropy.
    """

    def __init__(
        self,
        sample: Sample,
        spec: Spec,
        scorer: Callable[..., float] | None,
        is_gam: bool = False,
    ) -> None:
        # A quantity's error is measured against its mean, even for a model without an intercept.
        self.used = sample.weights > 0
        """Which rows count at all."""
        y, weights = sample.y[self.used], sample.weights[self.used]
        batches = local_batches(np.empty((len(y), 1)), y, weights)
        targets = learn_targets(batches, replace(spec, homogeneous=False))
        self.loss, self.units = targets.loss, targets.units
        self.scorer, self.n_outputs, self.null_error = scorer, len(targets.intercept), 1.0
        self.has_offset = spec.offset_scale is not None
        self.is_gam, self.log_loss = is_gam, is_gam and self.loss.has_probabilities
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

    def score(self, model: TermModel, rows: Sample, estimator: Callable[[], Any] | None) -> Score:
        """`estimator` makes what the user's scorer is given."""
        return self.judge(model.scores(rows.X, rows.offsets), model.classes, rows, estimator)

    def judge(
        self, scores: Floats, classes: Any, rows: Sample, estimator: Callable[[], Any] | None
    ) -> Score:
        """The same from a model's scores (n, K) and classes."""
        weights = rows.weights
        if rows.codes is None:
            errors = self._quantity_errors(scores, rows.y) / self.null_error
            # Not so for classes: where those nearly separate, a few rows are all of the log loss.
            if self.is_gam:
                # A claim in a short exposure is a huge rate, but no outlier: the row's own error
                # is that of the rate times its weight.
                sizes = np.where(weights > 0, weights, 1) if self.has_offset else 1
                errors = damped(errors * sizes, weights / sizes) / sizes
        else:
            truth = rows.y[:, None] == classes
            errors = self.loss.validation_errors(scores, truth)
            if self.log_loss:
                errors = (
                    -np.log((inverse_link("logit", scores) * truth).sum(axis=1).clip(_LEAST_SHARE))
                    / self.null_error
                )
            weights = weights * self.class_factors[rows.codes]
        error = float(np.average(errors, weights=weights))
        value = (
            self._score(self.scorer, estimator(), rows) if self.scorer and estimator else 1 - error
        )
        return Score(value, error, float(weights.mean()), np.array([errors, weights, scores[:, 0]]))

    def _quantity_errors(self, scores: Floats, y: Floats) -> Floats:
        scaled = (scores - self.units.shift) / self.units.unit
        return self.loss.validation_errors(scaled, self.loss.scaled(y[:, None], self.units))

    def _null_error(self, targets: Targets) -> float:
        y, weights = self.sample.y[self.used], self.sample.weights[self.used]
        scores = np.full((len(y), 1), targets.units.shift)
        return float(np.average(self._quantity_errors(scores, y), weights=weights))

    def _score(self, scorer: Callable[..., float], fitted: Any, rows: Sample) -> float:
        weights = {"sample_weight": rows.weights} if self.weighted else {}
        if fitted._model.has_offset or rows.offsets is not None:
            # A scorer cannot pass them on. A quantity's are already in its targets.
            fitted._fold_offsets = 0 if rows.offsets is None else rows.offsets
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
