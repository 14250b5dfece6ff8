"""The features of a pair that holds a monotone column. None of their weights may be negative.

Each is a ramp of that column times a function of the other that is never negative, so each is
monotone whatever the other's value. If both are monotone, the features are `r s` and
`-(1 - r)(1 - s)` for their ramps `r` and `s`: one can strengthen the other's effect, or weaken it.
"""

import numpy as np

from quadlearn.columns.column import Column
from quadlearn.linalg.arrays import Floats

_MOST_HATS, _MOST_LEVELS = 7, 16


def pair_factors(
    columns: tuple[Column, Column], shares: tuple[Floats, Floats]
) -> list[tuple[Floats, Floats]]:
    """Sets of each column's functions, on its basis. Within a set, every product is a feature."""
    first, second = (
        _ramps(column, own) if _trend(column) else _shares_of_one(column, own)
        for column, own in zip(columns, shares, strict=True)
    )
    if all(map(_trend, columns)):
        return [(first, second), (first - 1, 1 - second)]
    # A centred ramp adds nothing to the other column's curve.
    if _trend(columns[0]):
        return [(first - shares[0] @ first, second)]
    return [(first, second - shares[1] @ second)]


def _trend(column: Column) -> int:
    return 0 if column.axis is None else column.axis.trend


def _ramps(column: Column, shares: Floats) -> Floats:
    """From 0 to 1, in the column's own direction. Cells outside its order take their mean."""
    assert column.axis is not None
    present = shares[: len(column.axis.points)]
    ramps = np.cumsum(_hats(present)[:, :: -_trend(column)], axis=1)[:, :-1]
    means = present @ ramps / (present.sum() or 1)
    return np.vstack([ramps, np.tile(means, (len(shares) - len(present), 1))])


def _shares_of_one(column: Column, shares: Floats) -> Floats:
    """Functions that are never negative, and sum to 1. An unseen cell takes their means."""
    count = 0 if column.axis is None else len(column.axis.points)
    hats = _hats(shares[:count])
    if column.axis is not None and column.axis.period:
        hats = np.column_stack([hats[:, 0] + hats[:, -1], hats[:, 1:-1]])
    # The commonest of the other cells have an indicator each, and the rest share one.
    ranks = np.argsort(np.argsort(-shares[count:], kind="stable")).clip(max=_MOST_LEVELS)
    functions = np.zeros((len(shares), hats.shape[1] + _MOST_LEVELS + 1))
    functions[:count, : hats.shape[1]] = hats
    functions[np.arange(count, len(shares)), hats.shape[1] + ranks] = 1
    functions[count:][shares[count:] == 0] = shares @ functions
    return np.asarray(functions[:, functions.any(axis=0)])


def _hats(shares: Floats) -> Floats:
    """A few linear B-splines, evenly spaced in rank, by knot."""
    if len(shares) <= _MOST_HATS:
        return np.eye(len(shares))
    ranks = np.cumsum(shares + 0.1 / len(shares)) - shares / 2
    centres = np.linspace(ranks[0], ranks[-1], _MOST_HATS)
    return np.column_stack([np.interp(ranks, centres, own) for own in np.eye(_MOST_HATS)])
