"""A model against a baseline, row by row."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from quadlearn.estimators.terms import scale_of
from quadlearn.guarantees.certify.plan import HeldOut
from quadlearn.io.text import counted
from quadlearn.linalg.arrays import Floats
from quadlearn.validation.observed import Observed
from quadlearn.validation.outcomes import Outcomes, tenths
from quadlearn.validation.records import Comparison, Difference, DoubleLift, TermChange
from quadlearn.validation.scores import LEAST_SHARE, tweedie_loss

_NORMAL_95, _REVERSED_AUC = 1.959964, 0.45
_TERM_ROWS, _MOST_TERMS = 2000, 20
TENTHS = [str(k) for k in range(1, 11)]


def compare(
    observed: Observed,
    outcomes: Outcomes,
    positive: int | None,
    settings: Mapping[str, Any],
    classifies: bool,
) -> Comparison:
    old = observed.baseline
    known = ~np.isnan(old.reshape(len(old), -1)).any(axis=1)
    if not known.any():
        raise ValueError("The baseline has no prediction for any of the rows.")
    held, outcomes, old = observed.held[known], outcomes[known], old[known]
    found = _compared(held, old, outcomes, positive, settings, classifies)
    cautions = [f"The baseline has no prediction for {counted(int(np.sum(~known)), 'row')}."]
    cautions *= not known.all()
    if any(each.measure == "auc" and each.baseline < _REVERSED_AUC for each in found.differences):
        cautions.append("The baseline ranks worse than a coin. Are its chances the other class's?")
    if outcomes.kind == "amount" and np.ptp(outcomes.exposures):
        means = [
            np.average(own, weights=outcomes.weights)
            for own in (old, outcomes.actual, old * outcomes.exposures)
        ]
        if 2 * abs(means[2] - means[1]) < abs(means[0] - means[1]) > 0.1 * means[1]:
            cautions.append("The baseline seems to hold rates. Multiply them by the exposure.")
    return replace(found, cautions=tuple(cautions))


def _compared(
    held: HeldOut,
    old: Floats,
    outcomes: Outcomes,
    positive: int | None,
    settings: Mapping[str, Any],
    classifies: bool,
) -> Comparison:
    differences = []
    if not classifies:
        name, losses = _quantity_losses(held.y, [held.predictions, old], settings)
        differences.append(_paired(name, outcomes, *losses))
        theirs = replace(outcomes, expected=old, ranking=old / outcomes.exposures)
        if name == "pinball_loss":  # The outcome is then no mean that the baseline expects.
            return Comparison(differences, [], [])
    else:
        if old.ndim == 1 and positive is None:
            raise ValueError("A column of scores is about one class. Say which, with positive.")
        if old.ndim > 1 and held.probabilities is not None:
            truths = held.y[:, None] == np.arange(old.shape[1])
            losses = [
                -np.log((each * truths).sum(axis=1).clip(LEAST_SHARE))
                for each in (held.probabilities, old)
            ]
            differences.append(_paired("log_loss", outcomes, *losses))
        if positive is None:
            return Comparison(differences, [], [])
        theirs = _of_one_class(outcomes, old if old.ndim == 1 else old[:, positive])
        if old.ndim == 1 and not np.isnan(theirs.expected + outcomes.expected).any():
            chances = (
                np.where(outcomes.actual, each.expected, 1 - each.expected)
                for each in (outcomes, theirs)
            )
            differences.append(
                _paired("log_loss", outcomes, *(-np.log(own.clip(LEAST_SHARE)) for own in chances))
            )
        if np.ptp(outcomes.actual):
            differences.append(_paired("auc", outcomes, _auc_parts(outcomes), _auc_parts(theirs)))
    return Comparison(differences, _double_lift(outcomes, theirs), [])


def _of_one_class(outcomes: Outcomes, scores: Floats) -> Outcomes:
    """Scores that are no probabilities, such as points, only rank the rows, either way round."""
    if scores.min() >= 0 and scores.max() <= 1:
        return replace(outcomes, expected=scores, ranking=scores)
    theirs = replace(outcomes, expected=scores * np.nan, ranking=scores)
    is_reversed = (
        np.ptp(outcomes.actual) and np.average(_auc_parts(theirs), weights=theirs.weights) < 0.5
    )
    return replace(theirs, ranking=-scores) if is_reversed else theirs


def _quantity_losses(
    y: Floats, predictions: list[Floats], settings: Mapping[str, Any]
) -> tuple[str, list[Floats]]:
    if settings.get("loss") == "quantile":
        return "pinball_loss", [
            (y - own) * (settings["quantile"] - (y < own)) for own in predictions
        ]
    loss = tweedie_loss(settings)
    if loss is None or loss.refused(y)[0].any() or min(own.min() for own in predictions) <= 0:
        return "squared_error", [(y - own) ** 2 for own in predictions]
    return "deviance", [2 * loss.value(np.log(own)[None], y[None]) for own in predictions]


def _auc_parts(outcomes: Outcomes) -> Floats:
    """Numbers whose weighted mean is the AUC, and whose spread gives DeLong's error of it."""
    o, places = outcomes, np.unique(outcomes.ranking, return_inverse=True)[1]
    rate = np.average(o.actual, weights=o.weights)
    ones, zeros = (
        np.bincount(places, o.weights * own) / (o.weights @ own) for own in (o.actual, 1 - o.actual)
    )
    beaten, beating = (
        (np.cumsum(zeros) - zeros / 2)[places],
        (1 - np.cumsum(ones) + ones / 2)[places],
    )
    area = ones @ (np.cumsum(zeros) - zeros / 2)
    return np.asarray(
        area + np.where(o.actual, (beaten - area) / rate, (beating - area) / (1 - rate))
    )


def _paired(measure: str, outcomes: Outcomes, ours: Floats, theirs: Floats) -> Difference:
    model, baseline = (float(np.average(own, weights=outcomes.weights)) for own in (ours, theirs))
    variance = outcomes.variances(
        ours - theirs - (lead := model - baseline), np.zeros(len(ours), np.intp), 1
    )[0]
    reach = float(_NORMAL_95 * variance**0.5 / outcomes.weights.sum())
    return Difference(measure, model, baseline, lead, lead - reach, lead + reach)


def _double_lift(ours: Outcomes, theirs: Outcomes) -> list[DoubleLift]:
    if np.isnan(ours.expected + theirs.expected).any():
        leads = np.subtract(
            *(np.sort(own.ranking).searchsorted(own.ranking) for own in (ours, theirs))
        )
    elif ours.kind == "number":
        leads = ours.expected - theirs.expected
    else:
        leads = np.log(ours.expected.clip(1e-300)) - np.log(theirs.expected.clip(1e-300))
    codes = tenths(leads, ours.sizes)
    pairs = zip(ours.slices(codes, TENTHS), theirs.slices(codes, TENTHS), strict=True)
    return [DoubleLift(**vars(own), baseline=other.expected) for own, other in pairs]


def changed_terms(
    models: tuple[Any, Any], rows: list[Floats], weights: Floats, places: list[int | None]
) -> list[TermChange]:
    """Each model comes with its own positions of the same rows, and its place of the same class."""
    some, changes = slice(None, None, len(weights) // _TERM_ROWS + 1), dict[tuple[str, ...], Any]()
    with suppress(ValueError):  # One has no terms.
        scales = [scale_of(model, place) for model, place in zip(models, places, strict=True)]
        if scales[0].link != scales[1].link:
            return []
        for sign, scale, own in zip((1, -1), scales, rows, strict=True):
            terms = scale.reader.terms(own[some], scale.output)
            for titles, values in zip(terms.titles, terms.values.T, strict=True):
                key = tuple(sorted(titles))
                changes[key] = changes.get(key, 0) + sign * scale.sign * values
        shares = weights[some] / weights[some].sum()
        found = [
            TermChange(term, float(np.abs(own - own @ shares) @ shares))
            for term, own in changes.items()
        ]
        return sorted(found, key=lambda each: -each.change)[:_MOST_TERMS]
    return []
