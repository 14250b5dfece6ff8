"""Editing terms as they are shown. Each function gives the new model with its statistics."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from quadlearn.columns.categorical import Categorical
from quadlearn.columns.numeric import Spline
from quadlearn.columns.steps import bin_names
from quadlearn.inspection.grids import Grid, as_numbers
from quadlearn.inspection.reader import TermReader
from quadlearn.inspection.scale import MINUS, value_text
from quadlearn.io.text import counted, listed, quoted
from quadlearn.io.typed import object_text
from quadlearn.linalg.arrays import Floats
from quadlearn.model.edit import Edit
from quadlearn.model.editing import Places, mean_score, with_added, with_knots, with_scaled
from quadlearn.model.term_model import TermModel

MISSING = "(missing)"
_LISTED_POINTS = 6
_BY_TERM = ("importance", "support", "stability", "chance", "freedom")


def scaled(reader: TermReader, places: Places, factor: float, edit: Edit) -> TermReader:
    model, j = reader.model, places[0]
    if len(places) == 1:
        every = 1.0 * np.arange(model.schema.columns[j].size)
        shown = np.column_stack([effects.curve(j, every) for effects in reader.outputs])
        return _edited(reader, with_added(model, places, (factor - 1) * shown), places, edit)
    if len(places) == 2 and set(places) <= set(model.block_columns):
        raise ValueError(
            f"{quoted(':'.join(edit.term))} is part of the low-rank block, whose pairs cannot be "
            "edited one by one. A fit that limits or names its interactions has no such block."
        )
    if all(term.columns != places for term in model.terms):
        raise ValueError(f"The model has no term {quoted(':'.join(edit.term))}.")
    statistics = reader.statistics
    t = statistics.n_columns + statistics.interactions.index(places)
    importance = statistics.importance.copy()
    importance[:, t] *= abs(factor)
    statistics = replace(statistics, importance=importance)
    if not factor:
        kind, rest = "pairs" if len(places) == 2 else "triples", dict[str, Any]()
        for name in _BY_TERM:
            rest[name] = (
                None if (own := getattr(statistics, name)) is None else np.delete(own, t, 1)
            )
        rest[kind] = (own := getattr(statistics, kind))[(own != places).any(axis=1)]
        statistics = replace(statistics, **rest)
    return _edited(
        replace(reader, statistics=statistics), with_scaled(model, places, factor), places, edit
    )


def with_curve(
    reader: TermReader, j: int, output: int, values: Sequence[Any], scores: Floats, keeps_mean: bool
) -> TermReader:
    grid = reader.grids[j]
    cells = np.array([cell_position(grid, value) for value in values])
    on_line = np.isnan(cells)
    if len(np.unique(cells[~on_line])) < np.sum(~on_line):
        raise ValueError(f"A level or bin of {quoted(grid.column.title)} is given more than once.")
    if on_line.any():
        points, heights = _line(
            grid, [values[k] for k in np.flatnonzero(on_line).tolist()], scores[on_line]
        )
        reader = _with_points(reader, j, points)
        cells += reader.grids[j].column.size - grid.column.size
    column, model = reader.grids[j].column, reader.model
    shown = reader.outputs[output].curve(j, 1.0 * np.arange(column.size))
    wanted, shares = shown.copy(), reader.statistics.means[model.schema.slices[j]]
    if on_line.any():
        assert isinstance(column, Spline)
        at = column.knots
        slack = 1e-9 * (column.period or 0)
        at = points[0] - slack + (at - points[0] + slack) % column.period if column.period else at
        inside = np.flatnonzero((points[0] - slack <= at) & (at <= points[-1] + slack))
        wanted[inside] = np.interp(at[inside], points, heights)
    wanted[places := cells[~on_line].astype(np.intp)] = scores[~on_line]
    count = 0 if column.axis is None else len(column.axis.points)
    if column.axis is not None and column.axis.period:
        wanted[count - 1] = wanted[0]
    # A cell that no training row had goes on scoring as the average.
    wanted[np.setdiff1d(count + np.flatnonzero(shares[count:] == 0), places)] += shares @ wanted
    change = np.outer(wanted - shown, np.arange(len(model.intercept)) == output)
    detail = f"at {counted(len(scores), 'value')}"
    if len(scores) <= _LISTED_POINTS:
        names = (
            MISSING if value is None else value_text(value, column.title).replace(MINUS, "-")
            for value in values
        )
        if grid.kind == "steps":
            bins = bin_names(grid.values)
            names = (
                bins[k] if k < len(bins) else name
                for k, name in zip(places, list(names), strict=True)
            )
        detail = "to " + ", ".join(
            f"{s:.4g} at {name}" for s, name in zip(scores, names, strict=True)
        )
    detail += f", for {quoted(model.labels[output])}" * (model.classes is not None)
    edit = Edit("set", (column.title,), detail, keeps_mean)
    return _edited(reader, with_added(model, (j,), change), (j,), edit)


def shifted(reader: TermReader, changes: Floats) -> TermReader:
    edit = Edit("shift", detail=", ".join(f"{change:+.4g}" for change in changes))
    return replace(reader, model=_recorded(with_added(reader.model, (), changes), edit))


def without_posterior(reader: TermReader, terms: Collection[Places]) -> TermReader:
    """These terms are no longer what the rows gave, so they have no band and no stability."""
    statistics, changes = reader.statistics, dict[str, Any]()
    places = [(j,) for j in range(statistics.n_columns)] + statistics.interactions
    by_term = np.array([each in terms for each in places])
    by_position = np.repeat(by_term[: len(reader.grids)], [len(g.positions) for g in reader.grids])
    for name in ("stability", "chance", "freedom", "bands", "differences"):
        if (own := getattr(statistics, name)) is not None:
            changes[name] = np.where(by_term if name in _BY_TERM else by_position, np.nan, own)
    return replace(reader, statistics=replace(statistics, **changes))


def _recorded(model: TermModel, edit: Edit) -> TermModel:
    return replace(model, edits=(*(model.edits or ()), edit), conformal=None, score_bins=None)


def _edited(reader: TermReader, model: TermModel, places: Places, edit: Edit) -> TermReader:
    if edit.keeps_mean:
        model = with_added(model, (), mean_score(reader.model) - mean_score(model))
    reader = without_posterior(replace(reader, model=_recorded(model, edit)), [places])
    if len(places) > 1:
        return reader
    statistics, grid = reader.statistics, reader.grids[j := places[0]]
    importance = statistics.importance.copy()
    curves = np.array([effects.curve(j, grid.positions) for effects in reader.outputs])
    importance[:, j] = np.abs(curves) @ grid.shares
    return replace(reader, statistics=replace(statistics, importance=importance))


def cell_position(grid: Grid, value: Any) -> float:
    """Of a level, a bin, a special value or a missing cell. NaN for a point on a number's line."""
    column, is_missing = grid.column, value is None or value != value or str(value) == MISSING
    name = quoted(column.title)
    if isinstance(column, Categorical):
        text = MISSING if is_missing else object_text(value)
        place = (
            column.labels.index(text)
            if text in column.labels
            else column.finder.find(text, frozenset())
        )
        if place < 0:
            known = listed(map(quoted, column.labels[:-1]), 12)
            raise ValueError(f"{name} has no level {quoted(text)}. It has {known}.")
        return place
    if is_missing:
        return column.size - 1
    if grid.values.dtype == object:
        if value not in (days := grid.values.tolist()):
            raise ValueError(f"{name} has no level {quoted(value)}. It has {listed(days, 7)}.")
        return float(days.index(value))
    number = _numbers(grid, [value])
    return (
        float(grid.positions_at(number)[0])
        if grid.kind == "steps" or number[0] in grid.special
        else np.nan
    )


def _numbers(grid: Grid, values: Sequence[Any]) -> Floats:
    try:
        numbers = as_numbers(np.array(values, grid.values.dtype))
    except (TypeError, ValueError):
        numbers = np.array([np.nan])
    if not np.isfinite(numbers).all():
        kind = "dates" if grid.values.dtype.kind == "M" else "finite numbers"
        raise ValueError(
            f"{quoted(grid.column.title)} holds {kind}, not {listed(map(quoted, values))}."
        )
    return numbers


def _line(grid: Grid, values: Sequence[Any], scores: Floats) -> tuple[Floats, Floats]:
    """The points in order. A date that was shown to the second is its knot again."""
    column, shown = grid.column, as_numbers(grid.values)
    assert isinstance(column, Spline)
    points = _numbers(grid, values)
    nearest = shown.searchsorted(points).clip(max=len(shown) - 1)
    points = np.where(shown[nearest] == points, column.knots[nearest], points)
    if column.period:  # Points in the order 23, 0, 1 go round the end of the cycle.
        points = points + column.period * np.cumsum(np.diff(points, prepend=-np.inf) < 0)
    points, heights, name = np.sort(points), scores[np.argsort(points)], quoted(column.title)
    if not np.diff(points).all():
        raise ValueError(f"A value of {name} is given more than once.")
    turns = np.ptp(points) / (column.period or np.inf)
    if turns > 1 + 1e-9 or (turns > 1 - 1e-9 and not np.isclose(heights[0], heights[-1])):
        raise ValueError(
            f"{name} repeats every {column.period:g}, so its curve must end where it began, "
            "after at most one turn."
        )
    return points, heights


def _with_points(reader: TermReader, j: int, points: Floats) -> TermReader:
    """With a knot at each of them."""
    column, statistics = reader.grids[j].column, reader.statistics
    assert isinstance(column, Spline)
    if column.period:
        points = column.knots[0] + (points - column.knots[0]) % column.period
        points = points[np.abs(points[:, None] - column.knots).min(axis=1) > 1e-9 * column.period]
    if not len(points := np.setdiff1d(points, column.knots)):
        return reader
    model, places = with_knots(reader.model, j, points), column.knots.searchsorted(points)
    start = sum(len(grid.positions) for grid in reader.grids[:j])
    changes: dict[str, Any] = {
        name: np.insert(own, start + places, np.nan, axis=1)
        for name in ("bands", "differences")
        if (own := getattr(statistics, name)) is not None
    }
    means = np.insert(statistics.means, reader.model.schema.slices[j].start + places, 0)
    return TermReader(model, replace(statistics, means=means, **changes))
