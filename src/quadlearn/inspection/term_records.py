"""A model's terms, as its methods return them. Scores are on the scale of the model's score."""

from dataclasses import dataclass
from typing import Any

from quadlearn.linalg.arrays import Floats


@dataclass(frozen=True)
class Term:
    """One column's curve, or one pair's surface. pandas and Polars make a frame of a list of these.

    Attributes
    ----------
    columns : tuple of one or two str
    importance : float
        How far the term moves a training row's score, on average.
    support : int
        About how many training rows hold nine tenths of the term's variance.
    stability : float or None
        From 0 to 1: the share of the term that fits to folds with no row in common agree on.
    stable : bool or None
        Whether they agree better than noise would, allowing for the number of pairs. Both are None
        unless the model's settings were searched.
    titles : tuple of str
        The names that `curve` and `surface` take: `columns`, with a date's part, as "when (hour)".
    output : int
    label : object
        The class that a higher score favours; None for regression.
    """

    columns: tuple[str, ...]
    importance: float
    support: int
    stability: float | None
    stable: bool | None
    titles: tuple[str, ...]
    output: int
    label: Any


@dataclass(frozen=True, eq=False)
class Curve:
    """What one column adds to the score, on average over the others. Its mean is 0.

    Attributes
    ----------
    column : str
    values : ndarray
        Numbers or dates in rising order, or levels.
    scores, lower, upper : ndarray
        The curve, and a rough 95% band from the folds' spread. It is NaN if there was no search.
    shares : ndarray
        The share of the training rows at, or near, each value.
    missing : float or None
    missing_share : float
        The same for a missing number, if training rows had any and it is not filled in.
    output : int
    label : object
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


@dataclass(frozen=True, eq=False)
class Surface:
    """What two columns add together, beyond their two curves.

    Attributes
    ----------
    first, second : str
    first_values, second_values : ndarray
        As a `Curve`'s values. Of over 250 levels, the commonest.
    scores : ndarray of shape (len(first_values), len(second_values))
    first_shares, second_shares : ndarray
    output : int
    label : object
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


@dataclass(frozen=True, eq=False)
class Terms:
    """A row's score is `intercept` plus the sum of its `values`.

    Attributes
    ----------
    values : ndarray of shape (n_samples, n_terms)
    intercept : float
    titles : tuple of tuples of str
        Each term's one or two columns.
    """

    values: Floats
    intercept: float
    titles: tuple[tuple[str, ...], ...]
