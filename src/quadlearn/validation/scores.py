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

from quadlearn.estimators.fitted import has_term_model
from quadlearn.guarantees.certify.plan import HeldOut
from quadlearn.io.targets import positive_class
from quadlearn.linalg.arrays import Floats
from quadlearn.optim.problem.losses import LOSSES, loss_class
from quadlearn.optim.problem.losses.tweedie import Tweedie

LEAST_SHARE = 1e-15


def classification_scores(
    held: HeldOut, classes: Any, positive: int | None, weights: Floats | None = None
) -> dict[str, float]:
    """Precision and recall are of the `positive` class or, without one, means over the classes.

    A score that these rows leave undefined is NaN.
    """
    y, predictions = held.y, held.predictions
    labels, right = list(dict.fromkeys(y.tolist())), y == predictions
    recall = float(np.mean([share(right, weights, y == label) for label in labels]))
    scores = {"accuracy": share(right, weights), "balanced_accuracy": recall}
    chosen = (
        [k for k in range(len(classes)) if classes[k] in labels] if positive is None else [positive]
    )
    if held.decisions is not None:
        scores["auc"] = _auc(y == classes[1], held.decisions, weights)
    if held.probabilities is not None:
        truths = y[:, None] == classes
        if held.decisions is None:
            areas = [_auc(truths[:, k], held.probabilities[:, k], weights) for k in chosen]
            scores["auc"] = float(np.mean(areas or np.nan))
        losses = -np.log((held.probabilities * truths).sum(axis=1).clip(LEAST_SHARE))
        scores["log_loss"] = share(losses, weights)
    precisions = [share(right, weights, predictions == classes[k]) for k in chosen]
    scores["precision"] = float(
        np.mean(precisions if positive is not None else np.nan_to_num(precisions or np.nan))
    )
    scores["recall"] = recall if positive is None else share(right, weights, y == classes[positive])
    return scores


def regression_scores(
    held: HeldOut, settings: Mapping[str, Any], weights: Floats | None = None
) -> dict[str, float]:
    """R^2, which is NaN for a constant target, the usual errors, and the loss in `settings`."""
    y, weighted = held.y, {"sample_weight": weights}
    unit = float(np.abs(y).max()) or 1.0  # Squares of very large targets would overflow.
    predictions = np.broadcast_to(held.predictions, y.shape)
    scaled = y / unit, (predictions / unit).clip(-1e100, 1e100)
    scores = {
        "r2": r2_score(*scaled, **weighted) if np.ptp(y) > 0 else float("nan"),
        "rmse": unit * root_mean_squared_error(*scaled, **weighted),
        "mae": unit * mean_absolute_error(*scaled, **weighted),
    }
    if settings.get("loss") == "quantile":
        level = settings["quantile"]
        scores["pinball_loss"] = mean_pinball_loss(y, predictions, alpha=level, **weighted)
        scores["share_below"] = share(y <= predictions, weights)
    elif (loss := tweedie_loss(settings)) is not None:
        fits = not loss.refused(y)[0].any() and (predictions > 0).all()
        scores["deviance"] = (
            mean_tweedie_deviance(y, predictions, power=loss.power, **weighted) if fits else np.nan
        )
    if held.covered is not None:
        scores["coverage"] = share(held.covered, weights)
    return scores


def tweedie_loss(settings: Mapping[str, Any]) -> Tweedie | None:
    name = settings.get("loss")
    loss = loss_class(name).create(1, settings) if name in LOSSES else None
    return loss if isinstance(loss, Tweedie) else None


def share(values: Any, weights: Floats | None, among: Any = slice(None)) -> float:
    """The weighted mean over some of the rows, or NaN if there are none."""
    if not len(values := values[among]):
        return np.nan
    return float(np.average(values, weights=None if weights is None else weights[among]))


def _auc(truths: Any, scores: Any, weights: Floats | None) -> float:
    if not 0 < truths.sum() < len(truths):
        return np.nan
    return float(roc_auc_score(truths, scores, sample_weight=weights))


def chosen_positive(model: Any, label: Any, y: Any) -> int | None:
    """The class that was named, or that the model was made for, or else the usual one."""
    details = getattr(getattr(model, "certificate_", None), "details", {})
    known = details.get("positive_index", model._model.positive if has_term_model(model) else None)
    if label is None and known is not None:
        return int(known)
    if has_term_model(model) and (bins := model._model.score_bins) and model._model.link == "logit":
        # The rare class is that of the training rows, whatever sample is at hand.
        y = np.repeat(model.classes_, np.rint(1000 * bins.means).astype(int))
    return positive_class(np.asarray(model.classes_), label, y)
