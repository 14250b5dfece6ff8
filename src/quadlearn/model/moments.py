"""What a model keeps of its training rows' features, to explain itself and to notice drift."""

from dataclasses import dataclass

from quadlearn.linalg.arrays import Floats


@dataclass(frozen=True)
class ColumnMoments:
    """Weighted means and standard deviations, each of shape (d,).

    For matrix samples the mean is zero, and the spread is the root of the mean diagonal.
    """

    mean: Floats
    spread: Floats
    low: Floats | None = None
    high: Floats | None = None
    """The least and largest values, for dense rows."""


@dataclass(frozen=True)
class Background:
    """What Shapley values are measured from: the training rows' mean `m`, and `mean(t_i (A t)_i)`.

    `t` is a row less `m`, and `A` is an output's quadratic part in the features' own units.
    """

    mean: Floats  # (d,)
    scatter: Floats  # (K, d)
    products: Floats | None = None
    """For a GAM's interactions: the means of the products, in pairs, of `Interactions.table`."""
    term_means: Floats | None = None  # (interactions, K)
