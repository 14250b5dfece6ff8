"""Score a model on a labelled file."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from quadlearn.atomic import StrPath
from quadlearn.bounds.holdout import holdout_bound
from quadlearn.columns.matching import MatchedRows
from quadlearn.commands.applying import (
    SHIFTED,
    apply,
    chosen_positive,
    has_class_weights,
    matcher_for,
    target_column,
)
from quadlearn.commands.fit.options import check_quantities
from quadlearn.commands.scores import classification_scores, regression_scores
from quadlearn.guarantees.certify.plan import HeldOut
from quadlearn.guarantees.monitor import Check, check_certificate
from quadlearn.guarantees.splitting import one_of_each
from quadlearn.io.options import ReadOptions
from quadlearn.io.readers.source import open_source
from quadlearn.io.roles import read_groups
from quadlearn.io.targets import read_labels, read_quantities
from quadlearn.io.text import counted, listed, quoted
from quadlearn.io.typed import plain_labels
from quadlearn.parameters import check_probability


@dataclass(frozen=True)
class Evaluation:
    """Scores on `rows` rows. `error_bound` holds only if they are new to the model.

    `checks` test the model's own certificate, and are None if it has none that these rows can test.
    """

    rows: int
    skipped: int
    scores: dict[str, float]
    error_bound: float | None
    checks: list[Check] | None
    positive: Any
    positive_share: float | None
    notes: tuple[str, ...]
    grouped: bool = False


def evaluate_file(
    model: Any,
    path: StrPath,
    *,
    target: str | None = None,
    delta: float = 0.05,
    positive: str | None = None,
    exposure: str | None = None,
    offset: str | None = None,
    reading: ReadOptions | None = None,
) -> Evaluation:
    """Compare the model's predictions with the file's target, a batch of rows at a time."""
    check_probability("delta", delta)
    if positive is not None and not is_classifier(model):
        raise ValueError("--positive does not suit a regression model.")
    matcher, parts, skipped, unknown = matcher_for(model, exposure, offset), [], 0, dict[str, int]()
    grouped_by = getattr(matcher.schema.origin, "group", None)
    with open_source(path) as source:
        reader = matcher.reader(source, reading)
        for batch in reader.batches():
            name = target_column(batch, target, matcher)
            if is_classifier(model):
                targets, others = read_labels(batch, name, model.classes_)
                y = _numbering(len(model.classes_), others, unknown)[targets.values]
            else:
                targets = read_quantities(batch, name, advice="The model predicts numbers.")
                y = targets.values
                check_quantities(
                    batch[targets.present],
                    name,
                    y,
                    model._settings["loss"],
                    model._settings.get("power"),
                )
            skipped += len(batch) - len(y)
            if len(y):
                table, group = batch[targets.present], matcher.column_in(batch, grouped_by)
                rows = matcher.encode(table, [name])
                if rows.exposures is None and "exposure" in model._model.offset_inputs:
                    raise ValueError(
                        f"The model was fitted with an exposure, so it cannot be scored on "
                        f"{source.name} without one. Name its column with --exposure."
                    )
                held = _answers(model, rows, y)
                parts.append(replace(held, groups=group and read_groups(table, group)))
    if not parts:
        raise ValueError(f"{source.name} has no row with a target.")
    held, notes = HeldOut.joined(parts), reader.notes + matcher.notes()
    matcher.warn_of_drift()
    if skipped:
        notes.append(f"Skipped {counted(skipped, 'row')} without a target.")
    checks = _checks(model, held, delta, notes)
    if not is_classifier(model):
        scores = regression_scores(held.y, held.predictions, model._settings)
        if held.covered is not None:
            scores["coverage"] = float(held.covered.mean())
        return Evaluation(len(held.y), skipped, scores, None, checks, None, None, tuple(notes))
    if unknown:
        notes.append(_unknown_labels(held.y, model.classes_, unknown))
    notes += [SHIFTED] * has_class_weights(model)
    place = chosen_positive(model, positive, model.classes_[held.y[held.y < len(model.classes_)]])
    scores = classification_scores(held, np.arange(len(model.classes_)), place)
    apart = held[one_of_each(held.groups, len(held.y))]
    bound = holdout_bound(int(np.sum(apart.y != apart.predictions)), len(apart.y), delta).value
    label, share = (
        (None, None)
        if place is None
        else (plain_labels(model.classes_)[place], float(np.mean(held.y == place)))
    )
    return Evaluation(
        len(held.y),
        skipped,
        scores,
        bound,
        checks,
        label,
        share,
        tuple(notes),
        held.groups is not None,
    )


def _answers(model: Any, rows: MatchedRows, y: NDArray[Any]) -> HeldOut:
    """Classes go by their places in `classes_`."""
    predictions, conformal, covered = apply(model, "predict", rows), model._conformal, None
    if not is_classifier(model):
        if conformal is not None:
            lower, upper = conformal.intervals(predictions, rows.X).T
            covered = (lower <= y) & (y <= upper)
        return HeldOut(y, predictions, covered=covered)
    n_classes = len(model.classes_)
    shares = apply(model, "probabilities", rows) if hasattr(model, "predict_proba") else None
    if conformal is not None:
        covered = (conformal.sets(shares) & (y[:, None] == np.arange(n_classes))).any(axis=1)
    decisions = apply(model, "decisions", rows) if n_classes == 2 else None
    places = np.searchsorted(model.classes_, predictions)
    return HeldOut(y, places, decisions=decisions, probabilities=shares, covered=covered)


def _checks(model: Any, held: HeldOut, delta: float, notes: list[str]) -> list[Check] | None:
    if (certificate := getattr(model, "certificate_", None)) is None:
        return None
    if "n_groups" in certificate.details and held.groups is None:
        notes.append(
            "The certificate is about groups, so it cannot be tested without their column."
        )
        return None
    if held.groups is not None:
        notes.append("Bounds and tests use one random row of each group.")
    return check_certificate(certificate, held[one_of_each(held.groups, len(held.y))], delta)


def _numbering(n_classes: int, others: list[str], unknown: dict[str, int]) -> NDArray[np.int32]:
    """Give the labels that the model lacks the same numbers in every batch."""
    extra = [unknown.setdefault(label, n_classes + len(unknown)) for label in others]
    return np.array([*range(n_classes), *extra], dtype=np.int32)


def _unknown_labels(y: NDArray[Any], classes: NDArray[Any], unknown: dict[str, int]) -> str:
    count, examples = int(np.count_nonzero(y >= len(classes))), listed(map(quoted, unknown))
    if count == len(y):
        raise ValueError(
            f"None of the labels ({examples}) is one of the model's classes "
            f"({listed(map(quoted, plain_labels(classes)))})."
        )
    return f"Counted {counted(count, 'row')} as wrong, for a label the model lacks: {examples}."
