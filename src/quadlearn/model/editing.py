"""Changing a GAM's tables. Each function gives a new model, with its `background` kept true."""

from collections.abc import Collection
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from quadlearn.columns.dates import Date
from quadlearn.columns.numeric import Spline
from quadlearn.linalg.arrays import Floats
from quadlearn.model.interactions import TermTable, summed
from quadlearn.model.moments import Background
from quadlearn.model.term_model import TermModel

Places = tuple[int, ...]

# The training rows' means of a centred function are 0, up to this.
_ROUNDING = 1e-7


def mean_score(model: TermModel) -> Floats:
    """Over the training rows, without the low-rank block, which no edit changes."""
    background, slices = _background(model), model.schema.slices
    curves = sum(background.mean[slices[t.columns[0]]] @ t.coefficients for t in model.curves)
    others = 0 if background.term_means is None else background.term_means.sum(axis=0)
    return np.asarray(model.intercept + curves + others)


def with_added(model: TermModel, columns: Places, table: Floats) -> TermModel:
    """Add coefficients to the intercept, a curve or a pair."""
    if not columns:
        return replace(model, intercept=model.intercept + table)
    tables = {term.columns: term.coefficients for term in model.terms}
    tables[columns] = summed(tables[columns], table) if columns in tables else table
    return _with_tables(model, tables)


def with_scaled(model: TermModel, columns: Places, factor: float) -> TermModel:
    """Scale what an interaction adds beyond its terms of fewer columns. At 0 it is gone."""
    assert model.interaction_bases is not None
    bases, means = model.interaction_bases, _background(model).mean
    tables = {term.columns: term.coefficients for term in model.terms}
    table, slices = tables.pop(columns), model.schema.slices
    model = _with_tables(
        model, tables | ({columns: factor * table} if factor else {}), factor, columns
    )
    # By inclusion and exclusion, its means over some of its columns are those lower terms.
    for count in range(1, len(columns) + 1):
        for axes in combinations(range(len(columns)), count):
            part = (-1) ** (count + 1) * (1 - factor) * table
            for axis in axes[::-1]:
                own = means[slices[j := columns[axis]]] @ bases[j][:, : table.shape[axis]]
                part = np.tensordot(part, own * (np.abs(own) > _ROUNDING), (axis, 0))
            rest = tuple(np.delete(columns, axes).tolist())
            if part.any():
                part = bases[rest[0]][:, : len(part)] @ part if len(rest) == 1 else part
                model = with_added(model, rest, part)
    return model


def with_knots(model: TermModel, j: int, knots: Floats) -> TermModel:
    """The same scores, with these further knots in a column. They have no share of the rows."""
    schema, old = model.schema, model.schema.columns[j]
    assert isinstance(old, Spline)
    new: Any = replace(old, knots=np.union1d(old.knots, knots))
    own = schema.slices[j]
    positions = np.r_[old.positions_on_axis(new.knots), len(old.knots) : old.size]
    places = own.start + old.knots.searchsorted(np.setdiff1d(knots, old.knots))

    def finer(table: Floats) -> Floats:
        return old.lookup(positions, table)

    def widened(by_feature: Floats) -> Floats:
        return np.insert(by_feature, places, 0, axis=-1)

    sources = [
        replace(source, parts=tuple(new if part is old else part for part in source.parts))
        if isinstance(source, Date)
        else new
        if source is old
        else source
        for source in schema.sources
    ]
    features, background, moments = model.low_rank.features, _background(model), model.moments
    assert features.projection is not None
    assert moments is not None
    before, middle, after = np.split(features.projection, [own.start, own.stop])
    projection, bases = np.concatenate([before, finer(middle), after]), model.interaction_bases
    return replace(
        model,
        schema=replace(schema, sources=tuple(sources)),
        terms=tuple(
            TermTable((j,), finer(t.coefficients)) if t.columns == (j,) else t for t in model.terms
        ),
        low_rank=replace(
            model.low_rank,
            features=replace(features, n_features=len(projection), projection=projection),
        ),
        moments=type(moments)(widened(moments.mean), widened(moments.spread)),
        background=replace(
            background, mean=widened(background.mean), scatter=widened(background.scatter)
        ),
        interaction_bases=bases and (*bases[:j], finer(bases[j]), *bases[j + 1 :]),
    )


def held_part(model: TermModel, held: Collection[Places]) -> TermModel:
    """Only these terms and the low-rank block, with no intercept."""
    terms = tuple(term for term in model.terms if term.columns in held)
    return replace(model, terms=terms, intercept=0 * model.intercept, background=None)


def joined(fitted: TermModel, held: TermModel) -> TermModel:
    """The sum of a model that has no low-rank block, and of a `held_part`."""
    tables = {term.columns: term.coefficients for term in fitted.terms}
    own = fitted.interaction_bases or [np.empty((c.size, 0)) for c in fitted.schema.columns]
    bases = fitted.interaction_bases
    if held.interactions is not None:
        bases = tuple(map(np.hstack, zip(own, held.interactions.bases, strict=True)))
    for term in held.terms:
        skipped = [(own[j].shape[1] * (len(term.columns) > 1), 0) for j in term.columns]
        tables[term.columns] = np.pad(term.coefficients, [*skipped, (0, 0)])
    return replace(
        fitted,
        terms=_in_order(tables),
        low_rank=held.low_rank,
        interaction_bases=bases,
        edits=held.edits,
    )


def broken_trends(model: TermModel) -> list[int]:
    """The monotone columns whose constraint fails for some input."""
    assert model.schema.basis is not None
    found = []
    for j in model.schema.basis.monotone:
        axis, least = model.schema.basis.axes[j], 0.0
        for term in (term for term in model.terms if j in term.columns):
            table = np.moveaxis(model.table_of(term)[..., 0], term.columns.index(j), 0)
            rises = axis.trend * np.diff(table.reshape(len(table), -1)[: len(axis.points)], axis=0)
            least += (
                rises.min(axis=1)
                + 1e-9 * np.abs(table).max()
                + 1e-12 * np.abs(model.intercept).max()
            )
        found += [j] * bool(np.any(least < 0))
    return found


def _background(model: TermModel) -> Background:
    assert model.background is not None
    return model.background


def _in_order(tables: dict[Places, Floats]) -> tuple[TermTable, ...]:
    return tuple(
        TermTable(each, tables[each]) for each in sorted(tables, key=lambda t: (len(t), t))
    )


def _with_tables(
    model: TermModel, tables: dict[Places, Floats], factor: float = 1.0, scaled: Places = ()
) -> TermModel:
    """A pair's mean follows from its table. A triple's must be told, as the `factor` on it."""
    background, before = _background(model), model.interactions
    model = replace(model, terms=_in_order(tables))
    if before is None or (after := model.interactions) is None:
        background = replace(background, products=None, term_means=None)
        return replace(model, background=background, interaction_bases=None)
    assert background.term_means is not None
    assert background.products is not None
    known = {
        term.columns: mean for term, mean in zip(before.terms, background.term_means, strict=True)
    }
    means = [
        np.tensordot(background.products[tuple(after.places(term))], term.coefficients)
        if len(term.columns) == 2
        else known[term.columns] * (factor if term.columns == scaled else 1)
        for term in after.terms
    ]
    return replace(model, background=replace(background, term_means=np.array(means)))
