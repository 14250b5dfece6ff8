"""Choosing between the squared error and a log link, by their errors on the user's scale."""

import numpy as np

from quadlearn.model.links import inverse_link
from quadlearn.optim.fitting.quantities import as_numbers
from quadlearn.search.folds import Sample
from quadlearn.search.gam import tuning
from quadlearn.search.gam.strengths import FoldTrials
from quadlearn.search.scoring import damped

LOG_LOSS = "poisson"
"""Of the losses with a log link, it takes zeros, and its predictions add up to the targets."""


def may_suit_log_link(sample: Sample) -> bool:
    """Whether the targets are never negative, and have a long upper tail."""
    y, weights = as_numbers(sample.y)[sample.weights > 0], sample.weights[sample.weights > 0]
    if y.min() < 0 or not np.ptp(y):
        return False
    deviations = y / y.max() - np.average(y / y.max(), weights=weights)
    second, third = (np.average(deviations**k, weights=weights) for k in (2, 3))
    return bool(third > tuning.GAM.log_link_skew * second**1.5)


def root_squared_error(trials: FoldTrials) -> float:
    """Of the best trial's predictions on the validation rows, with far ones damped."""
    validation, candidate = trials.validation, trials.results.ranking()[0]
    _, weights, scores = np.hstack([s.rows for s in trials.results.scores[candidate].values()])
    y = np.concatenate([validation.sample.y[fold.test] for fold in trials.folds])
    unit = validation.sample.y[validation.used].max()
    errors = ((inverse_link(validation.loss.link, scores) - y) / unit).clip(-1e100, 1e100) ** 2
    return float(unit * np.average(damped(errors, weights), weights=weights) ** 0.5)
