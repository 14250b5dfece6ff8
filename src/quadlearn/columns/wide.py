"""Many columns of plain numbers at once. In a wide table, a call for each would cost the most."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from quadlearn.columns.rules import NumberRule, Rule
from quadlearn.columns.tally import Tally
from quadlearn.io.cells import Text
from quadlearn.io.table import Table
from quadlearn.linalg.arrays import is_outside

_FEWEST_COLUMNS, _GROUP_CELLS = 20, 100_000


def write_plain_numbers(
    rules: Sequence[Rule],
    positions: Sequence[int | None],
    stops: Any,
    table: Table,
    out: Any,
    tally: Tally | None,
) -> set[int]:
    """`NumberRule.write` for columns of only finite numbers. It returns those rules' places."""
    size = _GROUP_CELLS // max(len(table), 1)
    if min(size, len(rules)) < _FEWEST_COLUMNS or table.missing is not None:
        return set()
    plain = [
        (k, rule, table.columns[j])
        for k, (rule, j) in enumerate(zip(rules, positions, strict=True))
        if type(rule) is NumberRule and j is not None and not rule.unit
        if table.decimals.get(table.names[j], ".") == "."
        and table.kinds.get(table.names[j]) != "duration"
    ]
    done: set[int] = set()
    for start in range(0, len(plain), size):
        places, own, columns = zip(*plain[start : start + size], strict=True)
        if (values := _numbers(columns)) is None:
            continue
        low, high = np.array([rule.extremes or (0, 0) for rule in own]).T[:, :, None]
        out.T[stops[list(places)] - 1] = values
        finite = np.isfinite(values).all(axis=1)
        outside = is_outside(values, low, high).sum(axis=1) * finite
        for k in np.flatnonzero(outside) if tally is not None else ():
            tally[own[k].name, "outside"] += int(outside[k])  # type: ignore[index]
        done.update(np.array(places)[finite].tolist())
    return done


def _numbers(columns: Sequence[Any]) -> Any:
    """Of shape (columns, rows), or None."""
    if not any(isinstance(column, Text) for column in columns):
        return np.array(columns, float)
    if not all(isinstance(column, Text) and column.codes is None for column in columns):
        return None
    try:
        cells = pa.concat_arrays([column.values for column in columns]).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    return cells.to_numpy().reshape(len(columns), -1)
