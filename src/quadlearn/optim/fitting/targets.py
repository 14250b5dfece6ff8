"""Labels or quantities as the solver's targets, with their loss and its intercept."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from quadlearn.io.batches import Batch
from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.parts import Parts
from quadlearn.optim.fitting.quantities import BatchQuantities, as_numbers
from quadlearn.optim.fitting.spec import Spec
from quadlearn.optim.problem.losses import loss_class
from quadlearn.optim.problem.losses.base import ClassLoss, Loss
from quadlearn.optim.problem.losses.units import Units
from quadlearn.parameters import check_number

_NEWTON_STEPS = 60


@dataclass(frozen=True)
class Targets:
    """What is to be learned."""

    batches: Parts[Batch]
    """With class weights multiplied into the rows' weights, and offsets in the solver's units."""
    loss: Loss
    intercept: Floats
    encode: Callable[[Any], Any]
    classes: Any = None
    """Sorted, and without those that have no weight."""
    units: Units = field(default_factory=Units)
    weigh: Callable[[Batch], list[Batch]] = lambda batch: [batch]
    """Makes any rows like `batches`."""

    @property
    def has_offsets(self) -> bool:
        return bool(self.batches.reduce(lambda batch: int(batch.offsets is not None)))


def learn_targets(batches: Parts[Batch], spec: Spec) -> Targets:
    return (_classes if loss_class(spec.loss).classifies else _quantities)(batches, spec)


def _quantities(batches: Parts[Batch], spec: Spec) -> Targets:
    loss = spec.make_loss()
    units = loss.units(BatchQuantities(batches), spec.homogeneous, spec.least_unit)
    units = replace(units, ridge=units.ridge * (spec.offset_scale or 1.0))

    def weigh(batch: Batch) -> list[Batch]:
        return [
            batch if batch.offsets is None else replace(batch, offsets=batch.offsets / units.unit)
        ]

    def encode(y: Any) -> Floats:
        return loss.scaled(as_numbers(y)[None, :], units)

    return Targets(batches.expand(weigh), loss, np.zeros(1), encode, None, units, weigh)


def _classes(batches: Parts[Batch], spec: Spec) -> Targets:
    labels, totals = (np.concatenate(part) for part in batches.reduce(_class_totals))
    seen, position = np.unique(labels, return_inverse=True)
    totals = np.bincount(position, totals).astype(float)
    factors = class_factors(spec.class_weight, seen, totals)
    totals = totals * factors
    classes, shares = seen[totals > 0], totals[totals > 0] / max(totals.sum(), 1e-300)
    if len(classes) < 2:
        which = f"only one class, {classes.tolist()[0]!r}," if len(classes) else "no class"
        raise ValueError(f"y has {which} of positive weight; a classifier needs two or more.")
    scored = np.flatnonzero(totals > 0)[1 if len(classes) == 2 else 0 :]
    loss = spec.make_loss(len(scored))
    assert isinstance(loss, ClassLoss)
    intercept = (
        np.zeros(len(scored)) if spec.homogeneous else loss.intercept(shares[-len(scored) :])
    )

    def encode(y: Any) -> Floats:
        return np.asarray(np.searchsorted(seen, y) == scored[:, None], np.float32)

    def weigh(batch: Batch) -> list[Batch]:
        if spec.class_weight is None:
            return [batch]
        places = np.searchsorted(seen, batch.y).clip(max=len(seen) - 1)
        return [replace(batch, weights=batch.weights * factors[places])]

    targets = Targets(batches.expand(weigh), loss, intercept, encode, classes, weigh=weigh)
    if batches.reduce(lambda batch: _wrong_offsets(batch, len(scored))):
        raise ValueError(offset_shape_rule(len(scored)))
    if loss.has_probabilities and not spec.homogeneous and targets.has_offsets:
        return replace(targets, intercept=_intercept_beside_offsets(targets))
    return targets


def offset_shape_rule(n_outputs: int) -> str:
    if n_outputs == 1:
        return "offset must have one number for each row."
    return f"With {n_outputs} classes, offset must have the shape (n_samples, {n_outputs})."


def _wrong_offsets(batch: Batch, n_outputs: int) -> int:
    return int(batch.offsets is not None and batch.offsets.size != len(batch.y) * n_outputs)


def _intercept_beside_offsets(targets: Targets) -> Floats:
    """The best constant scores, by Newton's method with the outputs taken apart."""
    loss, encode, intercept = targets.loss, targets.encode, targets.intercept
    means = targets.batches.reduce(lambda b: np.append(b.weights @ b.offsets, b.weights.sum()))
    intercept = intercept - means[:-1] / means[-1]
    for number in range(_NEWTON_STEPS):

        def sums(batch: Batch, intercept: Floats = intercept) -> Floats:
            scores, y = np.atleast_2d(batch.offsets.T) + intercept[:, None], encode(batch.y)
            first = loss.evaluate(scores, y, None)[1]
            return np.asarray(np.array([first, loss.curvature(first, y)]) @ batch.weights)

        slope, curvature = targets.batches.reduce(sums)
        reach = 4 / (1 + number / 4)  # Where offsets saturate the loss, full steps would cycle.
        step = (slope / (curvature + 1e-300) / min(len(slope), 2)).clip(-reach, reach)
        intercept = intercept - step
        if np.abs(step).max() < 1e-8:
            break
    return np.asarray(intercept)


def _class_totals(batch: Batch) -> tuple[list[Any], list[Any]]:
    try:
        labels, position = np.unique(batch.y, return_inverse=True)
    except TypeError as error:
        kinds = ", ".join(sorted({type(label).__name__ for label in batch.y}))
        raise ValueError(f"y mixes labels that cannot be sorted together: {kinds}.") from error
    if isinstance(labels[0], float | np.floating) and any(label % 1 for label in labels):
        raise ValueError(
            "Unknown label type: continuous. y has fractions, so it looks like a regression "
            "target. Use QuadraticRegressor or QuadraticGAMRegressor, or pass the labels as text."
        )
    return [labels], [np.bincount(position, batch.weights)]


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
