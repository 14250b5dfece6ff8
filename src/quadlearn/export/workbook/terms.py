"""A sheet for each term. Each gives the formulas that look the term up, for every output."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from openpyxl.chart import LineChart, Reference, ScatterChart, Series
from openpyxl.chart.shapes import GraphicalProperties
from openpyxl.drawing.line import LineProperties
from openpyxl.formatting.rule import ColorScaleRule

from quadlearn.columns.column import Column
from quadlearn.columns.numeric import Spline
from quadlearn.columns.steps import Step
from quadlearn.export.shared import position_names
from quadlearn.export.workbook.sheets import Book, Formula, Sheet, cell_name
from quadlearn.inspection.scale import TIMES
from quadlearn.linalg.arrays import Floats
from quadlearn.model.interactions import TermTable
from quadlearn.model.term_model import TermModel

Lookup = Callable[[list[str]], str]
"""From the cells that hold the columns' positions, to a formula."""

_TOP, _BLUE = 3, "1F5FA8"
# An interaction is shown whole up to this many cells, and otherwise at this many points a side.
_WHOLE_CELLS, _POINTS, _LAYERS, _MOST_BARS = 2500, 20, 4, 60


@dataclass(frozen=True)
class Evidence:
    """What the training rows say of a column, by position. NaN is unknown."""

    shares: Floats
    errors: Floats  # (size, K)
    n_rows: int | None


def is_line(column: Column) -> bool:
    return isinstance(column, Spline) and not isinstance(column, Step)


def row_of(table: str, column: Column, at: str, part: int = 1) -> str:
    """A table's cell at a position or, with `part=0`, its whole row."""
    if not is_line(column):
        return f"INDEX({table},{at}+1,{part})"
    low, high = f"INDEX({table},INT({at})+1,{part})", f"INDEX({table},1-INT(-{at}),{part})"
    return f"({low}*(1-MOD({at},1))+{high}*MOD({at},1))"


def curve_sheet(
    book: Book, model: TermModel, j: int, scores: Floats, evidence: Evidence
) -> list[Lookup]:
    """`scores` are measured from the commonest value's."""
    column, multiplies = model.schema.columns[j], model.link in ("log", "logit")
    sheet, names = book.sheet(column.title), position_names(column)
    between = " Between two values, the score follows a straight line." * is_line(column)
    sheet.heading(
        column.title, f"Measured from the base, {names[evidence.shares.argmax()]}.{between}"
    )
    sheet.put_column(_TOP, 0, "value", names)
    sheet.put_column(_TOP, 1, "rows", evidence.shares * (evidence.n_rows or np.nan), "count")
    sheet.put_column(_TOP, 2, "share", evidence.shares, "share")
    place, lookups, series = 3, list[Lookup](), []
    for k, label in enumerate(model.labels):
        of = f" of {label}" * (len(model.labels) > 1)
        table = sheet.put_column(_TOP, place, f"score{of}", scores[:, k], "score")
        sheet.put_column(_TOP, place + 1, "standard error", evidence.errors[:, k], "score")
        if multiplies:
            factors = (Formula(f"EXP(INDEX({table},{i + 1},1))") for i in range(column.size))
            sheet.put_column(_TOP, place + 2, f"factor{of}", factors, "score")
        series.append(place + 2 * multiplies)
        lookups.append(lambda at, table=table: row_of(table, column, at[j]))  # type: ignore[misc]
        place += 2 + multiplies
    sheet.set_widths([0], min(max(*map(len, names), 10) + 2, 40))
    sheet.set_widths(range(1, place), 16)
    sheet.cells.freeze_panes = cell_name(_TOP + 1, 0)
    _chart(sheet, column, series, place, model)
    return lookups


def _chart(sheet: Sheet, column: Column, series: list[int], place: int, model: TermModel) -> None:
    count, across = min(column.size, _MOST_BARS), 0
    if isinstance(column, Spline) and is_line(column):
        count = len(column.knots)
        if column.title == column.name:  # A date's parts are better known by their names.
            sheet.put_column(_TOP, across := place, "knot", column.knots)
    chart, last = ScatterChart() if across else LineChart(), _TOP + 1 + count
    values = Reference(sheet.cells, across + 1, _TOP + 2, across + 1, last)
    for own in series:
        scores = Reference(sheet.cells, own + 1, _TOP + 1, own + 1, last)
        line = Series(scores, values if across else None, title_from_data=True)
        line.smooth, line.marker.symbol = False, "none" if is_line(column) else "circle"
        if not is_line(column):
            line.graphicalProperties.line.noFill, line.marker.size = True, 8
        if len(series) == 1:
            line.marker.graphicalProperties = GraphicalProperties(solidFill=_BLUE)
            line.graphicalProperties.line.solidFill = _BLUE if is_line(column) else None
            chart.legend = None
        chart.append(line)
    if not across:
        chart.set_categories(values)
    chart.y_axis.title = {"log": "factor", "logit": "factor on the odds"}.get(model.link, "score")
    chart.y_axis.majorGridlines.spPr = GraphicalProperties(ln=LineProperties(solidFill="E3E6EA"))
    chart.x_axis.majorGridlines, chart.roundedCorners = None, False
    for axis in (chart.x_axis, chart.y_axis):
        axis.delete, axis.tickLblPos, axis.crosses = False, "low", "min"
    sheet.cells.add_chart(chart, cell_name(_TOP, place + 1 + bool(across)))


def interaction_sheet(
    book: Book, model: TermModel, term: TermTable, workings: "Workings"
) -> list[Lookup]:
    columns = [model.schema.columns[j] for j in term.columns]
    is_whole = len(columns) == 2 and columns[0].size * columns[1].size <= _WHOLE_CELLS
    sheet = book.sheet(title := f" {TIMES} ".join(column.title for column in columns))
    some = (
        ""
        if is_whole
        else " These are some of its values, and the formulas read the sheet Workings."
    )
    sheet.heading(title, f"What the columns add to the score together, beyond their curves.{some}")
    counts = [
        c.size if is_whole else min(c.size, _POINTS if axis < 2 else _LAYERS)
        for axis, c in enumerate(columns)
    ]
    shown = [
        np.linspace(0, c.size - 1, n).round().astype(int)
        for c, n in zip(columns, counts, strict=True)
    ]
    names = [
        np.array(position_names(c), object)[own] for c, own in zip(columns, shown, strict=True)
    ]
    table, row, lookups = model.table_of(term, shown), _TOP, list[Lookup]()
    reach = float(np.abs(table).max()) or 1.0
    for k, label in enumerate(model.labels):
        for layer in product(*map(range, counts[2:])):
            about = [
                f"{c.title} = {n[i]}" for c, n, i in zip(columns[2:], names[2:], layer, strict=True)
            ]
            sheet.put_column(
                row,
                0,
                ", ".join([columns[0].title, *about, *[f"for {label}"] * (len(model.labels) > 1)]),
                names[0],
            )
            for place, name in enumerate(names[1], 1):
                sheet.put(row, place, name, "heading")
            cells = sheet.put_table(row + 1, 1, table[..., k].T[layer].T, "score")
            sheet.cells.conditional_formatting.add(cells.rpartition("!")[2], _heat(reach))
            row += counts[0] + 2
        lookups.append(_of_grid(cells, term, columns) if is_whole else workings.of_term(term, k))
    sheet.set_widths([0], 28)
    sheet.set_widths(range(1, counts[1] + 1), min(max(*map(len, names[1]), 8) + 2, 24))
    return lookups


def _heat(reach: float) -> Any:
    return ColorScaleRule("num", -reach, "7FA8D6", "num", 0, "FFFFFF", "num", reach, "E08A80")


def _of_grid(cells: str, term: TermTable, columns: list[Column]) -> Lookup:
    def corners(column: Column, at: str) -> list[tuple[str, str]]:
        if not is_line(column):
            return [(f"{at}+1", "")]
        return [(f"INT({at})+1", f"*(1-MOD({at},1))"), (f"1-INT(-{at})", f"*MOD({at},1)")]

    def formula(at: list[str]) -> str:
        sides = (corners(column, at[j]) for column, j in zip(columns, term.columns, strict=True))
        return "+".join(f"INDEX({cells},{i},{j}){u}{v}" for (i, u), (j, v) in product(*sides))

    return formula


class Workings:
    """Tables that only formulas read, one under another."""

    def __init__(self, book: Book, model: TermModel) -> None:
        self._sheet, self._model, self._row = book.sheet("Workings"), model, _TOP
        self._sheet.heading("Workings", "The formulas read these tables. Do not change them.")

    def put(self, title: str, table: Any) -> str:
        self._sheet.put(self._row, 0, title, "header")
        row, self._row = self._row + 1, self._row + len(table) + 2
        return self._sheet.put_table(row, 0, table)

    def of_term(self, term: TermTable, k: int) -> Lookup:
        """As a sum of products, each of one function of every column."""
        bases, columns, table = (
            self._model.interaction_bases or (),
            self._model.schema.columns,
            term.coefficients[..., k],
        )
        table = np.moveaxis(table, longest := int(np.argmax(table.shape)), 0)
        order = [term.columns[longest], *np.delete(term.columns, longest).tolist()]
        others = np.argwhere(table.any(axis=0)).T
        if not others.size:
            return lambda at: "0"
        first = bases[order[0]][:, : len(table)] @ table[(slice(None), *others)]
        factors = [first, *(bases[j][:, own] for j, own in zip(order[1:], others, strict=True))]
        ranges = {
            j: self.put(f"Factors of {columns[j].title}", own)
            for j, own in zip(order, factors, strict=True)
        }
        return lambda at: (
            f"SUMPRODUCT({'*'.join(row_of(r, columns[j], at[j], 0) for j, r in ranges.items())})"
        )

    def of_block(self) -> list[Lookup]:
        model, columns = self._model, self._model.schema.columns
        loadings, slices = model.low_rank.affine.loadings.T, model.schema.slices
        ranges = {
            j: self.put(f"Directions of {columns[j].title}", loadings[slices[j]])
            for j in model.block_columns
        }
        constants = self.put("The directions' constants", model.low_rank.affine.constants[None])

        def lookup(values: str) -> Lookup:
            return lambda at: (
                f"SUMPRODUCT({values}*({constants}+"
                + "+".join(row_of(own, columns[j], at[j], 0) for j, own in ranges.items())
                + ")^2)"
            )

        return [
            lookup(self.put("The directions' values", own[None]))
            for own in model.low_rank.weights.T
        ]
