"""A GAM as one quadratic form, to which the plain model's bounds apply.

With `v = (z, c b, 1)`, where `b` are the additive block's bases, the score is `v'Av`: the additive
part `w'b` is the product of `c b` with the constant, and adds `||w|| / c` to the nuclear norm. The
bases and `c` come from the reference model, which never saw the certified rows.
"""

from dataclasses import replace

import numpy as np

from quadlearn.model.coefficients import Spectral
from quadlearn.model.features import FeatureMap
from quadlearn.model.term_model import TermModel
from quadlearn.optim.design.spline_features import SplineFeatures

MOST_BASIS_FUNCTIONS = 4000


def as_one_form(model: TermModel, features: FeatureMap) -> tuple[FeatureMap, Spectral]:
    """The same scores, less the intercept, of a model that was fitted on these features."""
    spectral = model.low_rank.spectral
    if not isinstance(features, SplineFeatures):
        return features, spectral
    assert features.rotated is not None
    assert features.projection is not None
    axes, curves = features.rotated, np.concatenate([term.coefficients for term in model.terms])
    # No axis moves a basis function that the reference rows lacked, yet it has a coefficient.
    bases = np.c_[axes.matrix.toarray(), np.eye(len(axes.means))[:, axes.means == 0]]
    bases /= np.sqrt(axes.variances.sum()) or 1
    bases[:, len(axes.variances) - 1] /= np.abs(bases[:, len(axes.variances) - 1]).max()
    weights = np.linalg.lstsq(bases, curves)[0].T
    if not np.allclose(bases @ weights.T, curves, atol=1e-7 * np.abs(curves).max()):
        raise ValueError('This GAM is not a form in its own bases. Use method="holdout".')
    p, projection = features.projection.shape[1], np.c_[features.projection, bases]
    features = SplineFeatures(len(bases), projection=projection, basis=features.basis)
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
