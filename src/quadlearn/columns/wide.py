"""Encoding many numeric columns at once. In a wide table, a call for each would cost the most."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from quadlearn.columns.column import Source
from quadlearn.columns.numeric import Linear
from quadlearn.columns.tally import Tally
from quadlearn.io.cells import Text
from quadlearn.io.table import Table
from quadlearn.linalg.arrays import is_outside

FEWEST_COLUMNS, _GROUP_CELLS = 20, 100_000


def write_plain_numbers(
    sources: Sequence[Source], places: Sequence[int], table: Table, out: Any, tally: Tally
) -> set[int]:
    """`Linear.encode` for the columns that hold only finite numbers, whose indices it returns."""
    size = _GROUP_CELLS // max(len(table), 1)
    if size < FEWEST_COLUMNS or table.missing is not None:
        return set()
    plain = [
        (k, source, table.columns[j])
        for k, (source, j) in enumerate(zip(sources, places, strict=True))
        if isinstance(source, Linear) and not source.unit
        if table.decimals.get(table.names[j], ".") == "."
        and table.kinds.get(table.names[j]) != "duration"
    ]
    done: set[int] = set()
    for start in range(0, len(plain), size):
        indices, own, columns = zip(*plain[start : start + size], strict=True)
        if (values := _numbers(columns)) is None:
            continue
        low, high = np.array([source.extremes or (0, 0) for source in own]).T[:, :, None]
        out.T[list(indices)] = values
        finite = np.isfinite(values).all(axis=1)
        outside = is_outside(values, low, high).sum(axis=1) * finite
        for k in np.flatnonzero(outside):
            tally[own[k].name, "outside"] += int(outside[k])
        done.update(np.array(indices)[finite].tolist())
    return done


def _numbers(columns: Sequence[Any]) -> Any:
    """The cells as floats of shape (columns, rows), or None if one cast cannot convert them."""
    if not any(isinstance(column, Text) for column in columns):
        return np.array(columns, float)
    if not all(isinstance(column, Text) and column.codes is None for column in columns):
        return None
    try:
        cells = pa.concat_arrays([column.values for column in columns]).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    return cells.to_numpy().reshape(len(columns), -1)
