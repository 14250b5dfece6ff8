"""What a hold-out certificate fixes on training rows, and what it sees of held-out ones."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from quadlearn.estimators.certified import Certified
from quadlearn.estimators.fitted import has_term_model
from quadlearn.guarantees.certify.calibrated import decisions
from quadlearn.guarantees.certify.error_scale import MOST_ROWS, learn_error_scale
from quadlearn.guarantees.certify.thresholds import precision_candidates
from quadlearn.guarantees.promises import Promises
from quadlearn.guarantees.splitting import take_rows
from quadlearn.io.batches import Batch
from quadlearn.io.targets import positive_class
from quadlearn.linalg.arrays import Floats, to_host
from quadlearn.linalg.streams import stream
from quadlearn.model.conformal import ErrorScale


@dataclass(frozen=True)
class Plan:
    promises: Promises
    positive: int | None = None
    scale: ErrorScale | None = None
    candidates: Floats | None = None
    """The thresholds to test for a precision, in their order."""


@dataclass(frozen=True)
class HeldOut:
    """One entry for each held-out row, or None where there is no such thing."""

    y: Any
    predictions: Any
    groups: Any = None
    offsets: Any = None
    decisions: Any = None
    probabilities: Any = None
    scales: Any = None
    covered: Any = None
    weights: Any = None
    by: Any = None
    """The class or value within which a coverage is to hold."""

    def __getitem__(self, rows: Any) -> "HeldOut":
        return HeldOut(*(each if each is None else each[rows] for each in vars(self).values()))

    @classmethod
    def joined(cls, parts: Sequence["HeldOut"]) -> "HeldOut":
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*(None if each[0] is None else np.concatenate(each) for each in columns))


def make_plan(model: Any, batch: Batch, promises: Promises, n_held_out: int, delta: float) -> Plan:
    """Fix the positive class, thresholds to test and error scale, on rows that certify nothing."""
    X, y = batch.X, batch.y
    rows = np.sort(stream("plan").permutation(len(y))[:MOST_ROWS])
    offsets = replace(batch, X=None)[rows].offset_arguments
    if is_classifier(model):
        classes = np.asarray(model.classes_)
        positive = positive_class(classes, promises.positive, y)
        if promises.min_precision is None:
            return Plan(promises, positive)
        scores = _host(decisions(model, take_rows(X, rows), **offsets)) * (1 if positive else -1)
        found = precision_candidates(scores, y[rows] == classes[positive], n_held_out, delta)
        return Plan(promises, positive, candidates=found)
    if promises.coverage is None or not len(rows):
        return Plan(promises)
    predictions, encoded = _predicted(model, take_rows(X, rows), offsets)
    schema = model._model.schema if has_term_model(model) else None
    return Plan(promises, scale=learn_error_scale(predictions, y[rows], encoded, schema))


def observe(model: Any, plan: Plan, batch: Batch) -> HeldOut:
    X, y, groups = batch.X, batch.y, batch.groups
    offsets = batch.offset_arguments
    if not is_classifier(model):
        predictions, rows = _predicted(model, X, offsets)
        scales = None if plan.scale is None else plan.scale.of(predictions, rows)
        return HeldOut(
            y, predictions, groups, batch.total_offsets, scales=scales, weights=batch.weights
        )
    return HeldOut(
        y,
        _host(model.predict(X, **offsets)).ravel(),
        groups,
        batch.offsets,
        weights=batch.weights,
        decisions=_host(decisions(model, X, **offsets)) if len(model.classes_) == 2 else None,
        probabilities=_host(model.predict_proba(X, **offsets))
        if hasattr(model, "predict_proba")
        else None,
    )


def _predicted(model: Any, X: Any, offsets: dict[str, Any]) -> tuple[Floats, Any]:
    owner: Any = type(model) if isinstance(model, Certified) else Certified
    predictions, rows = owner._predicted(model, X, **offsets)
    return _host(predictions).astype(float).ravel(), rows


def _host(values: Any) -> Any:
    return None if values is None else np.asarray(to_host(values))
