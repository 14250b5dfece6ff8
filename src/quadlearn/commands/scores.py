"""How well predictions match targets."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import (
    accuracy_score,
    mean_absolute_error,
    r2_score,
    recall_score,
    root_mean_squared_error,
)


def classification_scores(y: NDArray[Any], predictions: NDArray[Any]) -> dict[str, float]:
    """Accuracy, and its mean over the classes that occur in `y`."""
    balanced = recall_score(y, predictions, labels=np.unique(y), average="macro")
    return {"accuracy": accuracy_score(y, predictions), "balanced_accuracy": balanced}


def regression_scores(y: NDArray[Any], predictions: NDArray[Any]) -> dict[str, float]:
    """R^2, which is NaN for a constant target, and the two usual errors."""
    unit = float(np.abs(y).max()) or 1.0  # Squares of very large targets would overflow.
    scaled = y / unit, np.broadcast_to(predictions / unit, y.shape)
    return {
        "r2": r2_score(*scaled) if np.ptp(y) > 0 else float("nan"),
        "rmse": unit * root_mean_squared_error(*scaled),
        "mae": unit * mean_absolute_error(*scaled),
    }
