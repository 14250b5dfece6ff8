"""The rows of a search, and their division into training and validation folds."""

import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from quadlearn.io.batches import Batch, Inputs, local_inputs
from quadlearn.linalg.arrays import Integers
from quadlearn.linalg.keys import row_keys
from quadlearn.linalg.streams import stream
from quadlearn.search import tuning


@dataclass(frozen=True)
class Sample(Batch):
    codes: Integers | None = None
    """For a classifier, each row's class as a number."""

    def inputs(self) -> Inputs:
        return local_inputs(self.X, self.y, self.weights, self.offsets)


@dataclass(frozen=True)
class Fold:
    train: Integers
    test: Integers


def make_folds(cv: Any, sample: Sample, used: Any, groups: Any, seed: int) -> list[Fold]:
    """Folds of the `used` rows, without those that have nothing to fit or nothing to score.

    By default, a table that is too small to divide is validated on its training rows.
    """
    from sklearn.model_selection import check_cv  # Predicting does not need it.

    n_rows = len(sample.y)
    if groups is not None and np.shape(groups) != (n_rows,):
        raise ValueError(f"groups has the shape {np.shape(groups)}, but X has {n_rows} rows.")
    if is_forward(cv):
        splits = _forward(np.arange(n_rows) if groups is None else np.asarray(groups))
    elif cv is None or isinstance(cv, Integral):
        if cv is not None and int(cv) < 2:
            raise ValueError(f"cv must be at least 2 folds; got {cv!r}.")
        splits = shuffled_splits(
            int(cv or tuning.SEARCH.folds), sample, np.flatnonzero(used), groups, seed
        )
    else:
        splits = check_cv(cv).split(sample.X, sample.y, groups)
    folds, rows = [], np.arange(n_rows)
    for split in splits:
        train, test = (rows[np.asarray(part)] if len(part) else rows[:0] for part in split)
        train, test = train[used[train]], test[used[test]]
        if len(train) and len(test) and _teaches(sample, train):
            folds.append(Fold(train, test))
    if not folds and (cv is not None or groups is not None):
        needs = (
            "a training row that is not 0" if sample.codes is None else "two classes to train on"
        )
        raise ValueError(
            f"cv gave no usable split of the {n_rows} sample(s): one needs {needs} and a "
            "validation row, with positive weights."
        )
    if not folds:
        warnings.warn(
            f"{int(used.sum())} sample(s) are too few to hold any out, so the settings were "
            "chosen, and best_score_ measured, on the training rows.",
            stacklevel=3,
        )
        folds = [Fold(rows[used], rows[used])]
    return folds


def _teaches(sample: Sample, rows: Integers) -> bool:
    """Whether the rows hold two classes, or a quantity that is not all 0 unless every one is."""
    if sample.codes is not None:
        return bool(np.ptp(sample.codes[rows]))
    return bool(sample.y[rows].any() or not sample.y.any())


def is_forward(cv: Any) -> bool:
    return isinstance(cv, str) and cv == "forward"


def is_automatic(cv: Any) -> bool:
    """Whether the search may leave out the later folds."""
    return cv is None or is_forward(cv)


def _forward(times: Any) -> list[tuple[Integers, Integers]]:
    """Each of the last three fifths of the rows, latest first, after all the rows before it."""
    ranks = np.unique(times, return_inverse=True)[1]
    fifths = (np.cumsum(np.bincount(ranks)) - 1)[ranks] * 5 // len(ranks)
    return [(np.flatnonzero(fifths < k), np.flatnonzero(fifths == k)) for k in (4, 3, 2)]


def screening_folds(sample: Sample, folds: list[Fold], enough: int) -> tuple[int, int]:
    """How many of the first folds hold `enough` validation rows, and how many rows they hold.

    It counts distinct rows, so that neither repeating rows nor scaling weights changes it.
    """
    seen = set[int]()
    for count, fold in enumerate(folds, 1):
        seen.update(row_keys(sample.X[fold.test]).tolist())
        if len(seen) >= enough:
            return count, len(seen)
    return len(folds), len(seen)


def shuffled_splits(count: int, sample: Sample, rows: Integers, groups: Any, seed: int) -> Any:
    from sklearn.model_selection import GroupKFold  # Predicting does not need it.

    if groups is not None:
        groups = np.asarray(groups)[rows]
        if (n_groups := len(np.unique(groups))) < 2:
            raise ValueError("groups has one value, so no group can be held out.")
        splitter = GroupKFold(
            min(count, n_groups), shuffle=True, random_state=stream("folds", seed).integers(2**32)
        )
        return [(rows[train], rows[test]) for train, test in splitter.split(rows, groups=groups)]
    # Dealing each class's rows in turn stratifies, even for a class with fewer rows than folds.
    rows = stream("folds", seed).permutation(rows)
    codes = np.zeros(len(rows), int) if sample.codes is None else sample.codes[rows]
    order = np.argsort(codes, kind="stable")
    place = np.empty(len(rows), int)
    place[order] = np.arange(len(rows)) % count
    place[np.bincount(codes)[codes] == 1] = -1  # A class's only row always trains.
    return [
        (np.sort(rows[place != k]), np.sort(rows[place == k])) for k in np.unique(place) if k >= 0
    ]
