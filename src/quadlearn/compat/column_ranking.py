"""What `top_features` and its like say of a GAM: they go by column, since one knot says little.

Sizes are standard deviations over independent columns, each of which falls on a knot or level as
often as the training rows did.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from quadlearn.columns.numeric import Spline
from quadlearn.compat.feature_ranking import FeatureRanking
from quadlearn.inspection.effects import Effects
from quadlearn.inspection.grids import Grid, grids_of
from quadlearn.inspection.outputs import outputs_of
from quadlearn.inspection.records import Direction, Interaction, MainEffect
from quadlearn.linalg.arrays import Floats, largest
from quadlearn.parameters import check_number

_COMMONEST_LEVELS = 1000


@dataclass(frozen=True)
class _Trends:
    """A function of a column is read along its standardised value, or along each of its levels."""

    positions: Floats
    shares: Floats
    names: tuple[str, ...]
    spreads: Floats  # One for each name.
    values: Floats | None  # Standardised, with 0 for a missing cell.

    def of(self, centred: Floats) -> Floats:
        """Each function's covariance with those, along the last axis."""
        weighted = centred * self.shares
        return (
            weighted / self.spreads if self.values is None else (weighted @ self.values)[..., None]
        )


@dataclass(frozen=True)
class ColumnRanking(FeatureRanking):
    """A numeric column goes by its name, and a text column by its most telling level."""

    importances: Callable[[], tuple[Floats, Floats] | None] = lambda: None
    """Gives the pairs (m, 2) and their importance (K, m), if the model holds them."""

    @cached_property
    def _grids(self) -> list[Grid]:
        return grids_of(self.model.schema, self.moments.mean)

    @cached_property
    def _effects(self) -> list[Effects]:
        outputs = outputs_of(self.model, None)
        return [Effects(self.model, k, self._grids, self.moments.mean) for k in outputs]

    @cached_property
    def _trends(self) -> list[_Trends]:
        found = []
        for j, own in enumerate(self.model.schema.slices):
            column, shares = self.model.schema.columns[j], self.moments.mean[own]
            if not isinstance(column, Spline):
                shown = np.sort(np.argsort(-shares, kind="stable")[:_COMMONEST_LEVELS])
                spreads = np.sqrt((shares * (1 - shares)).clip(0))[shown]
                names = tuple(self.names[own.start + level] for level in shown)
                spreads = np.where(spreads > 0, spreads, 1)
                found.append(_Trends(1.0 * shown, shares[shown], names, spreads, None))
                continue
            unit = np.abs(column.knots).max() or 1.0  # The squares of huge knots would overflow.
            steps = column.knots / unit
            usual = shares[: len(steps)]
            steps = np.pad(
                steps - steps @ usual / (usual.sum() or 1), (0, column.size - len(steps))
            )
            spread = np.sqrt(shares @ steps**2) or 1.0
            spreads, positions = np.array([spread * unit]), 1.0 * np.arange(column.size)
            found.append(_Trends(positions, shares, (self._title(j),), spreads, steps / spread))
        return found

    def _title(self, j: int) -> str:
        column, source = (
            (schema := self.model.schema).columns[j],
            schema.used[schema.columns[j].name],
        )
        return column.title if len(source.parts) > 1 else column.name

    def interactions(self, n: int, output: int | None = None) -> list[Interaction]:
        """In the order of `importances`."""
        check_number("n", n, whole=True)
        outputs = outputs_of(self.model, output)
        found = [(size, k, pair) for k in outputs for size, pair in self._pairs(k)]
        return [
            self._interaction(k, *pair) for _, k, pair in sorted(found, key=lambda x: -x[0])[:n]
        ]

    def _pairs(self, output: int) -> list[tuple[float, tuple[int, int]]]:
        """With their sizes, largest first."""
        if (known := self.importances()) is not None:
            pairs, sizes = known[0].tolist(), known[1][output]
            return [(sizes[t], tuple(pairs[t])) for t in largest(sizes, len(sizes))]
        sizes = np.sqrt(self._effects[output].pair_variances()).ravel()
        return [(sizes[t], divmod(t, len(self._grids))) for t in largest(sizes, len(sizes))]

    def _interaction(self, output: int, i: int, j: int) -> Interaction:
        first, second = self._trends[i], self._trends[j]
        surface = self._effects[output].surface((i, j), (first.positions, second.positions))
        trends = first.of(second.of(surface).T).T
        a, b = divmod(_most_telling(trends.ravel()), trends.shape[1])
        return Interaction(
            first.names[a],
            second.names[b],
            float(np.copysign(np.sqrt(first.shares @ surface**2 @ second.shares), trends[a, b])),
            float(trends[a, b] / first.spreads[a] / second.spreads[b]),
            output,
            self.model.labels[output],
        )

    def main_effects(self, n: int, output: int | None = None) -> list[MainEffect]:
        check_number("n", n, whole=True)
        outputs, columns = outputs_of(self.model, output), range(len(self._grids))
        found = [self._main_effect(k, j) for k in outputs for j in columns]
        return [found[t][1] for t in largest(np.array([size for size, _ in found]), n)]

    def _main_effect(self, output: int, j: int) -> tuple[float, MainEffect]:
        """The curve's variance, and the parabola that is nearest to it."""
        own = self._trends[j]
        curve = self._effects[output].curve(j, own.positions)
        place = _most_telling(trends := own.of(curve))
        slope, curvature = trends[place], 0.0
        if own.values is not None and np.count_nonzero(own.shares * own.values) > 2:
            weights = np.sqrt(own.shares) * (np.arange(len(curve)) < len(curve) - 1)
            powers = np.vander(own.values, 3) * weights[:, None]
            curvature, slope, _ = np.linalg.lstsq(powers, curve * weights)[0]
        label = self.model.labels[output]
        record = MainEffect(own.names[place], float(slope), float(curvature), output, label)
        return float(curve**2 @ own.shares), record

    def heat_map(self, n_features: int, output: int) -> tuple[Floats, tuple[str, ...]]:
        """A pair's sign may belong to any of its levels, so only the sizes are shown."""
        ranked = dict.fromkeys(j for _, pair in self._pairs(output) for j in pair)
        shown = sorted(list(ranked)[:n_features])
        effects = np.full((len(shown),) * 2, np.nan)
        for a, b in zip(*np.triu_indices(len(shown), 1), strict=True):
            effects[a, b] = effects[b, a] = abs(
                self._interaction(output, shown[a], shown[b]).effect
            )
        return effects, tuple(map(self._title, shown))

    def directions(self, n: int, output: int | None = None, n_loadings: int = 5) -> list[Direction]:
        check_number("n", n, whole=True)
        check_number("n_loadings", n_loadings, whole=True)
        found, columns = [], self._trends
        for k in outputs_of(self.model, output):
            effects, expansion = self._effects[k], self._effects[k].expansion
            parts = [effects.parts(j, own.positions).T for j, own in enumerate(columns)]
            sizes = np.sqrt(
                [each**2 @ own.shares for each, own in zip(parts, columns, strict=True)]
            )
            lengths = np.linalg.norm(sizes, axis=0)
            for r in largest(np.abs(expansion.values) * lengths**2, n):
                names, loadings = [], []
                for j in largest(sizes[:, r], n_loadings):
                    place = _most_telling(trends := columns[j].of(parts[j][r]))
                    names.append(columns[j].names[place])
                    loadings.append(np.copysign(sizes[j, r], trends[place]))
                found.append(self._direction(expansion, k, r, lengths[r], names, loadings))
        return [found[j] for j in largest(np.array([each.strength for each in found]), n)]


def _most_telling(trends: Floats) -> int:
    """The place of the largest. Two levels mirror each other, and then the rising one is taken."""
    return int(np.argmax(np.abs(trends) + 1e-6 * trends))
