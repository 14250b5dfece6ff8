"""The estimators inside a curved model. They take its bases, or their positions."""

import math
import time
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_array
from threadpoolctl import threadpool_limits

from quadlearn.design.basis import Basis
from quadlearn.design.chunks import Chunk, Inputs, local_inputs, read
from quadlearn.design.cluster import is_dask
from quadlearn.design.features import FeatureMap
from quadlearn.estimators.base import report_round, seed_of, store_fit
from quadlearn.estimators.classifier import ClassPredictions
from quadlearn.estimators.fitted import FittedModel
from quadlearn.estimators.inputs import check_local, fit_inputs
from quadlearn.estimators.regressor import QuantityPredictions
from quadlearn.estimators.search.base import checked_scorer
from quadlearn.fitting.curves import ADDITIVE, Coordinates, Interactions
from quadlearn.fitting.solve import Fit, solve
from quadlearn.fitting.spec import Spec
from quadlearn.fitting.task import prepare
from quadlearn.search import tuning
from quadlearn.search.curves.stages import Choice, choose, fit_choice
from quadlearn.search.curves.trials import CurveCandidate, CurveSearch, CurveTrials
from quadlearn.search.folds import Sample, make_folds, screening_count
from quadlearn.search.results import Results, results_table
from quadlearn.search.scoring import Score, Validation


class OnBases(FittedModel):
    """`settings` is an unfitted curved estimator. `interactions` is its own, by column number."""

    def __init__(
        self, settings: Any, basis: Basis | None = None, interactions: Interactions = None
    ) -> None:
        self.settings = settings
        self.basis = basis
        self.interactions = interactions

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose what `settings` leave open, on a sample if the rows are many, and fit all rows."""
        assert self.basis is not None
        X, search = X if is_dask(X) else self.basis.positions(X), self._search()
        inputs, sample, groups = self._rows(X, y, sample_weight, groups, search.spec.seed)
        if search.smoothing and (
            search.degree == 1 or (search.degree and search.penalty and search.alpha)
        ):
            winner = CurveCandidate(ADDITIVE, search.smoothing)
            if search.degree > 1:
                winner = CurveCandidate(
                    Coordinates("smooth", search.degree),
                    search.smoothing,
                    search.penalty or "",
                    search.alpha or 0,
                )
            choice, share, n_splits = Choice(winner, winner, search.smoothing), 1.0, 0
            results = Results({winner: {0: Score(math.nan, math.nan)}})
        else:
            # Threads that each set and restore BLAS's limit would leave it at one.
            with nullcontext() if search.n_jobs in (None, 1) else threadpool_limits(1, "blas"):
                choice, results, weight = self._choose(search, sample, groups)
            n_splits = len(results.scores[choice.winner])
            share = weight / inputs.chunks.reduce(lambda chunk: chunk.weights.sum())
        self._store(choice.settings, fit_choice(search, inputs, choice, share))
        self.cv_results_, self.n_splits_ = results_table(results, max(n_splits, 1)), n_splits
        self.best_index_ = list(results.scores).index(choice.winner)
        self.best_params_ = choice.winner.params()
        self.best_score_ = results.mean(choice.winner).value
        return self

    def _choose(
        self, search: CurveSearch, sample: Sample, groups: Any
    ) -> tuple[Choice, Results[CurveCandidate], float]:
        """Also gives the weight that a fold trained on."""
        cv = self.settings.cv
        validation = Validation(sample, search.spec, checked_scorer(self.settings), log_loss=True)
        folds = make_folds(cv, validation.sample, validation.used, groups, search.spec.seed)
        if cv is None:
            count = screening_count(sample, folds, tuning.SEARCH.curve_validation_rows)
            if (codes := validation.sample.codes) is not None:
                rare = codes != np.bincount(codes, sample.weights).argmax()
                others = [replace(fold, test=fold.test[rare[fold.test]]) for fold in folds]
                count = max(count, screening_count(sample, others, tuning.SEARCH.rare_rows))
            folds = folds[:count]
        trials = CurveTrials(search, validation, folds)
        return (
            choose(trials),
            trials.results,
            float(np.mean([sample.weights[fold.train].sum() for fold in folds])),
        )

    def _rows(
        self, X: Any, y: Any, weights: Any, groups: Any, seed: int
    ) -> tuple[Inputs, Sample, Any]:
        """All rows, and those that the search uses, with their groups."""
        most, checker = tuning.SEARCH.curve_rows, clone(self)
        if is_dask(X):
            if groups is not None or not isinstance(self.settings.cv, int | None):
                raise ValueError(
                    "With Dask rows, cv must be a number of folds, and groups must be None."
                )
            inputs = fit_inputs(checker, X, y, weights)
            drawn = inputs.chunks.reduce(partial(_draw, most / inputs.n_rows, seed))
            X, y, weights = (np.concatenate(part) for part in zip(*drawn, strict=True))
            return inputs, Sample(X, y, weights, None), None
        X, y, weights = check_local(checker, X, y, weights)
        inputs = local_inputs(X, y, weights)
        # A splitter of the user's own may depend on the rows' order and number.
        if len(y) <= most or not isinstance(self.settings.cv, int | None):
            return inputs, Sample(read(X), y, weights, None), groups
        if groups is not None and np.shape(groups) != y.shape:
            raise ValueError(f"groups has the shape {np.shape(groups)}, but X has {len(y)} rows.")
        used = np.flatnonzero(weights)
        rows = np.sort(np.random.default_rng([seed, len(y)]).permutation(used)[:most])
        groups = None if groups is None else np.asarray(groups)[rows]
        return inputs, Sample(np.asarray(X[rows]), y[rows], weights[rows], None), groups

    def _search(self) -> CurveSearch:
        given = self.settings.get_params(deep=False)
        pinned = {
            name: None if given[name] == "auto" else given[name]
            for name in ("penalty", "alpha", "smoothing", "degree")
        }
        spec = Spec(
            loss=self.loss,
            loss_settings=given,
            class_weight=given.get("class_weight"),
            whitening=None,
            seed=seed_of(given["random_state"]),
            tol=self.tol,
            max_iter=self.max_iter,
            on_round=partial(report_round, bool(given["verbose"])),
        )
        assert self.basis is not None
        return CurveSearch(
            spec=spec,
            basis=self.basis,
            interactions=self.interactions,
            **pinned,
            estimator=lambda candidate, fit: clone(self)._store(candidate, fit, warn=False),
            deadline=time.time() + (given["max_time"] or math.inf),
            n_jobs=given["n_jobs"],
            verbose=given["verbose"],
        )

    def _store(self, candidate: CurveCandidate, fit: Fit, warn: bool = True) -> Self:
        assert fit.additive is not None
        store_fit(self, fit, warn=warn)
        self.n_features_in_, self.smoothing_ = fit.model.features.n_features, fit.additive.smoothing
        if candidate.coordinates == ADDITIVE:
            self.alpha_ = self.smoothing_
        return self

    def _checked(self, X: Any) -> Any:
        assert self.basis is not None
        X = X if is_dask(X) else check_array(X, accept_sparse="csr")
        if X.shape[1] not in (self.n_features_in_, len(self.basis.sizes)):
            raise ValueError(
                f"X has {X.shape[1]} features, but this estimator takes the {self.n_features_in_} "
                "that the model's encoder_.transform gives."
            )
        if (
            X.shape[1] != self.n_features_in_
            and not is_dask(X)
            and (X.min() < 0 or (self.basis.sizes - 1 < X).any())
        ):
            raise ValueError(
                "This estimator takes encoder_.transform(X). Give raw columns to the model itself."
            )
        return X

    @property
    def best_estimator_(self) -> Self:
        """This estimator, since it is its own search's winner."""
        if not self.__sklearn_is_fitted__():
            raise AttributeError("best_estimator_")
        return self

    def __getattr__(self, name: str) -> Any:
        """The settings that a plain estimator has as parameters."""
        if name in ("loss", "tol", "max_iter", "class_weight"):
            return getattr(self.settings, name)
        if name in ("degree", "penalty", "rank") and "best_params_" in vars(self):
            return self.best_params_[name]
        if name == "alpha" and "alpha_" in vars(self):
            return self.alpha_
        return object.__getattribute__(self, name)


class ClassifierOnBases(ClassPredictions, OnBases):
    pass


class RegressorOnBases(QuantityPredictions, OnBases):
    pass


def refit_on_bases(estimator: OnBases, X: Any, y: Any, weights: Any, features: FeatureMap) -> None:
    """Fit other rows with the same coordinates and settings."""
    chosen = estimator.best_params_
    coordinates = Coordinates(chosen["coordinates"], chosen["degree"])
    penalty = "nuclear" if coordinates == ADDITIVE else chosen["penalty"]
    candidate = CurveCandidate(
        coordinates, estimator.smoothing_, penalty, estimator.alpha_, chosen["rank"]
    )
    spec = candidate.spec(estimator._search().spec)
    task = prepare(fit_inputs(clone(estimator), X, y, weights), spec, features)
    estimator._store(candidate, solve(task, spec))


def _draw(share: float, seed: int, chunk: Chunk) -> list[tuple[Any, Any, Any]]:
    kept = np.random.default_rng([seed, len(chunk.y)]).random(len(chunk.y)) < share
    return [(chunk.X[kept], chunk.y[kept], chunk.weights[kept])]
