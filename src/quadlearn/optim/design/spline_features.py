"""A GAM's feature map as its solver needs it, which is on positions and not on dense features."""

from dataclasses import dataclass

from quadlearn.columns.basis import Basis
from quadlearn.linalg.arrays import Array, Precision, cast
from quadlearn.model.features import FeatureMap
from quadlearn.optim.design.rotated_basis import RotatedBasis


@dataclass(frozen=True, eq=False, kw_only=True)
class SplineFeatures(FeatureMap):
    """The features are the functions of `basis`. The curves are fitted on `rotated`."""

    basis: Basis
    rotated: RotatedBasis | None = None

    def coordinates(self, X: Array, precision: Precision) -> Array:
        assert self.projection is not None
        coordinates: Array = self.basis.matrix(X, precision) @ cast(self.projection, precision)
        return coordinates

    def of_features(self) -> FeatureMap:
        """The same map, of dense features. A model keeps this one."""
        return FeatureMap(
            self.n_features, None, self.homogeneous, self.degree, False, self.projection
        )
