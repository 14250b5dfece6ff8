"""What a GAM's fit tells its user about a model that would suit the rows better."""

import warnings

import numpy as np

from quadlearn.io.batches import Batch
from quadlearn.io.text import quoted
from quadlearn.io.wording import worded
from quadlearn.model.term_model import TermModel
from quadlearn.search.gam import tuning

_WATCHED_ROWS, _MANY_NEGATIVE = 2000, 0.01


def warn_of_triples(gain: float) -> None:
    if gain > tuning.GAM.triple_gains[1]:
        warnings.warn(
            "Terms of three columns would probably lower the loss by over "
            f"{tuning.GAM.triple_gains[1]:.0%}. Allow them with "
            + worded("--degree auto.", 'degree="auto".'),
            stacklevel=6,
        )


def warn_of_flattening(columns: list[int], model: TermModel) -> None:
    for column in (model.schema.columns[j] for j in columns):
        assert column.axis is not None
        goal = (
            "the prediction" if model.classes is None else f"the score of {quoted(model.labels[0])}"
        )
        way = "fall" if column.axis.trend > 0 else "rise"
        warnings.warn(
            f"The constraint on {quoted(column.name)} flattens most of an effect that the rows "
            f"show: in them, {goal} does {way} as it rises. Check its direction, "
            + worded(
                "--positive, and whether some values are --special.",
                "and whether some values are special.",
            ),
            stacklevel=6,
        )


def warn_of_negative_predictions(model: TermModel, rows: Batch) -> None:
    """For a target that is never negative."""
    rows = rows[:: len(rows.y) // _WATCHED_ROWS + 1]
    if not rows.weights.any():
        return
    predictions = model.predict(rows.X)
    # A hair under 0 is no cause to change the model.
    share = np.average(predictions < -1e-3 * predictions.std(), weights=rows.weights)
    if share > _MANY_NEGATIVE:
        warnings.warn(
            f"The target is never negative, but {share:.1%} of the predictions are. A log link "
            "keeps them above 0, and " + worded("--loss auto", 'loss="auto"') + " tries one.",
            stacklevel=6,
        )
