"""Making a GAM's numbers splines or steps, and giving its columns the shapes that were asked."""

from dataclasses import replace
from typing import Any

import numpy as np

from quadlearn.columns.categorical import Categorical
from quadlearn.columns.codes import likely_codes, listed_codes
from quadlearn.columns.column import SetAside, Source
from quadlearn.columns.numeric import Linear, Spline, choose_knots, is_value
from quadlearn.columns.shapes import Shapes
from quadlearn.columns.steps import Step, choose_cuts, step_knots
from quadlearn.io.cells import Text, count_cells
from quadlearn.io.numbers import read_values
from quadlearn.io.table import Table
from quadlearn.io.text import Assumed, fold, listed, missing_words, quoted, tidy
from quadlearn.io.wording import option, worded
from quadlearn.linalg.arrays import Floats

# The numeric columns share this many knots, within these limits for each.
_ALL_KNOTS, _FEWEST_KNOTS, _MOST_KNOTS = 1200, 24, 300
_FLAGS = (("no", "yes"), ("n", "y"), ("f", "t"), ("off", "on"), ("false", "true"))


def flag_order(table: Table, j: int) -> list[str] | None:
    """The two words of a flag. One of 0 and 1 is read as a number."""
    if not isinstance(cells := table.columns[j], Text):
        return None
    written = {fold(tidy(cell)): tidy(cell) for cell in count_cells(cells)}
    words = written.keys() - missing_words(table.missing, among_numbers=False)
    return next(([written[word] for word in pair] for pair in _FLAGS if words == set(pair)), None)


def shaped_sources(
    sources: list[Source], table: Table, weights: Floats, shapes: Shapes, notes: list[str]
) -> list[Source]:
    _check_kinds(sources, shapes)
    count = sum(isinstance(source, Linear) for source in sources)
    most = min(max(_ALL_KNOTS // max(count, 1), _FEWEST_KNOTS), _MOST_KNOTS)
    shaped = list(sources)
    for j, source in enumerate(sources):
        if isinstance(source, Linear):
            values = read_values(table, j, source.unit)
            shaped[j] = _spline(source, values, weights, shapes, j, most, notes)
        elif isinstance(source, Categorical) and j in shapes.trends:
            shaped[j] = replace(source, trend=shapes.trends[j])
    if shapes.trends:
        names = listed((quoted(table.names[j]) for j in shapes.trends), 20)
        notes.append(f"Kept {names} monotone. Such a column interacts only in pairs that you name.")
    return shaped


def _check_kinds(sources: list[Source], shapes: Shapes) -> None:
    for j, wish in (dict.fromkeys(shapes.trends, "be monotone") | shapes.numeric).items():
        source, needs = sources[j], "That takes a column of numbers."
        if isinstance(source, SetAside):
            why = f"was set aside ({source.reason})"
        elif isinstance(source, Categorical) and (j in shapes.numeric or source.trend is None):
            why = "holds categories"
            needs += f" Or give their order, with {option('ordered')}." * (j not in shapes.numeric)
        elif j in shapes.numeric and not isinstance(source, Linear):
            why = "holds dates"
        else:
            continue
        raise ValueError(f"{quoted(source.name)} {why}, so it cannot {wish}. {needs}")


def _spline(
    column: Linear,
    values: Floats,
    weights: Floats,
    shapes: Shapes,
    j: int,
    most_knots: int,
    notes: list[str],
) -> Spline:
    name, special = quoted(column.name), tuple(shapes.special.get(j, np.empty(0)).tolist())
    is_usual = ~np.isnan(values)
    for value in special:
        is_usual &= ~(found := is_value(values, value))
        if not found.any():
            notes.append(Assumed(f"{name}: no row has the special value {value:g}."))
    if not is_usual.any():
        raise ValueError(f"Every value of {name} is special. Read it as categories instead.")
    values, weights, period = values[is_usual], weights[is_usual], shapes.periods.get(j)
    if codes := likely_codes(values):
        advice = worded(
            f"--special {column.name}={','.join(f'{code:.0f}' for code in codes)}", "special="
        )
        notes.append(
            Assumed(
                f"{name}: read {listed_codes(codes)} as any other number. If such a value is a "
                f"code, give it a score of its own with {advice}."
            )
        )
    shared: dict[str, Any] = {
        "unit": column.unit,
        "decimal": column.decimal,
        "has_missing": not column.complete,
        "trend": shapes.trends.get(j, 0),
        "special": special or None,
    }
    if (bins := shapes.bins.get(j, None if period else shapes.usual_bins)) is None:
        knots = choose_knots(values, weights, most_knots, period)
        return Spline(column.name, knots=knots, period=period, **shared)
    cuts = choose_cuts(values, weights, bins) if isinstance(bins, int) else bins
    if (
        len(cuts)
        and not np.bincount(cuts.searchsorted(values, "right"), minlength=len(cuts) + 1).all()
    ):
        notes.append(Assumed(f"{name}: a bin has no rows, so it scores as its neighbours do."))
    if not len(cuts) and np.ptp(values):
        notes.append(
            Assumed(f"{name}: no cut leaves enough rows on both sides, so it has one bin.")
        )
    return Step(column.name, knots=step_knots(values, cuts), highest=float(values.max()), **shared)
