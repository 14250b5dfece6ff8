"""A curved model as one quadratic form, to which the plain model's bounds apply.

With `v = (z, c b, 1)`, where `b` are the additive block's bases, the score is `v'Av`: the additive
part `w'b` is the product of `c b` with the constant, and adds `||w|| / c` to the nuclear norm. The
bases and `c` come from the reference model, which never saw the certified rows.
"""

from dataclasses import replace

import numpy as np

from quadlearn.model.coefficients import Spectral
from quadlearn.model.features import Curves, FeatureMap
from quadlearn.model.model import Model

MOST_HATS = 4000


def as_one_form(model: Model) -> Model:
    """The same scores, without an additive block. The model must have degree 2, and its axes."""
    curves, spectral = model.features.curves, model.spectral
    if curves is None:
        return model
    assert curves.rotated is not None
    assert model.slopes is not None
    axes = curves.rotated
    # No axis moves a hat that the reference rows lacked, yet it has a slope.
    bases = np.c_[axes.matrix.toarray(), np.eye(len(axes.means))[:, axes.means == 0]]
    bases /= np.sqrt(axes.variances.sum()) or 1
    bases[:, len(axes.variances) - 1] /= np.abs(bases[:, len(axes.variances) - 1]).max()
    weights = np.linalg.lstsq(bases, model.slopes.T)[0].T
    if not np.allclose(bases @ weights.T, model.slopes.T, atol=1e-7 * np.abs(model.slopes).max()):
        raise ValueError('This curved model is not a form in its own bases. Use method="holdout".')
    features = FeatureMap(len(bases), curves=Curves(curves.basis, np.c_[curves.modes, bases]))
    p, width = curves.modes.shape[1], features.width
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
    return Model(features, padded.joined(Spectral.stack(products)), model.offset)
