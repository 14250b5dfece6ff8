"""A curved model read by column, since one knot says little about its curve.

Sizes are standard deviations over independent columns, each of which falls on a knot or level as
often as the training rows did.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from quadlearn.columns.basis import Basis
from quadlearn.inspection.expansion import Expansion
from quadlearn.inspection.explainer import Explainer, largest
from quadlearn.inspection.records import Direction, Interaction, MainEffect
from quadlearn.linalg.arrays import Floats
from quadlearn.parameters import check_number


@dataclass(frozen=True)
class _Column:
    """Trends are read along `probes`: a numeric column's standardised value, or each level."""

    hats: slice
    shares: Floats  # (m,)
    names: tuple[str, ...]
    spreads: Floats  # One for each name.
    values: Floats | None  # (m,), standardised, with 0 for an empty cell

    def centred(self, rows: Floats) -> Floats:
        """This column's part of each row, less its mean."""
        own = rows[..., self.hats]
        return own - (own @ self.shares)[..., None]

    def trends(self, centred: Floats) -> Floats:
        """Each function's covariance with each standardised probe."""
        weighted = centred * self.shares
        if self.values is None:
            return weighted / self.spreads
        return (weighted @ self.values)[..., None]


class CurveExplainer(Explainer):
    """A numeric column goes by its name, and a text column by its most telling level."""

    @cached_property
    def _parts(self) -> list[_Column]:
        assert self.model.features.curves is not None
        basis = self.model.features.curves.basis
        return [self._column(basis, hats) for hats in basis.slices]

    def _column(self, basis: Basis, hats: slice) -> _Column:
        shares, knots = self.columns.mean[hats], basis.knots[hats]
        if np.isnan(knots[0]):
            spreads = np.sqrt((shares * (1 - shares)).clip(0))
            return _Column(hats, shares, self.names[hats], np.where(spreads > 0, spreads, 1), None)
        known = shares * ~np.isnan(knots)
        unit = np.nanmax(np.abs(knots)) or 1.0  # The squares of huge knots would overflow.
        steps = np.nan_to_num(knots / unit - np.nansum(knots / unit * known) / (known.sum() or 1))
        spread = np.sqrt(shares @ steps**2) or 1.0
        name = self._name(hats)
        return _Column(hats, shares, (name,), np.array([spread * unit]), steps / spread)

    def _name(self, hats: slice) -> str:
        """A date's parts share a group, and their last hats' names tell them apart."""
        shared = np.count_nonzero(self.groups == self.groups[hats.start]) > hats.stop - hats.start
        name = self.group_names[self.groups[hats.start]]
        return str(self.names[hats.stop - 1]).removesuffix("=(missing)") if shared else name

    def _about_mean(self, output: int) -> Expansion:
        return Expansion.about(self.model, output, self.columns.mean)

    def interactions(self, n: int, output: int | None = None) -> list[Interaction]:
        check_number("n", n, whole=True)
        found = [record for k in self.outputs(output) for _, _, record in self._surfaces(n, k)]
        return sorted(found, key=lambda record: -abs(record.effect))[:n]

    def _surfaces(self, n: int, output: int) -> list[tuple[int, int, Interaction]]:
        """The pairs of columns whose surfaces vary most, strongest first."""
        expansion, parts = self._about_mean(output), self._parts
        values, found = expansion.values, []
        roots = np.sqrt(np.abs(values))[:, None]
        loadings = [part.centred(expansion.loadings) * roots for part in parts]
        grams = np.array(
            [(own * part.shares) @ own.T for own, part in zip(loadings, parts, strict=True)]
        ).reshape(len(parts), len(values) ** 2)
        signs = np.sign(values)
        variances = np.triu(4 * (grams * np.outer(signs, signs).ravel()) @ grams.T, 1)
        # Where opposite signs cancel, rounding is left.
        variances[variances < 1e-14 * np.max(grams @ grams.T)] = 0
        for place in largest(variances.ravel(), n):
            i, j = divmod(place, len(parts))
            first, second = parts[i].trends(loadings[i]), parts[j].trends(loadings[j])
            rows, columns = (largest((each**2).sum(axis=0), 200) or [0] for each in (first, second))
            trends = 2 * (first[:, rows].T * signs) @ second[:, columns]
            a, b = divmod(_most_telling(trends.ravel()), len(columns))
            trend, a, b = trends[a, b], rows[a], columns[b]
            record = Interaction(
                parts[i].names[a],
                parts[j].names[b],
                float(np.copysign(np.sqrt(variances[i, j]), trend)),
                float(trend / parts[i].spreads[a] / parts[j].spreads[b]),
                output,
                self.labels[output],
            )
            found.append((i, j, record))
        return found

    def main_effects(self, n: int, output: int | None = None) -> list[MainEffect]:
        check_number("n", n, whole=True)
        found = [each for k in self.outputs(output) for each in self._curves(k)]
        return [found[j][1] for j in largest(np.array([size for size, _ in found]), n)]

    def _curves(self, output: int) -> list[tuple[float, MainEffect]]:
        """Each column's variance, and the parabola that is nearest to its curve."""
        expansion, found = self._about_mean(output), []
        for part in self._parts:
            curve = part.centred(expansion.slopes)
            curve = curve + expansion.values @ part.centred(expansion.loadings) ** 2
            curve -= curve @ part.shares
            trends = part.trends(curve)
            place = _most_telling(trends)
            slope, curvature = trends[place], 0.0
            if part.values is not None and np.count_nonzero(part.shares * part.values) > 2:
                weights = np.sqrt(part.shares) * (np.arange(len(curve)) < len(curve) - 1)
                powers = np.vander(part.values, 3) * weights[:, None]
                curvature, slope, _ = np.linalg.lstsq(powers, curve * weights)[0]
            record = MainEffect(
                part.names[place], float(slope), float(curvature), output, self.labels[output]
            )
            found.append((float(curve**2 @ part.shares), record))
        return found

    def heat_map(self, n_features: int, output: int) -> tuple[Floats, tuple[str, ...]]:
        """A pair's sign may belong to any of its levels, so only the sizes are shown."""
        surfaces = self._surfaces(len(self._parts) ** 2, output)
        shown = sorted(list(dict.fromkeys(j for each in surfaces for j in each[:2]))[:n_features])
        effects = np.zeros((len(self._parts),) * 2)
        for i, j, record in surfaces:
            effects[i, j] = effects[j, i] = abs(record.effect)
        np.fill_diagonal(effects, np.nan)
        names = (self._name(self._parts[j].hats) for j in shown)
        return effects[np.ix_(shown, shown)], tuple(names)

    def directions(self, n: int, output: int | None = None, n_loadings: int = 5) -> list[Direction]:
        check_number("n", n, whole=True)
        check_number("n_loadings", n_loadings, whole=True)
        found, parts = [], self._parts
        for k in self.outputs(output):
            expansion = self._about_mean(k)
            own = [part.centred(expansion.loadings) for part in parts]
            sizes = np.sqrt([each**2 @ part.shares for each, part in zip(own, parts, strict=True)])
            lengths = np.linalg.norm(sizes, axis=0)
            strengths = np.abs(expansion.values) * lengths**2
            for r in largest(strengths, n):
                names, loadings = [], []
                for j in largest(sizes[:, r], n_loadings):
                    trends = parts[j].trends(own[j][r])
                    names.append(parts[j].names[place := _most_telling(trends)])
                    loadings.append(np.copysign(sizes[j, r], trends[place]))
                unit = lengths[r] * np.sign(loadings[0])
                direction = Direction(
                    sign=int(np.sign(expansion.values[r])),
                    strength=float(strengths[r]),
                    center=round(float(-expansion.shifts[r] / unit), 12) + 0.0,
                    features=tuple(names),
                    loadings=tuple(float(loading / unit) for loading in loadings),
                    component=self.model.spectral.slices[k].start + r,
                    output=k,
                    label=self.labels[k],
                )
                found.append(direction)
        return sorted(found, key=lambda record: -record.strength)[:n]


def _most_telling(trends: Floats) -> int:
    """The place of the largest. Two levels mirror each other, and then the rising one is taken."""
    return int(np.argmax(np.abs(trends) + 1e-6 * trends))
