"""A model's terms under the table's names and in its units."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np

from quadlearn.inspection.effects import Effects
from quadlearn.inspection.grids import Grid, as_numbers, grids_of
from quadlearn.inspection.outputs import one_output
from quadlearn.inspection.shapley import check_room
from quadlearn.inspection.statistics import TermStatistics
from quadlearn.inspection.term_records import Curve, Surface, Term, Terms
from quadlearn.io.table import locate
from quadlearn.io.text import listed, quoted
from quadlearn.linalg.arrays import Floats
from quadlearn.model.term_model import TermModel

_SURFACE_POINTS = 250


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

    def place(self, column: Any) -> int:
        """By its title, or by its position among the columns that are used. A date is its trend."""
        titles = [own.title for own in self.model.schema.columns]
        names = [own.name for own in self.model.schema.columns]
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
        places = [(j,) for j in range(len(self.grids))] + statistics.pairs.tolist()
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
            )
            found.append(term)
        return found

    def curve(self, column: Any, output: int | None = None, values: Any = None) -> Curve:
        j, k = self.place(column), one_output(self.model, output)
        own, start = self.grids[j], sum(len(each.shares) for each in self.grids[:j])
        scores = self.outputs[k].curve(j, own.positions)
        curve = self._record(own, k, scores, self.statistics.bands[k, start : start + len(scores)])
        if values is None:
            return curve
        if np.ndim(values) != 1:
            raise ValueError("values must be a list of the column's numbers, dates or levels.")
        if own.values.dtype == object:
            levels = own.values.tolist()
            if absent := [quoted(value) for value in values if str(value) not in levels]:
                raise ValueError(f"{quoted(curve.column)} has no level {listed(absent)}.")
            places = [levels.index(str(value)) for value in values]
            parts = ("values", "scores", "lower", "upper", "shares")
            return replace(curve, **{name: getattr(curve, name)[places] for name in parts})
        values = np.asarray(values, own.values.dtype)
        scores = self.outputs[k].curve(j, own.positions_at(values))
        reach = np.interp(as_numbers(values), as_numbers(curve.values), curve.upper - curve.scores)
        unknown = np.full(len(values), np.nan)
        return replace(
            curve,
            values=values,
            scores=scores,
            lower=scores - reach,
            upper=scores + reach,
            shares=unknown,
        )

    def _record(self, own: Grid, k: int, scores: Floats, bands: Floats) -> Curve:
        count = len(own.values)
        return Curve(
            column=own.column.title,
            values=own.values,
            scores=scores[:count],
            lower=(scores - bands)[:count],
            upper=(scores + bands)[:count],
            shares=own.shares[:count],
            missing=float(scores[-1]) if own.has_missing else None,
            missing_share=float(own.shares[-1]) if own.has_missing else 0.0,
            output=k,
            label=self.labels[k],
        )

    def surface(self, first: Any, second: Any, output: int | None = None) -> Surface:
        k, places = one_output(self.model, output), (self.place(first), self.place(second))
        if places[0] == places[1]:
            raise ValueError("A surface is of two columns. One column's term is its curve.")
        first, second = grids = [self.grids[j] for j in places]
        a, b = (
            np.sort(np.argsort(-own.shares[: len(own.values)], kind="stable")[:_SURFACE_POINTS])
            for own in grids
        )
        scores = self.outputs[k].surface(
            places[0], first.positions[a], places[1], second.positions[b]
        )
        return Surface(
            first.column.title,
            second.column.title,
            first.values[a],
            second.values[b],
            scores,
            first.shares[a],
            second.shares[b],
            k,
            self.labels[k],
        )

    def terms(self, rows: Floats, output: int | None = None) -> Terms:
        own, columns = self.outputs[one_output(self.model, output)], self.model.schema.columns
        pairs = list(combinations(range(len(columns)), 2)) if len(own.expansion.values) else []
        check_room(len(rows), len(columns) + len(pairs))
        places = [(j,) for j in range(len(columns))] + pairs
        titles = tuple(tuple(columns[j].title for j in each) for each in places)
        return Terms(own.on_rows(rows, np.array(pairs, np.intp)).T, own.intercept, titles)

    def direction(self, component: int) -> list[Curve]:
        """The columns' parts of one direction, largest first. They have no bands."""
        spectral = self.model.low_rank.spectral
        if self.model.low_rank.features.degree != 2 or not len(spectral.values):
            raise ValueError("This model has no directions.")
        if not isinstance(component, Integral) or not 0 <= component < len(spectral.values):
            raise ValueError(
                f"component must be from 0 to {len(spectral.values) - 1}; got {component!r}."
            )
        k = int(spectral.outputs[component])
        r, found = component - spectral.slices[k].start, []
        for j, own in enumerate(self.grids):
            scores = self.outputs[k].parts(j, own.positions)[:, r]
            found.append(
                (float(own.shares @ scores**2), self._record(own, k, scores, scores * np.nan))
            )
        return [curve for size, curve in sorted(found, key=lambda pair: -pair[0]) if size > 0]
