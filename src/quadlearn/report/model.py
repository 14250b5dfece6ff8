"""What a page says about the model itself: what matters, each column's curve, and the pairs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from quadlearn.estimators.terms import scale_of
from quadlearn.inspection.scale import (
    TIMES,
    Scale,
    other_cells,
    plain_number,
    shown_levels,
    shown_range,
    value_text,
)
from quadlearn.inspection.term_records import Term
from quadlearn.plot.terms import CurveDisplay, DirectionCurvesDisplay, SurfaceDisplay
from quadlearn.report.svg import inline_svg

_TERMS, _COLUMNS, _PAIRS, _DIRECTIONS, _LEVELS = 12, 12, 4, 2, 10
# Further columns are told in words alone.
_DRAWN = 60
# A term under this share of the strongest is not worth a picture.
_LEAST_SHARE = 0.02


@dataclass(frozen=True)
class Bar:
    """A level's bar, from the typical prediction. Places are shares of the chart's width."""

    name: str
    text: str
    share: float
    raises: bool
    span: tuple[float, float]
    band: tuple[float, float] | None


@dataclass(frozen=True, kw_only=True)
class Panel:
    """One column or pair. A column of levels has `bars`, and the others have a `picture`."""

    title: str
    remark: str
    stable: bool | None = None
    picture: str | None = None
    bars: tuple[Bar, ...] = ()
    zero: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Reading:
    scale: Scale
    several: bool
    terms: list[tuple[Term, str, float]]
    """Each with its usual effect in words, and its share of the strongest."""
    rest: tuple[int, float]
    """How many other terms there are, and their share of the importance."""
    columns: list[Panel]
    other_columns: list[Panel]
    pairs: list[Panel]
    has_pairs: bool
    measured: bool
    directions: list[Panel]


def read_model(model: Any, positive: int | None = None) -> Reading | str:
    """The model's main terms and pictures, or the reason why it has none."""
    try:
        scale = scale_of(model, positive)
    except ValueError as refusal:
        return str(refusal)
    several = len(scale.reader.labels) > 1 and positive is None
    terms = scale.reader.importances(None if several else scale.output)
    if not (top := terms[0].importance if terms else 0) > 0:
        return "Nothing: it gives every row the same answer."

    def scale_for(term: Term) -> Scale:
        return Scale(scale.reader, term.output) if several else scale

    large = [term for term in terms if term.importance > _LEAST_SHARE * top]
    singles = [term for term in terms if len(term.columns) == 1]
    n_unfolded = min(sum(len(term.columns) == 1 for term in large), _COLUMNS)
    pairs = [term for term in large if len(term.columns) > 1 and term.stable is not False]
    columns = [
        _column(scale_for(term), term, several, draws=k < _DRAWN) for k, term in enumerate(singles)
    ]
    return Reading(
        scale=scale,
        several=several,
        terms=[
            (term, _usual_effect(scale_for(term), term), term.importance / top)
            for term in terms[:_TERMS]
            if term.importance
        ],
        rest=scale.reader.rest(
            [t for t in terms[:_TERMS] if t.importance], None if several else scale.output
        ),
        columns=columns[:n_unfolded],
        other_columns=columns[n_unfolded:],
        pairs=[_pair(scale_for(term), term, several) for term in pairs[:_PAIRS]],
        has_pairs=any(len(term.columns) > 1 for term in terms),
        measured=any(term.stable is not None for term in terms),
        directions=_directions(model, scale),
    )


def _usual_effect(scale: Scale, term: Term) -> str:
    moves = (
        np.array([[1.0], [-1.0]]) * term.importance * np.eye(len(scale.reader.labels))[scale.output]
    )
    reach = float(np.ptp(scale.of(moves))) / 2
    if scale.link == "logit":
        return f"±{100 * reach:.2g} points"
    return (
        f"±{plain_number(round(100 * reach / scale.typical, 1))}%"
        if scale.multiplies
        else f"±{plain_number(reach)}"
    )


def _column(scale: Scale, term: Term, several: bool, *, draws: bool) -> Panel:
    about = f"The chance of “{term.label}”. " * (several and scale.link == "logit")
    curve = scale.curve(term.titles[0]).as_levels()
    others = "".join(f" Where it is {name}: {scale.text(own)}." for name, own in other_cells(curve))
    if curve.values.dtype != object:
        shown = shown_range(curve)
        values, scores = curve.values[shown], curve.scores[shown]
        low, high = (
            f"{value_text(values[k], curve.column)} ({scale.text(scores[k])})"
            for k in (scores.argmin(), scores.argmax())
        )
        picture = inline_svg(CurveDisplay(curve, scale).plot, 2.9) if draws else None
        return Panel(
            title=curve.column,
            remark=f"{about}Lowest where it is {low}, and highest where it is {high}.{others}",
            stable=term.stable,
            picture=picture,
        )
    shown, typical = (
        shown_levels(curve, _LEVELS * (1 + 2 * (curve.kind == "ordered"))),
        scale.typical,
    )
    ends = np.r_[curve.scores[shown], curve.lower[shown], curve.upper[shown], typical]
    least, width = np.nanmin(ends), np.nanmax(ends) - np.nanmin(ends) or 1

    def places(*values: float) -> Any:
        return tuple(sorted(float((value - least) / width) for value in values))

    bars = tuple(
        Bar(
            curve.values[k],
            scale.text(curve.scores[k]),
            float(curve.shares[k]),
            bool(curve.scores[k] > typical),
            places(curve.scores[k], typical),
            None if np.isnan(curve.lower[k]) else places(curve.lower[k], curve.upper[k]),
        )
        for k in shown
    )
    rest = f"The commonest {len(shown)} of its {len(curve.values):,} values." * (
        len(shown) < len(curve.values)
    )
    return Panel(
        title=curve.column,
        remark=about + rest + others,
        stable=term.stable,
        bars=bars,
        zero=places(typical)[0],
    )


def _pair(scale: Scale, term: Term, several: bool) -> Panel:
    surface = scale.reader.surface(term.titles, scale.output)
    remark = (
        f"For “{term.label}”. " * several
        + f"Most of it falls on about {term.support:,} of the training rows."
    )
    return Panel(
        title=f" {TIMES} ".join(term.titles),
        remark=remark,
        picture=inline_svg(SurfaceDisplay(surface, scale).plot, 4.2),
    )


def _directions(model: Any, scale: Scale) -> list[Panel]:
    """Only the nuclear norm makes a few directions stand for the whole."""
    panels: list[Panel] = []
    for direction in (
        model.top_directions(_DIRECTIONS) if model._settings["penalty"] == "nuclear" else ()
    ):
        curves = scale.reader.direction(direction.component)[:4]
        raises = direction.sign * (scale.sign if len(scale.reader.labels) == 1 else 1) > 0
        goal = "the prediction"
        if scale.classes is not None:
            several = len(scale.reader.labels) > 1
            goal = f"the score of “{direction.label if several else scale.classes[scale.place]}”"
        way = "raised" if raises else "lowered"
        remark = f"Where these curves add up to an extreme, either way, {goal} is {way}."
        picture = inline_svg(DirectionCurvesDisplay(curves).plot, 2.3 * -(-len(curves) // 2))
        panels.append(Panel(title=f"Direction {len(panels) + 1}", remark=remark, picture=picture))
    return panels
