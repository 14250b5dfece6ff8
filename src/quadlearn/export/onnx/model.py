"""A fitted model as ONNX nodes. It stays factored, so a row costs `d * rank` and not `d^2`."""

import math
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from quadlearn.columns.numeric import Indicator
from quadlearn.export.onnx.columns import Positions
from quadlearn.io.typed import plain_labels
from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.tensor import triangle
from quadlearn.linalg.whitening import LeadingAxes, Whitening
from quadlearn.model.interactions import Interactions
from quadlearn.model.links import LARGEST_SCORE
from quadlearn.model.term_model import TermModel

if TYPE_CHECKING:
    from quadlearn.export.onnx.graph import Graph


def add_scores(graph: "Graph", model: TermModel, positions: Positions) -> str:
    """The scores (n, K)."""
    features, spectral, columns = (
        model.low_rank.features,
        model.low_rank.spectral,
        model.schema.columns,
    )
    parts: list[Any] = [model.intercept]
    if len(spectral.values):
        forms = (
            _of_matrices if features.matrices else _of_tensors if features.degree > 2 else _of_rows
        )
        weights = spectral.spread(spectral.values).T
        parts.append(graph.op("MatMul", forms(graph, model, positions), weights))
    for term in model.curves:
        if (j := term.columns[0]) in positions.indices:
            parts.append(positions.lookup(j, term.coefficients))
            continue
        values = positions.of(j)
        if isinstance(columns[j], Indicator):
            values = graph.op("Mul", values, graph.op("Sub", 1.0, values))
        parts.append(graph.op("Mul", values, term.coefficients))
    if model.interactions is not None:
        parts += _of_interactions(graph, model.interactions, positions)
    if len(parts) == 1:  # The scores still need a row for each of the input's.
        first = graph.op("Flatten", positions.of(0), axis=1)
        parts.append(
            graph.op("MatMul", graph.op("Gather", first, [0], axis=1), 0 * model.intercept[None])
        )
    if "offset" in model.offset_inputs:
        count = len(model.intercept)
        offsets = graph.input("offset", [count] * (count > 1))
        if model.schema.origin and model.schema.origin.offset_sign < 0:
            offsets = graph.op("Neg", offsets)
        parts.append(graph.op("Reshape", offsets, [-1, count]))
    return graph.total(parts)


def add_quantity(graph: "Graph", model: TermModel, scores: str) -> str:
    """The predictions (n,). A model that was fitted with an exposure gains that input."""
    if model.link == "log":
        largest = LARGEST_SCORE[graph.dtype.name]
        scores = graph.op("Exp", graph.op("Clip", scores, -largest, largest))
    means = graph.op("Squeeze", scores, [1])
    if "exposure" not in model.offset_inputs:
        return means
    means = graph.op("Mul", means, graph.input("exposure", []))
    return graph.op("Min", means, float(np.finfo(graph.dtype).max))


def add_whitening(graph: "Graph", whitening: Whitening, X: str) -> str:
    centred, rest = _centred(graph, X, whitening.mean)
    scaled = graph.op("Mul", graph.op("Add", centred, rest), whitening.scale)
    if not len(basis := whitening.basis):
        return scaled
    if isinstance(whitening, LeadingAxes):
        return graph.op("MatMul", scaled, basis.T * whitening.gains)
    stretched = graph.op("MatMul", scaled, basis.T * (whitening.gains - 1))
    return graph.op("Add", scaled, graph.op("MatMul", stretched, basis))


def add_classes(graph: "Graph", model: TermModel, scores: str) -> None:
    """The outputs of a classifier, in the shapes of its methods."""
    classes, threshold, n_outputs = model.classes, model.threshold, len(model.intercept)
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
    if model.link == "logit":
        graph.output("probabilities", shares := graph.op("Softmax", per_class), [len(labels)])
    graph.output("scores", decision, [] if n_outputs == 1 else [n_outputs])
    if model.conformal is not None:
        graph.output(
            "set",
            graph.op("GreaterOrEqual", shares, model.conformal.least_probabilities),
            [len(labels)],
            bool,
        )


def _centred(graph: "Graph", X: str, origin: Floats) -> tuple[str, Floats]:
    """`X` minus the origin as the graph's type rounds it, and what must be added to undo that."""
    rounded = graph.rounded(origin)
    return graph.op("Sub", X, rounded), rounded - origin


def _mapped(graph: "Graph", model: TermModel, positions: Positions) -> str:
    """The low-rank block's affine map: a product for linear columns, a lookup for others."""
    schema, affine = model.schema, model.low_rank.affine
    parts, constants, linear = [], affine.constants, np.ones(schema.n_features, bool)
    for j in positions.indices:
        weights, linear[schema.slices[j]] = affine.loadings.T[schema.slices[j]], False
        table = schema.columns[j].tabulate(weights) - affine.origin[schema.slices[j]] @ weights
        parts.append(positions.lookup(j, table))
    if positions.numbers is not None:
        centred, rest = _centred(graph, positions.numbers, affine.origin[linear])
        constants = constants + affine.loadings[:, linear] @ rest
        parts.append(graph.op("MatMul", centred, affine.loadings.T[linear]))
    return graph.total([*parts, constants])


def _of_interactions(graph: "Graph", interactions: Interactions, positions: Positions) -> list[str]:
    """Each term's scores (n, K), at about one multiplication for each of its coefficients."""

    @cache
    def functions(j: int, count: int | None = None) -> str:
        if count is None:
            return positions.lookup(j, interactions.bases[j])
        return graph.op("Slice", functions(j), [0], [count], [1])

    parts = []
    for term in interactions.terms:
        table, (first, *others) = term.coefficients, term.columns
        total = graph.op("MatMul", functions(first, len(table)), table.reshape(len(table), -1))
        for axis, j in enumerate(others, 1):
            size, rest = table.shape[axis], math.prod(table.shape[axis + 1 :])
            own = graph.op("Unsqueeze", functions(j, size), [2])
            products = graph.op("Mul", graph.op("Reshape", total, [-1, size, rest]), own)
            total = graph.op("ReduceSum", products, [1], keepdims=0)
        parts.append(total)
    return parts


def _of_rows(graph: "Graph", model: TermModel, positions: Positions) -> str:
    mapped = _mapped(graph, model, positions)
    return mapped if model.low_rank.features.degree == 1 else graph.op("Mul", mapped, mapped)


def _of_matrices(graph: "Graph", model: TermModel, positions: Positions) -> str:
    filters = graph.constant(model.low_rank.affine.loadings.T)
    products = graph.op("Mul", graph.op("MatMul", positions.numbers, filters), filters)
    powers = graph.op("ReduceSum", products, [1], keepdims=0)
    return graph.op("Add", powers, model.low_rank.affine.constants**2)


def _of_tensors(graph: "Graph", model: TermModel, positions: Positions) -> str:
    features, vectors = model.low_rank.features, model.low_rank.spectral.vectors
    Z, (first, second, factors) = _mapped(graph, model, positions), triangle(features.width)
    products = graph.op("Mul", *(graph.op("Gather", Z, side, axis=1) for side in (first, second)))
    right = graph.op("MatMul", products, (vectors[:, -len(factors) :] * factors).T)
    if features.degree == 4:
        return graph.op("Mul", right, right)
    return graph.op("Mul", graph.op("MatMul", Z, 2 * vectors[:, : features.width].T), right)
