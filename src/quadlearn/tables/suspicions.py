"""Warnings about a table that can be fitted, but probably not as its owner meant."""

import warnings
from typing import Any

import numpy as np

from quadlearn.tables.table import Table

# The spread of the targets, over that without the farthest one in 200.
_WILD = 20


def warn_of_wild_targets(table: Table, target: str, y: Any) -> None:
    distances = np.abs(y / 2 - np.median(y / 2))
    distances = np.sort(distances / (distances[row := int(distances.argmax())] or 1))
    rest = distances[: -(len(y) // 200 + 1)]
    if len(y) > 20 and np.median(rest) and np.mean(distances**2) > _WILD**2 * np.mean(rest**2):
        warnings.warn(
            f"A few far targets, such as {y[row]:g} ({table.place(row, target)}), outweigh all "
            "the others in a squared error, R2 included. Correct them if they are wrong. "
            "--loss huber fits the other rows.",
            stacklevel=2,
        )
