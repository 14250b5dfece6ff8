"""A model's terms under the table's names and in its units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np

from quadlearn.inspection.columns import Column, Naming, columns_of
from quadlearn.inspection.explainer import check_room
from quadlearn.inspection.profile import Profile, features_of, term_values
from quadlearn.inspection.term_records import Curve, Surface, Term, Terms
from quadlearn.inspection.terms import OutputTerms
from quadlearn.io.table import locate
from quadlearn.io.text import listed, quoted
from quadlearn.linalg.arrays import Floats
from quadlearn.model.model import Model

_SURFACE_POINTS = 250


@dataclass(frozen=True, eq=False)
class TermReader:
    model: Model
    namings: Sequence[Naming]
    profile: Profile
    labels: tuple[Any, ...]

    @cached_property
    def columns(self) -> list[Column]:
        return columns_of(
            self.model, self.namings, self.profile.means, self.profile.grids, self.profile.shares
        )

    @cached_property
    def outputs(self) -> list[OutputTerms]:
        return [
            OutputTerms(self.model, k, self.columns, self.profile.means)
            for k in range(len(self.labels))
        ]

    def output(self, output: int | None) -> int:
        """Checked. With many classes, one must be named."""
        if output is None and len(self.labels) == 1:
            return 0
        if not isinstance(output, Integral) or not 0 <= output < len(self.labels):
            raise ValueError(
                f"output must be an integer from 0 to {len(self.labels) - 1}, which with over two "
                f"classes is a place in classes_; got {output!r}."
            )
        return int(output)

    def place(self, column: Any) -> int:
        """By its title, or by its position among the columns that are used. A date is its trend."""
        titles = [naming.title for naming in self.namings]
        names = [naming.name for naming in self.namings]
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
        profile, chosen = (
            self.profile,
            range(len(self.labels)) if output is None else [self.output(output)],
        )
        sizes = profile.importance[chosen]
        places = [(j,) for j in range(len(self.namings))] + profile.pairs.tolist()
        found = []
        for t in np.argsort(-sizes.mean(axis=0), kind="stable"):
            k, own = chosen[int(sizes[:, t].argmax())], [self.namings[j] for j in places[t]]
            measured = not np.isnan(profile.chance[k, t])
            term = Term(
                columns=tuple(naming.name for naming in own),
                importance=float(sizes[:, t].mean()),
                support=round(float(profile.support[k, t])),
                stability=float(profile.stability[k, t]) if measured else None,
                stable=bool(profile.chance[k, t] < 1) if measured else None,
                titles=tuple(naming.title for naming in own),
                output=k,
                label=self.labels[k],
            )
            found.append(term)
        return found

    def curve(self, column: Any, output: int | None = None, values: Any = None) -> Curve:
        j, k = self.place(column), self.output(output)
        own, start = self.columns[j], sum(len(each.shares) for each in self.columns[:j])
        scores = self.outputs[k].curve(j, own.probes)
        curve = self._record(own, k, scores, self.profile.bands[k, start : start + len(scores)])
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
        per_unit = 86_400 if own.values.dtype.kind == "M" else 1  # A trend's knots are in days.
        at, known = (each.astype(float) / per_unit for each in (values, curve.values))
        scores = self.outputs[k].curve(j, own.probes_at(at))
        reach = np.interp(at, known, curve.upper - curve.scores)
        unknown = np.full(len(values), np.nan)
        return replace(
            curve,
            values=values,
            scores=scores,
            lower=scores - reach,
            upper=scores + reach,
            shares=unknown,
        )

    def _record(self, own: Column, k: int, scores: Floats, bands: Floats) -> Curve:
        count = len(own.values)
        return Curve(
            column=own.naming.title,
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
        k, places = self.output(output), (self.place(first), self.place(second))
        if places[0] == places[1]:
            raise ValueError("A surface is of two columns. One column's term is its curve.")
        sides = []
        for j in places:
            own = self.columns[j]
            shown = np.sort(
                np.argsort(-own.shares[: len(own.values)], kind="stable")[:_SURFACE_POINTS]
            )
            sides.append(
                (
                    own.naming.title,
                    own.values[shown],
                    own.shares[shown],
                    self.outputs[k].parts(j, own.probes[shown]),
                )
            )
        titles, values, shares, parts = zip(*sides, strict=True)
        return Surface(
            *titles, *values, self.outputs[k].surface(*parts), *shares, k, self.labels[k]
        )  # type: ignore[call-arg]

    def terms(self, rows: Any, output: int | None = None) -> Terms:
        own, d = self.outputs[self.output(output)], len(self.namings)
        pairs = np.array(
            list(combinations(range(d), 2)) if len(own.expansion.values) else [], np.intp
        )
        check_room(rows.shape[0], d + len(pairs))
        places = [(j,) for j in range(d)] + pairs.tolist()
        titles = tuple(tuple(self.namings[j].title for j in each) for each in places)
        return Terms(
            term_values(own, features_of(self.model, rows), pairs).T, own.intercept, titles
        )

    def direction(self, component: int) -> list[Curve]:
        """The columns' parts of one direction, largest first. They have no bands."""
        spectral = self.model.spectral
        if self.model.features.degree != 2 or not len(spectral.values):
            raise ValueError("This model has no directions.")
        if not isinstance(component, Integral) or not 0 <= component < len(spectral.values):
            raise ValueError(
                f"component must be from 0 to {len(spectral.values) - 1}; got {component!r}."
            )
        k = int(spectral.outputs[component])
        r, found = component - spectral.slices[k].start, []
        for j, own in enumerate(self.columns):
            scores = self.outputs[k].parts(j, own.probes)[:, r]
            found.append(
                (float(own.shares @ scores**2), self._record(own, k, scores, scores * np.nan))
            )
        return [curve for size, curve in sorted(found, key=lambda pair: -pair[0]) if size > 0]
