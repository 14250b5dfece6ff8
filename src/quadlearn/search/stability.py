"""The winner of a search, fitted to each fold's own rows, to see which of its terms hold."""

from dataclasses import replace
from typing import Any

import numpy as np

from quadlearn.fitting.solve import Fit, solve
from quadlearn.fitting.spec import Spec
from quadlearn.fitting.task import prepare
from quadlearn.linalg.streams import stream
from quadlearn.model.model import Model
from quadlearn.search import tuning
from quadlearn.search.folds import Sample, shuffled_splits


def fold_models(fit: Fit, spec: Spec, sample: Sample, groups: Any) -> tuple[Model, ...]:
    """Folds share no row and start from nothing, so their noise is independent.

    There are none if the model has no terms to read, or if a fold lacks what the fit needs.
    """
    limits, features = tuning.SEARCH, fit.model.features
    rows, (least_rows, most_columns) = np.flatnonzero(sample.weights), limits.stability_sizes
    if features.degree > 2 or len(rows) < least_rows or sample.X.shape[1] > most_columns:
        return ()
    rows = np.sort(stream("stability", spec.seed).permutation(rows)[: limits.curve_rows])
    if fit.classes is not None:
        sample = replace(sample, codes=np.unique(sample.y, return_inverse=True)[1])
    gain, rounds = limits.stability_trial
    spec = replace(spec, tol=gain, least_gain=gain, max_iter=rounds, on_round=None)
    start = fit.additive and replace(fit.additive, weights=0 * fit.additive.weights)
    try:
        parts = [own for _, own in shuffled_splits(limits.folds, sample, rows, groups, spec.seed)]
        fits = [
            solve(prepare(sample.take(own).inputs(), spec, features), spec, None, start)
            for own in parts
        ]
    except ValueError:
        return ()
    alike = all(np.array_equal(each.classes, fit.classes) for each in fits)
    return tuple(each.model for each in fits) if alike and len(fits) == limits.folds else ()
