"""A GAM as one quadratic form, to which the plain model's bounds apply.

With `v = (z, c b, 1)`, where `b` are the curves' functions, the score is `v'Av`: the additive
part `w'b` is the product of `c b` with the constant, and adds `||w|| / c` to the nuclear norm. The
bases and `c` come from the reference model, which never saw the certified rows.
"""

from dataclasses import dataclass, replace

import numpy as np

from quadlearn.columns.basis import Basis
from quadlearn.linalg.arrays import Array, Precision, cast
from quadlearn.model.coefficients import Spectral
from quadlearn.model.features import FeatureMap
from quadlearn.model.term_model import TermModel
from quadlearn.optim.design.rotated_basis import RotatedBasis

MOST_BASIS_FUNCTIONS = 4000


@dataclass(frozen=True, eq=False, kw_only=True)
class SplineFeatures(FeatureMap):
    """A projection of a GAM's basis functions, for rows that are given as positions."""

    basis: Basis

    def coordinates(self, X: Array, precision: Precision) -> Array:
        assert self.projection is not None
        coordinates: Array = self.basis.matrix(X, precision) @ cast(self.projection, precision)
        return coordinates


def as_one_form(model: TermModel, fixed: FeatureMap | RotatedBasis) -> tuple[FeatureMap, Spectral]:
    """The same scores, less the intercept, of a model that was fitted on these features."""
    low_rank = model.quadratic.low_rank
    if isinstance(fixed, FeatureMap):
        return fixed, low_rank.spectral
    own, curves = (
        low_rank.features.projection,
        np.concatenate([term.coefficients for term in model.curves]),
    )
    assert own is not None
    # No function moves a level that the reference rows lacked, yet it has a coefficient.
    unseen = np.eye(len(fixed.means))[:, fixed.means == 0]
    bases = np.c_[fixed.matrix(np.arange(1, len(fixed.owners))), unseen]
    bases /= np.sqrt(fixed.variances[1:].sum()) or 1
    weights = np.linalg.lstsq(bases, curves)[0].T
    if not np.allclose(bases @ weights.T, curves, atol=1e-7 * np.abs(curves).max()):
        raise ValueError('This GAM is not a form in its own bases. Use method="holdout".')
    p, square = own.shape[1], float(fixed.means @ (own**2).sum(axis=1)) or 1.0
    spectral = low_rank.spectral.scaled(square)
    features = SplineFeatures(
        len(bases), projection=np.c_[own / square**0.5, bases], basis=fixed.basis
    )
    width = features.width
    products = []
    for w in weights:
        # w'b * 1 = ||w|| ((u'v + 1)^2 - (u'v - 1)^2) / 4, for the unit vector u along w.
        vectors, length = np.zeros((2, width)), np.linalg.norm(w)
        vectors[:, p:-1], vectors[:, -1] = w / (length or 1), (1, -1)
        products.append(
            (
                length * np.array([0.5, -0.5]),
                vectors / np.linalg.norm(vectors, axis=1, keepdims=True),
            )
        )
    padded = replace(spectral, vectors=np.pad(spectral.vectors, ((0, 0), (0, width - p))))
    return features, padded.joined(Spectral.stack(products))
