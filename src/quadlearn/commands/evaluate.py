"""Score a model on a labelled file."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from quadlearn.atomic import StrPath
from quadlearn.bounds.holdout import holdout_bound
from quadlearn.commands.applying import apply, matcher_for
from quadlearn.commands.scores import classification_scores, regression_scores
from quadlearn.parameters import check_probability
from quadlearn.tables.labelled import find_column
from quadlearn.tables.matching import Matcher
from quadlearn.tables.options import ReadOptions
from quadlearn.tables.readers.source import open_source
from quadlearn.tables.table import Table
from quadlearn.tables.targets import read_labels, read_quantities
from quadlearn.tables.text import counted, listed, quoted


@dataclass(frozen=True)
class Evaluation:
    """Scores on `rows` rows. `error_bound` holds only if they are new to the model."""

    rows: int
    scores: dict[str, float]
    error_bound: float | None
    notes: tuple[str, ...]


def evaluate_file(
    model: Any,
    path: StrPath,
    *,
    target: str | None = None,
    delta: float = 0.05,
    reading: ReadOptions | None = None,
) -> Evaluation:
    """Compare the model's predictions with the file's target, a batch of rows at a time."""
    check_probability("delta", delta)
    matcher = matcher_for(model)
    truths, guesses, skipped = [], [], 0
    unknown: dict[str, int] = {}
    with open_source(path) as source:
        reader = matcher.reader(source, reading)
        for batch in reader.batches():
            name = _target_column(batch, target, matcher)
            if is_classifier(model):
                targets, others = read_labels(batch, name, model.classes_)
                numbering = _numbering(len(model.classes_), others, unknown)
                truths.append(numbering[targets.values])
            else:
                targets = read_quantities(batch, name, advice="The model predicts numbers.")
                truths.append(targets.values)
            skipped += len(batch) - len(targets.values)
            if len(targets.values):
                rows = matcher.encode(batch[targets.present], [name])
                guesses.append(apply(model, "predict", rows))
    if not guesses:
        raise ValueError(f"{source.name} has no row with a target.")
    y, predictions = np.concatenate(truths), np.concatenate(guesses)
    notes = reader.notes + matcher.notes()
    if skipped:
        notes.append(f"Skipped {counted(skipped, 'row')} without a target.")
    if not is_classifier(model):
        return Evaluation(len(y), regression_scores(y, predictions), None, tuple(notes))
    if unknown:
        notes.append(_unknown_labels(y, model.classes_, unknown))
    predictions = np.searchsorted(model.classes_, predictions)
    bound = holdout_bound(int(np.count_nonzero(y != predictions)), len(y), delta).value
    return Evaluation(len(y), classification_scores(y, predictions), bound, tuple(notes))


def _target_column(batch: Table, target: str | None, matcher: Matcher) -> str:
    name = matcher.target_in(batch) if target is None else find_column(batch, target, "--target")
    if name is None:
        fitted = f" The model predicts {quoted(matcher.target)}." if matcher.target else ""
        raise ValueError(
            f"Cannot tell which column of {batch.source} is the target; give --target.{fitted} "
            f"The columns are {listed(map(quoted, batch.names), 20)}."
        )
    return name


def _numbering(n_classes: int, others: list[str], unknown: dict[str, int]) -> NDArray[np.int32]:
    """Give the labels that the model lacks the same numbers in every batch."""
    extra = [unknown.setdefault(label, n_classes + len(unknown)) for label in others]
    return np.array([*range(n_classes), *extra], dtype=np.int32)


def _unknown_labels(y: NDArray[Any], classes: NDArray[Any], unknown: dict[str, int]) -> str:
    count, examples = int(np.count_nonzero(y >= len(classes))), listed(map(quoted, unknown))
    if count == len(y):
        raise ValueError(
            f"None of the labels ({examples}) is one of the model's classes "
            f"({listed(map(quoted, classes.tolist()))})."
        )
    return f"Counted {counted(count, 'row')} as wrong, for a label the model lacks: {examples}."
