"""Another library's model, with the threshold, intervals or sets that a certificate gave it."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from quadlearn.estimators.certified import Certified, innermost
from quadlearn.estimators.fitted import FittedModel


class CalibratedModel(Certified, BaseEstimator):  # type: ignore[misc]
    """`estimator_` is the fitted model. Its other methods and attributes are this one's too."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = self.estimator_ = estimator

    def fit(self, X: Any, y: Any) -> None:
        raise ValueError("A new fit would void the certificate. Call certify again.")

    def predict(self, X: Any, **more: Any) -> Any:
        if (threshold := vars(self).get("_threshold")) is None:
            return self.estimator_.predict(X, **more)
        chosen = threshold.chosen(decisions(self.estimator_, X))
        return np.asarray(self.estimator_.classes_)[(chosen == bool(threshold.positive)) * 1]

    def score(self, X: Any, y: Any) -> float:
        if "_threshold" in vars(self):
            return float(np.mean(self.predict(X) == np.asarray(y)))
        return float(self.estimator_.score(X, y))

    def _predicted(self, X: Any, exposure: Any) -> tuple[Any, Any]:
        inner = self.estimator_
        return (
            inner._predicted(X, exposure)
            if isinstance(inner, Certified)
            else super()._predicted(X, exposure)
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or hasattr(type(self), name) or "estimator_" not in vars(self):
            raise AttributeError(name)
        return getattr(self.estimator_, name)

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator)


def decisions(model: Any, X: Any) -> Any:
    """The second of two classes' log odds or, without probabilities, its score, or else None."""
    # Another library's scores need not be its log odds.
    if isinstance(innermost(model), FittedModel) or not hasattr(model, "predict_proba"):
        return model.decision_function(X) if hasattr(model, "decision_function") else None
    logs = np.log(np.asarray(model.predict_proba(X)).clip(1e-300))
    return logs[:, 1] - logs[:, 0]
