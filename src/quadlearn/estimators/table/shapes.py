"""What a user declares of a curve's shape: that it is monotone, or repeats with a period."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from quadlearn.columns.rules import CategoryRule, Rule, SetAside
from quadlearn.estimators.table.encoder import column_place
from quadlearn.io.table import locate
from quadlearn.io.text import quoted
from quadlearn.parameters import check_number


def declared_shapes(
    names: Sequence[str], cyclic: Any, monotonic: Any
) -> tuple[dict[int, float], dict[int, int]]:
    """The periods and the trends, by the columns' positions."""
    if not isinstance(cyclic, Mapping | None):
        raise ValueError(
            f'cyclic must map columns to periods, as in {{"hour": 24}}; got {cyclic!r}.'
        )
    if not isinstance(monotonic, Mapping | None):
        if np.shape(monotonic) != (len(names),):
            raise ValueError(
                'monotonic must map columns to 1 or -1, as in {"age": 1}, or list a 1, 0 or -1 for '
                f"each of the {len(names)} columns; got {monotonic!r}."
            )
        monotonic = dict(enumerate(monotonic))
    periods, trends = dict[int, float](), dict[int, int]()
    for item, period in (cyclic or {}).items():
        check_number(f"The period of {item!r}", period)
        periods |= dict.fromkeys(column_places(names, item, "cyclic"), float(period))
    for item, trend in (monotonic or {}).items():
        if isinstance(trend, bool | np.bool_) or np.ndim(trend) or trend not in (1, 0, -1):
            raise ValueError(f"monotonic[{item!r}] must be 1, 0 or -1; got {trend!r}.")
        for j in column_places(names, item, "monotonic"):
            if trend and (trends.setdefault(j, int(trend)) != trend or j in periods):
                both = "cyclic and monotone" if j in periods else "increasing and decreasing"
                raise ValueError(f"{quoted(names[j])} cannot be both {both}.")
    return periods, trends


def column_places(names: Sequence[str], item: Any, setting: str) -> list[int]:
    """One column, or several whose names have commas between them."""
    is_list = isinstance(item, str) and locate(names, [item])[0] is None
    return [column_place(names, one, setting) for one in (item.split(",") if is_list else [item])]


def check_shaped_columns(
    rules: Sequence[Rule], periods: Mapping[int, float], trends: Mapping[int, int]
) -> None:
    for j in (*periods, *trends):
        if isinstance(rule := rules[j], CategoryRule | SetAside):
            why = (
                f"was set aside ({rule.reason})"
                if isinstance(rule, SetAside)
                else "holds categories"
            )
            raise ValueError(
                f"{quoted(rule.name)} {why}, so it cannot be "
                f"{'cyclic' if j in periods else 'monotone'}. That takes a column of numbers."
            )
