"""The fit that both searching estimators share."""

import math
import time
import warnings
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.metrics import get_scorer
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from quadlearn.design.cluster import is_dask
from quadlearn.estimators.base import QuadraticEstimator
from quadlearn.estimators.fitted import FittedModel
from quadlearn.estimators.inputs import check_samples, check_weights, fit_inputs
from quadlearn.linalg.arrays import Array, is_foreign, to_host
from quadlearn.model.model import Model
from quadlearn.parameters import check_number
from quadlearn.search.candidates import Candidate, Choices
from quadlearn.search.folds import Fold, Sample, make_folds
from quadlearn.search.results import results_table
from quadlearn.search.scoring import Judge, RowErrors
from quadlearn.search.stages import search
from quadlearn.search.trials import Findings, Study


class QuadraticSearch(FittedModel):
    """A subclass says which estimator is tuned, and how its errors are measured."""

    _estimator_class: ClassVar[type[QuadraticEstimator]]
    penalties: Any
    whitenings: Any
    alphas: Any
    ranks: Any
    cv: Any
    scoring: Any
    n_jobs: int | None
    max_time: float | None
    verbose: int

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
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
        """
        check_number("max_time", self.max_time, also=[None])
        deadline = time.time() + (self.max_time or math.inf)
        choices = Choices.checked(self.penalties, self.whitenings, self.alphas, self.ranks)
        template, scorer = self._template(), self._scorer()
        self._check_local(X=X, y=y, sample_weight=sample_weight)

        # Fitting the template this far checks the data exactly as a single fit would.
        inputs = fit_inputs(template, X, y, sample_weight)
        n_outputs = len(template._targets(inputs.chunks).offset)
        families = choices.families(inputs, n_outputs, bool(template.homogeneous))
        rows, y = check_samples(template, X, reset=True), np.asarray(to_host(y)).ravel()
        sample = Sample(rows, y, check_weights(sample_weight, len(y)), None)
        sample, errors, used = self._validation(sample)
        folds = make_folds(self.cv, sample, used, groups, template.random_state)
        if not folds:
            warnings.warn(
                f"{int(used.sum())} sample(s) are too few to hold any out, so the settings were "
                "chosen, and best_score_ measured, on the training rows.",
                stacklevel=2,
            )
            folds = [Fold(np.flatnonzero(used), np.flatnonzero(used))]

        judge = Judge(errors, scorer, weighted=bool(np.ptp(sample.weights[used])))
        study = Study(template, choices, sample, folds, judge, deadline, self.verbose)
        findings = search(study, families, self.n_jobs)
        winner = findings.winner(cautious=scorer is None)
        best = self._fit_winner(study, findings, winner, X)
        self.__dict__.pop("certificate_", None)
        self.best_estimator_, self.n_splits_ = best, len(folds)
        self.cv_results_ = results_table(findings, len(folds))
        self.best_index_ = list(findings.marks).index(winner)
        self.best_params_ = dict(self.cv_results_["params"][self.best_index_])
        self.best_score_ = float(self.cv_results_["mean_test_score"][self.best_index_])
        return self

    def _fit_winner(
        self, study: Study, findings: Findings, winner: Candidate, X: Any
    ) -> QuadraticEstimator:
        sample = study.sample
        if math.isnan(findings.mean(winner).score):
            warnings.warn(
                f"scoring={self.scoring!r} is undefined on every fold, as when a class is too "
                "rare to be in each. The default score chose the settings.",
                stacklevel=3,
            )
        if time.time() > study.deadline:
            study.say(f"stopped at max_time={self.max_time:g}")
        study.say(f"fitting {winner} on all rows")
        best = winner.family.estimator(study.template, issparse(sample.X))
        best.set_params(alpha=winner.alpha, rank=winner.rank)
        task = best._prepare(X, sample.y, sample.weights)
        best._solve(task, task.to_start(findings.starts[winner.family, 0]))
        return best

    def predict(self, X: Any) -> Array:
        """The predictions of `best_estimator_`, of shape (n_samples,)."""
        return self._best.predict(X)

    def _validation(self, sample: Sample) -> tuple[Sample, RowErrors, Any]:
        """The sample as folds need it, how errors are measured, and which rows count at all."""
        raise NotImplementedError

    def _template(self) -> QuadraticEstimator:
        """The single estimator with the settings that are not searched, and a fixed seed."""
        template, own = self._estimator_class(), self.get_params(deep=False)
        template.set_params(**{name: own[name] for name in template.get_params() if name in own})
        template._check_parameters()
        template.random_state = template._seed()
        return template

    def _scorer(self) -> Any:
        if not (self.scoring is None or isinstance(self.scoring, str) or callable(self.scoring)):
            raise ValueError(
                f"scoring must be None, one scorer's name or a callable; got {self.scoring!r}."
            )
        return get_scorer(self.scoring)

    def _check_local(self, **arrays: Any) -> None:
        for name, array in arrays.items():
            if is_dask(array) or (name == "X" and is_foreign(array)):
                raise ValueError(
                    f"{type(self).__name__} copies folds into memory, and does not take {name} "
                    f"as a {type(array).__module__.partition('.')[0]} array. Search on a NumPy "
                    "sample of the rows, then fit sklearn.base.clone(search.best_estimator_) on "
                    "all of them."
                )

    @property
    def _best(self) -> Any:
        check_is_fitted(self)
        return self.best_estimator_

    @property
    def _model(self) -> Model:  # type: ignore[override]
        model: Model = self._best._model
        return model

    def __getattr__(self, name: str) -> Any:
        # A certificate of the winner alone would not cover its having been chosen.
        is_fitted_name = name.endswith("_") and not name.startswith("_") and name != "certificate_"
        if is_fitted_name and "best_estimator_" in vars(self):
            return getattr(self.best_estimator_, name)
        return object.__getattribute__(self, name)

    def __sklearn_is_fitted__(self) -> bool:
        return "best_estimator_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
