"""What `top_features` and its like say of a plain model, in standardised units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from quadlearn.compat.by_feature import feature_terms
from quadlearn.inspection.expansion import Expansion
from quadlearn.inspection.outputs import outputs_of
from quadlearn.inspection.records import Direction, Interaction, MainEffect
from quadlearn.linalg.arrays import Floats, Integers, largest
from quadlearn.model.moments import ColumnMoments
from quadlearn.model.term_model import TermModel
from quadlearn.parameters import check_number


@dataclass(frozen=True)
class FeatureRanking:
    model: TermModel
    moments: ColumnMoments
    names: tuple[str, ...]

    @cached_property
    def groups(self) -> Integers:
        """Each feature's column. At most one of a column's indicators is 1."""
        if (schema := self.model.schema).basis is None:
            return np.arange(len(self.names))
        return np.repeat(np.arange(schema.n_columns), [each.n_features for each in schema.columns])

    def standardised(self, output: int) -> Expansion:
        expansion = Expansion.about(self.model, output, self.moments.mean)
        slopes = expansion.slopes + feature_terms(self.model)[0][:, output]
        return replace(expansion, slopes=slopes).in_units(self.moments.spread)

    def interactions(self, n: int, output: int | None = None) -> list[Interaction]:
        check_number("n", n, whole=True)
        names, spread = self.names, self.moments.spread.tolist()
        found = [
            Interaction(
                names[i], names[j], 2 * a, 2 * a / spread[i] / spread[j], k, self.model.labels[k]
            )
            for k in outputs_of(self.model, output)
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
        for k in outputs_of(self.model, output):
            slopes, curvatures = self.own_terms(k)
            sizes = np.abs(slopes) + np.abs(curvatures)
            found += [
                MainEffect(
                    self.names[i], float(slopes[i]), float(curvatures[i]), k, self.model.labels[k]
                )
                for i in largest(sizes, n)
            ]
        return sorted(found, key=lambda record: -abs(record.slope) - abs(record.curvature))[:n]

    def own_terms(self, output: int) -> tuple[Floats, Floats]:
        """Each feature's slope and curvature. Products within a column of indicators are linear."""
        expansion, mean, spread = self.standardised(output), self.moments.mean, self.moments.spread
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
        for k in outputs_of(self.model, output):
            expansion = self.standardised(k)
            lengths = np.linalg.norm(expansion.loadings, axis=1)
            strengths = np.abs(expansion.values) * lengths**2
            for j in largest(strengths, n):
                loadings = expansion.loadings[j]
                main = largest(np.abs(loadings), n_loadings)
                names = [self.names[i] for i in main]
                found.append(self._direction(expansion, k, j, lengths[j], names, loadings[main]))
        return [found[j] for j in largest(np.array([each.strength for each in found]), n)]

    def _direction(
        self,
        expansion: Expansion,
        k: int,
        j: int,
        length: float,
        names: Sequence[str],
        loadings: Any,
    ) -> Direction:
        unit = length * np.sign(loadings[0])
        return Direction(
            sign=int(np.sign(expansion.values[j])),
            strength=float(abs(expansion.values[j]) * length**2),
            center=round(float(-expansion.shifts[j] / unit), 12) + 0.0,
            features=tuple(names),
            loadings=tuple(float(loading / unit) for loading in loadings),
            component=self.model.low_rank.spectral.slices[k].start + j,
            output=k,
            label=self.model.labels[k],
        )
