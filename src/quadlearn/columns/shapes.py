"""The columns that a user's settings name, and which of them are to be monotone or cyclic."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from quadlearn.columns.categorical import Categorical
from quadlearn.columns.column import SetAside, Source
from quadlearn.columns.numeric import Spline
from quadlearn.columns.schema import Schema
from quadlearn.io.table import locate
from quadlearn.io.text import listed, quoted
from quadlearn.parameters import check_number, contradiction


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


def column_place(names: Sequence[str], item: Any, setting: str) -> int:
    """A column by its name or its position from 0, or an error that names the setting."""
    is_position = isinstance(item, Integral) and (int(item) < len(names) or str(item) not in names)
    j = int(item) if is_position else locate(names, [str(item)])[0]
    if j is None or isinstance(item, bool | np.bool_) or not 0 <= j < len(names):
        raise ValueError(
            f"{setting} names {item!r}, which is not a column. The columns are "
            f"{listed(map(quoted, names), 20)}."
        )
    return j


def column_places(names: Sequence[str], item: Any, setting: str) -> list[int]:
    """One column, or several whose names have commas between them."""
    is_list = isinstance(item, str) and locate(names, [item])[0] is None
    return [column_place(names, one, setting) for one in (item.split(",") if is_list else [item])]


def check_shaped_columns(
    sources: Sequence[Source], periods: Mapping[int, float], trends: Mapping[int, int]
) -> None:
    for j in (*periods, *trends):
        if isinstance(source := sources[j], Categorical | SetAside):
            why = (
                f"was set aside ({source.reason})"
                if isinstance(source, SetAside)
                else "holds categories"
            )
            raise ValueError(
                f"{quoted(source.name)} {why}, so it cannot be "
                f"{'cyclic' if j in periods else 'monotone'}. That takes a column of numbers."
            )


def interacting_columns(interactions: Any, schema: Schema) -> int | tuple[int, ...] | None:
    """The `interactions` of a GAM, with any columns that it lists as places among the model's."""
    if interactions is None or not np.iterable(interactions):
        name = "interactions, unless it lists columns,"
        check_number(name, interactions, whole=True, zero=True, also=[None])
        return None if interactions is None else int(interactions)
    items = [interactions] if isinstance(interactions, str) else list(interactions)
    if any(isinstance(item, bool | np.bool_ | tuple | list) for item in items):
        raise ValueError(
            "interactions lists single columns, any of which may interact, not a mask or pairs."
        )
    names = schema.input_names
    chosen = {names[j] for item in items for j in column_places(names, item, "interactions")}
    for column in schema.columns:
        if column.name in chosen and isinstance(column, Spline) and column.trend:
            reason = (
                f"{quoted(column.name)} is in both, and a monotone column takes no part in them"
            )
            raise contradiction("monotonic", "interactions", reason)
    return tuple(j for j, column in enumerate(schema.columns) if column.name in chosen)
