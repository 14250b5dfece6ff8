"""Choose the penalty weight `alpha` on validation rows, for the experiments that fit models."""

import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from quadlearn.estimators.classifier import QuadraticClassifier
from quadlearn.estimators.path import regularization_path
from quadlearn.linalg.arrays import Array, Floats
from quadlearn.search.line_search import LineSearch
from quadlearn.search.scoring import Score
from quadlearn.search.tuning import SearchTuning

# A loose duality gap, since only the accuracy is measured.
TOLERANCE = 1e-2
# The Frobenius penalty is a square, so its weight must move further for the same effect.
_STEP = {"nuclear": 0.25, "frobenius": 0.1}
_MOST_STEPS = 20
_PATIENCE = 2


def best_alpha(
    estimator: QuadraticClassifier, X: Floats, y: Array, folds: Sequence[tuple[Array, Array]]
) -> float:
    """The weight with the fewest validation errors; the log loss breaks ties.

    A fixed grid would be unfair to unscaled columns, whose best weight is many decades lower. So
    the path goes on until neither the errors nor the log loss have improved for two steps.
    """
    alpha_max = regularization_path(estimator, X[folds[0][0]], y[folds[0][0]], alphas=1).alphas[0]
    models = [QuadraticClassifier(**estimator.get_params(deep=False)) for _ in folds]
    alphas = alpha_max * _STEP[estimator.penalty] ** np.arange(1, _MOST_STEPS + 1)

    def score(step: int) -> Score:
        totals = np.zeros(2)
        for model, (train, test) in zip(models, folds, strict=True):
            model.set_params(alpha=alphas[step], warm_start=True).fit(X[train], y[train])
            totals += _score(model, X[test], y[test])
        return Score(-totals[0], totals[1])

    walk = LineSearch(score, SearchTuning(gain=0, loss=np.inf))
    walk.advance(0, range(1, _MOST_STEPS), _PATIENCE)
    return float(alphas[walk.best])


def _score(model: Any, X: Floats, y: Array) -> tuple[float, float]:
    """The errors, and the total log loss of the rows whose class the model has seen."""
    log_probabilities = model.predict_log_proba(X)
    errors = np.sum(model.classes_[log_probabilities.argmax(axis=1)] != y)
    return float(errors), -float(log_probabilities[y[:, None] == model.classes_].sum())


def unconverged_fits_allowed() -> AbstractContextManager[None]:
    """Silence convergence warnings, for a caller that records `converged_` in its results."""
    return warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
