"""The two methods whose bound holds for every model at once, so the fit may use all rows.

They need the feature map to be fixed without the certified rows. So the whole model is fitted on
the other rows first, and only its last step is then refitted, on the same features.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline

from quadlearn.bounds.norm_ball import NormBalls
from quadlearn.bounds.one_form import MOST_BASIS_FUNCTIONS
from quadlearn.bounds.result import RiskBound
from quadlearn.bounds.uniform import (
    Refit,
    model_clipped_loss_bound,
    model_margin_bound,
    model_pac_bayes_bound,
)
from quadlearn.estimators.fitted import FittedModel
from quadlearn.estimators.gam.base import GAM
from quadlearn.estimators.storing import store_fit
from quadlearn.estimators.table.encoder import as_features, encode_rows
from quadlearn.estimators.table.model import TableModel
from quadlearn.guarantees.certify.refusals import is_own
from quadlearn.io.batches import local_inputs
from quadlearn.linalg.arrays import Floats, to_host
from quadlearn.model.features import FeatureMap
from quadlearn.optim.fitting.solve import solve
from quadlearn.optim.fitting.task import prepare
from quadlearn.optim.fitting.terms import TermProblem, solve_terms

_SEARCHES = (GridSearchCV, RandomizedSearchCV)


def check_covered(estimator: Any, method: str, y: NDArray[Any]) -> None:
    """Refuse a model that the method's theorem is not about."""
    while isinstance(estimator, (Pipeline, TableModel, *_SEARCHES)):
        if isinstance(estimator, GAM):
            if estimator.degree not in (1, 2):
                raise ValueError(f'"{method}" covers the GAM at degrees 1 and 2. Use "holdout".')
            break
        estimator = estimator[-1] if isinstance(estimator, Pipeline) else estimator.estimator
    _check_quadratic(estimator, method)
    if method == "pac_bayes" and (count := len(set(y.tolist()))) != 2:
        raise ValueError(
            f'"pac_bayes" covers two classes, and there are {count}. Use "holdout", '
            '"disagreement" or "margin".'
        )


def refit_and_bound(
    model: Any,
    X: Any,
    y: NDArray[Any],
    certified: NDArray[np.intp],
    method: str,
    delta: float,
    y_range: tuple[float, float] | None,
    rng: np.random.Generator,
) -> RiskBound:
    """Refit the last step of `model`, which has not seen the `certified` rows, and bound it."""
    estimator, X = _last_step(model, X)
    _check_quadratic(estimator, method)
    schema, features = estimator._model.schema, estimator._model.low_rank.features
    if schema.is_gam and features.n_features > MOST_BASIS_FUNCTIONS:
        raise ValueError(
            f'"{method}" takes a GAM of at most {MOST_BASIS_FUNCTIONS:,} bases, and this one has '
            f'{features.n_features:,}. Use "holdout" or "disagreement".'
        )
    X = schema.solver_rows(
        encode_rows(schema, X, warn=False) if isinstance(estimator, TableModel) else X
    )
    X = sparse.csr_array(X) if sparse.issparse(X) else np.asarray(to_host(X), float)
    rows, weights = X[certified], _refit_weights(X, features, certified)
    if y_range is not None:
        fit = _refit(estimator, X, y, weights)
        return model_clipped_loss_bound(fit, rows, y[certified], y_range, delta, rng)
    # The list of classes is part of the hypothesis class, so certified rows may not add to it.
    positions = {label: position for position, label in enumerate(estimator.classes_.tolist())}
    labels = np.array([positions.get(label, -1) for label in y.tolist()])
    known = np.flatnonzero(labels >= 0)
    fit = _refit(estimator, X[known], y[known], weights[known])
    if method == "margin":
        return model_margin_bound(fit, rows, labels[certified], delta, rng)
    return model_pac_bayes_bound(fit, rows, labels[certified], delta)


def _refit(estimator: FittedModel, X: Any, y: Any, weights: Floats) -> Refit:
    """Solve the estimator's last problem on these rows. An unseen level gets no term of its own."""
    reference, settings, alpha = estimator._model, estimator._settings, estimator.alpha_
    (spec, features), inputs = estimator._problem, local_inputs(X, y, weights)
    if isinstance(features, TermProblem):
        fit = solve_terms(features, inputs.batches, inputs.n_rows, spec)[0]
        fit, features = (
            replace(fit, alpha=alpha, alpha_max=estimator.alpha_max_),
            features.design.rotated,
        )
    else:
        fit = solve(prepare(inputs, spec, features), spec)
    store_fit(estimator, fit, inputs)._settings = settings
    if isinstance(estimator, TableModel):
        estimator._take_fit(estimator, replace(estimator._model, schema=reference.schema))
    return Refit(fit.model, reference, features)


def _refit_weights(samples: Any, features: FeatureMap, certified: NDArray[np.intp]) -> Floats:
    """Damp the few rows that are longer than any that the preprocessing was fitted on.

    A column that was nearly constant there can make one row outweigh all the others.
    """
    if features.projection is not None:  # Its rows are bounded.
        return np.ones(len(samples))
    lengths = NormBalls(samples, features, unit_rows=True).lengths
    damped: Floats = np.minimum(np.delete(lengths, certified).max() / lengths, 1) ** 2
    return damped


def _last_step(model: Any, X: Any) -> tuple[Any, Any]:
    """Give the fitted estimator that makes the predictions, and the rows as it receives them."""
    if isinstance(model, Pipeline):
        return _last_step(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    if isinstance(model, TableModel) and "estimator_" in vars(model):
        rows = encode_rows(model._schema, X, warn=False)
        return _last_step(model.estimator_, as_features(model._schema, rows))
    if "best_estimator_" in vars(model):
        return _last_step(model.best_estimator_, X)
    return model, X


def _check_quadratic(estimator: Any, method: str) -> None:
    if not is_own(estimator):
        raise ValueError(
            f'"{method}" is a theorem about this library\'s models, and does not cover '
            f'{type(estimator).__name__}. "holdout" and "disagreement" take any classifier.'
        )
