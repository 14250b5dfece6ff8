"""Another library's model, with the threshold, intervals or sets that a certificate gave it."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from quadlearn.estimators.certified import Certified
from quadlearn.estimators.fitted import fitted_attributes, has_term_model
from quadlearn.model.conformal import LEAST_CHANCE, Conformal, Threshold


class CalibratedModel(Certified, BaseEstimator):  # type: ignore[misc]
    """`estimator_` is the fitted model. Its methods and attributes are copied to this one."""

    _threshold: Threshold | None = None
    _conformal: Conformal | None = None

    def __init__(self, estimator: Any) -> None:
        self.estimator = self.estimator_ = estimator
        self.__dict__.update(fitted_attributes(estimator, {*object.__dir__(self), "certificate_"}))
        for name in dir(estimator):
            if not (
                name.startswith("_")
                or name.endswith(("_", "_request"))
                or hasattr(type(self), name)
            ):
                with suppress(Exception), warnings.catch_warnings(action="ignore"):
                    self.__dict__.setdefault(name, getattr(estimator, name))

    def fit(self, X: Any, y: Any) -> None:
        raise ValueError("A new fit would void the certificate. Call certify again.")

    def predict(self, X: Any, **more: Any) -> Any:
        if (threshold := self._threshold) is None:
            return self.estimator_.predict(X, **more)
        chosen = threshold.chosen(decisions(self.estimator_, X, **more))
        return np.asarray(self.estimator_.classes_)[(chosen == bool(threshold.positive)) * 1]

    def score(self, X: Any, y: Any) -> float:
        if self._threshold is not None:
            return float(np.mean(self.predict(X) == np.asarray(y)))
        return float(self.estimator_.score(X, y))

    def _predicted(self, X: Any, **offsets: Any) -> tuple[Any, Any]:
        if isinstance(self.estimator_, Certified):
            return self.estimator_._predicted(X, **offsets)
        return super()._predicted(X, **offsets)

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator)


def decisions(model: Any, X: Any, **offsets: Any) -> Any:
    """The second of two classes' log odds or, without probabilities, its score, or else None."""
    # Another library's scores need not be its log odds.
    if has_term_model(model) or not hasattr(model, "predict_proba"):
        return (
            model.decision_function(X, **offsets) if hasattr(model, "decision_function") else None
        )
    logs = np.log(np.asarray(model.predict_proba(X, **offsets), float).clip(LEAST_CHANCE))
    return logs[:, 1] - logs[:, 0]
