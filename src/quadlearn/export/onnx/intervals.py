"""A certified model's prediction intervals as ONNX nodes."""

from typing import TYPE_CHECKING

import numpy as np

from quadlearn.columns.basis import Basis
from quadlearn.model.calibration import Region, Spread

if TYPE_CHECKING:
    from quadlearn.export.onnx.graph import Graph


def rounding(graph: "Graph") -> float:
    """The share of itself by which a prediction may be off."""
    return 4 * float(np.finfo(graph.dtype).eps)


def add_intervals(graph: "Graph", region: Region, means: str, X: str, basis: Basis | None) -> str:
    """Of shape (rows, 2). `X` holds the encoded rows: with a `basis`, its hats."""
    centre = graph.op("Unsqueeze", means, [1])
    reach = graph.constant([-region.limit, region.limit])
    if region.spread is not None:
        reach = graph.op("Mul", _spreads(graph, region.spread, centre, X, basis), reach)
    # Far from 0, the rounding of a prediction could otherwise be more than the whole interval.
    slack = graph.op("Mul", graph.op("Abs", centre), [-rounding(graph), rounding(graph)])
    ends = graph.op("Add", centre, graph.op("Add", reach, slack))
    return graph.op("Max", ends, region.floor) if np.isfinite(region.floor) else ends


def _spreads(graph: "Graph", spread: Spread, values: str, X: str, basis: Basis | None) -> str:
    """A broken line is its first height plus a clipped ramp for each rise."""
    if len(spread.columns) and basis is None:
        values = graph.op("Concat", values, graph.op("Gather", X, spread.columns, axis=1), axis=1)
    elif len(spread.columns) and basis is not None:
        places = np.arange(len(basis.knots)) - basis.starts[basis.owners]
        to_positions = 1.0 * places[:, None] * (basis.owners[:, None] == spread.columns)
        values = graph.op("Concat", values, graph.op("MatMul", X, to_positions), axis=1)
    # Each line gets a first ramp that does not rise, so that there is always one.
    owners = np.repeat(np.arange(len(spread.knots)), [len(knots) for knots in spread.knots])
    starts = np.concatenate([np.r_[knots[0], knots[:-1]] for knots in spread.knots])
    widths = np.concatenate([np.r_[1.0, np.diff(knots)] for knots in spread.knots])
    rises = np.concatenate([np.r_[0.0, np.diff(heights)] for heights in spread.heights])
    ramps = graph.op("Sub", graph.op("Gather", values, owners, axis=1), starts)
    ramps = graph.op("Div", ramps, widths.clip(np.finfo(graph.dtype).smallest_normal))
    logs = graph.op("MatMul", graph.op("Clip", ramps, 0.0, 1.0), rises[:, None])
    return graph.op("Exp", graph.op("Add", logs, sum(heights[0] for heights in spread.heights)))
