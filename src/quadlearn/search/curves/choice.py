"""From a sample of rows to the settings of a GAM."""

import math
import time
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from quadlearn.linalg.threads import one_blas_thread
from quadlearn.optim.fitting.curves import ADDITIVE, Coordinates
from quadlearn.search import tuning
from quadlearn.search.curves.links import LOG_LOSS, may_suit_log_link, root_squared_error
from quadlearn.search.curves.stages import Choice, choose
from quadlearn.search.curves.trials import CurveCandidate, CurveSearch, CurveTrials
from quadlearn.search.folds import Fold, Sample, is_automatic, make_folds, screening_count
from quadlearn.search.results import Results
from quadlearn.search.scoring import Score, Validation
from quadlearn.search.trials import say


@dataclass(frozen=True)
class Outcome:
    search: CurveSearch
    choice: Choice
    results: Results[CurveCandidate]
    n_splits: int = 0
    weight: float | None = None
    """The weight of the rows that a fold trained on. None if nothing was searched."""
    link_errors: dict[str, float] | None = None
    """If two links were searched, each loss's root mean squared error on the validation rows."""


def find_settings(
    search: CurveSearch, sample: Sample, cv: Any, groups: Any, scorer: Any, *, any_link: bool
) -> Outcome:
    """With `any_link`, a log link is searched too where it may suit, and the better link wins."""
    if (winner := _pinned(search)) is not None:
        results = Results({winner: {0: Score(math.nan, math.nan)}})
        return Outcome(search, Choice(winner, winner, winner.smoothing), results)
    validation = Validation(sample, search.spec, scorer, curved=True)
    folds = _folds(validation, cv, groups, search.spec.seed)
    weight = float(np.mean([sample.weights[fold.train].sum() for fold in folds]))
    # A pinned strength is in the units of one loss.
    any_link = (
        any_link and not (search.alpha or search.smoothing) and may_suit_log_link(validation.sample)
    )

    def run(own: CurveSearch, judge: Validation) -> tuple[float, float, Outcome]:
        trials = CurveTrials(own, judge, folds)
        choice = choose(trials)
        error = root_squared_error(trials, choice.winner) if any_link else math.nan
        merit = -error if scorer is None else trials.results.mean(choice.winner).merit[0]
        return merit, error, Outcome(own, choice, trials.results, len(folds), weight)

    with nullcontext() if search.n_jobs in (None, 1) else one_blas_thread():
        if not any_link:
            return run(search, validation)[2]
        first = run(replace(search, deadline=(time.time() + search.deadline) / 2), validation)
        say(search.verbose, "trying a log link")
        logs = replace(search, spec=replace(search.spec, loss=LOG_LOSS))
        second = run(logs, Validation(sample, logs.spec, scorer, curved=True))
        errors = {search.spec.loss: first[1], LOG_LOSS: second[1]}
        return replace((second if second[0] > first[0] else first)[2], link_errors=errors)


def _pinned(search: CurveSearch) -> CurveCandidate | None:
    if search.smoothing and search.degree == 1:
        return CurveCandidate(ADDITIVE, search.smoothing)
    if search.smoothing and search.degree and search.penalty and search.alpha:
        coordinates = Coordinates("smooth", search.degree)
        return CurveCandidate(coordinates, search.smoothing, search.penalty, search.alpha)
    return None


def _folds(validation: Validation, cv: Any, groups: Any, seed: int) -> list[Fold]:
    """By default, only as many as hold enough rows, and enough of those that are not the usual."""
    sample = validation.sample
    folds = make_folds(cv, sample, validation.used, groups, seed)
    if not is_automatic(cv):
        return folds
    kinds = sample.y != 0 if sample.codes is None else sample.codes
    rare = kinds != (0 if sample.codes is None else np.bincount(kinds, sample.weights).argmax())
    others = [replace(fold, test=fold.test[rare[fold.test]]) for fold in folds]
    count = screening_count(sample, folds, tuning.SEARCH.curve_validation_rows)
    return folds[: max(count, screening_count(sample, others, tuning.SEARCH.rare_rows))]
