"""The types that a model file may hold, each with its fields.

Tags and field names are the file format and never change, while a class is free to move.
"""

from typing import Any, get_args

import numpy as np

from quadlearn.columns.categorical import Categorical, OneHot
from quadlearn.columns.column import SetAside
from quadlearn.columns.dates import CLOCKS, Date, DatePart
from quadlearn.columns.numeric import Indicator, Linear, Spline
from quadlearn.columns.schema import Schema
from quadlearn.columns.steps import Step
from quadlearn.compat.views import ClassifierOnFeatures, RegressorOnFeatures
from quadlearn.estimators.boosting import QuadraticBoostingClassifier
from quadlearn.estimators.classifier import QuadraticClassifier
from quadlearn.estimators.gam.estimators import QuadraticGAMClassifier, QuadraticGAMRegressor
from quadlearn.estimators.matrix import MatrixClassifier
from quadlearn.estimators.regressor import QuadraticRegressor
from quadlearn.estimators.search.estimators import QuadraticClassifierCV, QuadraticRegressorCV
from quadlearn.estimators.table.encoder import TableEncoder
from quadlearn.estimators.table.model import TableModel
from quadlearn.estimators.whitener import Whitener
from quadlearn.export.file.fields import (
    FLAG,
    LABELS,
    MATRIX,
    NUMBER,
    TEXT,
    TEXTS,
    VECTOR,
    Check,
    SavedType,
    are_names,
    array_of,
    each,
    is_count,
    is_range,
    one_of,
    tuple_of,
)
from quadlearn.inspection.statistics import TermStatistics
from quadlearn.io.table import Origin
from quadlearn.linalg.whitening import LeadingAxes, Whitening
from quadlearn.model.coefficients import Spectral
from quadlearn.model.conformal import Conformal, ErrorScale, Threshold
from quadlearn.model.edit import Action, Edit
from quadlearn.model.features import FeatureMap
from quadlearn.model.interactions import TermTable
from quadlearn.model.links import Link
from quadlearn.model.low_rank import LowRank
from quadlearn.model.moments import Background, ColumnMoments
from quadlearn.model.score_bins import ScoreBins
from quadlearn.model.term_model import TermModel

_NUMERIC = {"name": TEXT, "unit": TEXT}
_DECIMAL: dict[str, Check] = {"decimal": (".", ",").__contains__}
_LINEAR = (_NUMERIC | {"fill": NUMBER}, _DECIMAL | {"extremes": is_range, "complete": FLAG})
_SPLINE = _NUMERIC | {"knots": VECTOR, "has_missing": FLAG, "trend": (-1, 0, 1).__contains__}
_SPECIAL = _DECIMAL | {"special": tuple_of(NUMBER)}
_CYCLIC = _SPECIAL | {"period": NUMBER}
_LEVELS = {"name": TEXT, "levels": TEXTS, **each("pooled has_missing case_sensitive", FLAG)}
_SOURCES = (Linear, Indicator, Spline, Step, Date, Categorical, OneHot, SetAside)

_COLUMNS = {
    "linear": SavedType(Linear, *_LINEAR),
    "indicator": SavedType(Indicator, *_LINEAR),
    "spline": SavedType(Spline, _SPLINE, _CYCLIC),
    "step": SavedType(Step, _SPLINE | {"highest": NUMBER}, _SPECIAL),
    "date_part": SavedType(DatePart, _SPLINE | {"kind": tuple(CLOCKS).__contains__}, _CYCLIC),
    "date_column": SavedType(
        Date,
        {"name": TEXT, "parts": tuple_of(one_of(DatePart))},
        {
            "order": ("dmy", "mdy").__contains__,
            "first_year": one_of(int),
            "zoned": FLAG,
            "limits": is_range,
        },
    ),
    "categorical": SavedType(Categorical, _LEVELS, {"spellings": TEXTS, "trend": _SPLINE["trend"]}),
    "one_hot": SavedType(
        OneHot, _LEVELS, {"shares": tuple_of(NUMBER), **each("rare spellings", TEXTS)}
    ),
    "set_aside": SavedType(SetAside, each("name reason", TEXT)),
    "origin": SavedType(
        Origin,
        {"columns": TEXTS, "target": TEXT, "weight": one_of(str, None)},
        each("exposure group time offset", TEXT) | {"positive": (0, 1).__contains__},
    ),
    "schema": SavedType(
        Schema,
        {"sources": tuple_of(one_of(*_SOURCES)), "named": FLAG, "notes": TEXTS}
        | each("n_inputs first_index", is_count),
        {"missing": TEXTS, "kept": array_of("i", 1), "origin": one_of(Origin)},
    ),
}

_MODEL = {
    "term_model": SavedType(
        TermModel,
        {
            "schema": one_of(Schema),
            "terms": tuple_of(one_of(TermTable)),
            "low_rank": one_of(LowRank),
            "intercept": VECTOR,
            "link": get_args(Link).__contains__,
            "has_offset": FLAG,
        },
        {
            "classes": LABELS,
            "threshold": one_of(Threshold),
            "conformal": one_of(Conformal),
            "moments": one_of(ColumnMoments),
            "background": one_of(Background),
            "interaction_bases": tuple_of(MATRIX),
            "offset_names": tuple_of(("exposure", "offset").__contains__),
            "score_bins": one_of(ScoreBins),
            "edits": tuple_of(one_of(Edit)),
        },
    ),
    "score_bins": SavedType(ScoreBins, each("edges shares", MATRIX) | {"means": VECTOR}),
    "edit": SavedType(
        Edit,
        {
            "action": get_args(Action).__contains__,
            "term": TEXTS,
            "detail": TEXT,
            "keeps_mean": FLAG,
        },
    ),
    "term_table": SavedType(
        TermTable,
        {
            "columns": tuple_of(is_count),
            "coefficients": lambda a: isinstance(a, np.ndarray) and a.dtype.kind == "f",
        },
    ),
    "low_rank": SavedType(LowRank, {"features": one_of(FeatureMap), "spectral": one_of(Spectral)}),
    "feature_map": SavedType(
        FeatureMap,
        {
            "n_features": is_count,
            "whitening": one_of(Whitening, LeadingAxes, None),
            "degree": lambda degree: is_count(degree) and 1 <= degree <= 4,
            **each("homogeneous matrices", FLAG),
        },
        {"projection": MATRIX},
    ),
    "spectral": SavedType(
        Spectral,
        {"vectors": MATRIX, "values": VECTOR, "outputs": array_of("i", 1), "n_outputs": is_count},
    ),
    "whitening": SavedType(Whitening, each("mean scale gains", VECTOR) | {"basis": MATRIX}),
    "leading_axes": SavedType(LeadingAxes, each("mean scale gains", VECTOR) | {"basis": MATRIX}),
    "column_moments": SavedType(
        ColumnMoments, each("mean spread", VECTOR), each("low high", VECTOR)
    ),
    "background": SavedType(
        Background, {"mean": VECTOR, "scatter": MATRIX}, each("products term_means", MATRIX)
    ),
    "term_statistics": SavedType(
        TermStatistics,
        {"means": VECTOR, "pairs": array_of("i", 2)}
        | each("grids shares importance support stability chance bands", MATRIX),
        {"triples": array_of("i", 2), "n_rows": is_count, **each("freedom differences", MATRIX)},
    ),
    "threshold": SavedType(
        Threshold, {"positive": lambda place: is_count(place) and place < 2, "score": NUMBER}
    ),
    "conformal": SavedType(
        Conformal,
        each("limit floor", NUMBER),
        {"scale": one_of(ErrorScale), "class_limits": VECTOR},
    ),
    "error_scale": SavedType(
        ErrorScale, {"columns": array_of("i", 1), **each("knots heights", tuple_of(VECTOR))}
    ),
}

WIDTH: dict[str, Check] = {"n_features_in_": is_count}
INPUT = {"feature_names_in_": are_names, "_sklearn_output_config": one_of(dict), "_is_quiet": FLAG}
SOLVED = {
    **WIDTH,
    **each("alpha_ alpha_max_ objective_ relative_gap_", NUMBER),
    **each("converged_ gap_is_exact_", FLAG),
    "gap_history_": VECTOR,
    "n_iter_": is_count,
}
SEARCHED = {
    **each("n_splits_ best_index_", is_count),
    **each("cv_results_ best_params_", one_of(dict)),
    "best_score_": NUMBER,
}
SMOOTHED = SEARCHED | {"smoothing_": NUMBER}
LOSS = {"loss_": TEXT, "link_errors_": one_of(dict, None)}
STAGES = {"_stages": tuple_of(one_of(Spectral))}
_FIT = SOLVED | {"_model": one_of(TermModel), "_settings": one_of(dict)}
_EXTRAS = INPUT | {"refit_alpha_": NUMBER, "_statistics": one_of(TermStatistics)}

_SOLVING = "loss homogeneous tol max_iter verbose"
_SINGLE = f"{_SOLVING} preprocess radius penalty alpha rank refit_alpha warm_start"
_SEARCHING = f"{_SOLVING} penalties whitenings alphas ranks n_jobs max_time"
_GAM = (
    "loss tol max_iter verbose n_jobs max_time penalty alpha smoothing degree interactions encoder"
)


def _restore_table_model(model: TableModel, state: dict[str, Any]) -> None:
    if "estimator_" in state:
        model._keep_estimator(state["estimator_"], state["_schema"])
    elif lacking := _FIT.keys() - state:
        raise ValueError(f"the table_model lacks the field {min(lacking)}")
    model.__dict__.update(state)


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and hasattr(value, "n_features_in_")


def _fitted(cls: type, params: str, more: dict[str, Check] | None = None) -> SavedType:
    return SavedType(cls, _FIT | (more or {}), _EXTRAS | (LOSS if more is SMOOTHED else {}), params)


_ESTIMATORS = {
    "classifier": _fitted(QuadraticClassifier, f"{_SINGLE} degree class_weight"),
    "regressor": _fitted(QuadraticRegressor, f"{_SINGLE} degree huber_threshold"),
    "matrix_classifier": _fitted(MatrixClassifier, f"{_SINGLE} class_weight"),
    "boosting_classifier": _fitted(
        QuadraticBoostingClassifier, f"{_SOLVING} preprocess radius class_weight", STAGES
    ),
    "classifier_cv": _fitted(QuadraticClassifierCV, f"{_SEARCHING} class_weight", SEARCHED),
    "regressor_cv": _fitted(QuadraticRegressorCV, f"{_SEARCHING} huber_threshold", SEARCHED),
    "gam_classifier": _fitted(QuadraticGAMClassifier, f"{_GAM} class_weight", SMOOTHED),
    "gam_regressor": _fitted(QuadraticGAMRegressor, f"{_GAM} huber_threshold", SMOOTHED),
    "classifier_on_features": _fitted(ClassifierOnFeatures, "settings basis", SMOOTHED),
    "regressor_on_features": _fitted(RegressorOnFeatures, "settings basis", SMOOTHED),
    "whitener": SavedType(
        Whitener,
        WIDTH | {"_whitening": one_of(Whitening, LeadingAxes)},
        INPUT,
        "strength standardize center ridge mean_squared_norm",
    ),
    "table_encoder": SavedType(
        TableEncoder,
        WIDTH | {"_schema": one_of(Schema)},
        INPUT | {"_shapes": one_of(dict)},
        "drop categorical numeric min_frequency max_categories case_sensitive",
    ),
    # Around an estimator that encodes a table itself, it has `estimator_` in place of `_model`.
    "table_model": SavedType(
        TableModel,
        WIDTH,
        {**_FIT, **_EXTRAS, **SMOOTHED, **LOSS, **STAGES}
        | {"estimator_": is_estimator, "_schema": one_of(Schema), "_conformal": one_of(Conformal)},
        "estimator encoder",
        restore=_restore_table_model,
    ),
}

TYPES = _COLUMNS | _MODEL | _ESTIMATORS
TAGS = {saved.cls: tag for tag, saved in TYPES.items()}
"""By exact class: a subclass would not come back as itself."""
