"""How well predictions match targets, by the measures that suit the job."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.metrics import (
    mean_absolute_error,
    mean_pinball_loss,
    mean_tweedie_deviance,
    r2_score,
    roc_auc_score,
    root_mean_squared_error,
)

from quadlearn.guarantees.certify.plan import HeldOut
from quadlearn.optim.problem.losses import loss_class
from quadlearn.optim.problem.losses.tweedie import Tweedie

_LEAST_SHARE = 1e-15


def classification_scores(held: HeldOut, classes: Any, positive: int | None) -> dict[str, float]:
    """Precision and recall are of the `positive` class or, without one, means over the classes.

    A score that these rows leave undefined is NaN.
    """
    y, predictions = held.y, held.predictions
    labels = list(dict.fromkeys(y.tolist()))
    recalls = [_share(predictions[y == label] == label) for label in labels]
    scores = {"accuracy": _share(y == predictions), "balanced_accuracy": float(np.mean(recalls))}
    chosen = (
        [k for k in range(len(classes)) if classes[k] in labels] if positive is None else [positive]
    )
    if held.decisions is not None:
        scores["auc"] = _auc(y == classes[1], held.decisions)
    if held.probabilities is not None:
        truths = y[:, None] == classes
        if held.decisions is None:
            scores["auc"] = float(
                np.mean([_auc(truths[:, k], held.probabilities[:, k]) for k in chosen] or np.nan)
            )
        scores["log_loss"] = -float(
            np.log((held.probabilities * truths).sum(axis=1).clip(_LEAST_SHARE)).mean()
        )
    precisions = [_share(y[predictions == classes[k]] == classes[k]) for k in chosen]
    scores["precision"] = float(
        np.mean(precisions if positive is not None else np.nan_to_num(precisions or np.nan))
    )
    scores["recall"] = scores["balanced_accuracy"]
    if positive is not None:
        scores["recall"] = _share(predictions[y == classes[positive]] == classes[positive])
    return scores


def regression_scores(y: Any, predictions: Any, settings: Mapping[str, Any]) -> dict[str, float]:
    """R^2, which is NaN for a constant target, the usual errors, and the loss in `settings`."""
    unit = float(np.abs(y).max()) or 1.0  # Squares of very large targets would overflow.
    predictions = np.broadcast_to(predictions, y.shape)
    scaled = y / unit, (predictions / unit).clip(-1e100, 1e100)
    scores = {
        "r2": r2_score(*scaled) if np.ptp(y) > 0 else float("nan"),
        "rmse": unit * root_mean_squared_error(*scaled),
        "mae": unit * mean_absolute_error(*scaled),
    }
    if (name := settings["loss"]) == "quantile":
        scores["pinball_loss"] = mean_pinball_loss(y, predictions, alpha=settings["quantile"])
        scores["share_below"] = _share(y <= predictions)
    elif isinstance(loss := loss_class(name).create(1, settings), Tweedie):
        fits = not loss.refused(y)[0].any() and (predictions > 0).all()
        scores["deviance"] = (
            mean_tweedie_deviance(y, predictions, power=loss.power) if fits else np.nan
        )
    return scores


def _share(flags: Any) -> float:
    return float(np.mean(flags)) if len(flags) else np.nan


def _auc(truths: Any, scores: Any) -> float:
    return float(roc_auc_score(truths, scores)) if 0 < truths.sum() < len(truths) else np.nan
