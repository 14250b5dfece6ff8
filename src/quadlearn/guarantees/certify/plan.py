"""What a hold-out certificate fixes on training rows, and what it sees of held-out ones."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from quadlearn.estimators.certified import Certified, innermost
from quadlearn.guarantees.certify import spread
from quadlearn.guarantees.certify.calibrated import decisions
from quadlearn.guarantees.certify.thresholds import precision_candidates
from quadlearn.guarantees.promises import Promises
from quadlearn.guarantees.splitting import take_rows
from quadlearn.io.targets import positive_class
from quadlearn.linalg.arrays import Floats, to_host
from quadlearn.linalg.streams import stream
from quadlearn.model.calibration import Spread


@dataclass(frozen=True)
class Plan:
    promises: Promises
    positive: int | None = None
    spread: Spread | None = None
    candidates: Floats | None = None
    """The thresholds to test for a precision, in their order."""


@dataclass(frozen=True)
class HeldOut:
    """One entry for each held-out row, or None where there is no such thing."""

    y: Any
    predictions: Any
    groups: Any = None
    exposure: Any = None
    decisions: Any = None
    probabilities: Any = None
    spreads: Any = None
    covered: Any = None

    def __getitem__(self, rows: Any) -> "HeldOut":
        return HeldOut(*(each if each is None else each[rows] for each in vars(self).values()))

    @classmethod
    def joined(cls, parts: Sequence["HeldOut"]) -> "HeldOut":
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*(None if each[0] is None else np.concatenate(each) for each in columns))


def make_plan(
    model: Any, X: Any, y: Any, exposure: Any, promises: Promises, n_held_out: int, delta: float
) -> Plan:
    """From rows that will not be certified."""
    rows = np.sort(stream("plan").permutation(len(y))[: spread.MOST_ROWS])
    if is_classifier(model):
        classes = np.asarray(model.classes_)
        positive = positive_class(classes, promises.positive, y)
        if promises.min_precision is None:
            return Plan(promises, positive)
        scores = _host(decisions(model, take_rows(X, rows))) * (1 if positive else -1)
        found = precision_candidates(scores, y[rows] == classes[positive], n_held_out, delta)
        return Plan(promises, positive, candidates=found)
    if promises.coverage is None or not len(rows):
        return Plan(promises)
    predictions, encoded = _predicted(
        model, take_rows(X, rows), None if exposure is None else exposure[rows]
    )
    basis = getattr(innermost(model), "basis", None) if isinstance(model, Certified) else None
    return Plan(promises, spread=spread.learn_spread(predictions, y[rows], encoded, basis))


def observe(
    model: Any, plan: Plan, X: Any, y: Any, groups: Any = None, exposure: Any = None
) -> HeldOut:
    if not is_classifier(model):
        predictions, rows = _predicted(model, X, exposure)
        spreads = None if plan.spread is None else plan.spread.of(predictions, rows)
        return HeldOut(y, predictions, groups, exposure, spreads=spreads)
    return HeldOut(
        y,
        _host(model.predict(X)).ravel(),
        groups,
        decisions=_host(decisions(model, X)) if len(model.classes_) == 2 else None,
        probabilities=_host(model.predict_proba(X)) if hasattr(model, "predict_proba") else None,
    )


def _predicted(model: Any, X: Any, exposure: Any) -> tuple[Floats, Any]:
    predict = (
        model._predicted
        if isinstance(model, Certified)
        else lambda *both: Certified._predicted(model, *both)
    )
    predictions, rows = predict(X, exposure)
    return _host(predictions).astype(float).ravel(), rows


def _host(values: Any) -> Any:
    return None if values is None else np.asarray(to_host(values))
