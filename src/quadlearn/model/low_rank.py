"""The paper's block of a model: `sum_r value_r (u_r' z)^2`, or its like at another degree."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from quadlearn.linalg.arrays import Array, Floats, like, namespace
from quadlearn.model.coefficients import Spectral
from quadlearn.model.features import FeatureMap

# An origin this many spreads from zero costs four digits if it is subtracted after projecting.
_NEAR_ORIGIN = 1e4


@dataclass(frozen=True)
class Affine:
    """The map `x -> loadings @ (x - origin) + constants` of a row's features."""

    loadings: Floats  # (R, d)
    origin: Floats  # (d,)
    constants: Floats  # (R,)


@dataclass(frozen=True)
class LowRank:
    """It is evaluated in two steps: an `affine` map of the features, and then `scores`."""

    features: FeatureMap
    spectral: Spectral

    @cached_property
    def affine(self) -> Affine:
        """Gives each `u_r' z` at degrees 1 and 2, and `z` itself at higher degrees."""
        features, d = self.features, self.features.n_features
        vectors = self.spectral.vectors if features.degree <= 2 else np.eye(features.width)
        own, constants = np.split(vectors, [features.width - (not features.homogeneous)], axis=1)
        if features.projection is not None:
            own = (features.projection @ own.T).T
        if features.whitening is None:
            return Affine(own, np.zeros(d), constants.sum(axis=1))
        return Affine(features.whitening.fold(own), features.whitening.mean, constants.sum(axis=1))

    @cached_property
    def weights(self) -> Floats:
        """Each direction's value under its output, and 0 under the others, as (R, K)."""
        return self.spectral.spread(self.spectral.values).T

    @cached_property
    def origin_is_near(self) -> bool:
        """Whether the origin can be taken from the constants instead of from every row."""
        own = self.features.whitening
        return own is None or bool(np.abs(own.mean * own.scale).max() < _NEAR_ORIGIN)

    def forms(self, mapped: Array) -> Array:
        """What each direction's value multiplies, (n, R), from the `affine` map of the rows.

        Matrix samples have no such map, and are given as they are.
        """
        features = self.features
        if features.degree <= 2 and not features.matrices:
            return mapped if features.degree == 1 else mapped * mapped
        rows = features.rows(mapped) if features.matrices else features.lift(mapped)
        return namespace(mapped).permute_dims(rows.project(self.spectral.vectors).forms(), (1, 0))

    def scores(self, mapped: Array) -> Array:
        forms = self.forms(mapped)
        return forms @ like(self.weights, forms)
