"""The two overall strengths of a GAM's penalty, which a user may pin and folds may validate."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from quadlearn.linalg.arrays import Floats, Integers
from quadlearn.linalg.parts import Parts
from quadlearn.optim.fitting.terms import TermProblem
from quadlearn.optim.solvers.ridge import solve_ridge
from quadlearn.search import tuning as plain
from quadlearn.search.folds import Fold
from quadlearn.search.gam import tuning
from quadlearn.search.gam.request import Request
from quadlearn.search.line_search import LineSearch
from quadlearn.search.results import Results
from quadlearn.search.scoring import Score, Validation
from quadlearn.search.trials import OutOfTimeError

_MOST_STEPS = 6
# A fit to a fold stops at this gap, or after this many steps. A kink or a bound needs several
# rounds of them.
_TRIAL_GAP, _TRIAL_STEPS, _TRIAL_ROUNDS = 3e-3, 20, 4


@dataclass(frozen=True)
class Strengths:
    """Each is one over a mean prior variance, in the user's units. Without products, `alpha` is 0.

    `smoothing` is for a function of a column, and `alpha` for all the interactions together.
    """

    smoothing: float
    alpha: float

    @classmethod
    def of(cls, problem: TermProblem) -> "Strengths":
        design, ridge = problem.design, problem.targets.units.ridge
        sizes, variances = design.rotated.variances, 1 / problem.precisions[:, 0]
        own = (sizes * design.rotated.in_curves)[1:]
        curves = variances[1 : design.n_curves] @ own / (own.sum() or 1)
        products = variances[design.n_curves :][: len(design.products)] @ sizes[
            design.products
        ].prod(axis=1)
        return cls(float(ridge / (curves or 1)), float(products and ridge / products))

    def imposed(self, problem: TermProblem) -> TermProblem:
        own, design, precisions = self.of(problem), problem.design, problem.precisions.copy()
        precisions[np.flatnonzero(design.rotated.in_curves)[1:]] *= self.smoothing / own.smoothing
        precisions[design.n_curves :][: len(design.products)] *= self.alpha / (own.alpha or 1)
        return replace(problem, precisions=precisions)


@dataclass
class FoldTrials:
    """Fits of one problem's features to each fold. `problem` is posed for rows of `weight`."""

    request: Request
    problem: TermProblem
    weight: float
    validation: Validation
    folds: list[Fold]

    def __post_init__(self) -> None:
        self.results, sample = Results[Strengths](), self.validation.sample
        batches: list[Parts[Any]] = [sample[fold.train].inputs().batches for fold in self.folds]
        self._ridges = list(map(self.problem.posed, batches))
        self._held_out: dict[tuple[Strengths, int], Floats] = {}
        self._starts = [self.problem.start] * len(self.folds)

    def score(self, strengths: Strengths) -> Score:
        """The mean over the folds. Past the deadline it raises, unless there is no result yet."""
        if strengths in self.results.scores:
            return self.results.mean(strengths)
        if self.results.scores and self.request.is_late:
            raise OutOfTimeError
        problem, sample = strengths.imposed(self.problem), self.validation.sample

        def on_fold(k: int) -> Score:
            # The prior is the same for fewer rows, so it weighs more against their mean loss.
            precisions: Floats = (
                problem.precisions * self.weight / sample.weights[self.folds[k].train].sum()
            )
            ridge = replace(self._ridges[k], precisions=precisions)
            rounds = 1 if ridge.loss.smooth and not ridge.bounded.any() else _TRIAL_ROUNDS
            self._starts[k] = solve_ridge(
                ridge, self._starts[k], problem.leading, _TRIAL_GAP, rounds, steps=_TRIAL_STEPS
            ).weights
            model, units = problem.model(self._starts[k]), problem.targets.units
            held = sample[self.folds[k].test]
            scores = model.scores(held.X, held.offsets).T
            self._held_out[strengths, k] = (scores - units.shift) / units.unit
            return self.validation.score(
                model,
                held,
                lambda: self.request.estimator(model, self.request.spec),
            )

        scores = Parallel(self.request.n_jobs, require="sharedmem")(
            map(delayed(on_fold), range(len(self.folds)))
        )
        self.results.scores[strengths] = dict(enumerate(scores))
        score = self.results.mean(strengths)
        tried = ", ".join(f"{name} {value:.3g}" for name, value in vars(strengths).items() if value)
        self.request.say(f"checking {tried}: score {score.value:.4g} on {len(scores)} fold(s)")
        return score

    def search(self, start: Strengths, names: tuple[str, ...], may_strengthen: bool) -> Strengths:
        """Weaken these strengths together, or else raise them, until the error turns."""
        limits = tuning.GAM

        def at(place: float) -> Strengths:
            return replace(
                start, **{name: getattr(start, name) / limits.factor_step**place for name in names}
            )

        turns = replace(plain.SEARCH, gain=limits.factor_gains[may_strengthen])
        line = LineSearch(lambda place: self.score(at(place)), turns)
        with suppress(OutOfTimeError):
            if not line.advance(0, range(1, _MOST_STEPS), patience=1) and may_strengthen:
                line.advance(0, range(-1, -_MOST_STEPS, -1), patience=1)
        if not line.seen or self.validation.scorer is not None:
            return at(line.best if line.seen else 0)
        # If the last step gained little, the error turned before it.
        place = line.vertex - 0.5 * (line.best == max(line.seen) > 0)
        return at(place * (1 if may_strengthen else self._trust(at(0), at(line.best))))

    def dispersion(self, clusters: Integers) -> float:
        """That of the best trial's held-out rows, if only different clusters are independent."""
        best, targets, variance, curvature = (
            self.results.ranking()[0],
            self.problem.targets,
            0.0,
            0.0,
        )
        for k, fold in enumerate(self.folds):
            [rows] = targets.weigh(self.validation.sample[fold.test])
            first = targets.loss.evaluate(
                self._held_out[best, k], y := targets.encode(rows.y), None
            )[1]
            variance += sum(
                np.sum(np.bincount(clusters[fold.test], own * rows.weights) ** 2) for own in first
            )
            curvature += np.sum(targets.loss.exact_curvature(first, y) @ rows.weights)
        return variance / (curvature or 1)

    def _trust(self, start: Strengths, best: Strengths) -> float:
        """About the share of the best trial's lead that is not noise in the rows' differences."""
        before, after = (
            np.hstack([fold.rows for fold in self.results.scores[each].values()])
            for each in (start, best)
        )
        leads, weights = before[0] - after[0], before[1]
        lead = np.average(leads, weights=weights)
        noise = np.average((leads - lead) ** 2, weights=weights) / len(leads)
        return max(0.0, float(1 - noise / 2 / lead**2)) if lead > 0 else 0.0
