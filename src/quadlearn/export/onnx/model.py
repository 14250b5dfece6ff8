"""A fitted model as ONNX nodes. It stays factored, so a row costs `d * rank` and not `d^2`."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from quadlearn.io.typed import plain_labels
from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.tensor import triangle
from quadlearn.linalg.whitening import Whitening
from quadlearn.model.calibration import Region, Threshold
from quadlearn.model.model import Model

if TYPE_CHECKING:
    from quadlearn.export.onnx.graph import Graph

# Past this many spreads from zero, float32 keeps under three digits of a column's variation.
FAR_ORIGIN = 1e4


def add_scores(graph: "Graph", model: Model, X: str) -> str:
    """The scores (n, K) of the samples `X`."""
    features, spectral = model.features, model.spectral
    _warn_of_lost_digits(graph, model)
    weights: Floats
    if not len(spectral.values):
        rows = graph.op("Flatten", X, axis=1)
        forms, weights = graph.op("Gather", rows, [0], axis=1), np.zeros((1, spectral.n_outputs))
    else:
        add_forms = _of_matrices if features.matrices else _of_rows
        forms = (_of_tensors if features.degree > 2 else add_forms)(graph, model, X)
        weights = spectral.spread(spectral.values).T
    scores = graph.op("Add", graph.op("MatMul", forms, weights), model.offset)
    if (bends := model.level_bends) is not None:
        indicators = graph.op("Gather", X, used := np.flatnonzero(bends.any(axis=0)), axis=1)
        squares = graph.op("Mul", indicators, graph.op("Sub", 1.0, indicators))
        scores = graph.op("Add", scores, graph.op("MatMul", squares, bends[:, used].T))
    if model.slopes is None:
        return scores
    return graph.op("Add", scores, graph.op("MatMul", X, model.slopes.T))


def add_whitening(graph: "Graph", whitening: Whitening, X: str) -> str:
    centred, rest = _centred(graph, X, whitening.mean)
    scaled = graph.op("Mul", graph.op("Add", centred, rest), whitening.scale)
    if not len(basis := whitening.basis):
        return scaled
    stretched = graph.op("MatMul", scaled, basis.T * (whitening.gains - 1))
    return graph.op("Add", scaled, graph.op("MatMul", stretched, basis))


def add_classes(
    graph: "Graph",
    scores: str,
    classes: Any,
    n_outputs: int,
    link: str | None,
    threshold: Threshold | None,
    region: Region | None,
) -> None:
    """The outputs of a classifier, in the shapes of its methods."""
    per_class = decision = scores
    if n_outputs == 1:
        per_class = graph.op("Pad", scores, [0, 1, 0, 0])
        decision = graph.op("Squeeze", scores, [1])
    labels = np.array(plain_labels(classes))
    if labels.dtype.kind not in "biuf":
        labels = np.array([str(label) for label in plain_labels(classes)], object)
    best = graph.op("ArgMax", per_class, axis=1, keepdims=0)
    if threshold is not None:
        own = decision if threshold.positive else graph.op("Neg", decision)
        passes = graph.op("GreaterOrEqual", own, threshold.score)
        best = graph.op("Where", passes, threshold.positive, 1 - threshold.positive)
    chosen = graph.op("Gather", graph.constant(labels, exact=True), best)
    graph.output("prediction", chosen, [], labels.dtype)
    if link is not None:
        graph.output("probabilities", shares := graph.op(link, per_class), [len(labels)])
    graph.output("scores", decision, [] if n_outputs == 1 else [n_outputs])
    if region is not None:
        graph.output("set", graph.op("GreaterOrEqual", shares, region.limit), [len(labels)], bool)


def _centred(graph: "Graph", X: str, origin: Floats) -> tuple[str, Floats]:
    """`X` minus the origin as the graph's type rounds it, and what must be added to undo that."""
    rounded = graph.rounded(origin)
    return graph.op("Sub", X, rounded), rounded - origin


def _of_rows(graph: "Graph", model: Model, X: str) -> str:
    if (curves := model.features.curves) is not None:
        projections = graph.op(
            "MatMul", graph.op("MatMul", X, curves.modes), model.spectral.vectors.T
        )
        return graph.op("Mul", projections, projections)
    folded = model.folded
    centred, rest = _centred(graph, X, folded.origin)
    constants = folded.constants + folded.loadings @ rest
    projections = graph.op("Add", graph.op("MatMul", centred, folded.loadings.T), constants)
    return projections if model.features.degree == 1 else graph.op("Mul", projections, projections)


def _of_matrices(graph: "Graph", model: Model, C: str) -> str:
    filters = graph.constant(model.folded.loadings.T)
    products = graph.op("Mul", graph.op("MatMul", C, filters), filters)
    powers = graph.op("ReduceSum", products, [1], keepdims=0)
    return graph.op("Add", powers, model.folded.constants**2)


def _of_tensors(graph: "Graph", model: Model, X: str) -> str:
    features, vectors = model.features, model.spectral.vectors
    Z = X if features.whitening is None else add_whitening(graph, features.whitening, X)
    if features.curves is not None:
        Z = graph.op("MatMul", X, features.curves.modes)
    if not features.homogeneous:
        Z = graph.op("Pad", Z, [0, 0, 0, 1], 1.0)
    first, second, factors = triangle(features.width)
    products = graph.op("Mul", *(graph.op("Gather", Z, side, axis=1) for side in (first, second)))
    right = graph.op("MatMul", products, (vectors[:, -len(factors) :] * factors).T)
    if features.degree == 4:
        return graph.op("Mul", right, right)
    return graph.op("Mul", graph.op("MatMul", Z, 2 * vectors[:, : features.width].T), right)


def _warn_of_lost_digits(graph: "Graph", model: Model) -> None:
    if graph.dtype == np.float32 and model.columns is not None and model.slopes is None:
        mean, spread = np.abs(model.columns.mean), model.columns.spread
        if count := np.count_nonzero(
            (spread > 0) & ((mean > FAR_ORIGIN * spread) | (spread < 1e-33))
        ):
            warnings.warn(
                f"float32 would round away much of the variation in {count:,} of the features, as "
                "it does to timestamps. Export with the dtype float64.",
                stacklevel=5,
            )
