"""How a model's scores were spread over its training rows, to notice when that changes."""

from dataclasses import dataclass

import numpy as np

from quadlearn.linalg.arrays import Floats
from quadlearn.model.links import Link, inverse_link

_LEAST_SHARE = 1e-4


@dataclass(frozen=True, eq=False)
class ScoreBins:
    """Tenths of the rows, or fewer bins where scores are tied. Offsets play no part."""

    edges: Floats  # (K, 9)
    shares: Floats  # (K, 10)
    means: Floats
    """Of the prediction, or of each class's chance."""

    @classmethod
    def of(cls, link: Link, scores: Floats, weights: Floats) -> "ScoreBins":
        edges = np.quantile(
            scores, np.arange(1, 10) / 10, axis=0, weights=weights, method="inverted_cdf"
        ).T
        # Rounding must not move tied scores across an edge.
        edges = edges + 1e-9 * np.abs(scores).max()
        means = np.average(inverse_link(link, scores), axis=0, weights=weights)
        return cls(edges, _shares(edges, scores, weights), means)

    def index(self, scores: Floats, weights: Floats) -> list[float]:
        """Each output's `stability_index`, for the scores (n, K) of other rows."""
        return list(map(stability_index, _shares(self.edges, scores, weights), self.shares))


def stability_index(now: Floats, before: Floats) -> float:
    now, before = now.clip(_LEAST_SHARE), before.clip(_LEAST_SHARE)
    return float((now - before) @ np.log(now / before))


def _shares(edges: Floats, scores: Floats, weights: Floats) -> Floats:
    counts = [
        np.bincount(own.searchsorted(each), weights, 10)
        for own, each in zip(edges, scores.T, strict=True)
    ]
    return np.asarray(np.array(counts) / weights.sum())
