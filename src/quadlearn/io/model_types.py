"""The classes that a model file may hold.

A tag is part of the file format and never changes, while its class is free to move.
"""

from importlib import import_module

_HOMES = {
    "classifier": "estimators.classifier:QuadraticClassifier",
    "regressor": "estimators.regressor:QuadraticRegressor",
    "classifier_cv": "estimators.search.estimators:QuadraticClassifierCV",
    "regressor_cv": "estimators.search.estimators:QuadraticRegressorCV",
    "boosting_classifier": "estimators.boosting:QuadraticBoostingClassifier",
    "matrix_classifier": "estimators.matrix:MatrixClassifier",
    "whitener": "estimators.whitener:Whitener",
    "table_encoder": "estimators.table.encoder:TableEncoder",
    "table_model": "estimators.table.model:TableModel",
    "model": "problem.model:Model",
    "feature_map": "problem.features:FeatureMap",
    "column_moments": "problem.columns:ColumnMoments",
    "spectral": "problem.coefficients:Spectral",
    "whitening": "linalg.whitening:Whitening",
    "number_rule": "estimators.table.rules:NumberRule",
    "category_rule": "estimators.table.rules:CategoryRule",
    "set_aside": "estimators.table.rules:SetAside",
    "origin": "estimators.table.data:Origin",
}
_TAGS = {f"quadlearn.{home}": tag for tag, home in _HOMES.items()}


def tag_of(cls: type) -> str | None:
    """The tag of exactly this class: a subclass would not come back as itself."""
    return _TAGS.get(f"{cls.__module__}:{cls.__qualname__}")


def class_of(tag: str) -> type | None:
    if tag not in _HOMES:
        return None
    module, name = _HOMES[tag].split(":")
    found: type = getattr(import_module(f"quadlearn.{module}"), name)
    return found
