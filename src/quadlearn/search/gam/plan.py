"""Everything that is chosen on a sample of a GAM's rows, as the problem to solve on all of them."""

from dataclasses import replace
from typing import Any

import numpy as np

from quadlearn.io.batches import Batch, Inputs
from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.parts import LocalParts
from quadlearn.optim.design.rotated_basis import RotatedBasis
from quadlearn.optim.design.terms import TermDesign
from quadlearn.optim.fitting.targets import Targets, learn_targets
from quadlearn.optim.fitting.terms import TermProblem
from quadlearn.search.folds import Sample, is_automatic, is_forward, make_folds, screening_folds
from quadlearn.search.gam import tuning
from quadlearn.search.gam.request import Request
from quadlearn.search.gam.rows import clusters_of, counted_rows
from quadlearn.search.gam.selection import Chosen
from quadlearn.search.gam.strengths import FoldTrials, Strengths
from quadlearn.search.gam.structure import Structure
from quadlearn.search.results import Results
from quadlearn.search.scoring import Score, Validation

# A pinned strength this many times the learned one shrinks by more than the bands would show.
_HONEST_STRENGTH = 1.5
# The precision of a direction's weight in an output that it does not belong to.
_LEFT_OUT = 1e30
# Folds of fewer rows say less than the prior does.
_FEWEST_ROWS = 60


class Plan:
    """For one loss. `given` are the sample's weights as the user gave them."""

    def __init__(
        self, request: Request, inputs: Inputs, sample: Sample, given: Floats, rotated: RotatedBasis
    ) -> None:
        targets = learn_targets(inputs.batches.expand(Batch.weighted), request.spec)
        if rotated.basis.monotone and len(targets.intercept) > 1:
            raise ValueError("A monotone column needs a quantity or two classes, and y has more.")
        self.request, self._weight = request, targets.batches.reduce(lambda b: b.weights.sum())
        self._validation = Validation(sample, request.spec, request.scorer, is_gam=True)
        sample, targets = self._validation.sample, replace(targets, batches=LocalParts([]))
        weighted = replace(sample, weights=targets.weigh(sample)[0].weights)
        self._rows = counted_rows(weighted, given, clusters_of(sample, is_forward(request.cv)))
        structure = Structure(request, self._rows, rotated, targets)
        self.block, self.alpha_max = structure.block, structure.alpha_max
        self.gain_of_triples = structure.gain_of_triples
        fit, chosen = structure.selection.fit, structure.selection.chosen()
        self._share = float(self._rows.weights.sum() / self._weight)
        self.scale = float(fit.true_dispersion * self._share / fit.row_weights.sum())
        """The mean loss of all rows, over their negative log likelihood."""
        self._problem = self._posed(rotated, targets, chosen)

        self._learned = learned = Strengths.of(self._problem)
        alpha = request.alpha if learned.alpha and request.penalty != "nuclear" else None
        self.strengths = Strengths(request.smoothing or learned.smoothing, alpha or learned.alpha)
        self._free = ("smoothing",) * (not request.smoothing) + ("alpha",) * bool(
            learned.alpha and not alpha
        )
        of_rows, of_loss = tuning.GAM.unsure_freedom
        most = of_loss * fit.total_loss if fit.loss.classifies else of_rows * fit.n_rows
        is_unsure = chosen.freedom > most or not targets.loss.smooth
        self._is_unsure = is_unsure and len(self._rows.y) >= _FEWEST_ROWS
        self.trials: FoldTrials | None = None
        error = (fit.total_loss + chosen.freedom) * fit.dispersion / (fit.null_loss or np.inf)
        self.results = Results({self.strengths: {0: Score(1 - error, error)}})
        """Until folds are tried, Akaike's estimate of the score on new rows."""

    @property
    def problem(self) -> TermProblem:
        return self.strengths.imposed(self._problem)

    @property
    def has_honest_posterior(self) -> bool:
        """A hinge or a kink is no likelihood, and a pinned penalty may be no plausible prior."""
        loss, own, learned = self._problem.targets.loss, self.strengths, self._learned
        pinned = {"smoothing", "alpha"}.difference(self._free)
        is_shrunk = any(
            getattr(own, name) > _HONEST_STRENGTH * getattr(learned, name) for name in pinned
        )
        return loss.smooth and loss.link != "margin" and not is_shrunk

    def validate(self, *, always: bool) -> None:
        """Try the free strengths on folds, if the user has asked or the approximation is unsure."""
        request, validation, problem = self.request, self._validation, self._problem
        is_asked = any(
            each is not None for each in (request.cv, request.scorer, validation.sample.groups)
        )
        searches = bool(self._free) and (is_asked or self._is_unsure)
        if not (always or is_asked or searches):
            return
        if not is_asked:  # Equal rows stay together. Their weights already hold the classes'.
            rows, spec = self._rows, replace(request.spec, class_weight=None)
            validation = Validation(
                Sample(rows.X, rows.y, rows.weights, rows.offsets), spec, None, is_gam=True
            )
            problem = replace(
                problem, targets=replace(problem.targets, weigh=lambda batch: [batch])
            )
        sample = validation.sample
        folds = make_folds(request.cv, sample, validation.used, sample.groups, request.spec.seed)
        if is_automatic(request.cv):
            folds = folds[: screening_folds(sample, folds, tuning.GAM.checked_rows)[0]]
        self.trials = trials = FoldTrials(
            request, problem, sample.weights.sum() / self._share, validation, folds
        )
        trials.score(self.strengths)
        self.results = trials.results
        either_way = is_asked or not problem.targets.loss.smooth
        if searches:
            self.strengths = trials.search(self.strengths, self._free, may_strengthen=either_way)
        if len(self._free) > 1 and (is_asked or self.strengths.alpha < self._learned.alpha / 2):
            self.strengths = trials.search(self.strengths, ("alpha",), may_strengthen=either_way)
        if (clusters := clusters_of(sample, is_forward(request.cv))) is not None:
            # A fit can hide what a group's rows share, so that is measured on held-out groups.
            self.scale = max(self.scale, trials.dispersion(clusters) / self._weight)

    def params(self, strengths: Strengths) -> dict[str, Any]:
        """The plain search's keys, and three more."""
        block = self.block
        order = int(np.count_nonzero(self._problem.design.products, axis=1).max(initial=1))
        found = {
            "penalty": "nuclear" if block.coordinates else "frobenius" if order > 1 else "linear",
            "whitening": 0.5 if block.coordinates == "lines" else 0.0,
            "alpha": block.alpha or strengths.alpha or strengths.smoothing,
            "rank": block.rank,
            "smoothing": strengths.smoothing,
            "coordinates": block.coordinates or ("smooth" if order > 1 else "none"),
            "degree": max(order, 2 if block.coordinates else 1),
        }
        # A pinned setting stands even if the rows gave it nothing to act on.
        request = self.request
        if request.degree == 1 or request.penalty == "linear":
            return found
        pins = {"penalty": request.penalty, "alpha": request.alpha}
        if request.degree in (3, 4) or any(pins.values()):
            pins["degree"] = request.degree or max(order, 2)
        return found | {name: value for name, value in pins.items() if value}

    def _posed(self, rotated: RotatedBasis, targets: Targets, chosen: Chosen) -> TermProblem:
        low_rank = self.block.low_rank
        values = low_rank.spectral.spread(low_rank.spectral.values).T
        precisions = np.repeat(self.scale / chosen.variances[:, None], values.shape[1], axis=1)
        of_block = np.where(values, self._share * self.block.precisions[:, None], _LEFT_OUT)
        return TermProblem(
            TermDesign(rotated, chosen.products, low_rank.affine.loadings.T),
            targets,
            np.concatenate([precisions, of_block]),
            np.append(chosen.leading, len(precisions) + np.arange(len(values))),
            np.concatenate([chosen.weights, values]),
            low_rank,
        )
