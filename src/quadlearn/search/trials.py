"""Loose, warm-started fits of one family on some folds."""

import logging
import math
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from quadlearn.model.coefficients import Spectral
from quadlearn.optim.fitting.solve import Fit, solve
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.fitting.task import prepare
from quadlearn.search import tuning
from quadlearn.search.candidates import Candidate, Choices, Family, Grid
from quadlearn.search.folds import Fold
from quadlearn.search.results import Results
from quadlearn.search.scoring import Score, Validation

logger = logging.getLogger("quadlearn")


@dataclass(frozen=True)
class Search:
    """All that a worker needs to try candidates."""

    spec: Spec
    """The settings that are not searched."""
    choices: Choices
    validation: Validation
    folds: list[Fold]
    estimator: Callable[[Candidate, Fit], Any]
    """Makes the fitted estimator that the user's scorer is given."""
    deadline: float
    """By `time.time`, which all processes share."""
    verbose: int


def say(verbose: int, message: str) -> None:
    logger.info("search: %s", message)
    if verbose:
        print(f"search: {message}", file=sys.stderr)


class OutOfTimeError(Exception):
    """The search's deadline has passed."""


class Trials:
    """Tries candidates of one family, each on all of the given folds."""

    def __init__(
        self,
        search: Search,
        family: Family,
        folds: Sequence[int],
        starts: dict[tuple[Family, int], Spectral],
        owed: bool,
    ) -> None:
        """`owed` lets the first candidate through after the deadline, so that there is a result."""
        self.search, self.family, self.folds, self.owed = search, family, folds, owed
        self.results = Results[Candidate]()
        self.full_rank = 0
        """The highest rank of an output in the last candidate's convex fits."""
        self.nearly_empty = True
        """Whether they gained next to nothing on the empty model."""
        self._starts, self._fitters = starts, dict[int, _Fitter]()

    def grid(self) -> Grid:
        self._check_time()
        fitter = self._fitter(self.folds[0])
        return self.search.choices.grid(self.family, fitter.task.top_alpha(fitter.spec.nuclear))

    def score(self, alpha: float, rank: int | None) -> Score:
        candidate, results = Candidate(self.family, alpha, rank), self.results
        if candidate in results.scores:
            return results.mean(candidate)
        scores, starts, self.full_rank = {}, {}, 0
        for fold in self.folds:
            self._check_time()
            fitter = self._fitter(fold)
            fit = fitter.fit(alpha, rank)
            estimator = partial(self.search.estimator, candidate, fit)
            scores[fold] = self.search.validation.score(fit.model, fitter.held_out, estimator)
            self.full_rank = max(self.full_rank, int(fit.convex.ranks.max()))
            self.nearly_empty = fit.gain < tuning.SEARCH.nearly_empty
            if fold < tuning.SEARCH.kept_folds:
                starts[self.family, fold] = fitter.task.to_model(fit.convex).low_rank.spectral
        results.scores[candidate], self.owed = scores, False
        if results.ranking()[0] == candidate:
            results.starts.update(starts)
        score = results.mean(candidate)
        say(self.search.verbose, f"{candidate}: score {score.value:.4g} on {len(scores)} fold(s)")
        return score

    def _check_time(self) -> None:
        if not self.owed and time.time() > self.search.deadline:
            raise OutOfTimeError

    def _fitter(self, fold: int) -> "_Fitter":
        start = self._starts.get((self.family, fold))
        fitter = self._fitters.get(fold) or _Fitter(self.search, self.family, fold, start)
        if len(self.folds) <= tuning.SEARCH.kept_folds:
            self._fitters[fold] = fitter
        return fitter


class _Fitter:
    """One family on one fold. No other fold's model starts a fit: it has seen these test rows."""

    def __init__(self, search: Search, family: Family, fold: int, start: Spectral | None) -> None:
        sample, rows = search.validation.sample, search.folds[fold]
        self.spec, self.held_out = family.spec(search.spec), sample[rows.test]
        self.task = prepare(sample[rows.train].inputs(), self.spec)
        self.start = None if start is None else self.task.to_start(start)
        self.solved: dict[float, Spectral] = {}

    def fit(self, alpha: float, rank: int | None) -> Fit:
        tol, rounds = tuning.SEARCH.loose_gap, tuning.SEARCH.trial_rounds
        spec = replace(self.spec, alpha=alpha, rank=rank, tol=tol, max_iter=rounds, on_round=None)
        if alpha in self.solved:  # Only the rank is new.
            spec = replace(spec, max_iter=0)
        spec = replace(spec, least_gain=tuning.SEARCH.trial_gain)
        nearest = min(self.solved, key=lambda known: abs(math.log(known / alpha)), default=None)
        fit = solve(self.task, spec, self.start if nearest is None else self.solved[nearest])
        self.solved[alpha] = fit.convex
        return fit
