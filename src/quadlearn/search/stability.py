"""The winner of a search, fitted to each fold's own rows, to see which of its terms hold."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from quadlearn.linalg.streams import stream
from quadlearn.model.term_model import TermModel
from quadlearn.optim.fitting.background import Folds
from quadlearn.optim.fitting.solve import Fit, solve
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.fitting.task import prepare
from quadlearn.search import tuning
from quadlearn.search.folds import Sample, shuffled_splits


def fold_models(fit: Fit, sample: Sample) -> Folds:
    """A function that fits them, so that a model that nobody reads does not pay for them.

    There are none if the model has no terms to read.
    """
    limits, spec, rows = tuning.SEARCH, fit.spec, np.flatnonzero(sample.weights)
    least_rows, most_columns = limits.stability_sizes
    if fit.features.degree > 2 or len(rows) < least_rows or sample.X.shape[1] > most_columns:
        return tuple
    most = min(limits.curve_rows, limits.stability_numbers // sample.X.shape[1])
    rows = np.sort(stream("stability", spec.seed).permutation(rows)[:most])
    return cache(partial(_fitted_apart, fit, replace(spec, on_round=None), sample[rows]))


def _fitted_apart(fit: Fit, spec: Spec, sample: Sample) -> tuple[TermModel, ...]:
    """Folds share no row and start from nothing, so their noise is independent."""
    limits, features, rows = tuning.SEARCH, fit.features, np.arange(len(sample.y))
    groups = sample.groups
    fewest = len(rows) if groups is None else len(np.unique(groups))
    if fit.model.classes is not None:
        sample = replace(sample, codes=np.unique(sample.y, return_inverse=True)[1])
        fewest = min(fewest, 4 * np.unique(sample.y, return_counts=True)[1].min())
    count = limits.folds * (2 if fewest >= limits.rows_for_more_folds else 1)
    gain, rounds = limits.stability_trial
    spec = replace(spec, tol=gain, least_gain=gain, max_iter=rounds)
    start = fit.additive and replace(fit.additive, weights=0 * fit.additive.weights)
    try:
        parts = [own for _, own in shuffled_splits(count, sample, rows, groups, spec.seed)]
        fits = [
            solve(prepare(sample[own].inputs(), spec, features), spec, None, start) for own in parts
        ]
    except ValueError:
        return ()
    alike = all(np.array_equal(each.model.classes, fit.model.classes) for each in fits)
    return tuple(each.model for each in fits) if alike and len(fits) == count else ()
