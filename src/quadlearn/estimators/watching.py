"""Warning, while predicting, that the rows' scores are not spread as the training rows' were."""

import warnings
from typing import Any

import numpy as np

from quadlearn.columns.tally import DRIFTED
from quadlearn.io.text import quoted
from quadlearn.io.wording import TableWarning, worded
from quadlearn.linalg.arrays import Floats
from quadlearn.model.links import inverse_link
from quadlearn.model.term_model import TermModel
from quadlearn.score_names import number_texts

# On this many rows, noise alone gives a stability index of about 0.03.
_WATCHED_ROWS, _FEWEST_ROWS, _SHIFTED = 300, 200, 0.35
_GOLDEN = (5**0.5 - 1) / 2


def watched_scores(model: TermModel, rows: Any) -> Floats:
    """Of a few rows, so that predicting stays quick. They follow no period of the table's."""
    if model.score_bins is None or not isinstance(rows, np.ndarray):
        return np.empty((0, len(model.intercept)))
    if len(rows) > _WATCHED_ROWS:
        rows = rows[(np.arange(_WATCHED_ROWS) * _GOLDEN % 1 * len(rows)).astype(np.intp)]
    return np.asarray(model.scores(rows))


def watch(model: TermModel, rows: Any) -> None:
    if rows.shape[0] >= _FEWEST_ROWS:
        warn_of_shift(model, watched_scores(model, rows))


def warn_of_shift(model: TermModel, scores: Floats, weights: Floats | None = None) -> None:
    if (known := model.score_bins) is None or len(scores) < _FEWEST_ROWS:
        return
    weights = np.ones(len(scores)) if weights is None else weights
    if (index := max(known.index(scores, weights))) <= _SHIFTED:
        return
    means = np.average(inverse_link(model.link, scores), axis=0, weights=weights)
    k = int(np.abs(means - known.means).argmax()) if len(means) != 2 else int(model.positive != 0)
    what = (
        "prediction" if model.classes is None else f"chance of {quoted(model.classes.tolist()[k])}"
    )
    now, before = number_texts([means[k], known.means[k]], model.classes is not None)
    warnings.warn(
        f"The scores have drifted, with a stability index of {index:.2g}. The mean {what} is about "
        f"{now}, against {before} in training. {worded('quadlearn drift', 'drift(model, X)')} says "
        f"which columns moved: {DRIFTED}",
        TableWarning,
        stacklevel=5,
    )
