"""A model's columns as ONNX nodes: from cells to positions, and from positions to table lookups."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from quadlearn.columns.categorical import Categorical, OneHot
from quadlearn.columns.dates import CLOCKS, Date
from quadlearn.columns.numeric import Linear, Numeric, Spline
from quadlearn.columns.schema import Schema
from quadlearn.columns.steps import Step
from quadlearn.export.onnx.levels import add_level_index
from quadlearn.io.written import missing_codes
from quadlearn.linalg.arrays import Floats

if TYPE_CHECKING:
    from quadlearn.export.onnx.graph import Graph


@dataclass
class Positions:
    """`numbers` (n, m) are the linear columns. By its place in the schema, each other column has an
    index (n,) and, if it is a spline, a fraction (n, 1) of the way to the next."""

    graph: "Graph"
    schema: Schema
    inputs: dict[str, list[str]]
    """The names of each input's columns."""
    numbers: str | None = None
    indices: dict[int, str] = field(default_factory=dict)
    fractions: dict[int, str] = field(default_factory=dict)

    def of(self, j: int) -> str:
        """Column j's position as one number, (n, 1)."""
        graph = self.graph
        if j not in self.indices:
            return graph.op("Gather", self.numbers, [int(self.schema.is_linear[:j].sum())], axis=1)
        whole = graph.op("Unsqueeze", graph.to_float(self.indices[j]), [1])
        return graph.op("Add", whole, self.fractions[j]) if j in self.fractions else whole

    def lookup(self, j: int, table: Floats) -> str:
        """The values (n, m) of functions of column j, at m multiplications a row or none."""
        graph, index = self.graph, self.indices[j]
        values = graph.op("Gather", table, index)
        if j not in self.fractions:
            return values
        rises = graph.op("Gather", np.diff(table, axis=0, append=table[-1:]), index)
        return graph.op("Add", values, graph.op("Mul", rises, self.fractions[j]))

    def features(self) -> str:
        if not self.indices:
            assert self.numbers is not None
            return self.numbers
        return self.graph.op("Concat", *map(self._features, range(self.schema.n_columns)), axis=1)

    def _features(self, j: int) -> str:
        graph, column = self.graph, self.schema.columns[j]
        if j not in self.indices:
            return self.of(j)
        if isinstance(column, OneHot):
            return self.lookup(j, column.tabulate(np.eye(column.n_features)))
        index, places = graph.op("Unsqueeze", self.indices[j], [1]), np.arange(column.size)
        at = graph.to_float(graph.op("Equal", index, places))
        if j not in self.fractions:
            return at
        step = graph.op("Sub", graph.to_float(graph.op("Equal", index, places - 1)), at)
        return graph.op("Add", at, graph.op("Mul", step, self.fractions[j]))


def add_numbers(graph: "Graph", schema: Schema, matrices: bool = False) -> Positions:
    """The input of a model whose columns are plain numbers, which it takes as they are."""
    X = graph.input("X", [schema.n_columns] * (1 + matrices))
    return Positions(graph, schema, {"X": schema.input_names}, X)


def add_columns(graph: "Graph", schema: Schema) -> Positions:
    """The inputs of a table, and each column's positions."""
    if not schema.sources:
        return add_numbers(graph, schema)
    found, places = Positions(graph, schema, {}), {id(c): j for j, c in enumerate(schema.columns)}
    numbers = [source for source in schema.sources if isinstance(source, Numeric)]
    splines: dict[int, tuple[str, str, Floats]] = {}
    if numbers:
        X = given = graph.input("X", [len(numbers)])
        found.inputs["X"] = [each.name for each in numbers]
        absent = graph.op("IsNaN", X)
        for code in missing_codes(schema.missing):
            absent = graph.op("Or", absent, graph.op("Equal", X, code))
        X = graph.op(
            "Where", absent, [c.fill if isinstance(c, Linear) else 0.0 for c in numbers], X
        )
        found.numbers = X if schema.is_linear.any() else None
        for k, column in enumerate(numbers):
            if isinstance(column, Spline):
                cells, empty = (graph.op("Gather", each, [k], axis=1) for each in (X, absent))
                knots = column.knots
                if column.period:
                    cells, knots = _from_first_knot(graph, graph.to_double(cells), column)
                splines[places[id(column)]] = cells, empty, knots
    if dates := [source for source in schema.sources if isinstance(source, Date)]:
        # Parts are worked out in float64, since float32 would round a date to minutes.
        seconds = graph.input("dates", [len(dates)], np.float64)
        found.inputs["dates"] = [date.name for date in dates]
        for k, date in enumerate(dates):
            empty = graph.op("IsNaN", own := graph.op("Gather", seconds, [k], axis=1))
            for test, limit in zip(("Less", "Greater"), date.limits or (), strict=False):
                empty = graph.op("Or", empty, graph.op(test, own, graph.double(limit)))
            own = graph.op("Where", empty, graph.double(0), own)
            for part in date.parts:
                clock = CLOCKS[part.kind]
                cells = graph.op(
                    "Add", graph.op("Div", own, graph.double(clock.unit)), graph.double(clock.lead)
                )
                cells, knots = _from_first_knot(
                    graph, graph.op("Floor", cells) if clock.whole else cells, part
                )
                splines[places[id(part)]] = cells, empty, knots
    if splines:
        _add_splines(found, splines)
    for k, column in enumerate(numbers):
        if isinstance(column, Spline) and column.exact_positions:
            _add_special(found, places[id(column)], column, graph.op("Gather", given, k, axis=1))
    if texts := [source for source in schema.sources if isinstance(source, Categorical)]:
        cells = graph.input("categories", [len(texts)], object)
        found.inputs["categories"] = [text.name for text in texts]
        for k, text in enumerate(texts):
            own = graph.op("Gather", cells, [k], axis=1)
            found.indices[places[id(text)]] = add_level_index(graph, own, text, schema.missing)
    return found


def _add_special(found: Positions, j: int, column: Spline, cells: str) -> None:
    graph = found.graph
    for value, index in column.exact_positions.items():
        is_special = graph.op("Equal", cells, float(value))
        found.indices[j] = graph.op("Where", is_special, index, found.indices[j])
        if j in found.fractions:
            is_special = graph.op("Unsqueeze", is_special, [1])
            found.fractions[j] = graph.op("Where", is_special, 0.0, found.fractions[j])


def _from_first_knot(graph: "Graph", doubles: str, column: Spline) -> tuple[str, Floats]:
    """Values measured from the first knot, within one period if there is one, and the knots."""
    values = graph.op("Sub", doubles, graph.double(column.knots[0]))
    if column.period:
        period = graph.double(column.period)
        turns = graph.op("Floor", graph.op("Div", values, period))
        values = graph.op("Sub", values, graph.op("Mul", turns, period))
    return graph.to_float(values), column.knots - column.knots[0]


def _add_splines(found: Positions, splines: dict[int, tuple[str, str, Floats]]) -> None:
    """One binary search finds every column's knot. `splines` has cells, their absence and knots."""
    graph, (cells, empty, knots) = found.graph, zip(*splines.values(), strict=True)
    values, absent = graph.op("Concat", *cells, axis=1), graph.op("Concat", *empty, axis=1)
    counts = np.array([len(own) for own in knots])
    width = 2 ** int(counts.max() - 1).bit_length()
    # Each column's knots are padded with its last, and nothing rises beyond that.
    padded = graph.rounded([np.pad(own, (0, width - len(own)), "edge") for own in knots])
    widths = np.diff(padded, axis=1, append=padded[:, -1:]).ravel()
    table, firsts = graph.constant(padded.ravel()), width * np.arange(len(knots))
    values = graph.op("Min", graph.op("Max", values, padded[:, 0]), padded[:, -1])
    at = graph.op("Expand", firsts, graph.op("Shape", values))
    for power in reversed(range(width.bit_length() - 1)):
        further = graph.op("Add", at, 2**power)
        passed = graph.op("GreaterOrEqual", values, graph.op("Gather", table, further))
        at = graph.op("Where", passed, further, at)
    fractions = graph.op("Sub", values, graph.op("Gather", table, at))
    fractions = graph.op("Div", fractions, graph.op("Gather", np.where(widths > 0, widths, 1), at))
    fractions = graph.op("Where", absent, 0.0, fractions)
    lasts = np.array([found.schema.columns[j].size - 1 for j in splines])
    indices = graph.op(
        "Where", absent, lasts, graph.op("Min", graph.op("Sub", at, firsts), counts - 1)
    )
    for k, j in enumerate(splines):
        found.indices[j] = graph.op("Gather", indices, k, axis=1)
        if not isinstance(found.schema.columns[j], Step):
            found.fractions[j] = graph.op("Gather", fractions, [k], axis=1)
