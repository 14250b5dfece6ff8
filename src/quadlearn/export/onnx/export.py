"""Write a fitted estimator, with its preprocessing, as an ONNX model."""

import warnings
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from quadlearn.atomic import StrPath, atomic_write
from quadlearn.estimators.certified import innermost
from quadlearn.estimators.fitted import FittedModel
from quadlearn.estimators.table.encoder import TableEncoder
from quadlearn.estimators.table.model import TableModel, is_curved
from quadlearn.estimators.whitener import Whitener
from quadlearn.export.onnx.encoder import add_encoder
from quadlearn.export.onnx.intervals import add_intervals, rounding
from quadlearn.export.onnx.model import add_classes, add_scores, add_whitening
from quadlearn.io.typed import plain_labels
from quadlearn.model.calibration import Region
from quadlearn.optim.problem.losses import loss_class
from quadlearn.optim.problem.losses.tweedie import LARGEST_SCORE

if TYPE_CHECKING:
    from onnx import ModelProto

    from quadlearn.export.onnx.graph import Graph


def to_onnx(
    model: Any, path: StrPath | None = None, *, dtype: Literal["float32", "float64"] = "float32"
) -> "ModelProto":
    """Convert a fitted estimator to ONNX. It needs the `onnx` extra.

    The input `X` has the shape (rows, n_features), or (rows, d, d) for matrices. For a `TableModel`
    or `TableEncoder` it has the numeric columns, with NaN for an empty cell, and the string input
    `categories` has the text ones. A curved model's dates go in the float64 input `dates`, as
    seconds since 1970-01-01 UTC. A model fitted with an exposure has the input `exposure`, of shape
    (rows,). The metadata entry `columns` names each input's columns, as JSON.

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
    last = model.estimator if isinstance(model, TableModel) else model
    if not isinstance(last, FittedModel | Whitener | TableEncoder) and not is_curved(last):
        raise ValueError(
            f"to_onnx converts quadlearn's own estimators, not a {type(last).__name__}."
        )
    check_is_fitted(model)
    graph = Graph(dtype)
    X, columns = _add_inputs(graph, model)
    certified = "_region" in vars(model) and hasattr(model, "certificate_")
    region = vars(model)["_region"] if certified else None
    metadata = _add_outputs(graph, innermost(model), X, region)
    if hasattr(model, "has_exposure_"):
        columns["exposure"] = [getattr(vars(model).get("_origin"), "exposure", None) or "exposure"]
    if (certificate := getattr(model, "certificate_", None)) is not None:
        metadata["guarantee"] = certificate.summary()
        reach = certificate.details.get("mean_half_width", np.inf)
        if rounding(graph) * abs(model.offset_[0]) > reach / 10:
            warnings.warn(
                f"{dtype} rounds predictions this far from 0 by much of their error, so the "
                "intervals were widened. Export with the dtype float64.",
                stacklevel=2,
            )
    exported = graph.finish({"columns": columns, **metadata})
    if path is not None:
        with atomic_write(path) as stream:
            stream.write(exported.SerializeToString())
    return exported


def _add_inputs(graph: "Graph", model: Any) -> tuple[str, dict[str, list[str]]]:
    if isinstance(model, TableModel | TableEncoder):
        return add_encoder(graph, model.encoder_ if isinstance(model, TableModel) else model)
    d = model.n_features_in_
    names = list(getattr(model, "feature_names_in_", (f"x{j}" for j in range(d))))
    matrices = isinstance(model, FittedModel) and model._model.features.matrices
    return graph.input("X", [d, d] if matrices else [d]), {"X": names}


def _add_outputs(graph: "Graph", estimator: Any, X: str, region: Region | None) -> dict[str, Any]:
    """Returns the metadata that names the outputs' columns."""
    if not isinstance(estimator, FittedModel):
        if isinstance(estimator, Whitener):
            X = add_whitening(graph, estimator._whitening, X)
        names = estimator.get_feature_names_out().tolist()
        graph.output("features", X, [len(names)])
        return {"features": names}
    scores = add_scores(graph, estimator._model, X)
    link = loss_class(estimator.loss).onnx_link
    if not is_classifier(estimator):
        graph.output("prediction", means := _add_quantity(graph, estimator, scores), [])
        if region is not None:
            basis = getattr(estimator, "basis", None)
            graph.output("interval", add_intervals(graph, region, means, X, basis), [2])
        return {}
    classes = estimator.classes_
    add_classes(
        graph,
        scores,
        classes,
        len(estimator.rank_),
        link if hasattr(estimator, "predict_proba") else None,
        vars(estimator).get("_threshold"),
        region,
    )
    return {"classes": plain_labels(classes)}


def _add_quantity(graph: "Graph", estimator: Any, scores: str) -> str:
    loss = loss_class(estimator.loss)
    if loss.has_log_link:
        largest = LARGEST_SCORE[graph.dtype.name]
        scores = graph.op("Clip", scores, -largest, largest)
    means = graph.op("Squeeze", graph.op(loss.onnx_link or "Identity", scores), [1])
    if not hasattr(estimator, "has_exposure_"):
        return means
    means = graph.op("Mul", means, graph.input("exposure", []))
    return graph.op("Min", means, float(np.finfo(graph.dtype).max))
