"""Class labels as the solver's targets, with class weights multiplied into the rows' weights."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from quadlearn.design.design import Chunk
from quadlearn.fitting.task import Targets
from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.parts import Parts
from quadlearn.parameters import check_number
from quadlearn.problem.losses import Hinge, Logistic, Loss, SmoothHinge, Softmax


def class_targets(
    chunks: Parts[Chunk], loss_name: str, class_weight: Any, homogeneous: bool
) -> tuple[Any, Targets]:
    """The sorted classes that have any weight, and the targets for them."""
    labels, totals = (np.concatenate(part) for part in chunks.reduce(_class_totals))
    seen, position = np.unique(labels, return_inverse=True)
    totals = np.bincount(position, totals).astype(float)
    factors = class_factors(class_weight, seen, totals)
    totals = totals * factors
    classes, shares = seen[totals > 0], totals[totals > 0] / max(totals.sum(), 1e-300)
    if len(classes) < 2:
        which = f"only one class, {classes.tolist()[0]!r}," if len(classes) else "no class"
        raise ValueError(f"y has {which} of positive weight; a classifier needs two or more.")
    if class_weight is not None:
        chunks = chunks.expand(
            lambda chunk: [
                replace(chunk, weights=chunk.weights * factors[np.searchsorted(seen, chunk.y)])
            ]
        )
    scored = np.flatnonzero(totals > 0)[1 if len(classes) == 2 else 0 :]
    loss = _loss(loss_name, len(classes))
    offset = np.zeros(len(scored)) if homogeneous else loss.offset(shares[-len(scored) :])

    def encode(y: Any) -> Floats:
        return np.asarray(np.searchsorted(seen, y) == scored[:, None], np.float32)

    return classes, Targets(chunks, loss, offset, encode)


def _loss(name: str, n_classes: int) -> Loss:
    if name == "logistic":
        return Logistic() if n_classes == 2 else Softmax()
    return Hinge() if name == "hinge" else SmoothHinge()


def _class_totals(chunk: Chunk) -> tuple[list[Any], list[Any]]:
    try:
        labels, position = np.unique(chunk.y, return_inverse=True)
    except TypeError as error:
        kinds = ", ".join(sorted({type(label).__name__ for label in chunk.y}))
        raise ValueError(f"y mixes labels that cannot be sorted together: {kinds}.") from error
    if isinstance(labels[0], float | np.floating) and any(label % 1 for label in labels):
        raise ValueError(
            "Unknown label type: continuous. y has fractions, so it looks like a regression "
            "target. Use QuadraticRegressor, or pass the labels as text."
        )
    return [labels], [np.bincount(position, chunk.weights)]


def class_factors(class_weight: Any, classes: Any, totals: Floats) -> Floats:
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return np.asarray(totals.mean() / np.where(totals > 0, totals, np.inf))
    if not isinstance(class_weight, Mapping):
        raise ValueError(f'class_weight must be None, "balanced" or a dict; got {class_weight!r}.')
    labels = classes.tolist()
    unknown = [label for label in class_weight if label not in labels]
    # A fold may lack a class, so extra keys are a mistake only if some class has none.
    if unknown and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight names {unknown}, which are not among the classes {labels}.")
    for label, factor in class_weight.items():
        check_number(f"class_weight[{label!r}]", factor, zero=True)
    return np.array([class_weight.get(label, 1.0) for label in labels], float)
