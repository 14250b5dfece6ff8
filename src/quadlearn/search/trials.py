"""Loose, warm-started fits of one family on some folds."""

import logging
import math
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.threads import one_blas_thread
from quadlearn.model.coefficients import Spectral
from quadlearn.model.low_rank import LowRank
from quadlearn.optim.fitting.solve import Fit, solve
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.fitting.task import prepare
from quadlearn.search import tuning
from quadlearn.search.candidates import Candidate, Choices, Family, Grid
from quadlearn.search.folds import Fold, screening_folds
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

    @cached_property
    def screening(self) -> tuple[int, int]:
        """How many of the first folds screen the candidates, and how many rows they validate on."""
        return screening_folds(self.validation.sample, self.folds, tuning.SEARCH.screening_rows)

    @property
    def least_gain(self) -> float:
        """In classification, a smaller fall in the error is the doing of a row or two."""
        least, rows = tuning.SEARCH.least_class_gain
        return max(least, rows / self.screening[1]) * self.validation.loss.classifies


def say(verbose: int, message: str) -> None:
    logger.info("search: %s", message)
    if verbose:
        print(f"search: {message}", file=sys.stderr)


class OutOfTimeError(Exception):
    """The search's deadline has passed."""


class Trials:
    """Tries candidates of one family, each on all of `folds`, which may be changed."""

    def __init__(
        self,
        search: Search,
        family: Family,
        folds: Sequence[int],
        starts: dict[int, LowRank],
        owed: bool,
    ) -> None:
        """`owed` lets the first candidate through after the deadline, so that there is a result."""
        self.search, self.family, self.folds, self.owed = search, family, folds, owed
        self.results = Results[Candidate]()
        self.full_rank = 0
        """The highest rank of an output in the last candidate's convex fits."""
        self.nearly_empty = True
        """Whether they gained next to nothing on the empty model."""
        self.start_alpha: float | None = None
        """The alpha at which the `starts` are this family's fits, if they are."""
        self._starts, self._fitters = starts, dict[int, _Fitter]()

    def grid(self, rival: Score | None = None) -> Grid:
        """A rival's score on the first fold shows how small a good model's residuals are."""
        self._check_time()
        fitter, share = self._fitter(self.folds[0]), 1.0
        if rival and fitter.spec.nuclear:
            empty = fitter.task.to_model(fitter.task.empty())
            share = (
                min(
                    rival.error
                    / (self.search.validation.score(empty, fitter.held_out, None).error or 1),
                    1,
                )
                ** 0.5
            )
        return self.search.choices.grid(self.family, fitter.task, share)

    def score(self, alpha: float, rank: int | None) -> Score:
        candidate = Candidate(self.family, alpha, rank)
        scores = dict(self.results.scores.get(candidate, {}))
        new = [fold for fold in self.folds if fold not in scores]
        for fold in new:
            self._check_time()
            fitter = self._fitter(fold)
            scores[fold] = fitter.score(candidate)
            self.full_rank = max(self.full_rank * (fold != new[0]), fitter.full_rank)
            self.nearly_empty = fitter.gain < tuning.SEARCH.nearly_empty
        self.results.scores[candidate], self.owed = scores, False
        score = Score.mean([scores[fold] for fold in self.folds])
        if new:
            message = f"{candidate}: score {score.value:.4g} on {len(self.folds)} fold(s)"
            say(self.search.verbose, message)
        return score

    def is_noisy(self, alpha: float) -> bool:
        """Whether a larger alpha has let in a flood of directions, which a refit must undo."""
        solved = self._fitter(self.folds[0]).solved
        ranks = [
            int(solved[each].ranks.max()) for each in sorted(solved, reverse=True) if each > alpha
        ]
        if self.nearly_empty or not self.search.choices.has_ranks_to_try(self.family.penalty):
            return False
        return any(
            after > tuning.SEARCH.rank_jump * max(before, 4) for before, after in pairwise(ranks)
        )

    def keep_starts(self) -> None:
        """Add to the results each fold's convex model at the best alpha."""
        for best in self.results.ranking()[:1]:
            for fold, fitter in self._fitters.items():
                if (convex := fitter.solved.get(best.alpha)) is not None:
                    self.results.starts[self.family, fold] = fitter.task.to_model(convex).low_rank

    def _check_time(self) -> None:
        if not self.owed and time.time() > self.search.deadline:
            raise OutOfTimeError

    def _fitter(self, fold: int) -> "_Fitter":
        fitter = self._fitters.get(fold) or _Fitter(
            self.search, self.family, fold, self._starts.get(fold)
        )
        if self.start_alpha and fold in self._starts:
            fitter.solved.setdefault(self.start_alpha, fitter.start)
        if len(self._fitters) < tuning.SEARCH.kept_folds:
            self._fitters[fold] = fitter
        return fitter


class _Fitter:
    """One family on one fold. No other fold's model starts a fit: it has seen these test rows."""

    def __init__(self, search: Search, family: Family, fold: int, start: LowRank | None) -> None:
        sample, rows = search.validation.sample, search.folds[fold]
        self.search, self.spec, self.held_out = search, family.spec(search.spec), sample[rows.test]
        self.task = prepare(sample[rows.train].inputs(), self.spec)
        self.start = self.task.to_start(start)
        self.solved: dict[float, Spectral] = {}
        self.gain, self.full_rank = 0.0, 0
        """Of the last convex fit."""
        self._kernel: Floats | None = None

    def score(self, candidate: Candidate) -> Score:
        validation, estimator = self.search.validation, self.search.estimator
        fit = partial(self._fit, candidate.alpha, candidate.rank)
        with one_blas_thread():  # On a kernel's small products, threads only fight.
            scores = (
                None if self.spec.nuclear or candidate.rank else self._by_kernel(candidate.alpha)
            )
        if scores is None:
            found = fit()
            return validation.score(
                found.model, self.held_out, partial(estimator, candidate, found)
            )
        classes = self.task.targets.classes
        return validation.judge(scores, classes, self.held_out, lambda: estimator(candidate, fit()))

    def _by_kernel(self, alpha: float) -> Floats | None:
        """The held-out rows' scores without a model, which only a user's scorer needs."""
        task, units, offsets = self.task, self.task.targets.units, self.held_out.offsets
        if (machine := task.kernel_machine) is None:
            return None
        gain = tuning.SEARCH.trial_gain * units.near_share
        coefficients, objective = machine.solve(alpha / units.strength(nuclear=False), gain, gain)
        self.gain = task.null_loss / objective - 1 if objective else math.inf
        if self._kernel is None:
            self._kernel = machine.kernel(task.embed(self.held_out.X))
        forms = (coefficients @ self._kernel).T
        scores: Floats = units.shift + units.unit * (task.targets.intercept + forms)
        return scores if offsets is None else scores + offsets.reshape(scores.shape)

    def _fit(self, alpha: float, rank: int | None) -> Fit:
        tol, rounds = tuning.SEARCH.loose_gap, tuning.SEARCH.trial_rounds
        spec = replace(self.spec, alpha=alpha, rank=rank, tol=tol, max_iter=rounds, on_round=None)
        if alpha in self.solved:  # Only the rank is new.
            spec = replace(spec, max_iter=0)
        spec = replace(spec, least_gain=tuning.SEARCH.trial_gain)
        nearest = min(self.solved, key=lambda known: abs(math.log(known / alpha)), default=None)
        fit = solve(self.task, spec, self.start if nearest is None else self.solved[nearest])
        self.solved[alpha], self.gain = fit.convex, fit.gain
        self.full_rank = int(fit.convex.ranks.max())
        return fit
