"""Apply a saved model to the rows of a file."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from quadlearn.columns.matching import MatchedRows, Matcher
from quadlearn.columns.numeric import Linear
from quadlearn.columns.schema import Schema
from quadlearn.estimators.certified import certified_conformal
from quadlearn.estimators.offsets import require_log_link
from quadlearn.estimators.table.model import TableModel
from quadlearn.io.targets import positive_class
from quadlearn.model.conformal import Conformal

SHIFTED = (
    "Class weights have shifted the probabilities: they are those of a table whose classes were "
    "reweighted, and overstate the rare ones."
)
# A refusal of rows whose values are all smaller than this keeps its own message.
_HUGE = 1e30


def matcher_for(model: Any, exposure: str | None = None) -> Matcher:
    """For a `TableModel`, or for an estimator that was fitted on numbers in Python."""
    if not (is_classifier(model) or is_regressor(model)):
        raise ValueError(f"The saved {type(model).__name__} does not make predictions.")
    fitted = model._named_model()
    if fitted.low_rank.features.matrices:
        raise ValueError(f"A {type(model).__name__} takes matrices, not table rows.")
    if exposure is not None:
        require_log_link(model._settings["loss"])
    schema, moments, is_table = fitted.schema, fitted.moments, isinstance(model, TableModel)
    if not is_table:
        columns = [Linear(name) for name in schema.input_names]
        if moments is not None and moments.low is not None:
            ends = zip(columns, moments.low, moments.high, strict=True)
            columns = [replace(column, extremes=(low, high)) for column, low, high in ends]
        schema = Schema.of(columns, schema.named)
    return Matcher(schema, not is_table, exposure, fitted.has_offset)


def apply(model: Any, method: str, rows: MatchedRows) -> Any:
    """Call a method of the `TermModel`, such as "predict". An overflow names its cell."""
    try:
        return getattr(model._model, method)(rows.X, rows.offsets)
    except ValueError:
        if (sizes := abs(rows.X)).max() < _HUGE:
            raise
    row, j = np.unravel_index(sizes.argmax(), sizes.shape)
    cell = rows.table.place(int(row), rows.schema.columns[j].name)
    raise ValueError(f"{cell}: {rows.X[row, j]:g} is so large that the score overflows.")


def conformal_for(model: Any, flag: str) -> Conformal:
    """The intervals or sets that the flag asks for."""
    if is_classifier(model) != (flag == "--set"):
        raise ValueError("--set is for classes, and --interval for a regression.")
    if model._conformal is None:
        raise ValueError(
            f"{flag} needs a model with a certified coverage. Fit it with --coverage 0.9, and "
            "without --refit or --time."
        )
    return certified_conformal(model)


def chosen_positive(model: Any, label: str | None, y: Any) -> int | None:
    """The class that was named, or that the model was certified for, or else the usual one."""
    details = getattr(getattr(model, "certificate_", None), "details", {})
    if label is None and "positive_index" in details:
        return int(details["positive_index"])
    return positive_class(model.classes_, label, y)


def has_class_weights(model: Any) -> bool:
    weighted = model._settings.get("class_weight") is not None
    return weighted and hasattr(model, "predict_proba")
