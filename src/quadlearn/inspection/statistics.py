"""What a model's terms do to its training rows, and how sure a GAM's posterior is of them.

These are summaries only, so that no training row is saved with a model.
"""

from dataclasses import dataclass, replace
from math import comb

import numpy as np

from quadlearn.inspection.effects import Effects
from quadlearn.inspection.grids import Grid, grids_of, quantile_grids
from quadlearn.linalg.arrays import Floats, Integers, largest
from quadlearn.model.term_model import TermModel
from quadlearn.optim.fitting.background import BackgroundSample
from quadlearn.optim.fitting.posterior import Posterior

MOST_PAIRS = 100
"""Of a low-rank block's pairs, only this many are measured."""

_SUPPORTED_SHARE = 0.9
# A stable term's Bayes factor is over this, times the number of terms that it was picked from.
_STABLE_FACTOR = 5.0
_NORMAL_95 = 1.96


@dataclass(frozen=True, eq=False)
class TermStatistics:
    """Terms are the curves, the `pairs` and the `triples`. NaN is what no posterior tells."""

    means: Floats  # (D,), of the features
    grids: Floats  # (linear columns, points)
    shares: Floats
    pairs: Integers  # (pairs, 2)
    importance: Floats  # (K, terms)
    support: Floats
    stability: Floats
    chance: Floats
    """The Bayes factor that a stable term needs, over the term's own."""
    bands: Floats  # (K, all the grids' positions)
    triples: Integers | None = None
    freedom: Floats | None = None  # (K, terms)
    differences: Floats | None = None
    """Like `bands`: the standard error of a difference from the commonest knot or level."""
    n_rows: int | None = None

    @property
    def interactions(self) -> list[tuple[int, ...]]:
        triples = [] if self.triples is None else self.triples.tolist()
        return list(map(tuple, self.pairs.tolist() + triples))

    @property
    def n_columns(self) -> int:
        return int(self.importance.shape[1] - len(self.interactions))


def measure(model: TermModel, sample: BackgroundSample) -> TermStatistics:
    schema, rows, weights = model.schema, sample.rows, sample.weights / sample.weights.sum()
    known = model.background
    means = schema.feature_means(rows, weights) if known is None else known.mean
    points, shares = quantile_grids(rows[:, schema.is_linear], weights)
    grids, outputs = grids_of(schema, means, points, shares), range(len(model.intercept))
    with np.errstate(all="ignore"):
        effects = [Effects(model, k, grids, means) for k in outputs]
        variances = sum(own.pair_variances() for own in effects)
        found = largest(np.nan_to_num(variances).ravel(), max(MOST_PAIRS // len(outputs), 20))
        listed = dict.fromkeys([*(divmod(t, len(grids)) for t in found), *effects[0].tables])
        places = sorted(listed, key=len)
        sizes = [_sizes(own.on_rows(rows, places), weights) for own in effects]
    importance, support = np.array(sizes).transpose(1, 0, 2)
    pairs, triples = ([each for each in places if len(each) == order] for order in (2, 3))
    unknown, n_positions = importance * np.nan, sum(len(grid.shares) for grid in grids)
    statistics = TermStatistics(
        means,
        points,
        shares,
        np.array(pairs, np.intp).reshape(-1, 2),
        importance,
        support * sample.n_rows,
        stability=unknown,
        chance=unknown,
        bands=np.full((len(outputs), n_positions), np.nan),
        triples=np.array(triples, np.intp) if triples else None,
        n_rows=sample.n_rows,
    )
    posterior = sample.posterior and sample.posterior()
    return _with_posterior(statistics, posterior, model, grids) if posterior else statistics


def _sizes(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each term's mean absolute value, and the least share of rows with most of its variance."""
    values -= (values @ weights)[:, None]
    importance, support = np.nan_to_num(np.abs(values) @ weights), []
    for own in values:
        squares = (own / (np.abs(own).max() + 1e-300)) ** 2
        order = np.argsort(-squares)
        held = np.cumsum((squares * weights)[order])
        count = np.searchsorted(held, _SUPPORTED_SHARE * held[-1]) + 1
        support.append(weights[order[:count]].sum() * (held[-1] > 0))
    return importance, np.array(support)


def _with_posterior(
    statistics: TermStatistics, posterior: Posterior, model: TermModel, grids: list[Grid]
) -> TermStatistics:
    d, n_outputs = len(grids), len(model.intercept)
    places = [(j,) for j in range(d)] + statistics.interactions
    unknown = np.full((3, n_outputs), np.nan)
    found = np.array([posterior.terms.get(columns, unknown) for columns in places])
    freedom, stability, log_factors = found.transpose(1, 2, 0)
    rivals = np.array([comb(d, len(columns)) if len(columns) > 1 else 1 for columns in places])
    at = np.concatenate(
        [
            own.start + grid.positions.astype(np.intp)
            for own, grid in zip(model.schema.slices, grids, strict=True)
        ]
    )
    return replace(
        statistics,
        stability=stability,
        chance=_STABLE_FACTOR * n_outputs * rivals * np.exp(-log_factors.clip(-100, 100)),
        bands=_NORMAL_95 * posterior.errors[at].T,
        freedom=freedom,
        differences=posterior.differences[at].T,
    )
