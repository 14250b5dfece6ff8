"""Scores as what they mean to a reader: a chance, or a quantity in the target's own units."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any, cast

import numpy as np

from quadlearn.inspection.reader import TermReader
from quadlearn.inspection.term_records import Curve
from quadlearn.linalg.arrays import Floats
from quadlearn.model.links import Link, inverse_link

# This share of the rows at each end is left off an axis that they would stretch.
_TAIL = 0.005
MINUS, TIMES = "\N{MINUS SIGN}", "\N{MULTIPLICATION SIGN}"


@dataclass(frozen=True, eq=False)
class Scale:
    """What is predicted for a row that is typical in every way but one term.

    For classes that is the chance of `classes[place]` or, without probabilities, its score.
    """

    reader: TermReader
    place: int = 0

    @property
    def link(self) -> Link:
        return self.reader.model.link

    @property
    def classes(self) -> list[Any] | None:
        return None if (classes := self.reader.model.classes) is None else list(classes.tolist())

    @property
    def output(self) -> int:
        return self.place if len(self.reader.labels) > 1 else 0

    @property
    def sign(self) -> int:
        """-1 where the one score favours the other class."""
        return -1 if self.classes and len(self.classes) == 2 and not self.place else 1

    @property
    def multiplies(self) -> bool:
        return self.link in ("log", "logit")

    @property
    def typical(self) -> float:
        return float(self.of(np.zeros((1, len(self.reader.labels))))[0])

    def of(self, terms: Floats) -> Floats:
        """From each output's term, of shape (points, K)."""
        scores = terms + [each.intercept for each in self.reader.outputs]
        if self.link == "margin":
            return np.asarray(self.sign * scores[:, self.output])
        return np.asarray(inverse_link(self.link, scores)[:, self.place])

    def curve(self, column: Any) -> Curve:
        """The column's curve, on this scale."""
        return self._scaled([self.reader.curve(column, k) for k in range(len(self.reader.labels))])

    def _scaled(self, curves: list[Any]) -> Curve:
        own, scores = curves[self.output], np.column_stack([each.scores for each in curves])

        def moved(values: Floats) -> Floats:
            return self.of(np.where(np.arange(len(curves)) == self.output, values[:, None], scores))

        ends = moved(own.lower), moved(own.upper)
        missing = (
            None
            if own.missing is None
            else float(self.of(np.array([[each.missing for each in curves]]))[0])
        )
        return replace(
            cast(Curve, own),
            scores=self.of(scores),
            lower=np.minimum(*ends),
            upper=np.maximum(*ends),
            missing=missing,
            special=own.special and self._scaled([each.special for each in curves]),
        )

    def text(self, value: float) -> str:
        """A prediction."""
        if self.link == "logit":
            return (
                f"{value:.0%}"
                if 0.0995 <= value <= 0.99
                else f"{100 * value:.2g}%"
                if value < 0.5
                else f"{value:.1%}"
            )
        return plain_number(value)

    def change(self, score: float) -> str:
        """What a term of the score does: to the odds or the mean, a factor."""
        if self.multiplies:
            return TIMES + plain_number(np.exp(np.clip(self.sign * score, -50, 50)))
        return "+" * bool(self.sign * score > 0) + plain_number(self.sign * score)


def plain_number(value: float) -> str:
    """Three digits, or every digit before the point."""
    return format(value + 0, ",.0f" if 99.95 <= abs(value) < 1e12 else ".3g").replace(
        "-", MINUS, int(value < 0)
    )


def shown_levels(curve: Curve, most: int) -> Any:
    """The commonest levels: in their own order, or else from the highest score down."""
    common = np.sort(np.argsort(-curve.shares, kind="stable")[:most])
    return (
        common
        if curve.kind == "ordered"
        else common[np.argsort(-curve.scores[common], kind="stable")]
    )


def shown_range(curve: Curve) -> slice:
    """A number's values, without a thin tail that would be over a quarter of the axis."""
    if curve.values.dtype.kind != "f" or curve.kind == "steps" or np.isnan(curve.shares).any():
        return slice(None)
    ranks = np.cumsum(curve.shares) / curve.shares.sum()
    low, high = np.searchsorted(ranks, [_TAIL, 1 - _TAIL]).clip(max=len(ranks) - 1)
    values, width = curve.values, curve.values[high] - curve.values[low]
    if not width:
        return slice(None)
    return slice(
        low if values[low] - values[0] > width / 3 else 0,
        high + 1 if values[-1] - values[high] > width / 3 else None,
    )


def other_cells(curve: Curve) -> list[tuple[str, float]]:
    """The names and scores of the cells that lie outside a number's curve."""
    special = [(value_text(point["value"]), point["score"]) for point in curve.special or ()]
    return special + ([] if curve.missing is None else [("empty", curve.missing)])


def signed_number(value: float) -> str:
    """`plain_number` for a terminal."""
    return "+" * bool(value >= 0) + plain_number(value).replace(MINUS, "-")


def value_text(value: Any, column: str = "") -> str:
    """A column's value. Years and codes keep their digits together."""
    if column.endswith("(time of year)"):
        day = date(1970, 1, 1) + timedelta(days=float(value) % 365)
        return f"{day.day} {day:%b}"
    if isinstance(value, np.datetime64):
        return str(value.astype("datetime64[D]"))
    if not isinstance(value, float):
        return str(value)
    return format(value + 0, ",.0f" if 1e4 <= abs(value) < 1e12 else ".5g").replace(
        "-", MINUS, int(value < 0)
    )
