"""Apply a saved model to the rows of a file."""

import math
import warnings
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags

from quadlearn.columns.encoding import Encoding
from quadlearn.columns.matching import MatchedRows, Matcher
from quadlearn.columns.rules import NumberRule
from quadlearn.estimators.certified import certified_region, innermost
from quadlearn.estimators.exposure import require_log_link
from quadlearn.estimators.table.encoder import encoding_of
from quadlearn.estimators.table.model import TableModel
from quadlearn.io.targets import positive_class
from quadlearn.linalg.coded import CodedRows
from quadlearn.model.calibration import Region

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
    estimator = getattr(model, "estimator_", model)
    if not get_tags(estimator).input_tags.two_d_array:
        raise ValueError(f"A {type(estimator).__name__} takes matrices, not table rows.")
    if exposure is not None:
        require_log_link(estimator.loss)
    exposed = hasattr(model, "has_exposure_")
    if isinstance(model, TableModel):
        return Matcher(
            encoding_of(model.encoder_, model._origin),
            model._origin,
            exposure=exposure,
            exposed=exposed,
        )
    width, named = model.n_features_in_, hasattr(model, "feature_names_in_")
    names = model.feature_names_in_ if named else [f"x{j}" for j in range(width)]
    columns = innermost(model)._model.columns
    ends = (
        [None] * width
        if columns is None or columns.low is None
        else zip(columns.low, columns.high, strict=True)
    )
    rules = (
        NumberRule(name, math.nan, extremes=own) for name, own in zip(names, ends, strict=True)
    )
    numbers = Encoding(tuple(rules), width, named)
    return Matcher(numbers, None, takes_any_sparse=True, exposure=exposure, exposed=exposed)


def apply(model: Any, method: str, rows: MatchedRows) -> Any:
    """Call a method of the model's estimator, such as "predict". An overflow names its cell."""
    with warnings.catch_warnings():
        # The matcher watches the range, over all batches together.
        warnings.filterwarnings("ignore", "Values lie well outside")
        # The columns were matched by name before they became an array.
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        try:
            more = {"exposure": rows.exposure} if rows.exposure is not None else {}
            return getattr(getattr(model, "estimator_", model), method)(rows.X, **more)
        except ValueError:
            X = np.asarray(rows.X) if isinstance(rows.X, CodedRows) else rows.X
            if (sizes := abs(X)).max() < _HUGE:
                raise
    row, feature = np.unravel_index(sizes.argmax(), sizes.shape)
    cell = rows.table.place(int(row), rows.encoding.feature_sources[feature])
    raise ValueError(f"{cell}: {X[row, feature]:g} is so large that the score overflows.")


def region_for(model: Any, flag: str) -> Region:
    """The intervals or sets that the flag asks for."""
    if is_classifier(model) != (flag == "--set"):
        raise ValueError("--set is for classes, and --interval for a regression.")
    if "_region" not in vars(model):
        raise ValueError(
            f"{flag} needs a model with a certified coverage. Fit it with --coverage 0.9, and "
            "without --refit or --time."
        )
    return certified_region(model)


def chosen_positive(model: Any, label: str | None, y: Any) -> int | None:
    """The class that was named, or that the model was certified for, or else the usual one."""
    details = getattr(getattr(model, "certificate_", None), "details", {})
    if label is None and "positive_index" in details:
        return int(details["positive_index"])
    return positive_class(model.classes_, label, y)


def has_class_weights(model: Any) -> bool:
    weighted = getattr(innermost(model), "class_weight", None) is not None
    return weighted and hasattr(model, "predict_proba")
