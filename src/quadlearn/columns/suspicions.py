"""Warnings about a table that can be fitted, but probably not as its owner meant."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from quadlearn.columns.codes import likely_codes, listed_codes
from quadlearn.columns.schema import Schema
from quadlearn.io.text import group_spellings, listed, missing_words, quoted
from quadlearn.io.wording import TableWarning, encoder_option, warn_of, worded
from quadlearn.linalg.streams import stream

# Warn if the farthest 0.5% of the targets multiply their spread by more than this.
_WILD = 20
_LEAK_ROWS, _LEAK_CELLS, _FEWEST_CHANGES = 3000, 500_000, 15
# A column leaks if it leaves less than this share of the variation: of a quantity, and of classes.
_LEFT = (0.02, 0.1)


def warn_of_target_codes(y: Any) -> None:
    if codes := likely_codes(np.asarray(y, float)):
        warnings.warn(
            f"The target has {listed_codes(codes)}, apart from its other values. If such a value "
            "is a code and no quantity, leave those rows out" + worded(", as --missing does.", "."),
            TableWarning,
            stacklevel=2,
        )


def warn_of_wild_targets(y: Any, place: Callable[[int], str]) -> None:
    distances = np.abs(y / 2 - np.median(y / 2))
    distances = np.sort(distances / (distances[row := int(distances.argmax())] or 1))
    rest = distances[: -(len(y) // 200 + 1)]
    if len(y) > 20 and np.median(rest) and np.mean(distances**2) > _WILD**2 * np.mean(rest**2):
        warnings.warn(
            f"A few far targets, such as {y[row]:g} ({place(row)}), outweigh all "
            "the others in a squared error, R2 included. Correct them if they are wrong. "
            + worded("--loss huber", 'loss="huber"')
            + " fits the other rows.",
            TableWarning,
            stacklevel=2,
        )


def warn_of_targets(y: Any, weights: Any, classes: Any, loss: Any) -> None:
    """Warn of odd labels, durations or far targets in `y`, which an estimator takes as given."""
    if classes is not None:
        labels = [label for label in classes.tolist() if isinstance(label, str)]
        missing = missing_words(None, among_numbers=False)
        groups = group_spellings(dict.fromkeys(labels, 1), missing, case_sensitive=False)
        odd = list(groups.pop(None, ()))
        odd += [each for own in groups.values() if len(own) > 1 for each in own]
        note = "y has labels that mean missing or differ only in spelling, and each is a class"
        warn_of([f"{note}: {listed(map(quoted, odd))}."] * bool(odd))
    elif (y := np.asarray(y)).dtype.kind == "m":
        unit = np.datetime_data(y.dtype)[0]
        warn_of([f"y holds durations, so predictions are in its unit, {unit}."])
    elif y.ndim == 1 and y.dtype.kind in "fiu":
        weights = np.asarray(weights)
        rows = np.flatnonzero(weights) if weights.ndim else np.arange(len(y))
        warn_of_target_codes(y[rows])
        if loss == "squared_error":
            warn_of_wild_targets(y[rows], lambda row: f"row {rows[row]}")


def warn_of_leaks(schema: Schema, rows: Any, y: Any, weights: Any, *, classifies: bool) -> None:
    """Warn of a column whose neighbouring values nearly always have the same target.

    `rows` are the schema's positions. With only one column to learn from, that is no surprise.
    """
    used = list(schema.used.values())
    if len(used) < 2 or not isinstance(rows, np.ndarray):
        return
    y = np.asarray(y, object if classifies else float).ravel()
    if len(y) != len(rows):
        return
    present = np.flatnonzero(np.ones(len(rows)) * (1 if weights is None else np.asarray(weights)))
    count = min(max(_LEAK_CELLS // rows.shape[1], _LEAK_ROWS // 10), _LEAK_ROWS)
    # They are shuffled, or the rows of a sorted table would agree where a column has ties.
    drawn = stream("leaks").permutation(present)[:count]
    codes = np.unique(y[drawn], return_inverse=True)[1]
    shares = np.bincount(codes) / len(codes)
    if len(codes) * (1 - shares @ shares) < _FEWEST_CHANGES:
        return
    firsts = np.cumsum([0, *(len(source.parts) for source in used[:-1])])
    order = np.argsort(np.asarray(rows[drawn]).T[firsts], axis=1, kind="stable")
    if classifies:
        left = np.mean(np.diff(codes[order]) != 0, axis=1) / (1 - shares @ shares)
    else:
        ranks = (np.cumsum(shares) - shares / 2)[codes]
        left = np.mean(np.diff(ranks[order]) ** 2, axis=1) / (2 * ranks.var())
    if names := [quoted(used[j].name) for j in np.flatnonzero(left < _LEFT[classifies])]:
        warnings.warn(
            f"One column alone all but gives the target: {listed(names)}. If it is known only "
            "afterwards, or follows the order of the rows, leave it out with "
            f"{encoder_option('drop')}: scores and guarantees will not hold without it.",
            TableWarning,
            stacklevel=4,
        )
