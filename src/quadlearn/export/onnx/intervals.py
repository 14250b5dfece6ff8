"""A certified model's prediction intervals as ONNX nodes."""

from typing import TYPE_CHECKING

import numpy as np

from quadlearn.export.onnx.columns import Positions
from quadlearn.model.conformal import Conformal, ErrorScale

if TYPE_CHECKING:
    from quadlearn.export.onnx.graph import Graph


def rounding(graph: "Graph") -> float:
    """The share of itself by which a prediction may be off."""
    return 4 * float(np.finfo(graph.dtype).eps)


def add_intervals(graph: "Graph", conformal: Conformal, means: str, positions: Positions) -> str:
    """Of shape (rows, 2)."""
    centre = graph.op("Unsqueeze", means, [1])
    reach = graph.constant([-conformal.limit, conformal.limit])
    if conformal.scale is not None:
        reach = graph.op("Mul", _scales(graph, conformal.scale, centre, positions), reach)
    # Far from 0, the rounding of a prediction could otherwise be more than the whole interval.
    slack = graph.op("Mul", graph.op("Abs", centre), [-rounding(graph), rounding(graph)])
    ends = graph.op("Add", centre, graph.op("Add", reach, slack))
    return graph.op("Max", ends, conformal.floor) if np.isfinite(conformal.floor) else ends


def _scales(graph: "Graph", scale: ErrorScale, values: str, positions: Positions) -> str:
    """A piecewise linear function is its first height plus a clipped ramp for each rise."""
    values = graph.op("Concat", values, *map(positions.of, scale.columns.tolist()), axis=1)
    # Each line gets a first ramp that does not rise, so that there is always one.
    owners = np.repeat(np.arange(len(scale.knots)), [len(knots) for knots in scale.knots])
    starts = np.concatenate([np.r_[knots[0], knots[:-1]] for knots in scale.knots])
    widths = np.concatenate([np.r_[1.0, np.diff(knots)] for knots in scale.knots])
    rises = np.concatenate([np.r_[0.0, np.diff(heights)] for heights in scale.heights])
    ramps = graph.op("Sub", graph.op("Gather", values, owners, axis=1), starts)
    ramps = graph.op("Div", ramps, widths.clip(np.finfo(graph.dtype).smallest_normal))
    logs = graph.op("MatMul", graph.op("Clip", ramps, 0.0, 1.0), rises[:, None])
    return graph.op("Exp", graph.op("Add", logs, sum(heights[0] for heights in scale.heights)))
