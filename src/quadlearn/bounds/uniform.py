"""The bounds that hold for every model at once, applied to a fitted one.

The fit may have used the rows. Its feature map, and the `reference` model, must not have.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from quadlearn.bounds.clipped_loss import clipped_loss_bound
from quadlearn.bounds.coordinates import Coordinates, fold_intercept
from quadlearn.bounds.margin import margin_bound
from quadlearn.bounds.norm_ball import NormBalls
from quadlearn.bounds.one_form import as_one_form
from quadlearn.bounds.pac_bayes import pac_bayes_bound
from quadlearn.bounds.result import RiskBound
from quadlearn.linalg.arrays import Array, Floats, Integers
from quadlearn.model.features import FeatureMap, Space
from quadlearn.model.term_model import TermModel
from quadlearn.optim.design.rotated_basis import RotatedBasis

_MONTE_CARLO_SHARE = 0.1
_MONTE_CARLO_COST = 3e11
_FEWEST_DRAWS, _MOST_DRAWS = 20, 400


@dataclass(frozen=True)
class Refit:
    """Two models that were fitted on the same `features`."""

    model: TermModel
    reference: TermModel
    features: FeatureMap | RotatedBasis


def model_margin_bound(
    fit: Refit,
    X: Array,
    labels: Integers,
    delta: float,
    rng: np.random.Generator,
) -> RiskBound:
    """Give the margin bound. `labels` are positions among the classes, or -1 for an unknown one."""
    margins, outputs = _margins(fit.model.scores(X), labels), len(fit.model.intercept)

    def bound(balls: NormBalls, norm: float, complexity: float, share: float) -> RiskBound:
        return margin_bound(margins / balls.lengths, norm, complexity, outputs=outputs, delta=share)

    return _best_ball(bound, _coordinates(fit, X), delta, rng, unit_rows=True)


def model_clipped_loss_bound(
    fit: Refit,
    X: Array,
    y: Floats,
    y_range: tuple[float, float],
    delta: float,
    rng: np.random.Generator,
) -> RiskBound:
    """Give the bound on clipped squared error. The fixed intercept is that of `reference`."""
    predictions = fit.model.scores(X)[:, 0]

    def bound(balls: NormBalls, norm: float, complexity: float, share: float) -> RiskBound:
        return clipped_loss_bound(predictions, y, y_range, norm, complexity, delta=share)

    own = _coordinates(fit, X, fixed_intercept=fit.reference.intercept)
    return _best_ball(bound, own, delta, rng, unit_rows=False)


def model_pac_bayes_bound(fit: Refit, X: Array, labels: Integers, delta: float) -> RiskBound:
    """Give the PAC-Bayes bound of a two-class model, with a prior along `reference`."""
    margins, own = _margins(fit.model.scores(X), labels), _coordinates(fit, X)

    def bound(view: Coordinates) -> RiskBound:
        A, A0 = view.model, view.reference
        norm, prior_norm = view.norms(A)["frobenius"], view.norms(A0)["frobenius"]
        cosine = None
        if norm > 0 and prior_norm > 0:
            difference = A.scaled(1 / norm).joined(A0.scaled(-1 / prior_norm))
            cosine = max(1 - view.norms(difference)["frobenius"] ** 2 / 2, -1.0)
        lengths = NormBalls(view.X, view.features, unit_rows=True).lengths
        entries = _free_entries(view.features.space)
        found = pac_bayes_bound(
            margins / lengths, norm, entries, prior_cosine=cosine, delta=delta / own.count
        )
        return _labelled(found, view)

    return min(map(bound, own.alternatives()), key=lambda found: found.value)


def _coordinates(fit: Refit, X: Array, fixed_intercept: Floats | float = 0) -> Coordinates:
    forms = []
    for model in (fit.model, fit.reference):
        features, spectral = as_one_form(model, fit.features)
        forms.append(fold_intercept(spectral, model.intercept - fixed_intercept, features))
    return Coordinates(X, features, forms[0], forms[1])


def _margins(scores: Floats, labels: Integers) -> Floats:
    if scores.shape[1] == 1:
        margins = np.where(labels == 1, scores[:, 0], -scores[:, 0])
    else:
        is_own = labels[:, None] == np.arange(scores.shape[1])
        own = np.where(is_own, scores, 0).sum(axis=1)
        margins = own - np.where(is_own, -np.inf, scores).max(axis=1)
    # A class that the model does not know is an error of every model: a margin of zero.
    return np.where(labels < 0, 0.0, margins)


def _free_entries(space: Space) -> int:
    p = space.dimension
    if space.split is not None:
        return space.split * (p - space.split)
    return p if space.linear else p * (p + 1) // 2


def _best_ball(
    bound: Callable[[NormBalls, float, float, float], RiskBound],
    own: Coordinates,
    delta: float,
    rng: np.random.Generator,
    *,
    unit_rows: bool,
) -> RiskBound:
    """Try each norm in each system of coordinates, with equal shares of `delta`.

    Both norms are paid for, so the fit's own penalty does not matter. The number of draws depends
    on sizes alone, so every share is fixed before any row is read.
    """
    candidates, outputs = [], own.model.n_outputs
    for view in own.alternatives():
        balls, norms = NormBalls(view.X, view.features, unit_rows), view.norms(view.model)
        limits = {penalty: balls.closed_form(penalty, outputs).value for penalty in norms}
        n_draws = min(int(_MONTE_CARLO_COST / (own.count * outputs * balls.draw_cost)), _MOST_DRAWS)
        share = delta / own.count
        if "nuclear" in norms and not balls.design.wide and n_draws >= _FEWEST_DRAWS:
            eta = _MONTE_CARLO_SHARE * share
            sampled = balls.monte_carlo("nuclear", n_draws, rng, outputs).upper_bound(eta)
            limits["nuclear"], share = min(limits["nuclear"], sampled), share - eta
        for penalty, norm in norms.items():
            found = bound(balls, norm, limits[penalty], share / len(norms))
            candidates.append(
                _labelled(found, view, penalty=penalty, unit_complexity=limits[penalty])
            )
    return min(candidates, key=lambda found: found.value)


def _labelled(bound: RiskBound, view: Coordinates, **details: float | str) -> RiskBound:
    if view.floor is not None:
        details["coordinate_floor"] = view.floor
    return replace(bound, details={**details, **bound.details})
