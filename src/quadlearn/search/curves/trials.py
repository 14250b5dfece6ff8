"""Loose fits of curved candidates on every fold."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from sklearn.utils.parallel import Parallel, delayed

from quadlearn.columns.basis import Basis
from quadlearn.optim.fitting.curves import ADDITIVE, Coordinates, CurveTasks, Interactions
from quadlearn.optim.fitting.solve import Fit, solve
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.fitting.task import Task
from quadlearn.optim.problem.losses import loss_class
from quadlearn.search import tuning
from quadlearn.search.folds import Fold, Sample
from quadlearn.search.results import Results
from quadlearn.search.scoring import Score, Validation
from quadlearn.search.trials import OutOfTimeError, say


@dataclass(frozen=True)
class CurveCandidate:
    coordinates: Coordinates
    smoothing: float
    penalty: str = "nuclear"
    alpha: float = 0.0
    rank: int | None = None

    def spec(self, shared: Spec) -> Spec:
        alpha = self.alpha or 1.0  # Without interactions, any will do.
        return replace(
            shared, penalty=self.penalty, alpha=alpha, smoothing=self.smoothing, rank=self.rank
        )

    def params(self) -> dict[str, Any]:
        """The plain search's keys, and three more. Curves alone are linear in the bases."""
        return {
            "penalty": "linear" if self.coordinates == ADDITIVE else self.penalty,
            "whitening": 0.5 if self.coordinates.kind == "lines" else 0.0,
            "alpha": self.alpha or self.smoothing,
            "rank": self.rank,
            "smoothing": self.smoothing,
            "coordinates": self.coordinates.kind,
            "degree": self.coordinates.degree,
        }

    def __str__(self) -> str:
        text, (kind, degree) = f"smoothing {self.smoothing:.3g}", vars(self.coordinates).values()
        if kind == "none":
            return f"curves alone, {text}"
        text = (
            f"{self.penalty} on {kind} coordinates, degree {degree}, {text}, alpha {self.alpha:.3g}"
        )
        return text if self.rank is None else f"{text}, rank {self.rank}"


@dataclass(frozen=True, kw_only=True)
class CurveSearch:
    """What is asked. None for a setting leaves it to the search."""

    spec: Spec
    basis: Basis
    interactions: Interactions
    penalty: str | None
    alpha: float | None
    smoothing: float | None
    degree: int | None
    estimator: Callable[[CurveCandidate, Fit], Any]
    """Makes the fitted estimator that the user's scorer is given."""
    deadline: float
    n_jobs: int | None
    verbose: int

    @property
    def trial_spec(self) -> Spec:
        gain, rounds = tuning.SEARCH.curve_trial
        if not loss_class(self.spec.loss).smooth:
            rounds = tuning.SEARCH.kinked_trial_rounds
        return replace(self.spec, tol=gain, least_gain=gain, max_iter=rounds, on_round=None)

    def tasks(self, inputs: Any) -> CurveTasks:
        return CurveTasks(inputs, self.spec, self.basis, self.interactions)


class FoldFitter:
    """One fold. It keeps the task and the fits of one kind of coordinates at a time."""

    def __init__(self, search: CurveSearch, sample: Sample, fold: Fold) -> None:
        self.search, self.held_out = search, sample[fold.test]
        self.tasks = search.tasks(sample[fold.train].inputs())
        self.fits: dict[CurveCandidate, Fit] = {}
        self._task: dict[Coordinates, Task] = {}

    def task(self, coordinates: Coordinates) -> Task:
        if coordinates not in self._task:
            self._task = {coordinates: self.tasks.task(coordinates)}
        return self._task[coordinates]

    def fit(self, candidate: CurveCandidate, seed: CurveCandidate | None) -> Fit:
        """From the nearest fit of its kind or, failing that, from the main directions of `seed`."""
        spec = candidate.spec(self.search.trial_spec)
        if candidate.coordinates == ADDITIVE:
            return self.tasks.fit_alone(spec)
        alike = [
            c
            for c in self.fits
            if c.coordinates == candidate.coordinates and c.penalty == candidate.penalty
        ]
        nearest = min(alike, key=lambda c: abs(math.log(c.alpha / candidate.alpha)), default=seed)
        start = additive = None
        if nearest is not None:
            start, additive = self.fits[nearest].convex, self.fits[nearest].additive
            if not alike:
                sizes = abs(start.values)
                start = start.select(sizes > tuning.SEARCH.seed_share * sizes.max(initial=0))
        self.fits[candidate] = solve(self.task(candidate.coordinates), spec, start, additive)
        return self.fits[candidate]


class CurveTrials:
    def __init__(self, search: CurveSearch, validation: Validation, folds: list[Fold]) -> None:
        self.search, self.validation, self.results = search, validation, Results[CurveCandidate]()
        self.fitters = self._each(lambda fold: FoldFitter(search, validation.sample, fold), folds)

    def score(self, candidate: CurveCandidate, seed: CurveCandidate | None = None) -> Score:
        """The mean over the folds. Past the deadline it raises, unless there is no result yet."""
        if candidate not in self.results.scores:
            if self.results.scores and time.time() > self.search.deadline:
                raise OutOfTimeError

            def on_fold(fitter: FoldFitter) -> Score:
                fit = fitter.fit(candidate, seed)
                return self.validation.score(
                    fit, fitter.held_out, lambda: self.search.estimator(candidate, fit)
                )

            self.results.scores[candidate] = dict(enumerate(self._each(on_fold, self.fitters)))
            value, count = self.results.mean(candidate).value, len(self.fitters)
            say(self.search.verbose, f"{candidate}: score {value:.4g} on {count} fold(s)")
        return self.results.mean(candidate)

    def share_room(self, candidate: CurveCandidate) -> None:
        """This changes what a smoothing means, so the scores so far are dropped."""
        spec = candidate.spec(self.search.trial_spec)
        self._each(lambda fitter: fitter.tasks.share_room(spec), self.fitters)
        self.results.scores.clear()

    def settle(self, candidate: CurveCandidate) -> None:
        """Fix the curves from which the coordinates are made."""
        self._each(lambda fitter: fitter.fit(candidate, None), self.fitters)

    def forget_all_but(self, kept: list[CurveCandidate]) -> None:
        for fitter in self.fitters:
            fitter.fits = {each: fit for each, fit in fitter.fits.items() if each in kept}

    def _each(self, function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
        if self.search.n_jobs in (None, 1):
            return list(map(function, items))
        return list(
            Parallel(self.search.n_jobs, require="sharedmem")(map(delayed(function), items))
        )
