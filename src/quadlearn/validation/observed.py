"""What is kept of labelled rows, a batch at a time, in order to validate a model on all of them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from quadlearn.estimators.terms import term_reader
from quadlearn.guarantees.certify.plan import HeldOut
from quadlearn.inspection.bins import Bins
from quadlearn.inspection.shapley import dense
from quadlearn.io.batches import Batch
from quadlearn.linalg.arrays import Floats
from quadlearn.linalg.streams import stream
from quadlearn.model.links import inverse_link
from quadlearn.model.term_model import TermModel
from quadlearn.validation.drift import MOST_ROWS

_MOST_COLUMNS, _SAMPLE_NUMBERS = 500, 5_000_000


@dataclass(frozen=True)
class Observed:
    """One entry for each row, or None. Classes go by their places in the model's `classes_`."""

    held: HeldOut
    weights: Any = None
    exposures: Any = None
    codes: Any = None
    """Each row's bin in each column."""
    by: Any = None
    baseline: Any = None
    """Its predictions or scores, or for classes its chance of each."""

    @classmethod
    def joined(cls, parts: Sequence["Observed"]) -> "Observed":
        columns = ([getattr(part, each.name) for part in parts] for each in fields(cls)[1:])
        rest = (None if own[0] is None else np.concatenate(own) for own in columns)
        return cls(HeldOut.joined([part.held for part in parts]), *rest)


@dataclass
class Reservoir:
    """A random few of all the rows that it is given. `places` count from the first of those."""

    places: Any = field(default_factory=lambda: np.empty(0, np.intp))
    arrays: list[Floats] = field(default_factory=list)
    seen: int = 0

    def add(self, *arrays: Any) -> None:
        count, most = arrays[0].shape[0], min(MOST_ROWS, _SAMPLE_NUMBERS // arrays[0].shape[1])
        rng, size = stream("reservoir", self.seen), min(most, self.seen + count)
        n_new = rng.hypergeometric(count, self.seen, size)
        old, new = (
            np.sort(rng.permutation(n)[:k])
            for n, k in ((len(self.places), size - n_new), (count, n_new))
        )
        kept = [each[old] for each in self.arrays] or [
            np.empty((0, each.shape[1])) for each in arrays
        ]
        self.arrays = [
            np.concatenate([a, dense(b[new])]) for a, b in zip(kept, arrays, strict=True)
        ]
        self.places, self.seen = np.r_[self.places[old], self.seen + new], self.seen + count


def column_bins(estimator: Any) -> list[Bins]:
    """None for a model that has no terms, or very many columns."""
    with suppress(ValueError):
        if len(grids := term_reader(estimator).grids) <= _MOST_COLUMNS:
            return list(map(Bins.of, grids))
    return []


def observe_rows(model: TermModel, bins: list[Bins], rows: Batch) -> Observed:
    """`rows.X` holds positions."""
    held = HeldOut(
        rows.y, model.predict(rows.X, offsets := rows.total_offsets), rows.groups, offsets
    )
    conformal = model.conformal
    if model.classes is None and conformal is not None:
        lower, upper = conformal.intervals(held.predictions, rows.X).T
        held = replace(held, covered=(lower <= rows.y) & (rows.y <= upper))
    elif model.classes is not None:
        scores, places = model.scores(rows.X, offsets), np.arange(len(model.classes))
        chances: Any = inverse_link("logit", scores) if model.link == "logit" else None
        held = replace(
            held,
            predictions=class_places(model.classes, held.predictions),
            decisions=scores[:, 0] if len(places) == 2 else None,
            probabilities=chances,
            covered=conformal
            and (conformal.sets(chances) & (rows.y[:, None] == places)).any(axis=1),
        )
    columns = dense(rows.X).T if bins else ()
    codes = [own.codes(column).astype(np.uint8) for own, column in zip(bins, columns, strict=True)]
    return Observed(held, rows.weights, rows.exposures, np.column_stack(codes) if bins else None)


def class_places(classes: Any, labels: Any) -> Any:
    """A label that is not among the classes gets the place after them."""
    places = {label: k for k, label in enumerate(np.asarray(classes).tolist())}
    return np.array(
        [places.get(label, len(places)) for label in np.asarray(labels).tolist()], np.intp
    )


def baseline_order(baseline: Any, model: Any) -> Any:
    """Which of an older model's columns of chances is each of the model's classes."""
    if is_classifier(baseline) != is_classifier(model):
        raise ValueError(
            "One of the model and the baseline predicts classes, and the other a quantity."
        )
    if not is_classifier(model):
        return None
    own, known = (list(map(str, np.asarray(each.classes_).tolist())) for each in (model, baseline))
    if set(own) != set(known) or not hasattr(baseline, "predict_proba"):
        raise ValueError(
            f"The baseline must give probabilities of the model's classes, {', '.join(own)}."
        )
    return list(map(known.index, own))
