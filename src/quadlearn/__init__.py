"""Convex, low-rank quadratic models with a proof of optimality and a bound on their error."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names resolve on first use, because importing scikit-learn takes over a second.
_HOMES = {
    "Certificate": "bounds.certificate",
    "Diagnosis": "bounds.diagnosis",
    "MatrixClassifier": "estimators.matrix",
    "QuadraticBoostingClassifier": "estimators.boosting",
    "QuadraticClassifier": "estimators.classifier",
    "QuadraticClassifierCV": "estimators.search.estimators",
    "QuadraticGAMClassifier": "estimators.gam.estimators",
    "QuadraticGAMRegressor": "estimators.gam.estimators",
    "QuadraticRegressor": "estimators.regressor",
    "QuadraticRegressorCV": "estimators.search.estimators",
    "TableEncoder": "estimators.table.encoder",
    "TableModel": "estimators.table.model",
    "TableWarning": "io.wording",
    "Whitener": "estimators.whitener",
    "certify": "guarantees.certify.issue",
    "certify_fitted": "guarantees.certify.issue",
    "diagnose": "guarantees.diagnose.measure",
    "drift": "validation.drift",
    "fit_out_of_core": "commands.fit.streamed",
    "intrinsic_dimension": "bounds.dimension",
    "load": "export.file.archive",
    "maximized_gap": "guarantees.maximized_gap",
    "rademacher_complexity": "bounds.complexity",
    "regularization_path": "estimators.path",
    "robustness_radius": "guarantees.robustness",
    "save": "export.file.archive",
    "scorecard": "export.scorecard",
    "to_excel": "export.workbook.export",
    "to_onnx": "export.onnx.export",
    "to_sql": "export.sql.export",
    "validate": "validation.validate",
    "write_report": "report.pages",
}
_SUBPACKAGES = ("bounds", "datasets", "plot")

__all__ = [
    "Certificate",
    "Diagnosis",
    "MatrixClassifier",
    "QuadraticBoostingClassifier",
    "QuadraticClassifier",
    "QuadraticClassifierCV",
    "QuadraticGAMClassifier",
    "QuadraticGAMRegressor",
    "QuadraticRegressor",
    "QuadraticRegressorCV",
    "TableEncoder",
    "TableModel",
    "TableWarning",
    "Whitener",
    "certify",
    "certify_fitted",
    "diagnose",
    "drift",
    "fit_out_of_core",
    "intrinsic_dimension",
    "load",
    "maximized_gap",
    "rademacher_complexity",
    "regularization_path",
    "robustness_radius",
    "save",
    "scorecard",
    "to_excel",
    "to_onnx",
    "to_sql",
    "validate",
    "write_report",
]

if TYPE_CHECKING:
    from quadlearn import bounds as bounds
    from quadlearn import datasets as datasets
    from quadlearn import plot as plot
    from quadlearn.bounds.certificate import Certificate
    from quadlearn.bounds.complexity import rademacher_complexity
    from quadlearn.bounds.diagnosis import Diagnosis
    from quadlearn.bounds.dimension import intrinsic_dimension
    from quadlearn.commands.fit.streamed import fit_out_of_core
    from quadlearn.estimators.boosting import QuadraticBoostingClassifier
    from quadlearn.estimators.classifier import QuadraticClassifier
    from quadlearn.estimators.gam.estimators import QuadraticGAMClassifier, QuadraticGAMRegressor
    from quadlearn.estimators.matrix import MatrixClassifier
    from quadlearn.estimators.path import regularization_path
    from quadlearn.estimators.regressor import QuadraticRegressor
    from quadlearn.estimators.search.estimators import QuadraticClassifierCV, QuadraticRegressorCV
    from quadlearn.estimators.table.encoder import TableEncoder
    from quadlearn.estimators.table.model import TableModel
    from quadlearn.estimators.whitener import Whitener
    from quadlearn.export.file.archive import load, save
    from quadlearn.export.onnx.export import to_onnx
    from quadlearn.export.scorecard import scorecard
    from quadlearn.export.sql.export import to_sql
    from quadlearn.export.workbook.export import to_excel
    from quadlearn.guarantees.certify.issue import certify, certify_fitted
    from quadlearn.guarantees.diagnose.measure import diagnose
    from quadlearn.guarantees.maximized_gap import maximized_gap
    from quadlearn.guarantees.robustness import robustness_radius
    from quadlearn.io.wording import TableWarning
    from quadlearn.report.pages import write_report
    from quadlearn.validation.drift import drift
    from quadlearn.validation.validate import validate
else:

    def __getattr__(name: str) -> Any:
        if name in _SUBPACKAGES:
            return import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES, "__version__"]
