"""The columns that a user's settings name, and the shapes that those give a GAM's columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from quadlearn.io.table import locate
from quadlearn.io.text import listed, quoted
from quadlearn.io.typed import object_text
from quadlearn.linalg.arrays import Floats
from quadlearn.parameters import check_number

SHAPES = ("monotonic", "cyclic", "date_order", "special", "bins", "ordered")
"""The parameters of a GAM that decide its columns."""

_MOST_BINS, _MOST_SPECIAL = 200, 50
_EXAMPLES = {
    "cyclic": 'periods, as in {"hour": 24}',
    "special": 'values, as in {"months": [-7, -8]}',
    "bins": 'cuts or a number of bins, as in {"age": [25, 40], "income": 6}',
    "ordered": 'their levels, as in {"size": ["S", "M", "L"]}',
}


@dataclass(frozen=True)
class Shapes:
    """Checked, and by the places of the table's columns."""

    periods: dict[int, float]
    special: dict[int, Floats]
    bins: dict[int, int | Floats]
    orders: dict[int, list[str]]
    usual_bins: int | None
    """For every other number that is not cyclic."""
    trends: dict[int, int] = field(default_factory=dict)

    @classmethod
    def declared(cls, names: Sequence[str], settings: Any) -> "Shapes":
        def by_place(setting: str, checked: Callable[[str, Any], Any]) -> dict[int, Any]:
            if not isinstance(given := getattr(settings, setting), Mapping | None):
                rule = f"{setting} must map columns to {_EXAMPLES[setting]}"
                raise ValueError(f"{rule}; got {given!r}.")
            items: Any = (given or {}).items()
            return {
                j: checked(repr(item), value)
                for item, value in items
                if item is not None
                for j in column_places(names, item, setting)
            }

        is_one_count = np.isscalar(settings.bins)
        usual = settings.bins.get(None) if isinstance(settings.bins, Mapping) else settings.bins
        shapes = cls(
            by_place("cyclic", _period),
            by_place(
                "special", lambda name, values: _numbers("special", name, values, _MOST_SPECIAL)
            ),
            {} if is_one_count else by_place("bins", _bins),
            by_place("ordered", _levels),
            None if usual is None else _bin_count("bins", usual),
            _trends(names, settings.monotonic),
        )
        for other, places in (("monotone", shapes.trends), ("binned", shapes.bins)):
            if both := places.keys() & shapes.periods:
                raise ValueError(f"{quoted(names[min(both)])} cannot be both cyclic and {other}.")
        return shapes

    @property
    def numeric(self) -> dict[int, str]:
        """The columns that must hold numbers, and what they were asked to be or have."""
        wishes: dict[str, Mapping[int, Any]] = {
            "have special values": self.special,
            "be binned": self.bins,
        }
        wishes["be cyclic"] = self.periods
        return {j: wish for wish, places in wishes.items() for j in places}


def _period(name: str, period: Any) -> float:
    check_number(f"The period of {name}", period)
    return float(period)


def _bin_count(name: str, count: Any) -> int:
    check_number(name, count, whole=True, most=_MOST_BINS)
    if count < 2:
        raise ValueError(f"{name} must be at least 2; got {count!r}.")
    return int(count)


def _bins(name: str, bins: Any) -> int | Floats:
    if isinstance(bins, str) or not np.iterable(bins):
        return _bin_count(f"The number of bins of {name}", bins)
    # The outer edges that pandas.cut takes are no cuts.
    cuts: Any = bins
    return _numbers("bins", name, [cut for cut in cuts if cut not in (-np.inf, np.inf)], _MOST_BINS)


def _numbers(setting: str, name: str, values: Any, most: int) -> Floats:
    try:
        numbers = np.unique(np.array(list(values) if np.iterable(values) else values, float))
    except (TypeError, ValueError):
        numbers = np.array([np.nan])
    if isinstance(values, str) or not np.isfinite(numbers).all() or not 0 < len(numbers) <= most:
        raise ValueError(f"{setting} takes 1 to {most} finite numbers for {name}; got {values!r}.")
    return numbers


def _levels(name: str, levels: Any) -> list[str]:
    is_list = np.iterable(levels) and not isinstance(levels, str | set)
    texts = list(map(object_text, levels)) if is_list else []
    if not 1 < len(set(texts)) == len(texts):
        raise ValueError(f"ordered takes a list of different levels for {name}; got {levels!r}.")
    return texts


def _trends(names: Sequence[str], monotonic: Any) -> dict[int, int]:
    if not isinstance(monotonic, Mapping | None):
        if np.shape(monotonic) != (len(names),):
            raise ValueError(
                'monotonic must map columns to 1 or -1, as in {"age": 1}, or list a 1, 0 or -1 for '
                f"each of the {len(names)} columns; got {monotonic!r}."
            )
        monotonic = dict(enumerate(monotonic))
    trends = dict[int, int]()
    for item, trend in (monotonic or {}).items():
        if isinstance(trend, bool | np.bool_) or np.ndim(trend) or trend not in (1, 0, -1):
            raise ValueError(f"monotonic[{item!r}] must be 1, 0 or -1; got {trend!r}.")
        for j in column_places(names, item, "monotonic"):
            if trend and trends.setdefault(j, int(trend)) != trend:
                raise ValueError(f"{quoted(names[j])} cannot be both increasing and decreasing.")
    return trends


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
