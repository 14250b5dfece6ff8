"""The types that a model file may hold, each with its fields.

Tags and field names are the file format and never change, while a class is free to move.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from quadlearn.columns.basis import Basis
from quadlearn.columns.curve_rules import CurveRule, LevelRule
from quadlearn.columns.date_rules import PARTS, DateRule
from quadlearn.columns.rules import CategoryRule, NumberRule, SetAside
from quadlearn.estimators.boosting import QuadraticBoostingClassifier
from quadlearn.estimators.classifier import QuadraticClassifier
from quadlearn.estimators.curved.models import QuadraticGAMClassifier, QuadraticGAMRegressor
from quadlearn.estimators.curved.on_bases import ClassifierOnBases, RegressorOnBases
from quadlearn.estimators.matrix import MatrixClassifier
from quadlearn.estimators.regressor import QuadraticRegressor
from quadlearn.estimators.search.estimators import QuadraticClassifierCV, QuadraticRegressorCV
from quadlearn.estimators.table.curve_encoder import CurveEncoder
from quadlearn.estimators.table.encoder import TableEncoder
from quadlearn.estimators.table.model import TableModel
from quadlearn.estimators.whitener import Whitener
from quadlearn.inspection.profile import Profile
from quadlearn.io.table import Origin
from quadlearn.linalg.whitening import Whitening
from quadlearn.model.calibration import Region, Spread, Threshold
from quadlearn.model.coefficients import Spectral
from quadlearn.model.features import Curves, FeatureMap
from quadlearn.model.model import Background, Model
from quadlearn.optim.design.moments import ColumnMoments

Check = Callable[[Any], bool]


@dataclass(frozen=True)
class SavedType:
    """`fields` are a record's, or a fitted estimator's attributes. `params` are its settings.

    A field or a setting that is added to a released type must be optional. A record's optional
    field is written only if it is not None.
    """

    cls: type
    fields: Mapping[str, Check]
    optional: Mapping[str, Check] = field(default_factory=dict)
    params: str = ""


def _one_of(*types: type | None) -> Check:
    """Exact types, since a bool is no count. An estimator must be fitted."""
    return lambda value: (
        (None if value is None else type(value)) in types
        and (not hasattr(value, "get_params") or hasattr(value, "n_features_in_"))
    )


def _array(kinds: str, ndim: int) -> Check:
    return lambda a: isinstance(a, np.ndarray) and a.dtype.kind in kinds and a.ndim == ndim


def _tuple_of(check: Check) -> Check:
    return lambda items: isinstance(items, tuple) and all(map(check, items))


def _count(value: Any) -> bool:
    return type(value) is int and value >= 0


def _names(value: Any) -> bool:
    """Users set these by hand too, as a list."""
    return isinstance(value, np.ndarray | list | tuple) and all(
        isinstance(name, str) for name in value
    )


_FLAG, _NUMBER, _TEXT = _one_of(bool), _one_of(float, int), _one_of(str)
_VECTOR, _MATRIX, _TEXTS = _array("f", 1), _array("f", 2), _tuple_of(_TEXT)
_MARK = (".", ",").__contains__

_INPUT = {
    "feature_names_in_": _names,
    "_sklearn_output_config": _one_of(dict),
    "_region": _one_of(Region),
    "_threshold": _one_of(Threshold),
    "_is_quiet": _FLAG,
    "_profile": _one_of(Profile),
}
_REFIT = {**_INPUT, "refit_alpha_": _NUMBER, "has_exposure_": _FLAG}
_FIT = {
    "n_features_in_": _count,
    **dict.fromkeys(["alpha_", "alpha_max_", "objective_", "relative_gap_"], _NUMBER),
    **dict.fromkeys(["converged_", "gap_is_exact_"], _FLAG),
    "gap_history_": _VECTOR,
    "n_iter_": _count,
    "_model": _one_of(Model),
}
_CLASSIFIER = {**_FIT, "classes_": _array("biufUSMmO", 1)}
_SEARCH = {
    **dict.fromkeys(["n_splits_", "best_index_"], _count),
    **dict.fromkeys(["cv_results_", "best_params_"], _one_of(dict)),
    "best_score_": _NUMBER,
}

_SOLVING = "loss homogeneous tol max_iter verbose"
_SINGLE = f"{_SOLVING} preprocess radius penalty alpha rank refit_alpha warm_start"
_SEARCHING = f"{_SOLVING} penalties whitenings alphas ranks n_jobs max_time"
_ESTIMATORS = (
    *(QuadraticClassifier, QuadraticRegressor, QuadraticClassifierCV, QuadraticRegressorCV),
    *(
        QuadraticGAMClassifier,
        QuadraticGAMRegressor,
        ClassifierOnBases,
        RegressorOnBases,
        CurveEncoder,
    ),
    *(QuadraticBoostingClassifier, MatrixClassifier, Whitener, TableEncoder, TableModel),
)

TYPES = {
    "classifier": SavedType(
        QuadraticClassifier, _CLASSIFIER, _REFIT, f"{_SINGLE} degree class_weight"
    ),
    "regressor": SavedType(QuadraticRegressor, _FIT, _REFIT, f"{_SINGLE} degree huber_threshold"),
    "matrix_classifier": SavedType(
        MatrixClassifier, _CLASSIFIER, _REFIT, f"{_SINGLE} class_weight"
    ),
    "boosting_classifier": SavedType(
        QuadraticBoostingClassifier,
        {**_CLASSIFIER, "_stages": _tuple_of(_one_of(Spectral))},
        _INPUT,
        f"{_SOLVING} preprocess radius class_weight",
    ),
    "classifier_cv": SavedType(
        QuadraticClassifierCV,
        {**_SEARCH, "best_estimator_": _one_of(QuadraticClassifier)},
        _INPUT,
        f"{_SEARCHING} class_weight",
    ),
    "regressor_cv": SavedType(
        QuadraticRegressorCV,
        {**_SEARCH, "best_estimator_": _one_of(QuadraticRegressor)},
        _INPUT,
        f"{_SEARCHING} huber_threshold",
    ),
    "whitener": SavedType(
        Whitener,
        {"n_features_in_": _count, "_whitening": _one_of(Whitening)},
        _INPUT,
        "strength standardize center ridge mean_squared_norm",
    ),
    "table_encoder": SavedType(
        TableEncoder,
        {
            "rules_": _tuple_of(_one_of(NumberRule, CategoryRule, SetAside)),
            "notes_": _TEXTS,
            "_first_index": _count,
            "_missing": lambda words: words is None or _TEXTS(words),
            "n_features_in_": _count,
        },
        {**_INPUT, "_kept": _array("i", 1)},
        "drop categorical numeric min_frequency max_categories case_sensitive",
    ),
    "table_model": SavedType(
        TableModel,
        {
            "encoder_": _one_of(TableEncoder, CurveEncoder),
            "estimator_": _one_of(*_ESTIMATORS),
            "_origin": _one_of(Origin, None),
        },
        _INPUT,
        "estimator encoder",
    ),
    "model": SavedType(
        Model,
        {
            "features": _one_of(FeatureMap),
            "spectral": _one_of(Spectral),
            "offset": _VECTOR,
            "columns": _one_of(ColumnMoments, None),
        },
        {"slopes": _MATRIX, "level_bends": _MATRIX, "background": _one_of(Background)},
    ),
    "feature_map": SavedType(
        FeatureMap,
        {
            "n_features": _count,
            "whitening": _one_of(Whitening, None),
            "homogeneous": _FLAG,
            "degree": lambda degree: _count(degree) and 1 <= degree <= 4,
            "matrices": _FLAG,
        },
        {"curves": _one_of(Curves)},
    ),
    "column_moments": SavedType(
        ColumnMoments, {"mean": _VECTOR, "spread": _VECTOR}, {"low": _VECTOR, "high": _VECTOR}
    ),
    "spectral": SavedType(
        Spectral,
        {"vectors": _MATRIX, "values": _VECTOR, "outputs": _array("i", 1), "n_outputs": _count},
    ),
    "whitening": SavedType(
        Whitening, {"mean": _VECTOR, "scale": _VECTOR, "basis": _MATRIX, "gains": _VECTOR}
    ),
    "number_rule": SavedType(
        NumberRule,
        {"name": _TEXT, "fill": _NUMBER, "unit": _TEXT},
        {
            "extremes": lambda ends: _tuple_of(_NUMBER)(ends) and len(ends) == 2,
            "decimal": _MARK,
            "complete": _FLAG,
        },
    ),
    "category_rule": SavedType(
        CategoryRule,
        {
            "name": _TEXT,
            "levels": _TEXTS,
            **dict.fromkeys(["pooled", "has_missing", "case_sensitive"], _FLAG),
        },
        {"shares": _tuple_of(_NUMBER), "rare": _TEXTS, "spellings": _TEXTS},
    ),
    "set_aside": SavedType(SetAside, {"name": _TEXT, "reason": _TEXT}),
    "origin": SavedType(
        Origin,
        {"columns": _TEXTS, "target": _TEXT, "weight": _one_of(str, None)},
        dict.fromkeys(["exposure", "group", "time"], _TEXT),
    ),
}

_CURVED = (
    "loss tol max_iter verbose n_jobs max_time penalty alpha smoothing degree interactions encoder"
)
_ON_BASES = {**_SEARCH, "smoothing_": _NUMBER}
_LOSS = {**_REFIT, "loss_": _TEXT, "link_errors_": _one_of(dict, None)}
_RULES = {"rules_": _tuple_of(_one_of(CurveRule, LevelRule, DateRule, SetAside))}


def _curved(cls: type, inner: type, params: str) -> SavedType:
    parts = {"encoder_": _one_of(CurveEncoder), "estimator_": _one_of(inner)}
    return SavedType(cls, {**TYPES["table_model"].fields, **parts}, _INPUT, f"{_CURVED} {params}")


def _extended(tag: str, cls: type, fields: Mapping[str, Check]) -> SavedType:
    return replace(TYPES[tag], cls=cls, fields={**TYPES[tag].fields, **fields})


TYPES |= {
    "gam_classifier": _curved(QuadraticGAMClassifier, ClassifierOnBases, "class_weight"),
    "gam_regressor": _curved(QuadraticGAMRegressor, RegressorOnBases, "huber_threshold"),
    "classifier_on_bases": SavedType(
        ClassifierOnBases, _CLASSIFIER | _ON_BASES, _LOSS, "settings basis interactions"
    ),
    "regressor_on_bases": SavedType(
        RegressorOnBases, _FIT | _ON_BASES, _LOSS, "settings basis interactions"
    ),
    "curve_encoder": _extended("table_encoder", CurveEncoder, _RULES),
    "curve_rule": SavedType(
        CurveRule,
        {**TYPES["number_rule"].fields, "knots": _VECTOR},
        {"decimal": _MARK, "period": _NUMBER, "trend": lambda sign: sign in (-1, 0, 1)},
    ),
    "date_rule": SavedType(
        DateRule,
        {
            "name": _TEXT,
            "kinds": _tuple_of(PARTS.__contains__),
            "curves": _tuple_of(_one_of(CurveRule)),
        },
        {"order": lambda order: order in ("dmy", "mdy")},
    ),
    "level_rule": _extended("category_rule", LevelRule, {}),
    "basis": SavedType(
        Basis,
        {"sizes": _array("i", 1), "knots": _VECTOR},
        dict.fromkeys(["cyclic", "rising", "falling"], _tuple_of(_count)),
    ),
    "background": SavedType(Background, {"mean": _VECTOR, "scatter": _MATRIX}),
    "profile": SavedType(
        Profile,
        {
            "means": _VECTOR,
            "pairs": _array("i", 2),
            **dict.fromkeys(
                ["grids", "shares", "importance", "support", "stability", "chance", "bands"],
                _MATRIX,
            ),
        },
    ),
    "threshold": SavedType(
        Threshold, {"positive": lambda place: _count(place) and place < 2, "score": _NUMBER}
    ),
    "region": SavedType(Region, {"limit": _NUMBER, "floor": _NUMBER}, {"spread": _one_of(Spread)}),
    "spread": SavedType(
        Spread,
        {"columns": _array("i", 1), "knots": _tuple_of(_VECTOR), "heights": _tuple_of(_VECTOR)},
    ),
    "curves": SavedType(Curves, {"basis": _one_of(Basis), "modes": _MATRIX}),
}
TAGS = {saved.cls: tag for tag, saved in TYPES.items()}
"""By exact class: a subclass would not come back as itself."""
