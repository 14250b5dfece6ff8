"""The fit that both searching estimators share."""

import math
import time
import warnings
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import Tags

from quadlearn.compat.attach import View
from quadlearn.estimators.base import QuadraticEstimator, seed_of, spec_of
from quadlearn.estimators.fitted import ArrayModel, on_positions, take_fit
from quadlearn.estimators.inputs import check_local, warn_of_far_values
from quadlearn.estimators.offsets import absorb_offsets, training_batch
from quadlearn.estimators.storing import store_fit
from quadlearn.estimators.whitener import Whitener, rule_of
from quadlearn.io.batches import Batch, Inputs
from quadlearn.io.cluster import is_dask
from quadlearn.linalg.arrays import is_foreign
from quadlearn.optim.design.whitening import WhiteningRule
from quadlearn.optim.fitting.far_targets import reaching_far_groups
from quadlearn.optim.fitting.solve import Fit, solve
from quadlearn.optim.fitting.task import prepare
from quadlearn.parameters import check_number, contradiction
from quadlearn.search import tuning
from quadlearn.search.candidates import Candidate, Choices, as_choices
from quadlearn.search.folds import Sample, is_automatic, make_folds
from quadlearn.search.results import choose_winner, results_table
from quadlearn.search.scoring import Validation
from quadlearn.search.stages import run_search
from quadlearn.search.trials import Search, say


class QuadraticSearch(ArrayModel):
    """A subclass says which estimator is tuned."""

    _estimator_class: ClassVar[type[QuadraticEstimator]]
    loss: str
    penalties: Any
    whitenings: Any
    alphas: Any
    ranks: Any
    n_components: Any
    cv: Any
    scoring: Any
    n_jobs: int | None
    max_time: float | None
    verbose: int
    best_estimator_ = View()

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, offset: Any = None
    ) -> Self:
        """Choose the settings on folds of the rows, and fit them on all rows.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_samples, n_features)
            Folds are copied into memory, so Dask and GPU arrays are refused.
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            Non-negative. It weights the validation scores as well as the fits.
        groups : array of shape (n_samples,), optional
            Passed to a `cv` splitter. Without one, no group is divided between folds.
        offset : array of shape (n_samples,), optional
            Added to the score, such as an older model's log odds. Give it to the predicting methods
            too. With over two classes, it has a column for each.
        """
        return self._fit_batch(
            training_batch(self.loss, X, y, sample_weight, groups, offset=offset)
        )

    def _fit_batch(self, batch: Batch) -> Self:
        check_number("max_time", self.max_time, also=[None])
        deadline = time.time() + (self.max_time or math.inf)
        choices = Choices.checked(
            self.penalties, self._whitenings(), self.alphas, self.ranks, self.n_components
        )
        template, scorer = self._template(), checked_scorer(self)
        spec = spec_of(template)
        self._check_local(
            X=batch.X, y=batch.y, sample_weight=batch.weights, **batch.offset_arguments
        )
        spec, batch = absorb_offsets(spec, batch)
        sample = Sample(*check_local(template, batch), batch.offsets)
        validation = Validation(sample, spec := reaching_far_groups(spec, sample.inputs()), scorer)
        groups = None if batch.groups is None else np.asarray(batch.groups)
        inputs = validation.sample.inputs()
        families = choices.families(inputs, validation.n_outputs, spec.homogeneous)
        folds = make_folds(self.cv, validation.sample, validation.used, groups, spec.seed)
        if is_automatic(self.cv):
            folds = folds[
                : math.ceil(
                    tuning.SEARCH.validation_rows * tuning.SEARCH.folds / validation.used.sum()
                )
            ]
        on_arrays = partial(_fitted, clone(template))
        search = Search(spec, choices, validation, folds, on_arrays, deadline, self.verbose)

        results = run_search(search, families, self.n_jobs)
        winner = choose_winner(results, one_standard_error=scorer is None)
        if math.isnan(results.mean(winner).value):
            warnings.warn(
                f"scoring={self.scoring!r} is undefined on every fold, as when a class is too "
                "rare to be in each. The default score chose the settings.",
                stacklevel=2,
            )
        if time.time() > deadline:
            say(self.verbose, f"stopped at max_time={self.max_time:g}")
        say(self.verbose, f"fitting {winner} on all rows")
        spec = replace(winner.family.spec(spec), alpha=winner.alpha, rank=winner.rank)
        task = prepare(inputs, spec)
        warn_of_far_values(template, task)
        fit = solve(task, spec, task.to_start(results.starts.get((winner.family, 0))))

        take_fit(self, _fitted(template, winner, fit, inputs))
        self._settings["random_state"], self.n_splits_ = spec.seed, len(folds)
        has_axes = any(family.n_components for family in families)
        params = [candidate.params(has_axes) for candidate in results.scores]
        self.cv_results_ = results_table(results, len(folds), params)
        self.best_index_ = list(results.scores).index(winner)
        self.best_params_ = dict(self.cv_results_["params"][self.best_index_])
        self.best_score_ = float(self.cv_results_["mean_test_score"][self.best_index_])
        return self

    def _whitenings(self) -> dict[Any, WhiteningRule | None] | None:
        rules: dict[Any, WhiteningRule | None] = {}
        for each in as_choices("whitenings", self.whitenings) or ():
            if each is None or isinstance(each, Whitener):
                rules[each] = each and rule_of(each)
            else:
                name = "each of whitenings, unless it is a Whitener or None,"
                check_number(name, each, zero=True, most=1)
                rules[float(each)] = None
        return rules or None

    def _template(self) -> QuadraticEstimator:
        """The single estimator with the settings that are not searched, and a fixed seed."""
        template, own = self._estimator_class(), self.get_params(deep=False)
        template.set_params(**{name: own[name] for name in template.get_params() if name in own})
        template.random_state = seed_of(template.random_state)
        return template

    def _check_local(self, **arrays: Any) -> None:
        for name, array in arrays.items():
            if is_dask(array) or (name == "X" and is_foreign(array)):
                raise ValueError(
                    f"{type(self).__name__} copies folds into memory, and does not take {name} "
                    f"as a {type(array).__module__.partition('.')[0]} array. Search on a NumPy "
                    "sample of the rows, then fit sklearn.base.clone(search.best_estimator_) on "
                    "all of them."
                )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def checked_scorer(estimator: Any) -> Any:
    from sklearn.metrics import get_scorer  # Predicting does not need it.

    scoring = estimator.scoring
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise ValueError(f"scoring must be None, one scorer's name or a callable; got {scoring!r}.")
    needs_probabilities = isinstance(scoring, str) and any(
        part in scoring for part in ("log_loss", "brier", "roc_auc_ov")
    )
    if needs_probabilities and is_classifier(estimator) and not hasattr(estimator, "predict_proba"):
        reason = "this loss gives no probabilities"
        raise contradiction(f"scoring={scoring!r}", f"loss={estimator.loss!r}", reason)
    return get_scorer(scoring)


def _fitted(
    template: QuadraticEstimator,
    candidate: Candidate,
    fit: Fit,
    inputs: Inputs | None = None,
) -> QuadraticEstimator:
    """The estimator whose own `fit` would solve the candidate's problem."""
    spec, rule = candidate.family.spec(spec_of(template)), candidate.family.rule
    fitted, given = copy(template), candidate.family.whitening
    fitted.penalty, fitted.degree = spec.penalty, spec.degree
    fitted.alpha, fitted.rank = candidate.alpha, candidate.rank
    fitted.preprocess = (
        clone(given, safe=False)
        if rule is None or (isinstance(given, Whitener) and rule == rule_of(given))
        else Whitener(**vars(rule))
    )
    fitted.n_features_in_ = fit.model.schema.n_features
    fitted = store_fit(fitted, fit, inputs)
    return on_positions(fitted) if inputs is None else fitted
