"""The order of the curved search: the smoothing, then each kind of interaction, then the winner."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from quadlearn.io.batches import Inputs
from quadlearn.optim.fitting.curves import ADDITIVE, Coordinates
from quadlearn.optim.fitting.solve import Fit, solve
from quadlearn.search import tuning
from quadlearn.search.curves.trials import CurveCandidate, CurveSearch, CurveTrials
from quadlearn.search.line_search import LineSearch, search_ranks
from quadlearn.search.results import Results
from quadlearn.search.scoring import distinct_count
from quadlearn.search.trials import OutOfTimeError, say


@dataclass(frozen=True)
class Choice:
    """`winner` was tried. `settings` are the winner's, moved to the least of a parabola."""

    winner: CurveCandidate
    settings: CurveCandidate
    room_smoothing: float
    """The smoothing at which the curves' room was shared out."""
    second: "Choice | None" = None
    """The best Frobenius candidate, if it is as good as a nuclear winner within noise."""


def choose(trials: CurveTrials) -> Choice:
    search, stages = trials.search, _Stages(trials)
    with suppress(OutOfTimeError):
        stages.run()
    if not (allowed := [each for each in trials.results.ranking() if stages.may_win(each)]):
        # Time ran out before a kind that was pinned had its first trial.
        trials.search = replace(search, deadline=np.inf)
        allowed = [stages.first_pinned()]
    winner = allowed[0]
    if trials.validation.scorer is None and winner.penalty == "frobenius":
        nuclear = [c for c in allowed if c.penalty == "nuclear" and c.coordinates != ADDITIVE]
        if nuclear and within_noise(trials.results, nuclear[0], winner):
            winner = nuclear[0]
    if trials.validation.scorer is None and tuning.SEARCH.prefers_curves_alone:
        alone = [c for c in allowed if c.coordinates == ADDITIVE]
        if alone and within_noise(trials.results, alone[0], allowed[0]):
            return Choice(alone[0], stages.refined.get(alone[0], alone[0]), stages.room_smoothing)
    dense = next((each for each in allowed if each.penalty == "frobenius"), None)
    second = None
    if dense is not None and dense != winner and within_noise(trials.results, dense, winner):
        second = Choice(dense, stages.refined.get(dense, dense), stages.room_smoothing)
    return Choice(winner, stages.refined.get(winner, winner), stages.room_smoothing, second)


def fit_choice(
    search: CurveSearch, inputs: Inputs, choice: Choice, share: float
) -> tuple[Choice, Fit]:
    """Fit all rows. A trial had this `share` of their weight, and more rows need less penalty."""

    def eased(strength: float, pinned: float | None, power: float = 1) -> float:
        return strength * share**power if pinned is None else pinned

    chosen, tasks = choice.settings, search.tasks(inputs)
    say(search.verbose, f"fitting {choice.winner} on all rows")
    tasks.share_room(
        replace(search.trial_spec, smoothing=eased(choice.room_smoothing, search.smoothing))
    )
    # The nuclear norm's penalty follows the gradient's noise, which falls as a root.
    alpha = eased(chosen.alpha, search.alpha, 0.5 if chosen.penalty == "nuclear" else 1)
    chosen = replace(chosen, smoothing=eased(chosen.smoothing, search.smoothing), alpha=alpha)
    tasks.fit_alone(chosen.spec(search.trial_spec))
    task = tasks.task(chosen.coordinates)
    del tasks  # It holds another copy of the bases.
    spec, choice, (rounds, reach) = (
        chosen.spec(search.spec),
        replace(choice, settings=chosen),
        tuning.SEARCH.slow_nuclear,
    )
    if choice.second is None or spec.max_iter <= rounds:
        return choice, solve(task, spec)
    fit = solve(task, replace(spec, max_iter=rounds))
    if fit.converged:
        return choice, fit
    if fit.relative_gap <= reach:
        return choice, solve(task, spec, fit.convex, fit.additive)
    say(search.verbose, "the nuclear fit is slow, so the Frobenius one takes its place")
    del task, fit
    return fit_choice(search, inputs, choice.second, share)


def within_noise(
    results: Results[CurveCandidate], rival: CurveCandidate, best: CurveCandidate
) -> bool:
    """Whether the best leads by under a standard error of the rows' paired differences.

    With few rows a standard error is large, so the lead must be small as well.
    """
    ahead, behind = (np.hstack([s.rows for s in results.scores[c].values()]) for c in (best, rival))
    leads, weights = behind[0] - ahead[0], ahead[1]
    mean = np.average(leads, weights=weights)
    error = np.sqrt(np.average((leads - mean) ** 2, weights=weights) / distinct_count(leads))
    return bool(mean <= min(error, tuning.SEARCH.readable_cost * results.mean(best).error))


class _Stages:
    def __init__(self, trials: CurveTrials) -> None:
        self.trials, self.search, self.limits = trials, trials.search, tuning.SEARCH
        self.room_smoothing = (
            self.search.smoothing or self.limits.first_smoothing * trials.validation.units.ridge
        )
        self.alone = CurveCandidate(ADDITIVE, self.room_smoothing)
        self.least = self.limits.least_gains[trials.validation.loss.classifies]
        self.refined: dict[CurveCandidate, CurveCandidate] = {}

    def run(self) -> None:
        search, limits = self.search, self.limits
        self.room_smoothing = self._walk_smoothing(limits.smoothing_steps[0]).smoothing
        self.trials.share_room(self.alone)
        self._walk_smoothing(limits.smoothing_steps[1])
        self.trials.settle(self.alone)
        perfect = self.trials.score(self.trials.results.ranking()[0]).error < 3 * self.least
        if search.degree == 1 or (perfect and self.may_win(self.alone)):
            return
        if search.degree in (3, 4):
            self._walk_norms(self._walk_kinds(search.degree))
            return
        best = self._walk_kinds(2)
        self._walk_norms(best)
        self._walk_lines()
        if search.degree is None and len(search.basis.sizes) <= limits.few_columns:
            for degree in (3, 4):
                self._walk_alphas(Coordinates(best.coordinates.kind, degree), self._first_penalty)

    def may_win(self, candidate: CurveCandidate) -> bool:
        pinned = self.search.degree in (3, 4) or (self.search.alpha and self.search.degree != 1)
        return candidate.coordinates != ADDITIVE or not pinned

    def first_pinned(self) -> CurveCandidate:
        coordinates = Coordinates("smooth", self.search.degree or 2)
        candidate = self._first(coordinates, self._first_penalty)
        self.trials.score(candidate)
        return candidate

    @property
    def _first_penalty(self) -> str:
        """The Frobenius norm's path is the quicker to walk, and shows the other where to start."""
        return self.search.penalty or "frobenius"

    def _walk_smoothing(self, step: float) -> CurveCandidate:
        best = self._walk(self.alone, "smoothing", step)
        self.alone = self.refined[best]
        return self.alone

    def _walk_kinds(self, degree: int) -> CurveCandidate:
        """Detail pays only where interactions are strong, so only there is it tried."""
        smooth = self._walk_alphas(Coordinates("smooth", degree), self._first_penalty)
        if self._gain(smooth) < self.limits.strong_interactions:
            return smooth
        start = replace(smooth, coordinates=Coordinates("fine", degree))
        if self.trials.score(start).error > self.trials.score(smooth).error:
            return smooth
        return self._walk(start, "alpha", self._step(start))

    def _walk_norms(self, frobenius: CurveCandidate) -> None:
        """The nuclear fit starts at the alpha that the Frobenius fit's gradient would just meet."""
        if self.search.penalty is not None:
            return
        self.trials.forget_all_but([frobenius])
        fit = self.trials.fitters[0].fits[frobenius]
        top = frobenius.alpha * abs(fit.model.low_rank.spectral.values).max(initial=0)
        if top > 0:
            alpha = self.search.alpha or self.limits.seeded_alpha * float(top)
            start = replace(frobenius, penalty="nuclear", alpha=alpha)
            self._walk(start, "alpha", self._step(start), seed=frobenius)

    def _walk_lines(self) -> None:
        rival = self.trials.score(self.trials.results.ranking()[0])
        self.trials.forget_all_but([])
        best = self._walk_alphas(Coordinates("lines"), self.search.penalty or "nuclear")
        near = self.trials.score(best).error < (1 + self.limits.lines_reach) * rival.error
        strong = self._gain(best) > self.limits.strong_interactions
        if near and strong and best.penalty == "nuclear" and self.search.alpha is None:
            full_rank = max(int(each.fits[best].convex.ranks.max()) for each in self.trials.fitters)
            search_ranks(
                lambda rank: self.trials.score(replace(best, rank=rank)), lambda: full_rank, rival
            )

    def _walk_alphas(self, coordinates: Coordinates, penalty: str) -> CurveCandidate:
        first = self._first(coordinates, penalty)
        return self._walk(first, "alpha", self._step(first))

    def _first(self, coordinates: Coordinates, penalty: str) -> CurveCandidate:
        """The strongest penalty that is worth a trial."""
        task, (nuclear, frobenius) = (
            self.trials.fitters[0].task(coordinates),
            self.limits.first_alphas,
        )
        alpha = nuclear * task.top_alpha(nuclear=True)
        if penalty == "frobenius":
            alpha = frobenius * task.frobenius_top()
        return CurveCandidate(
            coordinates, self.alone.smoothing, penalty, self.search.alpha or alpha
        )

    def _step(self, candidate: CurveCandidate) -> float:
        nuclear, lines, frobenius = self.limits.alpha_steps
        if candidate.penalty == "frobenius":
            return frobenius
        return lines if candidate.coordinates.kind == "lines" else nuclear

    def _gain(self, candidate: CurveCandidate) -> float:
        """On the best curves alone, as a share of their error."""
        results = self.trials.results
        alone = min(results.mean(c).error for c in results.scores if c.coordinates == ADDITIVE)
        return 1 - results.mean(candidate).error / alone if alone else 0.0

    def _walk(
        self,
        start: CurveCandidate,
        name: Literal["alpha", "smoothing"],
        step: float,
        seed: CurveCandidate | None = None,
    ) -> CurveCandidate:
        """Weaken one strength by `step` at a time, or strengthen it, until the error turns."""

        def at(place: float) -> CurveCandidate:
            return replace(start, **{name: getattr(start, name) / step**place})

        gain, loss = self.limits.curve_turns
        walk = LineSearch(
            lambda place: self.trials.score(at(place), seed),
            replace(self.limits, gain=gain, loss=loss),
            self.least,
        )
        most = 1 if getattr(self.search, name) else self.limits.most_steps
        # A stronger nuclear fit is the cheaper one to try. A flat first step needs no second.
        way = -1 if seed is not None else 1
        if (
            not walk.advance(0, range(way, way * most, way), patience=1)
            and most > 1
            and walk.seen[way].error > (1 + gain) * walk.seen[0].error
        ):
            walk.advance(0, range(-way, -way * most, -way), patience=1)
        self.refined[at(walk.best)] = at(
            walk.best if self.trials.validation.scorer else walk.vertex
        )
        return at(walk.best)
