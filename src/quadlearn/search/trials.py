"""Loose, warm-started fits of one family on some folds."""

import logging
import math
import sys
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import issparse
from sklearn.exceptions import ConvergenceWarning

from quadlearn.estimators.base import QuadraticEstimator
from quadlearn.estimators.path import top_alpha
from quadlearn.model.coefficients import Spectral
from quadlearn.search.candidates import Candidate, Choices, Family, Grid
from quadlearn.search.folds import Fold, Sample
from quadlearn.search.scoring import Judge, Mark

logger = logging.getLogger("quadlearn")

# A trial's gap is at most this share of its objective, and of what it gains on the empty model.
_LOOSE_GAP = 0.05
_GAP_PER_GAIN = 0.2
_LEAST_GAP = 1e-3
_MOST_ROUNDS = 15
_NEARLY_EMPTY = 0.1
_FOLDS_FOR_AN_ERROR = 3
# With more folds than this, as when leaving one row out, their prepared rows are not kept.
_MOST_KEPT_FOLDS = 20


@dataclass(frozen=True)
class Study:
    """All that a worker needs to try candidates."""

    template: QuadraticEstimator
    choices: Choices
    sample: Sample
    folds: list[Fold]
    judge: Judge
    deadline: float
    """By `time.time`, which all processes share."""
    verbose: int

    def say(self, message: str) -> None:
        logger.info("search: %s", message)
        if self.verbose:
            print(f"search: {message}", file=sys.stderr)


@dataclass(frozen=True)
class Findings:
    marks: dict[Candidate, dict[int, Mark]] = field(default_factory=dict)
    """Each candidate's marks, by fold."""
    starts: dict[tuple[Family, int], Spectral] = field(default_factory=dict)
    """By family and fold, the best candidate's convex model, from which later fits can start."""

    def mean(self, candidate: Candidate) -> Mark:
        return Mark.mean(list(self.marks[candidate].values()))

    def ranking(self) -> list[Candidate]:
        """Best first. Means over different folds do not compare, so more folds come first."""
        return sorted(
            self.marks, key=lambda c: (len(self.marks[c]), self.mean(c).merit), reverse=True
        )

    def leaders(self) -> dict[str, Candidate]:
        """The best candidate of each penalty."""
        return {candidate.family.penalty: candidate for candidate in self.ranking()[::-1]}

    def plain_leader(self) -> Candidate | None:
        """The best Frobenius fit to standardised rows, which is the quadratic-kernel machine."""
        plain = Family("frobenius", 0.0)
        return next((c for c in self.ranking() if c.family == plain and c.rank is None), None)

    def winner(self, cautious: bool) -> Candidate:
        """The best candidate or, if `cautious`, the plain leader within a standard error of it.

        Among many candidates, a lead that small is mostly luck.
        """
        best, plain = self.ranking()[0], self.plain_leader()
        if not cautious or plain is None or best.family.penalty == "linear":
            return best
        ahead, behind = self.marks[best], self.marks[plain]
        if len(ahead) < _FOLDS_FOR_AN_ERROR or ahead.keys() != behind.keys():
            return best
        leads = np.array([behind[fold].error - ahead[fold].error for fold in ahead])
        return plain if leads.mean() < leads.std(ddof=1) / math.sqrt(len(leads)) else best

    def absorb(self, other: "Findings") -> None:
        for candidate, marks in other.marks.items():
            self.marks.setdefault(candidate, {}).update(marks)
        self.starts.update(other.starts)


class OutOfTimeError(Exception):
    """The study's deadline has passed."""


class Trials:
    """Tries candidates of one family, each on all of the given folds."""

    def __init__(
        self,
        study: Study,
        family: Family,
        folds: Sequence[int],
        starts: dict[tuple[Family, int], Spectral],
        owed: bool,
    ) -> None:
        """`owed` lets the first candidate through after the deadline, so that there is a result."""
        self.study, self.family, self.folds, self.owed = study, family, folds, owed
        self.findings = Findings()
        self.full_rank = 0
        """The highest rank of an output in the last candidate's convex fits."""
        self.nearly_empty = True
        """Whether they gained next to nothing on the empty model."""
        self._starts, self._fitters = starts, dict[int, _Fitter]()

    def grid(self) -> Grid:
        self._check_time()
        fitter = self._fitter(self.folds[0])
        return self.study.choices.grid(self.family, top_alpha(fitter.prepared, fitter.task))

    def mark(self, alpha: float, rank: int | None) -> Mark:
        candidate, findings = Candidate(self.family, alpha, rank), self.findings
        if candidate in findings.marks:
            return findings.mean(candidate)
        marks, starts, self.full_rank = {}, {}, 0
        for fold in self.folds:
            self._check_time()
            fitter = self._fitter(fold)
            with _quiet():
                fitted, convex = fitter.fit(alpha, rank)
            marks[fold] = self.study.judge.mark(fitted, fitter.validation)
            self.full_rank = max(self.full_rank, int(convex.ranks.max()))
            self.nearly_empty = fitter.gain < _NEARLY_EMPTY
            if fold < _MOST_KEPT_FOLDS:
                starts[self.family, fold] = fitter.task.to_model(convex).spectral
        findings.marks[candidate], self.owed = marks, False
        if findings.ranking()[0] == candidate:
            findings.starts.update(starts)
        mark = findings.mean(candidate)
        self.study.say(f"{candidate}: score {mark.score:.4g} on {len(marks)} fold(s)")
        return mark

    def _check_time(self) -> None:
        if not self.owed and time.time() > self.study.deadline:
            raise OutOfTimeError

    def _fitter(self, fold: int) -> "_Fitter":
        start = self._starts.get((self.family, fold))
        fitter = self._fitters.get(fold) or _Fitter(self.study, self.family, fold, start)
        if len(self.folds) <= _MOST_KEPT_FOLDS:
            self._fitters[fold] = fitter
        return fitter


class _Fitter:
    """One family on one fold. No other fold's model starts a fit: it has seen these test rows."""

    def __init__(self, study: Study, family: Family, fold: int, start: Spectral | None) -> None:
        train = study.sample.take(study.folds[fold].train)
        self.validation = study.sample.take(study.folds[fold].test)
        self.prepared = family.estimator(study.template, issparse(train.X))
        self.prepared.set_params(tol=_LOOSE_GAP, max_iter=_MOST_ROUNDS, verbose=0)
        self.task = self.prepared._prepare(train.X, train.y, train.weights)
        self.start = None if start is None else self.task.to_start(start)
        self.solved: dict[float, Spectral] = {}
        self.gain = math.inf
        """What the last fit gained on the empty model, as a share of its own objective."""

    def fit(self, alpha: float, rank: int | None) -> tuple[QuadraticEstimator, Spectral]:
        """The fitted estimator, and its convex stage in the solver's coordinates."""
        task, fitted = self.task, copy(self.prepared)
        fitted.alpha, fitted.rank = alpha, rank
        nearest = min(self.solved, key=lambda known: abs(math.log(known / alpha)), default=None)
        convex = fitted._solve(task, self.start if nearest is None else self.solved[nearest])
        unit = task.targets.unit
        if 0 < (objective := fitted.objective_ / unit / unit) < math.inf:
            # Where noise is most of the objective, a loose gap would hide all of the signal.
            self.gain = task.null_loss / objective - 1
            fitted.tol = max(_LEAST_GAP, _GAP_PER_GAIN * self.gain)
            if fitted.converged_ and fitted.relative_gap_ > fitted.tol:
                convex = fitted._solve(task, convex)
        self.solved[alpha] = convex
        return fitted, convex


@contextmanager
def _quiet() -> Iterator[None]:
    """A loose fit's rounds and its gap are of no interest to the user."""
    thread = threading.get_ident()

    def from_elsewhere(record: logging.LogRecord) -> bool:
        return record.thread != thread

    logger.addFilter(from_elsewhere)
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            yield
    finally:
        logger.removeFilter(from_elsewhere)
