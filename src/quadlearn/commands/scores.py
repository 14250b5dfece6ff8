"""How well predictions match targets."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def classification_scores(y: NDArray[Any], predictions: NDArray[Any]) -> dict[str, float]:
    """Accuracy, and its mean over the classes that occur in `y`."""
    right = y == predictions
    _, classes = np.unique(y, return_inverse=True)
    recalls = np.bincount(classes, weights=right) / np.bincount(classes)
    return {"accuracy": float(right.mean()), "balanced_accuracy": float(recalls.mean())}


def regression_scores(y: NDArray[Any], predictions: NDArray[Any]) -> dict[str, float]:
    """R^2, which is NaN for a constant target, and the two usual errors."""
    unit = float(np.abs(y).max()) or 1.0  # Squares of very large targets would overflow.
    errors, variance = (y - predictions) / unit, float(np.var(y / unit))
    squared = float(np.mean(errors**2))
    return {
        "r2": 1 - squared / variance if np.ptp(y) > 0 else float("nan"),
        "rmse": unit * squared**0.5,
        "mae": unit * float(np.abs(errors).mean()),
    }
