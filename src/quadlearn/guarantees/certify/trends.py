"""Dates whose trend a model follows. Later rows are then unlike those that it was tested on."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from quadlearn.columns.dates import DatePart
from quadlearn.estimators.fitted import has_term_model
from quadlearn.estimators.terms import term_reader
from quadlearn.io.text import quoted

# Where it is not known whether a term is stable, it matters from this share of the strongest.
_LEAST_SHARE = 0.02


def trending_dates(model: Any) -> dict[str, str]:
    """The last training day of each such column."""
    model = model[-1] if isinstance(model, Pipeline) else model
    columns = model._model.schema.columns if has_term_model(model) else ()
    trends = [each for each in columns if isinstance(each, DatePart) and each.kind == "trend"]
    if not trends:
        return {}
    terms = term_reader(model).importances(None)
    titles = {
        title
        for term in terms
        if term.stable
        or (term.stable is None and term.importance > _LEAST_SHARE * terms[0].importance)
        for title in term.titles
    }
    return {
        each.name: str(np.datetime64(int(np.floor(each.knots[-1])), "D"))
        for each in trends
        if each.title in titles
    }


def trend_caveats(model: Any) -> list[str]:
    return [
        f"The model follows a trend in {quoted(name)}, so this does not cover later dates: "
        f"those after {day}."
        for name, day in trending_dates(model).items()
    ]
