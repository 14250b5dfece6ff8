"""The types of model files of formats 1 and 2, each with what it becomes when it is opened."""

from dataclasses import replace
from functools import partial

from quadlearn.columns.categorical import Categorical, OneHot
from quadlearn.columns.column import SetAside
from quadlearn.columns.dates import CLOCKS, Date
from quadlearn.columns.numeric import Linear, Spline
from quadlearn.columns.schema import Schema
from quadlearn.compat import migration
from quadlearn.compat.migration import Curves, Features
from quadlearn.compat.views import ClassifierOnFeatures, RegressorOnFeatures
from quadlearn.estimators.table.encoder import TableEncoder
from quadlearn.export.file.fields import (
    FLAG,
    LABELS,
    MATRIX,
    NUMBER,
    TEXTS,
    VECTOR,
    Check,
    SavedType,
    array_of,
    each,
    is_count,
    one_of,
    tuple_of,
)
from quadlearn.export.file.types import (
    INPUT,
    LOSS,
    SEARCHED,
    SMOOTHED,
    SOLVED,
    STAGES,
    TYPES,
    WIDTH,
    is_estimator,
)
from quadlearn.inspection.statistics import TermStatistics
from quadlearn.io.table import Origin
from quadlearn.model.coefficients import Spectral
from quadlearn.model.conformal import Conformal, ErrorScale, Threshold
from quadlearn.model.moments import Background, ColumnMoments
from quadlearn.model.term_model import TermModel

_UNCHANGED = "set_aside origin spectral whitening column_moments background threshold whitener"
_RENAMED = {
    "number_rule": "linear",
    "category_rule": "one_hot",
    "profile": "term_statistics",
    "spread": "error_scale",
}
_RECORDS = {
    **{old: TYPES[_RENAMED.get(old, old)] for old in (*_UNCHANGED.split(), *_RENAMED)},
    "level_rule": TYPES["categorical"],
    "curve_rule": SavedType(
        Spline,
        {**TYPES["linear"].fields, "knots": VECTOR},
        {**TYPES["spline"].optional, "trend": TYPES["spline"].fields["trend"]},
        build=migration.spline,
    ),
    "date_rule": replace(
        TYPES["date_column"],
        fields={
            "name": one_of(str),
            "kinds": tuple_of(tuple(CLOCKS).__contains__),
            "curves": tuple_of(one_of(Spline)),
        },
        build=migration.date,
    ),
    "basis": SavedType(
        Schema,
        {"sizes": array_of("i", 1), "knots": VECTOR},
        each("cyclic rising falling", tuple_of(is_count)),
        build=migration.unnamed_schema,
    ),
    "curves": SavedType(Curves, {"basis": one_of(Schema), "modes": MATRIX}),
    "feature_map": SavedType(Features, TYPES["feature_map"].fields, {"curves": one_of(Curves)}),
    "model": SavedType(
        TermModel,
        {
            "features": one_of(Features),
            "spectral": one_of(Spectral),
            "offset": VECTOR,
            "columns": one_of(ColumnMoments, None),
        },
        {**each("slopes level_bends", MATRIX), "background": one_of(Background)},
        build=migration.term_model,
    ),
    "region": replace(
        TYPES["conformal"],
        optional={"spread": one_of(ErrorScale)},
        build=lambda limit, floor, spread=None: Conformal(limit, floor, spread),
    ),
}

_ADDED = INPUT | {
    "_region": one_of(Conformal),
    "_threshold": one_of(Threshold),
    "_profile": one_of(TermStatistics),
}
_REGRESSOR = SOLVED | {"_model": one_of(TermModel)}
_CLASSIFIER = _REGRESSOR | {"classes_": LABELS}


def _single(tag: str, fields: dict[str, Check]) -> SavedType:
    optional = _ADDED | LOSS | {"refit_alpha_": NUMBER, "has_exposure_": FLAG}
    return replace(TYPES[tag], fields=fields, optional=optional, restore=migration.restore_single)


def _on_bases(tag: str, fields: dict[str, Check]) -> SavedType:
    saved = _single(tag, fields | SMOOTHED)
    build = partial(migration.on_features, saved.cls)
    return replace(saved, params="settings basis interactions", build=build)


def _search(tag: str, inner: str) -> SavedType:
    fields = SEARCHED | {"best_estimator_": one_of(TYPES[inner].cls)}
    return replace(TYPES[tag], fields=fields, optional=_ADDED, restore=migration.restore_search)


def _table(tag: str, inner: Check) -> SavedType:
    fields = {
        "encoder_": one_of(TableEncoder),
        "estimator_": inner,
        "_origin": one_of(Origin, None),
    }
    return replace(TYPES[tag], fields=fields, optional=_ADDED, restore=migration.restore_table)


def _encoder(*kinds: type) -> SavedType:
    fields = WIDTH | {
        "rules_": tuple_of(one_of(*kinds, SetAside)),
        "notes_": TEXTS,
        "_first_index": is_count,
        "_missing": lambda words: words is None or TEXTS(words),
    }
    optional = INPUT | {"_kept": array_of("i", 1), "_averages": FLAG}
    return replace(
        TYPES["table_encoder"], fields=fields, optional=optional, restore=migration.restore_encoder
    )


OLD_TYPES = _RECORDS | {
    "classifier": _single("classifier", _CLASSIFIER),
    "regressor": _single("regressor", _REGRESSOR),
    "matrix_classifier": _single("matrix_classifier", _CLASSIFIER),
    "boosting_classifier": _single("boosting_classifier", _CLASSIFIER | STAGES),
    "classifier_on_bases": _on_bases("classifier_on_features", _CLASSIFIER),
    "regressor_on_bases": _on_bases("regressor_on_features", _REGRESSOR),
    "classifier_cv": _search("classifier_cv", "classifier"),
    "regressor_cv": _search("regressor_cv", "regressor"),
    "table_model": _table("table_model", is_estimator),
    "gam_classifier": _table("gam_classifier", one_of(ClassifierOnFeatures)),
    "gam_regressor": _table("gam_regressor", one_of(RegressorOnFeatures)),
    "table_encoder": _encoder(Linear, OneHot),
    "curve_encoder": replace(_encoder(Spline, Categorical, Date), build=migration.gam_encoder),
}
