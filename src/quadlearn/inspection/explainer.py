"""A model read in standardised units, under the names of its features."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from quadlearn.inspection.expansion import Expansion
from quadlearn.inspection.records import (
    Contributions,
    Direction,
    Interaction,
    MainEffect,
)
from quadlearn.linalg.arrays import Floats, Integers, is_sparse, row_slices
from quadlearn.linalg.machine import memory_limit
from quadlearn.model.model import Model
from quadlearn.optim.design.moments import ColumnMoments
from quadlearn.parameters import check_number

# The result, and what a caller makes of it.
_COPIES = 5
_BLOCK_NUMBERS = 2**20


@dataclass(frozen=True)
class Explainer:
    """Features of one group are the indicators of one column, so at most one of them is 1."""

    model: Model
    columns: ColumnMoments
    names: tuple[str, ...]
    labels: tuple[Any, ...]  # One for each output.
    groups: Integers  # (d,), ascending from 0
    group_names: tuple[str, ...]

    def outputs(self, output: int | None) -> range:
        count = len(self.labels)
        if output is None:
            return range(count)
        if not isinstance(output, Integral) or not 0 <= output < count:
            raise ValueError(
                f"output must be None or an integer from 0 to {count - 1}; got {output!r}."
            )
        return range(output, output + 1)

    def standardised(self, output: int) -> Expansion:
        expansion = Expansion.about(self.model, output, self.columns.mean)
        return expansion.in_units(self.columns.spread)

    def interactions(self, n: int, output: int | None = None) -> list[Interaction]:
        check_number("n", n, whole=True)
        names, spread = self.names, self.columns.spread.tolist()
        found = [
            Interaction(names[i], names[j], 2 * a, 2 * a / spread[i] / spread[j], k, self.labels[k])
            for k in self.outputs(output)
            for i, j, a in self.standardised(k).largest_pairs(n, self.groups)
        ]
        return sorted(found, key=lambda record: -abs(record.effect))[:n]

    def heat_map(self, n_features: int, output: int) -> tuple[Floats, tuple[str, ...]]:
        """The effects among the features that interact most, with curvatures on the diagonal."""
        expansion, curvatures = self.standardised(output), self.own_terms(output)[1]
        pairs = expansion.largest_pairs(n_features**2, self.groups)
        ranked = [i for pair in pairs for i in pair[:2]] + largest(np.abs(curvatures), n_features)
        shown = np.array(sorted(list(dict.fromkeys(ranked))[:n_features]), np.intp)
        effects, groups = 2 * expansion.block(shown, shown), self.groups[shown]
        effects[groups[:, None] == groups] = np.nan
        np.fill_diagonal(effects, curvatures[shown])
        return effects, tuple(self.names[i] for i in shown)

    def main_effects(self, n: int, output: int | None = None) -> list[MainEffect]:
        check_number("n", n, whole=True)
        found = []
        for k in self.outputs(output):
            slopes, curvatures = self.own_terms(k)
            sizes = np.abs(slopes) + np.abs(curvatures)
            found += [
                MainEffect(self.names[i], float(slopes[i]), float(curvatures[i]), k, self.labels[k])
                for i in largest(sizes, n)
            ]
        return sorted(found, key=lambda record: -abs(record.slope) - abs(record.curvature))[:n]

    def own_terms(self, output: int) -> tuple[Floats, Floats]:
        """Each feature's slope and curvature. Products within a column of indicators are linear."""
        expansion, mean, spread = self.standardised(output), self.columns.mean, self.columns.spread
        curvatures = expansion.values @ expansion.loadings**2
        # A column of zeros and ones has the variance m (1 - m).
        inside = (mean > 0) & (mean < 1) & (spread > 0)
        share = np.where(inside, mean, 0.5)
        binary = inside & np.isclose(spread, np.sqrt(share * (1 - share)), rtol=1e-9, atol=0)
        per_unit = binary / np.where(binary, spread, 1)
        starts = np.flatnonzero(np.diff(self.groups, prepend=-1))
        at_mean = np.add.reduceat(expansion.loadings * (mean * per_unit), starts, axis=1)
        within = expansion.values @ (expansion.loadings * at_mean[:, self.groups])
        slopes = expansion.slopes + curvatures * per_unit - 2 * within * binary
        # A column's levels sum to 1, so only their differences count. Make their mean effect 0.
        is_whole = np.isclose(np.add.reduceat(mean * binary, starts), 1, rtol=1e-9, atol=0)
        mean_effects = is_whole * np.add.reduceat(slopes * per_unit * mean, starts)
        slopes -= mean_effects[self.groups] * spread * binary
        return slopes, np.where(binary, 0.0, curvatures)

    def directions(self, n: int, output: int | None = None, n_loadings: int = 5) -> list[Direction]:
        check_number("n", n, whole=True)
        check_number("n_loadings", n_loadings, whole=True)
        found = []
        for k in self.outputs(output):
            expansion = self.standardised(k)
            lengths = np.linalg.norm(expansion.loadings, axis=1)
            strengths = np.abs(expansion.values) * lengths**2
            for j in largest(strengths, n):
                loadings = expansion.loadings[j]
                main = largest(np.abs(loadings), n_loadings)
                unit = lengths[j] * np.sign(loadings[main[0]])
                direction = Direction(
                    sign=int(np.sign(expansion.values[j])),
                    strength=float(strengths[j]),
                    center=float(-expansion.shifts[j] / unit),
                    features=tuple(self.names[i] for i in main),
                    loadings=tuple((loadings[main] / unit).tolist()),
                    component=self.model.spectral.slices[k].start + j,
                    output=k,
                    label=self.labels[k],
                )
                found.append(direction)
        return sorted(found, key=lambda record: -record.strength)[:n]

    def contributions(
        self, X: Any, output: int | None = None, background: Any = None
    ) -> Contributions:
        allowed = self.outputs(output)
        check_room(X.shape[0], len(self.group_names))
        values, baselines = np.empty((X.shape[0], len(self.group_names))), np.empty(X.shape[0])
        outputs = np.full(X.shape[0], allowed[0])
        if len(allowed) > 1:
            outputs = self.model.scores(X).argmax(axis=1)
        stored, bends = self.model.background, self.model.level_bends
        reference = self.columns.mean if stored is None else stored.mean
        if background is not None:
            reference = (
                sum(rows.sum(axis=0) for _, rows in self._blocks(background)) / background.shape[0]
            )
        starts = np.flatnonzero(np.diff(self.groups, prepend=-1))
        for k in np.unique(outputs).tolist():
            expansion, own = Expansion.about(self.model, k, reference), np.flatnonzero(outputs == k)
            # Averaging over background rows of covariance S takes (A S)_ii from feature i.
            scatter = np.zeros(len(self.names))
            if background is None and stored is not None:
                scatter = stored.scatter[k]

            def shapley(rows: Floats, k: int = k, about: Expansion = expansion) -> Floats:
                own = 0 if bends is None else self.model.level_squares(rows) * bends[k]
                return about.shapley(rows - reference) + own

            for _, rows in () if background is None else self._blocks(background):
                scatter += shapley(rows).sum(axis=0) / background.shape[0]
            for some, rows in self._blocks(X[own]):
                # In a quadratic, the value of a group that plays as one is the sum of its members'.
                values[own[some]] = np.add.reduceat(shapley(rows) - scatter, starts, axis=1)
            baselines[own] = expansion.level + scatter.sum()
        return Contributions(values, baselines, outputs, self.group_names)

    def _blocks(self, X: Any) -> Iterator[tuple[slice, Floats]]:
        """The rows as dense features, a few at a time."""
        for some in row_slices(X.shape[0], _BLOCK_NUMBERS // len(self.names)):
            curves = self.model.features.curves
            rows = X[some] if curves is None else curves.basis.matrix(X[some])
            yield some, np.asarray(rows.toarray() if is_sparse(rows) else rows, np.float64)


def check_room(n_rows: int, n_columns: int) -> None:
    if (needed := _COPIES * 8 * n_rows * n_columns) > memory_limit():
        raise ValueError(
            f"Explaining {n_rows:,} rows of {n_columns:,} features needs about "
            f"{needed / 1e9:,.0f} GB. Pass fewer rows at a time."
        )


def largest(sizes: Floats, n: int) -> list[int]:
    """The places of the `n` largest positive sizes, largest first."""
    places: list[int] = np.argsort(-sizes, kind="stable")[
        : min(n, np.count_nonzero(sizes))
    ].tolist()
    return places
