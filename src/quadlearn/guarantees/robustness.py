"""The least change to a row that would change its predicted class."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from quadlearn.bounds.robustness import distances_to_zero
from quadlearn.estimators.fitted import FittedModel, has_term_model
from quadlearn.inspection.expansion import Expansion
from quadlearn.linalg.arrays import Floats, is_sparse, row_slices
from quadlearn.model.links import per_class
from quadlearn.model.term_model import TermModel

_MOST_SCALE_RATIO = 1_000_000
_BLOCK_NUMBERS = 2**22


def robustness_radius(model: Any, X: Any, *, standardized: bool = False) -> Floats:
    """The Euclidean distance from each row to the nearest one that is predicted otherwise.

    No smaller change to the row, in any direction, changes its class. It is exact up to rounding,
    and says nothing of whether the class is right.

    Parameters
    ----------
    model : fitted plain classifier of degree 1 or 2
        In a `TableModel`, numeric columns may change, and categories stay as they are.
    X : array or data frame of shape (n_samples, n_features)
    standardized : bool, default=False
        Measure each feature in its training rows' standard deviations, not in its own units.

    Returns
    -------
    ndarray of shape (n_samples,)
        Infinite where no change would do.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from quadlearn import QuadraticClassifier
    >>> model = QuadraticClassifier().fit(*make_circles(300, factor=0.5, random_state=0))
    >>> robustness_radius(model, [[0.0, 0.0], [2.0, 0.0]]).round(1)
    array([0.8, 1.2])
    """
    fitted, positions = _checked(model), model._local_rows(X)
    assert fitted.moments is not None
    schema, rows = fitted.schema, fitted.schema.features(positions)
    units = fitted.moments.spread if standardized else np.ones(rows.shape[1])
    if schema.basis is not None:
        units = units * np.repeat(schema.is_linear, [each.n_features for each in schema.columns])
    spreads = fitted.moments.spread[(units > 0) & (fitted.moments.spread > 0)]
    if not standardized and len(spreads) and spreads.max() > _MOST_SCALE_RATIO * spreads.min():
        raise ValueError(
            f"The columns' spreads differ over {_MOST_SCALE_RATIO:,} times, so rounding would "
            "spoil a distance in their own units. Give standardized=True, or rescale them."
        )
    scores = per_class(fitted.scores(positions))
    if (threshold := fitted.threshold) is not None:
        scores[:, 0] = threshold.score if threshold.positive else -threshold.score
    origin, best = fitted.moments.mean, scores.argmax(axis=1)
    outputs = [Expansion.about(fitted, k, origin) for k in range(len(fitted.intercept))]
    if len(outputs) == 1:
        outputs.insert(0, Expansion.zero(len(units)))
    radii = np.full(len(best), np.inf)
    for k in np.unique(best):
        own = np.flatnonzero(best == k)
        for rival in set(range(len(outputs))) - {k}:
            lead = outputs[k].minus(outputs[rival])
            bends, axes = _axes(lead.in_units(units))
            for some in row_slices(len(own), _BLOCK_NUMBERS // len(units)):
                block, at = rows[own[some]], own[some]
                steps = (block.toarray() if is_sparse(block) else block) - origin
                slopes = ((lead.slopes / 2 + lead.times(steps)) * units) @ axes
                margins = scores[at, k] - scores[at, rival]
                radii[at] = np.minimum(radii[at], distances_to_zero(margins, bends, slopes))
    return radii


def _axes(lead: Expansion) -> tuple[Floats, Floats]:
    """The quadratic's eigenvalues and eigenvectors (as columns), in a span that has its slopes."""
    span = np.linalg.qr(np.c_[lead.loadings.T, lead.slopes])[0]
    inside = lead.loadings @ span
    bends, rotation = np.linalg.eigh((inside.T * lead.values) @ inside)
    return np.where(abs(bends) > 1e-14 * abs(bends).max(), bends, 0), span @ rotation


def _checked(model: Any) -> TermModel:
    if isinstance(model, FittedModel):
        check_is_fitted(model)
    if not (has_term_model(model) and is_classifier(model)):
        inner = getattr(model, "estimator_", model) if isinstance(model, FittedModel) else model
        kind = type(inner).__name__
        raise ValueError(f"robustness_radius takes quadlearn's classifiers, not a {kind}.")
    fitted: TermModel = model._model
    features = fitted.low_rank.features
    if features.projection is not None or features.degree > 2 or features.matrices:
        raise ValueError(
            "robustness_radius takes a plain classifier of degree 1 or 2, such as "
            "QuadraticClassifierCV, whose score is one quadratic in the row."
        )
    if fitted.moments is None:
        raise ValueError("This model does not hold its training columns' means. Fit it again.")
    return fitted
