"""A binned model of two classes as whole points."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from quadlearn.columns.categorical import Categorical
from quadlearn.columns.dates import DatePart
from quadlearn.columns.steps import Step
from quadlearn.export.shared import as_shown, model_of, position_names
from quadlearn.io.targets import find_class, usual_positive
from quadlearn.io.text import fold, listed, quoted
from quadlearn.io.wording import option, worded
from quadlearn.model.term_model import TermModel
from quadlearn.parameters import check_number

_MOST_LINES = 50_000


@dataclass(frozen=True)
class Points:
    """One line of a scorecard. A row gets one line's points from each `column`.

    Attributes
    ----------
    column, bin : str
        For an interaction, the columns have colons between them, and the bins " and ".
    points : int
    lower, upper : float or None
        A number's bin runs from `lower` to under `upper`. Both are a special value, if it is one.
    """

    column: str
    bin: str
    points: int
    lower: float | None = None
    upper: float | None = None


class Scorecard(list[Points]):
    """A list of lines, which pandas and Polars take as a frame.

    Attributes
    ----------
    positive : label
        The class whose chance falls as the points rise.
    rounding_error : float
        No row's total is further than this many points from the model's.
    """

    positive: Any
    rounding_error: float


def scorecard(
    model: Any, points: float = 600, odds: float = 50, pdo: float = 20, *, positive: Any = None
) -> Scorecard:
    """Whole points for each bin and level of a binned GAM of two classes.

    Parameters
    ----------
    model : fitted GAM
        With the logistic loss, and `bins` for every number.
    points, odds : float
        A row scores `points` if its odds against the `positive` class are `odds` to 1.
    pdo : float
        The points that double those odds.
    positive : label, optional
        The bad outcome. By default it is the fit's `--positive`, or the label "bad", or the class
        that the model was certified for, or else the second.

    Examples
    --------
    >>> from quadlearn import QuadraticGAMClassifier
    >>> ages, bad = [[20]] * 100 + [[50]] * 100, [1, 0] * 50 + [1, 0, 0, 0, 0] * 20
    >>> model = QuadraticGAMClassifier(bins={0: [30]}, smoothing=1e-9).fit(ages, bad)
    >>> [(line.bin, line.points) for line in scorecard(model, points=600, odds=1)[:2]]
    [('under 30', 600), ('30 and over', 640)]
    """
    for name, value in (("odds", odds), ("pdo", pdo)):
        check_number(name, value, most=1e9)
    check_number("points", points, zero=True, most=1e9)
    fitted = as_shown(_checked(model_of(model, "scorecard")))
    place, columns = _positive_place(model, fitted, positive), fitted.schema.columns
    slope = pdo / math.log(2) * (-1 if place else 1)
    base = points - pdo * math.log2(odds) + slope * fitted.intercept[0]
    card, errors = Scorecard(), np.zeros(2)
    for term in fitted.terms:
        own = [columns[j] for j in term.columns]
        # Every curve takes an equal part of the base, so that a total needs no constant.
        exact = slope * fitted.table_of(term)[..., 0] + (len(own) == 1) * base / len(fitted.curves)
        whole, names = np.rint(exact), list(map(position_names, own))
        errors += (whole - exact).max(), (exact - whole).max()
        for index, value in np.ndenumerate(whole):
            bins = " and ".join(each[k] for each, k in zip(names, index, strict=True))
            ends = _ends(own[0], index[0]) if len(own) == 1 else ()
            card.append(Points(":".join(each.title for each in own), bins, int(value), *ends))
    card.positive, card.rounding_error = fitted.classes.tolist()[place], float(errors.max())
    return card


def _checked(model: TermModel) -> TermModel:
    if model.link != "logit" or len(model.intercept) > 1:
        raise ValueError("A scorecard needs two classes and the logistic loss.")
    bins = worded("--bins 8", "bins=8")
    if not model.schema.is_gam or model.block_columns:
        raise ValueError(
            f"A scorecard needs a GAM with no low-rank block. Fit one with {bins} and "
            f"{option('max_interactions')}{worded(' ', '')}0."
        )
    places = [each for each in model.term_places() if each not in model.dropped_curves]
    used = [model.schema.columns[j] for j in sorted({j for each in places for j in each})]
    if curved := [column for column in used if not isinstance(column, Step | Categorical)]:
        is_dated = any(
            isinstance(column, DatePart) or getattr(column, "period", None) for column in curved
        )
        raise ValueError(
            "A scorecard needs bins, and these are curves: "
            f"{listed(quoted(column.title) for column in curved)}. "
            f"Fit the model with {bins}."
            + " Dates and cycles have no bins, so drop those."
            * is_dated
        )
    count = sum(math.prod(model.schema.columns[j].size for j in each) for each in places)
    if not any(len(each) == 1 for each in places) or count > _MOST_LINES:
        raise ValueError(
            f"A scorecard needs a curve, and at most {_MOST_LINES:,} lines. This one would have "
            f"{count:,}. Fit the model with fewer bins, levels or interactions."
        )
    if model.has_offset:
        warnings.warn("The points leave out the model's offset.", stacklevel=3)
    return model


def _positive_place(estimator: Any, model: TermModel, label: Any) -> int:
    if label is not None:
        return find_class(model.classes, label)
    if model.positive is not None:
        return model.positive
    words = [fold(str(each)) for each in model.classes.tolist()]
    if "bad" in words or "good" in words:
        return words.index("bad") if "bad" in words else 1 - words.index("good")
    details = getattr(getattr(estimator, "certificate_", None), "details", {})
    usual = usual_positive(model.classes)
    return int(details.get("positive_index", 1 if usual is None else usual))


def _ends(column: Any, position: int) -> tuple[float, ...]:
    if not isinstance(column, Step) or position == column.size - 1:
        return ()
    if position >= (count := len(column.knots)):
        return ((column.special or ())[position - count],) * 2
    return tuple([-math.inf, *column.knots[1:].tolist(), math.inf][position : position + 2])
