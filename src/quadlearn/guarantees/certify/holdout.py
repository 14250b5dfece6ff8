"""The two methods that work for any estimator, since they only count its mistakes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from quadlearn.bounds.disagreement import disagreement_bound
from quadlearn.bounds.holdout import holdout_bound, holdout_loss_bound
from quadlearn.bounds.lipschitz import clipped_squared_errors
from quadlearn.bounds.result import RiskBound


def bound_by_holdout(
    predictions: Any, y: NDArray[Any], delta: float, y_range: tuple[float, float] | None
) -> RiskBound:
    """Bound a model's loss from its predictions on rows that it never saw."""
    if y_range is None:
        return holdout_bound(_differences(predictions, y), len(y), delta)
    losses = clipped_squared_errors(column_or_1d(predictions), y, y_range)
    return holdout_loss_bound(losses, (y_range[1] - y_range[0]) ** 2, delta)


def bound_by_disagreement(
    full: Any, partial: Any, X: Any, y: NDArray[Any], unlabeled: Any, delta: float
) -> RiskBound:
    """Bound the error of `full`, from rows `X` that `partial` never saw."""
    predictions = full.predict(unlabeled)
    disagreements = _differences(partial.predict(unlabeled), predictions)
    errors = _differences(partial.predict(X), y)
    return disagreement_bound(errors, len(y), disagreements, len(predictions), delta)


def _differences(predicted: Any, labels: Any) -> int:
    return int(np.count_nonzero(column_or_1d(predicted) != column_or_1d(labels)))
