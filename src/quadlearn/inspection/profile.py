"""What a model's terms do to its training rows, and how far the folds agree on them.

A profile holds summaries only, so that no training row is saved with a model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.sparse import csc_array
from scipy.special import fdtrc, stdtrit

from quadlearn.inspection.columns import Column, Naming, columns_of, grids_of
from quadlearn.inspection.explainer import largest
from quadlearn.inspection.terms import OutputTerms
from quadlearn.linalg.arrays import Array, Floats, Integers
from quadlearn.model.model import Model
from quadlearn.optim.fitting.background import Evidence

MOST_PAIRS = 100
_SUPPORTED_SHARE = 0.9
# How often noise may pass for a stable curve, and for a stable surface among all the pairs.
_CURVE_LEVEL, _PAIRS_LEVEL = 0.02, 0.02


@dataclass(frozen=True, eq=False)
class Profile:
    """Terms are the columns' curves, then the `pairs`. Without folds, `chance` is NaN."""

    means: Floats  # (D,), of the features
    grids: Floats  # (D, points), for a plain model
    shares: Floats
    pairs: Integers  # (pairs, 2)
    importance: Floats  # (K, terms)
    support: Floats
    stability: Floats
    chance: Floats
    """That noise alone would make the folds agree as well, over the level that it must be under."""
    bands: Floats  # (K, all the columns' probes)


def features_of(model: Model, rows: Array) -> Array:
    """Encoded rows in a form whose columns are quick to take."""
    curves = model.features.curves
    return rows if curves is None else csc_array(curves.basis.matrix(rows))


def measure(model: Model, namings: Sequence[Naming], evidence: Evidence) -> Profile:
    weights, X = evidence.weights / evidence.weights.sum(), features_of(model, evidence.rows)
    means = weights @ X if model.background is None else model.background.mean
    grids, shares = (np.empty((0, 0)),) * 2 if model.features.curves else grids_of(X, weights)
    columns, outputs = columns_of(model, namings, means, grids, shares), range(len(model.offset))
    with np.errstate(all="ignore"):
        variances = sum(OutputTerms(model, k, columns, means).pair_variances() for k in outputs)
        found = largest(np.nan_to_num(variances).ravel(), max(MOST_PAIRS // len(outputs), 20))
        pairs = np.column_stack(np.divmod(np.array(found, np.intp), len(columns)))
        parts = [
            _of_output(
                [OutputTerms(each, k, columns, means) for each in (model, *evidence.folds())],
                X,
                weights,
                pairs,
            )
            for k in outputs
        ]
    profile = Profile(means, grids, shares, pairs, *map(np.array, zip(*parts, strict=True)))
    return replace(profile, support=profile.support * evidence.n_rows)


def _of_output(
    models: list[OutputTerms], X: Array, weights: Floats, pairs: Integers
) -> tuple[Floats, ...]:
    columns: Sequence[Column] = models[0].columns
    values = np.array([term_values(terms, X, pairs) for terms in models])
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
        np.concatenate([each.curve(j, c.probes) for j, c in enumerate(columns)])
        for each in models[1:]
    ]
    count = len(curves)
    bands = stdtrit(count - 1, 0.975) * np.std(curves, axis=0, ddof=1) / np.sqrt(count)
    return importance, support, stability, chance, bands


def term_values(terms: OutputTerms, X: Array, pairs: Integers) -> Floats:
    """Of shape (terms, rows)."""

    @cache
    def parts(j: int) -> Floats:
        return terms.parts(j, X[:, terms.columns[j].features])

    curves = [terms.curve(j, X[:, column.features]) for j, column in enumerate(terms.columns)]
    return np.array([*curves, *(terms.on_rows(parts(j), parts(k)) for j, k in pairs.tolist())])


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
