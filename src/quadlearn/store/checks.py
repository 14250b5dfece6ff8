"""Whether the parts of a loaded model fit together. The zip's checksums cannot tell that."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from quadlearn.estimators.table.model import TableModel
from quadlearn.model.model import Model
from quadlearn.problem.losses import loss_names


def check_consistent(estimator: Any) -> None:
    """Raise a `ValueError` now, rather than give a wrong prediction or an obscure error later."""
    state = vars(estimator)
    if isinstance(estimator, TableModel):
        encoder = estimator.encoder_
        width = sum(len(rule.feature_names()) for rule in encoder.rules_) or encoder.n_features_in_
        _require(width == estimator.estimator_.n_features_in_, "the encoder's width")
    for name in ("estimator_", "best_estimator_"):
        if name in state:
            check_consistent(state[name])
    if "_model" in state:
        _require(estimator.loss in loss_names(classifies=is_classifier(estimator)), "the loss")
        _check_model(state["_model"], state)


def _check_model(model: Model, state: dict[str, Any]) -> None:
    spectral, features = model.spectral, model.features
    rank, width = len(spectral.values), features.n_features
    _require(spectral.vectors.shape == (rank, features.space.dimension), "the directions' shape")
    _require(spectral.outputs.shape == (rank,), "the directions' outputs")
    _require(model.offset.shape == (spectral.n_outputs,), "the offsets' shape")
    _require(np.isin(spectral.outputs, range(spectral.n_outputs)).all(), "the directions' outputs")
    _require(state["n_features_in_"] == width, "the number of features")
    if "classes_" in state:
        _require(len(state["classes_"]) == max(spectral.n_outputs, 2), "the number of classes")
    numbers = [spectral.vectors, spectral.values, model.offset]
    if (whitening := features.whitening) is not None:
        _require(whitening.mean.shape == whitening.scale.shape == (width,), "the whitening's shape")
        _require(whitening.basis.shape == (len(whitening.gains), width), "the whitening's shape")
        numbers += [whitening.mean, whitening.scale, whitening.basis, whitening.gains]
    if (columns := model.columns) is not None:
        _require(columns.mean.shape == columns.spread.shape == (width,), "the columns' moments")
        numbers += [columns.mean, columns.spread]
    _require(all(np.isfinite(array).all() for array in numbers), "a coefficient")


def _require(condition: bool | np.bool_, what: str) -> None:
    if not condition:
        raise ValueError(f"{what} is wrong")
