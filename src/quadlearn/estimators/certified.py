"""A model's certificate, which lasts only while the model is unchanged, and what it certifies."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from quadlearn.bounds.certificate import Certificate
from quadlearn.linalg.arrays import Floats, to_host
from quadlearn.model.conformal import Conformal
from quadlearn.parameters import given


def _with_coverage(classifies: bool) -> Any:
    def check(model: Any) -> bool:
        if is_classifier(model) != classifies:
            raise AttributeError("Classifiers have predict_set, and regressors predict_interval.")
        if model._conformal is None:
            raise AttributeError("It needs a model from certify(..., coverage=0.9).")
        return True

    return available_if(check)


class Certified:
    @property
    def certificate_(self) -> Certificate:
        """What `certify` proved of this model. It is gone once anything that predicts changes."""
        certificate: Certificate | None = vars(self).get("certificate_")
        if certificate is not None and certificate.is_about(self):
            return certificate
        if certificate is not None:
            warnings.warn(
                "This model has changed since it was certified, so it has no certificate. "
                "Certify it again, on new rows.",
                stacklevel=2,
            )
        raise AttributeError(f"This {type(self).__name__} has no certificate_.")

    @certificate_.setter
    def certificate_(self, certificate: Certificate) -> None:
        vars(self)["certificate_"] = certificate

    @certificate_.deleter
    def certificate_(self) -> None:
        del vars(self)["certificate_"]

    @_with_coverage(classifies=False)
    def predict_interval(self, X: Any, exposure: Any = None, *, offset: Any = None) -> Floats:
        """Lower and upper ends, of shape (n_samples, 2), of a model certified with `coverage`.

        They hold that share of new targets, and are wider where a row's error is usually larger.
        `exposure` and `offset` are as for `predict`.
        """
        conformal = certified_conformal(self)
        predictions, rows = self._predicted(X, **given(exposure=exposure, offset=offset))
        return conformal.intervals(np.asarray(to_host(predictions), float).ravel(), rows)

    @_with_coverage(classifies=True)
    def predict_set(self, X: Any, *, offset: Any = None) -> Any:
        """Booleans of shape (n_samples, n_classes), of a model certified with `coverage`.

        The marked classes hold the true one for that share of new rows. A set may be empty.
        """
        probabilities = self.predict_proba(X, **given(offset=offset))  # type: ignore[attr-defined]
        return certified_conformal(self).sets(np.asarray(to_host(probabilities)))

    def _predicted(self, X: Any, **offsets: Any) -> tuple[Any, Any]:
        """The predictions, and the encoded rows if they are at hand."""
        return self.predict(X, **offsets), None  # type: ignore[attr-defined]


def certified_conformal(model: Any) -> Conformal:
    """The model's intervals or sets, unless their guarantee has lapsed."""
    check_is_fitted(model)
    certificate = vars(model).get("certificate_")
    if certificate is None or not certificate.is_about(model):
        raise ValueError(
            "This model has changed since it was certified, so its intervals or sets have no "
            "guarantee. Certify it again with a coverage."
        )
    conformal: Conformal = model._conformal
    return conformal
