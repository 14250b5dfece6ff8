"""The estimators inside a curved model. They take its bases, or their positions."""

import math
import time
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_array

from quadlearn.columns.basis import Basis
from quadlearn.estimators.base import report_round, seed_of, store_fit
from quadlearn.estimators.classifier import ClassPredictions
from quadlearn.estimators.exposure import as_rates
from quadlearn.estimators.fitted import FittedModel
from quadlearn.estimators.inputs import check_local, fit_inputs
from quadlearn.estimators.regressor import QuantityPredictions
from quadlearn.estimators.search.base import checked_scorer
from quadlearn.io.batches import Batch, Inputs, local_inputs, read
from quadlearn.io.cluster import is_dask
from quadlearn.linalg.streams import stream
from quadlearn.model.features import FeatureMap
from quadlearn.optim.fitting.background import Folds
from quadlearn.optim.fitting.curves import ADDITIVE, Coordinates, Interactions
from quadlearn.optim.fitting.quantities import as_numbers
from quadlearn.optim.fitting.solve import Fit, solve
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.fitting.task import prepare
from quadlearn.search import tuning
from quadlearn.search.curves.choice import find_settings
from quadlearn.search.curves.links import LOG_LOSS
from quadlearn.search.curves.stages import fit_choice
from quadlearn.search.curves.trials import CurveCandidate, CurveSearch
from quadlearn.search.folds import Sample
from quadlearn.search.results import results_table
from quadlearn.search.stability import fold_models

_SETTINGS = (
    *("loss", "tol", "max_iter", "class_weight", "huber_threshold", "power", "quantile"),
    *("cv", "scoring", "n_jobs", "max_time", "random_state", "verbose"),
)


class OnBases(FittedModel):
    """`settings` is an unfitted curved estimator. `interactions` is its own, by column number."""

    def __init__(
        self, settings: Any, basis: Basis | None = None, interactions: Interactions = None
    ) -> None:
        self.settings = settings
        self.basis = basis
        self.interactions = interactions

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, exposure: Any = None
    ) -> Self:
        """Choose what `settings` leave open, on a sample if the rows are many, and fit all rows."""
        assert self.basis is not None
        loss, any_link = self.settings.loss, self.settings.loss == "auto" and exposure is None
        if loss == "auto":
            loss = "squared_error" if any_link else LOG_LOSS
        X, search = X if is_dask(X) else self.basis.positions(X), self._search(loss)
        spec, y, sample_weight = as_rates(search.spec, y, sample_weight, exposure)
        inputs, sample, groups = self._rows(X, y, sample_weight, groups, spec.seed)
        # The search may see only a sample, which can miss a negative target.
        any_link = any_link and not inputs.batches.reduce(_negative_targets)
        cv, scorer = self.settings.cv, checked_scorer(self.settings)
        found = find_settings(
            replace(search, spec=spec), sample, cv, groups, scorer, any_link=any_link
        )
        weight = inputs.batches.reduce(lambda batch: batch.weights.sum())
        choice, fit = fit_choice(
            found.search, inputs, found.choice, (found.weight or weight) / weight
        )
        apart: Folds = tuple
        if found.n_splits:
            apart = fold_models(fit, choice.settings.spec(found.search.spec), sample, groups)
        self._store(choice.settings, fit, inputs, apart)
        results, winner = found.results, choice.winner
        self.cv_results_ = results_table(results, max(found.n_splits, 1))
        self.n_splits_, self.best_index_ = found.n_splits, list(results.scores).index(winner)
        self.link_errors_ = found.link_errors
        self.best_params_, self.best_score_ = winner.params(), results.mean(winner).value
        return self

    def set_params(self, **params: Any) -> Self:
        """The parameters of `settings` go by their own names too, as a plain search's do."""
        own = self.get_params()
        return super().set_params(  # type: ignore[no-any-return]
            **{name if name in own else f"settings__{name}": params[name] for name in params}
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
            drawn = inputs.batches.reduce(partial(_draw, most / inputs.n_rows, seed))
            X, y, weights = (np.concatenate(part) for part in zip(*drawn, strict=True))
            return inputs, Sample(X, y, weights, None), None
        X, y, weights = check_local(checker, X, y, weights)
        inputs = local_inputs(X, y, weights)
        # A splitter of the user's own may depend on the rows' order and number.
        if len(y) <= most or not isinstance(self.settings.cv, int | str | None):
            return inputs, Sample(read(X), y, weights, None), groups
        if groups is not None and np.shape(groups) != y.shape:
            raise ValueError(f"groups has the shape {np.shape(groups)}, but X has {len(y)} rows.")
        used = np.flatnonzero(weights)
        rows = np.sort(stream("search rows", seed).permutation(used)[:most])
        groups = None if groups is None else np.asarray(groups)[rows]
        return inputs, Sample(np.asarray(X[rows]), y[rows], weights[rows], None), groups

    def _search(self, loss: str) -> CurveSearch:
        given = self.settings.get_params(deep=False)
        pinned = {
            name: None if given[name] == "auto" else given[name]
            for name in ("penalty", "alpha", "smoothing", "degree")
        }
        spec = Spec(
            loss=loss,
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
            estimator=lambda candidate, fit: clone(self)._store(candidate, fit, None),
            deadline=time.time() + (given["max_time"] or math.inf),
            n_jobs=given["n_jobs"],
            verbose=given["verbose"],
        )

    def _store(
        self,
        candidate: CurveCandidate,
        fit: Fit,
        inputs: Inputs | None,
        folds: Folds = tuple,
    ) -> Self:
        store_fit(self, fit, inputs, folds)
        self.n_features_in_, self.smoothing_ = fit.model.features.n_features, candidate.smoothing
        self.loss_ = fit.loss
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
        if name in ("loss", "alpha") and f"{name}_" in vars(self):
            return vars(self)[f"{name}_"]
        if name in ("degree", "penalty", "rank") and "best_params_" in vars(self):
            return self.best_params_[name]
        if name in _SETTINGS:
            return getattr(self.settings, name)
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
    spec = candidate.spec(estimator._search(estimator.loss).spec)
    inputs = fit_inputs(clone(estimator), X, y, weights)
    estimator._store(candidate, solve(prepare(inputs, spec, features), spec), inputs)


def _negative_targets(batch: Batch) -> int:
    return int(np.count_nonzero((as_numbers(batch.y) < 0) & (batch.weights > 0)))


def _draw(share: float, seed: int, batch: Batch) -> list[tuple[Any, Any, Any]]:
    kept = stream("search rows", seed, len(batch.y)).random(len(batch.y)) < share
    return [(batch.X[kept], batch.y[kept], batch.weights[kept])]
