"""Another library's model, with the threshold, intervals or sets that a certificate gave it."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from quadlearn.estimators.certified import Certified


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

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or hasattr(type(self), name) or "estimator_" not in vars(self):
            raise AttributeError(name)
        return getattr(self.estimator_, name)

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator)


def decisions(model: Any, X: Any) -> Any:
    """The second of two classes' scores: its own, or else the log odds, or else None."""
    if hasattr(model, "decision_function"):
        return model.decision_function(X)
    if not hasattr(model, "predict_proba"):
        return None
    logs = np.log(np.asarray(model.predict_proba(X)).clip(1e-300))
    return logs[:, 1] - logs[:, 0]
