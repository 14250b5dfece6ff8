"""How rows differ from a model's training rows, which needs no outcomes."""

from typing import Any

import numpy as np

from quadlearn.estimators.inputs import check_weights
from quadlearn.estimators.terms import scale_of
from quadlearn.inspection.bins import Bins
from quadlearn.inspection.scale import Scale
from quadlearn.inspection.shapley import dense, shapley_values
from quadlearn.io.batches import NO_EXPOSURE
from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.streams import stream
from quadlearn.model.links import inverse_link
from quadlearn.model.score_bins import ScoreBins, stability_index
from quadlearn.validation.records import ColumnDrift, Drift
from quadlearn.validation.scores import chosen_positive, tweedie_loss

MOST_ROWS = 50_000
_EXPLAINED_NUMBERS = 50_000_000


def drift(
    model: Any,
    X: Any,
    *,
    sample_weight: Any = None,
    exposure: Any = None,
    offset: Any = None,
    positive: Any = None,
    background: Any = None,
) -> Drift:
    """How each column, and the score, has changed since the model was fitted.

    The population stability index is `sum (p - q) log(p / q)` over about ten bins of the training
    rows, where `p` and `q` are a bin's shares now and then, and at least 0.0001.

    Parameters
    ----------
    model : fitted estimator of this library
    X : data frame or array
        Of over 50,000 rows, a random 50,000 are used.
    sample_weight, exposure, offset : array, optional
        Give those that the fit had, since the training rows were counted by them.
    positive : label, optional
        The class whose score and chance are followed: by default `validate`'s, or else the last.
    background : data frame or array, optional
        Rows to compare with, in place of the training rows.

    Returns
    -------
    Drift
        A list of records of `column`, `psi` and `shift`, largest first, with the score's own change
        as attributes.

    Examples
    --------
    >>> import numpy as np
    >>> from quadlearn import QuadraticGAMRegressor
    >>> X = np.random.default_rng(0).normal(size=(2000, 2))
    >>> found = drift(QuadraticGAMRegressor().fit(X, X.sum(axis=1)), X + [0, 1])
    >>> found[0].column, round(found[0].shift, 1), found.score_psi > 0.25
    ('x1', 1.0, True)
    """
    scale_of(model, None, background)  # It refuses what has no terms.
    rows, classes = model._local_rows(X), model._model.classes
    if positive is not None and classes is None:
        raise ValueError("positive names a class, and this model has none.")
    weights, offsets = check_weights(sample_weight, rows.shape[0]), None
    if not weights.any():
        raise ValueError("sample_weight is all zero: at least one weight must be positive.")
    if tweedie_loss(model._settings) is not None:
        offsets = model._offsets(X, rows.shape[0], exposure, offset)
    drawn = np.sort(stream("drift").permutation(np.flatnonzero(weights))[:MOST_ROWS])
    place = None if classes is None else chosen_positive(model, positive, classes)
    weights = fitted_weights(model, weights, offsets)[drawn]
    return measure_drift(model, dense(rows[drawn]), weights, place, background)


def fitted_weights(model: Any, weights: Floats, offsets: Any) -> Floats:
    """Under a log link, training rows were counted by their offsets too."""
    loss = tweedie_loss(model._settings)
    return (
        weights
        if loss is None or offsets is None
        else weights * loss.offset_weights(offsets.clip(-100, 100)) * (offsets > NO_EXPOSURE / 2)
    )


def measure_drift(
    model: Any, rows: Floats, weights: Floats, place: int | None, background: Any = None
) -> Drift:
    """`rows` are positions, and `place` is that of a class."""
    scale: Scale = scale_of(model, place, background)
    fitted, known = scale.reader.model, scale.reader.model.score_bins
    if background is not None:
        background = dense(model._local_rows(background)[:MOST_ROWS])
        known = ScoreBins.of(fitted.link, fitted.scores(background), np.ones(len(background)))
    by_column: dict[str, float] = {}
    for grid, positions in zip(scale.reader.grids, rows.T, strict=True):
        bins, name = Bins.of(grid), grid.column.name
        by_column[name] = max(
            by_column.get(name, 0), stability_index(bins.shares_of(positions, weights), bins.shares)
        )
    some = slice(None, None, len(rows) * fitted.schema.n_features // _EXPLAINED_NUMBERS + 1)
    parts = shapley_values(fitted, rows[some], scale.output, background).values
    shifts = scale.sign * np.average(parts, axis=0, weights=weights[some])
    found = Drift(
        sorted(
            map(ColumnDrift, by_column, by_column.values(), shifts.tolist()),
            key=lambda each: -each.psi,
        )
    )
    scores = fitted.scores(rows)
    found.score_psi = np.nan if known is None else known.index(scores, weights)[scale.output]
    found.score_shift = float(shifts.sum())
    found.mean_before = np.nan if known is None else float(known.means[scale.place])
    found.mean_after = float(
        np.average(inverse_link(fitted.link, scores)[:, scale.place], weights=weights)
    )
    found.label = scale.classes and scale.classes[scale.place]
    return found
