"""One output's score as an intercept, a curve for each column and a surface for each pair.

With `a_j` for what column j adds to the directions, less its training mean, the surface of j and k
is `2 a_j' diag(values) a_k`. It averages 0 over either column at any value of the other, so all
that one column does alone is in its curve, which is its partial dependence.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import issparse

from quadlearn.inspection.columns import Column
from quadlearn.inspection.expansion import Expansion
from quadlearn.linalg.arrays import Array, Floats
from quadlearn.model.model import Model

# Pairs are screened on this many of the columns' principal parts, and at most this many of one's.
_SCREENED_PARTS, _MOST_PARTS = 2400, 12


class OutputTerms:
    """`features` below are one column's, dense or sparse, with a row for each point."""

    def __init__(self, model: Model, output: int, columns: Sequence[Column], means: Floats) -> None:
        self.columns, self.means = columns, means
        self.expansion = Expansion.about(model, output, means)
        self._bends = None if model.level_bends is None else model.level_bends[output]

    @cached_property
    def centres(self) -> Floats:
        """What each curve is lowered by, so that its mean is 0."""
        pairs = enumerate(self.columns)
        return np.array(
            [c.shares @ self._uncentred(j, c.probes) / c.shares.sum() for j, c in pairs]
        )

    @property
    def intercept(self) -> float:
        return self.expansion.level + float(self.centres.sum())

    def parts(self, j: int, features: Array) -> Floats:
        """`a_j`, of shape (points, directions)."""
        return self._steps(j, features, self.expansion.loadings.T)

    def curve(self, j: int, features: Array) -> Floats:
        return np.asarray(self._uncentred(j, features) - self.centres[j])

    def surface(self, first: Floats, second: Floats) -> Floats:
        """On the grid of two columns' `parts`."""
        return 2 * (first * self.expansion.values) @ second.T

    def on_rows(self, first: Floats, second: Floats) -> Floats:
        """The surface at each row, from two columns' `parts` of the same rows."""
        return np.asarray(2 * (first * second) @ self.expansion.values)

    def pair_variances(self) -> Floats:
        """About each surface's variance if the columns were independent, of shape (d, d)."""
        d, values = len(self.columns), self.expansion.values
        width = min(max(_SCREENED_PARTS // d, 1), _MOST_PARTS, max(len(values), 1))
        roots, factors = np.sqrt(np.abs(values)), np.zeros((d, width, len(values)))
        for j, column in enumerate(self.columns if len(values) else ()):
            own = self.parts(j, column.probes) * roots * np.sqrt(column.shares)[:, None]
            _, sizes, axes = np.linalg.svd(np.nan_to_num(own), full_matrices=False)
            factors[j, : len(sizes)] = (sizes[:, None] * axes)[:width]
        flat = factors.reshape(d * width, len(values))
        variances = (
            (((flat * np.sign(values)) @ flat.T) ** 2).reshape(d, width, d, width).sum(axis=(1, 3))
        )
        # Where opposite signs cancel, rounding is left.
        return np.asarray(np.triu(variances, 1) * (variances > 1e-24 * (flat**2).sum() ** 2))

    def _uncentred(self, j: int, features: Array) -> Floats:
        own = (
            self._steps(j, features, self.expansion.slopes)
            + self.parts(j, features) ** 2 @ self.expansion.values
        )
        if self._bends is not None and (bends := self._bends[self.columns[j].features]).any():
            own += (features - features * features) @ bends
        return own

    def _steps(self, j: int, features: Array, weights: Floats) -> Floats:
        own = self.columns[j].features
        if issparse(features):
            return np.asarray(features @ weights[own] - self.means[own] @ weights[own])
        return np.asarray((features - self.means[own]) @ weights[own])
