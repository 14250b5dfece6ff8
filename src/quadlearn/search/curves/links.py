"""Choosing between the squared error and a log link, by their errors on the user's scale."""

import numpy as np

from quadlearn.model.links import inverse_link
from quadlearn.search import tuning
from quadlearn.search.curves.trials import CurveCandidate, CurveTrials
from quadlearn.search.folds import Sample
from quadlearn.search.scoring import damped

LOG_LOSS = "poisson"
"""Of the losses with a log link, it takes zeros, and its predictions add up to the targets."""


def may_suit_log_link(sample: Sample) -> bool:
    """Whether the targets are never negative, and have a long upper tail."""
    y, weights = sample.y[sample.weights > 0], sample.weights[sample.weights > 0]
    if y.min() < 0 or not np.ptp(y):
        return False
    deviations = y / y.max() - np.average(y / y.max(), weights=weights)
    second, third = (np.average(deviations**k, weights=weights) for k in (2, 3))
    return bool(third > tuning.SEARCH.log_link_skew * second**1.5)


def root_squared_error(trials: CurveTrials, candidate: CurveCandidate) -> float:
    """Of the candidate's predictions on the validation rows, with far ones damped."""
    validation = trials.validation
    _, weights, scores = np.hstack([s.rows for s in trials.results.scores[candidate].values()])
    y = np.concatenate([fitter.held_out.y for fitter in trials.fitters])
    unit = validation.sample.y[validation.used].max()
    errors = ((inverse_link(validation.loss.link, scores) - y) / unit).clip(-1e100, 1e100) ** 2
    return float(unit * np.average(damped(errors, weights), weights=weights) ** 0.5)
