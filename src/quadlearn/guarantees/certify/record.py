"""Build the certificate from the findings on held-out rows, and store it on the model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from quadlearn.bounds.certificate import Certificate
from quadlearn.digest import PROBE_ROWS, Probe
from quadlearn.estimators.fitted import has_term_model
from quadlearn.guarantees.certify.calibrated import CalibratedModel
from quadlearn.guarantees.certify.holdout import Findings, Range
from quadlearn.guarantees.certify.refusals import is_own
from quadlearn.guarantees.certify.trends import trend_caveats
from quadlearn.guarantees.splitting import count_rows, take_rows
from quadlearn.linalg.streams import stream
from quadlearn.model.conformal import Threshold

ONE_ATTEMPT = (
    "The settings, the method and the seed were not chosen by looking at results on these rows."
)
UNLABELED = "The unlabelled rows are a fresh sample from that distribution."
VOUCHED = "These rows had no part in fitting, tuning or choosing the model."
_INDEPENDENT = "The {0} are independent, and new {0} come from the same distribution."
_RANGE = "The clipping range was not taken from these rows."


@dataclass(frozen=True, kw_only=True)
class Scope:
    """What decides which rows a certificate is about, and what casts doubt on it."""

    n_groups: int | None = None
    skipped: float = 0.0
    """The share of the table's rows that had no target."""
    weighted: bool = False
    caveats: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        rows = "new rows" if self.n_groups is None else "rows from new groups"
        remarks = ["each group counts the same"] * (self.n_groups is not None)
        if self.weighted:
            remarks.append(
                "those of weight 0 are left out, and other weights are ignored, so this is about "
                "rows like the table's and not the population that they stand for"
            )
        if self.skipped:
            rows += " that have a target"
            remarks.append(
                f"{100 * self.skipped:.2g}% of the table's rows had none, or a word for "
                "missing such as NA, and were skipped"
            )
        return rows + (f" ({'; '.join(remarks)})" if remarks else "")


def record(
    model: Any,
    found: Findings,
    scope: Scope,
    *,
    method: str = "holdout",
    delta: float,
    y: NDArray[Any],
    n_rows: int,
    y_range: Range = None,
    assumptions: Sequence[str],
    X: Any = None,
) -> Certificate:
    """Give the model its threshold and its intervals or sets, and then its certificate.

    A few rows of `X` tie the certificate to another library's model.
    """
    model = _calibrated(model, found)
    details, units = {**found.bound.details, **found.details}, "rows"
    if scope.n_groups is not None:
        details["n_groups"], units = scope.n_groups, "groups"
    if (kept := _threshold_of(model)) is not None and found.threshold is None:
        has_chances = hasattr(model, "predict_proba")
        details["positive_index"] = kept.positive
        details["decision_threshold"] = kept.probability if has_chances else kept.score
    assumptions = [_INDEPENDENT.format(units), *assumptions]
    loss, ceiling, baseline = "miscoverage", 1.0, 1.0
    if is_classifier(model):
        loss, baseline = "error", 1 - max(Counter(y.tolist()).values()) / len(y)
    elif y_range is not None:
        loss, ceiling = "clipped_squared_error", (y_range[1] - y_range[0]) ** 2
        baseline = float(np.clip(y, *y_range).var())
        details |= {"y_min": y_range[0], "y_max": y_range[1]}
        assumptions.append(_RANGE)
    certificate = Certificate(
        bound=min(found.bound.value, ceiling),
        delta=float(delta),
        method=method,
        loss=loss,
        n_rows=n_rows,
        baseline=baseline,
        terms=found.bound.terms,
        details=details,
        assumptions=tuple(assumptions),
        claims=found.claims,
        subject=scope.subject,
        caveats=(*scope.caveats, *trend_caveats(model)),
        model=model,
        _probe=None if is_own(model) and has_term_model(model) else Probe.of(model, _few_rows(X)),
    )
    # Another library's model could not tell when the attribute had outlived its truth.
    if is_own(model):
        model.certificate_ = certificate
    return certificate


def _few_rows(X: Any) -> Any:
    return take_rows(X, np.sort(stream("probe").permutation(count_rows(X))[:PROBE_ROWS]))


def _threshold_of(model: Any) -> Threshold | None:
    return model._model.threshold if has_term_model(model) else getattr(model, "_threshold", None)


def _calibrated(model: Any, found: Findings) -> Any:
    if is_own(model) and has_term_model(model):
        threshold = found.threshold or model._model.threshold
        model._model = replace(model._model, threshold=threshold, conformal=found.conformal)
        return model
    if not isinstance(model, CalibratedModel):
        if not (found.threshold or found.conformal):
            return model
        model = CalibratedModel(model)
    model._threshold, model._conformal = found.threshold or model._threshold, found.conformal
    return model
