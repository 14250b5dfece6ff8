"""Choose, order and format the evaluation metrics that commands and reports show."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

RARE = 1 / 3
"""A class with less than this share of the rows is rare, which makes accuracy uninformative."""

_STYLES = {
    "accuracy": ("accuracy", ".2%"),
    "balanced_accuracy": ("balanced accuracy", ".2%"),
    "auc": ("AUC", ".4f"),
    "log_loss": ("log loss", ".4f"),
    "precision": ("precision", ".2%"),
    "recall": ("recall", ".2%"),
    "deviance": ("mean deviance", ",.5g"),
    "pinball_loss": ("pinball loss", ",.5g"),
    "share_below": ("targets at or under the prediction", ".2%"),
    "r2": ("R^2", ".4f"),
    "rmse": ("root mean squared error", ",.6g"),
    "mae": ("mean absolute error", ",.6g"),
    "coverage": ("targets in their intervals", ".2%"),
}
_FOR_A_RARE_CLASS = ("auc", "precision", "recall", "log_loss")


def is_rare(share: float | None) -> bool:
    return share is not None and min(share, 1 - share) < RARE


def score_rows(
    models: Sequence[Mapping[str, float]],
    positive: Any,
    share: float | None,
    *,
    every: bool = False,
) -> list[list[str]]:
    """Return a table row for each metric, most useful first: its name and each model's value.

    `share` is the fraction of rows in the `positive` class. `every` keeps the less useful metrics.
    """
    keys = dict.fromkeys([*_FOR_A_RARE_CLASS * is_rare(share), *_STYLES])
    # R^2, RMSE and MAE do not measure how well a quantile is predicted.
    hidden = ["balanced_accuracy", *("r2", "rmse", "mae") * ("pinball_loss" in models[0])]
    rows = []
    for key in (key for key in keys if key in models[0] and (every or key not in hidden)):
        name, style = _STYLES[key]
        if key in ("precision", "recall"):
            name = f"mean {name}" if positive is None else f"{name} of {positive!r}"
        values = (scores.get(key, math.nan) for scores in models)
        rows.append([name, *(_text(value, style) for value in values)])
    return rows


def _text(value: float, style: str) -> str:
    return "-" if math.isnan(value) else format(value, ",.0f" if 1e4 <= value < 1e15 else style)
