"""What a model's terms do to its training rows, and how far the folds agree on them.

These are summaries only, so that no training row is saved with a model.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtrc, stdtrit

from quadlearn.inspection.effects import Effects
from quadlearn.inspection.grids import grids_of, quantile_grids
from quadlearn.linalg.arrays import Floats, Integers, largest
from quadlearn.model.term_model import TermModel
from quadlearn.optim.fitting.background import BackgroundSample

MOST_PAIRS = 100
_SUPPORTED_SHARE = 0.9
# How often noise may pass for a stable curve, and for a stable surface among all the pairs.
_CURVE_LEVEL, _PAIRS_LEVEL = 0.02, 0.02


@dataclass(frozen=True, eq=False)
class TermStatistics:
    """Terms are the columns' curves, then the `pairs`. Without folds, `chance` is NaN."""

    means: Floats  # (D,), of the features
    grids: Floats  # (linear columns, points)
    shares: Floats
    pairs: Integers  # (pairs, 2)
    importance: Floats  # (K, terms)
    support: Floats
    stability: Floats
    chance: Floats
    """That noise alone would make the folds agree as well, over the level that it must be under."""
    bands: Floats  # (K, all the grids' positions)

    @property
    def n_columns(self) -> int:
        return int(self.importance.shape[1] - len(self.pairs))


def measure(model: TermModel, sample: BackgroundSample) -> TermStatistics:
    schema, rows, weights = model.schema, sample.rows, sample.weights / sample.weights.sum()
    means = (
        schema.feature_means(rows, weights) if model.background is None else model.background.mean
    )
    points, shares = quantile_grids(rows[:, schema.is_linear], weights)
    grids, outputs = grids_of(schema, means, points, shares), range(len(model.intercept))
    models = [model, *(replace(fold, schema=schema) for fold in sample.folds())]
    with np.errstate(all="ignore"):
        effects = [[Effects(each, k, grids, means) for each in models] for k in outputs]
        variances = sum(own[0].pair_variances() for own in effects)
        found = largest(np.nan_to_num(variances).ravel(), max(MOST_PAIRS // len(outputs), 20))
        pairs = np.column_stack(np.divmod(np.array(found, np.intp), len(grids)))
        parts = [_of_output(own, rows, weights, pairs) for own in effects]
    statistics = TermStatistics(
        means, points, shares, pairs, *map(np.array, zip(*parts, strict=True))
    )
    return replace(statistics, support=statistics.support * sample.n_rows)


def _of_output(
    models: list[Effects], rows: Floats, weights: Floats, pairs: Integers
) -> tuple[Floats, ...]:
    columns = models[0].grids
    values = np.array([effects.on_rows(rows, pairs) for effects in models])
    values -= (values @ weights)[..., None]
    importance = np.nan_to_num(np.abs(values[0]) @ weights)
    values /= np.abs(values).max(axis=(0, 2), keepdims=True) + 1e-300
    support = np.array([_support(own**2, weights) for own in values[0]])
    if len(models) == 1:
        unknown = np.full(len(importance), np.nan)
        return (
            importance,
            support,
            unknown,
            unknown,
            np.full(sum(len(c.shares) for c in columns), np.nan),
        )
    stability, chance = _agreement(values[1:] * np.sqrt(weights))
    n_pairs = max(len(columns) * (len(columns) - 1) // 2, 1)
    chance /= np.r_[
        np.full(len(columns), _CURVE_LEVEL), np.full(len(pairs), _PAIRS_LEVEL / n_pairs)
    ]
    curves = [
        np.concatenate([each.curve(j, c.positions) for j, c in enumerate(columns)])
        for each in models[1:]
    ]
    count = len(curves)
    bands = stdtrit(count - 1, 0.975) * np.std(curves, axis=0, ddof=1) / np.sqrt(count)
    return importance, support, stability, chance, bands


def _support(squares: Floats, weights: Floats) -> float:
    """The least share of the rows that holds nine tenths of a term's variance."""
    order = np.argsort(-squares, kind="stable")
    held = np.cumsum((squares * weights)[order])
    return float(
        weights[order][: np.searchsorted(held, _SUPPORTED_SHARE * held[-1]) + 1].sum()
        * (held[-1] > 0)
    )


def _agreement(values: Floats) -> tuple[Floats, Floats]:
    """An analysis of variance of each term's values (folds, terms, rows).

    It gives the share of the folds' mean that is not noise, and the F test's p-value. The test's
    freedom is the number of directions in which the folds differ, which errs low.
    """
    count, mean = len(values), values.mean(axis=0)
    deviations = (values - mean).transpose(1, 0, 2)
    grams = deviations @ deviations.mT
    noise, signal = np.trace(grams, axis1=1, axis2=2), (mean**2).sum(axis=1)
    ratio = np.nan_to_num(signal * count * (count - 1) / noise)
    freedom = np.nan_to_num(noise**2 / (grams**2).sum(axis=(1, 2)), nan=1.0).clip(1, count)
    return (1 - 1 / ratio).clip(0), fdtrc(freedom, (count - 1) * freedom, ratio)
