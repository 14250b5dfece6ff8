"""One output's low-rank block about a reference row, in factors, so no d x d matrix is formed."""

from dataclasses import dataclass

import numpy as np

from quadlearn.linalg.arrays import Floats, Integers
from quadlearn.model.term_model import TermModel

_TILE_NUMBERS = 2**20
_MOST_PAIRS = 5 * 10**9


@dataclass(frozen=True)
class Expansion:
    """`f(reference + t) = level + slopes @ t + t'At`, with `A = loadings' diag(values) loadings`.

    Direction j adds `values[j] * (loadings[j] @ t + shifts[j])^2`. Degree 1 has no direction.
    """

    level: float
    slopes: Floats  # (d,)
    values: Floats  # (r,)
    loadings: Floats  # (r, d)
    shifts: Floats  # (r,)

    @classmethod
    def about(cls, model: TermModel, output: int, reference: Floats) -> "Expansion":
        """Of the model's intercept and low-rank block."""
        features, spectral, affine = (
            model.low_rank.features,
            model.low_rank.spectral,
            model.low_rank.affine,
        )
        own = spectral.slices[output]
        values, loadings = spectral.values[own], affine.loadings[own]
        shifts = affine.constants[own] + loadings @ (reference - affine.origin)
        level = float(model.intercept[output] + values @ shifts**features.degree)
        if features.degree == 1:
            return cls(level, values @ loadings, values[:0], loadings[:0], shifts[:0])
        if features.matrices:  # The score is <A, C> plus a constant.
            shifts = np.zeros_like(shifts)
        return cls(level, 2 * (values * shifts) @ loadings, values, loadings, shifts)

    @classmethod
    def zero(cls, width: int) -> "Expansion":
        return cls(0.0, np.zeros(width), np.empty(0), np.empty((0, width)), np.empty(0))

    def minus(self, other: "Expansion") -> "Expansion":
        return Expansion(
            self.level - other.level,
            self.slopes - other.slopes,
            np.r_[self.values, -other.values],
            np.r_[self.loadings, other.loadings],
            np.r_[self.shifts, other.shifts],
        )

    def in_units(self, units: Floats) -> "Expansion":
        """The same score as a function of `t / units`."""
        return Expansion(
            self.level, self.slopes * units, self.values, self.loadings * units, self.shifts
        )

    def times(self, steps: Floats) -> Floats:
        """`A t` for each row `t` of `steps`."""
        return (steps @ self.loadings.T * self.values) @ self.loadings

    def block(self, rows: Integers, columns: Integers) -> Floats:
        """Some rows and columns of `A`."""
        return (self.loadings[:, rows].T * self.values) @ self.loadings[:, columns]

    def shapley(self, steps: Floats) -> Floats:
        """The Shapley values `t_i (slopes + A t)_i` of the rows `reference + steps`.

        A term in one feature belongs to that feature, and a product is shared in halves.
        """
        return steps * (self.slopes + self.times(steps))

    def largest_pairs(self, n: int, groups: Integers) -> list[tuple[int, int, float]]:
        """The `(i, j, A_ij)` with the `n` largest `|A_ij| > 0`, for i < j in different groups.

        By Cauchy-Schwarz `|A_ij| <= size_i size_j`, so the search goes from the largest sizes down
        and skips whatever cannot beat the pairs that it holds.
        """
        sizes = np.sqrt(np.abs(self.values) @ self.loadings**2)
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        sizes = sizes[order]
        pairs, entries = np.empty((0, 2), np.intp), np.empty(0)
        start, seen = 0, 0
        while start < len(order):
            least = abs(entries[-1]) if len(entries) == n else 0.0
            n_rivals = int(np.count_nonzero(sizes * sizes[start] > least))
            if n_rivals <= start:
                break
            stop = min(start + max(1, _TILE_NUMBERS // (n_rivals - start)), n_rivals)
            rows, columns = order[start:stop], order[start:n_rivals]
            tile = np.triu(self.block(rows, columns), 1)
            tile[groups[rows, None] == groups[columns]] = 0
            i, j = np.nonzero(np.abs(tile) > least)
            pairs, entries = np.r_[pairs, np.c_[rows[i], columns[j]]], np.r_[entries, tile[i, j]]
            best = np.argsort(-np.abs(entries), kind="stable")[:n]
            pairs, entries, start, seen = pairs[best], entries[best], stop, seen + tile.size
            if seen > _MOST_PAIRS:
                raise ValueError(
                    f"Ranking this model's interactions would take over {_MOST_PAIRS:,} pairs, as "
                    "its weight is spread over very many features. Read its directions instead."
                )
        ordered = np.sort(pairs, axis=1).tolist()
        return [(i, j, entry) for (i, j), entry in zip(ordered, entries.tolist(), strict=True)]
