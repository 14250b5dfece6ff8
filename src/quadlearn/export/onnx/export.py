"""Write a fitted estimator, with its preprocessing, as an ONNX model."""

import warnings
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils.validation import check_is_fitted

from quadlearn.atomic import StrPath, atomic_write
from quadlearn.columns.numeric import Linear
from quadlearn.columns.schema import Schema
from quadlearn.estimators.fitted import FittedModel
from quadlearn.estimators.table.encoder import TableEncoder
from quadlearn.estimators.table.model import TableModel
from quadlearn.estimators.whitener import Whitener
from quadlearn.export.onnx.columns import add_columns, add_numbers
from quadlearn.export.onnx.intervals import add_intervals, rounding
from quadlearn.export.onnx.model import add_classes, add_quantity, add_scores, add_whitening
from quadlearn.export.onnx.precision import warn_of_rounding
from quadlearn.export.shared import model_of
from quadlearn.io.typed import plain_labels
from quadlearn.model.term_model import TermModel

if TYPE_CHECKING:
    from onnx import ModelProto

    from quadlearn.export.onnx.graph import Graph


def to_onnx(
    model: Any, path: StrPath | None = None, *, dtype: Literal["float32", "float64"] = "float32"
) -> "ModelProto":
    """Convert a fitted estimator to ONNX. It needs the `onnx` extra.

    The input `X` has the shape (rows, n_features), or (rows, d, d) for matrices. For a `TableModel`
    or `TableEncoder` it has the numeric columns, with NaN for an empty cell, and the string input
    `categories` has the text ones. A GAM's dates go in the float64 input `dates`, as
    seconds since 1970-01-01 UTC. A model fitted with one has the input `exposure` or `offset`, as
    `predict` takes it. The metadata entry `columns` names each input's columns, as JSON.

    The outputs are `prediction`, and for a classifier `probabilities` (with the logistic loss) and
    `scores`. A certified coverage adds `interval` (rows, 2) or `set` (rows, classes), and
    `prediction` follows a certified threshold. A `Whitener` or `TableEncoder` gives `features`.

    Parameters
    ----------
    model : estimator
        Any of quadlearn's, fitted.
    path : path, optional
        Also write the result here.
    dtype : {"float32", "float64"}, default="float32"
        The type of `X`, of the arithmetic and of the outputs.

    Returns
    -------
    onnx.ModelProto

    Examples
    --------
    >>> from onnxruntime import InferenceSession
    >>> from sklearn.datasets import load_iris
    >>> from quadlearn import QuadraticClassifier, to_onnx
    >>> X, y = load_iris(return_X_y=True)
    >>> session = InferenceSession(to_onnx(QuadraticClassifier().fit(X, y)).SerializeToString())
    >>> session.run(["prediction"], {"X": X[::50].astype("float32")})[0].tolist()
    [0, 1, 2]
    """
    from quadlearn.export.onnx.graph import Graph

    if dtype not in ("float32", "float64"):
        raise ValueError(f'dtype must be "float32" or "float64"; got {dtype!r}.')
    is_model = isinstance(model, FittedModel) and model._has_terms()
    if not (is_model or isinstance(model, Whitener | TableEncoder)):
        kind = type(model.estimator if isinstance(model, TableModel) else model).__name__
        raise ValueError(f"to_onnx converts quadlearn's own estimators, not a {kind}.")
    check_is_fitted(model)
    graph = Graph(dtype)
    if is_model:
        fitted = model_of(model, "to_onnx")
        metadata = _add_model(graph, fitted, isinstance(model, TableModel))
        if dtype == "float32":
            warn_of_rounding(fitted)
    else:
        metadata = _add_transformer(graph, model)
    if (certificate := getattr(model, "certificate_", None)) is not None:
        metadata["guarantee"] = certificate.summary()
        reach = certificate.details.get("mean_half_width", np.inf)
        if rounding(graph) * abs(model.offset_[0]) > reach / 10:
            warnings.warn(
                f"{dtype} rounds predictions this far from 0 by much of their error, so the "
                "intervals were widened. Export with the dtype float64.",
                stacklevel=2,
            )
    exported = graph.finish(metadata)
    if path is not None:
        with atomic_write(path) as stream:
            stream.write(exported.SerializeToString())
    return exported


def _add_model(graph: "Graph", model: TermModel, reads_table: bool) -> dict[str, Any]:
    """Returns the metadata that names the inputs' and the outputs' columns."""
    schema, matrices = model.schema, model.low_rank.features.matrices
    positions = add_columns(graph, schema) if reads_table else add_numbers(graph, schema, matrices)
    scores = add_scores(graph, model, positions)
    for name in model.offset_inputs:
        positions.inputs[name] = [getattr(schema.origin, name, None) or name]
    if model.classes is not None:
        add_classes(graph, model, scores)
        return {"columns": positions.inputs, "classes": plain_labels(model.classes)}
    graph.output("prediction", means := add_quantity(graph, model, scores), [])
    if model.conformal is not None:
        graph.output("interval", add_intervals(graph, model.conformal, means, positions), [2])
    return {"columns": positions.inputs}


def _add_transformer(graph: "Graph", transformer: Whitener | TableEncoder) -> dict[str, Any]:
    names = transformer.get_feature_names_out().tolist()
    if isinstance(transformer, Whitener):
        columns = OneToOneFeatureMixin.get_feature_names_out(transformer).tolist()
        positions = add_numbers(graph, Schema.of(list(map(Linear, columns))))
        features = add_whitening(graph, transformer._whitening, positions.features())
    else:
        features = (positions := add_columns(graph, transformer._schema)).features()
    graph.output("features", features, [len(names)])
    return {"columns": positions.inputs, "features": names}
