"""Whether the parts of a loaded model fit together. The zip's checksums cannot tell that."""

from typing import Any, cast

import numpy as np

from quadlearn.columns.basis import Basis
from quadlearn.estimators.curved.on_bases import OnBases
from quadlearn.estimators.table.curve_encoder import CurveEncoder, basis_of
from quadlearn.estimators.table.encoder import encoding_of
from quadlearn.estimators.table.model import TableModel
from quadlearn.model.calibration import Region
from quadlearn.model.model import Model


def check_consistent(estimator: Any) -> None:
    """Raise a `ValueError` now, rather than give a wrong prediction or an obscure error later."""
    state = vars(estimator)
    if isinstance(estimator, TableModel):
        encoder = estimator.encoder_
        width = (
            sum(len(rule.feature_names()) for rule in encoder.rules_) or encoding_of(encoder).width
        )
        _require(width == estimator.estimator_.n_features_in_, "the encoder's width")
        shared = ((getattr(rule, "shares", None), rule.width) for rule in encoder.rules_)
        _require(all(not shares or len(shares) == count for shares, count in shared), "a share")
        if isinstance(encoder, CurveEncoder) or isinstance(estimator.estimator_, OnBases):
            _check_bases(basis_of(encoder), estimator.estimator_)
    for name in ("estimator_", "best_estimator_"):
        if name in state:
            check_consistent(state[name])
    if (region := state.get("_region")) is not None:
        _check_region(region, getattr(estimator, "estimator_", estimator).n_features_in_)
    if "_model" in state:
        _require(isinstance(estimator.loss, str), "the loss")
        _check_model(state["_model"], state)


def _check_region(region: Region, width: int) -> None:
    _require(np.isfinite(region.limit), "the intervals' limit")
    if (spread := region.spread) is not None:
        _require(len(spread.columns) + 1 == len(spread.knots) == len(spread.heights), "the spread")
        _require(np.isin(spread.columns, range(width)).all(), "the spread's columns")
        for knots, heights in zip(spread.knots, spread.heights, strict=True):
            whole = len(knots) == len(heights) > 0 and np.isfinite([knots, heights]).all()
            _require(whole and (np.diff(knots) > 0).all(), "a curve of the spread")


def _check_bases(expected: Basis, estimator: OnBases) -> None:
    curves = estimator._model.features.curves
    for basis in (estimator.basis, curves and curves.basis):
        _require(isinstance(basis, Basis), "the basis")
        _require(np.array_equal(cast(Basis, basis).sizes, expected.sizes), "the basis")
        _require(
            np.array_equal(cast(Basis, basis).knots, expected.knots, equal_nan=True), "the basis"
        )
    _require(not (np.diff(expected.knots) <= 0).any(), "the order of the knots")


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
        ends = {getattr(end, "shape", None) for end in (columns.low, columns.high)}
        _require(ends in ({None}, {(width,)}), "the columns' ranges")
    by_feature = (spectral.n_outputs, width)
    if (background := model.background) is not None:
        _require(
            (background.scatter.shape, len(background.mean)) == (by_feature, width),
            "the background",
        )
        numbers += [background.mean, background.scatter]
    if model.level_bends is not None:
        _require(model.level_bends.shape == by_feature, "the levels' shape")
        numbers.append(model.level_bends)
    if (profile := state.get("_profile")) is not None:
        tables = {
            each.shape
            for each in (profile.importance, profile.support, profile.stability, profile.chance)
        }
        n_columns = profile.importance.shape[1] - len(profile.pairs)
        _require(len(tables) == 1 and len(profile.importance) == spectral.n_outputs, "the profile")
        _require(
            len(profile.means) == width and np.isin(profile.pairs, range(n_columns)).all(),
            "the profile",
        )
    _require((features.curves is None) == (model.slopes is None), "the curves' presence")
    if features.curves is not None and model.slopes is not None:
        _require(model.slopes.shape == (spectral.n_outputs, width), "the curves' shape")
        _require(
            len(features.curves.modes) == len(features.curves.basis.knots) == width,
            "the modes' shape",
        )
        numbers += [model.slopes, features.curves.modes]
    _require(all(np.isfinite(array).all() for array in numbers), "a coefficient")


def _require(condition: bool | np.bool_, what: str) -> None:
    if not condition:
        raise ValueError(f"{what} is wrong")
