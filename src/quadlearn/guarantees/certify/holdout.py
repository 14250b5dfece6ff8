"""The hold-out certificate, for any estimator: its bound, its class limits and its promises.

With promises, half of `delta` goes to them, and the rest in halves to the bound and the limits.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from quadlearn.bounds.betting import betting_bound
from quadlearn.bounds.claims import Claim, auc_claim, share_claim
from quadlearn.bounds.holdout import holdout_bound
from quadlearn.bounds.lipschitz import clipped_squared_errors
from quadlearn.bounds.result import RiskBound
from quadlearn.estimators.fitted import has_term_model
from quadlearn.guarantees.certify.plan import HeldOut, Plan
from quadlearn.guarantees.certify.thresholds import (
    SLACK,
    TooFewRowsError,
    deciding_row,
    loosened,
    precise_threshold,
)
from quadlearn.guarantees.promises import BY_CLASS, Promises
from quadlearn.guarantees.splitting import group_codes, one_of_each
from quadlearn.io.typed import plain_labels
from quadlearn.linalg.streams import shuffled
from quadlearn.model.conformal import Conformal, Threshold

_MOST_VALUES = 100
Range = tuple[float, float] | None


@dataclass(frozen=True)
class Findings:
    bound: RiskBound
    claims: tuple[Claim, ...] = ()
    threshold: Threshold | None = None
    conformal: Conformal | None = None
    details: dict[str, float | str] = field(default_factory=dict)


def examine(model: Any, plan: Plan, held: HeldOut, delta: float, y_range: Range) -> Findings:
    """Find the bound and the claims. With groups, claims use one random row from each group."""
    draws = one_of_each(held.groups, len(held.y))
    if is_classifier(model):
        return _of_classes(np.asarray(model.classes_), plan, held, draws, delta)
    coverage = plan.promises.coverage
    delta /= 2 if coverage and y_range else 1
    if y_range is not None:
        losses = clipped_squared_errors(held.predictions, held.y, y_range)
        found = Findings(_mean_bound(losses, held.groups, (y_range[1] - y_range[0]) ** 2, delta))
    if coverage is None:
        return found
    conformal, claims = _intervals(model, plan, held[draws], coverage, delta)
    if y_range is None:
        missed = 1 - (claims[0].measured or 0)
        terms = {"holdout_misses": missed, "sampling": 1 - coverage - missed}
        found = Findings(RiskBound(terms, {}))
    scales = 1.0 if held.scales is None else float(held.scales.mean())
    details: dict[str, float | str] = {"mean_half_width": conformal.limit * scales}
    return Findings(found.bound, tuple(claims), conformal=conformal, details=details)


def _of_classes(classes: Any, plan: Plan, held: HeldOut, draws: Any, delta: float) -> Findings:
    promises = plan.promises
    own = delta / 2 / max(promises.count, 1)
    delta /= 4 if promises.count else 1
    promised, threshold, conformal, details = list[Claim](), None, None, dict[str, float | str]()
    choices, every = 1, held[draws]
    if plan.positive is not None:
        details["positive_index"] = plan.positive
    if promises.coverage:
        conformal, promised = _sets(classes, held[draws], promises, own)
    if promises.sets_threshold:
        threshold, claim, row = _threshold(classes, plan, held[draws], own)
        promised.append(claim)
        details["decision_threshold"] = threshold.score
        if held.probabilities is not None:  # Rounding must not put a chosen row under it.
            chances = held.probabilities[threshold.chosen(held.decisions), threshold.positive]
            details["decision_threshold"] = min(threshold.probability, float(chances.min()))
        # These rows chose the threshold, so the other limits pay for every one that they could
        # have: each candidate, or each row's score, in which case that row is left out.
        choices = len(draws) if plan.candidates is None else len(plan.candidates)
        held = replace(held, predictions=thresholded(classes, threshold, held.decisions))
        if row is not None:
            codes = np.arange(len(held.y)) if held.groups is None else group_codes(held.groups)
            kept = codes != codes[draws[row]]
            held, draws = held[kept], (np.cumsum(kept) - 1)[np.delete(draws, row)]
    wrong = held.predictions != held.y
    if not len(wrong):
        raise TooFewRowsError("One held-out row cannot both set a threshold and test it.")
    if held.groups is None:
        bound = holdout_bound(int(wrong.sum()), len(wrong), delta / choices)
    else:
        bound = _mean_bound(wrong, held.groups, 1.0, delta / choices)
    limits = _class_limits(classes, held[draws], every, delta, choices)
    asked = {(claim.measure, claim.label) for claim in promised}
    limits = [claim for claim in limits if (claim.measure, claim.label) not in asked]
    return Findings(bound, (*promised, *limits), threshold, conformal, details)


def thresholded(classes: Any, threshold: Threshold, decisions: Any) -> Any:
    chosen = threshold.chosen(decisions)
    return classes[np.where(chosen, threshold.positive, 1 - threshold.positive)]


def _mean_bound(losses: Any, groups: Any, loss_range: float, delta: float) -> RiskBound:
    if groups is not None:
        codes = group_codes(groups)
        losses = (np.bincount(codes, losses) / np.bincount(codes)).clip(max=loss_range)
    # The betting bound reads its losses in order, and a table may be sorted.
    return betting_bound(shuffled(losses, "betting"), loss_range, delta)


def _class_limits(
    classes: Any, held: HeldOut, every: HeldOut, delta: float, choices: int
) -> list[Claim]:
    """AUC needs no threshold, so it takes `every` row, even the one that set it."""
    has_auc = held.decisions is not None
    delta /= 2 * len(classes) + has_auc
    claims = []
    for label, name in zip(classes, plain_labels(classes), strict=True):
        truly, called = held.y == label, held.predictions == label
        claims.append(share_claim("recall", name, called[truly], delta / choices))
        claims.append(share_claim("precision", name, truly[called], delta / choices))
    if has_auc:
        known = (every.y == classes[0]) | (every.y == classes[1])
        claims.append(auc_claim(every.decisions[known], every.y[known] == classes[1], delta))
    return claims


def _threshold(
    classes: Any, plan: Plan, held: HeldOut, delta: float
) -> tuple[Threshold, Claim, int | None]:
    """Give the threshold, its claim and, for a recall, the row whose score set the threshold."""
    place, promises = plan.positive or 0, plan.promises
    scores, truly = held.decisions * (1 if place else -1), held.y == classes[place]
    label, row = plain_labels(classes)[place], None
    if (share := promises.min_recall) is not None:
        rows = f"held-out {_units(held)} of the class {label!r}"
        among_positives = deciding_row(-scores[truly], share, delta, "a recall", rows)
        row = int(np.flatnonzero(truly)[among_positives])
        score = float(loosened(scores[row]))
        claim = _promised("recall", label, share, scores[truly] >= score)
    else:
        assert plan.candidates is not None
        share = promises.min_precision or 0.0
        score = precise_threshold(plan.candidates, scores, truly, share, delta)
        claim = _promised("precision", label, share, truly[scores >= score])
    return Threshold(place, score), claim, row


def _sets(
    classes: Any, held: HeldOut, promises: Promises, delta: float
) -> tuple[Conformal, list[Claim]]:
    """Each class can have its own limit. Other values are not known to the model, and share one."""
    truths, coverage = held.y[:, None] == classes, promises.coverage or 0.0
    shares = np.where(truths.any(axis=1), (held.probabilities * truths).sum(axis=1), -1)
    is_by_class = promises.by == BY_CLASS
    parts = _parts(held, plain_labels(classes), truths.T) if is_by_class else _parts(held)
    limits = -_limits(-shares, parts, coverage, delta, held) * (1 - SLACK)
    if limits.min() < 0:
        raise TooFewRowsError("Too many held-out rows are of classes that the model never saw.")
    conformal = Conformal(
        float(limits.min()), class_limits=np.minimum(limits[1:], limits[0]) if is_by_class else None
    )
    covered = (conformal.sets(held.probabilities) & truths).any(axis=1)
    return conformal, [
        _promised("coverage", name, coverage, covered[own]) for name, own in parts.items()
    ]


def _parts(held: HeldOut, names: Any = None, masks: Any = None) -> dict[Any, Any]:
    """All the rows, and then those of each value within which the coverage is to hold."""
    if names is None:
        names = [] if held.by is None else np.unique(held.by).tolist()
        if len(names) > _MOST_VALUES:
            raise ValueError(
                f"by has {len(names):,} values, and may have {_MOST_VALUES}. Put them in groups."
            )
        masks = [held.by == name for name in names]
    return {None: np.ones(len(held.y), bool), **dict(zip(names, masks, strict=True))}


def _limits(
    errors: Any, parts: dict[Any, Any], coverage: float, delta: float, held: HeldOut
) -> Any:
    """For each part, the error that bounds that share of its new rows. They share `delta`."""
    limits = []
    for name, own in parts.items():
        rows = f"held-out {_units(held)}" + ("" if name is None else f" of {name!r}")
        limits.append(
            errors[own][deciding_row(errors[own], coverage, delta / len(parts), "a coverage", rows)]
        )
    return np.array(limits)


def _intervals(
    model: Any, plan: Plan, held: HeldOut, coverage: float, delta: float
) -> tuple[Conformal, list[Claim]]:
    floor = 0.0 if has_term_model(model) and model._model.link == "log" else -np.inf
    scales = 1.0 if held.scales is None else held.scales
    # The second term outweighs the rounding of a prediction, where errors are nearly 0.
    errors = np.abs(held.y - held.predictions) + 1e-12 * np.abs(held.predictions)
    errors = np.where(held.y >= floor, errors / scales, np.inf)
    limit = _limits(errors, parts := _parts(held), coverage, delta, held).max()
    if not np.isfinite(limit):
        raise TooFewRowsError("Too many held-out targets are negative for a model with a log link.")
    conformal = Conformal(float(limit * (1 + SLACK)), floor, plan.scale)
    return conformal, [
        _promised("coverage", name, coverage, errors[own] <= conformal.limit)
        for name, own in parts.items()
    ]


def _promised(measure: str, label: Any, share: float, passed: Any) -> Claim:
    return Claim(
        measure=measure,
        label=label,
        at_least=float(share),
        measured=float(passed.mean()),
        n_rows=len(passed),
        promised=True,
    )


def _units(held: HeldOut) -> str:
    return "rows" if held.groups is None else "groups"
