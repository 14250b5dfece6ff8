"""A validation as a page shows it: each set of slices as rows of a dot plot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from quadlearn.score_names import comparison_rows, group_table, number_texts, score_rows
from quadlearn.validation.records import Slice, Validation

_UNFOLDED = 4


@dataclass(frozen=True)
class Dots:
    """One slice. Places are shares of the chart's width, and None where there is no such number."""

    name: str
    rows: int
    texts: list[str]
    """The actual mean, the expected one, and any baseline's."""
    places: list[float | None]
    band: tuple[float, float]
    is_off: bool


def dots(slices: Sequence[Slice], is_share: bool) -> list[Dots]:
    numbers = [
        [s.actual, s.expected, *([s.baseline] if hasattr(s, "baseline") else [])] for s in slices
    ]
    # The interval of a few rows would squeeze all the others.
    known = [n for own in numbers for n in own] + [
        n for s in slices if s.share > 0.02 for n in (s.lower, s.upper)
    ]
    low, high = (end((n for n in known if math.isfinite(n)), default=0) for end in (min, max))
    texts, width = number_texts([n for own in numbers for n in own], is_share), len(numbers[0])

    def place(number: float) -> float:
        return min(max((number - low) / (high - low or 1), 0), 1)

    return [
        Dots(
            each.name,
            each.rows,
            texts[k * width : (k + 1) * width],
            [None if math.isnan(n) else place(n) for n in own],
            (place(each.lower), place(each.upper)),
            each.expected < each.lower or each.expected > each.upper,
        )
        for k, (each, own) in enumerate(zip(slices, numbers, strict=True))
    ]


def evidence(validation: Validation) -> dict[str, Any]:
    """Columns come in the order of their findings, and then of their misfit."""
    v, named = validation, [name for each in validation.findings for name in each.columns]

    def misfit(slices: list[Slice]) -> float:
        gaps = (
            abs(s.actual - s.expected) / (s.upper - s.lower or 1) for s in slices if s.rows >= 30
        )
        return max((gap for gap in gaps if not math.isnan(gap)), default=0)

    titles = sorted(
        v.columns,
        key=lambda t: (named.index(t) if t in named else len(named), -misfit(v.columns[t])),
    )
    columns = [(title, dots(v.columns[title], v.is_share)) for title in titles]
    models = [v.scores, v.unweighted_scores][: 1 + v.is_weighted]
    found = {
        "validation": v,
        "scores": score_rows(
            models,
            v.positive,
            v.scores.get("mean_outcome") if v.is_share else None,
            is_frequency=v.has_exposure,
        ),
        "lift": dots(v.lift, v.is_share),
        "columns": columns[:_UNFOLDED],
        "other_columns": columns[_UNFOLDED:],
        "groups": v.groups and dots(v.groups, v.is_share),
        "group_table": v.groups and group_table(v.groups),
    }
    if (comparison := v.baseline) is not None:
        found["differences"] = comparison_rows(comparison.differences)
        found["double_lift"] = comparison.double_lift and dots(comparison.double_lift, v.is_share)
        found["changes"] = list(
            zip(comparison.terms, number_texts([t.change for t in comparison.terms]), strict=True)
        )[:8]
    return found
