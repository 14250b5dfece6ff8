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
    "gini": ("Gini", ".4f"),
    "ks": ("KS", ".4f"),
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
    "selection_rate": ("selected", ".2%"),
    "false_positive_rate": ("false positive rate", ".2%"),
    "false_negative_rate": ("false negative rate", ".2%"),
}
_FOR_A_GROUP = (
    *("selection_rate", "false_positive_rate", "false_negative_rate", "auc", "log_loss"),
    *("deviance", "pinball_loss", "rmse", "coverage"),
)
_FOR_A_RARE_CLASS = ("auc", "gini", "ks", "precision", "recall", "log_loss")


def is_rare(share: float | None) -> bool:
    return share is not None and min(share, 1 - share) < RARE


def score_rows(
    models: Sequence[Mapping[str, float]],
    positive: Any,
    share: float | None,
    *,
    every: bool = False,
    is_frequency: bool = False,
) -> list[list[str]]:
    """Return a table row for each metric, most useful first: its name and each model's value.

    `share` is the fraction of rows in the `positive` class. `every` keeps the less useful metrics.
    """
    keys = dict.fromkeys([*_FOR_A_RARE_CLASS * is_rare(share), *_STYLES])
    # R^2, RMSE and MAE do not measure how well a quantile is predicted.
    hidden = ["balanced_accuracy", *("r2", "rmse", "mae") * ("pinball_loss" in models[0])]
    # Where most targets are 0, the absolute error is least for a model that predicts none.
    hidden += ["mae", "coverage"] * ("deviance" in models[0] and is_frequency)
    rows = []
    for key in (key for key in keys if key in models[0] and (every or key not in hidden)):
        name, style = _STYLES[key]
        if key in ("precision", "recall"):
            name = f"mean {name}" if positive is None else f"{name} of {positive!r}"
        name = name.replace("intervals", "sets") if "accuracy" in models[0] else name
        values = (scores.get(key, math.nan) for scores in models)
        rows.append([name, *(_text(value, style) for value in values)])
    return rows


def group_table(groups: Sequence[Any]) -> tuple[list[str], list[list[str]]]:
    """The names of the scores that are shown for each group, and a row for each."""
    keys = [key for key in _FOR_A_GROUP if key in groups[0].scores]
    rows = [
        [g.name, *(_text(g.scores.get(key, math.nan), _STYLES[key][1]) for key in keys)]
        for g in groups
    ]
    return [_STYLES[key][0].replace("targets in their intervals", "covered") for key in keys], rows


def comparison_rows(differences: Sequence[Any]) -> list[list[str]]:
    rows = []
    for each in differences:
        name = _STYLES.get(each.measure, ("mean squared error",))[0]
        lead, lower, upper = number_texts([each.difference, each.lower, each.upper])
        both = (
            _text(value, "#,.4g" if abs(value) < 1e3 else ",.0f")
            for value in (each.model, each.baseline)
        )
        verdict = "not clearly different" if each.verdict == "unclear" else each.verdict
        rows.append([name, *both, lead, f"{lower} to {upper}", verdict])
    return rows


def drift_rows(drift: Any) -> list[list[str]]:
    """The score and then each column: its stability index, a word for that, and its shift."""
    lines = [
        ("(the score)", drift.score_psi, drift.score_shift),
        *((c.column, c.psi, c.shift) for c in drift),
    ]
    shifts = number_texts([line[2] for line in lines])
    return [
        [name, _text(psi, ".3f"), _drift_verdict(psi), shift]
        for (name, psi, _), shift in zip(lines, shifts, strict=True)
    ]


def _drift_verdict(index: float) -> str:
    return (
        "unknown"
        if math.isnan(index)
        else "much"
        if index > 0.25
        else "some"
        if index > 0.1
        else "little"
    )


def _text(value: float, style: str) -> str:
    return "-" if math.isnan(value) else format(value, ",.0f" if 1e4 <= value < 1e15 else style)


def number_texts(values: Sequence[float], as_shares: bool = False) -> list[str]:
    """Numbers that are read together, in one format: the largest gets three digits."""
    scale = 100 if as_shares else 1
    largest = scale * max((abs(value) for value in values if math.isfinite(value)), default=0)
    spread = scale * (max(values, default=0) - min(values, default=0))
    # Numbers that are close together need more digits to be told apart.
    size = min(largest, 10 * spread) if spread > 1e-6 * largest and not as_shares else largest
    decimals = max(2 - math.floor(math.log10(size or 1)), 0)
    style = f"z,.{decimals}f" if decimals < 9 and largest < 1e15 else ".3g"
    return [format(scale * v, style) + "%" * as_shares if math.isfinite(v) else "-" for v in values]
