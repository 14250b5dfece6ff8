"""Predict every row of a file, in bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from quadlearn.atomic import StrPath
from quadlearn.columns.matching import MatchedRows
from quadlearn.commands.applying import (
    SHIFTED,
    apply,
    conformal_for,
    has_class_weights,
    matcher_for,
)
from quadlearn.estimators.watching import warn_of_shift, watched_scores
from quadlearn.io.cells import as_text
from quadlearn.io.labelled import find_column
from quadlearn.io.options import ReadOptions
from quadlearn.io.readers.source import open_source
from quadlearn.io.targets import label_texts
from quadlearn.io.text import quoted
from quadlearn.io.typed import plain_labels
from quadlearn.validation.scores import chosen_positive


@dataclass(frozen=True)
class Predictions:
    """Some rows of the result: the identifier if asked for, the prediction, and what else is."""

    names: tuple[str, ...]
    columns: tuple[list[Any], ...]


class Answers:
    """The columns that are asked of a model, checked before any row is read."""

    def __init__(
        self,
        model: Any,
        *,
        probabilities: bool = False,
        interval: bool = False,
        sets: bool = False,
        threshold: float | None = None,
        positive: str | None = None,
    ) -> None:
        self.model, self.probabilities, self.threshold = model, probabilities, threshold
        self.names, self.notes = ["prediction"], list[str]()
        labels = label_texts(getattr(model, "classes_", np.empty(0)))
        if (probabilities or threshold is not None) and not hasattr(model, "predict_proba"):
            kind = "this loss gives none" if is_classifier(model) else "this is a regression model"
            flag = "--proba" if probabilities else "--threshold"
            raise ValueError(f"{flag} needs probabilities, and {kind}. Fit with the logistic loss.")
        if probabilities:
            self.names += [f"probability_{label}" for label in labels]
            self.notes += [SHIFTED] * has_class_weights(model)
        self.intervals = conformal_for(model, "--interval") if interval else None
        self.sets = conformal_for(model, "--set") if sets else None
        self.names += ["lower", "upper"] * interval + [f"in_set_{label}" for label in labels] * sets
        if threshold is None and positive is not None:
            raise ValueError("--positive says which class --threshold is for; give both.")
        if threshold is not None:
            if len(labels) != 2 or not 0 <= threshold <= 1:
                raise ValueError("--threshold takes a probability from 0 to 1, and two classes.")
            self.positive = chosen_positive(model, positive, model.classes_) or 0
            self.notes.append(
                f"Predicted {quoted(labels[self.positive])} from a probability of {threshold:g}. "
                "No certificate is about this threshold."
            )

    def columns(self, rows: MatchedRows) -> list[list[Any]]:
        model, more = self.model, []
        predictions = apply(model, "predict", rows)
        if self.probabilities or self.sets or self.threshold is not None:
            shares = apply(model, "probabilities", rows)
        if self.threshold is not None:
            passes = shares[:, self.positive] >= self.threshold
            predictions = model.classes_[np.where(passes, self.positive, 1 - self.positive)]
        if self.probabilities:
            more += shares.T.tolist()
        if self.intervals:
            more += self.intervals.intervals(predictions, rows.X).T.tolist()
        if self.sets:
            more += self.sets.sets(shares).T.tolist()
        return [plain_labels(predictions), *more]


def predict_file(
    answers: Answers,
    path: StrPath,
    notes: list[str],
    *,
    id_column: str | None = None,
    exposure: str | None = None,
    offset: str | None = None,
    reading: ReadOptions | None = None,
) -> Iterator[Predictions]:
    """Yield a prediction for each row, in order. At the end, `notes` gets what was assumed."""
    matcher, names = matcher_for(answers.model, exposure, offset), answers.names
    model, scores, weights = answers.model._model, [], []
    with open_source(path) as source:
        reader = matcher.reader(source, reading)
        for batch in reader.batches():
            ids = [] if id_column is None else [find_column(batch, id_column, "--id")]
            header = (*(f"input_{name}" if name in names else name for name in ids), *names)
            columns = [as_text(batch.column(name)) for name in ids]
            yield Predictions(
                header, (*columns, *answers.columns(rows := matcher.encode(batch, ids)))
            )
            scores.append(watched_scores(model, rows.X))
            weights.append(np.full(len(scores[-1]), len(batch) / (len(scores[-1]) or 1)))
    notes += reader.notes + matcher.notes() + answers.notes
    matcher.warn_of_drift()
    if scores:
        warn_of_shift(model, np.concatenate(scores), np.concatenate(weights))
