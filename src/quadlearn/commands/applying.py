"""Apply a saved model to the rows of a file."""

import math
import warnings
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags

from quadlearn.estimators.table.encoder import encoding_of
from quadlearn.estimators.table.model import TableModel
from quadlearn.tables.encoding import Encoding
from quadlearn.tables.matching import MatchedRows, Matcher
from quadlearn.tables.rules import NumberRule

# A refusal of rows whose values are all smaller than this keeps its own message.
_HUGE = 1e30


def matcher_for(model: Any) -> Matcher:
    """For a `TableModel`, or for an estimator that was fitted on numbers in Python."""
    if not (is_classifier(model) or is_regressor(model)):
        raise ValueError(f"The saved {type(model).__name__} does not make predictions.")
    estimator = getattr(model, "estimator_", model)
    if not get_tags(estimator).input_tags.two_d_array:
        raise ValueError(f"A {type(estimator).__name__} takes matrices, not table rows.")
    if isinstance(model, TableModel):
        return Matcher(encoding_of(model.encoder_), model._origin)
    width, named = model.n_features_in_, hasattr(model, "feature_names_in_")
    names = model.feature_names_in_ if named else [f"x{j}" for j in range(width)]
    numbers = Encoding(tuple(NumberRule(name, math.nan) for name in names), width, named)
    return Matcher(numbers, None, takes_any_sparse=True)


def apply(model: Any, method: str, rows: MatchedRows) -> Any:
    """Call a method of the model's estimator, such as "predict". An overflow names its cell."""
    with warnings.catch_warnings():
        # The columns were matched by name before they became an array.
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        try:
            return getattr(getattr(model, "estimator_", model), method)(rows.X)
        except ValueError:
            sizes = abs(rows.X)
            if sizes.max() < _HUGE:
                raise
    row, feature = np.unravel_index(sizes.argmax(), sizes.shape)
    cell = rows.table.place(int(row), rows.encoding.feature_sources[feature])
    raise ValueError(f"{cell}: {rows.X[row, feature]:g} is so large that the score overflows.")
