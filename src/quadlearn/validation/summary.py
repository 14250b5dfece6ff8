"""From what was observed of a model on labelled rows, to a `Validation`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from quadlearn.estimators.terms import term_reader
from quadlearn.guarantees.splitting import group_codes
from quadlearn.inspection.bins import Bins
from quadlearn.io.text import quoted
from quadlearn.io.typed import plain_labels
from quadlearn.linalg.arrays import Floats
from quadlearn.validation.comparing import TENTHS, changed_terms, compare
from quadlearn.validation.drift import fitted_weights, measure_drift
from quadlearn.validation.findings import Checks, of_baseline
from quadlearn.validation.grouping import value_codes
from quadlearn.validation.observed import Observed, Reservoir, baseline_order
from quadlearn.validation.outcomes import Outcomes, ranking_scores, tenths
from quadlearn.validation.records import Finding, Group, Validation
from quadlearn.validation.scores import (
    classification_scores,
    regression_scores,
    share,
    tweedie_loss,
)

_MOST_FINDINGS, _MOST_CHECKED_CLASSES = 10, 30


def summarise(
    model: Any,
    observed: Observed,
    bins: list[Bins],
    sample: Reservoir,
    *,
    positive: int | None,
    by: str | None = None,
    baseline: Any = None,
) -> Validation:
    """`sample` has the model's positions and then, if it has terms, the `baseline`'s."""
    outcomes, outcome = _outcomes(model, observed, positive)
    every, settings = np.zeros(len(outcomes.actual), np.intp), getattr(model, "_settings", {})
    lift = tenths(outcomes.ranking, outcomes.sizes)
    checks = Checks(outcomes, outcome, term_reader(model).statistics.n_rows if bins else None)
    slicings: list[tuple[Any, ...]] = [
        ("level", None, every, ["all"]),
        ("lift", None, lift, TENTHS),
    ]
    groups, comparison, drift, findings = [], None, None, []
    if observed.by is not None:
        codes, names = value_codes(observed.by, outcomes.sizes)
        slicings.append(("group", by, codes, names))
        for own in outcomes.slices(codes, names):
            rows = codes == names.index(own.name)
            weights = None if observed.weights is None else observed.weights[rows]
            rates = _scores(
                model, observed.held[rows], outcomes[rows], positive, weights, rates=True
            )
            groups.append(Group(**vars(own), scores=rates))
    columns = {}
    for own_bins, codes in zip(bins, observed.codes.T if bins else (), strict=True):
        columns[title := own_bins.grid.column.title] = outcomes.slices(codes, own_bins.names)
        slicings += [("column", title, codes, own_bins.names, len(bins))] * (title != by)
    # The Huber loss does not aim at the mean, and a hinge expects nothing.
    if settings.get("loss") != "huber" and not np.isnan(outcomes.expected).any():
        findings += [found for slicing in slicings for found in checks.of_slices(*slicing)]
        findings += checks.of_pairs(bins, observed.codes) if bins else []
        if positive is None and is_classifier(model):
            findings += _of_each_class(model, observed, checks, slicings)
    if bins:
        weights = fitted_weights(model, outcomes.weights, observed.held.offsets)[sample.places]
        drift = measure_drift(model, sample.arrays[0], weights, positive)
        findings += checks.of_drift(drift, bins)
    if observed.baseline is not None:
        comparison = compare(observed, outcomes, positive, settings, is_classifier(model))
        findings += of_baseline(comparison)
        if len(sample.arrays) > 1:
            order, place = baseline_order(baseline, model), positive or 0
            places: list[Any] = [None, None] if order is None else [place, order[place]]
            terms = changed_terms(
                (model, baseline), sample.arrays, outcomes.weights[sample.places], places
            )
            comparison = replace(comparison, terms=terms)
    scores = partial(_scores, model, observed.held, outcomes, positive)
    return Validation(
        # A baseline that wins is a sign of the other faults, so it follows them.
        findings=sorted(findings, key=lambda each: (each.kind == "baseline", -each.strength))[
            :_MOST_FINDINGS
        ],
        scores=(weighted := scores(observed.weights)),
        unweighted_scores=weighted if observed.weights is None else scores(None),
        overall=outcomes.slices(every, ["all"])[0],
        lift=outcomes.slices(lift, TENTHS),
        columns=columns,
        by=by,
        groups=groups,
        baseline=comparison,
        drift=drift,
        outcome=outcome,
        is_share=outcomes.kind == "share",
        is_weighted=observed.weights is not None,
        has_exposure=observed.exposures is not None,
        positive=None if positive is None else plain_labels(np.asarray(model.classes_))[positive],
    )


def _of_each_class(
    model: Any, observed: Observed, checks: Checks, slicings: list[tuple[Any, ...]]
) -> list[Finding]:
    """The share of right answers can hide that one class is taken for another."""
    count, found = len(model.classes_), []
    for place in range(count if count <= _MOST_CHECKED_CLASSES else 0):
        own = Checks(*_outcomes(model, observed, place), checks.training_rows)
        for kind, column, codes, names, *rivals in slicings:
            found += (
                own.of_slices(kind, column, codes, names, 2 * count * max(rivals, default=1))
                if kind != "lift"
                else []
            )
    return found


def _outcomes(model: Any, observed: Observed, positive: int | None) -> tuple[Outcomes, str]:
    """And what their mean is, in words."""
    held, settings, ones = (
        observed.held,
        getattr(model, "_settings", {}),
        np.ones(len(observed.held.y)),
    )
    weights = ones if observed.weights is None else observed.weights / observed.weights.mean()
    clusters = None if held.groups is None else group_codes(held.groups)
    of = partial(Outcomes, weights=weights, exposures=ones, clusters=clusters)
    if is_classifier(model):
        chances = (
            np.full((len(ones), len(model.classes_)), np.nan)
            if held.probabilities is None
            else held.probabilities
        )
        if positive is None:
            surest = chances[np.arange(len(ones)), held.predictions]
            return of(
                "share", 1.0 * (held.y == held.predictions), surest, np.nan_to_num(surest)
            ), "the share of right answers"
        ranking = (
            np.nan_to_num(chances[:, positive])
            if held.decisions is None
            else held.decisions * (2 * positive - 1)
        )
        label = quoted(plain_labels(np.asarray(model.classes_))[positive])
        return of(
            "share", 1.0 * (held.y == positive), chances[:, positive], ranking
        ), f"the share of {label}"
    if settings.get("loss") == "quantile":
        below = 1.0 * (held.y <= held.predictions)
        return of(
            "share", below, settings["quantile"] * ones, held.predictions
        ), "the share at or under the prediction"
    exposures = ones if observed.exposures is None else observed.exposures
    is_amount = (tweedie_loss(settings) or observed.exposures is not None) and held.y.min() >= 0
    found = of(
        "amount" if is_amount else "number",
        held.y,
        held.predictions,
        held.predictions / exposures,
        exposures=exposures,
    )
    return found, "the mean outcome" + " for a unit of exposure" * (observed.exposures is not None)


def _scores(
    model: Any,
    held: Any,
    outcomes: Outcomes,
    positive: int | None,
    weights: Floats | None,
    *,
    rates: bool = False,
) -> dict[str, float]:
    settings = getattr(model, "_settings", {})
    outcomes = outcomes if weights is not None else replace(outcomes, weights=np.ones(len(held.y)))
    if is_classifier(model):
        scores = classification_scores(held, np.arange(len(model.classes_)), positive, weights)
        scores |= {} if held.covered is None else {"coverage": share(held.covered, weights)}
    else:
        scores = regression_scores(held, settings, weights)
    if positive is not None or not (is_classifier(model) or outcomes.kind == "share"):
        for name, own in (
            ("mean_outcome", outcomes.actual),
            ("mean_prediction", outcomes.expected),
        ):
            scores[name] = float(outcomes.weights @ own / outcomes.sizes.sum())
        scores |= ranking_scores(outcomes)
    if rates and positive is not None:
        chosen, truly = held.predictions == positive, held.y == positive
        scores["selection_rate"] = share(chosen, weights)
        scores["false_positive_rate"] = share(chosen, weights, ~truly)
        scores["false_negative_rate"] = share(~chosen, weights, truly)
    return scores
