"""What explanations return. pandas and Polars make a frame of a list of the first three."""

from dataclasses import dataclass
from typing import Any

from quadlearn.linalg.arrays import Floats, Integers


@dataclass(frozen=True)
class Interaction:
    """The term of a score in the product of two features.

    Attributes
    ----------
    first, second : str
    effect : float
        What the product adds to the score when both features are one standard deviation above
        their training means.
    coefficient : float
        The product's coefficient in the features' own units.
    output : int
    label : object
        The class that a higher score favours; None for regression.
    """

    first: str
    second: str
    effect: float
    coefficient: float
    output: int
    label: Any


@dataclass(frozen=True)
class MainEffect:
    """One feature alone: `t` standard deviations from its mean, it adds `slope t + curvature t^2`.

    Attributes
    ----------
    feature : str
    slope, curvature : float
        A feature that is always 0 or 1 has no curvature.
    output : int
    label : object
    """

    feature: str
    slope: float
    curvature: float
    output: int
    label: Any


@dataclass(frozen=True)
class Direction:
    """The term `sign * strength * (v @ t - center)^2`, for standardised features `t`.

    Attributes
    ----------
    sign : int
        1 if the score rises on both sides of `center`, and -1 if it falls.
    strength : float
    center : float
    features : tuple of str
    loadings : tuple of float
        The largest entries of the unit vector `v`, with the first positive.
    component : int
        The direction's row in `components_`, and its column in `transform`.
    output : int
    label : object
    """

    sign: int
    strength: float
    center: float
    features: tuple[str, ...]
    loadings: tuple[float, ...]
    component: int
    output: int
    label: Any


@dataclass(frozen=True, eq=False)
class Contributions:
    """Shapley values: a row's score is its `baselines` entry plus the sum of its `values`.

    Attributes
    ----------
    values : ndarray of shape (n_samples, n_features)
    baselines : ndarray of shape (n_samples,)
    outputs : ndarray of shape (n_samples,)
        The output whose score each row explains.
    feature_names : tuple of str
    """

    values: Floats
    baselines: Floats
    outputs: Integers
    feature_names: tuple[str, ...]

    @property
    def scores(self) -> Floats:
        """The scores that are explained, of shape (n_samples,)."""
        scores: Floats = self.baselines + self.values.sum(axis=1)
        return scores
