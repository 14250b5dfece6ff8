"""One output's score as an intercept, a curve for each column and a surface for each pair.

This is the functional ANOVA decomposition for independent columns. With `a_j` for what column j
adds to the low-rank block's directions, less its training mean, the surface of j and k is
`2 a_j' diag(values) a_k`. It averages 0 over either column at any value of the other, so all that
one column does alone is in its curve, which is its partial dependence.
"""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from quadlearn.inspection.expansion import Expansion
from quadlearn.inspection.grids import Grid
from quadlearn.linalg.arrays import Floats, Integers
from quadlearn.model.term_model import TermModel

# Pairs are screened on this many of the columns' principal parts, and at most this many of one's.
_SCREENED_PARTS, _MOST_PARTS = 2400, 12


class Effects:
    """`means` are those of the features. `positions` below are one column's."""

    def __init__(self, model: TermModel, output: int, grids: Sequence[Grid], means: Floats) -> None:
        self.grids, self._means, self._slices = grids, means, model.schema.slices
        self.expansion = Expansion.about(model, output, means)
        self._tables = {term.columns: term.coefficients[..., [output]] for term in model.terms}

    @cached_property
    def centres(self) -> Floats:
        """What each curve is lowered by, so that its mean is 0."""
        curves = (self._uncentred(j, grid.positions) for j, grid in enumerate(self.grids))
        pairs = zip(curves, self.grids, strict=True)
        return np.array([np.average(curve, weights=grid.shares) for curve, grid in pairs])

    @property
    def intercept(self) -> float:
        return self.expansion.level + float(self.centres.sum())

    def parts(self, j: int, positions: Floats) -> Floats:
        """`a_j`, of shape (points, directions)."""
        return self._steps(j, positions, self.expansion.loadings.T)

    def curve(self, j: int, positions: Floats) -> Floats:
        return np.asarray(self._uncentred(j, positions) - self.centres[j])

    def surface(self, j: int, first: Floats, k: int, second: Floats) -> Floats:
        """On the grid of two columns' positions."""
        return 2 * (self.parts(j, first) * self.expansion.values) @ self.parts(k, second).T

    def on_rows(self, rows: Floats, pairs: Integers) -> Floats:
        """Every curve and then these surfaces at each row, of shape (terms, rows)."""
        parts = cache(lambda j: self.parts(j, rows[:, j]))
        curves = [self.curve(j, positions) for j, positions in enumerate(rows.T)]
        surfaces = [2 * (parts(j) * parts(k)) @ self.expansion.values for j, k in pairs.tolist()]
        return np.array(curves + surfaces)

    def pair_variances(self) -> Floats:
        """About each surface's variance if the columns were independent, of shape (d, d)."""
        d, values = len(self.grids), self.expansion.values
        width = min(max(_SCREENED_PARTS // d, 1), _MOST_PARTS, max(len(values), 1))
        roots, factors = np.sqrt(np.abs(values)), np.zeros((d, width, len(values)))
        for j, grid in enumerate(self.grids if len(values) else ()):
            own = self.parts(j, grid.positions) * roots * np.sqrt(grid.shares)[:, None]
            _, sizes, axes = np.linalg.svd(np.nan_to_num(own), full_matrices=False)
            factors[j, : len(sizes)] = (sizes[:, None] * axes)[:width]
        flat = factors.reshape(d * width, len(values))
        squares = ((flat * np.sign(values)) @ flat.T) ** 2
        variances = squares.reshape(d, width, d, width).sum(axis=(1, 3))
        # Where opposite signs cancel, rounding is left.
        return np.asarray(np.triu(variances, 1) * (variances > 1e-24 * (flat**2).sum() ** 2))

    def _uncentred(self, j: int, positions: Floats) -> Floats:
        own = self._steps(j, positions, self.expansion.slopes[:, None])[:, 0]
        own += self.parts(j, positions) ** 2 @ self.expansion.values
        if (table := self._tables.get((j,))) is not None:
            own += self.grids[j].column.lookup(positions, table)[:, 0]
        return own

    def _steps(self, j: int, positions: Floats, weights: Floats) -> Floats:
        own = self._slices[j]
        return self.grids[j].column.project(positions, weights[own], self._means[own])
