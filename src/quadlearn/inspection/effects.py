"""One output's score as an intercept, a curve for each column and a term for each interaction.

This is the functional ANOVA decomposition for independent columns. With `a_j` for what column j
adds to the low-rank block's directions, less its training mean, the surface of j and k is
`2 a_j' diag(values) a_k`. It averages 0 over either column at any value of the other, so all that
one column does alone is in its curve, which is its partial dependence. A GAM's own interactions are
products of centred functions, and so average 0 in the same way.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from itertools import combinations

import numpy as np

from quadlearn.inspection.expansion import Expansion
from quadlearn.inspection.grids import Grid
from quadlearn.linalg.arrays import Floats
from quadlearn.model.interactions import Interactions, contract, summed
from quadlearn.model.term_model import TermModel

# Pairs are screened on this many of the columns' principal parts, and at most this many of one's.
_SCREENED_PARTS, _MOST_PARTS = 2400, 12
# The training rows' means of an interaction basis are 0, up to this.
_ROUNDING = 1e-7


class Effects:
    """`means` are those of the features. `positions` below are one column's."""

    def __init__(self, model: TermModel, output: int, grids: Sequence[Grid], means: Floats) -> None:
        self.grids, self._means, self._slices = grids, means, model.schema.slices
        self.expansion = Expansion.about(model, output, means)
        self.curves = {term.columns[0]: term.coefficients[:, [output]] for term in model.curves}
        self.tables: dict[tuple[int, ...], Floats] = {}
        """The coefficients of each interaction, on the centred interaction bases."""
        if model.interactions is not None:
            self._centre(model.interactions, output)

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

    def surface(self, columns: Sequence[int], positions: Sequence[Floats]) -> Floats:
        """On the grid of two or three columns' positions."""
        scores: Floats = np.zeros(list(map(len, positions)))
        if len(columns) == 2:
            first, second = map(self.parts, columns, positions)
            scores += 2 * (first * self.expansion.values) @ second.T
        if (table := self.tables.get(tuple(sorted(columns)))) is not None:
            table = table.transpose(np.argsort(np.argsort(columns)))
            for j, own in zip(columns, positions, strict=True):
                table = np.tensordot(table, self._functions(j, own)[:, : len(table)], (0, 1))
            scores += table
        return scores

    def on_rows(self, rows: Floats, interactions: Sequence[tuple[int, ...]]) -> Floats:
        """Every curve and then these interactions at each row, of shape (terms, rows)."""
        parts = cache(lambda j: self.parts(j, rows[:, j]))
        functions = cache(lambda j: self._functions(j, rows[:, j]))
        values = np.zeros((len(self.grids) + len(interactions), len(rows)))
        values[: len(self.grids)] = [self.curve(j, own) for j, own in enumerate(rows.T)]
        for out, columns in zip(values[len(self.grids) :], interactions, strict=True):
            if len(columns) == 2:
                out += 2 * (parts(columns[0]) * parts(columns[1])) @ self.expansion.values
            if columns in self.tables:
                out += contract(self.tables[columns], list(map(functions, columns)))
        return values

    def pair_variances(self) -> Floats:
        """About each of the low-rank block's surfaces' variance for independent columns, (d, d)."""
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

    def _centre(self, interactions: Interactions, output: int) -> None:
        """About other means, a product leaves terms of fewer columns: `ab = (a - m)b + mb`."""
        bases = zip(interactions.bases, self._slices, strict=True)
        means = [self._means[own] @ basis for basis, own in bases]
        means = [own * (np.abs(own) > _ROUNDING) for own in means]
        self.bases = [basis - own for basis, own in zip(interactions.bases, means, strict=True)]
        for term in interactions.terms:
            moved = [axis for axis, j in enumerate(term.columns) if means[j].any()]
            for count in range(len(moved) + 1):
                for averaged in combinations(moved, count):
                    table = term.coefficients[..., output]
                    for axis in averaged[::-1]:
                        own = means[term.columns[axis]][: table.shape[axis]]
                        table = np.tensordot(table, own, (axis, 0))
                    if table.any() or not count:
                        self._add(tuple(np.delete(term.columns, averaged).tolist()), table)

    def _add(self, columns: tuple[int, ...], table: Floats) -> None:
        if len(columns) < 2:
            j = columns[0] if columns else 0
            values = self.bases[j][:, : len(table)] @ table if columns else table
            self.curves[j] = self.curves[j] + np.reshape(values, (-1, 1))
        else:
            self.tables[columns] = summed(self.tables.get(columns, 0 * table), table)

    def _functions(self, j: int, positions: Floats) -> Floats:
        return self.grids[j].column.lookup(positions, self.bases[j])

    def _uncentred(self, j: int, positions: Floats) -> Floats:
        own = self._steps(j, positions, self.expansion.slopes[:, None])[:, 0]
        own += self.parts(j, positions) ** 2 @ self.expansion.values
        if (table := self.curves.get(j)) is not None:
            own += self.grids[j].column.lookup(positions, table)[:, 0]
        return own

    def _steps(self, j: int, positions: Floats, weights: Floats) -> Floats:
        own = self._slices[j]
        return self.grids[j].column.project(positions, weights[own], self._means[own])
