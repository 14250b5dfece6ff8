"""A model's terms, as its methods return them. Scores are on the scale of the model's score."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from quadlearn.columns.steps import bin_names
from quadlearn.linalg.arrays import Floats

CurveKind = Literal["line", "steps", "levels", "ordered"]
_BY_VALUE = ("values", "scores", "lower", "upper", "shares", "errors")


@dataclass(frozen=True)
class Term:
    """One column's curve, or an interaction. pandas and Polars make a frame of a list of these.

    Attributes
    ----------
    columns : tuple of one to three str
    importance : float
        How far the term moves a training row's score, on average.
    support : int
        About how many training rows hold nine tenths of the term's variance.
    stability : float or None
        From 0 to 1: the share of the term's posterior mean square that is not noise.
    stable : bool or None
        Whether the posterior favours it clearly over no term, allowing for the number of pairs or
        triples. Both are None where a curve has no band.
    titles : tuple of str
        The names that `curve` and `surface` take: `columns`, with a date's part, as "when (hour)".
    output : int
    label : object
        The class that a higher score favours; None for regression.
    edf : float or None
        Its effective degrees of freedom: about how many free numbers the rows spent on it.
    """

    columns: tuple[str, ...]
    importance: float
    support: int
    stability: float | None
    stable: bool | None
    titles: tuple[str, ...]
    output: int
    label: Any
    edf: float | None = None


@dataclass(frozen=True, eq=False)
class Curve:
    """What one column adds to the score, on average over the others. Its mean is 0.

    `pandas.DataFrame(curve)` has a row for each value, each special one, and a missing number.

    Attributes
    ----------
    column : str
    values : ndarray
        Numbers or dates in rising order, or levels. For steps, the number at which each bin starts.
    scores, lower, upper : ndarray
        The curve, and a GAM's pointwise 95% posterior band. It is NaN where none would be honest.
    shares : ndarray
        The share of the training rows at, or near, each value.
    missing : float or None
    missing_share : float
        The same for a missing number, if training rows had any and it is not filled in.
    output : int
    label : object
    base : object
        The commonest value, which is None if that is the missing one.
    errors : ndarray or None
        The standard error of each score's difference from the base's.
    kind : {"line", "steps", "levels", "ordered"}
    special : Curve or None
        The same for the column's special values.
    """

    column: str
    values: Any
    scores: Floats
    lower: Floats
    upper: Floats
    shares: Floats
    missing: float | None
    missing_share: float
    output: int
    label: Any
    base: Any = None
    errors: Floats | None = None
    kind: CurveKind = "line"
    special: "Curve | None" = None

    def at(self, places: Any) -> "Curve":
        """Some of its values, by their places."""
        parts = {name: getattr(self, name) for name in _BY_VALUE}
        return replace(self, **{n: own[places] for n, own in parts.items() if own is not None})

    def as_levels(self) -> "Curve":
        """Steps as named bins, followed by the special values. Any other curve is as it was."""
        if self.kind != "steps":
            return self
        curves = [replace(self, values=np.array(bin_names(self.values), object))]
        if self.special is not None:
            names = [f"{value:.12g}" for value in self.special.values]
            curves.append(replace(self.special, values=np.array(names, object)))
        parts: dict[str, Any] = {
            name: np.concatenate([getattr(each, name) for each in curves])
            for name in _BY_VALUE
            if getattr(self, name) is not None
        }
        return replace(self, **parts, kind="ordered", special=None)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        errors = np.full(len(self.values), np.nan) if self.errors is None else self.errors
        names = ("value", "score", "lower", "upper", "share", "error")
        parts = self.values, self.scores, self.lower, self.upper, self.shares, errors
        bins = bin_names(self.values) if self.kind == "steps" else None
        for k, row in enumerate(zip(*parts, strict=True)):
            yield dict(zip(names, row, strict=True)) | ({"bin": bins[k]} if bins else {})
        yield from self.special or ()
        if self.missing is not None:
            yield dict.fromkeys(names, np.nan) | {
                "value": None,
                "score": self.missing,
                "share": self.missing_share,
            }


@dataclass(frozen=True, eq=False)
class Surface:
    """What two or three columns add together, beyond their terms of fewer columns.

    `pandas.DataFrame(surface)` has a row for each point of its grid.

    Attributes
    ----------
    first, second : str
    first_values, second_values : ndarray
        As a `Curve`'s values. Of over 250 levels, the commonest.
    scores : ndarray of shape (len(first_values), len(second_values))
    first_shares, second_shares : ndarray
    output : int
    label : object
    third, third_values, third_shares
        A triple's other column, for which `scores` has a last axis. Its numbers have at most 30
        values each.
    """

    first: str
    second: str
    first_values: Any
    second_values: Any
    scores: Floats
    first_shares: Floats
    second_shares: Floats
    output: int
    label: Any
    third: str | None = None
    third_values: Any = None
    third_shares: Floats | None = None

    def __iter__(self) -> Iterator[dict[str, Any]]:
        axes = {
            "first": self.first_values,
            "second": self.second_values,
            "third": self.third_values,
        }
        for index, score in np.ndenumerate(self.scores):
            yield {name: axes[name][k] for name, k in zip(axes, index, strict=False)} | {
                "score": score
            }


@dataclass(frozen=True, eq=False)
class Terms:
    """A row's score is `intercept` plus the sum of its `values`.

    Attributes
    ----------
    values : ndarray of shape (n_samples, n_terms)
    intercept : float
    titles : tuple of tuples of str
        Each term's columns.
    """

    values: Floats
    intercept: float
    titles: tuple[tuple[str, ...], ...]
