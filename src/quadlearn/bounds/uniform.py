"""The bounds that hold for every model at once, applied to a fitted one.

The fit may have used the rows. Its feature map, and the `reference` model, must not have.
"""

from dataclasses import replace
from typing import get_args

import numpy as np

from quadlearn.bounds.clipped_loss import clipped_loss_bound
from quadlearn.bounds.closed_form import Norm
from quadlearn.bounds.margin import margin_bound
from quadlearn.bounds.norm_ball import NormBalls
from quadlearn.bounds.pac_bayes import pac_bayes_bound
from quadlearn.bounds.result import RiskBound
from quadlearn.linalg.arrays import Array, Floats, Integers
from quadlearn.problem.coefficients import Spectral
from quadlearn.problem.features import Space
from quadlearn.problem.model import Model

_MONTE_CARLO_SHARE = 0.1
_MONTE_CARLO_COST = 2e11
_FEWEST_DRAWS, _MOST_DRAWS = 20, 400


def model_margin_bound(
    model: Model, X: Array, labels: Integers, delta: float, rng: np.random.Generator
) -> RiskBound:
    """Give the margin bound. `labels` are positions among the classes, or -1 for an unknown one."""
    balls, outputs = NormBalls(X, model.features, unit_rows=True), len(model.offset)
    margins = _margins(model.scores(X), labels) / balls.lengths
    norms = _norms(_with_offset(model, model.offset), model.features.space)
    complexities, share = _complexities(balls, outputs, delta, rng)
    return _smallest(
        {
            penalty: margin_bound(margins, norms[penalty], complexity, outputs=outputs, delta=share)
            for penalty, complexity in complexities.items()
        },
        complexities,
    )


def model_clipped_loss_bound(
    model: Model,
    reference: Model,
    X: Array,
    y: Floats,
    y_range: tuple[float, float],
    delta: float,
    rng: np.random.Generator,
) -> RiskBound:
    """Give the bound on clipped squared error. The class's fixed offset is that of `reference`."""
    predictions = model.scores(X)[:, 0]
    norms = _norms(_with_offset(model, model.offset - reference.offset), model.features.space)
    complexities, share = _complexities(NormBalls(X, model.features), 1, delta, rng)
    return _smallest(
        {
            name: clipped_loss_bound(predictions, y, y_range, norms[name], complexity, delta=share)
            for name, complexity in complexities.items()
        },
        complexities,
    )


def model_pac_bayes_bound(
    model: Model, reference: Model, X: Array, labels: Integers, delta: float
) -> RiskBound:
    """Give the PAC-Bayes bound of a two-class model, with a prior along `reference`."""
    space = model.features.space
    lengths = NormBalls(X, model.features, unit_rows=True).lengths
    margins = _margins(model.scores(X), labels) / lengths
    A, A0 = _with_offset(model, model.offset), _with_offset(reference, reference.offset)
    norm, prior_norm = _norms(A, space)["frobenius"], _norms(A0, space)["frobenius"]
    cosine = None
    if norm > 0 and prior_norm > 0:
        difference = A.scaled(1 / norm).joined(A0.scaled(-1 / prior_norm))
        cosine = max(1 - _norms(difference, space)["frobenius"] ** 2 / 2, -1.0)
    return pac_bayes_bound(margins, norm, _free_entries(space), prior_cosine=cosine, delta=delta)


def _margins(scores: Floats, labels: Integers) -> Floats:
    if scores.shape[1] == 1:
        margins = np.where(labels == 1, scores[:, 0], -scores[:, 0])
    else:
        is_own = labels[:, None] == np.arange(scores.shape[1])
        own = np.where(is_own, scores, 0).sum(axis=1)
        margins = own - np.where(is_own, -np.inf, scores).max(axis=1)
    # A class that the model does not know is an error of every model: a margin of zero.
    return np.where(labels < 0, 0.0, margins)


def _with_offset(model: Model, offset: Floats) -> Spectral:
    """Fold an offset into the corner of each matrix, which scales with the row."""
    if not offset.any():
        return model.spectral
    if model.features.homogeneous:
        raise ValueError("A homogeneous model has no constant coordinate to hold an offset.")
    space = model.features.space
    corner = np.zeros((1, space.dimension))
    corner[0, [-1] if space.split is None else [space.split - 1, -1]] = 1
    corner /= np.linalg.norm(corner)
    return model.spectral.joined(Spectral.stack([(np.array([b]), corner) for b in offset]))


def _norms(spectral: Spectral, space: Space) -> dict[Norm, float]:
    if space.linear:
        return {"frobenius": spectral.dense(space).norm()}
    canonical = spectral.canonical(space)
    return {"nuclear": canonical.norm(), "frobenius": float(np.linalg.norm(canonical.values))}


def _free_entries(space: Space) -> int:
    p = space.dimension
    if space.split is not None:
        return space.split * (p - space.split)
    return p if space.linear else p * (p + 1) // 2


def _complexities(
    balls: NormBalls, outputs: int, delta: float, rng: np.random.Generator
) -> tuple[dict[Norm, float], float]:
    """Bound each unit ball's complexity, and give the share of `delta` that is left for each.

    Both norms are paid for, so the fit's own penalty does not matter. The number of draws depends
    on sizes alone, so the shares are fixed before any row is read.
    """
    if balls.design.space.linear:
        return {"frobenius": balls.closed_form("frobenius", outputs).value}, delta
    limits = {penalty: balls.closed_form(penalty, outputs).value for penalty in get_args(Norm)}
    n_draws = min(int(_MONTE_CARLO_COST / (outputs * balls.draw_cost)), _MOST_DRAWS)
    if balls.design.wide or n_draws < _FEWEST_DRAWS:
        return limits, delta / 2
    eta = _MONTE_CARLO_SHARE * delta
    sampled = balls.monte_carlo("nuclear", n_draws, rng, outputs).upper_bound(eta)
    return limits | {"nuclear": min(limits["nuclear"], sampled)}, (delta - eta) / 2


def _smallest(bounds: dict[Norm, RiskBound], complexities: dict[Norm, float]) -> RiskBound:
    best = min(bounds, key=lambda penalty: bounds[penalty].value)
    chosen: dict[str, float | str] = {"penalty": best, "unit_complexity": complexities[best]}
    return replace(bounds[best], details={**chosen, **bounds[best].details})
