"""One model in several systems of coordinates, so that a bound can take the best.

With `z -> T z` and `A -> T^-1 A T^-1`, every score is unchanged, but norms and complexities are
not. `T` comes from a reference model that never saw the certified rows, so it is just one more
step of preprocessing.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from quadlearn.bounds.closed_form import Norm
from quadlearn.linalg.arrays import Array, Floats, is_sparse
from quadlearn.model.coefficients import Spectral
from quadlearn.model.features import FeatureMap

FLOORS = (0.3, 0.1)
_MOST_COLUMNS = 2048
_MOST_GAM_NUMBERS = 2**24


@dataclass(frozen=True)
class Coordinates:
    """Rows, and two models without intercepts. `floor` is None in the model's own coordinates."""

    X: Array
    features: FeatureMap
    model: Spectral
    reference: Spectral
    floor: float | None = None

    @property
    def count(self) -> int:
        """How many `alternatives` there are. It does not depend on the certified rows."""
        is_quadratic = self.features.degree == 2 and self.features.width <= _MOST_COLUMNS
        can_shrink = is_quadratic and not is_sparse(self.X) and self.reference.values.any()
        if self.features.projection is not None:  # Its rows are far longer than `X`'s.
            can_shrink = can_shrink and self.X.shape[0] * self.features.width <= _MOST_GAM_NUMBERS
        return 1 + len(FLOORS) * bool(can_shrink)

    def alternatives(self) -> Iterator["Coordinates"]:
        """These, and those of ``T^2 = |A0| / ||A0||_2 + floor I`` for the reference ``A0``.

        They shrink the directions that the reference does not use, where rows are mostly noise.
        ``|A0|`` has the absolute eigenvalues of ``A0``, and is summed over the outputs.
        """
        yield self
        if self.count == 1:
            return
        space = self.features.space
        reference = self.reference.canonical(space)
        magnitudes = replace(reference, values=np.abs(reference.values)).dense(space).array
        values, basis = np.linalg.eigh(magnitudes.sum(axis=0))
        Z, matrices = self.features.embed(self.X), self.features.matrices
        plain = FeatureMap(self.features.width, homogeneous=True, matrices=matrices)
        for floor in FLOORS:
            gains = np.sqrt(np.abs(values) / np.abs(values).max() + floor)
            T, inverse = (basis * gains) @ basis.T, (basis / gains) @ basis.T
            model, prior = _moved(self.model, inverse), _moved(reference, inverse)
            yield Coordinates(T @ Z @ T if matrices else Z @ T, plain, model, prior, floor)

    def norms(self, spectral: Spectral) -> dict[Norm, float]:
        """A linear model has only one."""
        space = self.features.space
        if space.linear:
            return {"frobenius": spectral.dense(space).norm()}
        canonical = spectral.canonical(space)
        return {"nuclear": canonical.norm(), "frobenius": float(np.linalg.norm(canonical.values))}


def fold_intercept(spectral: Spectral, intercept: Floats, features: FeatureMap) -> Spectral:
    """Put an intercept in the corner of each matrix, where it scales with the row."""
    if not intercept.any():
        return spectral
    if features.homogeneous:
        raise ValueError("A homogeneous model has no constant coordinate to hold an intercept.")
    space = features.space
    corner = np.zeros((1, space.dimension))
    corner[0, [-1] if space.split is None else [space.split - 1, -1]] = 1
    corner /= np.linalg.norm(corner)
    return spectral.joined(Spectral.stack([(np.array([b]), corner) for b in intercept]))


def _moved(spectral: Spectral, inverse: Floats) -> Spectral:
    vectors = spectral.vectors @ inverse
    lengths = np.linalg.norm(vectors, axis=1)
    return replace(
        spectral, vectors=vectors / lengths[:, None], values=spectral.values * lengths**2
    )
