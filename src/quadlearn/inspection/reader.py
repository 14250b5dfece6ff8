"""A model's terms under the table's names and in its units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np

from quadlearn.inspection.effects import Effects
from quadlearn.inspection.grids import Grid, grids_of
from quadlearn.inspection.outputs import one_output
from quadlearn.inspection.shapley import check_room
from quadlearn.inspection.statistics import TermStatistics
from quadlearn.inspection.term_records import Curve, Surface, Term, Terms
from quadlearn.io.table import locate
from quadlearn.io.text import listed, quoted
from quadlearn.linalg.arrays import Floats
from quadlearn.model.term_model import TermModel

# The most levels on a surface's axis, and the most numbers or levels on a triple's.
_SURFACE_LEVELS, _TRIPLE_POINTS = 250, 30


@dataclass(frozen=True, eq=False)
class TermReader:
    model: TermModel
    statistics: TermStatistics

    @property
    def labels(self) -> tuple[Any, ...]:
        return self.model.labels

    @cached_property
    def grids(self) -> list[Grid]:
        own = self.statistics
        return grids_of(self.model.schema, own.means, own.grids, own.shares)

    @cached_property
    def outputs(self) -> list[Effects]:
        means = self.statistics.means
        return [Effects(self.model, k, self.grids, means) for k in range(len(self.labels))]

    @cached_property
    def titles(self) -> list[str]:
        return [column.title for column in self.model.schema.columns]

    def place(self, column: Any) -> int:
        """By its title, or by its position among the columns that are used. A date is its trend."""
        titles, names = self.titles, [own.name for own in self.model.schema.columns]
        if isinstance(column, Integral):
            firsts = [names.index(name) for name in dict.fromkeys(names)]
            found = firsts[column] if 0 <= int(column) < len(firsts) else None
        else:
            found = locate(titles, [str(column)])[0]
            found = names.index(column) if found is None and column in names else found
        if found is None:
            raise ValueError(
                f"{column!r} is not a column that the model uses. "
                f"Those are {listed(map(quoted, titles), 20)}."
            )
        return found

    def importances(self, output: int | None = None) -> list[Term]:
        """Of all outputs, an importance is their mean, and the rest is of the strongest one."""
        statistics, chosen = (
            self.statistics,
            range(len(self.labels)) if output is None else [one_output(self.model, output)],
        )
        sizes = statistics.importance[chosen]
        places: list[tuple[int, ...]] = [(j,) for j in range(len(self.grids))]
        places += statistics.interactions
        found = []
        for t in np.argsort(-sizes.mean(axis=0), kind="stable"):
            k, own = chosen[int(sizes[:, t].argmax())], [self.grids[j].column for j in places[t]]
            measured = not np.isnan(statistics.chance[k, t])
            term = Term(
                columns=tuple(column.name for column in own),
                importance=float(sizes[:, t].mean()),
                support=round(float(statistics.support[k, t])),
                stability=float(statistics.stability[k, t]) if measured else None,
                stable=bool(statistics.chance[k, t] < 1) if measured else None,
                titles=tuple(column.title for column in own),
                output=k,
                label=self.labels[k],
                edf=float(statistics.freedom[k, t])
                if measured and statistics.freedom is not None
                else None,
            )
            found += [term] * (places[t] not in self.model.dropped_curves)
        return found

    def rest(self, shown: Sequence[Term], output: int | None = None) -> tuple[int, float]:
        """How many terms are not among those shown, and their share of the measured importance."""
        whole = sum(term.importance for term in self.importances(output))
        count = len({*self.model.term_places(), *self.statistics.interactions}) - len(shown)
        return count, max(0.0, 1 - sum(term.importance for term in shown) / whole) if whole else 0.0

    def curve(self, column: Any, output: int | None = None, values: Any = None) -> Curve:
        j, k = self.place(column), one_output(self.model, output)
        own, start = self.grids[j], sum(len(each.shares) for each in self.grids[:j])
        scores = self.outputs[k].curve(j, own.positions)
        span, differences = (k, slice(start, start + len(scores))), self.statistics.differences
        errors = None if differences is None else differences[span]
        curve = self._record(own, k, scores, self.statistics.bands[span], errors)
        if errors is not None:
            base = self.statistics.means[self.model.schema.slices[j]].argmax()
            every = [*own.values, *own.special, None]
            found = [each for each, at in zip(every, own.positions, strict=False) if at == base]
            curve = replace(curve, base=found[0] if found else None)
        if values is None:
            return curve
        if np.ndim(values) != 1:
            raise ValueError("values must be a list of the column's numbers, dates or levels.")
        if own.values.dtype == object:
            levels = own.values.tolist()
            if absent := [quoted(value) for value in values if str(value) not in levels]:
                raise ValueError(f"{quoted(curve.column)} has no level {listed(absent)}.")
            return curve.at([levels.index(str(value)) for value in values])
        values = np.asarray(values, own.values.dtype)
        scores = self.outputs[k].curve(j, positions := own.positions_at(values))
        reach = np.interp(positions, own.positions, self.statistics.bands[span])
        unknown = np.full(len(values), np.nan)
        return replace(
            curve,
            values=values,
            scores=scores,
            lower=scores - reach,
            upper=scores + reach,
            shares=unknown,
            errors=None,
            kind="line",
        )

    def _record(
        self, own: Grid, k: int, scores: Floats, bands: Floats, errors: Floats | None = None
    ) -> Curve:
        whole = Curve(
            column=own.column.title,
            values=own.positions,
            scores=scores,
            lower=scores - bands,
            upper=scores + bands,
            shares=own.shares,
            missing=None,
            missing_share=0.0,
            output=k,
            label=self.labels[k],
            errors=errors,
        )
        count = len(own.values)
        special = replace(whole.at(slice(count, count + len(own.special))), values=own.special)
        return replace(
            whole.at(slice(count)),
            values=own.values,
            missing=float(scores[-1]) if own.has_missing else None,
            missing_share=float(own.shares[-1]) if own.has_missing else 0.0,
            kind=own.kind,
            special=special if len(own.special) else None,
        )

    def surface(
        self, columns: Sequence[Any], output: int | None = None, *, every_cell: bool = False
    ) -> Surface:
        """With `every_cell`, a number's special and missing cells follow its other values."""
        k, places = one_output(self.model, output), list(map(self.place, columns))
        if len(set(places)) < len(places):
            raise ValueError(
                "A surface is of two columns, or three. One column's term is its curve."
            )
        fields, positions = dict[str, Any](), []
        for name, j in zip(("first", "second", "third"), places, strict=False):
            grid = self.grids[j]
            shown, shares = _shown_points(grid, len(places))
            values = grid.values[shown]
            if every_cell and len(others := np.arange(len(grid.values), len(grid.positions))):
                every = [*values, *grid.special, "(missing)"][: len(values) + len(others)]
                values, shown = np.array(every, object), np.append(shown, others)
                shares = np.append(shares, grid.shares[others])
            fields |= {
                name: grid.column.title,
                f"{name}_values": values,
                f"{name}_shares": shares,
            }
            positions.append(grid.positions[shown])
        return Surface(
            **fields,
            scores=self.outputs[k].surface(places, positions),
            output=k,
            label=self.labels[k],
        )

    def terms(self, rows: Floats, output: int | None = None) -> Terms:
        own, columns = self.outputs[one_output(self.model, output)], self.model.schema.columns
        pairs = combinations(range(len(columns)), 2) if len(own.expansion.values) else ()
        interactions = sorted(dict.fromkeys([*pairs, *own.tables]), key=len)
        check_room(len(rows), len(columns) + len(interactions))
        places = [(j,) for j in range(len(columns))] + interactions
        kept = [t for t, each in enumerate(places) if each not in self.model.dropped_curves]
        titles = tuple(tuple(self.titles[j] for j in places[t]) for t in kept)
        return Terms(own.on_rows(rows, interactions)[kept].T, own.intercept, titles)

    def direction(self, component: int) -> list[Curve]:
        """The columns' parts of one direction, largest first. They have no bands."""
        spectral = (model := self.model.quadratic).low_rank.spectral
        if model.low_rank.features.degree != 2 or not len(spectral.values):
            raise ValueError("This model has no directions.")
        if not isinstance(component, Integral) or not 0 <= component < len(spectral.values):
            raise ValueError(
                f"component must be from 0 to {len(spectral.values) - 1}; got {component!r}."
            )
        k = int(spectral.outputs[component])
        r, found = component - spectral.slices[k].start, []
        effects = Effects(model, k, self.grids, self.statistics.means)
        for j, own in enumerate(self.grids):
            scores = effects.parts(j, own.positions)[:, r]
            found.append(
                (float(own.shares @ scores**2), self._record(own, k, scores, scores * np.nan))
            )
        return [curve for size, curve in sorted(found, key=lambda pair: -pair[0]) if size > 0]


def _shown_points(grid: Grid, order: int) -> tuple[Any, Floats]:
    """The places of the values that a surface shows, and the share of the rows near each."""
    shares, count = grid.shares[: len(grid.values)], len(grid.values)
    if grid.values.dtype == object:
        most = _SURFACE_LEVELS if order == 2 else _TRIPLE_POINTS
        shown = np.sort(np.argsort(-shares, kind="stable")[:most])
        return shown, shares[shown]
    spaced = np.linspace(0, count - 1, count if order == 2 else min(count, _TRIPLE_POINTS)).round()
    nearest = np.searchsorted(spaced[:-1] / 2 + spaced[1:] / 2, np.arange(count))
    return spaced.astype(np.intp), 1.0 * np.bincount(nearest, shares)
