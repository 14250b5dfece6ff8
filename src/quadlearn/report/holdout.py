"""The report's confusion table and charts of how a model did on the held-out rows."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from sklearn.metrics import precision_recall_curve, roc_curve

from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.streams import stream
from quadlearn.plot.axes import number_axis
from quadlearn.plot.display import BLUE, GREY, RED
from quadlearn.report.model import Panel
from quadlearn.report.svg import inline_svg
from quadlearn.validation.scores import share

if TYPE_CHECKING:
    from quadlearn.commands.fit.result import FitResult

Mask = NDArray[np.bool_]

_MOST_CLASSES = 12
_LISTED_MISTAKES = 10
_MOST_POINTS = 1500
_INTERVALS = 60


@dataclass(frozen=True)
class Confusion:
    """A confusion matrix, `counts[true][predicted]`. With many classes, only the top `mistakes`."""

    labels: list[Any]
    counts: list[list[int]]
    mistakes: list[tuple[Any, Any, int]]


def confusion(y: NDArray[Any], predictions: NDArray[Any]) -> Confusion:
    pairs = Counter(zip(y.tolist(), predictions.tolist(), strict=True))
    labels = np.union1d(y, predictions).tolist()
    if len(labels) <= _MOST_CLASSES:
        return Confusion(
            labels, [[pairs[true, predicted] for predicted in labels] for true in labels], []
        )
    wrong = [
        (true, predicted, count)
        for (true, predicted), count in pairs.most_common()
        if true != predicted
    ]
    return Confusion(labels, [], wrong[:_LISTED_MISTAKES])


def draw_roc(ax: Axes, is_positive: Mask, scores: Floats, flagged: Mask, weights: Any) -> None:
    false, found, _ = roc_curve(is_positive, scores, sample_weight=weights)
    ax.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    ax.plot(false, found, color=BLUE, linewidth=2)
    _mark(ax, share(flagged, weights, ~is_positive), share(flagged, weights, is_positive))
    _percent_axes(ax, "of the others, share wrongly flagged", "share found (recall)")


def draw_precision(
    ax: Axes, is_positive: Mask, scores: Floats, flagged: Mask, weights: Any
) -> None:
    precision, found, _ = precision_recall_curve(is_positive, scores, sample_weight=weights)
    ax.axhline(share(is_positive, weights), linestyle="--", color=GREY, linewidth=1)
    ax.plot(found[:-1], precision[:-1], color=BLUE, linewidth=2)
    if flagged.any():
        _mark(ax, share(flagged, weights, is_positive), share(is_positive, weights, flagged))
    _percent_axes(ax, "share found (recall)", "share of flags that are right")


def draw_errors(ax: Axes, y: Floats, predictions: Floats) -> None:
    shown = stream("shown rows").permutation(len(y))[:_MOST_POINTS]
    residuals = y - predictions
    ax.scatter(predictions[shown], residuals[shown], s=10, alpha=0.5, linewidths=0, color=BLUE)
    ax.axhline(0, linestyle="--", color=GREY, linewidth=1)
    _number_axes(ax, "predicted", "true less predicted")


def draw_intervals(ax: Axes, y: Floats, predictions: Floats, intervals: Floats) -> None:
    shown = stream("shown rows").permutation(len(y))[:_INTERVALS]
    shown = shown[np.argsort(predictions[shown])]
    (lower, upper), places = intervals[shown].T, np.arange(1, len(shown) + 1)
    ax.vlines(places, lower, upper, color=BLUE, alpha=0.3, linewidth=3)
    covered = (lower <= y[shown]) & (y[shown] <= upper)
    ax.scatter(places, y[shown], 12, np.where(covered, "#1c2430", RED), zorder=3)
    _number_axes(ax, "rows, from the lowest prediction to the highest", "true value and interval")
    ax.set_xticks([])


def _mark(ax: Axes, x: float, y: float) -> None:
    ax.plot(x, y, "o", color=RED, markersize=8, markeredgecolor="white", clip_on=False, zorder=4)


def _percent_axes(ax: Axes, xlabel: str, ylabel: str) -> None:
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.03), xlabel=xlabel, ylabel=ylabel)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(lambda value, _: f"{value:.0%}")


def _number_axes(ax: Axes, xlabel: str, ylabel: str) -> None:
    ax.set(xlabel=xlabel, ylabel=ylabel)
    for axis in (ax.xaxis, ax.yaxis):
        number_axis(axis)


def pictures(result: "FitResult") -> list[Panel]:
    """Draw the charts that apply to this fit: residuals, intervals, ROC and precision."""
    held, panels = result.shown, []

    def add(title: str, remark: str, draw: Callable[..., None], *values: Any) -> None:
        picture = inline_svg(lambda ax: draw(ax, *values), 3.3)
        panels.append(Panel(title=title, remark=remark, picture=picture))

    if result.validation.has_exposure:  # Most of its targets are 0, so single rows show little.
        return panels
    if result.task == "regression":
        remark = "Each dot is a row. Those on the dashed line were predicted exactly."
        add("The errors", remark, draw_errors, held.y, held.predictions)
        if result.certificate is not None:
            offset = 0 if held.offsets is None else held.offsets
            intervals = result.model.predict_interval(result.X_holdout, offset=offset)
            remark = "A random few rows. A red dot fell outside its interval."
            add("The intervals", remark, draw_intervals, held.y, held.predictions, intervals)
        return panels
    label = result.positive_label
    if (place := result.positive) is not None:
        is_positive, flagged = held.y == label, held.predictions == label
        scores = None if held.probabilities is None else held.probabilities[:, place]
        scores = scores if held.decisions is None else held.decisions * (1 if place else -1)
        if scores is not None and 0 < is_positive.sum() < len(is_positive):
            dot = "The red dot is the model's own threshold, and the dashed line is guessing."
            title = "Finding more means more false alarms (ROC)"
            remark = f"Rows are flagged as “{label}”. {dot}"
            add(title, remark, draw_roc, is_positive, scores, flagged, held.weights)
            title = "How many flags are right (precision and recall)"
            add(title, dot, draw_precision, is_positive, scores, flagged, held.weights)
    return panels
