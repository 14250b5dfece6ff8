"""How a model did on the held-out rows: its confusions, its calibration, its residuals."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from scipy.stats import binomtest

from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.streams import stream
from quadlearn.plot.display import BLUE, GREY

_MOST_CLASSES = 12
_LISTED_MISTAKES = 10
_BINS = 10
_MOST_POINTS = 1500


@dataclass(frozen=True)
class Confusion:
    """`counts[true][predicted]` for a few classes. For many, only the commonest `mistakes`."""

    labels: list[Any]
    counts: list[list[int]]
    mistakes: list[tuple[Any, Any, int]]


def confusion(y: NDArray[Any], predictions: NDArray[Any]) -> Confusion:
    pairs = Counter(zip(y.tolist(), predictions.tolist(), strict=True))
    labels = np.union1d(y, predictions).tolist()
    if len(labels) <= _MOST_CLASSES:
        return Confusion(labels, [[pairs[true, said] for said in labels] for true in labels], [])
    wrong = [(true, said, count) for (true, said), count in pairs.most_common() if true != said]
    return Confusion(labels, [], wrong[:_LISTED_MISTAKES])


def draw_calibration(ax: Axes, confidence: Floats, right: NDArray[np.bool_]) -> None:
    """The share of right answers against the probability given to them, with 95% intervals."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    for members in (bins == b for b in np.unique(bins)):
        test = binomtest(int(right[members].sum()), int(members.sum()))
        stated = confidence[members].mean()
        ax.plot([stated, stated], test.proportion_ci(), color=BLUE, alpha=0.3, linewidth=3)
        ax.plot(stated, test.statistic, "o", color=BLUE)
    ax.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1, zorder=0)
    ax.set(xlim=(min(0.5, bins.min() / _BINS) - 0.02, 1.02), ylim=(-0.02, 1.03))
    ax.set(xlabel="probability given to the prediction", ylabel="share that was right")


def draw_predictions(ax: Axes, y: Floats, predictions: Floats) -> None:
    shown = stream("shown rows").permutation(len(y))[:_MOST_POINTS]
    ax.scatter(predictions[shown], y[shown], s=12, alpha=0.7, linewidths=0, color=BLUE)
    ends = [min(y.min(), predictions.min()), max(y.max(), predictions.max())]
    ax.plot(ends, ends, "--", color=GREY, linewidth=1)
    ax.set(xlabel="predicted", ylabel="true")
